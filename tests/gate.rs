//! `analyze --fail-on`, and what `analyze` says of runs that differ in their work.
#![cfg(feature = "app")]

mod common;

use common::{Stack, assert_fails, json_of, scratch};
use std::io::Result;
use std::path::Path;

/// The exit status, and standard output and error together.
fn inflight(folder: &Path, arguments: &str) -> Result<(Option<i32>, String)> {
    let output = Stack::System
        .inflight(arguments)
        .current_dir(folder)
        .output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok((output.status.code(), text))
}

#[test]
fn a_regression_exits_3_and_anything_else_0_with_its_reason() -> Result<()> {
    let scratch = scratch();
    let folder = scratch.path();
    for (name, options) in [
        ("base", "4"),
        ("near", "4.1"),
        ("slow", "4.4"),
        ("short", "4.4 --frames 10"),
    ] {
        inflight(
            folder,
            &format!("simulate --jitter 10 --cpu-ms 1 --gpu-ms {options} --csv {name}.csv"),
        )?;
    }
    let moved =
        std::fs::read_to_string(folder.join("base.csv"))?.replace("simulator", "Another GPU");
    std::fs::write(folder.join("moved.csv"), moved)?;
    for (name, ms) in [("game", 10), ("patched", 12)] {
        let log = format!("MsBetweenPresents\n{}", format!("{ms}\n").repeat(500));
        std::fs::write(folder.join(format!("{name}.csv")), log)?;
    }
    for (files, code, message) in [
        ("base.csv base.csv", 0, "frame_p99_ms: passed"),
        (
            "base.csv near.csv",
            0,
            "different settings: asked_gpu_ms 4.1 against 4.0",
        ),
        ("base.csv slow.csv", 3, "frame_p99_ms: regressed"),
        ("base.csv slow.csv --json", 3, "fps: regressed"),
        (
            "base.csv near.csv slow.csv --report a.html",
            3,
            "in [3] against",
        ),
        ("slow.csv base.csv", 0, "better"),
        ("base.csv short.csv", 0, "too short to tell"),
        (
            "base.csv short.csv --json",
            0,
            "note: fps: too short to tell",
        ),
        ("base.csv moved.csv", 0, "come from different devices"),
        ("game.csv patched.csv", 3, "is 20.0% worse (limit 5.0%"),
    ] {
        let (status, text) = inflight(
            folder,
            &format!("analyze {files} --fail-on frame_p99_ms:5 --fail-on fps:5"),
        )?;
        assert!(
            status == Some(code) && text.contains(message),
            "{files}: {text}"
        );
    }
    assert!(std::fs::read_to_string(folder.join("a.html"))?.contains("regressed"));
    let mut lenient =
        Stack::System.inflight("analyze base.csv slow.csv --fail-on gpu_ms:15 --json");
    assert_eq!(
        json_of(&lenient.current_dir(folder).output()?)[1]["gate"][0]["result"],
        "passed"
    );

    for (arguments, message) in [
        ("base.csv --fail-on fps:5", "two files"),
        ("base.csv slow.csv --fail-on fps", "KEY:PERCENT"),
        ("base.csv slow.csv --fail-on fps:-1", "0 or more"),
        ("base.csv slow.csv --fail-on speed:5", "frame_p99_ms"),
        (
            "game.csv patched.csv --fail-on gpu_ms:5",
            "cannot be judged",
        ),
    ] {
        assert_fails(
            Stack::System
                .inflight(&format!("analyze {arguments}"))
                .current_dir(folder),
            2,
            message,
        );
    }
    Ok(())
}

#[test]
fn each_setting_of_a_sweep_meets_its_own_baseline() -> Result<()> {
    let folder = scratch();
    for (name, depths) in [("base", "2,3"), ("new", "1,2,3")] {
        inflight(
            folder.path(),
            &format!("compare --simulate --frames-in-flight {depths} --csv {name}.csv"),
        )?;
    }
    let (status, text) = inflight(
        folder.path(),
        "analyze base.csv new.csv --fail-on fps:1 --fail-on latency_ms:1",
    )?;
    assert!(
        status == Some(0) && text.contains("[3] is not judged"),
        "{text}"
    );
    assert_eq!(text.matches(": passed").count(), 4);
    Ok(())
}

#[test]
fn more_steps_at_a_lower_frame_rate_are_more_work() -> Result<()> {
    let folder = scratch();
    inflight(
        folder.path(),
        "simulate --cpu-ms 1 --gpu-ms 2 --csv one.csv",
    )?;
    inflight(
        folder.path(),
        "simulate --cpu-ms 1 --gpu-ms 50 --csv slow.csv",
    )?;
    // The simulator has no steps, so a second capture gets them in its column.
    let slow = folder.path().join("slow.csv");
    let mut reader = csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_path(slow)?;
    let mut writer = csv::Writer::from_path(folder.path().join("many.csv"))?;
    let head = reader.headers()?.clone();
    writer.write_record(&head)?;
    for row in reader.records() {
        writer.write_record(
            head.iter()
                .zip(&row?)
                .map(|(name, cell)| if name == "steps" { "40" } else { cell }),
        )?;
    }
    writer.flush()?;
    let (status, text) = inflight(
        folder.path(),
        "analyze one.csv many.csv --fail-on steps_per_second:5",
    )?;
    assert!(
        status == Some(0)
            && text.contains("Most steps a second: [2] many.csv, 800.0/s against 500.0/s"),
        "{text}"
    );
    assert!(
        !text.contains("Highest frame rate") && text.contains("+48.0 ms"),
        "{text}"
    );
    Ok(())
}
