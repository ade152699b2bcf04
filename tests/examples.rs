//! Runs the examples. A plain `cargo test` builds them; with `--test examples`, build them first.
#![cfg(feature = "app")]

mod common;
#[path = "../examples/common/mod.rs"]
mod user;
mod validated;

use common::display::Xvfb;
use common::{Stack, eventually, json_of, rows, scratch};
use std::path::Path;
use std::process::Command;
use validated::Validated;

fn example(stack: Stack, name: &str) -> Command {
    let program = Path::new(env!("CARGO_BIN_EXE_inflight")).with_file_name("examples");
    stack.command(program.join(name), "")
}

/// Asserts that the output has a line with a frame rate and a latency for each mode.
fn assert_measured(output: &str, modes: &[&str]) {
    for mode in modes {
        let line = output
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{mode}: ")));
        let words = line.unwrap_or_default().split(' ');
        let figures = words.filter(|word| word.parse().is_ok_and(|figure: f64| figure > 0.0));
        assert_eq!(figures.count(), 2, "{mode}: {output}");
    }
}

#[test]
fn the_compute_loop_gets_the_right_result() {
    let output = Validated::start(&mut example(Stack::NewerLayer, "compute")).finish();
    assert!(
        output.contains("frame 800 took") && output.contains("the result is right"),
        "{output}"
    );
}

#[test]
fn the_paced_loop_measures_each_mode() {
    let output = example(Stack::System, "paced")
        .output()
        .expect("the example is built");
    assert!(output.status.success(), "{output:?}");
    assert_measured(
        &String::from_utf8_lossy(&output.stdout),
        &["unpaced", "paced", "late-latch"],
    );
}

#[test]
fn the_pacer_runs_with_no_vulkan() {
    let output = example(Stack::System, "pacer_alone")
        .output()
        .expect("the example is built");
    assert!(output.status.success(), "{output:?}");
    assert_measured(
        &String::from_utf8_lossy(&output.stdout),
        &["unpaced", "paced"],
    );
}

#[test]
fn the_triangle_follows_its_window_and_quits_cleanly() {
    for stack in [Stack::System, Stack::Newer] {
        let x = Xvfb::start();
        let capture = scratch();
        let capture = capture.path().join("frames.csv");
        let mut command = example(stack, "triangle");
        let triangle = Validated::start(command.arg(&capture).envs(x.variables()));
        let window = x.focus("triangle");
        for (width, height) in [(320, 200), (90, 400), (500, 500)] {
            x.xdotool(&format!("windowsize {window} {width} {height}"));
            let drawing = format!("drawing at {width}x{height}");
            eventually(&drawing, || {
                triangle.output().contains(&drawing).then_some(())
            });
        }
        eventually("frames", || (rows(&capture).len() > 20).then_some(()));
        x.xdotool("key Escape");
        triangle.finish();
        assert_is_a_whole_capture_of_a_window(&capture);
    }
}

fn assert_is_a_whole_capture_of_a_window(capture: &Path) {
    let frames = rows(capture);
    let shown: Vec<_> = (frames.iter())
        .filter(|row| row.known("presented_ms").is_some())
        .collect();
    assert!(shown.len() + 10 > frames.len(), "{frames:?}");
    for row in shown {
        assert!(
            row.is_in_order() && row.number("acquire_wait_ms") > 0.0,
            "{row:?}"
        );
    }
    let presentmon = capture.with_extension("presentmon");
    let mut analyze = Stack::System.inflight("analyze --json --presentmon");
    let output = analyze.args([&presentmon, capture]).output();
    let summary = &json_of(&output.expect("inflight starts"))[0];
    assert_eq!(
        [
            &summary["target"],
            &summary["mode"],
            &summary["present_mode"]
        ],
        ["window", "paced", "fifo"],
    );
    assert!(common::number(&summary["fps"]) > 0.0 && summary["workload"].is_null());
    assert!(rows(&presentmon).len() > 10);
}

#[test]
fn a_workload_of_ones_own_gets_the_right_result_in_every_mode() {
    let arguments = "compare --json --validate --cpu-ms 0 --gpu-ms 0 --frames 12 --repeats 1 --resolution 64x48";
    let output = example(Stack::NewerLayer, "own_workload")
        .args(arguments.split(' '))
        .output();
    let runs = json_of(&output.expect("the example is built"));
    let runs = runs.as_array().expect("one for each mode");
    assert!(runs.len() >= 7, "{runs:?}");
    for run in runs {
        let frames = common::number(&run["warmup_frames"]) + common::number(&run["frames"]);
        let hash = user::step::hash(&user::step::expected(0..frames as u32));
        assert_eq!(run["checksum"], format!("{hash:016x}"), "{run}");
        assert_eq!(
            (&run["workload"], &run["validation_errors"]),
            (&"generators".into(), &0.into())
        );
    }
}
