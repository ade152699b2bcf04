//! The window on the stand-in loader's own display.

use crate::common::display::Xvfb;
use crate::common::faults::{Ended, Faulty};
use crate::common::{Row, SMALL, Stack, lacks_newer_tools, number};
use crate::{FRAMES, HARDWARE, for_each, short_run, window};
use inflight::timing::Mode;

/// Each place where FIFO can block. An old validation layer loses track of the last.
fn blocks() -> &'static [&'static str] {
    &["acquire", "present", "submit", "gpu"][..4 - usize::from(lacks_newer_tools())]
}

/// The steps from each frame on the screen to the next of its swapchain, in nanoseconds.
fn steps(presents: &[Row]) -> Vec<u64> {
    let shown: Vec<_> = (presents.iter())
        .filter_map(|row| Some((row.text("swapchain"), row.text("shown_ns").parse().ok()?)))
        .collect::<Vec<(_, u64)>>();
    let pairs = shown.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    pairs.map(|pair| pair[1].1 - pair[0].1).collect()
}

fn run(plan: &str, options: &str, x: &Xvfb) -> Ended {
    let arguments = format!("run {SMALL} --overlay off --cpu-ms 0 --frames 30 {options}");
    let faulty = Faulty::new(&format!("{HARDWARE} {plan}"));
    let ended = (faulty.start(Stack::Newer, &arguments, &x.variables())).finish();
    ended.assert_recovered();
    ended
}

#[test]
fn every_mode_is_clean_wherever_fifo_blocks() {
    let x = Xvfb::start();
    let setups = [
        (Stack::Newer, ""),
        (Stack::NewerLayer, "without=VK_EXT_swapchain_maintenance1"),
    ];
    let cases = setups.map(|setup| blocks().iter().map(move |block| (setup, block)));
    for_each(cases.into_iter().flatten(), |((stack, quirks), block)| {
        let plan = format!("{HARDWARE} {quirks} display=100 block={block}");
        let ended = short_run(stack, &plan, None, Some(&x));
        ended.assert_recovered();
        let shown = number(&ended.report["display"]["shown"]);
        assert_eq!(shown as usize, FRAMES * Mode::ALL.len(), "{ended}");
        let on_grid = |step: &u64| *step > 0 && step.is_multiple_of(10_000_000);
        assert!(steps(&ended.presents).iter().all(on_grid), "{ended}");
    });
}

#[test]
fn fifo_holds_the_program_back_wherever_it_blocks() {
    let x = Xvfb::start();
    for_each(blocks(), |block| {
        let plan = format!("display=20 lead=2 block={block}");
        let ended = run(&plan, "--mode fences --images 3", &x);
        for row in &ended.presents {
            let early = row.number("shown_ns") - row.number("ready_ns");
            assert!(early >= 2e6, "{row:?} of {ended}");
        }
        // A frame cannot be drawn until the one after its image's last is on the screen.
        for rows in ended.presents.windows(4) {
            if rows[0].text("swapchain") == rows[3].text("swapchain") {
                assert_eq!(rows[0].text("image"), rows[3].text("image"), "{ended}");
                let (free, drawn) = (rows[1].number("shown_ns"), rows[3].number("ready_ns"));
                assert!(free <= drawn, "{rows:?} of {ended}");
            }
        }
    });
}

#[test]
fn mailbox_replaces_frames_and_the_other_ways_leave_the_grid() {
    let (x, period) = (Xvfb::start(), 200_000_000);
    let mailbox = run("display=5", "--present-mode mailbox", &x);
    let replaced = number(&mailbox.report["display"]["replaced"]);
    assert!(replaced > 0.0, "{mailbox}");
    let on_grid = |step: &u64| *step > 0 && step.is_multiple_of(period);
    assert!(steps(&mailbox.presents).iter().all(on_grid), "{mailbox}");

    let immediate = steps(&run("display=5", "--present-mode immediate", &x).presents);
    assert!(immediate.iter().any(|&step| step < period));

    let variable = steps(&run("display=100 variable", "--fps-cap 70", &x).presents);
    assert!(variable.iter().all(|&step| step >= 10_000_000));
    assert!(variable.iter().any(|step| step % 10_000_000 != 0));
}

#[test]
fn a_new_plan_drops_refreshes_and_changes_the_rate() {
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, "hardware display=100", "", &x);
    for plan in ["hardware display=100 drop=30", "hardware display=80"] {
        trial.replan(plan);
        trial.await_frames();
        trial.await_frames();
    }
    x.xdotool("key Escape");
    let ended = trial.finish();
    ended.assert_recovered();
    assert!(
        number(&ended.report["display"]["missed"]) >= 30.0,
        "{ended}"
    );
    let steps = steps(&ended.presents);
    assert!(steps.iter().any(|&step| step >= 310_000_000), "{steps:?}");
    let mut latest = steps.iter().rev().take(4);
    assert!(latest.all(|step| step % 12_500_000 == 0), "{steps:?}");
}

