//! Programs that we did not write, under the system's own loader.

use crate::common::display::{Weston, Xvfb};
use crate::common::{Running, Stack, eventually, json_of, number, rows, scratch};
use crate::{Attached, validated};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;

const CUBE: &str = "--c 60 --width 400 --height 300";
const ZINK: &str =
    "env MESA_LOADER_DRIVER_OVERRIDE=zink GALLIUM_DRIVER=zink LIBGL_ALWAYS_SOFTWARE=1";

/// Runs `program` alone and then attached, and returns the second run.
fn with_no_new_message(
    stack: Stack,
    display: &[(&str, OsString)],
    options: &str,
    program: &str,
) -> Attached {
    let folder = scratch();
    let mut alone = stack.command("env", program);
    let alone = Attached::of(validated(&mut alone).envs(display.to_vec()), folder.path());
    let mut command = stack.inflight("");
    validated(&mut command).envs(display.to_vec());
    let attached = Attached::run(&mut command, folder.path(), options, program);
    assert_eq!(attached.status, alone.status, "{}", attached.errors);
    assert!(
        attached.messages().is_subset(&alone.messages()),
        "{:.4000}",
        attached.output
    );
    assert_eq!(attached.times_turned_off(), 0, "{}", attached.errors);
    let results = |run: &Attached| {
        let lines = run.output.lines().filter(|line| line.starts_with("MD5="));
        lines.map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(results(&attached), results(&alone));
    attached
}

fn assert_all_are_timed(attached: &Attached, frames: usize) {
    assert_eq!(attached.rows.len(), frames, "{}", attached.errors);
    for row in &attached.rows {
        assert!(row.is_in_order() && row.number("gpu_ms") > 0.0, "{row:?}");
    }
}

#[test]
fn vkcube_has_a_frame_for_each_present_and_every_output() {
    let x = Xvfb::start();
    for stack in [Stack::System, Stack::Newer] {
        let files = scratch();
        let [trace, presentmon, report] =
            ["trace", "presentmon", "report"].map(|name| files.path().join(name));
        let options = format!(
            "--pace --trace {} --presentmon {} --report {}",
            trace.display(),
            presentmon.display(),
            report.display()
        );
        let attached =
            with_no_new_message(stack, &x.variables(), &options, &format!("vkcube {CUBE}"));
        assert_all_are_timed(&attached, 60);
        let summary = &attached.summary;
        assert_eq!(
            [
                &summary["application"],
                &summary["frames_end_at"],
                &summary["mode"]
            ],
            ["vkcube", "presents", "paced"]
        );
        assert_eq!(summary["frames_in_flight"], 2);
        let trace: serde_json::Value =
            serde_json::from_reader(File::open(trace).expect("a trace")).expect("JSON");
        assert!(trace.to_string().len() > 10_000);
        assert!(!rows(&presentmon).is_empty());
        assert!(
            std::fs::read_to_string(report).is_ok_and(|page| page.contains("2 frames in flight"))
        );
    }
}

#[test]
fn vkcube_on_wayland_runs_with_the_compositors_feedback() {
    let weston = Weston::headless();
    let program = "vkcube-wayland --c 40 --width 200 --height 150";
    let attached = with_no_new_message(
        Stack::System,
        &weston.variables(),
        "--overlay minimal",
        program,
    );
    assert_all_are_timed(&attached, 40);
}

/// These never end by themselves, so each is stopped once it has shown its HUD for a while.
#[test]
fn programs_with_threads_get_no_new_message() {
    let x = Xvfb::start();
    for (program, is_threaded) in [
        ("vkd3d-gears".into(), false),
        (format!("{ZINK} glxgears"), true),
    ] {
        let folder = scratch();
        let run = |options: &str| {
            let log = File::create(folder.path().join("log")).expect("a new file");
            let arguments = format!(
                "attach --csv frames.csv --summary summary.json {options} -- stdbuf -oL {program}"
            );
            let mut command = Stack::System.inflight(&arguments);
            validated(&mut command)
                .envs(x.variables())
                .current_dir(folder.path());
            command
                .stdout(log.try_clone().expect("a second handle"))
                .stderr(log);
            Running(command.spawn().expect("it starts"))
        };
        let mut running = run("--pace");
        eventually("frames with a HUD", || {
            let rows = rows(&folder.path().join("frames.csv"));
            let with_hud = rows
                .iter()
                .filter(|row| row.known("compose_ms") > Some(0.0));
            (with_hud.count() > 70).then_some(())
        });
        running.signal("TERM");
        running.wait();
        let attached = Attached::of(&mut Stack::System.command("cat", "log"), folder.path());
        assert_eq!(attached.messages(), BTreeSet::new(), "{program}");
        assert_eq!(attached.times_turned_off(), 0, "{}", attached.output);
        assert_eq!(
            attached.summary["synchronization"]["is_threaded"],
            is_threaded
        );
        // The count of calls is sent less often than the frames are.
        assert!(attached.calls("vkQueuePresentKHR") > 0);
        let numbers: Vec<_> = attached
            .rows
            .iter()
            .map(|row| row.number("frame"))
            .collect();
        assert!(
            numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0),
            "{numbers:?}"
        );
    }
}

#[test]
fn ffmpeg_gives_the_same_frames_and_is_told_that_it_waits() {
    let program = "ffmpeg -nostdin -v error -init_hw_device vulkan=v -filter_hw_device v -f lavfi -i testsrc=size=64x64 \
        -frames:v 30 -vf format=rgba,hwupload,avgblur_vulkan,hwdownload,format=rgba -f md5 -";
    let attached = with_no_new_message(Stack::System, &[], "", program);
    assert!(attached.output.contains("MD5="), "{}", attached.errors);
    assert_eq!(attached.summary["frames_end_at"], "waited-submits");
    assert_eq!(
        attached.summary["advice"][0],
        "It waits for the GPU after each submit."
    );
}

#[test]
fn the_demo_is_seen_as_it_sees_itself_and_its_capture_replays() {
    for (mode, depth, advice) in [
        ("wait-idle", 1, "idles its queue"),
        ("fences", 2, "2 frames"),
        ("fences --frames-in-flight 3", 3, "3 frames"),
    ] {
        let folder = scratch();
        let demo = format!(
            "{} run --headless --workload none --cpu-ms 1 --gpu-ms 3 --frames 50 --json --mode {mode}",
            env!("CARGO_BIN_EXE_inflight")
        );
        let attached = Attached::run(&mut Stack::System.inflight(""), folder.path(), "", &demo);
        attached.assert_clean();
        let (own, layered) = (
            serde_json::from_str::<serde_json::Value>(&attached.output),
            &attached.summary,
        );
        let own = own.expect("its output is its own");
        assert_eq!(layered["synchronization"]["depth"], depth, "{mode}");
        assert!(
            layered["advice"][0]
                .as_str()
                .is_some_and(|text| text.contains(advice)),
            "{layered}"
        );
        let ratio = number(&layered["gpu_ms"]["p50"]) / number(&own["gpu_ms"]["p50"]);
        assert!((0.25..4.0).contains(&ratio), "{ratio}");
        let mut replay = Stack::System.inflight("simulate --json --load frames.csv");
        let replayed = json_of(
            &replay
                .current_dir(folder.path())
                .output()
                .expect("it starts"),
        );
        assert!(number(&replayed["gpu_ms"]["mean"]) > 0.0);
    }
}
