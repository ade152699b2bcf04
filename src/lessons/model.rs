//! A lesson on the simulator, for a machine that cannot show it.

use super::Lesson;
use crate::auto_load::Costs;
use crate::pacing::simulate;
use crate::timing::{AnnotatedSummary, Length, Script, Settings};
use inflight_hud::recent::Recent;
use std::ops::ControlFlow;

/// Long enough for the pacer to settle before the last two seconds, which give the figures.
const LENGTH: Length = Length::Seconds(6.0);

/// Both lists go by step.
pub struct Model {
    pub hz: f64,
    pub frames: Vec<Recent>,
    pub figures: Vec<Option<AnnotatedSummary>>,
}

impl Model {
    pub fn of(lesson: &Lesson, hz: f64) -> Self {
        let settings = |step| lesson.settings(step, &Settings::default(), Costs::free(hz), &[]);
        let frames: Vec<_> = lesson
            .steps
            .iter()
            .map(|step| run(settings(step)))
            .collect();
        Self {
            hz,
            figures: frames.iter().map(figures).collect(),
            frames,
        }
    }
}

fn run(settings: Settings) -> Recent {
    let mut recent = Recent::default();
    // Settings that the simulator refuses leave no frames, and so no figures.
    let _ = simulate(settings, &Script::new(LENGTH), |record| {
        recent.push(record);
        ControlFlow::Continue(())
    });
    recent
}

fn figures(recent: &Recent) -> Option<AnnotatedSummary> {
    Some(recent.summary(&recent.settings()?))
}

/// The figures that the overlay would show after a few seconds under `settings`.
#[cfg(test)]
pub fn summarize(settings: Settings) -> AnnotatedSummary {
    figures(&run(settings)).expect("the settings are valid")
}
