//! Commands, options and exit codes.
#![cfg(feature = "app")]

mod common;

use common::{Running, SMALL, Stack, assert_fails, eventually, json_of, number, rows, scratch};

#[test]
fn a_bad_option_gets_exit_2_and_what_is_valid() {
    for (option, values, valid) in [
        ("frames-in-flight", "0 5 -1 1.5 two", "1 to 4"),
        ("images", "0 1 9 -3", "2 to 8"),
        ("cpu-ms", "-1 NaN inf 1e9", "0 to 1000"),
        ("gpu-ms", "-0.5 nan -inf 501", "0 to 500"),
        ("jitter", "-1 101 NaN", "0 to 100"),
        ("frames", "0 -1 99999999999999999999", "1 to 1000000000"),
        ("seconds", "0 -1 inf NaN", "0.001 to 1000000"),
        ("size", "0 -1 5000000000", "1 to "),
        ("resolution", "0x0 1280 -1x5 99999x720 axb", "1 to 8192"),
        (
            "mode",
            "fast",
            "wait-idle, per-image, fences, timeline, paced, late-latch, async-compute, shared-uniform",
        ),
        ("budget", "-1 51 NaN", "0 to 50"),
        ("fps-cap", "0 -60 inf", "0.1 to 1000000"),
        ("refresh", "0 NaN 1e9", "1 to 10000"),
        ("pacer", "reflex", "inflight, dxvk"),
        ("workload", "cube", "particles, saxpy"),
        ("present-mode", "vsync", "fifo, mailbox"),
        (
            "disable",
            "VK_KHR_swapchain",
            "VK_EXT_calibrated_timestamps",
        ),
        ("device", "7 abacus", "the devices are 0 ("),
        ("csv", "/no/such/folder/a.csv /", "cannot write"),
        ("screenshot", "/no/such/folder/a.png", "cannot write"),
    ] {
        for (command, value) in ["run --headless", "compare"]
            .into_iter()
            .flat_map(|command| values.split(' ').map(move |value| (command, value)))
        {
            assert_fails(
                &mut Stack::System.inflight(&format!("{command} --{option} {value}")),
                2,
                valid,
            );
        }
    }
    for (arguments, message) in [
        (
            "run --headless --mode timeline --disable timeline_semaphore",
            "needs VK_KHR_timeline_semaphore",
        ),
        (
            "run --headless --size 4000000000 --device lavapipe",
            "the range of --size is 1 to",
        ),
        (
            "run --headless --frames 5 --seconds 5",
            "cannot be used with",
        ),
        ("compare --repeats 0", "1 to 100"),
    ] {
        assert_fails(&mut Stack::System.inflight(arguments), 2, message);
    }
}

#[test]
fn what_is_missing_gets_exit_1_and_what_to_install() {
    for arguments in ["", "devices", "compare", "run --headless"] {
        let mut command = Stack::System.inflight(arguments);
        assert_fails(
            command.env("VK_ICD_FILENAMES", "/no/such/driver.json"),
            1,
            "mesa-vulkan-drivers",
        );
    }
    let mut command = Stack::System.inflight("run --headless --validate");
    assert_fails(
        command.env("VK_LAYER_PATH", "/no/such/folder"),
        1,
        "vulkan-validationlayers",
    );
    assert_fails(&mut Stack::System.inflight("run"), 1, "--headless");
    assert_fails(
        &mut Stack::System.inflight("compare --window"),
        1,
        "no display",
    );
}

#[test]
fn a_run_that_cannot_start_leaves_earlier_files_whole() -> std::io::Result<()> {
    let folder = scratch();
    std::fs::write(folder.path().join("old.csv"), "earlier")?;
    for (options, message) in [
        ("--screenshot ./old.csv", "same file"),
        (
            "--screenshot new.png --mode timeline --disable timeline_semaphore",
            "needs",
        ),
    ] {
        let mut command =
            Stack::System.inflight(&format!("run --headless --csv old.csv {options}"));
        assert_fails(command.current_dir(folder.path()), 2, message);
    }
    assert_eq!(
        std::fs::read_to_string(folder.path().join("old.csv"))?,
        "earlier"
    );
    assert_eq!(folder.path().read_dir()?.count(), 1);
    Ok(())
}

#[test]
fn without_a_display_it_says_so_and_compares() -> std::io::Result<()> {
    let output = Stack::System
        .inflight("--workload none --frames 5 --json")
        .output()?;
    assert!(String::from_utf8_lossy(&output.stderr).contains("no display"));
    let runs = json_of(&output);
    let runs = runs.as_array().expect("an array of runs");
    assert_eq!(runs.len(), 16, "eight modes under two loads");
    assert!(number(&runs[0]["asked_cpu_ms"]) >= number(&runs[0]["asked_gpu_ms"]));
    assert!(number(&runs[13]["asked_cpu_ms"]) < number(&runs[13]["asked_gpu_ms"]));
    assert!(
        runs.iter()
            .all(|run| run["frames"] == 5 && run["repeat_fps"][1] == run["fps"])
    );
    Ok(())
}

#[test]
fn compare_interleaves_its_repeats_and_concludes() -> std::io::Result<()> {
    let folder = scratch();
    let arguments = format!(
        "compare --modes fences,wait-idle --repeats 2 --frames 1 --cpu-ms 1 {SMALL} --device lavapipe --csv all.csv"
    );
    let output = Stack::System
        .inflight(&arguments)
        .current_dir(folder.path())
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && text.contains("software device"),
        "{text}"
    );
    let conclusion = text.lines().last().unwrap_or_default();
    assert!(
        [
            "Best: ",
            "Fastest: ",
            "The frame rates tie",
            "No difference"
        ]
        .iter()
        .any(|start| conclusion.starts_with(start)),
        "{text}"
    );
    let rows = rows(&folder.path().join("all.csv"));
    let measured: Vec<_> = rows
        .iter()
        .filter(|row| row.text("warmup") == "0")
        .map(|row| row.text("mode"))
        .collect();
    assert_eq!(measured, ["fences", "wait-idle", "fences", "wait-idle"]);
    Ok(())
}

#[test]
fn devices_says_what_each_has() {
    if common::lacks_newer_tools() {
        return;
    }
    let has = |options| Stack::Newer.json(&format!("devices {options}"))[0]["has"].clone();
    assert_eq!(has("")["VK_EXT_swapchain_maintenance1"], true);
    assert_eq!(
        has("--disable VK_KHR_swapchain_maintenance1")["VK_EXT_swapchain_maintenance1"],
        false
    );
    assert!(has("")["window"].is_null());
}

#[test]
fn a_signal_ends_the_run_with_every_row_kept() {
    let folder = scratch();
    let path = folder.path().join("frames.csv");
    let arguments = format!(
        "run --headless --seconds 600 --cpu-ms 1 {SMALL} --json --csv {}",
        path.display()
    );
    let mut program = Running::start(&mut Stack::System.inflight(&arguments));
    eventually("some frames", || (rows(&path).len() > 40).then_some(()));
    program.signal("INT");
    let (code, summary) = program.finish();
    assert_eq!(code, Some(1));
    assert_eq!(
        rows(&path).len() as f64,
        number(&summary["frames"]) + number(&summary["warmup_frames"])
    );
}
