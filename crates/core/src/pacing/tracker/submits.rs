//! When each frame in flight made its submits, and what that means for its parts on the GPU.

use crate::timing::{FrameId, FrameRecord, GpuInterval, MAX_FRAMES_IN_FLIGHT, MAX_PARTS};
use std::collections::VecDeque;

const CAPACITY: usize = (MAX_FRAMES_IN_FLIGHT as usize + 1) * (MAX_PARTS + 2);
const CLOCK_ERROR_MS: f64 = 0.01;
/// A longer gap between two parts is a wait on the GPU, as for an image.
const LONGEST_GAP_MS: f64 = 0.2;

struct Submit {
    frame: FrameId,
    at_ms: f64,
    /// The frame thread's own time in that frame until then.
    cpu_ms: f64,
}

/// Those to the graphics queue.
pub struct Submits {
    /// Oldest first.
    open: VecDeque<Submit>,
    /// Room for one frame's parts.
    parts: Vec<GpuInterval>,
}

/// A frame's parts so far, seen beside its submits.
pub struct Matched<'a> {
    /// Each includes the gap before it, unless the GPU was waiting for the CPU. No start could save that time.
    pub parts: &'a [GpuInterval],
    /// How much more of a lead than the first submit the later ones needed.
    pub extra_lead_ms: f64,
    /// For a frame of several submits, the least time that any waited for the GPU.
    pub least_delay_ms: Option<f64>,
}

impl<'a> Matched<'a> {
    /// Parts whose submits are unknown.
    pub fn alone(parts: &'a [GpuInterval]) -> Self {
        Self {
            parts,
            extra_lead_ms: 0.0,
            least_delay_ms: None,
        }
    }
}

impl Submits {
    pub fn new() -> Self {
        Self {
            open: VecDeque::with_capacity(CAPACITY),
            parts: Vec::with_capacity(2 * MAX_PARTS),
        }
    }

    /// Notes a submit at the end of the record's phases so far.
    pub fn push(&mut self, record: &FrameRecord) {
        if self.open.len() == CAPACITY {
            self.open.pop_front();
        }
        let own = record.phases().iter().filter(|(phase, _)| !phase.is_wait());
        self.open.push_back(Submit {
            frame: record.frame,
            at_ms: record.end_ms(),
            cpu_ms: own.map(|&(_, ms)| ms).sum(),
        });
    }

    /// Matches a frame's parts with its submits, and forgets earlier frames.
    pub fn match_parts(&mut self, frame: FrameId, parts: &[GpuInterval]) -> Matched<'_> {
        while (self.open.pop_front_if(|submit| submit.frame < frame)).is_some() {}
        self.parts.clear();
        self.parts.extend(parts);
        let own = self.open.iter().take_while(|submit| submit.frame == frame);
        let mut submits = own.peekable();
        let Some(first) = submits.next() else {
            return Matched::alone(&self.parts);
        };
        let delay_ms = |part: &GpuInterval, submit: &Submit| Some(part.begin_ms? - submit.at_ms);
        let (mut extra_lead_ms, mut least_delay_ms, mut work_ms) = (0.0, None::<f64>, 0.0);
        for (before, part) in parts.iter().zip(self.parts.iter_mut().skip(1)) {
            work_ms += before.ms;
            // A part that began before the next submit is a mark within the one before.
            let submit = submits
                .next_if(|submit| delay_ms(part, submit).is_none_or(|ms| ms > -CLOCK_ERROR_MS));
            if let Some(submit) = submit {
                extra_lead_ms = f64::max(extra_lead_ms, submit.cpu_ms - first.cpu_ms - work_ms);
                let so_far_ms = least_delay_ms.or(delay_ms(&parts[0], first));
                least_delay_ms = so_far_ms.zip(delay_ms(part, submit)).map(|(a, b)| a.min(b));
            }
            if let (Some(before), Some(own)) = (before.span(), part.span())
                && (0.0..=LONGEST_GAP_MS).contains(&(own.begin_ms - before.end_ms))
                && submit.is_none_or(|submit| submit.at_ms <= before.end_ms)
            {
                (part.begin_ms, part.ms) = (Some(before.end_ms), own.end_ms - before.end_ms);
            }
        }
        Matched {
            parts: &self.parts,
            extra_lead_ms,
            least_delay_ms,
        }
    }
}
