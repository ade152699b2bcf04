//! What limits the frame rate, in a word and in a sentence.

use super::{LoopConfig, Phase, Summary, UsualFrame, figures};
use crate::pacing::Aim;

/// The share of the time from which a side counts as the limit.
pub const BUSY: f64 = 0.9;
/// How close to a cap or the refresh rate counts as held by it.
pub const AT_LIMIT: f64 = 0.02;
/// A shorter queue is not worth naming.
const LEAST_QUEUED_MS: f64 = 0.1;
/// From this share of the time, what the program does between frames is named as the limit.
const MOSTLY: f64 = 0.5;
/// The shares of the time within which pacing, and a software driver's presents, explain an idle GPU.
const SMALL_PACING_COST: f64 = 0.03;
const MOST_IDLE_FOR_PRESENTS: f64 = 0.25;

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
}

impl Summary {
    /// What limits the rate of the usual frame, in a sentence. `None` until there are frames to judge.
    pub fn finding(&self) -> Option<String> {
        Some(finding(self, &self.config?, &self.usual?))
    }

    /// Whether the GPU is never short of work, but is idle too often to count as the limit. That
    /// happens on a software driver, which stops drawing while it copies an image to the window.
    pub fn pauses_only_to_present(&self) -> bool {
        let holds_queue = self.queue_wait_ms > Some(0.0);
        let work_is_waiting = match self.longest_wait {
            Some((Phase::QueueWait, _)) => true,
            Some((Phase::PaceWait, _)) => {
                holds_queue && pacing_cost(self).is_some_and(|share| share < SMALL_PACING_COST)
            }
            _ => false,
        };
        work_is_waiting
            && self.bottleneck == Some(Bottleneck::Sync)
            && self.usual.and_then(|usual| usual.gpu_busy) > Some(1.0 - MOST_IDLE_FOR_PRESENTS)
    }
}

fn finding(summary: &Summary, config: &LoopConfig, usual: &UsualFrame) -> String {
    let idle = (usual.gpu_busy).map(|busy| {
        format!(
            "the GPU idles {} of each frame",
            figures::percent(Some(1.0 - busy))
        )
    });
    let queued = summary
        .queued_ms
        .map(|queued| queued.p50)
        .filter(|&ms| ms >= LEAST_QUEUED_MS);
    match (summary.bottleneck, idle, queued, summary.longest_wait) {
        (Some(Bottleneck::Cap), ..) if let Some(cap) = config.pacing.fps_cap => {
            format!("Capped: frames wait for the cap of {cap} fps.")
        }
        (Some(Bottleneck::Display), ..) if let Some(refresh) = summary.refresh => {
            let display = match config.present_mode {
                Some(_) => "vsync",
                None => "the virtual display",
            };
            format!(
                "Display-bound: frames wait for {display} at {:.0} Hz.",
                refresh.hz
            )
        }
        (Some(Bottleneck::Gpu), _, Some(queued), _) => {
            format!("GPU-bound: each frame queues {queued:.1} ms.")
        }
        (Some(Bottleneck::Gpu), ..)
            if config.pacing.rule.is_some() && summary.queued_ms.is_some() =>
        {
            "GPU-bound, and frames hardly queue.".into()
        }
        (Some(Bottleneck::Gpu), ..) => "GPU-bound: the GPU hardly rests.".into(),
        (Some(Bottleneck::Cpu), ..) if summary.between_frames >= Some(MOSTLY) => format!(
            "Limited on the CPU's side: {} of the time passes between frames, in the program's own work or waits.",
            figures::percent(summary.between_frames)
        ),
        (Some(Bottleneck::Cpu), Some(idle), ..) => format!("CPU-bound: {idle}."),
        (Some(Bottleneck::Cpu), ..) => "CPU-bound: the CPU hardly waits.".into(),
        (Some(Bottleneck::Sync), _, Some(queued), _) if summary.pauses_only_to_present() => {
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
        (Some(Bottleneck::Sync), Some(idle), ..) if config.depth == 1 => {
            format!("Sync-bound: CPU and GPU take turns, so {idle}.")
        }
        (Some(Bottleneck::Sync), Some(idle), _, Some((wait, ms))) => {
            format!(
                "Sync-bound: each frame spends {} in {}, and {idle}.",
                figures::ms(Some(ms)),
                wait.label(config)
            )
        }
        (Some(Bottleneck::Sync), Some(idle), ..) => format!("Sync-bound: {idle}."),
        _ => "The limit is unknown: this device gives no GPU times.".into(),
    }
}

/// The share of the time in which pacing left the GPU idle.
fn pacing_cost(summary: &Summary) -> Option<f64> {
    summary
        .forecast
        .filter(|forecast| forecast.aim == Aim::Gpu)
        .and(summary.budget_spent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::fixtures::{steady, summarize};

    #[test]
    fn a_cap_or_a_display_that_no_frame_waits_for_is_no_limit() {
        // Taking turns happens to give the rate of both.
        let mut frames = steady(1, 5.0, 5.05);
        for frame in &mut frames {
            frame.config.pacing.fps_cap = Some(100.0);
            frame.config.pacing.refresh_hz = Some(100.0);
            frame.refresh = frame.config.refresh();
        }
        assert_eq!(summarize(&frames).bottleneck, Some(Bottleneck::Sync));
    }

    #[test]
    fn without_gpu_times_only_a_busy_cpu_is_a_known_limit() {
        for (cpu_ms, expected) in [(4.0, Some(Bottleneck::Cpu)), (1.0, None)] {
            let mut frames = steady(2, cpu_ms, 3.0);
            frames.iter_mut().for_each(|frame| frame.clear_gpu());
            assert_eq!(summarize(&frames).bottleneck, expected);
        }
    }

    #[test]
    fn time_between_frames_is_not_called_cpu_work() {
        let mut frames = steady(2, 4.0, 1.0);
        for frame in &mut frames {
            frame.add_phase(Phase::BetweenFrames, 12.0);
        }
        let finding = summarize(&frames).finding().unwrap_or_default();
        assert!(
            finding.contains("75% of the time passes between frames"),
            "{finding}"
        );
    }
}
