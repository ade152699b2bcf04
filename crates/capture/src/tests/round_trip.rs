//! What is written is what is read.

use super::*;
use inflight_core::pacing::{Aim, Forecast, PacerKind, VirtualBehavior};
use inflight_core::timing::{
    DisplayTimeSource, FrameId, FrameRecord, GpuInterval, Phase, PresentMode, Queue, Refresh,
    RefreshSource,
};
use inflight_scenario::Verdict;
use inflight_scenario::fixtures::summarize;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::select;

prop_compose! {
    /// Only what a row holds: the real depth but under `per-image`, and a pacer and a budget only at work.
    fn settings()(
        mode in select(&Mode::ALL[..]),
        pacer in select(&PacerKind::ALL[..]),
        (frames_in_flight, images, steps, one_queue) in (1..=4u32, 2..=8u32, 1..=1000u32, any::<bool>()),
        workload in select(&["none", "a,\"b\"\nc", "=1+1", "'quoted'", "-x", "größe;2"][..]),
        (cpu_ms, gpu_ms, jitter_percent, budget_percent) in (0.1..9.0, 0.1..9.0, 0.0..100.0, 0.0..50.0),
        (fps_cap, refresh_hz) in (of(30.0..500.0), of(30.0..500.0)),
        (variable, lead_ms, hiccup_seconds) in (any::<bool>(), 0.0..9.0, of(0.5..9.0)),
    ) -> Settings {
        let load = Load { cpu_ms, gpu_ms, jitter_percent };
        let asked = Settings {
            mode, frames_in_flight, images, present_mode: None, workload, steps, load, pacer, budget_percent, fps_cap, refresh_hz, one_queue,
            virtual_display: VirtualBehavior { variable, lead_ms, hiccup_seconds },
        };
        Settings {
            frames_in_flight: if mode == Mode::PerImage { frames_in_flight } else { asked.depth() },
            pacer: asked.active_pacer().unwrap_or_default(),
            budget_percent: asked.active_budget_percent().unwrap_or(1.0),
            ..asked
        }
    }
}

prop_compose! {
    fn record()(
        (settings, present_mode) in (settings(), of(select(&PresentMode::ALL[..]))),
        (frame, slot, image, warmup, stale_uniform) in (0..1u64 << 39, 0..8u32, of(0..8u32), any::<bool>(), any::<bool>()),
        (begin_ms, input_ms, animation_ms, done_ms) in (0.0..1e9, 0.0..1e9, 0.0..1e9, 0.0..1e9),
        [gpu_load_ms, gpu_step_ms, overlay_cpu_ms, clock_error_ms, presented_ms, displayed_ms] in prop::array::uniform6(of(0.0..1e6)),
        (phases, gpu) in (phases(), gpu()),
        forecast in of((select(&Aim::ALL[..]), 0.0..1e6, 0.0..1.0)),
        (source, refresh) in (select(&DisplayTimeSource::ALL[..]), of((30.0..500.0, select(&RefreshSource::ALL[..]), any::<bool>()))),
    ) -> AnnotatedRecord {
        let settings = Settings { present_mode, ..settings };
        let mut times = FrameRecord::new(FrameId(frame), settings.loop_config(), begin_ms);
        phases.into_iter().for_each(|(phase, ms)| times.add_phase(phase, ms));
        gpu.into_iter().for_each(|interval| times.add_gpu(interval));
        times.forecast = forecast.map(|(aim, gpu_done_ms, spent)| Forecast { aim, gpu_done_ms, displayed_ms: Some(animation_ms), spent });
        times.pacing_loss_ms = forecast.map(|(_, _, spent)| spent - 0.5);
        (times.warmup, times.slot, times.image) = (warmup, slot, image);
        (times.input_ms, times.animation_ms, times.done_ms) = (input_ms, animation_ms, done_ms);
        (times.clock_error_ms, times.presented_ms, times.displayed_ms) = (clock_error_ms, presented_ms, displayed_ms);
        times.display_time_source = Some(source);
        times.refresh = refresh.map(|(hz, source, variable)| Refresh { hz, source, variable: Some(variable) });
        AnnotatedRecord { times, settings, gpu_load_ms, gpu_step_ms, overlay_cpu_ms, stale_uniform }
    }
}

/// In the usual order, or in any.
fn phases() -> impl Strategy<Value = Vec<(Phase, f64)>> {
    let ms = || prop_oneof![Just(0.0), 0.001..900.0];
    let usual = prop::array::uniform12(ms())
        .prop_map(|lengths| Phase::ALL[1..].iter().copied().zip(lengths).collect());
    let any = prop::collection::vec((select(&Phase::ALL[..]), ms()), 0..20)
        .prop_map(|some| [&some[..], &[(Phase::Work, 1.0), (Phase::Submit, 0.0)]].concat());
    prop_oneof![usual, any]
}

