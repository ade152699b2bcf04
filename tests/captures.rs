//! Captures, `analyze`, what-if loads and output files, through the command line.
#![cfg(feature = "app")]

mod common;

use common::display::Xvfb;
use common::{
    Row, Running, SMALL, Stack, assert_fails, eventually, json_of, number, rows, scratch,
};
use serde_json::Value;
use std::fs;
use std::io::Result;
use std::path::Path;
use std::process::Command;

fn inflight(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Stack::System.inflight(arguments);
    command.current_dir(folder);
    command
}

fn json(folder: impl AsRef<Path>, arguments: &str) -> Value {
    json_of(
        &inflight(folder, arguments)
            .arg("--json")
            .output()
            .expect("inflight starts"),
    )
}

fn text(folder: impl AsRef<Path>, arguments: &str) -> String {
    let output = inflight(folder, arguments)
        .output()
        .expect("inflight starts");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

/// Every key of `run` has the same value in `analyzed`, but for the rounding of a capture's times.
fn assert_same(path: &str, run: &Value, analyzed: &Value) {
    match run {
        Value::Object(keys) => keys
            .iter()
            .for_each(|(key, value)| assert_same(&format!("{path}.{key}"), value, &analyzed[key])),
        Value::Array(items) if items.len() == list(analyzed).len() => {
            items
                .iter()
                .zip(list(analyzed))
                .for_each(|(own, other)| assert_same(path, own, other));
        }
        Value::Number(_) if analyzed.is_number() => {
            let (own, other) = (number(run), number(analyzed));
            assert!(
                (own - other).abs() <= 1e-5 + own.abs() * 1e-3,
                "{path}: {own}, then {other}"
            );
        }
        _ => assert_eq!(run, analyzed, "{path}"),
    }
}

#[test]
fn analyze_gives_the_summary_of_the_run_that_made_the_capture() -> Result<()> {
    let folder = scratch();
    fs::write(
        folder.path().join("load.csv"),
        "cpu_ms,gpu_ms\n1,0.5\n0.25,1\n",
    )?;
    for command in [
        "simulate --mode late-latch --jitter 40 --refresh 144",
        &format!("run --headless {SMALL} --mode paced --refresh 500 --steps 2 --frames 40"),
        &format!("run --headless {SMALL} --mode async-compute --load load.csv --frames 40"),
        "run --headless --workload none --disable calibrated_timestamps --frames 40",
    ] {
        let run = json(&folder, &format!("{command} --csv frames.csv"));
        let analyzed = json(&folder, "analyze frames.csv");
        assert_eq!(
            (list(&analyzed).len(), &analyzed[0]["source"]),
            (1, &"frames.csv".into())
        );
        assert_same(command, &run, &analyzed[0]);
    }
    let run = text(&folder, "simulate --jitter 30 --csv frames.csv");
    assert!(text(&folder, "analyze frames.csv").contains(&run));
    Ok(())
}

/// Each file stands beside the summary that its run printed. Neither may ever be made anew.
#[test]
fn captures_of_every_released_format_open_whole() -> Result<()> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    for (name, version, unrecorded) in [
        (
            "unversioned",
            0,
            &["device", "resolution", "size", "budget_spent"][..],
        ),
        ("version-1", 1, &[]),
    ] {
        let mut run: Value = serde_json::from_slice(&fs::read(data.join(format!("{name}.json")))?)?;
        run.as_object_mut()
            .expect("a summary")
            // The figures stay, but a later release may word its verdict better.
            .retain(|key, _| key != "verdict" && !unrecorded.contains(&key.as_str()));
        let analyzed = json(&data, &format!("analyze {name}.csv"));
        assert_eq!(analyzed[0]["format_version"], version);
        assert_same(name, &run, &analyzed[0]);
        let replayed = json(&data, &format!("simulate --load {name}.csv"));
        let frames =
            |summary: &Value| number(&summary["frames"]) + number(&summary["warmup_frames"]);
        assert_eq!(frames(&replayed), frames(&run));
    }
    Ok(())
}

