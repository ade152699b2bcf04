//! The window and the library on real compositors. These check behaviour; `scripts/bench-displays` has the times.
#![cfg(all(feature = "app", target_os = "linux"))]

mod common;

use common::display::{Mutter, Weston};
use common::{Row, Running, Stack, eventually, json_of, number, rows, scratch};
use serde_json::Value;
use std::ffi::OsString;

/// A slow display, so that even a busy machine keeps up with it.
const HZ: u32 = 20;

/// The summary, the rows, and every message on the connection.
fn run(display: Vec<(&str, OsString)>, options: &str) -> (Value, Vec<Row>, String) {
    let folder = scratch();
    let arguments = format!(
        "run --workload none --resolution 64x48 --overlay off --cpu-ms 1 --frames 40 --json --csv frames.csv {options}"
    );
    let mut command = Stack::System.inflight(&arguments);
    command.envs(display).env("WAYLAND_DEBUG", "1");
    let output = command.current_dir(folder.path()).output();
    let output = output.expect("inflight starts");
    let messages = String::from_utf8_lossy(&output.stderr).into();
    (
        json_of(&output),
        rows(&folder.path().join("frames.csv")),
        messages,
    )
}

/// Asserts that the rows' display times are the compositor's own, but for their origin.
fn assert_times_are_the_compositors(rows: &[Row], messages: &str) {
    let answers = (messages.lines()).filter(|line| line.contains("wp_presentation_feedback@"));
    let told_ms = answers.filter_map(|line| match line.split_once(".presented(") {
        Some((_, arguments)) => {
            let numbers: Vec<f64> = arguments.split(", ").flat_map(str::parse).collect();
            Some(Some(numbers[1] * 1e3 + numbers[2] / 1e6))
        }
        None => line.contains(".discarded(").then_some(None),
    });
    let presented = rows
        .iter()
        .filter(|row| row.known("presented_ms").is_some());
    let mut origins_ms: Vec<_> = (presented.zip(told_ms))
        .filter_map(|(row, told_ms)| Some(told_ms? - row.known("displayed_ms")?))
        .collect();
    origins_ms.sort_by(f64::total_cmp);
    assert!(origins_ms.len() >= 30, "{rows:?}");
    let spread_ms = origins_ms[origins_ms.len() - 2] - origins_ms[1];
    assert!(spread_ms < 0.1, "{origins_ms:?}");
}

#[test]
fn on_mutter_it_finds_the_refresh_and_paces_to_it() {
    let mutter = Mutter::start(HZ);
    let latencies_ms = ["fences", "paced"].map(|mode| {
        let (summary, rows, messages) = run(mutter.variables(), &format!("--mode {mode}"));
        assert_eq!(
            summary["display_time_source"], "wp_presentation",
            "{summary}"
        );
        assert_eq!(summary["refresh_source"], "measured", "{summary}");
        // On a busy machine Mutter itself falls behind.
        let share = number(&summary["refresh_hz"]) / f64::from(HZ);
        assert!((0.8..1.05).contains(&share), "{summary}");
        assert!(
            mode == "paced" || summary["bottleneck"] == "display",
            "{summary}"
        );
        assert_times_are_the_compositors(&rows, &messages);
        number(&summary["display_latency_ms"]["p50"])
    });
    assert!(latencies_ms[1] < latencies_ms[0], "{latencies_ms:?}");

    let (summary, rows, _) = run(mutter.variables(), "--mode paced --disable wp_presentation");
    assert!(summary["display_latency_ms"].is_null() && summary["refresh_hz"].is_number());
    assert!(
        rows.iter()
            .any(|row| row.text("pacer_aim") == "under-refresh")
    );

    let mut devices = Stack::System.inflight("devices --json");
    let devices = json_of(
        &devices
            .envs(mutter.variables())
            .output()
            .expect("it starts"),
    );
    assert_eq!(devices[0]["display_time_source"], "wp_presentation");
}

#[test]
fn weston_is_not_taken_at_its_word() {
    let weston = Weston::headless();
    let (summary, rows, messages) = run(weston.variables(), "");
    // It claims 60 Hz, and shows a frame every 25 ms or more, on a clock of its own.
    assert!(number(&summary["refresh_hz"]) < 41.0, "{summary}");
    assert_times_are_the_compositors(&rows, &messages);
}

#[test]
fn a_users_pacer_gets_display_times_and_aims_at_the_refresh() {
    let (mutter, folder) = (Mutter::start(HZ), scratch());
    let capture = folder.path().join("frames.csv");
    let triangle =
        std::path::Path::new(env!("CARGO_BIN_EXE_inflight")).with_file_name("examples/triangle");
    let mut command = Stack::System.command(triangle, "");
    let _triangle = Running::start(command.arg(&capture).envs(mutter.variables()));
    let row = eventually("a frame that is aimed at a refresh", || {
        let is_aimed =
            |row: &Row| row.text("pacer_aim") == "refresh" && row.known("displayed_ms").is_some();
        rows(&capture).into_iter().rfind(is_aimed)
    });
    assert_eq!(row.text("display_time_source"), "wp_presentation");
    assert!(
        row.number("displayed_ms") > row.number("submit_ms") && row.number("pace_wait_ms") > 0.0
    );
}
