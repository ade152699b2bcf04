//! Finds frames that took far longer than their neighbours, and the span to blame.

use super::{Activity, FrameId, FrameRecord, Lane, Part, Timed};
use std::{collections::VecDeque, fmt};

/// How many earlier frames say what is usual.
pub(super) const WINDOW: usize = 15;
/// A hitch takes this many usual frame times, and `MIN_EXCESS_MS` more than one.
const FACTOR: f64 = 2.0;
const MIN_EXCESS_MS: f64 = 2.0;
/// On a display, a frame that stays for two refreshes takes exactly twice the usual time. This
/// factor counts it whichever way the clock's noise falls.
const DISPLAY_FACTOR: f64 = 1.95;

/// The span that grew.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// Its name.
    pub label: &'static str,
    /// Its whole length.
    pub ms: f64,
    /// Where it happens.
    pub lane: Lane,
    /// How its time is spent.
    pub activity: Activity,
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
            Some(Cause { label, ms, .. }) => write!(f, "{ms:.0} in {label}"),
            None => f.write_str("unexplained"),
        }
    }
}

/// Compares each frame with the median of those before it under the same settings.
#[derive(Clone, Debug)]
pub struct HitchDetector<F = FrameRecord> {
    recent: VecDeque<F>,
    intervals_ms: VecDeque<f64>,
    factor: f64,
    /// Hitches up to this length get no cause, because finding one is slow.
    pub(super) unexplained_up_to_ms: f64,
}

impl<F> Default for HitchDetector<F> {
    fn default() -> Self {
        Self {
            recent: VecDeque::new(),
            intervals_ms: VecDeque::new(),
            factor: FACTOR,
            unexplained_up_to_ms: 0.0,
        }
    }
}

impl<F> HitchDetector<F> {
    /// A detector for the intervals between displayed frames.
    pub fn on_display() -> Self {
        Self {
            factor: DISPLAY_FACTOR,
            ..Self::default()
        }
    }
}

impl<F: Timed> HitchDetector<F> {
    /// Judges the next frame, whose frame time is `interval_ms`.
    pub fn push(&mut self, frame: &F, interval_ms: f64) -> Option<Hitch> {
        if self.recent.back().is_some_and(|last| !frame.is_like(last)) {
            self.recent.clear();
            self.intervals_ms.clear();
        }
        let mut hitch = None;
        if self.recent.len() == WINDOW {
            hitch = self.judge(frame, interval_ms, WINDOW);
            self.recent.pop_front();
            self.intervals_ms.pop_front();
        }
        self.recent.push_back(*frame);
        self.intervals_ms.push_back(interval_ms);
        hitch
    }

    /// The latest frames, oldest first.
    pub(super) fn recent(&self) -> &VecDeque<F> {
        &self.recent
    }

    /// Judges the first frames, which have too few before them, against each other. Gives each
    /// hitch's place among them.
    pub(super) fn opening(&self) -> impl Iterator<Item = (usize, Hitch)> {
        let frames = self.recent.iter().zip(&self.intervals_ms).enumerate();
        frames
            .filter(|_| self.recent.len() >= WINDOW / 3)
            .filter_map(|(place, (frame, &ms))| Some((place, self.judge(frame, ms, place)?)))
    }

    /// The first `before` of the recent frames came before this one.
    fn judge(&self, frame: &F, interval_ms: f64, before: usize) -> Option<Hitch> {
        // The median is under the bar if most frames are, which is far quicker to find out.
        let bar = (interval_ms / self.factor).min(interval_ms - MIN_EXCESS_MS);
        let count_under = |all: &[f64]| all.iter().filter(|&&ms| ms < bar).count();
        let (older, newer) = self.intervals_ms.as_slices();
        let under = count_under(older) + count_under(newer);
        if under <= self.recent.len() / 2 || frame.is_warmup() {
            return None;
        }
        Some(Hitch {
            frame: frame.id(),
            ms: interval_ms,
            cause: (interval_ms > self.unexplained_up_to_ms)
                .then(|| {
                    let usual_ms = median(self.intervals_ms.iter().copied());
                    self.cause(frame, before, interval_ms - usual_ms)
                })
                .flatten(),
        })
    }

    fn cause(&self, frame: &F, before: usize, excess_ms: f64) -> Option<Cause> {
        // A delay can surface as many frames later as there are in flight.
        let suspects = before.saturating_sub(frame.depth() as usize)..before;
        let (recent, own) = (
            Vec::from_iter(self.recent.iter().map(F::parts)),
            frame.parts(),
        );
        let candidates = recent[suspects.clone()].iter().flatten().chain(&own);
        let grown = candidates
            .filter(|part| part.activity != Activity::Extent)
            .filter_map(|&part| {
                let total_ms = |parts: &Vec<Part>| -> f64 {
                    let is_alike = |own: &&Part| (own.lane, own.label) == (part.lane, part.label);
                    parts.iter().filter(is_alike).map(|own| own.ms).sum()
                };
                let usual_ms = median(recent.iter().map(total_ms));
                // Of several frames in which it grew, the one that fits the delay best.
                let misfit = |ms: &f64| (ms - usual_ms - excess_ms).abs();
                let ms = (recent[suspects.clone()].iter())
                    .chain(frame.can_delay(&part).then_some(&own))
                    .map(total_ms)
                    .filter(|ms| ms - usual_ms >= excess_ms / 2.0)
                    .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))?;
                Some((part, ms, misfit(&ms)))
            });
        // Work goes before waits: a wait mostly grows because some work did.
        let is_work = |part: &Part| part.activity == Activity::Work;
        grown
            .max_by(|(a, _, a_misfit), (b, _, b_misfit)| {
                (is_work(a).cmp(&is_work(b))).then(b_misfit.total_cmp(a_misfit))
            })
            .map(
                |(
                    Part {
                        label,
                        lane,
                        activity,
                        ..
                    },
                    ms,
                    _,
                )| Cause {
                    label,
                    ms,
                    lane,
                    activity,
                },
            )
    }
}

/// Of 1 to `WINDOW` values.
fn median(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let (mut all, count) = ([0.0; WINDOW], values.len());
    all.iter_mut()
        .zip(values)
        .for_each(|(slot, value)| *slot = value);
    *all[..count]
        .select_nth_unstable_by(count / 2, f64::total_cmp)
        .1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::{GpuInterval, Intervals, Phase, Queue, fixtures::pipeline};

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
        let mut blame = |gpu_ms, acquire_ms| {
            let mut late = FrameRecord::new(FrameId(30), frames[30].config, 0.0);
            late.done_ms = frames[30].done_ms;
            late.add_gpu(GpuInterval::new(Queue::Graphics, None, gpu_ms));
            late.add_phase(Phase::AcquireWait, acquire_ms);
            frames[30] = late;
            hitches(&frames)
        };
        assert_eq!(blame(31.0, 28.0), ["frame 30: 31 ms, 31 in GPU work"]);
        assert_eq!(blame(4.0, 28.0), ["frame 30: 31 ms, 28 in acquire"]);
        assert_eq!(blame(4.0, 0.0), ["frame 30: 31 ms, unexplained"]);
    }
}