#[test]
fn real_captures_give_their_known_figures() {
    let Some(folder) = common::shared("captures") else {
        return;
    };
    for (file, frames, figures) in [
        (
            "capframex/PresentMonTestOutputFilename.csv",
            1171,
            "76.8 29.5 12.5",
        ),
        ("capframex/InvalidColumnFile.csv", 1171, "76.8 29.5 12.5"),
        (
            "capframex/CapFrameXFileWithHeader.csv",
            7285,
            "286.3 248.6 258.5",
        ),
        ("capframex/ShortFile.csv", 5, "60.0"),
        ("mangohud/vkcube-0.6.8.csv", 251, "86.9 20.9"),
    ] {
        let found = &json(&folder, &format!("analyze {file}"))[0];
        assert_eq!(found["frames"], frames, "{file}");
        for (key, figure) in ["fps", "one_percent_low_fps", "one_percent_of_time_low_fps"]
            .iter()
            .zip(figures.split(' '))
        {
            assert_eq!(
                format!("{:.1}", number(&found[key])),
                figure,
                "{file}: {key}"
            );
        }
    }
    assert_fails(
        &mut inflight(&folder, "analyze mangohud/vkcube-0.6.8_summary.csv"),
        2,
        "holds no frames",
    );
}

#[test]
fn presentmons_column_sets_agree_on_real_recordings() -> Result<()> {
    let Some(folder) = common::shared("captures") else {
        return Ok(());
    };
    let scratch = scratch();
    for set in ["", "_v1", "_v2"] {
        let found = json(
            &folder,
            &format!("analyze presentmon/test_case_4{set}.csv --process 9620"),
        );
        assert_eq!(found[0]["bottleneck"], "display", "{set}");
    }
    for (case, chains) in [(1, 4), (2, 4), (4, 5)] {
        let file = |set: &str| folder.join(format!("presentmon/test_case_{case}{set}.csv"));
        let analyze = |text: String| -> Result<Value> {
            fs::write(scratch.path().join("frames.csv"), text)?;
            Ok(json(&scratch, "analyze frames.csv"))
        };
        let (current, v1, v2) = (
            fs::read_to_string(file(""))?,
            fs::read_to_string(file("_v1"))?,
            fs::read_to_string(file("_v2"))?,
        );
        // v1 has some rows more, whose time of present is in no row of the current set.
        let is_shared = |line: &&str| {
            line.contains("Dropped")
                || line
                    .rsplit(',')
                    .next()
                    .is_some_and(|time| current.contains(&format!("Application,{time},")))
        };
        let v1 = analyze(v1.lines().filter(is_shared).collect::<Vec<_>>().join("\n"))?;
        // v2 has no interval for each swapchain's first row, and lacks one frame's display time.
        let mut seen = std::collections::HashSet::new();
        let without_first = current.lines().map(|line| {
            let mut cells: Vec<_> = line.split(',').collect();
            if seen.insert((cells[1], cells[2])) && cells[1] != "ProcessID" {
                cells[11] = "NA";
            }
            cells.join(",") + "\n"
        });
        let like_v2 = analyze(without_first.collect())?;
        let pairs = [
            (
                analyze(current.clone())?,
                v1,
                "frames fps one_percent_low_fps frame_ms gpu_ms in_present_ms dropped bottleneck",
            ),
            (
                like_v2,
                analyze(v2)?,
                "frames fps one_percent_low_fps frame_ms gpu_ms cpu_busy_ms in_present_ms bottleneck",
            ),
        ];
        for (expected, found, keys) in pairs {
            assert_eq!(
                (list(&expected).len(), list(&found).len()),
                (chains, chains)
            );
            for own in list(&expected) {
                let is_same = |other: &&Value| {
                    ["application", "process_id", "swapchain"]
                        .iter()
                        .all(|key| own[key] == other[key])
                };
                let other = list(&found)
                    .iter()
                    .find(is_same)
                    .expect("the same swapchain");
                keys.split(' ').for_each(|key| {
                    assert_same(&format!("case {case}: {key}"), &own[key], &other[key])
                });
            }
        }
    }
    Ok(())
}

#[test]
fn settings_and_files_stand_side_by_side_with_their_differences() {
    let folder = scratch();
    json(
        &folder,
        "compare --simulate --modes wait-idle,fences --cpu-ms 4 --gpu-ms 4 --csv a.csv --presentmon b.csv",
    );
    let found = json(&folder, "analyze a.csv b.csv");
    let rates: Vec<_> = list(&found)
        .iter()
        .map(|series| {
            (
                number(&series["fps"]),
                series["differences"]["fps"].as_f64(),
            )
        })
        .collect();
    assert_eq!(
        rates,
        [
            (125.0, None),
            (250.0, Some(1.0)),
            (125.0, Some(0.0)),
            (250.0, Some(1.0))
        ]
    );
    assert!(found[3]["differences"]["latency_ms"].is_null() && found[3]["mode"].is_null());
    let text = text(&folder, "analyze a.csv");
    assert!(
        text.contains("2.0x") && text.contains("Highest frame rate: [2] fences"),
        "{text}"
    );
}

