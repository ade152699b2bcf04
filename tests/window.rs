//! A real window under Xvfb, driven by keys and clicks, under the newer validation layer.
#![cfg(feature = "app")]

mod common;

use common::display::Xvfb;
use common::{Row, Running, Stack, eventually, json_of, number, picture, rows, scratch};
use std::path::PathBuf;

struct Demo {
    program: Running,
    x: Xvfb,
    window: String,
    folder: tempfile::TempDir,
}

impl Demo {
    fn open(stack: Stack, options: &str) -> Self {
        let (x, folder) = (Xvfb::start(), scratch());
        let mut command = stack.inflight(&format!(
            "run --validate --json --csv frames.csv --size 500 --cpu-ms 0 {options}"
        ));
        let program = Running::start(
            command
                .env("DISPLAY", &x.display)
                .current_dir(folder.path()),
        );
        let window = eventually("the window", || {
            x.try_xdotool("search --onlyvisible --name inflight")
        });
        x.xdotool(&format!("windowfocus --sync {window}"));
        let demo = Self {
            program,
            x,
            window,
            folder,
        };
        demo.await_frames("the first frames", |_| true);
        demo
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Waits for enough new frames like this to have gone round any ring.
    fn await_frames(&self, what: &str, like: impl Fn(&Row) -> bool) {
        let seen = rows(&self.path("frames.csv")).len();
        eventually(what, || {
            let rows = rows(&self.path("frames.csv"));
            (rows[seen..]
                .iter()
                .filter(|row| like(row) && !row.text("presented_ms").is_empty())
                .count()
                > 8)
            .then_some(())
        });
    }

    fn expect(&self, xdotool: &str, column: &str, value: &str) {
        self.x.xdotool(xdotool);
        self.await_frames(&format!("{column} = {value} after {xdotool}"), |row| {
            row.text(column) == value
        });
    }

    /// Quits, and checks that the run was clean and that no frame's record is missing.
    fn quit(&mut self) -> Vec<Row> {
        self.x.xdotool("key Escape");
        let (code, summary) = self.program.finish();
        assert_eq!(
            (code, &summary["validation_errors"]),
            (Some(0), &0.into()),
            "{summary}"
        );
        assert!(summary["checksum"].is_null());
        let rows = rows(&self.path("frames.csv"));
        assert_eq!(
            rows.len() as f64,
            number(&summary["frames"]) + number(&summary["warmup_frames"])
        );
        for (frame, row) in rows.iter().enumerate() {
            assert_eq!(row.number("frame"), frame as f64);
            assert!(
                row.text("mode") == "shared-uniform" || row.text("stale_uniform") == "0",
                "{row:?}"
            );
            let order =
                ["submit_ms", "gpu_begin_ms", "gpu_end_ms", "done_ms"].map(|name| row.number(name));
            assert!(
                order.is_sorted_by(|a, b| *a <= b + row.number("clock_error_ms") + 1e-5),
                "{row:?}"
            );
        }
        rows
    }
}

fn keys_and_resizes(stack: Stack, options: &str) {
    let mut demo = Demo::open(stack, &format!("--resolution 480x270 {options}"));
    for (keys, column, value) in [
        ("1", "mode", "wait-idle"),
        ("2", "mode", "per-image"),
        ("equal equal", "frames_in_flight", "5"),
        ("minus", "images", "4"),
        ("4", "mode", "timeline"),
        ("bracketright bracketright", "frames_in_flight", "4"),
        ("3", "mode", "fences"),
        (
            "bracketleft bracketleft bracketleft",
            "frames_in_flight",
            "1",
        ),
        ("bracketright", "frames_in_flight", "2"),
        ("v", "present_mode", "mailbox"),
        ("v", "present_mode", "immediate"),
        ("w", "workload", "saxpy"),
        ("w", "workload", "fft"),
        ("w", "workload", "histogram"),
        ("w", "workload", "stream"),
        ("7", "mode", "async-compute"),
        ("w", "workload", "none"),
        ("w Tab", "workload", "particles"),
        ("j Right space", "jitter_percent", "10"),
        ("Up Up Up Up Up Up Down h", "asked_gpu_ms", "5"),
        ("5", "pacer", "inflight"),
        ("6 c", "fps_cap", "30"),
        ("c c c c c", "fps_cap", ""),
        ("8 h", "stale_uniform", "1"),
        ("3 Tab Tab F11 F11", "mode", "fences"),
    ] {
        demo.expect(&format!("key {keys}"), column, value);
    }
    for (size, key) in [
        ("900 500", 1),
        ("33 700", 2),
        ("700 33", 5),
        ("300 200", 6),
        ("1 1", 4),
        ("640 20", 8),
        ("500 300", 3),
    ] {
        demo.x
            .xdotool(&format!("windowsize {} {size} key {key}", demo.window));
        demo.await_frames(&format!("frames at {size}"), |_| true);
    }
    demo.x.xdotool("key s F12");
    eventually("the screenshot", || {
        demo.path("inflight-001.png").exists().then_some(())
    });
    let rows = demo.quit();
    assert_eq!(picture(&demo.path("inflight-001.png")).0, (500, 300));
    assert!(
        rows.iter().any(|row| row.number("cpu_ms") >= 50.0),
        "no spike"
    );
    let overlapping = rows
        .windows(2)
        .filter(|pair| pair[1].number("start_ms") < pair[0].number("gpu_end_ms"));
    assert!(
        overlapping.count() > 50,
        "the present call holds the frame thread back"
    );
}

#[test]
fn on_the_system_driver() {
    keys_and_resizes(Stack::NewerLayer, "");
}

#[test]
fn on_the_newer_driver_with_present_fences() {
    if common::lacks_newer_tools() {
        return;
    }
    keys_and_resizes(Stack::Newer, "");
}

#[test]
fn on_the_newer_driver_without_present_fences() {
    if common::lacks_newer_tools() {
        return;
    }
    keys_and_resizes(Stack::Newer, "--disable VK_EXT_swapchain_maintenance1");
}

#[test]
fn the_mouse_changes_settings_and_a_refused_mode_changes_nothing() {
    let mut demo = Demo::open(
        Stack::System,
        "--disable timeline_semaphore --screenshot last.png",
    );
    let click = |x, y| {
        format!(
            "mousemove --window {} {x} {y} sleep 0.2 click 1",
            demo.window
        )
    };
    // Frames can begin before the overlay has been laid out, so the first click may find no button.
    eventually("a click on wait-idle", || {
        demo.x.xdotool(&click(155, 24));
        rows(&demo.path("frames.csv"))
            .pop()
            .filter(|row| row.text("mode") == "wait-idle")
    });
    demo.expect(&click(320, 24), "mode", "fences");
    demo.expect(&click(1000, 221), "frames_in_flight", "3");
    demo.expect(&click(1252, 259), "asked_gpu_ms", "1");
    demo.expect(&click(155, 24), "mode", "wait-idle");
    demo.expect("key 4", "mode", "wait-idle");
    demo.expect("key Right", "asked_cpu_ms", "1");
    // Hover, zoom and drag on the timeline, then orbit.
    let drag = "mousedown 1 sleep 0.1 mousemove_relative 90 20 sleep 0.1 mouseup 1";
    demo.x.xdotool(&format!(
        "{} click 4 click 5 click 5 {drag} {} {drag}",
        click(400, 590),
        click(400, 300)
    ));
    demo.await_frames("frames after the drags", |_| true);
    assert_eq!(
        demo.quit().last().map(|row| row.text("mode")),
        Some("wait-idle")
    );
    assert_eq!(picture(&demo.path("last.png")).0, (1280, 720));
}

#[test]
fn a_window_that_is_destroyed_from_outside_ends_the_run_without_a_panic() {
    let mut demo = Demo::open(Stack::System, "--resolution 480x270");
    demo.x.xdotool(&format!("windowclose {}", demo.window));
    assert!(matches!(demo.program.finish().0, Some(0 | 1)));
}

#[test]
fn compare_and_devices_use_the_display() -> std::io::Result<()> {
    let x = Xvfb::start();
    let json = |arguments| {
        Stack::Newer
            .inflight(arguments)
            .env("DISPLAY", &x.display)
            .output()
            .map(|output| json_of(&output))
    };
    assert_eq!(json("devices --json")?[0]["has"]["window"], true);
    let runs = json(
        "compare --window --frames 5 --repeats 1 --cpu-ms 1 --size 500 --resolution 320x200 --validate --json",
    )?;
    let runs = runs.as_array().expect("an array of runs");
    assert_eq!(runs.len(), 8);
    assert!(
        runs.iter()
            .all(|run| run["frame_clock"] == "presented" && run["frames"] == 5)
    );
    Ok(())
}

#[test]
fn r_starts_and_stops_a_capture_under_a_new_name() -> std::io::Result<()> {
    let mut demo = Demo::open(Stack::System, "--resolution 320x180");
    std::fs::write(demo.path("inflight-001.csv"), "earlier")?;
    let recorded = |name: &str, mode: &str| {
        let has_enough = || {
            rows(&demo.path(name))
                .iter()
                .filter(|row| row.text("mode") == mode)
                .count()
                > 5
        };
        eventually("recorded frames", || has_enough().then_some(()));
    };
    demo.x.xdotool("key r");
    recorded("inflight-002.csv", "fences");
    demo.x.xdotool("key 1");
    recorded("inflight-002.csv", "wait-idle");
    demo.expect("key r 4", "mode", "timeline");
    demo.expect("key 2", "mode", "per-image");
    demo.x.xdotool("key r");
    recorded("inflight-003.csv", "per-image");
    let last_frame = demo.quit().pop().map(|row| row.number("frame"));

    assert_eq!(
        std::fs::read_to_string(demo.path("inflight-001.csv"))?,
        "earlier"
    );
    assert_eq!(
        rows(&demo.path("inflight-003.csv"))
            .pop()
            .map(|row| row.number("frame")),
        last_frame
    );
    let series = Stack::System.json(&format!(
        "analyze {}",
        demo.path("inflight-002.csv").display()
    ));
    let modes: Vec<_> = series
        .as_array()
        .into_iter()
        .flatten()
        .map(|series| &series["mode"])
        .collect();
    assert!(
        modes[0] == "fences"
            && modes[1] == "wait-idle"
            && modes.iter().all(|&mode| mode != "per-image"),
        "{modes:?}"
    );
    Ok(())
}
