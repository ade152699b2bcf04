//! Says how a program synchronizes, and what a change would gain, by replaying its costs.

use crate::pacing::simulate;
use crate::timing::figures::{ms, percent_finely};
use crate::timing::{AnnotatedSummary, Length, Mode, Script, Settings, Statistics};
use inflight_layer::protocol::{Habits, Idle};
use std::ops::ControlFlow;

const REPLAYED_FRAMES: u64 = 2000;
/// Less than these is not worth a change to the program.
const LEAST_RATE_GAIN: f64 = 1.05;
const LEAST_LATENCY_GAIN: f64 = 1.1;

/// What the simulator makes of the program's costs under one strategy.
#[derive(Clone, Copy)]
struct Replayed {
    fps: f64,
    latency_ms: f64,
}

/// `costs` are the CPU's and the GPU's milliseconds of some of the frames that `summary` covers.
pub fn advise(habits: &Habits, summary: &AnnotatedSummary, costs: &[(f64, f64)]) -> Vec<String> {
    let script = Script::with_costs(costs.into(), Some(Length::Frames(REPLAYED_FRAMES)));
    let own = summary.settings.unwrap_or_default();
    let replay = |mode, frames_in_flight| {
        let has_vsync = own
            .present_mode
            .is_some_and(|mode| mode.waits_for_refresh());
        let settings = Settings {
            mode,
            frames_in_flight,
            refresh_hz: summary
                .refresh
                .filter(|_| has_vsync)
                .map(|refresh| refresh.hz),
            images: own.images.max(*Settings::IMAGES.start()),
            ..own
        };
        let mut statistics = Statistics::default();
        simulate(settings, &script, |record| {
            statistics.push(record);
            ControlFlow::Continue(())
        })
        .ok()?;
        let summary = statistics.summary();
        Some(Replayed {
            fps: summary.fps.filter(|_| !costs.is_empty())?,
            latency_ms: summary.display_latency_ms.or(summary.latency_ms)?.mean,
        })
    };
    let mut advice = vec![habit(habits, own.images)];
    let Some(now) = replay(Mode::Fences, habits.depth) else {
        return advice;
    };
    if let Some(two) = replay(Mode::Fences, 2).filter(|_| habits.depth_is_bounded) {
        advice.extend(match habits.depth {
            1 if two.fps >= LEAST_RATE_GAIN * now.fps => Some(format!(
                "Two frames in flight would give {:.1} times the rate.",
                two.fps / now.fps
            )),
            1 => Some("A second frame in flight would hardly raise the rate.".into()),
            _ => shorter_queue("Two frames in flight", now, two),
        });
    }
    if own.active_pacer().is_none() {
        let paced = replay(Mode::Paced, habits.depth);
        advice.extend(paced.and_then(|paced| shorter_queue("--pace", now, paced)));
    }
    advice
}

fn habit(habits: &Habits, images: u32) -> String {
    let depth = habits.depth;
    match habits.idles {
        Some(Idle::Device) => {
            "It idles the device in each frame, so it has one frame in flight.".into()
        }
        Some(Idle::Queue) => {
            "It idles its queue in each frame, so it has one frame in flight.".into()
        }
        None if !habits.depth_is_bounded => {
            format!("No wait of its own limits its frames in flight, which reached {depth}.")
        }
        None if depth == 1 && habits.waits_for_latest => {
            "It waits for the GPU after each submit.".into()
        }
        None if depth == 1 => "It has one frame in flight.".into(),
        None if habits.waits_by_image => format!(
            "It has {depth} frames in flight, and waits for the last frame that had each image, so the swapchain sets its depth."
        ),
        None if depth == images => format!(
            "It has {depth} frames in flight, as many as its swapchain has images. If that is by design, the driver sets its depth."
        ),
        None => format!("It has {depth} frames in flight."),
    }
}

fn shorter_queue(change: &str, now: Replayed, then: Replayed) -> Option<String> {
    (now.latency_ms >= LEAST_LATENCY_GAIN * then.latency_ms).then(|| {
        format!(
            "{change} would give {} of the rate, at a latency of {} instead of {}.",
            percent_finely(Some(then.fps / now.fps)),
            ms(Some(then.latency_ms)),
            ms(Some(now.latency_ms)),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(habits: Habits, costs: &[(f64, f64)]) -> String {
        let habits = Habits {
            depth_is_bounded: true,
            ..habits
        };
        advise(&habits, &AnnotatedSummary::default(), costs).join(" ")
    }

    #[test]
    fn each_habit_is_named_with_what_a_change_would_gain() {
        let depth = |depth| Habits {
            depth,
            ..Habits::default()
        };
        let serial = Habits {
            waits_for_latest: true,
            ..depth(1)
        };
        assert_eq!(
            advice(serial, &[(3.2, 4.0)]),
            "It waits for the GPU after each submit. Two frames in flight would give 1.8 times the rate."
        );
        assert!(advice(serial, &[(0.1, 4.0)]).ends_with("would hardly raise the rate."));
        let deep = advice(depth(4), &[(1.0, 4.0)]);
        let two = "Two frames in flight would give 100.0% of the rate, at a latency of 8.00 ms instead of 16.0 ms.";
        assert!(
            deep.contains(two) && deep.contains("--pace would give"),
            "{deep}"
        );
        assert_eq!(
            advice(depth(2), &[(4.0, 1.0)]),
            "It has 2 frames in flight."
        );
        assert_eq!(advice(depth(2), &[]), "It has 2 frames in flight.");
    }
}
