//! What limits the frame rate, in a word and in a sentence.

use super::{Aim, Mode, Phase, Settings, Summary, figures};

/// The share of the time from which a side counts as the limit.
pub const BUSY: f64 = 0.9;
/// How close to a cap or the refresh rate counts as held by it.
pub const AT_LIMIT: f64 = 0.02;

/// What limits the frame rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    /// The frame cap.
    Cap,
    /// The refresh rate.
    Display,
    /// GPU work.
    Gpu,
    /// CPU work.
    Cpu,
    /// Neither side is kept busy: they wait for each other.
    Sync,
}

impl Bottleneck {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cap => "cap",
            Self::Display => "display",
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Sync => "sync",
        }
    }

    pub(super) fn find(
        fps: f64,
        (cap_hz, display_hz): (Option<f64>, Option<f64>),
        gpu_busy: Option<f64>,
        cpu_busy: Option<f64>,
    ) -> Option<Self> {
        let holds = |limit: Option<f64>| limit.is_some_and(|hz| (fps - hz).abs() <= hz * AT_LIMIT);
        if holds(cap_hz) {
            Some(Self::Cap)
        } else if holds(display_hz) {
            Some(Self::Display)
        } else if gpu_busy >= Some(BUSY) {
            Some(Self::Gpu)
        } else if cpu_busy >= Some(BUSY) {
            Some(Self::Cpu)
        } else {
            // Without GPU times, a busy GPU looks just like bad synchronization.
            gpu_busy.map(|_| Self::Sync)
        }
    }
}

/// A [`Summary`] in plain words.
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
    pub fn of(summary: &Summary) -> Option<Self> {
        let settings = summary.settings?;
        Some(Self {
            finding: finding(summary, &settings, summary.fps?),
            advice: advice(summary, &settings),
            tie: tie(summary, &settings),
        })
    }
}

fn finding(summary: &Summary, settings: &Settings, fps: f64) -> String {
    let idle = summary
        .gpu_idle
        .map(|idle| format!("the GPU idles {:.0}% of the time", idle * 100.0));
    let queued = summary
        .queued_ms
        .map(|queued| queued.mean)
        .filter(|&ms| ms >= 0.1);
    match (summary.bottleneck, idle, queued, summary.longest_wait) {
        (Some(Bottleneck::Cap), ..) => format!(
            "Capped: the frame cap holds the rate at {}.",
            figures::fps(Some(fps))
        ),
        (Some(Bottleneck::Display), ..) if settings.virtual_refresh_hz().is_some() => {
            format!("Display-bound: the virtual display holds the rate at {fps:.0} fps.")
        }
        (Some(Bottleneck::Display), ..) => {
            format!("Display-bound: vsync holds the rate at {fps:.0} fps.")
        }
        (Some(Bottleneck::Gpu), _, Some(queued), _) => {
            format!("GPU-bound: each frame queues {queued:.1} ms.")
        }
        (Some(Bottleneck::Gpu), ..)
            if settings.mode.strategy().paced && summary.queued_ms.is_some() =>
        {
            "GPU-bound, and frames hardly queue.".into()
        }
        (Some(Bottleneck::Gpu), ..) => "GPU-bound: the GPU hardly rests.".into(),
        (Some(Bottleneck::Cpu), Some(idle), ..) => format!("CPU-bound: {idle}."),
        (Some(Bottleneck::Cpu), ..) => "CPU-bound: the CPU hardly waits.".into(),
        (Some(Bottleneck::Sync), _, Some(queued), _) if pauses_only_to_present(summary) => {
            format!("Nearly GPU-bound, pausing to present: each frame queues {queued:.1} ms.")
        }
        (Some(Bottleneck::Sync), _, _, Some((wait, ms))) if wait.is_for_display() => {
            format!(
                "Sync-bound: presenting holds each frame up for {}.",
                figures::ms(Some(ms))
            )
        }
        (Some(Bottleneck::Sync), Some(idle), _, Some((Phase::PaceWait | Phase::LatchWait, _)))
            if let Some(spent) = pacing_cost(summary) =>
        {
            format!(
                "Sync-bound: {idle}, {} through pacing.",
                figures::percent_finely(Some(spent))
            )
        }
        (Some(Bottleneck::Sync), Some(idle), ..) if settings.depth() == 1 => {
            format!("Sync-bound: CPU and GPU take turns, so {idle}.")
        }
        (Some(Bottleneck::Sync), Some(idle), _, Some((wait, ms))) => {
            format!(
                "Sync-bound: each frame spends {} in {}, and {idle}.",
                figures::ms(Some(ms)),
                wait.label(settings.mode)
            )
        }
        _ => "The limit is unknown: this device gives no GPU times.".into(),
    }
}

