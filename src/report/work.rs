//! Work a second, which ranks runs whose frames hold different amounts of work.

use super::Run;
use crate::metrics::STEP_RATE;
use crate::workloads::work_grows_with_size;

/// What the work of some runs is counted in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkUnit {
    Steps,
    /// Steps times their size.
    Elements,
}

impl WorkUnit {
    /// Steps, unless the runs have steps of different sizes.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Self {
        let mut sizes = (runs.into_iter())
            .filter(|run| work_grows_with_size(run.settings.workload))
            .filter_map(|run| run.size());
        let first = sizes.next();
        match sizes.all(|size| Some(size) == first) {
            true => Self::Steps,
            false => Self::Elements,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::Elements => "elements",
        }
    }

    pub fn per_second(self, run: &Run) -> Option<f64> {
        let steps = STEP_RATE.value(run)?;
        match self {
            Self::Steps => Some(steps),
            Self::Elements => Some(steps * f64::from(run.size()?)),
        }
    }
}

impl Run {
    pub(super) fn size(&self) -> Option<u32> {
        self.drawn?.workload_size
    }

    /// The steps in each frame, and their size.
    pub(super) fn frame_work(&self) -> (u32, Option<u32>) {
        (self.settings.steps, self.size())
    }
}
