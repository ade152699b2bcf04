//! When each frame in flight made its submits, and what that means for its parts on the GPU.

use crate::timing::{FrameId, FrameRecord, GpuInterval, MAX_FRAMES_IN_FLIGHT, MAX_PARTS};
use std::collections::VecDeque;

const CAPACITY: usize = (MAX_FRAMES_IN_FLIGHT as usize + 1) * (MAX_PARTS + 2);
const CLOCK_ERROR_MS: f64 = 0.01;

struct Submit {
    frame: FrameId,
    at_ms: f64,
    /// The frame thread's own time in that frame until then.
    cpu_ms: f64,
}

/// Those to the graphics queue, oldest first.
pub struct Submits(VecDeque<Submit>);

impl Submits {
    pub fn new() -> Self {
        Self(VecDeque::with_capacity(CAPACITY))
    }

    /// Notes a submit at the end of the record's phases so far.
    pub fn push(&mut self, record: &FrameRecord) {
        if self.0.len() == CAPACITY {
            self.0.pop_front();
        }
        let own = record.phases().iter().filter(|(phase, _)| !phase.is_wait());
        self.0.push_back(Submit {
            frame: record.frame,
            at_ms: record.end_ms(),
            cpu_ms: own.map(|&(_, ms)| ms).sum(),
        });
    }

    /// Forgets a finished frame's submits. Returns how much more of a lead than the first's the later
    /// ones needed, and for a frame of several, the least time that any waited for the GPU.
    pub fn take(&mut self, frame: FrameId, parts: &[GpuInterval]) -> (f64, Option<f64>) {
        while self.0.pop_front_if(|submit| submit.frame < frame).is_some() {}
        let Some(first) = self.0.pop_front_if(|submit| submit.frame == frame) else {
            return (0.0, None);
        };
        let delay_ms = |part: &GpuInterval, submit: &Submit| Some(part.begin_ms? - submit.at_ms);
        let (mut extra_lead_ms, mut least_delay_ms, mut work_ms) = (0.0, None::<f64>, 0.0);
        for pair in parts.windows(2) {
            work_ms += pair[0].ms;
            // A part that began before the next submit is a mark within the one before.
            let begins_it = |submit: &mut Submit| {
                submit.frame == frame
                    && delay_ms(&pair[1], submit).is_none_or(|ms| ms > -CLOCK_ERROR_MS)
            };
            if let Some(submit) = self.0.pop_front_if(begins_it) {
                extra_lead_ms = f64::max(extra_lead_ms, submit.cpu_ms - first.cpu_ms - work_ms);
                let so_far_ms = least_delay_ms.or(delay_ms(&parts[0], &first));
                least_delay_ms = so_far_ms
                    .zip(delay_ms(&pair[1], &submit))
                    .map(|(a, b)| a.min(b));
            }
        }
        (extra_lead_ms, least_delay_ms)
    }
}
