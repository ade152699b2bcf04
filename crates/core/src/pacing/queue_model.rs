//! The GPU's queues as a pacer can know them: what is in flight, and when each last came free.
//!
//! A frame passes through the queues that it uses in the order of [`Queue`].

use super::controller::{Execution, Submission};
use crate::timing::{GpuInterval, MAX_IMAGES, Queue, Span};
use std::collections::VecDeque;

pub const QUEUES: usize = Queue::ALL.len();
pub const GRAPHICS: usize = Queue::Graphics as usize;

/// The factor on the learnt gap between frames, for each frame that does not show it.
const GAP_DECAY: f64 = 0.995;
/// A learnt overhead moves by at most this share of itself, and this much more, for each sample.
const STEP_SHARE: f64 = 0.1;
const STEP_MS: f64 = 0.004;
/// Without timestamps, a launch and the CPU's wake-up cannot be measured. This covers both.
const UNTIMED_LAUNCH_MS: f64 = 0.25;
/// Work whose end was seen late is taken to be this share of what was expected. A forecast that is
/// never confirmed thus fades, and the pacer stops waiting.
const UNSEEN_WORK: f64 = 0.95;

/// A finished frame's work on one queue.
#[derive(Clone, Copy)]
pub struct Stage {
    /// From its first work to its last.
    pub span: Span,
    /// Without the gaps.
    pub work_ms: f64,
    is_timed: bool,
}

/// A frame's passage through the queues.
#[derive(Clone, Copy)]
pub struct Passage {
    pub submission: Submission,
    /// When the frame was handed over.
    pub ready_ms: f64,
    pub extra_lead_ms: f64,
    pub least_delay_ms: Option<f64>,
    pub stages: [Option<Stage>; QUEUES],
    pending: [bool; QUEUES],
}

/// One queue's overheads.
#[derive(Clone, Copy, Default)]
pub struct Overheads {
    /// From a submit to its work's begin, on an idle queue.
    pub launch_ms: f64,
    /// Between two frames, when the second was waiting.
    pub gap_ms: f64,
}

impl Overheads {
    /// When work that arrives at `ready_ms` begins, if the work before it ends at `end_ms`.
    pub fn begin_ms(self, ready_ms: f64, end_ms: f64) -> f64 {
        (ready_ms + self.launch_ms).max(end_ms + self.gap_ms)
    }

    fn learn(&mut self, ready_ms: f64, end_ms: f64, begin_ms: f64) {
        if ready_ms + 2.0 * self.launch_ms < end_ms {
            follow_median(&mut self.gap_ms, begin_ms - end_ms);
        } else {
            if ready_ms >= end_ms + self.gap_ms {
                follow_median(&mut self.launch_ms, begin_ms - ready_ms);
            }
            // A gap that is too long would hide idle time, so it shrinks unless frames show it.
            self.gap_ms *= GAP_DECAY;
        }
    }
}

pub struct QueueModel {
    /// The frames that some queue has not finished, oldest first.
    in_flight: VecDeque<Passage>,
    /// For each queue, when it ended the last frame that has left `in_flight`.
    ends_ms: [f64; QUEUES],
    pub overheads: [Overheads; QUEUES],
}

impl QueueModel {
    pub fn new() -> Self {
        Self {
            in_flight: VecDeque::with_capacity(2 * MAX_IMAGES as usize),
            ends_ms: [f64::NEG_INFINITY; QUEUES],
            overheads: Default::default(),
        }
    }

    /// The frames that have not [retired](Self::retire).
    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// The places, among those, of the frames that the graphics queue has not finished.
    pub fn on_graphics(&self) -> std::ops::Range<usize> {
        let first = self.in_flight.iter().position(|own| own.pending[GRAPHICS]);
        first.unwrap_or(self.in_flight.len())..self.in_flight.len()
    }

    /// When the last frame that has retired left the graphics queue.
    pub fn last_end_ms(&self) -> Option<f64> {
        Some(self.ends_ms[GRAPHICS]).filter(|ms| ms.is_finite())
    }

    pub fn submitted(&mut self, frame: &Submission) {
        self.in_flight.push_back(Passage {
            submission: *frame,
            // A wait for the window system is time in the queue, not the pacer's doing.
            ready_ms: frame.submit_ms - frame.blocked_ms,
            extra_lead_ms: 0.0,
            least_delay_ms: None,
            stages: [None; QUEUES],
            pending: [false; QUEUES],
        });
    }

