//! Pacing, the cap, the virtual display, load files and the simulator, through the command line.
#![cfg(feature = "app")]

mod common;

use common::{SMALL, Stack, assert_fails, json_of, number, rows, scratch};

#[test]
fn the_rivals_reproduce_their_published_table() -> std::io::Result<()> {
    let Some(folder) = common::shared("loads") else {
        return Ok(());
    };
    let loads = folder
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    // Each load's frame rate and queued time, from frame 100 on, as the table has them.
    let measure = |options: &str| -> Vec<(f64, f64)> {
        let one = |load| {
            let folder = scratch();
            let mut command = Stack::System.inflight(&format!(
                "simulate {options} --json --csv frames.csv --load"
            ));
            json_of(
                &command
                    .arg(load)
                    .current_dir(folder.path())
                    .output()
                    .expect("inflight starts"),
            );
            let rows = rows(&folder.path().join("frames.csv"));
            let queued: f64 = rows[100..]
                .iter()
                .map(|row| row.number("gpu_begin_ms") - row.number("submit_ms"))
                .sum();
            (
                1.0 / (rows[rows.len() - 1].number("gpu_end_ms") - rows[99].number("gpu_end_ms")),
                queued / (rows.len() - 100) as f64,
            )
        };
        loads.iter().map(one).collect()
    };
    let unpaced = measure("");
    let score = |options| {
        let runs = measure(options);
        let worst = runs
            .iter()
            .zip(&unpaced)
            .map(|(run, unpaced)| 100.0 * run.0 / unpaced.0)
            .fold(f64::MAX, f64::min);
        (
            worst,
            runs.iter().map(|run| run.1).sum::<f64>() / runs.len() as f64,
        )
    };
    for (options, throughput, queued_ms) in [
        ("--frames-in-flight 1", 52.5, 0.0),
        ("--frames-in-flight 2", 100.0, 4.03),
        ("--frames-in-flight 3", 100.0, 10.04),
        ("--pacer mesa-anti-lag", 97.7, 1.40),
        ("--pacer latencyflex2", 98.1, 1.92),
        ("--pacer dxvk", 98.9, 0.76),
        ("--pacer dxvk-low-latency", 95.4, 0.18),
    ] {
        let found = score(options);
        assert!(
            (found.0 - throughput).abs() < 0.1 && (found.1 - queued_ms).abs() < 0.015,
            "{options}: {found:?}"
        );
    }
    let ours = score("--mode paced");
    assert!(ours.0 >= 98.5 && ours.1 <= 0.27, "{ours:?}");
    Ok(())
}

#[test]
fn the_simulator_needs_no_driver_and_repeats_itself() -> std::io::Result<()> {
    let run = || {
        Stack::System
            .inflight(
                "simulate --mode paced --cpu-ms 1 --gpu-ms 4 --jitter 20 --refresh 144 --json",
            )
            .env("VK_ICD_FILENAMES", "/no/such/driver.json")
            .output()
    };
    let summary = json_of(&run()?);
    assert_eq!(summary, json_of(&run()?));
    assert_eq!(
        (
            &summary["device"],
            &summary["target"],
            &summary["bottleneck"]
        ),
        (
            &"simulator".into(),
            &"virtual display".into(),
            &"display".into()
        )
    );
    Ok(())
}

#[test]
fn one_command_sets_the_pacers_side_by_side() -> std::io::Result<()> {
    let output = Stack::System
        .inflight("compare --simulate --pacers --cpu-ms 1 --gpu-ms 8")
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    for words in [
        "re-implementation",
        "paced (dxvk)",
        "paced (mesa-anti-lag)",
        "worst throughput",
        "input latency: paced",
    ] {
        assert!(text.contains(words), "{text}");
    }
    Ok(())
}

#[test]
fn a_load_file_runs_once_on_the_simulator_and_on_a_device() -> std::io::Result<()> {
    let folder = scratch();
    let load: String = (0..80).map(|row| format!("{},5;1\r\n", row % 3)).collect();
    std::fs::write(
        folder.path().join("load.csv"),
        format!("\u{feff}cpu_ms;gpu_ms\r\n{load}"),
    )?;
    for command in ["simulate", "run --headless --workload none"] {
        let inflight = |options| {
            let mut command = Stack::System.inflight(&format!("{command} {options}"));
            command.current_dir(folder.path());
            command
        };
        let summary = json_of(&inflight("--load load.csv --csv frames.csv --json").output()?);
        assert_eq!(
            (&summary["warmup_frames"], &summary["frames"]),
            (&30.into(), &50.into())
        );
        for (frame, row) in rows(&folder.path().join("frames.csv")).iter().enumerate() {
            assert!(
                row.number("cpu_ms") >= (frame % 3) as f64 + 0.5 && row.number("gpu_load_ms") > 0.2,
                "{row:?}"
            );
        }
        assert_eq!(
            json_of(&inflight("--load frames.csv --frames 200 --json").output()?)["frames"],
            200,
            "a capture is a load too"
        );

        std::fs::write(folder.path().join("bad.csv"), "cpu_ms,gpu_ms\n1,4\n1,-4\n")?;
        assert_fails(
            &mut inflight("--load bad.csv"),
            2,
            "bad.csv: line 3: column 2 (gpu_ms)",
        );
        assert_fails(&mut inflight("--load missing.csv"), 2, "missing.csv");
        assert_fails(
            &mut inflight("--load load.csv --csv ./load.csv"),
            2,
            "same file",
        );
    }
    Ok(())
}

