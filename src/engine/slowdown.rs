//! How much slower the GPU runs than when the load was calibrated. A GPU that often idles, as
//! under vsync, lowers its clock.

use crate::timing::FrameId;
use std::ops::RangeInclusive;

/// From this factor on, the user is told.
pub const NOTABLE_SLOWDOWN: f64 = 1.25;
/// More frames than can pass between a frame's submit and its record.
const FRAMES_KEPT: usize = 32;
/// The weight of one frame in the estimate, and the most by which one frame is believed to differ.
const GAIN: f64 = 0.15;
const LARGEST_STEP: f64 = 1.5;
const FACTORS: RangeInclusive<f64> = 0.25..=16.0;
/// A shorter load is mostly fixed cost.
const SHORTEST_MS: f64 = 0.02;
/// A smaller change of the estimate is not reported.
const NEWSWORTHY: f64 = 0.05;

pub struct Slowdown {
    factor: f64,
    reported: f64,
    /// Each frame's load, as the time that it would have taken at the calibration.
    work_ms: [(FrameId, f64); FRAMES_KEPT],
}

impl Default for Slowdown {
    fn default() -> Self {
        Self {
            factor: 1.0,
            reported: 1.0,
            work_ms: [(FrameId(0), 0.0); FRAMES_KEPT],
        }
    }
}

impl Slowdown {
    pub fn factor(&self) -> f64 {
        self.factor
    }

    pub fn submitted(&mut self, frame: FrameId, work_ms: f64) {
        self.work_ms[frame.0 as usize % FRAMES_KEPT] = (frame, work_ms);
    }

    /// Takes the time that a frame's load took. Returns the factor if it has clearly changed.
    pub fn finished(&mut self, frame: FrameId, took_ms: f64) -> Option<f64> {
        let (own, work_ms) = self.work_ms[frame.0 as usize % FRAMES_KEPT];
        if own != frame || work_ms < SHORTEST_MS {
            return None;
        }
        let error = (took_ms / (work_ms * self.factor)).clamp(1.0 / LARGEST_STEP, LARGEST_STEP);
        self.factor = (self.factor * error.powf(GAIN)).clamp(*FACTORS.start(), *FACTORS.end());
        ((self.factor / self.reported - 1.0).abs() > NEWSWORTHY).then(|| {
            self.reported = self.factor;
            self.factor
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_load_keeps_its_time_through_a_change_of_clock_and_ignores_one_stall() {
        const ASKED_MS: f64 = 2.0;
        let (mut slowdown, mut took_ms, mut reported) = (Slowdown::default(), Vec::new(), 1.0);
        for frame in 0..300 {
            let clock = match frame {
                50 => 40.0,
                100..200 => 3.15,
                _ => 1.0,
            };
            let work_ms = ASKED_MS / slowdown.factor();
            slowdown.submitted(FrameId(frame), work_ms);
            took_ms.push(work_ms * clock);
            // Records come a few frames late.
            if let Some(earlier) = frame.checked_sub(4) {
                reported = slowdown
                    .finished(FrameId(earlier), took_ms[earlier as usize])
                    .unwrap_or(reported);
            }
            assert!(
                frame != 199 || (reported / 3.15 - 1.0).abs() < 0.06,
                "{reported}"
            );
        }
        for frame in (51..100).chain(140..200).chain(240..300) {
            assert!(
                (took_ms[frame] / ASKED_MS - 1.0).abs() < 0.07,
                "frame {frame}: {}",
                took_ms[frame]
            );
        }
    }
}