#[test]
fn a_capture_converts_to_the_trace_that_its_run_would_have_written() -> Result<()> {
    let folder = scratch();
    json(
        &folder,
        "simulate --refresh 125 --csv a.csv --trace run.json --presentmon run.csv",
    );
    json(
        &folder,
        "analyze a.csv --trace later.json --presentmon later.csv",
    );
    for kind in ["json", "csv"] {
        let read = |name: &str| fs::read_to_string(folder.path().join(name).with_extension(kind));
        assert_eq!(read("run")?, read("later")?);
    }
    assert_fails(
        &mut inflight(&folder, "analyze run.csv --trace b.json"),
        2,
        "inflight's own",
    );
    Ok(())
}

#[test]
fn each_load_is_a_swapchain_of_its_own() -> Result<()> {
    let folder = scratch();
    for (name, row) in [("light.csv", "1,4\n"), ("heavy.csv", "1,8\n")] {
        fs::write(
            folder.path().join(name),
            format!("cpu_ms,gpu_ms\n{}", row.repeat(80)),
        )?;
    }
    json(
        &folder,
        "compare --simulate --modes fences --load light.csv heavy.csv --csv a.csv --presentmon run.csv",
    );
    json(&folder, "analyze a.csv --presentmon later.csv");
    for name in ["run.csv", "later.csv"] {
        let found = json(&folder, &format!("analyze {name}"));
        let rates: Vec<_> = list(&found)
            .iter()
            .map(|series| number(&series["fps"]))
            .collect();
        assert_eq!(rates, [250.0, 125.0], "{name}");
    }
    Ok(())
}

#[test]
fn the_same_frames_keep_the_gpu_as_busy_in_either_format() {
    let folder = scratch();
    json(
        &folder,
        &format!(
            "run --headless {SMALL} --mode wait-idle --frames 20 --csv a.csv --presentmon b.csv"
        ),
    );
    let found = json(&folder, "analyze a.csv b.csv");
    let differences = &found[1]["differences"];
    assert!(number(&found[0]["compose_ms"]["mean"]) > 0.0 && differences["gpu_ms"].is_null());
    assert!(
        number(&differences["gpu_busy_ms"]).abs() < 0.01,
        "{differences}"
    );
}

#[test]
fn a_games_capture_is_replayed_with_what_was_assumed() -> Result<()> {
    let folder = scratch();
    let game = format!(
        "MsBetweenPresents,MsCPUBusy,MsGPUBusy\n{}",
        "4,2,4\n".repeat(300)
    );
    fs::write(folder.path().join("game.csv"), game)?;
    let latency = |options| {
        number(&json(&folder, &format!("simulate --load game.csv {options}"))["latency_ms"]["p50"])
    };
    assert_eq!(
        (latency(""), latency("--mode wait-idle --cpu-share 50")),
        (8.0, 5.0)
    );
    assert!(latency("--mode paced") < 6.5);
    for command in [
        "simulate",
        "compare --simulate",
        "run --headless --workload none --frames 1",
    ] {
        assert!(text(&folder, &format!("{command} --load game.csv")).contains("includes waits"));
        let run = json(
            &folder,
            &format!("{command} --load game.csv --cpu-share 20 --csv a.csv"),
        );
        let notes = &run.get(0).unwrap_or(&run)["notes"];
        assert!(notes.to_string().contains("20%"));
        assert_eq!(&json(&folder, "analyze a.csv")[0]["notes"], notes);
    }
    fs::write(folder.path().join("old.csv"), "MsBetweenPresents\n4\n")?;
    assert_fails(
        &mut inflight(&folder, "simulate --load old.csv"),
        2,
        "no column MsCPUBusy",
    );
    Ok(())
}

