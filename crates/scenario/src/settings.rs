//! Everything that can change while frames run.

use crate::Mode;
use inflight_core::pacing::{PacerConfig, PacerKind, VirtualBehavior};
use inflight_core::timing::{Completion, LoopConfig, PresentMode};
use std::{fmt, ops::RangeInclusive};

/// Work added to each frame, on top of the workload's own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// CPU time a frame.
    pub cpu_ms: f64,
    /// GPU time a frame.
    pub gpu_ms: f64,
    /// How far each frame's times may stray from those, either way.
    pub jitter_percent: f64,
}

impl Load {
    /// The valid values of `cpu_ms`.
    pub const CPU_MS: RangeInclusive<f64> = 0.0..=1000.0;
    /// The valid values of `gpu_ms`. With full jitter, half the time at which Windows resets a GPU.
    pub const GPU_MS: RangeInclusive<f64> = 0.0..=500.0;
    /// The valid values of `jitter_percent`.
    pub const JITTER_PERCENT: RangeInclusive<f64> = 0.0..=100.0;

    /// The CPU and GPU time of a run's `step`th frame. It depends on nothing else, so all modes
    /// get the same work.
    pub fn at(&self, step: u64) -> (f64, f64) {
        let scale = |seed| 1.0 + self.jitter_percent / 100.0 * signed_noise(seed);
        (
            self.cpu_ms * scale(2 * step),
            self.gpu_ms * scale(2 * step + 1),
        )
    }
}

/// SplitMix64's output for `seed`, spread evenly over -1 to 1.
fn signed_noise(seed: u64) -> f64 {
    let mut bits = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits ^ (bits >> 31)) as i64 as f64 / i64::MAX as f64
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ms CPU + {} ms GPU", self.cpu_ms, self.gpu_ms)?;
        if self.jitter_percent > 0.0 {
            write!(f, ", {}% jitter", self.jitter_percent)?;
        }
        Ok(())
    }
}

/// The settings under which a frame runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The synchronization mode.
    pub mode: Mode,
    /// The frames in flight that were asked for. [`Settings::depth`] is what the mode makes of it.
    /// It is 0 in a `per-image` capture that does not say.
    pub frames_in_flight: u32,
    /// The number of swapchain or offscreen images.
    pub images: u32,
    /// `None` without a window.
    pub present_mode: Option<PresentMode>,
    /// The workload's name. It is empty for a program of the user's own.
    pub workload: &'static str,
    /// How many steps the workload takes in each frame.
    pub steps: u32,
    /// The added load.
    pub load: Load,
    /// The pacer of the paced modes.
    pub pacer: PacerKind,
    /// The GPU idle time, or the missed refreshes, that our pacer may add.
    pub budget_percent: f64,
    /// The most frames a second, in any mode.
    pub fps_cap: Option<f64>,
    /// The display's rate, as the user gave it. Without a window the display is virtual.
    pub refresh_hz: Option<f64>,
    /// How the virtual display behaves.
    pub virtual_display: VirtualBehavior,
    /// Whether the device has no second queue for `async-compute`. The engine sets it.
    pub one_queue: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            frames_in_flight: 2,
            images: 3,
            present_mode: None,
            workload: "none",
            steps: 1,
            load: Load::default(),
            pacer: PacerKind::default(),
            budget_percent: PacerConfig::UNPACED.budget_percent,
            fps_cap: None,
            refresh_hz: None,
            virtual_display: VirtualBehavior::default(),
            one_queue: false,
        }
    }
}

impl Settings {
    /// The image counts that may be asked for.
    pub const IMAGES: RangeInclusive<u32> = 2..=8;

    /// The valid values of `steps`.
    pub const STEPS: RangeInclusive<u32> = 1..=1000;
    /// The valid values of `budget_percent`.
    pub const BUDGET_PERCENT: RangeInclusive<f64> = PacerConfig::BUDGET_PERCENT;
    /// The valid values of `fps_cap`.
    pub const FPS_CAP: RangeInclusive<f64> = PacerConfig::FPS_CAP;
    /// The valid values of `refresh_hz`.
    pub const REFRESH_HZ: RangeInclusive<f64> = PacerConfig::REFRESH_HZ;
    /// The valid values of the virtual display's `lead_ms`.
    pub const LEAD_MS: RangeInclusive<f64> = 0.0..=100.0;
    /// The valid values of its `hiccup_seconds`.
    pub const HICCUP_SECONDS: RangeInclusive<f64> = 0.5..=3600.0;

