//! The GPU's queue as a pacer can know it: what is in flight, and when the GPU last came free.

use super::controller::{Execution, Submission};
use crate::timing::{MAX_IMAGES, Span};
use std::collections::VecDeque;

/// The factor on the learnt gap between frames, for each frame that does not show it.
const GAP_DECAY: f64 = 0.995;
/// A learnt overhead moves by at most this share of itself, and this much more, for each sample.
const STEP_SHARE: f64 = 0.1;
const STEP_MS: f64 = 0.004;

/// A finished frame's passage through the queue.
pub struct Passage {
    pub submission: Submission,
    /// When the frame was handed over.
    pub ready_ms: f64,
    /// From its first GPU work to its last.
    pub on_gpu: Span,
    /// Its GPU work, without any wait for an image.
    pub work_ms: f64,
    /// How long the GPU had waited for it.
    pub idle_ms: f64,
    /// Since the GPU finished the frame before.
    pub period_ms: f64,
}

pub struct QueueModel {
    /// Each frame in flight, with when it was handed over.
    in_flight: VecDeque<(Submission, f64)>,
    last_end_ms: Option<f64>,
    /// From a submit to its work's begin, on an idle GPU.
    launch_ms: f64,
    /// Between two frames, when the second was waiting.
    gap_ms: f64,
    /// From a submit until the frame can run here, because it waits for another queue first.
    pub lead_ms: f64,
}

impl QueueModel {
    pub fn new() -> Self {
        Self {
            in_flight: VecDeque::with_capacity(MAX_IMAGES as usize + 1),
            last_end_ms: None,
            launch_ms: 0.0,
            gap_ms: 0.0,
            lead_ms: 0.0,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    pub fn launch_ms(&self) -> f64 {
        self.lead_ms + self.launch_ms
    }

    /// When the last finished frame left the GPU.
    pub fn last_end_ms(&self) -> Option<f64> {
        self.last_end_ms
    }

    pub fn submitted(&mut self, frame: &Submission) {
        // A wait for the window system is time in the queue, not the pacer's doing.
        let ready_ms = frame.submit_ms - frame.blocked_ms + self.lead_ms;
        self.in_flight.push_back((*frame, ready_ms));
    }

    /// `None` if the frame has no GPU times.
    pub fn finished(&mut self, frame: &Execution) -> Option<Passage> {
        let (submission, ready_ms) = self.in_flight.pop_front()?;
        let last_end_ms = self.last_end_ms.take().unwrap_or(ready_ms);
        let (work_ms, free_ms) = (frame.work_ms?, self.free_after(last_end_ms));
        // Without calibration, the lengths still say where the work must have been.
        let on_gpu = frame.on_gpu.unwrap_or_else(|| {
            let end_ms = (free_ms.max(submission.submit_ms) + work_ms).min(frame.done_ms);
            Span::new(end_ms - work_ms, end_ms)
        });
        self.last_end_ms = Some(on_gpu.end_ms);

        let mut idle_ms = 0.0;
        if ready_ms + 2.0 * self.launch_ms < last_end_ms {
            learn(&mut self.gap_ms, on_gpu.begin_ms - last_end_ms);
        } else {
            idle_ms = (on_gpu.begin_ms - submission.blocked_ms - free_ms).max(0.0);
            // A gap that is too long would hide idle time, so it shrinks unless frames show it.
            self.gap_ms *= GAP_DECAY;
            if ready_ms >= free_ms {
                learn(&mut self.launch_ms, on_gpu.begin_ms - ready_ms);
            }
        }
        Some(Passage {
            submission,
            ready_ms,
            on_gpu,
            work_ms,
            idle_ms,
            period_ms: (on_gpu.end_ms - last_end_ms).max(0.0),
        })
    }

    /// When each frame in flight will leave the GPU, if the `n`th of them takes `work_ms(n)`.
    pub fn expected_ends_ms(&self, work_ms: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        let mut end_ms = self.last_end_ms.unwrap_or(f64::NEG_INFINITY);
        self.in_flight
            .iter()
            .enumerate()
            .map(move |(index, (_, ready_ms))| {
                end_ms = self.free_after(end_ms).max(ready_ms + self.launch_ms) + work_ms(index);
                end_ms
            })
    }

    /// When the GPU can take a frame, if the one before ends at `end_ms`.
    pub fn free_after(&self, end_ms: f64) -> f64 {
        end_ms + self.gap_ms
    }
}

/// Follows the median, because a stray sample must not shift every deadline.
fn learn(overhead_ms: &mut f64, sample_ms: f64) {
    let step_ms = STEP_SHARE * *overhead_ms + STEP_MS;
    *overhead_ms += (sample_ms.max(0.0) - *overhead_ms)
        .max(-step_ms)
        .min(step_ms);
}
