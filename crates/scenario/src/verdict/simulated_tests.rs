//! The verdict, held to the simulator, where the true limit and the other mode's figures are known.

use crate::{Analysis, AnnotatedSummary, Length, Load, Mode, Script, Settings, Verdict, simulate};
use inflight_core::timing::{Bottleneck, Profile};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use std::ops::ControlFlow;

const FRAMES: u64 = 400;
/// A stall comes once in this many frames.
const STALL_EVERY: usize = 150;

/// `stall` is the CPU and GPU time that a stalled frame takes on top of the settings' load.
fn run(settings: Settings, stall: (f64, f64)) -> (AnnotatedSummary, Profile) {
    let mut costs = [(0.0, 0.0); STALL_EVERY];
    costs[STALL_EVERY - 20] = stall;
    replay(settings, &costs, FRAMES)
}

fn replay(settings: Settings, costs: &[(f64, f64)], frames: u64) -> (AnnotatedSummary, Profile) {
    let script = Script::with_costs(costs.into(), Some(Length::Frames(frames)));
    let mut analysis = Analysis::default();
    simulate(settings, &script, |record| {
        analysis.push(record);
        ControlFlow::Continue(())
    })
    .expect("valid settings");
    analysis.finish()
}

/// What sets the rate of the settings' load. `None` if two limits are too close to tell apart.
fn true_limit(settings: &Settings) -> Option<Bottleneck> {
    let Load {
        cpu_ms,
        gpu_ms,
        jitter_percent,
    } = settings.load;
    let period_ms = |hz: Option<f64>| hz.map_or(0.0, |hz| 1e3 / hz);
    let mut demands = vec![
        (Some(Bottleneck::Cap), period_ms(settings.fps_cap)),
        (Some(Bottleneck::Display), period_ms(settings.refresh_hz)),
    ];
    if settings.depth() > 1 {
        demands.extend([
            (Some(Bottleneck::Cpu), cpu_ms),
            (Some(Bottleneck::Gpu), gpu_ms),
        ]);
    } else {
        let side = match gpu_ms / (cpu_ms + gpu_ms) {
            0.93.. => Some(Bottleneck::Gpu),
            ..0.07 => Some(Bottleneck::Cpu),
            0.13..0.87 => Some(Bottleneck::Sync),
            _ => None,
        };
        demands.push((side, cpu_ms + gpu_ms));
    }
    if let Some(refresh_hz) = settings
        .refresh_hz
        .filter(|_| settings.mode == Mode::PerImage)
    {
        // A frame holds its image from its start to a refresh, and one image is always on screen.
        let most_ms = (cpu_ms + gpu_ms) * (1.0 + jitter_percent / 100.0);
        let held_ms = (most_ms * refresh_hz / 1e3).ceil() * 1e3 / refresh_hz;
        let per_frame_ms = held_ms / f64::from(settings.images - 1);
        demands.extend((per_frame_ms > 1.001e3 / refresh_hz).then_some((None, per_frame_ms)));
    }
    demands.sort_by(|a, b| b.1.total_cmp(&a.1));
    let margin = 1.015 + jitter_percent / 100.0;
    demands[0]
        .0
        .filter(|_| demands[0].1 > demands[1].1 * margin)
}

fn settings() -> impl Strategy<Value = Settings> {
    let rate = |rates: &'static [f64]| prop::option::of(select(rates));
    let limits = (
        rate(&[30.0, 45.0, 58.0, 61.0, 100.0, 200.0]),
        rate(&[60.0, 144.0]),
    );
    let load = (
        0.3..24.0,
        0.3..24.0,
        select(&[0.0, 0.0, 10.0, 30.0][..]),
        select(&[0.3, 1.0][..]),
    );
    (select(&Mode::ALL[..]), 1..=3u32, limits, load).prop_map(
        |(mode, frames_in_flight, (fps_cap, refresh_hz), (cpu, gpu, jitter_percent, scale))| {
            Settings {
                mode,
                frames_in_flight,
                fps_cap,
                refresh_hz,
                load: Load {
                    cpu_ms: cpu * scale,
                    gpu_ms: gpu * scale,
                    jitter_percent,
                },
                ..Settings::default()
            }
        },
    )
}

