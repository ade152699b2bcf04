//! The GPU's queue as a pacer can know it: what is in flight, and when the GPU last came free.

use crate::timing::{self, FrameRecord, Phase, Span};
use std::collections::VecDeque;

/// More than any paced mode has in flight.
const CAPACITY: usize = 8;
const GAP_DECAY: f64 = 0.995;

/// A finished frame's passage through the queue.
pub struct Passage {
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

pub struct Queue {
    /// When each frame in flight was handed over.
    ready_ms: VecDeque<f64>,
    last_end_ms: Option<f64>,
    /// From a submit to its work's begin, on an idle GPU.
    launch_ms: f64,
    /// Between two frames, when the second was waiting.
    gap_ms: f64,
    /// From a submit until the frame can run here, because it waits for another queue first.
    pub lead_ms: f64,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            ready_ms: VecDeque::with_capacity(CAPACITY),
            last_end_ms: None,
            launch_ms: 0.0,
            gap_ms: 0.0,
            lead_ms: 0.0,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.ready_ms.len()
    }

    pub fn launch_ms(&self) -> f64 {
        self.lead_ms + self.launch_ms
    }

    /// When the last finished frame left the GPU.
    pub fn last_end_ms(&self) -> Option<f64> {
        self.last_end_ms
    }

    pub fn submitted(&mut self, record: &FrameRecord) {
        // A wait for the previous present is time in the queue, not the pacer's doing.
        self.ready_ms
            .push_back(record.submit_ms() - record.phase_ms(Phase::QueueWait) + self.lead_ms);
    }

    /// `None` if the frame has no GPU times.
    pub fn finished(&mut self, record: &FrameRecord) -> Option<Passage> {
        let ready_ms = self.ready_ms.pop_front()?;
        let last_end_ms = self.last_end_ms.take().unwrap_or(ready_ms);
        let stage = record.stage(timing::Queue::Graphics)?;
        let work_ms = stage.ms + record.compose_ms.unwrap_or(0.0);
        let free_ms = self.free_after(last_end_ms);
        let on_gpu = match stage.begin_ms.zip(record.gpu_done_ms()) {
            Some((begin_ms, end_ms)) => Span::new(begin_ms, end_ms),
            // Without calibration, the lengths still say where the work must have been.
            None => {
                let end_ms = (free_ms.max(record.submit_ms()) + work_ms).min(record.done_ms);
                Span::new(end_ms - work_ms, end_ms)
            }
        };
        self.last_end_ms = Some(on_gpu.end_ms);

        let mut idle_ms = 0.0;
        if ready_ms + 2.0 * self.launch_ms < last_end_ms {
            learn(&mut self.gap_ms, on_gpu.begin_ms - last_end_ms);
        } else {
            idle_ms = (on_gpu.begin_ms - record.phase_ms(Phase::QueueWait) - free_ms).max(0.0);
            // Too long a gap would confirm itself and hide idle time, so it has to keep being seen.
            self.gap_ms *= GAP_DECAY;
            if ready_ms >= free_ms {
                learn(&mut self.launch_ms, on_gpu.begin_ms - ready_ms);
            }
        }
        Some(Passage {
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
        self.ready_ms
            .iter()
            .enumerate()
            .map(move |(index, ready_ms)| {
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
    let step_ms = 0.1 * *overhead_ms + 0.004;
    *overhead_ms += (sample_ms.max(0.0) - *overhead_ms)
        .max(-step_ms)
        .min(step_ms);
}
