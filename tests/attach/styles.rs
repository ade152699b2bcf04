//! Each style of loop, on the emulated display and under validation.

use crate::Attached;
use crate::common::number;

#[test]
fn each_style_with_a_window_is_paced_where_that_is_safe() {
    for (style, plan, held_after) in [
        ("acquire-first", "hardware", Some("previous-frame")),
        (
            "fence-first",
            "times=present-timing",
            Some("previous-frame"),
        ),
        ("present-ids", "hardware", Some("previous-frame")),
        ("marker", "times=google", Some("marker")),
        ("two-windows", "hardware", None),
    ] {
        let plan = format!("display=100 {plan}");
        let (attached, report) = Attached::subject(
            &plan,
            "--pace --overlay minimal",
            &format!("{style} frames=60"),
        );
        attached.assert_clean();
        assert_eq!(
            (report["broken"].to_string(), report["live"].to_string()),
            ("[]".into(), "{}".into()),
            "{style}"
        );
        assert_eq!(attached.rows.len(), 60, "{style}");
        assert_eq!(
            attached.summary["frames_held_after"].as_str(),
            held_after,
            "{style}"
        );
        assert_eq!(
            attached.errors.contains("It is not paced"),
            held_after.is_none(),
            "{style}"
        );
    }
}

#[test]
fn a_thread_that_submits_for_another_is_not_taken_for_the_one_with_the_input() {
    let (attached, _) = Attached::subject(
        "display=100",
        "--overlay minimal",
        "submit-thread frames=60 cpu_ms=5",
    );
    assert!(
        attached.status.success() && attached.times_turned_off() == 0,
        "{}",
        attached.errors
    );
    assert_eq!(attached.rows.len(), 60);
    assert_eq!(attached.summary["synchronization"]["is_threaded"], true);
    assert!(
        number(&attached.summary["cpu_ms"]["p50"]) >= 4.9,
        "{}",
        attached.summary
    );
}

#[test]
fn display_times_are_those_of_the_display() {
    let (attached, _) = Attached::subject(
        "display=50 times=present-timing",
        "--overlay off",
        "fence-first frames=70",
    );
    attached.assert_clean();
    assert_eq!(
        attached.summary["display_time_source"],
        "VK_EXT_present_timing"
    );
    let shown: Vec<_> = attached
        .rows
        .iter()
        .filter_map(|row| row.known("displayed_ms"))
        .collect();
    assert!(shown.len() > 20, "{shown:?}");
    for pair in shown.windows(2) {
        let refreshes = (pair[1] - pair[0]) / 20.0;
        assert!(
            refreshes > 0.5 && (refreshes - refreshes.round()).abs() < 0.25,
            "{shown:?}"
        );
    }
}

#[test]
fn a_loop_without_a_window_keeps_its_result_and_gets_its_advice() {
    let mut states = Vec::new();
    for (arguments, frames, advice) in [
        ("compute depth=3", 60, "It has 3 frames in flight."),
        (
            "compute depth=1",
            60,
            "It waits for the GPU after each submit.",
        ),
        (
            "queue-idle",
            60,
            "It idles its queue in each frame, so it has one frame in flight.",
        ),
        (
            "device-idle",
            60,
            "It idles the device in each frame, so it has one frame in flight.",
        ),
        ("no-cleanup", 60, "It has 2 frames in flight."),
    ] {
        let (attached, _) =
            Attached::subject("hardware", "--pace", &format!("{arguments} frames=60"));
        attached.assert_clean();
        assert_eq!(
            (attached.rows.len(), attached.summary["advice"][0].as_str()),
            (frames, Some(advice))
        );
        assert!(
            attached
                .rows
                .iter()
                .all(|row| row.is_in_order() && row.known("gpu_ms").is_some())
        );
        states.push(
            attached
                .output
                .split("\"state\":")
                .nth(1)
                .map(|rest| rest[..18].to_owned()),
        );
    }
    states.dedup();
    assert!(matches!(states[..], [Some(_)]), "{states:?}");
}

#[test]
fn frames_end_at_frame_boundaries_and_replay_with_each_submit() {
    let (attached, _) = Attached::subject("", "", "boundary frames=99 submits=2");
    attached.assert_clean();
    assert_eq!(
        (attached.rows.len(), &attached.summary["frames_end_at"]),
        (50, &"frame-boundaries".into())
    );
    let last = attached.rows[49].text("gpu_intervals");
    assert_eq!(last.matches("graphics").count(), 4, "{last}");
    let replay = inflight::capture::read_replay(&attached.capture[..], &Default::default());
    let parts = replay.expect("a capture is a load").parts;
    assert_eq!(parts.len(), 4 * 50);
    assert!(
        parts[4 * 49..]
            .iter()
            .all(|&(cpu_ms, gpu_ms)| cpu_ms > 0.0 && gpu_ms > 0.0)
    );
}

#[test]
fn a_cap_holds_the_rate_and_a_comparison_has_both_kinds_of_frames() {
    let (capped, _) = Attached::subject("", "--fps-cap 100", "compute frames=80");
    capped.assert_clean();
    let [first, last] = [20, 79].map(|row| capped.rows[row].number("start_ms"));
    assert!(last - first > 57.0 * 10.0, "{first} to {last}");

    let (compared, _) = Attached::subject(
        "",
        "--compare --report report.html",
        "compute frames=260 cpu_ms=3",
    );
    compared.assert_clean();
    assert_eq!(
        [
            &compared.summary["mode"],
            &compared.summary["paced"]["mode"]
        ],
        ["fences", "paced"]
    );
    assert!(
        compared.errors.contains("Paced, the input latency is"),
        "{}",
        compared.errors
    );
}