fn stalls() -> impl Strategy<Value = (f64, f64)> {
    select(&[(0.0, 0.0), (400.0, 0.0), (0.0, 200.0)][..])
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_verdict_names_the_true_limit(
        settings in settings().prop_filter("a clear limit", |own| true_limit(own).is_some()),
        stall in stalls(),
    ) {
        let (summary, _) = run(settings, stall);
        prop_assert_eq!(summary.bottleneck, true_limit(&settings), "{:?}", summary.usual);
    }

    #[test]
    fn a_mode_that_is_said_to_tie_gives_the_same_figures(settings in settings(), stall in stalls()) {
        let (summary, _) = run(settings, stall);
        let tie = Verdict::of(&summary).and_then(|verdict| verdict.tie).unwrap_or_default();
        let is_named = |mode: &Mode| tie.starts_with(&format!("Ties with {mode}:"));
        if let Some(mode) = Mode::ALL.into_iter().find(is_named) {
            let figures = |summary: &AnnotatedSummary| {
                let latency = summary.display_latency_ms.or(summary.input_latency_ms);
                [summary.fps, latency.map(|latency| latency.mean)].map(Option::unwrap_or_default)
            };
            let (other, _) = run(Settings { mode, ..settings }, stall);
            for (own, other) in figures(&summary).into_iter().zip(figures(&other)) {
                prop_assert!((own / other - 1.0).abs() <= 0.02, "{tie} {own} against {other}");
            }
        }
    }
}

#[test]
fn a_limit_is_told_from_one_just_beside_it() {
    for (gpu_ms, fps_cap, refresh_hz, expected) in [
        (16.8, Some(60.0), None, Bottleneck::Gpu),
        (16.5, Some(60.0), None, Bottleneck::Cap),
        (16.8, None, Some(60.0), Bottleneck::Gpu),
        (16.5, None, Some(60.0), Bottleneck::Display),
        (4.0, Some(60.5), Some(60.0), Bottleneck::Display),
        (4.0, Some(59.5), Some(60.0), Bottleneck::Cap),
    ] {
        let settings = Settings {
            fps_cap,
            refresh_hz,
            ..Settings::default()
        };
        let (summary, _) = replay(settings, &[(2.0, gpu_ms)], 100);
        assert_eq!(
            summary.bottleneck,
            Some(expected),
            "{gpu_ms} {fps_cap:?} {refresh_hz:?}"
        );
    }
}

#[test]
fn stalls_are_named_apart_from_the_limit() {
    for (stall, frames, expected) in [
        ((1.0, 4.0), 100, None),
        (
            (300.0, 4.0),
            100,
            Some("There was also one CPU stall of 300 ms."),
        ),
        (
            (1.0, 90.0),
            250,
            Some("There were also 3 GPU stalls of up to 90.0 ms."),
        ),
    ] {
        let mut costs = [(1.0, 4.0); 100];
        costs[50] = stall;
        let (summary, profile) = replay(Settings::default(), &costs, frames);
        assert_eq!(summary.bottleneck, Some(Bottleneck::Gpu));
        assert_eq!(profile.stalls().as_deref(), expected);
    }
}

#[test]
fn a_hitch_counts_on_the_display_only_if_the_queue_cannot_hide_it() {
    let settings = Settings {
        refresh_hz: Some(50.0),
        ..Settings::default()
    };
    for (cpu_ms, displayed_hitches, low_fps) in [(38.0, 0, 50.0), (70.0, 5, 25.0)] {
        let mut costs = [(5.0, 5.0); 40];
        costs[20].0 = cpu_ms;
        let (summary, profile) = replay(settings, &costs, 200);
        assert_eq!(
            (profile.hitch_count, profile.leading().hitch_count),
            (5, displayed_hitches)
        );
        assert_eq!(
            summary.displayed.map(|own| own.one_percent_low_fps.round()),
            Some(low_fps)
        );
    }
}

#[test]
fn an_uneven_load_is_held_by_the_display_only_if_it_keeps_up() {
    let settings = Settings {
        refresh_hz: Some(100.0),
        ..Settings::default()
    };
    let limit = |costs: &[(f64, f64)]| replay(settings, costs, FRAMES).0.bottleneck;
    assert_eq!(limit(&[(1.0, 2.0), (15.0, 2.0)]), Some(Bottleneck::Display));
    assert_eq!(
        limit(&[(1.0, 2.0), (1.0, 2.0), (1.0, 17.0)]),
        Some(Bottleneck::Display)
    );
    assert_eq!(limit(&[(9.0, 2.0), (15.0, 2.0)]), Some(Bottleneck::Cpu));
}
