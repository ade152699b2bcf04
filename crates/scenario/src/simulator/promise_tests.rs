//! What the pacer promises, on any load, display, cap and depth.

use super::*;
use crate::{Length, Load, Mode};
use inflight_core::pacing::VirtualBehavior;
use inflight_core::timing::{Statistics, Summary};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree as _;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

const BUDGET: &str = "the budget";
const REPORT: &str = "a true report";
const FRAMES: u64 = 3000;
/// A run is finite, so it may end in debt. In percentage points.
const SLACK: f64 = 0.5;
/// As measured on an H200: the clock falls until the GPU is this busy, but by no more than this factor.
const BUSY_AT_LOW_CLOCK: f64 = 0.4;
const MOST_SLOWDOWN: f64 = 3.0;

/// Costs in units of the refresh period.
#[derive(Clone, Debug)]
enum Shape {
    Pattern(Vec<(f64, f64)>),
    /// The second cost comes with this chance, and then stays for this many frames.
    Bursts([(f64, f64); 2], f64, u64),
    NearRefresh((f64, f64)),
}

#[derive(Clone, Debug)]
struct Case {
    shape: Shape,
    period_ms: f64,
    jitter_percent: f64,
    clock_falls: bool,
    settings: Settings,
}

impl Case {
    fn load(&self, step: u64) -> Load {
        let chance = |step| {
            Load {
                cpu_ms: 0.5,
                gpu_ms: 0.0,
                jitter_percent: 100.0,
            }
            .at(step + 7_000_000)
            .0
        };
        let (cpu, gpu) = match &self.shape {
            Shape::Pattern(costs) => costs[step as usize % costs.len()],
            Shape::Bursts(costs, share, frames) => {
                costs[usize::from(chance(step / frames) < *share)]
            }
            Shape::NearRefresh(cost) => *cost,
        };
        Load {
            cpu_ms: cpu * self.period_ms,
            gpu_ms: gpu * self.period_ms,
            jitter_percent: self.jitter_percent,
        }
    }

    fn run(&self, mode: Mode) -> Summary {
        let mut simulator = Simulator::new(Settings {
            mode,
            ..self.settings
        })
        .expect("valid settings");
        let (script, mut statistics) = (Script::new(Length::Unlimited), Statistics::default());
        let mut slowdown = 1.0;
        for step in 0..FRAMES {
            let (mut load, free_ms) = (self.load(step), simulator.machine.gpu_free_ms);
            load.gpu_ms *= slowdown;
            simulator.settings.load = load;
            let Ok(()) = simulator.frame(step, &script);
            if self.clock_falls {
                let idle_ms =
                    BUSY_AT_LOW_CLOCK * (simulator.machine.gpu_free_ms - free_ms) - load.at(step).1;
                slowdown = f64::clamp(slowdown + idle_ms / 1e3, 1.0, MOST_SLOWDOWN);
            }
            while let Some(record) = simulator.tracker.pop() {
                statistics.push(&record);
            }
        }
        statistics.summary()
    }

    /// How many points it loses beyond the budget, or the promise that it breaks.
    fn check(&self) -> Result<f64, String> {
        let (unpaced, paced) = (self.run(Mode::Fences), self.run(self.settings.mode));
        let fps = |summary: &Summary| summary.fps.unwrap_or(0.0);
        let latency_ms = |summary: &Summary| {
            let latency = summary.display_latency_ms.or(summary.input_latency_ms);
            latency.map_or(f64::NAN, |latency| latency.mean)
        };
        let lost = 100.0 * (1.0 - fps(&paced) / fps(&unpaced));
        let spent = 100.0 * paced.budget_spent.unwrap_or(f64::NAN);
        let gained = 100.0 * (1.0 - latency_ms(&paced) / latency_ms(&unpaced));
        let fewer_are_late = paced.missed_refreshes < unpaced.missed_refreshes || lost < -SLACK;
        // Under a cap, latency also depends on where the starts happen to fall between two refreshes.
        let is_capped = self.settings.fps_cap.is_some() && self.settings.refresh_hz.is_some();
        let luck_ms = if is_capped { self.period_ms / 4.0 } else { 0.0 };
        let is_no_later =
            latency_ms(&paced) <= latency_ms(&unpaced) * (1.0 + SLACK / 100.0) + luck_ms;
        let beyond = lost - self.settings.budget_percent;
        let promises = [
            (beyond <= SLACK, BUDGET),
            ((spent - lost.max(0.0)).abs() <= SLACK, REPORT),
            (is_no_later || fewer_are_late, "no more latency"),
            (lost <= SLACK || gained >= lost, "a return on what is spent"),
        ];
        match promises.into_iter().find(|(holds, _)| !holds) {
            None => Ok(beyond),
            Some((_, promise)) => Err(format!(
                "{promise}: lost {lost:.2}%, reported {spent:.2}%, latency {:.1} to {:.1} ms, missed {:?} to {:?}",
                latency_ms(&unpaced),
                latency_ms(&paced),
                unpaced.missed_refreshes,
                paced.missed_refreshes
            )),
        }
    }
}

