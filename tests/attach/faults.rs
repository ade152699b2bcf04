//! Faults below the layer, from the stand-in loader.

use crate::Attached;
use crate::common::faults::Faulty;
use crate::common::{Stack, number};

/// Fails one call after another that makes an object, the layer's as well as the program's.
fn sweep(step: usize) {
    let run = |plan: &str| {
        Attached::subject(
            &format!("display=200 {plan}"),
            "--pace --overlay minimal",
            "fence-first frames=40",
        )
    };
    let calls = |report: &serde_json::Value| number(&report["calls"]["make"]) as usize;
    let (all, mut turned_off) = (calls(&run("").1), 0);
    for call in (1..=all).rev().step_by(step) {
        let (attached, report) = run(&format!("make:memory@{call}"));
        // The program gives up on a failure of its own, and only then.
        if attached.errors.contains("Error: ERROR_OUT_OF") {
            continue;
        }
        let is_whole = attached.status.success()
            && attached.messages().is_empty()
            && attached.times_turned_off() <= 1;
        assert!(
            is_whole && report["live"] == serde_json::json!({}),
            "call {call}: {} {}\n{:.2000}",
            attached.errors,
            report["live"],
            attached.output
        );
        turned_off += attached.times_turned_off();
    }
    println!(
        "{all} calls, of which every {step}th failed; the layer turned itself off {turned_off} times"
    );
    assert!(turned_off > 0);
}

#[test]
fn a_lack_of_memory_turns_the_layer_off_and_leaves_the_program_whole() {
    sweep(23);
}

#[test]
#[ignore = "it takes minutes"]
fn every_lack_of_memory() {
    sweep(1);
}

#[test]
fn a_failed_call_of_the_programs_comes_back_as_it_is() {
    for (fault, error) in [
        ("vkQueueSubmit:device-lost@50..", "ERROR_DEVICE_LOST"),
        ("vkQueuePresentKHR:out-of-date@35", "ERROR_OUT_OF_DATE_KHR"),
    ] {
        let (attached, _) = Attached::subject(
            &format!("display=200 {fault}"),
            "--pace",
            "fence-first frames=90",
        );
        assert_eq!(attached.status.code(), Some(1), "{}", attached.errors);
        assert!(
            attached.errors.contains(&format!("Error: {error}")) && attached.rows.len() > 15,
            "{}",
            attached.errors
        );
    }
}

#[test]
fn a_clock_that_fails_gives_unknown_times_and_no_pacing() {
    for (plan, has_lengths) in [
        ("stamps=none", false),
        ("stamps=zero", false),
        ("without=VK_EXT_calibrated_timestamps", true),
    ] {
        let (attached, _) =
            Attached::subject(&format!("hardware {plan}"), "--pace", "compute frames=50");
        attached.assert_clean();
        assert_eq!(attached.rows.len(), 50, "{plan}");
        assert_eq!(
            (
                attached.summary["gpu_ms"].is_object(),
                attached.summary["latency_ms"].is_null()
            ),
            (has_lengths, true),
            "{plan}"
        );
    }
}

/// The demo changes its mode, its workload and with them its queues and swapchain as it goes.
fn soak(seconds: u32) {
    let (faulty, x) = (
        Faulty::new(
            "display=240 hardware queues vary-images vkAcquireNextImageKHR:out-of-date@20../50",
        ),
        crate::common::display::Xvfb::start(),
    );
    let demo = format!(
        "{} run --validate --overlay off --resolution 320x240 --size 300 --cpu-ms 1 --gpu-ms 0 --tour 0.25 --seconds {seconds}",
        env!("CARGO_BIN_EXE_inflight")
    );
    let mut command = faulty.command(Stack::Newer, "");
    let attached = Attached::run(
        command.envs(x.variables()),
        &faulty.path(""),
        "--pace --overlay minimal",
        &demo,
    );
    attached.assert_clean();
    let report = faulty.report();
    assert_eq!(
        (report["broken"].to_string(), report["live"].to_string()),
        ("[]".into(), "{}".into())
    );
    let presented = attached
        .rows
        .iter()
        .filter(|row| row.known("presented_ms").is_some())
        .count();
    println!("{presented} frames");
    assert_eq!(
        presented as f64,
        number(&report["calls"]["vkQueuePresentKHR"])
    );
}

#[test]
fn the_demo_changes_everything_under_the_layer() {
    soak(4);
}

#[test]
#[ignore = "it takes minutes"]
fn a_long_soak() {
    soak(120);
}
