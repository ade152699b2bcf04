//! The pacer, the cap and the display together, on the simulator's virtual clock.

use super::*;
use crate::fixtures::summarize;
use crate::{Length, Load, Mode};
use inflight_core::pacing::PacerKind;
use inflight_core::timing::{Distribution, LoopConfig, Summary};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn settings(mode: Mode) -> Settings {
    Settings {
        mode,
        ..Settings::default()
    }
}

fn frames(settings: Settings, costs: &[(f64, f64)]) -> Vec<AnnotatedRecord> {
    let mut records = Vec::new();
    simulate(
        settings,
        &Script::with_costs(costs.into(), None),
        keep(&mut records),
    )
    .expect("valid settings");
    records
}

fn keep(records: &mut Vec<AnnotatedRecord>) -> impl FnMut(&AnnotatedRecord) -> ControlFlow<()> {
    |record| {
        records.push(*record);
        ControlFlow::Continue(())
    }
}

fn jittery(cpu_ms: f64, gpu_ms: f64, jitter_percent: f64, count: u64) -> Vec<(f64, f64)> {
    (0..count)
        .map(|step| {
            Load {
                cpu_ms,
                gpu_ms,
                jitter_percent,
            }
            .at(step)
        })
        .collect()
}

fn fps(summary: &Summary) -> f64 {
    summary.fps.expect("frames ran")
}

fn mean(times: Option<Distribution>) -> f64 {
    times.expect("the model knows every time").mean
}

fn on_display(mode: Mode, refresh_hz: f64) -> Settings {
    Settings {
        refresh_hz: Some(refresh_hz),
        ..settings(mode)
    }
}

#[test]
fn unpaced_the_simulator_is_the_ideal_pipeline() {
    let costs = jittery(3.0, 4.0, 80.0, 200);
    for depth in 1..=4 {
        let simulated = frames(
            Settings {
                frames_in_flight: depth,
                ..settings(Mode::Fences)
            },
            &costs,
        );
        for (simulated, ideal) in simulated
            .iter()
            .zip(crate::fixtures::pipeline(depth as usize, &costs))
        {
            assert!((simulated.start_ms() - ideal.start_ms()).abs() < 1e-6);
            assert!(
                simulated
                    .gpu_end_ms()
                    .is_some_and(|end| (end - ideal.done_ms).abs() < 1e-6)
            );
        }
    }
}

#[test]
fn a_steady_load_keeps_its_rate_and_loses_its_queue() {
    let paced = summarize(&frames(settings(Mode::Paced), &[(1.0, 4.0); 600]));
    assert!(
        fps(&paced) > 249.5 && mean(paced.latency_ms) < 5.01,
        "{paced:?}"
    );
    let latched = summarize(&frames(settings(Mode::LateLatch), &[(1.0, 4.0); 600]));
    assert!(
        fps(&latched) > 249.5 && mean(latched.input_latency_ms) < 4.01,
        "{latched:?}"
    );
}

#[test]
fn the_budget_is_spent_and_buys_latency() {
    let costs = jittery(3.0, 8.0, 25.0, 6000);
    let unpaced = summarize(&frames(settings(Mode::Fences), &costs));
    let mut queued_before = f64::INFINITY;
    for budget_percent in [0.0, 0.25, 1.0, 4.0] {
        let paced = summarize(&frames(
            Settings {
                budget_percent,
                ..settings(Mode::Paced)
            },
            &costs,
        ));
        let lost_percent = 100.0 * (1.0 - fps(&paced) / fps(&unpaced));
        assert!(
            (0.5 * budget_percent..=1.05 * budget_percent).contains(&lost_percent),
            "{lost_percent} of {budget_percent}"
        );
        assert!(
            mean(paced.queued_ms) < std::mem::replace(&mut queued_before, mean(paced.queued_ms))
        );
    }
}

