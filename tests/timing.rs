//! The times that a run reports agree with each other, and with a clock outside it.
#![cfg(feature = "app")]

mod common;

use common::{Row, SMALL, Stack, number, rows, scratch};
use serde_json::Value;
use std::time::Instant;

/// The capture's times have six decimals.
const ROUNDING: f64 = 1e-5;
const PHASES: [&str; 10] = [
    "reconfigure_ms",
    "slot_wait_ms",
    "collect_cpu_ms",
    "pace_wait_ms",
    "cpu_ms",
    "latch_wait_ms",
    "submit_cpu_ms",
    "acquire_wait_ms",
    "compose_cpu_ms",
    "present_wait_ms",
];

/// The summary, the capture, and the process's lifetime in ms.
fn capture(stack: Stack, options: &str) -> (Value, Vec<Row>, f64) {
    let folder = scratch();
    let (path, begin) = (folder.path().join("frames.csv"), Instant::now());
    let summary = stack.json(&format!(
        "run --headless {SMALL} {options} --csv {}",
        path.display()
    ));
    (summary, rows(&path), begin.elapsed().as_secs_f64() * 1e3)
}

fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[test]
fn each_frame_is_in_order_and_frames_add_up_to_the_wall_time() {
    for stack in [Stack::System, Stack::Newer] {
        for mode in [
            "wait-idle",
            "per-image",
            "fences",
            "timeline",
            "paced",
            "late-latch",
            "shared-uniform",
        ] {
            let (summary, rows, lifetime) = capture(
                stack,
                &format!("--mode {mode} --cpu-ms 2 --gpu-ms 3 --jitter 30 --frames 100"),
            );
            assert_eq!(
                (rows.len(), &summary["frames"], &summary["warmup_frames"]),
                (130, &100.into(), &30.into())
            );
            for (frame, row) in rows.iter().enumerate() {
                assert_eq!(
                    (row.number("frame"), row.number("warmup")),
                    (frame as f64, f64::from(frame < 30))
                );
                let order = [
                    "start_ms",
                    "submit_ms",
                    "gpu_begin_ms",
                    "gpu_end_ms",
                    "compose_begin_ms",
                    "done_ms",
                ];
                let error = row.number("clock_error_ms") + ROUNDING;
                assert!(
                    order
                        .map(|name| row.number(name))
                        .is_sorted_by(|a, b| *a <= b + error),
                    "{row:?}"
                );
                assert_eq!(
                    (row.text("presented_ms"), row.text("displayed_ms")),
                    ("", "")
                );
            }

            // The named spans leave no gap between the first frame's start and the last one's.
            let sum = |row: &Row, phases: &[&str]| {
                phases.iter().map(|name| row.number(name)).sum::<f64>()
            };
            for pair in rows.windows(2) {
                let spans = sum(&pair[0], &PHASES[4..]) + sum(&pair[1], &PHASES[..4]);
                assert_close(
                    spans,
                    pair[1].number("start_ms") - pair[0].number("start_ms"),
                    ROUNDING,
                );
            }
            let wall = number(&summary["wall_ms"]);
            assert_close(
                rows[30..].iter().map(|row| sum(row, &PHASES)).sum(),
                wall,
                100.0 * ROUNDING,
            );
            assert!(
                (140.0..lifetime).contains(&wall),
                "{wall} ms in a process that lived {lifetime} ms"
            );
            // GPU ends trail the frame thread by at most one latency at either end of the run.
            let trail = |row: &Row| {
                row.number("gpu_end_ms") - row.number("start_ms") - sum(row, &PHASES[4..])
            };
            let frames = number(&summary["frame_ms"]["mean"]) * 100.0;
            assert_close(frames - trail(&rows[129]) + trail(&rows[29]), wall, 0.01);
        }
    }
}

#[test]
fn the_summary_follows_from_the_capture() {
    let (summary, rows, _) = capture(
        Stack::System,
        "--cpu-ms 1 --gpu-ms 3 --jitter 50 --frames 150",
    );
    let measured = |read: &dyn Fn(&Row, &Row) -> f64| {
        let mut values: Vec<_> = rows[29..]
            .windows(2)
            .map(|pair| read(&pair[1], &pair[0]))
            .collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let latency = |row: &Row| row.number("gpu_end_ms") - row.number("start_ms");
    let intervals = measured(&|row, last| row.number("gpu_end_ms") - last.number("gpu_end_ms"));
    for (key, values) in [
        ("frame_ms", intervals.clone()),
        (
            "cpu_ms",
            measured(&|row, _| row.number("submit_ms") - row.number("start_ms")),
        ),
        (
            "gpu_ms",
            measured(&|row, _| row.number("gpu_end_ms") - row.number("gpu_begin_ms")),
        ),
        ("latency_ms", measured(&|row, _| latency(row))),
        (
            "input_latency_ms",
            measured(&|row, _| row.number("gpu_end_ms") - row.number("input_ms")),
        ),
        (
            "queued_ms",
            measured(&|row, _| latency(row) - row.number("cpu_ms") - row.number("gpu_ms")),
        ),
    ] {
        let mean = values.iter().sum::<f64>() / 150.0;
        for (figure, expected) in [
            ("mean", mean),
            ("p50", values[74]),
            ("p99", values[148]),
            ("max", values[149]),
        ] {
            assert_close(
                number(&summary[key][figure]),
                expected,
                expected * 0.0005 + ROUNDING,
            );
        }
    }
    assert_close(
        number(&summary["fps"]),
        150e3 / intervals.iter().sum::<f64>(),
        0.001,
    );
    assert_close(
        number(&summary["one_percent_low_fps"]),
        2e3 / (intervals[148] + intervals[149]),
        0.2,
    );
    assert!(summary["display_latency_ms"].is_null() && summary["missed_refreshes"].is_null());
    assert!(summary["validation_errors"].is_null(), "nobody looked");
}

/// Orders of events rather than speeds: a slow machine changes none of them.
#[test]
fn reading_timestamps_does_not_hold_the_next_frame_back() {
    let starts_early = |mode| {
        let (summary, rows, _) = capture(
            Stack::System,
            &format!("--mode {mode} --cpu-ms 1 --gpu-ms 10 --frames 10"),
        );
        let early = rows
            .windows(2)
            .filter(|pair| pair[1].number("start_ms") < pair[0].number("gpu_end_ms"));
        (early.count(), number(&summary["overlap"]))
    };
    assert_eq!(starts_early("wait-idle"), (0, 0.0));
    for mode in ["per-image", "fences", "timeline"] {
        let (frames, overlap) = starts_early(mode);
        assert!(
            frames > 20 && overlap > 0.0,
            "{mode}: {frames} frames, overlap {overlap}"
        );
    }
}

#[test]
fn without_calibration_gpu_instants_are_unknown() {
    let (summary, rows, _) = capture(
        Stack::System,
        "--frames 10 --disable VK_EXT_calibrated_timestamps",
    );
    assert!(
        rows.iter()
            .all(|row| row.text("gpu_begin_ms").is_empty() && row.number("gpu_ms") > 0.0)
    );
    assert!(
        ["latency_ms", "queued_ms", "overlap"]
            .iter()
            .all(|key| summary[key].is_null()),
        "{summary}"
    );
    assert_eq!(summary["frame_clock"], "done");
}

#[test]
fn a_timed_run_lasts_its_seconds_and_has_no_checksum() {
    let (summary, _, lifetime) = capture(Stack::System, "--seconds 0.5");
    assert!((499.0..lifetime).contains(&number(&summary["wall_ms"])));
    assert!(summary["checksum"].is_null());
}