fn advice(summary: &Summary, settings: &Settings) -> &'static str {
    let strategy = settings.mode.strategy();
    let depth = settings.depth();
    let wait = summary.longest_wait.map(|(wait, _)| wait);
    let slot_wait = wait == Some(Phase::SlotWait);
    let vsync = settings
        .present_mode
        .is_some_and(|mode| mode.waits_for_refresh());
    match if pauses_only_to_present(summary) {
        Some(Bottleneck::Gpu)
    } else {
        summary.bottleneck
    } {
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
        _ if slot_wait && !strategy.slot_per_image && depth < super::MAX_FRAMES_IN_FLIGHT => {
            "Press ] for another frame in flight."
        }
        _ => "Press 1 to see what overlap is worth.",
    }
}

/// A software driver stops drawing while it copies an image to the window. That can take a GPU
/// which is never short of work just under the mark for GPU-bound.
fn pauses_only_to_present(summary: &Summary) -> bool {
    let holds_queue = summary.queue_wait_ms > Some(0.0);
    let work_is_waiting = match summary.longest_wait {
        Some((Phase::QueueWait, _)) => true,
        Some((Phase::PaceWait, _)) => {
            holds_queue && pacing_cost(summary).is_some_and(|share| share < 0.03)
        }
        _ => false,
    };
    work_is_waiting
        && summary.bottleneck == Some(Bottleneck::Sync)
        && summary.gpu_idle.is_some_and(|idle| idle < 0.25)
}

/// The share of the time in which pacing left the GPU idle.
fn pacing_cost(summary: &Summary) -> Option<f64> {
    summary
        .forecast
        .filter(|forecast| forecast.aim == Aim::Gpu)
        .map(|forecast| forecast.spent)
}

fn tie(summary: &Summary, settings: &Settings) -> Option<&'static str> {
    match settings.mode {
        _ if summary.bottleneck == Some(Bottleneck::Display) => {
            Some("Every mode that keeps up with the display ties on frame rate.")
        }
        _ if summary.bottleneck == Some(Bottleneck::Cap) => {
            Some("Every mode that keeps up with the cap ties on frame rate.")
        }
        Mode::WaitIdle => None,
        Mode::AsyncCompute if settings.one_queue => Some(Verdict::ONE_QUEUE_TIE),
        Mode::Paced if summary.bottleneck == Some(Bottleneck::Cpu) => {
            Some("Ties with fences: CPU-bound frames have no queue to lose.")
        }
        _ if settings.depth() == 1 => {
            Some("Ties with wait-idle: one frame in flight cannot overlap.")
        }
        Mode::Timeline => Some("Ties with fences: the same waits, on another object."),
        Mode::PerImage if settings.images == settings.frames_in_flight => {
            Some("Ties with fences: as many images as frames in flight.")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::fixtures::{steady, summarize};

    fn verdict(mode: Mode, depth: usize, cpu_ms: f64, gpu_ms: f64) -> Verdict {
        let mut frames = steady(depth, cpu_ms, gpu_ms);
        frames
            .iter_mut()
            .for_each(|frame| frame.settings.mode = mode);
        Verdict::of(&summarize(&frames)).expect("there are frames")
    }

    #[test]
    fn the_first_match_wins() {
        use Bottleneck::*;
        for (fps, hz, gpu, cpu, expected) in [
            (59.0, Some(60.0), Some(1.0), 1.0, Some(Display)),
            (58.7, Some(60.0), Some(0.9), 1.0, Some(Gpu)),
            (61.3, Some(60.0), Some(0.89), 0.9, Some(Cpu)),
            (60.0, None, Some(0.89), 0.89, Some(Sync)),
            (60.0, None, None, 0.95, Some(Cpu)),
            (60.0, None, None, 0.5, None),
        ] {
            assert_eq!(Bottleneck::find(fps, (None, hz), gpu, Some(cpu)), expected);
        }
    }

    #[test]
    fn a_cap_comes_before_the_display() {
        for (cap, expected) in [(100.0, Bottleneck::Cap), (200.0, Bottleneck::Display)] {
            let mut frames = steady(2, 1.0, 10.0);
            for frame in &mut frames {
                (frame.settings.fps_cap, frame.settings.refresh_hz) = (Some(cap), Some(100.0));
            }
            assert_eq!(summarize(&frames).bottleneck, Some(expected));
        }
    }

    #[test]
    fn each_limit_has_its_words_and_its_key() {
        let turns = verdict(Mode::WaitIdle, 1, 4.0, 4.0);
        assert_eq!(
            turns.finding,
            "Sync-bound: CPU and GPU take turns, so the GPU idles 50% of the time."
        );
        assert_eq!(turns.advice, "Press 3 to overlap them.");

        let deep = verdict(Mode::Fences, 3, 1.0, 4.0);
        assert_eq!(deep.finding, "GPU-bound: each frame queues 7.0 ms.");
        assert!(deep.advice.starts_with("Press 5 "));

        let cpu = verdict(Mode::Fences, 2, 4.0, 1.0);
        assert_eq!(cpu.finding, "CPU-bound: the GPU idles 75% of the time.");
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
