//! A load that is fitted to the display's period and to what the scene costs by itself.

use crate::timing::{AnnotatedSummary, Distribution, Load};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// The rate to assume while the display's is unknown.
pub const USUAL_HZ: f64 = 60.0;
/// The rates to which a load is fitted.
const FITTED_HZ: RangeInclusive<f64> = 10.0..=1000.0;
/// Where the scene alone takes more than the GPU's share, the CPU's part shrinks to keep the sum.
/// It keeps at least this much of its proportion to the GPU's part.
const LEAST_CPU_PROPORTION: f64 = 0.6;
/// A change of load restarts the figures, so the load follows only errors larger than these
/// shares: of the period, and of the scene's own cost.
const PERIOD_TOLERANCE: f64 = 0.025;
const COST_TOLERANCE: f64 = 0.15;
/// At most this share of the CPU's part is taken for the scene's own. A busy machine inflates that cost.
const MOST_OWN_CPU: f64 = 0.5;
/// The frames that a cost is taken from: a few for the first fit, and more for each later one.
const FIRST_FRAMES: u64 = 8;
const LATER_FRAMES: u64 = 24;
/// The rest after a change. It doubles each time, so that a noisy machine settles too.
const RESTS: RangeInclusive<Duration> = Duration::from_millis(250)..=Duration::from_secs(8);
/// An error of this many tolerances, as after a change of scene or display, ends a rest early.
const URGENT: f64 = 6.0;
const URGENT_REST: Duration = Duration::from_secs(1);

/// A frame's whole CPU and GPU time, in refresh periods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub cpu: f64,
    pub gpu: f64,
}

impl Shape {
    /// Each side fits in a refresh, but not one after the other. The sum is over 1.25, so that
    /// overlap clearly raises the rate, and well under 1.5, so that pacing halves a latency of three refreshes.
    pub const BALANCED: Self = Self {
        cpu: 0.66,
        gpu: 0.66,
    };

    /// The load that brings the frames to this shape. The jitter is that of `base`.
    pub fn fit(self, costs: Costs, base: Load) -> Load {
        let gpu_ms = (self.gpu * costs.period_ms).max(costs.gpu_ms);
        let rest_ms = (self.cpu + self.gpu) * costs.period_ms - gpu_ms;
        let cpu_ms = rest_ms.max(LEAST_CPU_PROPORTION * self.cpu / self.gpu * gpu_ms);
        let added = |ms: f64, valid: RangeInclusive<f64>| {
            ((ms * 100.0).round() / 100.0).clamp(*valid.start(), *valid.end())
        };
        Load {
            cpu_ms: added(
                cpu_ms - costs.cpu_ms.min(MOST_OWN_CPU * cpu_ms),
                Load::CPU_MS,
            ),
            gpu_ms: added(gpu_ms - costs.gpu_ms, Load::GPU_MS),
            ..base
        }
    }
}

/// The display's period, and what a frame takes with no added load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub period_ms: f64,
    pub cpu_ms: f64,
    /// The scene and the compose pass.
    pub gpu_ms: f64,
}

impl Costs {
    /// Those of frames that cost nothing.
    pub fn free(hz: f64) -> Self {
        Self {
            period_ms: 1e3 / hz.clamp(*FITTED_HZ.start(), *FITTED_HZ.end()),
            cpu_ms: 0.0,
            gpu_ms: 0.0,
        }
    }

    fn of(summary: &AnnotatedSummary, hz: f64) -> Option<Self> {
        let load = summary.settings?.load;
        let median = |times: Option<Distribution>| times.map(|times| times.p50);
        let added_ms = median(summary.gpu_load_ms).unwrap_or(load.gpu_ms);
        let scene_ms = (median(summary.gpu_ms).unwrap_or(0.0) - added_ms).max(0.0);
        Some(Self {
            cpu_ms: (median(summary.cpu_ms)? - load.cpu_ms).max(0.0),
            gpu_ms: scene_ms + median(summary.compose_ms).unwrap_or(0.0),
            ..Self::free(hz)
        })
    }

    /// How far `other` is from these, in tolerances.
    fn distance(self, other: Self) -> f64 {
        let least_ms = PERIOD_TOLERANCE * self.period_ms;
        let apart = |a: f64, b: f64| (a - b).abs() / least_ms.max(COST_TOLERANCE * a.min(b));
        let period = (self.period_ms - other.period_ms).abs() / least_ms;
        period
            .max(apart(self.cpu_ms, other.cpu_ms))
            .max(apart(self.gpu_ms, other.gpu_ms))
    }
}

/// Follows the costs, but no more closely than it has to.
pub struct CostTracker {
    pub costs: Costs,
    /// The last change, and the rest after it.
    changed: Option<(Instant, Duration)>,
}

