//! Pacing to a FIFO display whose display times are known.
//!
//! Each frame aims at the refresh after the one that the frame before it will get. So when frames
//! are queued for the display, the next start moves back until the queue has drained. A frame cap
//! picks refreshes here, rather than starts: the two grids would otherwise beat against each other.

use super::lead::Lead;
use crate::timing::FrameId;
use std::collections::VecDeque;

/// More frames than can be in flight and queued for the display together.
const CAPACITY: usize = 32;
/// The margin at first, in mean errors of the frame's cost.
const FIRST_MARGIN: f64 = 4.0;
/// A margin for what no history shows: a late wake-up, a slow submit.
const LEAST_NOISE_MS: f64 = 0.05;
/// The factor on the margin after a frame that was late.
const AFTER_MISS: f64 = 1.3;
/// The part of the budget that the margin is steered to spend. Misses come in whole numbers, so
/// aiming at all of it would overspend in half of all runs.
const AIMED_PART: f64 = 0.5;
/// No swapchain queues more refreshes than this, so a wider margin could gain nothing.
const WIDEST_MARGIN_REFRESHES: f64 = 8.0;
/// Under a cap a late frame costs no frame rate, so a wider margin than this is not worth its latency.
const WIDEST_CAPPED_MARGIN: f64 = 3.0;

/// The refresh that the next frame aims at.
pub struct Target {
    pub refresh_ms: f64,
    /// When the frame has to be ready to make it, with a margin.
    pub ready_ms: f64,
    /// The shortest time from that refresh to the next frame's.
    pub cadence_ms: f64,
}

/// A frame that has not been seen on the display yet.
struct Unseen {
    frame: FrameId,
    /// If it was paced to the display: the refresh that it aimed at, and the earliest that the cap left it.
    aimed_ms: Option<f64>,
    allowed_ms: Option<f64>,
    ready_ms: Option<f64>,
}

pub struct Refresh {
    pub period_ms: f64,
    share: f64,
    /// The latest refresh that showed a new frame.
    last_ms: Option<f64>,
    unseen: VecDeque<Unseen>,
    aimed_ms: Option<f64>,
    /// The time between frames under the cap, and when the next is due by it.
    cap_period_ms: f64,
    cap_due_ms: f64,
    margin: f64,
    noise_ms: f64,
    lead: Lead,
    /// Some compositors show a late frame at once, and do not keep it for the next refresh.
    shows_late_frames: bool,
}

impl Refresh {
    pub fn new(period_ms: f64, fps_cap: Option<f64>, share: f64) -> Self {
        Self {
            period_ms,
            share,
            last_ms: None,
            unseen: VecDeque::with_capacity(CAPACITY),
            aimed_ms: None,
            cap_period_ms: fps_cap.map_or(0.0, |hz| 1e3 / hz),
            cap_due_ms: f64::NEG_INFINITY,
            margin: FIRST_MARGIN,
            noise_ms: LEAST_NOISE_MS,
            lead: Lead::new(period_ms, share),
            shows_late_frames: false,
        }
    }

    pub fn is_kept_up_with(&self, frame_ms: f64) -> bool {
        frame_ms < self.period_ms.max(self.cap_period_ms)
    }

    pub fn lead_ms(&self) -> f64 {
        self.lead.certain_ms()
    }

    /// `expected_ms` is when each frame in flight should be ready. `None` until a frame has been displayed.
    pub fn aim(
        &mut self,
        now_ms: f64,
        expected_ms: impl Iterator<Item = f64>,
        cost_ms: f64,
        noise_ms: f64,
    ) -> Option<Target> {
        let finished_ms = self.unseen.iter().map_while(|unseen| unseen.ready_ms);
        let queued = self.unseen.iter().zip(finished_ms.chain(expected_ms));
        let previous_ms = queued.fold(self.last_ms?, |previous_ms, (unseen, ready_ms)| {
            match unseen.aimed_ms.filter(|_| self.shows_late_frames) {
                // A miss then counts only when it has been seen.
                Some(aimed_ms) => self.refresh_from(previous_ms, aimed_ms - self.period_ms / 2.0),
                None => self.refresh_for(previous_ms, ready_ms),
            }
        });
        // A frame with any chance goes for the earlier refresh.
        let allowed_ms = self.refresh_from(previous_ms, self.cap_due_ms - self.period_ms / 2.0);
        let refresh_ms = self
            .refresh_for(previous_ms, now_ms + cost_ms)
            .max(allowed_ms);
        self.noise_ms = noise_ms.max(LEAST_NOISE_MS);
        self.aimed_ms = Some(refresh_ms);
        Some(Target {
            refresh_ms,
            ready_ms: self.ready_ms(noise_ms)?,
            cadence_ms: (self.cap_period_ms / self.period_ms).floor().max(1.0) * self.period_ms,
        })
    }

    /// When a frame has to be ready for the refresh last aimed at, if its cost has this mean error.
    pub fn ready_ms(&self, noise_ms: f64) -> Option<f64> {
        Some(self.aimed_ms? - self.lead.allowed_ms() - self.margin_ms(noise_ms))
    }