#[test]
fn a_load_in_parts_is_as_many_submits_and_its_capture_replays_them() -> std::io::Result<()> {
    let folder = scratch();
    let load = format!(
        "cpu_1_ms,gpu_1_ms,cpu_2_ms,gpu_2_ms,cpu_3_ms,gpu_3_ms\n{}",
        "1,3,0.5,3,0,3\n".repeat(60)
    );
    std::fs::write(folder.path().join("load.csv"), load)?;
    for arguments in [
        "run --headless --validate --load load.csv --csv run.csv",
        "simulate --load run.csv --csv replay.csv",
    ] {
        let mut command = Stack::Newer.inflight(&format!("{arguments} --mode paced --json"));
        let summary = json_of(&command.current_dir(folder.path()).output()?);
        let rows = rows(
            &folder
                .path()
                .join(arguments.rsplit(' ').next().unwrap_or_default()),
        );
        for row in &rows {
            let count = |column, word| row.text(column).matches(word).count();
            assert!(
                count("gpu_intervals", "graphics") >= 3 && count("phases", "submit") >= 3,
                "{row:?}"
            );
            let first_ms = row
                .text("gpu_intervals")
                .split(' ')
                .nth(2)
                .and_then(|ms| ms.parse().ok());
            assert!(
                row.number("cpu_ms") >= 1.5 && row.known("gpu_load_ms") > first_ms,
                "{row:?}"
            );
        }
        assert!(
            rows.len() == 60 && number(&summary["mean_pace_wait_ms"]) > 0.0,
            "{summary}"
        );
    }
    Ok(())
}

#[test]
fn noisy_games_keep_their_rate_and_lose_their_queue() {
    let Some(folder) = common::shared("cases/pacer") else {
        return;
    };
    for (name, most_queued_ms) in [
        ("game-1", 1.56),
        ("game-2-parts", 1.9),
        ("game-1-together", 0.35),
    ] {
        let mut command =
            Stack::System.inflight("compare --simulate --modes fences,paced --json --load");
        let output = command.arg(folder.join(format!("{name}.csv"))).output();
        let paced = &json_of(&output.expect("inflight starts"))[1];
        let (throughput, queued_ms) = (
            number(&paced["throughput"]),
            number(&paced["queued_ms"]["mean"]),
        );
        assert!(
            throughput > 0.988 && queued_ms < most_queued_ms,
            "{name}: {queued_ms} ms at {throughput}"
        );
    }
}

#[test]
fn every_pacer_waits_on_a_real_device_and_changes_nothing_else() {
    let work = format!("--cpu-ms 1 --gpu-ms 12 --frames 20 {SMALL}");
    let runs = Stack::Newer.json(&format!(
        "compare --pacers --modes fences,paced,late-latch --repeats 1 {work} --validate"
    ));
    let runs = runs.as_array().expect("an array of runs");
    assert_eq!(runs.len(), 11);
    for run in &runs[1..] {
        assert_eq!(
            (&run["checksum"], &run["stale_uniform_reads"]),
            (&runs[0]["checksum"], &0.into())
        );
        assert!(number(&run["mean_pace_wait_ms"]) > 0.0, "{run}");
    }
    assert!(
        number(&runs[6]["input_latency_ms"]["mean"])
            <= number(&runs[6]["latency_ms"]["mean"]) - 1.0,
        "{}",
        runs[6]
    );

    let uncalibrated = Stack::System.json(&format!(
        "run --headless --mode paced {work} --disable calibrated_timestamps"
    ));
    assert!(number(&uncalibrated["mean_pace_wait_ms"]) > 0.0);
}

#[test]
fn the_virtual_display_shows_each_frame_on_a_later_refresh() {
    let folder = scratch();
    let path = folder.path().join("frames.csv");
    for (mode, images) in [
        ("fences", 2),
        ("per-image", 4),
        ("paced", 3),
        ("late-latch", 2),
    ] {
        let options = format!(
            "--mode {mode} --images {images} --refresh 100 --frames 20 --gpu-ms 1 {SMALL} --validate"
        );
        let summary = Stack::Newer.json(&format!(
            "run --headless {options} --csv {}",
            path.display()
        ));
        assert!(
            summary["missed_refreshes"].is_number() && summary["display_latency_ms"].is_object()
        );
        let rows = rows(&path);
        for (frame, row) in rows.iter().enumerate().skip(images) {
            let displayed = |frame: usize| rows[frame].number("displayed_ms");
            assert_eq!(displayed(frame) % 10.0, 0.0);
            assert!(
                displayed(frame) > displayed(frame - 1)
                    && displayed(frame) >= row.number("gpu_end_ms"),
                "{row:?}"
            );
            assert!(
                row.number("compose_begin_ms") >= displayed(frame + 1 - images),
                "drawn while on display: {row:?}"
            );
            if mode == "per-image" {
                assert_eq!(row.text("slot"), row.text("image"));
                assert!(
                    row.number("start_ms") >= displayed(frame + 1 - images) - 1e-3,
                    "begun before its acquire: {row:?}"
                );
            }
        }
    }
}

#[test]
fn a_cap_is_never_exceeded() {
    let runs = Stack::System
        .json("compare --fps-cap 200 --cpu-ms 0 --workload none --frames 40 --repeats 1");
    for run in runs.as_array().expect("an array of runs") {
        // A late frame before the measured ones may take up to one period away from them.
        assert!(
            number(&run["wall_ms"]) >= 38.0 * 5.0 && number(&run["mean_pace_wait_ms"]) > 0.0,
            "{run}"
        );
    }
}