#[test]
fn a_replay_whose_cpu_times_include_waits_gives_a_range_and_no_ranking() -> Result<()> {
    let folder = scratch();
    let game = format!(
        "MsBetweenPresents,MsCPUBusy,MsGPUBusy\n{}",
        "6,6,6\n".repeat(300)
    );
    fs::write(folder.path().join("game.csv"), game)?;
    let compare = "compare --modes fences,paced --load game.csv";
    let found = json(&folder, &format!("{compare} --simulate"));
    let latency = |summary: &Value| number(&summary["latency_ms"]["p50"]).round();
    let ends = |run: &Value| (latency(&run["without_cpu_work"]), latency(run));
    assert_eq!(
        [ends(&found[0]), ends(&found[1])],
        [(12.0, 12.0), (6.0, 12.0)]
    );
    for (options, words) in [
        ("--simulate", "paced: frame rate"),
        ("--frames 2 --repeats 1", "cannot rank the modes"),
        (
            "--simulate --frames-in-flight 1,2",
            "no setting can be recommended",
        ),
        ("--simulate --cpu-share 25", "Least input latency: paced"),
        ("--simulate --cpu-share 100", "No difference"),
    ] {
        let text = text(&folder, &format!("{compare} {options}"));
        assert!(text.contains(words), "{text}");
    }
    assert!(text(&folder, "simulate --mode paced --load game.csv").contains(" to 12.0 ms"));
    Ok(())
}

#[test]
fn what_the_screen_showed_leads_and_is_the_same_in_either_format() -> Result<()> {
    let folder = scratch();
    // The queue hides the long frame from the screen.
    let load = format!("cpu_ms,gpu_ms\n{}38,5\n", "5,5\n".repeat(39));
    fs::write(folder.path().join("load.csv"), load)?;
    let simulate = "simulate --refresh 50 --frames 200 --load load.csv";
    let run = json(
        &folder,
        &format!("{simulate} --csv a.csv --presentmon b.csv"),
    );
    for found in list(&json(&folder, "analyze a.csv b.csv"))
        .iter()
        .chain([&run])
    {
        let displayed = &found["displayed"];
        let figures = ["fps", "one_percent_low_fps", "hitch_count"]
            .map(|key| number(&displayed[key]).round());
        assert_eq!(figures, [50.0, 50.0, 0.0]);
        assert_eq!(number(&displayed["frame_ms"]["max"]).round(), 20.0);
        assert_eq!(found["bottleneck"], "display");
    }
    assert_eq!(run["hitch_count"], 5);
    let printed = text(&folder, simulate);
    assert!(
        printed.contains("50.0 fps displayed, 1% low 50.0 fps") && !printed.contains("itches"),
        "{printed}"
    );
    assert!(text(&folder, "analyze a.csv b.csv").contains("The displayed 1% low ties"));
    let compared = text(
        &folder,
        "compare --simulate --refresh 50 --cpu-ms 1 --gpu-ms 4",
    );
    assert!(compared.contains("Least display latency: "), "{compared}");
    assert!(json(&folder, "simulate")["displayed"].is_null());
    Ok(())
}

#[test]
fn a_bad_file_gets_exit_2_with_its_name_and_line() -> Result<()> {
    let folder = scratch();
    fs::write(
        folder.path().join("bad.csv"),
        "MsBetweenPresents\n4\nslow\n4\n",
    )?;
    fs::File::create(folder.path().join("huge.csv"))?.set_len(65 << 30)?;
    for (file, message) in [
        ("bad.csv", "bad.csv: line 3: column 1 (MsBetweenPresents)"),
        ("huge.csv", "larger than 64 GiB"),
        ("/dev/zero", "line 1: it is longer than 256 KiB"),
        ("missing.csv", "missing.csv"),
        (".", "directory"),
    ] {
        assert_fails(
            &mut inflight(&folder, &format!("analyze {file} --report a.html")),
            2,
            message,
        );
    }
    assert_eq!(folder.path().read_dir()?.count(), 2);
    Ok(())
}

#[test]
fn an_output_is_checked_first_and_never_takes_an_inputs_place() -> Result<()> {
    let folder = scratch();
    json(&folder, "simulate --csv in.csv");
    std::os::unix::fs::symlink("in.csv", folder.path().join("link.csv"))?;
    let before = fs::read(folder.path().join("in.csv"))?;
    for command in [
        "analyze in.csv",
        "simulate --seconds 9999 --load in.csv",
        "run --headless --seconds 9999 --load in.csv",
    ] {
        for option in ["--report", "--trace", "--presentmon"] {
            for (path, message) in [("link.csv", "same file"), ("none/a", "cannot write")] {
                assert_fails(
                    &mut inflight(&folder, &format!("{command} {option} {path}")),
                    2,
                    message,
                );
            }
        }
        assert_fails(
            &mut inflight(&folder, &format!("{command} --trace a --report ./a")),
            2,
            "same file",
        );
    }
    assert_eq!(fs::read(folder.path().join("in.csv"))?, before);
    assert_eq!(folder.path().read_dir()?.count(), 2);
    Ok(())
}