#[test]
fn cpu_spikes_that_no_margin_covers_stay_within_the_budget() {
    // Each spike costs 4 ms that an unpaced queue would have hidden: 3% of the time in all.
    let spike = |step: u64| {
        Load {
            cpu_ms: 1.0,
            gpu_ms: 0.0,
            jitter_percent: 100.0,
        }
        .at(step)
        .0 < 0.08
    };
    let costs: Vec<_> = (0..20_000)
        .map(|step| (if spike(step) { 5.0 } else { 1.0 }, 5.0))
        .collect();
    let rate = |mode| fps(&summarize(&frames(settings(mode), &costs)));
    assert!(rate(Mode::Paced) >= 0.988 * rate(Mode::Fences));
}

#[test]
fn the_start_does_not_depend_on_what_has_yet_to_happen() {
    let costs = jittery(2.0, 6.0, 20.0, 300);
    for pacer in PacerKind::ALL {
        let starts = |later_gpu_ms| {
            let mut costs = costs.clone();
            costs[200].1 = later_gpu_ms;
            frames(
                Settings {
                    pacer,
                    ..settings(Mode::Paced)
                },
                &costs,
            )[201]
                .start_ms()
        };
        // Frame 200 is still running when 201 starts, so nobody can know how long it will take.
        assert_eq!(starts(30.0), starts(90.0), "{pacer:?}");
    }
}

#[test]
fn on_a_display_pacing_halves_the_latency_within_the_budget() {
    for (hz, cpu_ms, gpu_ms) in [(60.0, 3.0, 7.0), (144.0, 1.5, 3.0), (60.0, 9.0, 10.0)] {
        let costs = jittery(cpu_ms, gpu_ms, 30.0, 3000);
        let unpaced = summarize(&frames(on_display(Mode::Fences, hz), &costs));
        for mode in [Mode::Paced, Mode::LateLatch] {
            let paced = summarize(&frames(on_display(mode, hz), &costs));
            assert!(
                mean(paced.display_latency_ms) < mean(unpaced.display_latency_ms) / 2.0,
                "{paced:?}"
            );
            assert!(paced.missed_refreshes < Some(0.01), "{paced:?}");
        }
    }
}

#[test]
fn a_load_too_heavy_for_the_display_loses_no_more_than_the_budget() {
    for gpu_ms in [15.5, 16.5, 20.0, 40.0] {
        let rate = |mode| {
            fps(&summarize(&frames(
                on_display(mode, 60.0),
                &jittery(4.0, gpu_ms, 20.0, 6000),
            )))
        };
        assert!(
            rate(Mode::Paced) > 0.985 * rate(Mode::Fences),
            "{gpu_ms} ms"
        );
    }
}

#[test]
fn a_stuffed_queue_drains_and_frames_are_animated_to_their_refresh() {
    let mut costs = vec![(1.0, 4.0); 400];
    costs[200].1 = 60.0;
    let records = frames(
        Settings {
            images: 5,
            ..on_display(Mode::Paced, 60.0)
        },
        &costs,
    );
    assert!(
        records[7].display_latency_ms() > Some(50.0),
        "the unpaced first frames stuff it"
    );
    for record in records[100..200].iter().chain(&records[210..]) {
        assert!(record.display_latency_ms() < Some(6.0), "{record:?}");
        assert!(
            record
                .displayed_ms
                .is_some_and(|ms| (ms - record.animation_ms).abs() < 1e-6),
            "{record:?}"
        );
    }
}

#[test]
fn a_compositors_lead_is_learnt() {
    for lead_ms in [2.0, 7.0, 20.0] {
        let mut settings = on_display(Mode::Paced, 60.0);
        settings.virtual_display.lead_ms = lead_ms;
        let summary = summarize(&frames(settings, &jittery(2.0, 4.0, 10.0, 3000)));
        assert!(
            summary.missed_refreshes < Some(0.01),
            "{lead_ms}: {summary:?}"
        );
        assert!(
            mean(summary.display_latency_ms) < 6.0 + lead_ms + 2.5,
            "{lead_ms}: {summary:?}"
        );
    }
}