fn shape() -> impl Strategy<Value = Shape> {
    let cost = || (0.05..1.4, 0.05..1.4);
    prop_oneof![
        prop::collection::vec(cost(), 2..9).prop_map(Shape::Pattern),
        (
            [cost(), cost()],
            0.01..0.5,
            select(&[1u64, 1, 3, 20, 200][..])
        )
            .prop_map(|(costs, share, frames)| Shape::Bursts(costs, share, frames)),
        prop_oneof![(0.85..1.1, 0.05..1.1), (0.05..1.1, 0.85..1.1)].prop_map(Shape::NearRefresh),
    ]
}

prop_compose! {
    fn case()(
        (shape, jitter_percent, clock_falls) in (shape(), select(&[0.0, 3.0, 20.0][..]), prop::bool::weighted(0.2)),
        (hz, has_display, variable) in (select(&[60.0, 144.0][..]), prop::bool::weighted(0.8), prop::bool::weighted(0.25)),
        cap in select(&[None, None, None, Some(0.5), Some(0.75), Some(1.0)][..]),
        (frames_in_flight, images) in (select(&[1, 2, 2, 3, 4][..]), select(&[2, 3, 3, 4][..])),
        (mode, budget_percent) in (select(&[Mode::Paced, Mode::LateLatch][..]), select(&[0.25, 1.0, 1.0, 4.0][..])),
    ) -> Case {
        let settings = Settings {
            mode, frames_in_flight, images, budget_percent,
            fps_cap: cap.map(|share| share * hz),
            refresh_hz: has_display.then_some(hz),
            virtual_display: VirtualBehavior { variable, ..Default::default() },
            ..Settings::default()
        };
        Case { shape, period_ms: 1e3 / hz, jitter_percent, clock_falls, settings }
    }
}

/// Checks `count` seeded cases. It prints each one that breaks a promise, and returns those promises.
fn search(count: usize) -> Vec<String> {
    let seed = TestRng::from_seed(RngAlgorithm::XorShift, b"promises to keep");
    let mut runner = TestRunner::new_with_rng(ProptestConfig::default(), seed);
    let (mut broken, mut worst) = (Vec::new(), f64::NEG_INFINITY);
    for _ in 0..count {
        let case = case().new_tree(&mut runner).expect("a case").current();
        match case.check() {
            Ok(beyond) => worst = worst.max(beyond),
            Err(promise) => {
                let Settings {
                    mode,
                    frames_in_flight,
                    images,
                    budget_percent,
                    fps_cap,
                    refresh_hz,
                    ..
                } = case.settings;
                println!(
                    "{promise}\n  {mode}, depth {frames_in_flight}, {images} images, budget {budget_percent}, cap {fps_cap:?}, \
                     {refresh_hz:?} Hz, variable {}, jitter {}, clock falls {}, {:.2?}",
                    case.settings.virtual_display.variable,
                    case.jitter_percent,
                    case.clock_falls,
                    case.shape
                );
                broken.push(promise);
            }
        }
    }
    println!(
        "{count} cases, {} broken; the others lose at most {worst:.2} points beyond the budget",
        broken.len()
    );
    broken
}

#[test]
fn the_pacer_keeps_its_promises() {
    assert_eq!(search(100), [""; 0]);
}

#[test]
#[ignore = "long"]
fn a_wide_search_finds_no_loss_beyond_the_budget_or_the_report() {
    let mut broken =
        search(std::env::var("CASES").map_or(10_000, |count| count.parse().expect("a number")));
    broken.retain(|promise| promise.starts_with(BUDGET) || promise.starts_with(REPORT));
    assert_eq!(broken, [""; 0]);
}

fn queued_ms_and_fps(mode: Mode, script: &Script) -> (f64, f64) {
    let mut statistics = Statistics::default();
    let settings = Settings {
        mode,
        ..Settings::default()
    };
    let ended = simulate(settings, script, |record| {
        statistics.push(record);
        ControlFlow::Continue(())
    });
    let summary = ended
        .map(|()| statistics.summary())
        .expect("valid settings");
    (
        summary.queued_ms.expect("frames").mean,
        summary.fps.expect("frames"),
    )
}

