//! Finds frames that took far longer than their neighbours, and the span to blame.

use super::{FrameId, FrameRecord, Phase};
use std::{collections::VecDeque, fmt};

/// How many earlier frames say what is usual.
const WINDOW: usize = 15;
/// A hitch takes this many usual frame times, and `MIN_EXCESS_MS` more than one.
const FACTOR: f64 = 2.0;
const MIN_EXCESS_MS: f64 = 2.0;

/// The span that grew.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// Its name.
    pub label: &'static str,
    /// Its whole length.
    pub ms: f64,
}

/// A frame that came late.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hitch {
    /// The late frame.
    pub frame: FrameId,
    /// Its frame time.
    pub ms: f64,
    /// `None` if no span grew by half of the delay.
    pub cause: Option<Cause>,
}

impl fmt::Display for Hitch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frame {}: {:.0} ms, ", self.frame, self.ms)?;
        match self.cause {
            Some(Cause { label, ms }) => write!(f, "{ms:.0} in {label}"),
            None => f.write_str("unexplained"),
        }
    }
}

/// Compares each frame with the median of those before it under the same settings.
#[derive(Clone, Debug, Default)]
pub struct HitchDetector {
    recent: VecDeque<(FrameRecord, f64)>,
}

impl HitchDetector {
    /// Judges the next frame, whose frame time is `interval_ms`.
    pub fn push(&mut self, record: &FrameRecord, interval_ms: f64) -> Option<Hitch> {
        if self
            .recent
            .back()
            .is_some_and(|(last, _)| last.settings != record.settings)
        {
            self.recent.clear();
        }
        let mut hitch = None;
        if self.recent.len() == WINDOW {
            let usual = self.median(|(_, interval)| *interval);
            let excess = interval_ms - usual;
            if interval_ms > usual * FACTOR && excess > MIN_EXCESS_MS && !record.warmup {
                let cause = self.cause(record, excess);
                hitch = Some(Hitch {
                    frame: record.frame,
                    ms: interval_ms,
                    cause,
                });
            }
            self.recent.pop_front();
        }
        self.recent.push_back((*record, interval_ms));
        hitch
    }

    fn cause(&self, record: &FrameRecord, excess_ms: f64) -> Option<Cause> {
        // A delay can surface as many frames later as there are in flight.
        let earlier = self
            .recent
            .iter()
            .rev()
            .take(record.settings.depth() as usize);
        let suspects = || earlier.clone().map(|(frame, _)| frame).chain([record]);
        let growth = |label, read: &dyn Fn(&FrameRecord) -> f64| {
            let ms = suspects().map(read).fold(0.0, f64::max);
            (
                ms - self.median(|(frame, _)| read(frame)),
                Cause { label, ms },
            )
        };
        let mut spans = vec![
            (
                false,
                growth("GPU work", &|frame| frame.gpu_ms.unwrap_or(0.0)),
            ),
            (
                false,
                growth("GPU compose", &|frame| frame.compose_ms.unwrap_or(0.0)),
            ),
        ];
        // A present on a thread of its own is in none of the frame's phases.
        let presenting = |frame: &FrameRecord| {
            frame
                .presented_ms
                .zip(frame.gpu_done_ms())
                .map_or(0.0, |(end, begin)| (end - begin).max(0.0))
        };
        spans.push((true, growth("present", &presenting)));
        spans.extend(Phase::ALL.map(|phase| {
            (
                phase.is_wait(),
                growth(phase.label(record.settings.mode), &|frame| {
                    frame.phase_ms(phase)
                }),
            )
        }));
        // Work goes before waits: a wait mostly grows because some work did.
        spans
            .into_iter()
            .filter(|(_, (grown, _))| *grown >= excess_ms / 2.0)
            .max_by(|(a_waits, (a, _)), (b_waits, (b, _))| {
                b_waits.cmp(a_waits).then(a.total_cmp(b))
            })
            .map(|(_, (_, cause))| cause)
    }

    fn median(&self, read: impl Fn(&(FrameRecord, f64)) -> f64) -> f64 {
        let mut values: [f64; WINDOW] = std::array::from_fn(|index| read(&self.recent[index]));
        *values.select_nth_unstable_by(WINDOW / 2, f64::total_cmp).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::{Intervals, fixtures::pipeline};

    fn hitches(frames: &[FrameRecord]) -> Vec<String> {
        let (mut intervals, mut detector) = (Intervals::default(), HitchDetector::default());
        let found = frames
            .iter()
            .filter_map(|frame| detector.push(frame, intervals.push(frame)?.ms));
        found.map(|hitch| hitch.to_string()).collect()
    }

    fn with_spike(spike: (f64, f64)) -> Vec<FrameRecord> {
        let mut costs = [(1.0, 4.0); 40];
        costs[30] = spike;
        pipeline(2, &costs)
    }

    #[test]
    fn the_span_that_grew_is_named() {
        assert_eq!(
            hitches(&with_spike((25.0, 4.0))),
            ["frame 30: 25 ms, 25 in CPU work"]
        );
        assert_eq!(
            hitches(&with_spike((1.0, 31.0))),
            ["frame 30: 31 ms, 31 in GPU work"]
        );
        assert!(hitches(&with_spike((1.0, 7.0))).is_empty());
    }

    #[test]
    fn a_wait_is_blamed_only_when_no_work_grew() {
        let mut frames = with_spike((1.0, 31.0));
        frames
            .iter_mut()
            .for_each(|frame| frame.gpu_begin_ms = None);
        frames[30].phases_ms[Phase::AcquireWait as usize] = 28.0;
        assert_eq!(hitches(&frames), ["frame 30: 31 ms, 31 in GPU work"]);
        frames[30].gpu_ms = Some(4.0);
        assert_eq!(hitches(&frames), ["frame 30: 31 ms, 28 in acquire"]);
        frames[30].phases_ms[Phase::AcquireWait as usize] = 0.0;
        assert_eq!(hitches(&frames), ["frame 30: 31 ms, unexplained"]);
    }
}
