//! Something never returns or never signals. The window still answers, and the user can leave.

use crate::common::display::{Weston, Xvfb};
use crate::common::faults::{Ended, Faulty, Trial};
use crate::common::{Row, SMALL, Stack, number};
use crate::{HARDWARE, for_each, window};
use std::time::{Duration, Instant};

/// The promise is 2 s, which `scripts/reliability` shows. This leaves room for a busy machine,
/// and is still less than the wait for a hung GPU.
const QUITTING: Duration = Duration::from_secs(7);

fn quit(what: &str, trial: Trial, ask: impl FnOnce(&Trial)) -> Ended {
    let began = Instant::now();
    ask(&trial);
    let (ended, took) = (trial.finish(), began.elapsed());
    println!("quitting took {:.2} s: {what}", took.as_secs_f64());
    assert!(took < QUITTING, "{ended}");
    ended
}

/// Causes `fault` in a window, sees that a key still changes the title, and presses Esc.
fn answers_and_quits(quirks: &str, fault: &str) -> Ended {
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, quirks, "", &x);
    let plan = format!("{quirks} {fault}");
    trial.replan(&plan);
    trial.await_fault();
    x.xdotool("key 4");
    x.focus("inflight:.timeline");
    quit(&plan, trial, |_| x.xdotool("key Escape"))
}

fn assert_summary_covers_the_rows(ended: &Ended) {
    assert_eq!(ended.code, Some(0), "{ended}");
    assert_counts_the_rows(ended);
}

fn assert_counts_the_rows(ended: &Ended) {
    let frames = number(&ended.summary["frames"]) + number(&ended.summary["warmup_frames"]);
    assert_eq!(ended.rows.len() as f64, frames, "{ended}");
}

#[test]
fn a_wait_that_keeps_timing_out_lets_the_run_end_in_good_order() {
    let cases = [
        ("", "vkQueuePresentKHR:silent@1.."),
        (HARDWARE, "vkAcquireNextImageKHR:timeout@1.."),
        ("display=200", "vkWaitForPresentKHR:timeout@1.."),
    ];
    for_each(cases, |(quirks, fault)| {
        let ended = answers_and_quits(quirks, fault);
        assert_summary_covers_the_rows(&ended);
        ended.assert_nothing_leaked();
    });
}

#[test]
fn a_call_that_never_returns_is_left_behind() {
    let cases = [
        ("", "vkQueuePresentKHR:block@1"),
        (HARDWARE, "vkQueuePresentKHR:block@1"),
        (HARDWARE, "vkAcquireNextImageKHR:block@1"),
        ("display=200", "vkWaitForPresentKHR:block@1"),
    ];
    for_each(cases, |(quirks, fault)| {
        assert_summary_covers_the_rows(&answers_and_quits(quirks, fault));
    });
}

#[test]
fn a_hung_gpu_in_a_window_does_not_hold_the_user() {
    let cases = [
        (HARDWARE, "vkQueueSubmit:hang@1", "did not finish"),
        ("", "vkQueueSubmit:hang@1", "did not finish"),
    ];
    for_each(cases, |(quirks, fault, cause)| {
        let ended = answers_and_quits(quirks, fault);
        ended.assert_failed(cause);
        assert_counts_the_rows(&ended);
    });
}

#[test]
fn a_hung_gpu_does_not_hold_a_headless_run() {
    let arguments = format!("run --headless --seconds 600 {SMALL}");
    let mut trial = Faulty::new("vkQueueSubmit:hang@40").start(Stack::System, &arguments, &[]);
    trial.await_fault();
    let interrupt = |trial: &Trial| trial.program.signal("INT");
    quit("a hung GPU, headless", trial, interrupt).assert_failed("did not finish");
}

#[test]
fn quitting_waits_for_frames_that_are_only_slow() {
    // Of every 16 waits of 0.1 s, 15 time out.
    let late = (10..25).map(|first| format!("vkWaitForFences:timeout@{first}../16 "));
    let arguments = format!("run --headless --seconds 600 --mode wait-idle {SMALL}");
    let mut trial = Faulty::new(&late.collect::<String>()).start(Stack::System, &arguments, &[]);
    trial.until("a second slow frame", |trial| {
        (trial.faulty.report()["fired"].as_u64() > Some(15)).then_some(())
    });
    trial.program.signal("INT");
    trial.finish().assert_failed("interrupted");
}

#[test]
fn frames_go_on_after_a_present_fence_that_never_signals() {
    if crate::common::lacks_newer_tools() {
        return;
    }
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, HARDWARE, "", &x);
    trial.replan(&format!("{HARDWARE} vkQueuePresentKHR:silent@1"));
    trial.until("a new swapchain", |trial| {
        trial.faulty.report()["calls"]["vkCreateSwapchainKHR"].as_u64()
    });
    trial.await_frames();
    x.xdotool("key Escape");
    trial.finish().assert_recovered();
}