#[test]
fn no_file_gets_two_streams() -> Result<()> {
    let folder = scratch();
    let path = |name| folder.path().join(name);
    fs::write(path("a.csv"), "earlier")?;
    fs::write(path("empty"), "")?;
    fs::hard_link(path("empty"), path("link"))?;
    for outputs in [
        "--csv a.csv --trace a.partial.csv",
        "--trace a.csv --csv a.partial.csv",
        "--csv empty --trace link",
    ] {
        assert_fails(
            &mut inflight(&folder, &format!("simulate {outputs}")),
            2,
            "same file",
        );
    }
    for (name, output) in [
        ("a.csv", "/dev/stdout"),
        ("a.csv", "a.csv"),
        ("empty", "/dev/stdout"),
    ] {
        let log = fs::File::options().append(true).open(path(name))?;
        assert_fails(
            inflight(&folder, &format!("simulate --csv {output}")).stdout(log),
            2,
            "standard output",
        );
    }
    assert_eq!(fs::read_to_string(path("a.csv"))?, "earlier");
    assert_eq!(folder.path().read_dir()?.count(), 3);
    Ok(())
}

#[test]
fn a_report_that_fails_does_not_cost_the_whole_capture() -> Result<()> {
    let folder = scratch();
    fs::write(folder.path().join("a.csv"), "earlier")?;
    let output = inflight(&folder, "simulate --csv a.csv --report /dev/full").output()?;
    assert_eq!(
        (
            output.status.code(),
            rows(&folder.path().join("a.csv")).len()
        ),
        (Some(1), 630)
    );
    Ok(())
}

#[test]
fn an_interrupted_run_leaves_the_earlier_screenshot() -> Result<()> {
    let folder = scratch();
    let path = |name| folder.path().join(name);
    fs::write(path("a.png"), "earlier")?;
    let arguments = format!("run --headless {SMALL} --seconds 600 --csv a.csv --screenshot a.png");
    let mut program = Running::start(&mut inflight(&folder, &arguments));
    eventually("some frames", || {
        (rows(&path("a.csv")).len() > 3).then_some(())
    });
    program.signal("INT");
    assert_eq!(program.finish().0, Some(1));
    assert_eq!(fs::read(path("a.png"))?, b"earlier");
    assert!(fs::read(path("a.partial.png"))?.starts_with(b"\x89PNG"));
    Ok(())
}

#[test]
fn a_run_that_does_not_end_well_leaves_the_earlier_file_and_its_own() -> Result<()> {
    for signal in ["INT", "KILL"] {
        let folder = scratch();
        let path = |name| folder.path().join(name);
        fs::write(path("a.csv"), "earlier")?;
        let arguments = "run --headless --workload none --cpu-ms 1 --seconds 600 --csv a.csv";
        let mut program = Running::start(&mut inflight(&folder, arguments));
        eventually("some frames", || {
            (rows(&path("a.partial.csv")).len() > 40).then_some(())
        });
        program.signal(signal);
        assert_ne!(program.finish().0, Some(0));
        assert_eq!(fs::read_to_string(path("a.csv"))?, "earlier");
        assert!(number(&json(&folder, "analyze a.partial.csv")[0]["frames"]) > 10.0);

        json(&folder, "simulate --csv a.csv");
        assert_eq!(
            (
                rows(&path("a.csv")).len(),
                folder.path().read_dir()?.count()
            ),
            (630, 2)
        );
    }
    Ok(())
}

