//! Why a key has changed nothing, and the one key that would make a difference.

use super::{Action, Step};
use crate::engine::ports::Setup;
use crate::timing::{AnnotatedSummary, Bottleneck, Mode};

/// The last action on a setting.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub action: Action,
    /// Whether the settings that are asked for differ from before.
    pub changed: bool,
}

/// A key's action, and the sentence that offers it.
pub type Offer = (Action, &'static str);

const IDLE: Offer = (
    Action::Mode(Mode::WaitIdle),
    "Press 1 to see what overlap is worth.",
);
const PER_IMAGE: Offer = (
    Action::Mode(Mode::PerImage),
    "Press 2 to tie the buffers to the images.",
);
const FENCES: Offer = (Action::Mode(Mode::Fences), "Press 3, where it counts.");
const AUTOMATIC: Offer = (
    Action::AutomaticLoad,
    "Press A for a load that shows the difference.",
);
const DEEPER: Offer = (
    Action::FramesInFlight(Step::Up),
    "Press ] for another frame in flight.",
);
const SHALLOWER: Offer = (Action::FramesInFlight(Step::Down), "Press [ for one fewer.");
const MORE_IMAGES: Offer = (Action::Images(Step::Up), "Press = for another image.");
const FEWER_IMAGES: Offer = (Action::Images(Step::Down), "Press - for one fewer.");
const MORE_CPU: Offer = (Action::CpuLoad(Step::Up), "Press Right for more CPU load.");
const MORE_GPU: Offer = (Action::GpuLoad(Step::Up), "Press Up for more GPU load.");
const NEXT_CAP: Offer = (Action::Cap, "Press C for another cap.");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hint {
    pub why: &'static str,
    pub offer: Offer,
}

impl Hint {
    /// `None` if the attempt should show, or while there are no figures to tell.
    pub fn of(
        attempt: Attempt,
        setup: &Setup,
        summary: &AnnotatedSummary,
        automatic_load: bool,
    ) -> Option<Self> {
        let (why, offer) = refused(attempt, setup)
            .or_else(|| hidden(attempt.action, setup, summary, automatic_load))?;
        Some(Self { why, offer })
    }
}

/// The setting is what it was.
fn refused(Attempt { action, changed }: Attempt, setup: &Setup) -> Option<(&'static str, Offer)> {
    let (settings, strategy) = (setup.settings, setup.settings.mode.strategy());
    let is_depth_set = strategy.idle_device
        || strategy.slot_per_image
        || settings.depth() != settings.frames_in_flight;
    Some(match action {
        Action::FramesInFlight(_) if is_depth_set => (
            "This mode sets the number of frames in flight itself.",
            FENCES,
        ),
        Action::Images(Step::Down) if !changed || settings.images > setup.asked.images => {
            ("This display takes no fewer images.", MORE_IMAGES)
        }
        _ if changed => return None,
        Action::Images(Step::Up) => ("This display takes no more images.", FEWER_IMAGES),
        Action::FramesInFlight(Step::Up) => ("That is the most frames in flight.", SHALLOWER),
        Action::FramesInFlight(Step::Down) => ("One frame in flight is the fewest.", DEEPER),
        Action::CpuLoad(Step::Down) => ("No CPU load is added.", MORE_CPU),
        Action::GpuLoad(Step::Down) => (
            "No GPU load is added: what is left is the scene's own work.",
            MORE_GPU,
        ),
        Action::PresentMode => ("This display has no other present mode.", NEXT_CAP),
        _ => return None,
    })
}

/// The setting has changed, but something else keeps the figures where they were.
fn hidden(
    action: Action,
    setup: &Setup,
    summary: &AnnotatedSummary,
    automatic_load: bool,
) -> Option<(&'static str, Offer)> {
    let (settings, strategy) = (setup.settings, setup.settings.mode.strategy());
    let (limit, depth) = (summary.bottleneck?, settings.depth());
    let work = [summary.cpu_ms, summary.gpu_ms, summary.compose_ms];
    let work_ms: f64 = work.iter().flatten().map(|times| times.p50).sum();
    let is_light = limit == Bottleneck::Display
        && summary
            .refresh
            .is_some_and(|refresh| work_ms < refresh.period_ms());
    let heavier = if automatic_load { MORE_GPU } else { AUTOMATIC };
    let is_sync = matches!(action, Action::Mode(_) | Action::FramesInFlight(_));
    let has_no_load = settings.load.cpu_ms + settings.load.gpu_ms == 0.0;
    Some(match action {
        Action::Jitter if has_no_load => (
            "Jitter varies only the added load, and there is none.",
            heavier,
        ),
        Action::Cap if settings.fps_cap.is_some() && limit != Bottleneck::Cap => (
            "Frames already come more slowly than this cap allows.",
            NEXT_CAP,
        ),
        Action::Images(_) if !strategy.slot_per_image && limit != Bottleneck::Display => (
            "No frame waits for an image, so their number changes nothing.",
            PER_IMAGE,
        ),
        Action::PresentMode if matches!(limit, Bottleneck::Cpu | Bottleneck::Gpu) => (
            "The load sets the frame rate, so the present mode does not change it.",
            IDLE,
        ),
        Action::CpuLoad(_) if limit == Bottleneck::Gpu && depth > 1 => (
            "The frame rate stays: the CPU's work is hidden behind the GPU's.",
            IDLE,
        ),
        Action::GpuLoad(_) if limit == Bottleneck::Cpu && depth > 1 => (
            "The frame rate stays: the GPU's work is hidden behind the CPU's.",
            IDLE,
        ),
        _ if !is_sync => return None,
        _ if depth == 1 && !strategy.idle_device => {
            ("With one frame in flight, every mode is wait-idle.", DEEPER)
        }
        _ if strategy.shared_uniform && summary.stale_uniform_reads > 0 => return None,
        _ if limit == Bottleneck::Cap => {
            ("The cap holds every mode to the same frame rate.", NEXT_CAP)
        }
        _ if strategy.shared_uniform => (
            "No race yet: the GPU happens to finish before the CPU writes again.",
            heavier,
        ),
        _ if is_light && !strategy.paced => (
            "A whole frame fits in one refresh, so every mode has the same frame rate.",
            heavier,
        ),
        Action::FramesInFlight(_) if depth <= 2 => return None,
        Action::FramesInFlight(_) if setup.present_holds_queue => (
            "This driver's present waits for the GPU, so only two frames are ever in flight.",
            IDLE,
        ),
        Action::FramesInFlight(_) if strategy.paced => (
            "The pacer starts frames so late that the extra ones are never in flight.",
            FENCES,
        ),
        Action::FramesInFlight(_) if limit != Bottleneck::Gpu => (
            "The GPU keeps up, so the extra frames are never in flight.",
            MORE_GPU,
        ),
        Action::Mode(Mode::Timeline) => (
            "The same as fences: the same waits, on another object.",
            IDLE,
        ),
        Action::Mode(Mode::AsyncCompute) if settings.one_queue => (
            "The same as timeline: this device has only one queue.",
            IDLE,
        ),
        Action::Mode(Mode::Paced) if limit == Bottleneck::Cpu => (
            "The same as fences: the CPU is the slower side, so there is no queue to remove.",
            MORE_GPU,
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auto_load::{Costs, Shape};
    use crate::lessons::model::summarize;
    use crate::overlay::setup;
    use crate::timing::{Load, Settings};

    fn on_60_hz(cpu_ms: f64, gpu_ms: f64) -> Settings {
        let load = Load {
            cpu_ms,
            gpu_ms,
            ..Load::default()
        };
        Settings {
            load,
            refresh_hz: Some(60.0),
            ..Settings::default()
        }
    }

    fn press(action: Action, before: Settings) -> (Settings, Option<Hint>) {
        let mut after = action.apply(before, &setup(before));
        if action == Action::AutomaticLoad {
            after.load = Shape::BALANCED.fit(Costs::free(60.0), after.load);
        }
        let attempt = Attempt {
            action,
            changed: after != before,
        };
        (
            after,
            Hint::of(attempt, &setup(after), &summarize(after), false),
        )
    }

    /// Whether `action` moves the rate, the latency or the stale reads.
    fn shows(action: Action, before: Settings) -> bool {
        let [before, after] = [before, press(action, before).0].map(|settings| {
            let summary = summarize(settings);
            let latency = summary.latency_ms.map(|times| times.p50);
            [
                summary.fps,
                latency,
                Some(summary.stale_uniform_reads as f64),
            ]
            .map(|figure| figure.expect("there are frames"))
        });
        before
            .iter()
            .zip(after)
            .any(|(before, after)| (before - after).abs() > 0.1 * before)
    }

    #[test]
    fn a_key_that_changes_nothing_is_explained_and_the_offered_key_makes_it_show() {
        let gpu_bound = Settings {
            refresh_hz: None,
            ..on_60_hz(1.0, 4.0)
        };
        let with = |mode, base| Settings { mode, ..base };
        let race = Action::Mode(Mode::SharedUniform);
        let one_deep = Settings {
            frames_in_flight: 1,
            ..gpu_bound
        };
        for (action, before) in [
            (Action::Mode(Mode::WaitIdle), on_60_hz(4.0, 4.0)),
            (race, on_60_hz(4.0, 4.0)),
            (race, one_deep),
            (DEEPER.0, with(Mode::WaitIdle, gpu_bound)),
            (DEEPER.0, with(Mode::Paced, gpu_bound)),
            (MORE_IMAGES.0, gpu_bound),
            (SHALLOWER.0, one_deep),
        ] {
            assert!(!shows(action, before), "{action:?} under {before:?}");
            let (offered, _) = press(action, before).1.expect("there is a hint").offer;
            assert!(
                shows(action, press(offered, before).0),
                "{action:?} after {offered:?}"
            );
        }
    }

    #[test]
    fn keys_that_show_at_the_default_load_get_no_hint() {
        let (default, _) = press(Action::AutomaticLoad, on_60_hz(0.0, 0.0));
        for mode in [
            Mode::WaitIdle,
            Mode::PerImage,
            Mode::Fences,
            Mode::Paced,
            Mode::SharedUniform,
        ] {
            assert_eq!(press(Action::Mode(mode), default).1, None, "{mode}");
        }
    }
}