#[test]
fn display_times_are_unknown_while_the_present_wait_stalls() {
    let (x, quirks) = (Xvfb::start(), "hardware display=100");
    let mut trial = window(Stack::Newer, quirks, "--mode paced", &x);
    let seen = |row: &Row| row.known("displayed_ms").is_some();
    let await_times = |trial: &mut Trial| {
        let since = trial.rows().len();
        trial.until("display times", |trial| {
            trial.rows()[since..].iter().any(seen).then_some(())
        })
    };
    for fault in ["block@1", "stall@1..", "timeout@1..", "out-of-date@1.."] {
        await_times(&mut trial);
        trial.replan(&format!("{quirks} vkWaitForPresentKHR:{fault}"));
        trial.await_fault();
        trial.await_frames();
        let since = trial.rows().len();
        // Also with a new swapchain, which cannot destroy one that is still waited on.
        x.xdotool("key equal");
        trial.await_frames();
        trial.await_frames();
        assert!(!trial.rows()[since..].iter().any(seen), "{fault}");
        trial.replan(quirks);
        x.xdotool("sleep 0.4 key minus");
    }
    await_times(&mut trial);
    x.xdotool("key Escape");
    let ended = trial.finish();
    ended.assert_recovered();
    for row in ended.rows.iter().filter(|row| seen(row)) {
        assert!(
            row.number("displayed_ms") > row.number("submit_ms"),
            "{row:?}"
        );
    }
}

#[test]
fn an_x_server_that_stops_or_dies_leaves_the_summary_and_whole_files() {
    let cases = [
        ("", "STOP"),
        (HARDWARE, "STOP"),
        ("", "TERM"),
        (HARDWARE, "TERM"),
    ];
    for_each(cases, |(quirks, signal)| {
        let x = Xvfb::start();
        let mut trial = window(
            Stack::System,
            quirks,
            "--trace trace.json --report report.html",
            &x,
        );
        trial.await_frames();
        std::fs::write(trial.faulty.path("report.html"), "").expect("a new file");
        let [trace, report] = ["trace.json", "report.html"]
            .map(|name| std::fs::File::open(trial.faulty.path(name)).expect("the file"));
        x.server.signal(signal);
        let ended = if signal == "STOP" {
            await_stuck_present(&mut trial);
            quit("a stopped X server", trial, terminate)
        } else {
            trial.finish()
        };
        assert_eq!(ended.code, Some(i32::from(signal == "TERM")), "{ended}");
        assert_counts_the_rows(&ended);
        let trace = serde_json::from_reader::<_, serde_json::Value>(std::io::BufReader::new(trace));
        assert!(trace.is_ok(), "{trace:?}: {ended}");
        assert!(std::io::read_to_string(report).is_ok_and(|page| page.contains("</html>")));
    });
}

fn open_on(weston: &Weston, quirks: &str) -> Trial {
    let arguments = format!("run {SMALL} --cpu-ms 1 --overlay off");
    Faulty::new(quirks).start(Stack::System, &arguments, &weston.variables())
}

fn terminate(trial: &Trial) {
    trial.program.signal("TERM");
}

fn await_stuck_present(trial: &mut Trial) {
    let presents = |trial: &Trial| trial.faulty.report()["calls"]["vkQueuePresentKHR"].as_u64();
    trial.until("a present that blocks", |trial| {
        let before = presents(trial).filter(|&count| count > 1)?;
        std::thread::sleep(Duration::from_millis(500));
        (presents(trial) == Some(before)).then_some(())
    });
}

#[test]
fn a_hidden_wayland_window_is_quit_with_its_summary() {
    for_each(["", "hardware"], |quirks| {
        let weston = Weston::hiding();
        let mut trial = open_on(&weston, quirks);
        await_stuck_present(&mut trial);
        let ended = quit("a hidden Wayland window", trial, terminate);
        assert_summary_covers_the_rows(&ended);
        assert!(ended.errors.contains("hidden window"), "{ended}");
    });
}

#[test]
fn frames_come_back_with_the_compositor_and_quitting_does_not_need_it() {
    for_each(["", "hardware"], |quirks| {
        let weston = Weston::headless();
        let mut trial = open_on(&weston, quirks);
        for _ in 0..2 {
            weston.server.signal("CONT");
            trial.await_frames();
            weston.server.signal("STOP");
            await_stuck_present(&mut trial);
        }
        assert_summary_covers_the_rows(&quit("a stopped compositor", trial, terminate));
    });
}
