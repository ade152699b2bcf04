//! The studies, as a user runs them. Only what holds on a loaded machine is asserted of their times.
#![cfg(feature = "app")]

mod common;

use common::{Running, Stack, assert_fails, eventually, number, scratch};
use serde_json::Value;

const NAMES: [&str; 9] = [
    "frames-in-flight",
    "timing",
    "free",
    "submit-batching",
    "host-memory",
    "launch-shape",
    "split",
    "cpu-time",
    "soak",
];

fn items(array: &Value) -> &[Value] {
    array
        .as_array()
        .unwrap_or_else(|| panic!("{array} is not an array"))
}

fn names(studies: &Value) -> Vec<&str> {
    items(studies)
        .iter()
        .filter_map(|study| study["study"].as_str())
        .collect()
}

/// A figure of the first row with this name, in any of a study's tables.
fn figure<'a>(study: &'a Value, case: &str, key: &str) -> &'a Value {
    let mut rows = items(&study["tables"])
        .iter()
        .flat_map(|table| items(&table["rows"]));
    let row = rows.find(|row| row["case"] == case && row.get(key).is_some());
    &row.unwrap_or_else(|| panic!("no {key} for {case} in {study:#}"))[key]
}

fn median(study: &Value, case: &str, key: &str) -> f64 {
    number(&figure(study, case, key)["median"])
}

fn assert_complete(study: &Value) {
    for key in ["question", "method", "conclusion"] {
        let text = study[key].as_str().unwrap_or_default();
        assert!(
            text.len() > 20 && !text.contains("NaN") && !text.contains(" inf"),
            "{key} of {study:#}"
        );
    }
    assert!(!items(&study["charts"]).is_empty() && !items(&study["tables"]).is_empty());
    for row in items(&study["tables"])
        .iter()
        .flat_map(|table| items(&table["rows"]))
    {
        let cells = row.as_object().into_iter().flat_map(|row| row.values());
        let figures: Vec<_> = cells.filter(|cell| cell.is_object()).collect();
        assert!(!figures.is_empty(), "{row}");
        for figure in figures {
            let order = ["low", "median", "high"].map(|key| number(&figure[key]));
            assert!(
                order.is_sorted() && items(&figure["repeats"]).len() >= 3,
                "{row}"
            );
        }
    }
}

fn assert_all_complete(all: &Value) -> &[Value; 9] {
    assert_eq!(names(all), NAMES);
    items(all).iter().for_each(assert_complete);
    items(all).try_into().expect("nine studies")
}

#[test]
fn without_a_name_they_are_listed() {
    assert_eq!(names(&Stack::System.json("study")), NAMES);
    let output = Stack::System
        .inflight("study")
        .output()
        .expect("inflight starts");
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(NAMES.iter().all(|name| {
        text.lines()
            .any(|line| line.starts_with(name) && line.ends_with('?'))
    }));
}