#[test]
fn a_second_run_is_refused_the_name_that_the_first_is_writing() -> Result<()> {
    for (earlier, growing) in [(None, "a.csv"), (Some("earlier"), "a.partial.csv")] {
        let folder = scratch();
        let path = |name| folder.path().join(name);
        earlier.map_or(Ok(()), |text| fs::write(path("a.csv"), text))?;
        std::os::unix::fs::symlink("a.html", path("link.html"))?;
        let arguments =
            "run --headless --workload none --cpu-ms 1 --seconds 600 --csv a.csv --report a.html";
        let mut first = Running::start(&mut inflight(&folder, arguments));
        eventually("some frames", || {
            (rows(&path(growing)).len() > 3).then_some(())
        });
        for output in [
            "--csv ./a.csv",
            &format!("--trace {growing}"),
            "--report link.html",
        ] {
            let mut second = inflight(&folder, &format!("simulate {output}"));
            assert_fails(&mut second, 2, "another run of inflight is writing");
        }
        json(&folder, "simulate --csv b.csv");
        first.signal("INT");
        assert_eq!(first.finish().0, Some(1));
        assert_eq!(
            json(&folder, &format!("analyze {growing}"))[0]["workload"],
            "none"
        );
        json(&folder, "simulate --csv a.csv");
        let hidden = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        assert!(
            !folder
                .path()
                .read_dir()?
                .flatten()
                .any(|entry| hidden(&entry))
        );
    }
    Ok(())
}

#[test]
fn no_row_is_dropped_at_the_highest_rate() -> Result<()> {
    let folder = scratch();
    json(
        &folder,
        "run --headless --workload none --frames-in-flight 4 --frames 20000 --csv a.csv",
    );
    let text = fs::read_to_string(folder.path().join("a.csv"))?;
    let frames = text
        .lines()
        .filter_map(|line| line.split(',').next()?.parse::<u32>().ok());
    assert!(frames.eq(0..20_030));
    Ok(())
}

#[test]
fn mangohud_and_our_window_agree_on_the_frame_rate() -> Result<()> {
    let (x, folder) = (Xvfb::start(), scratch());
    let settings = "no_display,autostart_log=1,log_duration=3,log_interval=0,output_folder=.";
    let mut command = inflight(
        &folder,
        &format!("run {SMALL} --cpu-ms 0 --fps-cap 30 --csv ours.csv"),
    );
    let _program = Running::start(
        command
            .env("DISPLAY", &x.display)
            .stderr(std::process::Stdio::null())
            .env("MANGOHUD", "1")
            .env("MANGOHUD_CONFIG", settings),
    );
    // MangoHud writes its summary last.
    let log = eventually("MangoHud's log", || {
        let mut names = folder
            .path()
            .read_dir()
            .ok()?
            .flatten()
            .map(|entry| entry.file_name());
        names
            .find_map(|name| Some(name.to_str()?.strip_suffix("_summary.csv")?.to_owned() + ".csv"))
    });
    let theirs = json(&folder, &format!("analyze {log}"))[0].clone();
    assert_eq!(
        (&theirs["format"], &theirs["sampled"]),
        (&"mangohud".into(), &false.into())
    );

    // Its log covers some of our frames: those whose times are most like its own.
    let log = fs::read_to_string(folder.path().join(log))?;
    let times = log
        .lines()
        .filter_map(|line| line.split(',').next()?.parse::<f64>().ok());
    let times: Vec<_> = times.map(|fps| 1e3 / fps).collect();
    let seen = rows(&folder.path().join("ours.csv")).len();
    let ours = eventually("our last rows", || {
        Some(rows(&folder.path().join("ours.csv"))).filter(|rows| rows.len() > seen + 9)
    });
    // MangoHud reads its clock somewhere between our call of present and its return.
    let called = |row: &Row| {
        ["submit_ms", "submit_cpu_ms", "compose_cpu_ms"]
            .map(|column| row.number(column))
            .iter()
            .sum::<f64>()
    };
    let presents: Vec<_> = ours
        .iter()
        .map(|row| (called(row), row.number("presented_ms")))
        .collect();
    let misfit = |span: &&[(f64, f64)]| -> f64 {
        (span.windows(2).zip(&times))
            .map(|(pair, ms)| (pair[1].0 - pair[0].0 - ms).abs())
            .sum()
    };
    let span = presents
        .windows(times.len() + 1)
        .min_by(|a, b| misfit(a).total_cmp(&misfit(b)));
    let Some(&[first, .., last]) = span else {
        panic!("we have fewer frames than MangoHud")
    };
    let [least, most] =
        [last.1 - first.0, last.0 - first.1].map(|ms| 1e3 * times.len() as f64 / ms);
    let their_fps = number(&theirs["fps"]);
    assert!(
        (0.99 * least..1.01 * most).contains(&their_fps),
        "{their_fps} against our {least} to {most}"
    );
    Ok(())
}