#[test]
fn a_gpu_that_makes_no_swapchain_gives_way_to_the_next() {
    if lacks_newer_tools() {
        return;
    }
    let ended = run("display=500 hybrid", "", &Xvfb::start());
    assert_eq!(ended.summary["device_type"], "integrated GPU", "{ended}");
    assert!(
        ended.errors.contains("takes over") && !ended.presents.is_empty(),
        "{ended}"
    );
}

#[test]
fn a_present_mode_that_has_gone_gives_way_to_fifo() {
    let x = Xvfb::start();
    let mut trial = window(
        Stack::Newer,
        "hardware display=100",
        "--present-mode mailbox",
        &x,
    );
    trial.replan("hardware display=100 modes=fifo");
    trial.until("frames under FIFO", |trial| {
        (trial.rows().last()?.text("present_mode") == "fifo").then_some(())
    });
    x.xdotool("key Escape");
    let ended = trial.finish();
    ended.assert_recovered();
    assert!(ended.errors.contains("no longer has mailbox"), "{ended}");
}

/// A slow display, so that even a busy machine keeps up with it.
const SLOW: &str = "display=30 lead=2";

#[test]
fn each_source_gives_the_displays_own_times() {
    let x = Xvfb::start();
    let sources = [
        (
            "present-timing,google,present-wait",
            "VK_EXT_present_timing",
        ),
        ("present-timing time-domain=stage", "VK_EXT_present_timing"),
        (
            "present-timing,present-wait2 stages=queue-end,dequeued",
            "VK_KHR_present_wait2",
        ),
        ("google,present-wait2", "VK_GOOGLE_display_timing"),
        ("present-wait", "VK_KHR_present_wait"),
    ];
    for_each(sources, |(offered, name)| {
        let ended = run(&format!("{SLOW} times={offered}"), "", &x);
        let summary = &ended.summary;
        assert_eq!(summary["display_time_source"], name, "{ended}");
        assert_eq!(summary["refresh_source"], "measured", "{ended}");
        assert!(
            (number(&summary["refresh_hz"]) - 30.0).abs() < 0.5,
            "{summary}"
        );
        // The two clocks have different origins, so each time is taken from its frame's present.
        let mut errors_ms: Vec<_> = (ended.rows.iter().zip(&ended.presents))
            .filter_map(|(row, truth)| {
                let ours = row.known("displayed_ms")? - row.number("presented_ms");
                let theirs = (truth.number("shown_ns") - truth.number("presented_ns")) / 1e6;
                Some((ours - theirs).abs())
            })
            .collect();
        errors_ms.sort_by(f64::total_cmp);
        assert!(
            errors_ms.len() > 15 && errors_ms[errors_ms.len() / 2] < 8.0,
            "{errors_ms:?}"
        );
    });
}

#[test]
fn a_source_that_misleads_gives_no_figure() {
    let x = Xvfb::start();
    for_each(
        ["present-timing@gpu", "google@gpu", "google@15", "none"],
        |source| {
            let summary = run(&format!("{SLOW} times={source}"), "--refresh 30", &x).summary;
            let unknown = [
                "display_time_source",
                "display_latency_ms",
                "missed_refreshes",
            ];
            assert!(
                unknown.iter().all(|key| summary[key].is_null()),
                "{source}: {summary}"
            );
            assert_eq!(summary["refresh_source"], "given");
        },
    );
}

#[test]
fn a_wait_for_the_display_is_never_cpu_work() {
    let x = Xvfb::start();
    for_each(blocks(), |block| {
        let summary = run(&format!("display=20 block={block} times=google"), "", &x).summary;
        assert!(number(&summary["cpu_busy"]) < 0.5, "{block}: {summary}");
        assert_eq!(summary["bottleneck"], "display", "{block}: {summary}");
    });
}

#[test]
fn a_window_wider_than_the_device_allows_goes_on() {
    let x = Xvfb::start();
    let mut trial = window(Stack::System, "", "", &x);
    let window = x.focus("inflight");
    x.xdotool(&format!("windowsize {window} 17000 30"));
    trial.until("a frame at the largest size", |trial| {
        (trial.rows().last()?.number("width") > 8000.0).then_some(())
    });
    x.xdotool("key Escape");
    trial.finish().assert_recovered();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_script_runs_a_program_that_links_the_loader() {
    let faulty = Faulty::new("");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/emulated-display");
    for block in blocks() {
        let output = (Stack::NewerLayer.command(script, ""))
            .arg(format!("display=200 block={block}"))
            .args("-- vkcube --c 20 --validate".split(' '))
            .env("FAULTY_LOADER", faulty.path("libvulkan.so.1"))
            .env("FAULTY_LOADER_FOLDER", faulty.path(""))
            .output()
            .expect("the script starts");
        let clean = !String::from_utf8_lossy(&output.stdout).contains("VUID");
        assert!(output.status.success() && clean, "{output:?}");
        assert_eq!(faulty.report()["display"]["shown"], 20, "{output:?}");
    }
}
