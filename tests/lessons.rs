//! The lessons and the automatic load, in the real program. What they claim of rates and latencies
//! is tested on the simulator, beside their table.
#![cfg(all(feature = "app", target_os = "linux"))]

mod common;

use common::display::{Mutter, Xvfb};
use common::{Row, Running, Stack, assert_fails, eventually, rows, scratch};
use std::ffi::OsString;
use std::fs::{File, read_to_string};

const SMALL_WINDOW: &str = "--size 300 --resolution 320x240";

/// Plays every lesson, and returns the report of each.
fn play(display: Vec<(&str, OsString)>) -> std::io::Result<Vec<String>> {
    let folder = scratch();
    let messages = folder.path().join("messages");
    let mut command =
        Stack::System.inflight(&format!("run --lesson 1 --tour 0.01 --json {SMALL_WINDOW}"));
    let mut program = Running::start(command.envs(display).stderr(File::create(&messages)?));
    let reports = (1..=7).map(|lesson| {
        eventually(&format!("lesson {lesson}"), || {
            let text = read_to_string(&messages).ok()?;
            let mut whole_lines = text
                .split_inclusive('\n')
                .filter(|line| line.ends_with('\n'));
            whole_lines
                .find(|line| line.starts_with(&format!("Lesson {lesson}, ")))
                .map(String::from)
        })
    });
    let reports: Vec<_> = reports.collect();
    program.signal("INT");
    assert_eq!(program.finish().0, Some(0), "{reports:?}");
    assert!(
        reports.iter().all(|report| report.contains(" fps / ")),
        "{reports:?}"
    );

    let stale = reports[1]
        .split("; ")
        .find_map(|figure| figure.strip_prefix("wrong uniforms "));
    let is_clean = stale.map(|steps| steps.split(" / ").map(|share| share == "0%").collect());
    assert_eq!(is_clean, Some(vec![true, false, true]), "{}", reports[1]);
    assert!(
        reports[1].contains("uniform buffers 1 / 1 / 2"),
        "{}",
        reports[1]
    );
    assert!(
        reports[2].contains("wrong uniforms 0% / 0%"),
        "{}",
        reports[2]
    );
    // A software driver's present lets no queue form, and its images do not take turns.
    for report in &reports[2..=4] {
        assert!(report.contains("Shown on the simulator"), "{report}");
    }
    Ok(reports)
}

#[test]
fn every_lesson_plays_under_xvfb() -> std::io::Result<()> {
    let x = Xvfb::start();
    let reports = play(x.variables())?;
    assert!(
        reports[5].contains("reports no refreshes"),
        "{}",
        reports[5]
    );
    Ok(())
}

#[test]
fn every_lesson_plays_on_mutter() -> std::io::Result<()> {
    // A slow display, so that even a busy machine keeps up with it.
    let mutter = Mutter::start(30);
    let reports = play(mutter.variables())?;
    assert!(!reports[5].contains("n/a"), "{}", reports[5]);
    Ok(())
}

#[test]
fn key_8_races_at_the_default_load_and_leaving_a_lesson_restores_the_settings() {
    let (x, folder) = (Xvfb::start(), scratch());
    let capture = folder.path().join("frames.csv");
    let mut command = Stack::System.inflight(&format!(
        "run --mode timeline --json --csv {} {SMALL_WINDOW}",
        capture.display()
    ));
    let mut program = Running::start(command.envs(x.variables()));
    x.focus("inflight");
    let expect = |keys: &str, cells: &[(&str, &str)]| {
        let seen = rows(&capture).len();
        x.xdotool(&format!("key {keys}"));
        let is_wanted = |row: &Row| {
            cells
                .iter()
                .all(|&(column, value)| row.text(column) == value)
        };
        eventually(&format!("{cells:?} after {keys}"), || {
            rows(&capture).into_iter().skip(seen).find(is_wanted)
        })
    };
    assert!(expect("shift", &[("mode", "timeline")]).number("asked_cpu_ms") > 0.0);
    expect("8", &[("mode", "shared-uniform"), ("stale_uniform", "1")]);
    let own = [
        ("mode", "timeline"),
        ("frames_in_flight", "3"),
        ("jitter_percent", "10"),
    ];
    expect("4 bracketright j", &own);
    expect("l", &[("mode", "wait-idle"), ("jitter_percent", "0")]);
    expect("l", &[("mode", "fences"), ("frames_in_flight", "2")]);
    expect("k", &[("mode", "wait-idle")]);
    expect("x", &own);
    x.xdotool("key Escape");
    assert_eq!(program.finish().0, Some(0));
}

#[test]
fn a_lesson_that_does_not_exist_is_refused_with_the_list() {
    assert_fails(
        &mut Stack::System.inflight("run --lesson 8"),
        2,
        "7  Late latching",
    );
}
