//! The time in which the CPU and the GPU, or two queues, work at once.

use super::{FrameRecord, Phase, Span, share};
use std::collections::VecDeque;

/// No ring is this deep. It keeps stretches from piling up in a capture with a wrong clock.
const MAX_BUSY_STRETCHES: usize = 256;
/// With more than one frame in this many unplaced, the overlap of queues is unknown.
const FRAMES_PER_UNPLACED: u64 = 100;

#[derive(Clone, Debug, Default)]
pub(super) struct Overlap {
    /// The GPU's busy stretches that a later frame may still meet. None overlaps another.
    busy: VecDeque<Span>,
    both_ms: f64,
    cpu_ms: f64,
    gpu_ms: f64,
    /// GPU work that ran beside another queue's.
    doubled_ms: f64,
    frames: u64,
    /// Frames on several queues whose work has no known begin.
    unplaced_frames: u64,
}

impl Overlap {
    pub fn push(&mut self, record: &FrameRecord) {
        let start_ms = record.start_ms();
        self.busy.retain(|span| span.end_ms > start_ms);
        let doubled_ms: f64 = record.gpu_spans().map(|span| self.cover(span)).sum();
        if record.warmup {
            return;
        }
        let is_placed = record.scene().is_some();
        self.frames += 1;
        if is_placed {
            for work in record.spans(Phase::Work) {
                let shared = self.busy.iter().filter_map(|span| span.intersection(work));
                self.both_ms += shared.fold(0.0, |sum, span| sum + span.ms());
                self.cpu_ms += work.ms();
            }
            self.gpu_ms += record.gpu_spans().map(Span::ms).sum::<f64>();
        }
        if record.is_staged() {
            self.doubled_ms += doubled_ms;
            self.unplaced_frames += u64::from(!is_placed);
        }
    }

    /// Says that the next frame does not follow on from the last.
    pub fn interrupt(&mut self) {
        self.busy.clear();
    }

    /// Adds `span` to the busy stretches. Returns how much of it they held already.
    fn cover(&mut self, span: Span) -> f64 {
        let (mut union, mut held_ms) = (span, 0.0);
        self.busy.retain(|&stretch| {
            let shared = stretch.intersection(span);
            if let Some(shared) = shared {
                held_ms += shared.ms();
                union = union.hull(stretch);
            }
            shared.is_none()
        });
        self.busy.push_back(union);
        if self.busy.len() > MAX_BUSY_STRETCHES {
            self.busy.pop_front();
        }
        held_ms
    }

    /// The GPU work that ran beside another queue's.
    pub fn doubled_ms(&self) -> Option<f64> {
        (self.unplaced_frames * FRAMES_PER_UNPLACED <= self.frames).then_some(self.doubled_ms)
    }

    /// The time in which both sides worked, over the smaller side's working time.
    pub fn share(&self) -> Option<f64> {
        share(self.both_ms, self.cpu_ms.min(self.gpu_ms - self.doubled_ms))
    }
}