/// Up to two intervals on each queue, and perhaps a compose pass.
fn gpu() -> impl Strategy<Value = Vec<GpuInterval>> {
    let times = || (of(0.0..1e6), 0.001..99.0);
    let queues = prop::array::uniform4(prop::collection::vec(times(), 0..=2));
    (queues, of(times())).prop_map(|(queues, compose)| {
        let scene = Queue::ALL.into_iter().zip(queues).flat_map(|(queue, all)| {
            all.into_iter()
                .map(move |(begin_ms, ms)| GpuInterval::new(queue, begin_ms, ms))
        });
        let compose = compose.map(|(begin_ms, ms)| GpuInterval::compose(begin_ms, ms));
        scene.chain(compose).collect()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_field_of_a_record_comes_back(record in record()) {
        let mut found = Vec::new();
        let keep = |record: &AnnotatedRecord| {
            found.push(*record);
            Ok(())
        };
        read_capture(csv(&[record]).as_bytes(), keep)?;
        assert_alike([record], found, |_| 1e-5);
    }

    #[test]
    fn a_capture_gives_its_runs_summary(settings in settings(), frames in 1..60u64) {
        let records = simulated(settings, frames);
        let (mut own, mut found) = (summarize(&records), read(csv(&records)).series.remove(0).summary);
        // Of waits that are all but zero, any may be the longest.
        for summary in [&mut own, &mut found] {
            summary.times.longest_wait.take_if(|(_, ms)| *ms < 1e-5);
        }
        assert_alike(own, found, |value| 1e-5 + value.abs() * 1e-3);
    }
}

#[test]
fn each_setting_is_a_series_however_they_take_turns() {
    let under = |mode| {
        let load = Load {
            cpu_ms: 4.0,
            gpu_ms: 4.0,
            ..Load::default()
        };
        simulated(
            Settings {
                mode,
                load,
                ..Settings::default()
            },
            20,
        )
    };
    let (idle, fences) = (under(Mode::WaitIdle), under(Mode::Fences));
    let rates = |records: &[AnnotatedRecord]| -> Vec<_> {
        let series = read(csv(records))
            .series
            .into_iter()
            .map(|series| series.summary);
        series
            .map(|summary| (summary.frames, summary.fps, summary.gpu_idle))
            .collect()
    };
    assert_eq!(
        rates(&[&idle[..], &fences, &idle].concat()),
        [(40, Some(125.0), Some(0.5)), (20, Some(250.0), Some(0.0))]
    );
    // As in a window: no warm-up after a change, and the time under the other setting is no frame time.
    assert_eq!(
        rates(&[&idle[30..35], &fences[35..45], &idle[45..]].concat()),
        [(10, Some(125.0), Some(0.5)), (10, Some(250.0), Some(0.0))]
    );
}

#[test]
fn a_removed_column_is_named() {
    let whole = csv(&paced(9));
    assert!(read(&whole).notes.is_empty());
    let capture = read(whole.replace("forecast_gpu_done_ms", "other"));
    assert!(capture.notes[0].starts_with("These columns are missing: forecast_gpu_done_ms."));
    assert_eq!(
        capture.series[0].summary.fps,
        read(whole).series[0].summary.fps
    );
}

#[test]
fn one_column_of_instants_is_enough() {
    let capture = read("warmup,presented_ms,done_ms\n1,,0\n0,,4\n0,,10\n");
    let summary = &capture.series[0].summary;
    assert_eq!(
        (summary.frames, summary.fps, summary.cpu_ms),
        (2, Some(200.0), None)
    );
    assert!(capture.notes[0].contains("start_ms"));
}

/// `text` with these columns under names that mean nothing.
fn without(text: &str, columns: &[&str]) -> String {
    (columns.iter()).fold(text.into(), |text, name| {
        text.replace(&format!(",{name},"), &format!(",x{name},"))
    })
}

#[test]
fn per_image_ties_with_fences_only_if_the_asked_depth_says_so() {
    let ties = |text: &str| {
        Verdict::of(&read(text).series[0].summary)
            .and_then(|verdict| verdict.tie)
            .is_some()
    };
    for (frames_in_flight, images) in [(2, 3), (2, 2), (3, 3)] {
        let load = Load {
            cpu_ms: 1.0,
            gpu_ms: 4.0,
            ..Load::default()
        };
        let settings = Settings {
            mode: Mode::PerImage,
            frames_in_flight,
            images,
            load,
            ..Settings::default()
        };
        let text = csv(&simulated(settings, 20));
        assert_eq!(ties(&text), frames_in_flight == images);
        assert!(!ties(&without(&text, &["asked_frames_in_flight"])));
    }
}

#[test]
fn the_gpus_end_gives_the_frame_times_without_its_begin_or_its_length() {
    let whole = csv(&paced(200));
    let low = |text: &str| read(text).series[0].summary.one_percent_low_fps;
    // So that falling back on the completions would show.
    let mut records = paced(200);
    records.iter_mut().for_each(|record| record.done_ms = 0.0);
    for columns in [
        &["gpu_ms"][..],
        &["gpu_begin_ms"],
        &["gpu_ms", "gpu_begin_ms"],
    ] {
        assert_alike(low(&whole), low(&without(&csv(&records), columns)), |_| {
            1e-3
        });
    }
}

#[test]
fn settings_stay_apart_in_a_capture_that_has_lost_columns() {
    let under = |gpu_ms| {
        let load = Load {
            gpu_ms,
            ..Load::default()
        };
        simulated(
            Settings {
                load,
                ..Settings::default()
            },
            20,
        )
    };
    let (light, heavy) = (under(4.0), under(8.0));
    let text = csv(&[&light[30..35], &heavy[35..45], &light[45..]].concat());
    let series = read(without(&text, &["slot_wait_ms"])).series;
    let found: Vec<_> = (series.iter())
        .map(|series| (log(series).owner.to_string(), series.summary.fps))
        .collect();
    assert_eq!(
        found,
        [
            ("fences, asked_gpu_ms 4".into(), Some(250.0)),
            ("fences, asked_gpu_ms 8".into(), Some(125.0))
        ]
    );
}