    pub fn uses(&mut self, queue: Queue) {
        if let Some(frame) = self.in_flight.back_mut() {
            frame.pending[queue as usize] = true;
        }
    }

    /// `expected_ms` is the forecast of that work, if there is one.
    pub fn finished(&mut self, done: &Execution, expected_ms: Option<f64>) {
        let queue = done.queue as usize;
        let mut free_ms = self.ends_ms[queue];
        for frame in &mut self.in_flight {
            if std::mem::take(&mut frame.pending[queue]) {
                let earliest_ms = free_ms.max(frame.submission.submit_ms);
                frame.stages[queue] = Some(stage(done, earliest_ms, expected_ms));
                if queue == GRAPHICS {
                    (frame.extra_lead_ms, frame.least_delay_ms) =
                        (done.extra_lead_ms, done.least_delay_ms);
                }
                return;
            }
            free_ms = frame.stages[queue].map_or(free_ms, |stage| stage.span.end_ms);
        }
    }

    /// The oldest frame, once all its queues have finished it.
    pub fn retire(&mut self) -> Option<Passage> {
        let frame = self
            .in_flight
            .pop_front_if(|frame| !frame.pending.contains(&true))?;
        let mut ready_ms = frame.ready_ms;
        for (queue, stage) in frame.stages.iter().enumerate() {
            let Some(stage) = stage else { continue };
            let end_ms = std::mem::replace(&mut self.ends_ms[queue], stage.span.end_ms);
            match stage.is_timed {
                true => self.overheads[queue].learn(ready_ms, end_ms, stage.span.begin_ms),
                false => self.overheads[queue].launch_ms = UNTIMED_LAUNCH_MS,
            }
            ready_ms = stage.span.end_ms;
        }
        Some(frame)
    }

    /// When each queue will be through with each frame in flight. `end_ms` gives the end of the work
    /// of the `n`th frame on a queue, from when it can begin. Each frame needs `extra_lead_ms(n)`.
    pub fn project(
        &self,
        extra_lead_ms: impl Fn(usize) -> f64,
        end_ms: impl Fn(usize, usize, f64) -> f64,
    ) -> impl Iterator<Item = [f64; QUEUES]> {
        let mut ends_ms = self.ends_ms;
        self.in_flight.iter().enumerate().map(move |(nth, frame)| {
            let mut ready_ms = frame.ready_ms + extra_lead_ms(nth);
            for (queue, last_ms) in ends_ms.iter_mut().enumerate() {
                *last_ms = match frame.stages[queue] {
                    Some(stage) => stage.span.end_ms,
                    None if frame.pending[queue] => end_ms(
                        nth,
                        queue,
                        self.overheads[queue].begin_ms(ready_ms, *last_ms),
                    ),
                    None => continue,
                };
                ready_ms = *last_ms;
            }
            ends_ms
        })
    }
}

/// Where a frame's work on a queue was, which could not begin before `earliest_ms`.
fn stage(done: &Execution, earliest_ms: f64, expected_ms: Option<f64>) -> Stage {
    let longest_ms = (done.done_ms - earliest_ms).max(0.0);
    let measured_ms = done
        .parts
        .iter()
        .map(|part| part.ms)
        .reduce(|sum, ms| sum + ms);
    let work_ms = measured_ms.unwrap_or(match expected_ms.filter(|_| done.is_seen_late) {
        Some(expected_ms) => longest_ms.min(UNSEEN_WORK * expected_ms),
        None => longest_ms,
    });
    let [first, last] =
        [done.parts.first(), done.parts.last()].map(|part| part.and_then(GpuInterval::span));
    // Without calibration, the length still says where the work must have been.
    let end_ms = (earliest_ms + work_ms).min(done.done_ms);
    Stage {
        span: (first.zip(last)).map_or(Span::new(end_ms - work_ms, end_ms), |(a, b)| a.hull(b)),
        work_ms,
        is_timed: measured_ms.is_some(),
    }
}

/// Follows the median, because a stray sample must not shift every deadline.
fn follow_median(overhead_ms: &mut f64, sample_ms: f64) {
    let step_ms = STEP_SHARE * *overhead_ms + STEP_MS;
    *overhead_ms += (sample_ms.max(0.0) - *overhead_ms)
        .max(-step_ms)
        .min(step_ms);
}