    pub fn submitted(&mut self, frame: FrameId, aimed: bool) {
        // Display times have stopped coming, and what is known of the display is stale.
        if self.unseen.len() == CAPACITY {
            self.unseen.pop_front();
            self.last_ms = None;
        }
        let aimed_ms = self.aimed_ms.take().filter(|_| aimed);
        let allowed_ms = aimed_ms.map(|_| self.cap_due_ms - self.period_ms / 2.0);
        self.unseen.push_back(Unseen {
            frame,
            aimed_ms,
            allowed_ms,
            ready_ms: None,
        });
        if let Some(aimed_ms) = aimed_ms {
            // Up to a refresh of delay comes from rounding. More is a stall, which is not made up for.
            let on_time = aimed_ms < self.cap_due_ms + self.period_ms;
            self.cap_due_ms = self.cap_period_ms + if on_time { self.cap_due_ms } else { aimed_ms };
        }
    }

    pub fn finished(&mut self, frame: FrameId, ready_ms: f64) {
        if let Some(unseen) = self.unseen.iter_mut().find(|unseen| unseen.frame == frame) {
            unseen.ready_ms = Some(ready_ms);
        }
    }

    /// Returns whether the frame missed its refresh because the lead was too short.
    pub fn displayed(&mut self, frame: FrameId, displayed_ms: f64) -> bool {
        while self
            .unseen
            .pop_front_if(|unseen| unseen.frame < frame)
            .is_some()
        {}
        let previous_ms = self.last_ms.replace(self.on_grid(displayed_ms));
        let unseen = self.unseen.pop_front_if(|unseen| unseen.frame == frame);
        let (
            Some(Unseen {
                allowed_ms: Some(allowed_ms),
                ready_ms: Some(ready_ms),
                ..
            }),
            Some(previous_ms),
        ) = (unseen, previous_ms)
        else {
            return false;
        };
        // Judged by the first refresh that it could have had, so that aiming later is no way out.
        let (due_ms, half) = (
            self.refresh_from(previous_ms, allowed_ms),
            self.period_ms / 2.0,
        );
        let missed = displayed_ms > due_ms + half;
        let early_ms = due_ms - ready_ms;
        self.shows_late_frames |= !missed && early_ms < 0.0;
        if !missed {
            self.margin = (self.margin / AFTER_MISS.powf(AIMED_PART * self.share)).max(1.0);
            self.lead.on_time(displayed_ms, early_ms);
        } else if early_ms > self.lead.least_ms() {
            return self.lead.missed(displayed_ms, early_ms);
        } else {
            let widest = match self.cap_period_ms > self.period_ms {
                true => WIDEST_CAPPED_MARGIN,
                false => WIDEST_MARGIN_REFRESHES * self.period_ms / self.noise_ms,
            };
            self.margin = (self.margin * AFTER_MISS).min(widest);
        }
        false
    }

    fn margin_ms(&self, noise_ms: f64) -> f64 {
        self.margin * noise_ms.max(LEAST_NOISE_MS)
    }

    /// The refresh that an image gets if it is ready at `ready_ms`, after one shown at `previous_ms`.
    fn refresh_for(&self, previous_ms: f64, ready_ms: f64) -> f64 {
        // In doubt, the earlier one: a wrong guess then queues a frame, but skips no refresh.
        self.refresh_from(previous_ms, ready_ms + self.lead.certain_ms())
    }

    /// The first refresh after `previous_ms` that is not before `earliest_ms`.
    fn refresh_from(&self, previous_ms: f64, earliest_ms: f64) -> f64 {
        previous_ms
            + ((earliest_ms - previous_ms) / self.period_ms)
                .ceil()
                .max(1.0)
                * self.period_ms
    }

    /// Display times are read by a thread that wakes late, never early. So an early one is
    /// believed at once, and a late one only a little.
    fn on_grid(&self, displayed_ms: f64) -> f64 {
        let Some(last_ms) = self.last_ms else {
            return displayed_ms;
        };
        let nearest_ms =
            last_ms + ((displayed_ms - last_ms) / self.period_ms).round() * self.period_ms;
        displayed_ms.min(nearest_ms + 0.1 * (displayed_ms - nearest_ms))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD_MS: f64 = 10.0;

    /// Starts a frame at `now_ms` that costs 2 ms by its forecast, and returns the refresh that it aims at.
    fn start(refresh: &mut Refresh, frame: FrameId, now_ms: f64) -> Option<f64> {
        let target = refresh.aim(now_ms, std::iter::empty(), 2.0, 0.0);
        refresh.submitted(frame, target.is_some());
        target.map(|target| target.refresh_ms)
    }

    #[test]
    fn a_late_frame_takes_the_next_refresh_unless_the_display_has_shown_one_at_once() {
        for (late_one_shown_ms, aim_after_another_ms) in [(20.0, 50.0), (11.0, 30.0)] {
            let mut refresh = Refresh::new(PERIOD_MS, None, 0.01);
            let frames = [0, 1, 2, 3].map(FrameId);
            start(&mut refresh, frames[0], -5.0);
            refresh.displayed(frames[0], 0.0);

            assert_eq!(start(&mut refresh, frames[1], 5.0), Some(10.0));
            refresh.finished(frames[1], 10.5);
            refresh.displayed(frames[1], late_one_shown_ms);

            let aimed_ms = start(&mut refresh, frames[2], late_one_shown_ms).expect("a target");
            refresh.finished(frames[2], aimed_ms + 0.5);
            let next_ms = start(&mut refresh, frames[3], aimed_ms + 1.0);
            assert_eq!(next_ms.map(f64::round), Some(aim_after_another_ms));
        }
    }
}
