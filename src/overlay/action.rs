//! What a key or a click can ask for.

use crate::engine::ports::Setup;
use crate::timing::{MAX_FRAMES_IN_FLIGHT, Mode, PacerKind, Settings};

const LOADS_MS: [f64; 16] = [
    0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 12.0, 16.0, 20.0, 25.0, 33.0, 50.0, 100.0,
];
const CAPS: [Option<f64>; 6] = [
    None,
    Some(30.0),
    Some(60.0),
    Some(120.0),
    Some(144.0),
    Some(240.0),
];
const BUDGETS_PERCENT: [f64; 7] = [0.0, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0];
const JITTERS_PERCENT: [f64; 4] = [0.0, 10.0, 25.0, 50.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Mode(Mode),
    FramesInFlight(Step),
    Images(Step),
    PresentMode,
    Workload,
    CpuLoad(Step),
    GpuLoad(Step),
    /// Turns the load that fits the display on or off.
    AutomaticLoad,
    Jitter,
    Cap,
    Pacer,
    Budget(Step),
    /// Starts the lessons, or goes on with them.
    NextStep,
    PreviousStep,
    LeaveLessons,
    Spike,
    Orbit(glam::Vec2),
    Freeze,
    /// The overlay's next size.
    Resize,
    Help,
    /// Starts or stops a capture.
    Record,
    Screenshot,
    Fullscreen,
    Quit,
}

impl Action {
    /// The settings after this action, within what `setup` allows.
    pub fn apply(self, mut settings: Settings, setup: &Setup) -> Settings {
        match self {
            Self::Mode(mode) => settings.mode = mode,
            Self::FramesInFlight(step) => {
                settings.frames_in_flight =
                    step.count(settings.frames_in_flight, 1..=MAX_FRAMES_IN_FLIGHT);
            }
            Self::Images(step) => {
                // A driver may give more images than were asked for; a step up has to pass those.
                let from = if step == Step::Up && setup.asked.images == settings.images {
                    setup.settings.images
                } else {
                    settings.images
                };
                settings.images = step.count(from, setup.image_counts.clone());
            }
            Self::PresentMode => {
                settings.present_mode = settings
                    .present_mode
                    .map(|mode| next(&setup.present_modes, mode));
            }
            Self::Workload => settings.workload = next(&setup.workloads, settings.workload),
            Self::CpuLoad(step) => {
                settings.load.cpu_ms = step.along(&LOADS_MS, settings.load.cpu_ms)
            }
            Self::GpuLoad(step) => {
                settings.load.gpu_ms = step.along(&LOADS_MS, settings.load.gpu_ms)
            }
            Self::Jitter => {
                settings.load.jitter_percent = next(&JITTERS_PERCENT, settings.load.jitter_percent)
            }
            Self::Cap => settings.fps_cap = next(&CAPS, settings.fps_cap),
            Self::Pacer => settings.pacer = next(&PacerKind::ALL, settings.pacer),
            Self::Budget(step) => {
                settings.budget_percent = step.along(&BUDGETS_PERCENT, settings.budget_percent)
            }
            _ => {}
        }
        settings
    }
}

impl Step {
    fn count(self, from: u32, range: std::ops::RangeInclusive<u32>) -> u32 {
        let stepped = match self {
            Self::Down => from.saturating_sub(1),
            Self::Up => from + 1,
        };
        stepped.clamp(*range.start(), *range.end())
    }

    fn along(self, rungs: &[f64], from: f64) -> f64 {
        match self {
            Self::Down => rungs.iter().copied().rfind(|&rung| rung < from),
            Self::Up => rungs.iter().copied().find(|&rung| rung > from),
        }
        .unwrap_or(from)
    }
}

/// The choice after `current`, going round.
fn next<T: Copy + PartialEq>(choices: &[T], current: T) -> T {
    let after = choices
        .iter()
        .skip_while(|&&choice| choice != current)
        .nth(1);
    *after.or(choices.first()).unwrap_or(&current)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::overlay::setup;
    use crate::timing::PresentMode;

    fn after(actions: &[Action], settings: Settings) -> Settings {
        actions.iter().fold(settings, |settings, action| {
            action.apply(settings, &setup(Settings::default()))
        })
    }

    #[test]
    fn counts_stop_at_their_limits() {
        assert_eq!(
            after(&[Action::FramesInFlight(Step::Up); 9], Settings::default()).frames_in_flight,
            4
        );
        assert_eq!(
            after(
                &[Action::FramesInFlight(Step::Down); 9],
                Settings::default()
            )
            .frames_in_flight,
            1
        );
        assert_eq!(
            after(&[Action::Images(Step::Up); 2], Settings::default()).images,
            5
        );
        assert_eq!(
            after(&[Action::Images(Step::Down); 9], Settings::default()).images,
            2
        );
    }

    #[test]
    fn loads_step_from_any_value() {
        assert_eq!(
            (
                Step::Up.along(&LOADS_MS, 4.5),
                Step::Down.along(&LOADS_MS, 4.5)
            ),
            (5.0, 4.0)
        );
        assert_eq!(
            (
                Step::Down.along(&LOADS_MS, 0.0),
                Step::Up.along(&LOADS_MS, 400.0),
                Step::Down.along(&LOADS_MS, 400.0)
            ),
            (0.0, 400.0, 100.0)
        );
    }

    #[test]
    fn present_modes_go_round_those_of_the_surface() {
        let fifo = Settings {
            present_mode: Some(PresentMode::Fifo),
            ..Settings::default()
        };
        assert_eq!(
            after(&[Action::PresentMode], fifo).present_mode,
            Some(PresentMode::Immediate)
        );
        assert_eq!(after(&[Action::PresentMode; 2], fifo), fifo);
    }
}
