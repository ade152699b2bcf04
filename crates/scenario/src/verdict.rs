//! The verdict as the demo gives it: with the key to try next, and the modes that tie.

#[cfg(test)]
mod simulated_tests;

use crate::{AnnotatedSummary, Mode, Settings};
use inflight_core::timing::{AT_LIMIT, Bottleneck, MAX_FRAMES_IN_FLIGHT, Phase};

/// A pacer that holds frames back for less than this share of their time changes nothing.
const NEGLIGIBLE_PACING: f64 = 0.01;

/// A summary in plain words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// What limits the frame rate, and what that costs.
    pub finding: String,
    /// The key to try next in the window.
    pub advice: &'static str,
    /// Why another mode would give the same figures, if one would.
    pub tie: Option<&'static str>,
}

impl Verdict {
    /// Why `async-compute` gains nothing on a device with one queue.
    pub const ONE_QUEUE_TIE: &str =
        "Ties with timeline: this device has one queue, so step and draw take turns.";

    /// `None` until there are frames to judge.
    pub fn of(summary: &AnnotatedSummary) -> Option<Self> {
        let settings = summary.settings?;
        Some(Self {
            finding: summary.finding()?,
            advice: advice(summary, &settings),
            tie: tie(summary, &settings),
        })
    }
}

fn advice(summary: &AnnotatedSummary, settings: &Settings) -> &'static str {
    let strategy = settings.mode.strategy();
    let depth = settings.depth();
    let wait = summary.longest_wait.map(|(wait, _)| wait);
    let slot_wait = wait == Some(Phase::SlotWait);
    let vsync = settings
        .present_mode
        .is_some_and(|mode| mode.waits_for_refresh());
    let limit = match summary.pauses_only_to_present() {
        true => Some(Bottleneck::Gpu),
        false => summary.bottleneck,
    };
    match limit {
        _ if strategy.shared_uniform && summary.stale_uniform_reads > 0 => {
            "Press 3 to give each frame its own buffer."
        }
        _ if strategy.shared_uniform && depth == 1 => "Press ] to open the race.",
        _ if strategy.shared_uniform => "Press Up until the GPU reads too late.",
        Some(Bottleneck::Cap) => "Press C for another cap, or none.",
        Some(Bottleneck::Display) if !strategy.paced && depth > 1 => {
            "Press 5 to start frames just in time."
        }
        Some(Bottleneck::Display) if !vsync => "Press 3 to see the queue that forms unpaced.",
        Some(Bottleneck::Display) => "Press V to turn vsync off.",
        Some(Bottleneck::Gpu) if depth == 1 => "Press Right to add CPU work to overlap.",
        Some(Bottleneck::Gpu) if strategy.async_compute && !settings.one_queue => {
            "Press 4 to see what the second queue is worth."
        }
        Some(Bottleneck::Gpu) if strategy.late_latch => {
            "Press 3 to see the queue that forms unpaced."
        }
        Some(Bottleneck::Gpu) if strategy.paced => "Press 6 for fresher input still.",
        Some(Bottleneck::Gpu) if strategy.slot_per_image => "Press 3 to set the depth yourself.",
        Some(Bottleneck::Gpu) => "Press 5 to keep the rate and lose the queue.",
        Some(Bottleneck::Cpu) if depth == 1 => "Press Up to add GPU work to overlap.",
        Some(Bottleneck::Cpu) => "Press 1 to see what overlap is worth.",
        _ if wait.is_some_and(Phase::is_for_display) && vsync => {
            "Press V to see whether vsync is why."
        }
        _ if strategy.idle_device => "Press 3 to overlap them.",
        _ if depth == 1 => "Press ] to overlap them.",
        _ if strategy.paced => "Press 3 to see the same load unpaced.",
        _ if slot_wait && !strategy.slot_per_image && depth < MAX_FRAMES_IN_FLIGHT => {
            "Press ] for another frame in flight."
        }
        _ => "Press 1 to see what overlap is worth.",
    }
}

/// A tie is claimed only if this run's own figures show that the other mode would do the same.
fn tie(summary: &AnnotatedSummary, settings: &Settings) -> Option<&'static str> {
    let fps = summary
        .displayed
        .map(|displayed| displayed.fps)
        .or(summary.fps)?;
    let keeps_up = |hz: Option<f64>| hz.is_some_and(|hz| fps >= hz * (1.0 - AT_LIMIT));
    // On a display, even one short wait can empty a queue that would otherwise stay.
    let held_ms = summary.pace_wait_ms? + summary.latch_wait_ms?;
    let runs_as_unpaced = !settings.mode.strategy().paced
        || (summary.refresh.is_none() && held_ms * fps / 1e3 < NEGLIGIBLE_PACING);
    match settings.mode {
        _ if summary.bottleneck == Some(Bottleneck::Display) => {
            keeps_up(summary.refresh.map(|refresh| refresh.hz))
                .then_some("Every mode that keeps up with the display ties on frame rate.")
        }
        _ if summary.bottleneck == Some(Bottleneck::Cap) => keeps_up(settings.fps_cap)
            .then_some("Every mode that keeps up with the cap ties on frame rate."),
        _ if !runs_as_unpaced => None,
        Mode::WaitIdle => None,
        Mode::AsyncCompute if settings.one_queue => Some(Verdict::ONE_QUEUE_TIE),
        Mode::Paced if summary.bottleneck == Some(Bottleneck::Cpu) => {
            Some("Ties with fences: CPU-bound frames have no queue to lose.")
        }
        // It reads its input later than `wait-idle`, even when it does not wait.
        Mode::LateLatch => None,
        _ if settings.depth() == 1 => {
            Some("Ties with wait-idle: one frame in flight cannot overlap.")
        }
        Mode::Timeline => Some("Ties with fences: the same waits, on another object."),
        // It acquires its image before its work, which changes the frame once there is a display to wait for.
        Mode::PerImage if summary.refresh.is_some() || settings.present_mode.is_some() => None,
        Mode::PerImage if settings.images == settings.frames_in_flight => {
            Some("Ties with fences: as many images as frames in flight.")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{steady, summarize};

    fn verdict(mode: Mode, depth: usize, cpu_ms: f64, gpu_ms: f64) -> Verdict {
        Verdict::of(&summarize(&steady(mode, depth, cpu_ms, gpu_ms))).expect("there are frames")
    }

    #[test]
    fn each_limit_has_its_words_and_its_key() {
        let turns = verdict(Mode::WaitIdle, 1, 4.0, 4.0);
        assert_eq!(
            turns.finding,
            "Sync-bound: CPU and GPU take turns, so the GPU idles 50% of each frame."
        );
        assert_eq!(turns.advice, "Press 3 to overlap them.");

        let deep = verdict(Mode::Fences, 3, 1.0, 4.0);
        assert_eq!(deep.finding, "GPU-bound: each frame queues 7.0 ms.");
        assert!(deep.advice.starts_with("Press 5 "));

        let cpu = verdict(Mode::Fences, 2, 4.0, 1.0);
        assert_eq!(cpu.finding, "CPU-bound: the GPU idles 75% of each frame.");
    }

    #[test]
    fn ties_are_explained() {
        assert_eq!(verdict(Mode::Fences, 2, 4.0, 4.0).tie, None);
        for (mode, depth, rival) in [
            (Mode::Timeline, 2, "fences"),
            (Mode::Fences, 1, "wait-idle"),
            (Mode::PerImage, 3, "fences"),
        ] {
            assert!(
                verdict(mode, depth, 4.0, 4.0)
                    .tie
                    .is_some_and(|tie| tie.contains(rival))
            );
        }
    }
}