#[test]
fn a_cap_holds_in_every_mode_and_does_not_make_up_for_a_stall() {
    let mut costs = jittery(1.0, 3.0, 50.0, 400);
    costs[200].0 = 100.0;
    for mode in Mode::ALL {
        let records = frames(
            Settings {
                fps_cap: Some(90.0),
                ..settings(mode)
            },
            &costs,
        );
        for pair in records.windows(2).filter(|pair| pair[0].frame.0 != 200) {
            assert!(
                (pair[1].start_ms() - pair[0].start_ms() - 1e3 / 90.0).abs() < 1e-6,
                "{mode}: {:?}",
                pair[1]
            );
        }
    }
}

#[test]
fn a_cap_under_the_refresh_rate_is_met_and_misses_nothing() {
    for cap in [30.0, 45.0, 58.0, 59.0, 60.0] {
        let summary = summarize(&frames(
            Settings {
                fps_cap: Some(cap),
                ..on_display(Mode::Paced, 60.0)
            },
            &jittery(6.0, 4.0, 10.0, 2000),
        ));
        assert!(
            (fps(&summary) / cap - 1.0).abs() < 0.005 && summary.missed_refreshes < Some(0.01),
            "{summary:?}"
        );
        assert!(mean(summary.display_latency_ms) < 12.0, "{summary:?}");
    }
}

#[test]
fn a_bottleneck_that_keeps_swapping_stays_within_the_budget() {
    let costs: Vec<_> = (0..20_000)
        .map(|step| {
            if step / 10 % 2 == 0 {
                (1.0, 6.0)
            } else {
                (6.0, 1.0)
            }
        })
        .collect();
    for (frames_in_flight, refresh_hz, fps_cap) in [
        (3, None, None),
        (4, None, None),
        (2, Some(144.0), None),
        (2, Some(144.0), Some(100.0)),
    ] {
        let rate = |mode| {
            fps(&summarize(&frames(
                Settings {
                    frames_in_flight,
                    refresh_hz,
                    fps_cap,
                    ..settings(mode)
                },
                &costs,
            )))
        };
        for mode in [Mode::Paced, Mode::LateLatch] {
            assert!(
                rate(mode) > 0.987 * rate(Mode::Fences),
                "{mode}, {frames_in_flight}, {refresh_hz:?}, {fps_cap:?}"
            );
        }
    }
}

#[test]
fn long_gaps_that_have_ended_are_forgotten() -> Result<(), Box<dyn std::error::Error>> {
    // The default configuration, on a GPU that pauses 2 ms between its first 50 frames.
    let (mut tracker, mut machine) = (Tracker::new(LoopConfig::default())?, Machine::default());
    let (mut ends_ms, mut latency_ms) = (Vec::new(), None);
    for frame in (0..2000).map(FrameId) {
        tracker.begin(frame, machine.now_ms);
        machine.wait_until_in_flight(1, &mut tracker);
        tracker.end_phase(Phase::SlotWait, machine.now_ms);
        tracker.wait_to_start(&mut machine)?;
        machine.now_ms += 1.0;
        tracker.end_phase(Phase::Work, machine.now_ms);
        tracker.submitted(Queue::Graphics);
        let gap_ms = if frame.0 < 50 { 2.0 } else { 0.0 };
        let begin_ms = machine.now_ms.max(machine.gpu_free_ms + gap_ms);
        machine.gpu_free_ms = *ends_ms.push_mut(begin_ms + 4.0);
        (machine.parts).push(GpuInterval::new(Queue::Graphics, Some(begin_ms), 4.0));
        machine.in_flight.push_back(InFlight {
            frame,
            parts: 1,
            end_ms: machine.gpu_free_ms,
            displayed_ms: None,
        });
        latency_ms = tracker
            .pop()
            .map_or(latency_ms, |record| record.latency_ms());
    }
    assert!((ends_ms[1999] - ends_ms[1499]) / 500.0 < 4.04);
    assert!(
        latency_ms.is_some_and(|ms| ms < 5.1),
        "unpaced it is 8: {latency_ms:?}"
    );
    Ok(())
}