    /// The pacer that is at work, if the mode has one.
    pub fn active_pacer(&self) -> Option<PacerKind> {
        self.mode.strategy().paced.then_some(self.pacer)
    }

    /// The budget, if a pacer that has one is at work.
    pub fn active_budget_percent(&self) -> Option<f64> {
        (self.active_pacer() == Some(PacerKind::Inflight)).then_some(self.budget_percent)
    }

    /// The mode's name, with the pacer's if it is not ours.
    pub fn strategy_name(&self) -> String {
        match self
            .active_pacer()
            .filter(|&pacer| pacer != PacerKind::Inflight)
        {
            Some(rival) => format!("{} ({})", self.mode, rival.name()),
            None => self.mode.to_string(),
        }
    }

    /// What they ask of the frame loop.
    pub fn loop_config(&self) -> LoopConfig {
        let strategy = self.mode.strategy();
        LoopConfig {
            depth: self.depth(),
            completion: strategy.completion,
            waits_idle: strategy.idle_device,
            images: self.images,
            present_mode: self.present_mode,
            pacing: PacerConfig {
                rule: self.active_pacer(),
                budget_percent: self.budget_percent,
                late_latch: strategy.late_latch,
                fps_cap: self.fps_cap,
                refresh_hz: self.refresh_hz,
            },
        }
    }

    /// The settings that describe a user's own loop, under the name of the mode that is most like it.
    pub fn of_loop(config: &LoopConfig) -> Self {
        let pacing = config.pacing;
        Self {
            mode: match (pacing.rule, config.completion) {
                (Some(_), _) if pacing.late_latch => Mode::LateLatch,
                (Some(_), _) => Mode::Paced,
                (None, _) if config.waits_idle => Mode::WaitIdle,
                (None, Completion::Fences) => Mode::Fences,
                (None, Completion::Timeline) => Mode::Timeline,
            },
            frames_in_flight: config.depth,
            images: config.images,
            present_mode: config.present_mode,
            workload: "",
            pacer: pacing.rule.unwrap_or_default(),
            budget_percent: pacing.budget_percent,
            fps_cap: pacing.fps_cap,
            refresh_hz: pacing.refresh_hz,
            ..Self::default()
        }
    }

    /// Whether they are [those of a user's own loop](Self::of_loop), whose work is unknown.
    pub fn is_users_loop(&self) -> bool {
        self.workload.is_empty()
    }

    /// How many uniform buffers there are.
    pub fn uniform_buffers(&self) -> u32 {
        match self.mode.strategy().shared_uniform {
            true => 1,
            false => self.depth(),
        }
    }

    /// How many frames can really be in flight.
    pub fn depth(&self) -> u32 {
        let strategy = self.mode.strategy();
        if strategy.idle_device {
            1
        } else if strategy.slot_per_image {
            self.images
        } else if self.active_pacer() == Some(PacerKind::LatencyFlex2) && !self.is_users_loop() {
            // Its rule is published for three.
            3
        } else {
            self.frames_in_flight
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mode_decides_what_sets_the_depth() {
        let depths = Mode::ALL.map(|mode| {
            Settings {
                mode,
                frames_in_flight: 3,
                images: 6,
                ..Settings::default()
            }
            .depth()
        });
        assert_eq!(depths, [1, 6, 3, 3, 3, 3, 3, 3]);
    }

    #[test]
    fn jitter_fills_its_range_and_keeps_the_mean() {
        let load = Load {
            cpu_ms: 4.0,
            gpu_ms: 4.0,
            jitter_percent: 25.0,
        };
        let (cpu, gpu): (Vec<f64>, Vec<f64>) = (0..10_000).map(|step| load.at(step)).unzip();
        assert_ne!(cpu, gpu);
        for times in [cpu, gpu] {
            assert!(times.iter().all(|ms| (3.0..=5.0).contains(ms)));
            assert!(times.iter().any(|&ms| ms < 3.01) && times.iter().any(|&ms| ms > 4.99));
            assert!((times.iter().sum::<f64>() / 1e4 - 4.0).abs() < 0.02);
        }
    }
}