#[test]
fn marks_cut_the_queue_of_noisy_frames() {
    let load = Load {
        cpu_ms: 2.0,
        gpu_ms: 8.0,
        jitter_percent: 50.0,
    };
    let queued_ms = [1, 6].map(|parts| {
        let frame = |step| {
            (0..parts).map(move |part| {
                (
                    if part == 0 { 2.0 } else { 0.0 },
                    load.at(step).1 / parts as f64,
                )
            })
        };
        let script = Script::with_parts((0..FRAMES).flat_map(frame).collect(), parts, None);
        let [unpaced, paced] =
            [Mode::Fences, Mode::Paced].map(|mode| queued_ms_and_fps(mode, &script));
        assert!(
            paced.1 > 0.988 * unpaced.1,
            "{parts} parts: {paced:?} of {unpaced:?}"
        );
        paced.0
    });
    assert!(queued_ms[1] < queued_ms[0] / 5.0, "{queued_ms:?}");
}

#[test]
fn a_frame_of_several_submits_starts_early_enough_for_its_last() {
    // The GPU needs the third submit 2 ms after the first, and the CPU needs 4 ms to get there.
    let parts = [(0.5, 1.0), (2.0, 1.0), (2.0, 6.0)];
    let script = Script::with_parts(parts.into(), parts.len(), Some(Length::Frames(600)));
    let (queued_ms, fps) = queued_ms_and_fps(Mode::Paced, &script);
    assert!(
        fps > 124.5 && (queued_ms - 2.0).abs() < 0.1,
        "{queued_ms} ms at {fps}"
    );
}

/// A front end that sees a frame's parts only once the whole frame has finished.
struct Blind<'a>(&'a mut Machine);

impl Clock for Blind<'_> {
    type Error = Infallible;

    fn catch_up(&mut self, tracker: &mut Tracker) -> f64 {
        self.0.report_finished(tracker);
        self.0.now_ms
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Infallible> {
        self.0.sleep_toward(deadline_ms)
    }
}

/// Paces a steady 1 + 4 ms on a model of its own, whose GPU leaves gaps between a frame's `parts`. With
/// no parts, only completions are seen. Returns the last frame's latency and the time that pacing lost.
fn steady(parts: usize, is_watched: bool) -> Result<(f64, f64), ConfigError> {
    const GAP_MS: f64 = 0.03;
    let mut tracker = Tracker::new(Default::default())?;
    let (mut machine, mut latency_ms) = (Machine::default(), 0.0);
    for frame in (0..1000).map(FrameId) {
        tracker.begin(frame, machine.now_ms);
        machine.wait_until_in_flight(1, &mut tracker);
        tracker.end_phase(Phase::SlotWait, machine.now_ms);
        let Ok(()) = match is_watched {
            true => tracker.wait_to_start(&mut machine),
            false => tracker.wait_to_start(&mut Blind(&mut machine)),
        };
        machine.now_ms += 1.0;
        tracker.end_phase(Phase::Work, machine.now_ms);
        tracker.submitted(Queue::Graphics);
        let begin_ms = machine.gpu_free_ms.max(machine.now_ms + GAP_MS);
        let part_ms = 4.0 / parts as f64;
        machine.parts.extend((0..parts).map(|nth| {
            let begin_ms = begin_ms + nth as f64 * part_ms + GAP_MS;
            GpuInterval::new(Queue::Graphics, Some(begin_ms), part_ms - GAP_MS)
        }));
        machine.gpu_free_ms = begin_ms + 4.0;
        latency_ms = machine.gpu_free_ms - (machine.now_ms - 1.0);
        machine.in_flight.push_back(InFlight {
            frame,
            parts,
            // The CPU wakes a little late.
            end_ms: machine.gpu_free_ms + 0.1,
            displayed_ms: None,
        });
        tracker.pop();
    }
    Ok((latency_ms, machine.gpu_free_ms - 4000.0))
}

#[test]
fn completion_times_alone_are_enough() -> Result<(), ConfigError> {
    let (latency_ms, lost_ms) = steady(0, false)?;
    assert!(latency_ms < 5.4 && lost_ms < 10.0, "{latency_ms} {lost_ms}");
    Ok(())
}

#[test]
fn gaps_between_a_frames_parts_are_not_put_down_to_pacing() -> Result<(), ConfigError> {
    let (latency_ms, lost_ms) = steady(8, true)?;
    assert!(latency_ms < 5.2 && lost_ms < 40.0, "{latency_ms} {lost_ms}");
    Ok(())
}

#[test]
fn marks_that_cannot_be_seen_are_not_waited_for() -> Result<(), ConfigError> {
    let (latency_ms, lost_ms) = steady(8, false)?;
    assert!(latency_ms < 5.2 && lost_ms < 40.0, "{latency_ms} {lost_ms}");
    Ok(())
}