#[test]
fn values_out_of_range_are_refused_by_name() {
    let valid = settings(Mode::Paced);
    for (field, settings) in [
        (
            "fps_cap",
            Settings {
                fps_cap: Some(0.0),
                ..valid
            },
        ),
        (
            "refresh_hz",
            Settings {
                refresh_hz: Some(f64::NAN),
                ..valid
            },
        ),
        (
            "budget_percent",
            Settings {
                budget_percent: -1.0,
                ..valid
            },
        ),
        (
            "depth",
            Settings {
                frames_in_flight: 0,
                ..valid
            },
        ),
    ] {
        let refused = Tracker::new(settings.loop_config()).err();
        assert_eq!(refused.map(|error| error.field), Some(field));
    }
}

fn any_cost() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), 0.0..0.01, 0.0..20.0, 0.0..500.0]
}

fn any_settings() -> impl Strategy<Value = Settings> {
    let rules = (
        prop::sample::select(&Mode::ALL),
        prop::sample::select(&PacerKind::ALL),
        prop_oneof![Just(0.0), 0.0..50.0],
    );
    let rates = (
        prop::option::of(1.0..2000.0),
        prop::option::of(10.0..1000.0),
    );
    (rules, rates, 1..=4u32, Settings::IMAGES).prop_map(
        |((mode, pacer, budget_percent), (fps_cap, refresh_hz), frames_in_flight, images)| {
            Settings {
                pacer,
                budget_percent,
                fps_cap,
                refresh_hz,
                frames_in_flight,
                images,
                ..settings(mode)
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn any_load_runs_to_its_end_with_finite_waits(
        settings in any_settings(),
        stretches in prop::collection::vec((any_cost(), any_cost(), 1..40usize), 1..20),
    ) {
        let costs: Vec<_> = stretches.into_iter().flat_map(|(cpu, gpu, count)| vec![(cpu, gpu); count]).collect();
        let records = frames(settings, &costs);
        prop_assert_eq!(records.len(), costs.len());
        for record in &records {
            // No wait has a reason to outlast a queue full of the dearest frames.
            prop_assert!(record.phases().iter().all(|(_, ms)| (0.0..5000.0).contains(ms)), "{record:?}");
            prop_assert!(record.animation_ms.is_finite() && record.done_ms.is_finite());
            prop_assert!(record.forecast.is_none_or(|forecast| (forecast.gpu_done_ms + forecast.spent).is_finite()));
        }
    }

    #[test]
    fn it_recovers_from_any_step_or_spike(
        before in (0.1..20.0, 0.1..50.0),
        after in (0.1..20.0, 0.1..50.0),
        spike in (any_cost(), any_cost()),
    ) {
        const RECOVERY_FRAMES: usize = 150;
        let costs = [vec![before; 200], vec![spike], vec![after; RECOVERY_FRAMES + 100]].concat();
        let summary = summarize(&frames(settings(Mode::Paced), &costs)[201 + RECOVERY_FRAMES..]);
        let period_ms: f64 = f64::max(after.0, after.1);
        prop_assert!(mean(summary.frame_ms) < 1.02 * period_ms, "{summary:?}");
        prop_assert!(mean(summary.queued_ms) < 0.05 * period_ms, "{summary:?}");
    }

    #[test]
    fn a_cpu_bound_load_is_not_slowed(cpu_ms in 0.5..50.0, share in 0.0..0.5, jitter in 0.0..25.0) {
        for mode in [Mode::Paced, Mode::LateLatch] {
            let records = frames(settings(mode), &jittery(cpu_ms, cpu_ms * share, jitter, 300));
            prop_assert!(records.iter().all(|record| record.phase_ms(Phase::PaceWait) + record.phase_ms(Phase::LatchWait) < 1e-6));
        }
    }
}

#[test]
fn a_timed_run_ends_even_under_no_load() {
    let mut records = Vec::new();
    simulate(
        settings(Mode::Paced),
        &Script::new(Length::Seconds(0.001)),
        keep(&mut records),
    )
    .expect("valid settings");
    assert!((1000..1100).contains(&records.len()));
}
