//! How long a run lasts, and what each of its frames costs.

use crate::Load;
use inflight_core::timing::MAX_PARTS;
use std::sync::Arc;

/// The frames at the start of each run that statistics leave out.
const WARMUP_FRAMES: u64 = 30;

/// When a run ends. The warm-up comes on top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    /// After this many frames.
    Frames(u64),
    /// After this many seconds.
    Seconds(f64),
    /// When the user ends it.
    Unlimited,
}

/// The plan of one run.
#[derive(Clone, Debug)]
pub struct Script {
    length: Length,
    warmup_frames: u64,
    /// CPU and GPU milliseconds by part and frame, repeated as needed.
    costs: Arc<[(f64, f64)]>,
    parts: usize,
    name: Option<String>,
    /// Whether the CPU costs are only the most that the work can have been.
    pub cpu_is_upper_bound: bool,
}

impl Script {
    /// A run with no cost but the added [`Load`].
    pub fn new(length: Length) -> Self {
        Self::with_costs(Arc::default(), Some(length))
    }

    /// A run with these CPU and GPU milliseconds by frame. Without a `length` it goes through
    /// them once, the first as the warm-up, which then takes at most half.
    pub fn with_costs(costs: Arc<[(f64, f64)]>, length: Option<Length>) -> Self {
        Self::with_parts(costs, 1, length)
    }

    /// As [`Self::with_costs`], for frames of several submits. Each frame takes `parts` of the costs.
    pub fn with_parts(costs: Arc<[(f64, f64)]>, parts: usize, length: Option<Length>) -> Self {
        let parts = parts.clamp(1, MAX_PARTS);
        let rows = (costs.len() / parts) as u64;
        let warmup_frames = if length.is_some() {
            WARMUP_FRAMES
        } else {
            WARMUP_FRAMES.min(rows / 2)
        };
        Self {
            length: length.unwrap_or_else(|| Length::Frames(rows - warmup_frames)),
            warmup_frames,
            costs,
            parts,
            name: None,
            cpu_is_upper_bound: false,
        }
    }

    /// The same plan, with the name of the file that its costs came from.
    pub fn named(self, name: String) -> Self {
        Self {
            name: Some(name),
            ..self
        }
    }

    /// The same plan with no CPU cost of its own.
    pub fn without_cpu_work(&self) -> Self {
        Self {
            costs: self
                .costs
                .iter()
                .map(|&(_, gpu_ms)| (0.0, gpu_ms))
                .collect(),
            cpu_is_upper_bound: false,
            ..self.clone()
        }
    }

    /// The name of the file that its costs came from.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The number of frames, warm-up included, if it is known beforehand.
    pub fn total_frames(&self) -> Option<u64> {
        match self.length {
            Length::Frames(frames) => Some(self.warmup_frames + frames),
            _ => None,
        }
    }

    /// Whether the run's `step`th frame is part of the warm-up.
    pub fn is_warmup(&self, step: u64) -> bool {
        step < self.warmup_frames
    }

    /// Whether the run is over after `steps` frames, `measured_ms` after its warm-up.
    pub fn is_over(&self, steps: u64, measured_ms: f64) -> bool {
        match self.length {
            Length::Frames(_) => Some(steps) >= self.total_frames(),
            Length::Seconds(seconds) => steps > self.warmup_frames && measured_ms >= seconds * 1e3,
            Length::Unlimited => false,
        }
    }

    /// The CPU and GPU milliseconds of each part of the `step`th frame, with the jitter of `load`.
    /// There is at least one part, and `load` is added to the first.
    pub fn parts(
        &self,
        step: u64,
        load: Load,
    ) -> impl ExactSizeIterator<Item = (f64, f64)> + Clone {
        let row = step.checked_rem((self.costs.len() / self.parts) as u64);
        let own = row.map_or(&[(0.0, 0.0)][..], |row| {
            &self.costs[row as usize * self.parts..][..self.parts]
        });
        own.iter()
            .enumerate()
            .map(move |(part, &(cpu_ms, gpu_ms))| {
                let added = if part == 0 { load } else { Load::default() };
                Load {
                    cpu_ms: added.cpu_ms + cpu_ms,
                    gpu_ms: added.gpu_ms + gpu_ms,
                    ..load
                }
                .at(step)
            })
    }

    /// Whether any frame has a GPU cost of its own.
    pub fn has_gpu_cost(&self) -> bool {
        self.costs.iter().any(|&(_, gpu_ms)| gpu_ms > 0.0)
    }
}