impl CostTracker {
    pub fn new(first_guess: Costs) -> Self {
        Self {
            costs: first_guess,
            changed: None,
        }
    }

    /// Takes the latest figures, and returns whether the costs have changed. `nominal_hz` serves
    /// where the figures have no refresh rate.
    pub fn observe(
        &mut self,
        summary: &AnnotatedSummary,
        nominal_hz: Option<f64>,
        now: Instant,
    ) -> bool {
        let hz = (summary.refresh.map(|refresh| refresh.hz)).or(nominal_hz);
        let Some(seen) = Costs::of(summary, hz.unwrap_or(1e3 / self.costs.period_ms)) else {
            return false;
        };
        let distance = self.costs.distance(seen);
        let is_due = match self.changed {
            None => summary.frames >= FIRST_FRAMES,
            Some(_) if summary.frames < LATER_FRAMES => false,
            Some((at, rest)) => now - at >= rest || (distance >= URGENT && now - at >= URGENT_REST),
        };
        if !is_due || distance < 1.0 {
            return false;
        }
        let rest = (self.changed).map_or(*RESTS.start(), |(_, rest)| (2 * rest).min(*RESTS.end()));
        (self.costs, self.changed) = (seen, Some((now, rest)));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::model::summarize;
    use crate::timing::{Mode, Settings};

    /// The figures of a machine whose scene takes `own` before the added load.
    fn measure(mode: Mode, hz: f64, own: Costs, added: Load) -> AnnotatedSummary {
        let load = Load {
            cpu_ms: own.cpu_ms + added.cpu_ms,
            gpu_ms: own.gpu_ms + added.gpu_ms,
            ..added
        };
        let settings = Settings {
            mode,
            load,
            refresh_hz: Some(hz),
            ..Settings::default()
        };
        AnnotatedSummary {
            settings: Some(Settings {
                load: added,
                ..settings
            }),
            gpu_load_ms: None,
            ..summarize(settings)
        }
    }

    /// The load on which the tracker settles, from a first guess of 60 Hz and a free scene.
    fn settled(hz: f64, own: Costs) -> Load {
        let (mut tracker, now) = (CostTracker::new(Costs::free(USUAL_HZ)), Instant::now());
        let load = |tracker: &CostTracker| Shape::BALANCED.fit(tracker.costs, Load::default());
        let changes = (0..2).filter(|&second| {
            let summary = measure(Mode::Fences, hz, own, load(&tracker));
            tracker.observe(&summary, None, now + Duration::from_secs(second))
        });
        assert!(changes.count() <= 1);
        load(&tracker)
    }

    #[test]
    fn the_default_load_tells_the_modes_apart_on_any_display_and_gpu() {
        for hz in [60.0, 144.0, 360.0] {
            for scene_periods in [0.01, 0.8, 0.95, 3.0] {
                let own = Costs {
                    cpu_ms: 0.05,
                    gpu_ms: scene_periods * 1e3 / hz,
                    ..Costs::free(hz)
                };
                let load = settled(hz, own);
                let [idle, fences, paced] = [Mode::WaitIdle, Mode::Fences, Mode::Paced]
                    .map(|mode| measure(mode, hz, own, load));
                let fps = |summary: &AnnotatedSummary| summary.fps.expect("there are frames");
                let latency = |summary: &AnnotatedSummary| {
                    summary.display_latency_ms.expect("there is a display").p50
                };
                let case = format!("{hz} Hz, a scene of {scene_periods} periods: {load}");
                assert!(fps(&fences) >= 1.25 * fps(&idle), "{case}");
                assert!(scene_periods > 1.0 || fps(&fences) > 0.99 * hz, "{case}");
                assert!(
                    scene_periods > 0.8 || latency(&paced) <= 0.5 * latency(&fences),
                    "{case}: {} against {}",
                    latency(&paced),
                    latency(&fences)
                );
            }
        }
    }

    #[test]
    fn a_noisy_cost_changes_the_load_ever_more_seldom_but_a_new_scene_does_within_a_second() {
        let own = |gpu_ms| Costs {
            gpu_ms,
            ..Costs::free(USUAL_HZ)
        };
        let [low, high, heavy] =
            [8.0, 10.0, 30.0].map(|ms| measure(Mode::Fences, USUAL_HZ, own(ms), Load::default()));
        let (mut tracker, began) = (CostTracker::new(own(0.0)), Instant::now());
        let at = |tenths: u64| began + Duration::from_millis(100 * tenths);
        let changes = (0..300).filter(|&tenths| {
            tracker.observe([&low, &high][tenths as usize % 2], None, at(tenths))
        });
        assert!((4..12).contains(&changes.count()));
        assert!(tracker.observe(&heavy, None, at(310)));
    }
}
