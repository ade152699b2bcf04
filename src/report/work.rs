//! Work a second, which ranks runs whose frames hold different amounts of work.

use super::Run;
use crate::metrics::{Better, Rule, STEP_RATE, Unit};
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

/// Says which series does most, if they run one workload with different steps or sizes. Their frame
/// rates then rank nothing.
pub fn conclude<T>(
    series: &[&T],
    run: fn(&T) -> &Run,
    name: impl Fn(&T) -> String,
) -> Option<String> {
    let (first, runs) = (run(series.first()?), series.iter().map(|own| run(own)));
    let is_comparable = |own: &Run| {
        own.settings.workload == first.settings.workload && STEP_RATE.value(own).is_some()
    };
    if !runs.clone().all(is_comparable)
        || runs
            .clone()
            .all(|own| own.frame_work() == first.frame_work())
    {
        return None;
    }
    let unit = WorkUnit::of(runs);
    let ranking = Rule::new(Better::Higher).rank(series, |own| unit.per_second(run(own)))?;
    let [most, least] =
        [ranking.best, ranking.worst].map(|own| Unit::PerSecond.show(unit.per_second(run(own))));
    let (unit, best, worst) = (unit.name(), name(ranking.best), name(ranking.worst));
    Some(match (ranking.is_clear, ranking.leaders.len() - 1) {
        (false, _) => format!("The {unit} a second tie, at about {most}."),
        (true, 0) => format!("Most {unit} a second: {best}, {most} against {least} of {worst}."),
        (true, equals) => format!(
            "Most {unit} a second: {best} and {equals} more, {most} against {least} of {worst}."
        ),
    })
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