#[test]
fn every_study_measures_its_puzzle_and_is_in_the_report() {
    let folder = scratch();
    let report = folder.path().join("studies.html");
    let all = Stack::System.json(&format!("study all --quick --report {}", report.display()));
    let [
        frames,
        timing,
        free,
        batching,
        memory,
        launch,
        split,
        cpu,
        soak,
    ] = assert_all_complete(&all);

    let slots = |case| median(frames, case, "slot_bytes");
    assert_eq!(
        slots("per-image, 4 images"),
        2.0 * slots("2 in flight, 4 images")
    );
    assert_eq!(
        slots("2 in flight, 2 images"),
        slots("2 in flight, 4 images")
    );
    assert!(median(timing, "16", "gpu_ms") <= median(timing, "16", "submit_and_wait_ms"));
    assert!(
        median(timing, "callback", "caller_held_ms") < median(timing, "callback", "known_after_ms")
    );
    assert!(
        median(free, "deferred", "free_call_ms") < median(free, "wait, then free", "waiting_ms")
    );
    assert!(median(free, "deferred", "destroying_ms") > 0.0);
    assert!(median(batching, "held until the wait", "starts_after_ms") >= 10.0);
    for kind in ["heap", "host-visible", "imported", "pool"] {
        assert!(median(memory, &format!("2 MiB {kind}"), "upload_ms") > 0.0);
    }
    assert!(median(launch, "300", "gpu_ms") <= median(launch, "300", "round_trip_ms"));
    assert!((0.0..=1.0).contains(&number(&split["derived"]["gpu_share"])));
    assert!(figure(split, "0.0% (CPU alone)", "gpu_done_ms").is_null());
    assert!(
        median(cpu, "alone, blocking", "thread_cpu_ms") < median(cpu, "alone, blocking", "wall_ms")
    );
    assert_eq!(median(soak, "frees everything", "buffer_bytes_a_pass"), 0.0);
    for gauge in ["buffer_bytes_a_pass", "host_bytes_a_pass"] {
        assert!(median(soak, "leaks on purpose", gauge) > 1e7, "{gauge}");
    }
    assert_eq!(soak["derived"]["leak_detected"], true);

    let page = std::fs::read_to_string(report).expect("the report exists");
    let charts: usize = items(&all)
        .iter()
        .map(|study| items(&study["charts"]).len())
        .sum();
    assert_eq!(page.matches("<svg").count(), charts);
    assert!(
        NAMES
            .iter()
            .all(|name| page.contains(&format!("<h2>{name}: ")))
    );
}

#[test]
fn every_study_validates_cleanly_without_calibrated_timestamps() {
    let all = Stack::Newer.json("study all --quick --validate --disable calibrated_timestamps");
    let [frames, timing, ..] = assert_all_complete(&all);
    assert!(
        items(&all)
            .iter()
            .all(|study| study["validation_errors"] == 0)
    );
    assert!(figure(frames, "2 in flight, 2 images", "latency_ms").is_null());
    assert!(figure(timing, "blocking", "delay_ms").is_null());
}

#[test]
fn the_text_has_question_table_chart_and_conclusion_and_says_what_is_missing() {
    let mut command =
        Stack::System.inflight("study host-memory --quick --disable external_memory_host");
    let output = command.output().expect("inflight starts");
    let text = String::from_utf8_lossy(&output.stdout).replace('\n', " ");
    assert!(output.status.success(), "{output:?}");
    let parts = [
        "software device",
        "Is it worth it?",
        "Imported memory is n/a",
        "first touch",
        "└──",
        "Conclusion",
    ];
    let places = parts.map(|part| {
        text.find(part)
            .unwrap_or_else(|| panic!("no {part:?} in {text}"))
    });
    assert!(
        places.is_sorted() && !text.contains("MiB imported"),
        "{text}"
    );
}

#[test]
fn an_interrupt_keeps_the_studies_that_finished() {
    let folder = scratch();
    let (text, report) = (
        folder.path().join("text"),
        folder.path().join("report.html"),
    );
    let mut command = Stack::System.inflight("study all --quick --report");
    command
        .arg(&report)
        .stdout(std::fs::File::create(&text).expect("a file"));
    let mut running = Running(command.spawn().expect("inflight starts"));
    let printed = || std::fs::read_to_string(&text).unwrap_or_default();
    eventually("the first study", || {
        printed().contains("Conclusion").then_some(())
    });
    running.signal("INT");
    let status = eventually("the end", || {
        running.0.try_wait().expect("it can be waited for")
    });
    assert_eq!(status.code(), Some(1));
    let page = std::fs::read_to_string(report).expect("the report exists");
    assert!(page.contains(NAMES[0]) && !page.contains("soak") && !printed().contains("soak"));
}

#[test]
fn bad_arguments_are_refused_before_anything_runs() {
    for (arguments, message) in [
        ("study timming", "timing"),
        ("study --quick", "NAME"),
        ("study soak --device nothing-like-it", "no device matches"),
        (
            "study soak --report /nonexistent/report.html",
            "cannot write",
        ),
    ] {
        assert_fails(&mut Stack::System.inflight(arguments), 2, message);
    }
}
