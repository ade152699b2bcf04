//! The output fails or a signal arrives. The end is clear, and every finished row is kept.

use crate::common::faults::{Faulty, Trial};
use crate::common::{Running, SMALL, Stack, eventually, number, rows, scratch};
use crate::for_each;
use std::io::Read;
use std::process::Stdio;

const ENDLESS: [&str; 3] = [
    "run --headless --seconds 600 --cpu-ms 1 --resolution 64x48 --size 300",
    "compare --seconds 600 --cpu-ms 1 --resolution 64x48 --size 300",
    "simulate --frames 1000000000",
];

/// The exit code and the messages.
fn end_of(mut program: Running) -> (Option<i32>, String) {
    let status = eventually("the end", || program.0.try_wait().ok()?);
    let (mut errors, pipe) = (String::new(), program.0.stderr.as_mut());
    pipe.map(|pipe| pipe.read_to_string(&mut errors));
    (status.code(), errors)
}

fn assert_ends_with(program: Running, cause: &str) {
    let (code, errors) = end_of(program);
    let clear = errors.contains("error: ") && errors.contains(cause);
    assert!(code == Some(1) && clear, "{code:?}: {errors}");
}

#[test]
fn a_disk_that_fills_ends_the_run_and_keeps_the_rows_before() {
    for_each(ENDLESS, |arguments| {
        let folder = scratch();
        // A limit on the size of files fails a write as a full disk does.
        let script = format!("ulimit -f 200; exec \"$0\" {arguments} --csv f.csv");
        let mut command = Stack::System.command("sh", "-c");
        command.args([&script, env!("CARGO_BIN_EXE_inflight")]);
        command.current_dir(folder.path()).stderr(Stdio::piped());
        assert_ends_with(Running::start(&mut command), "File too large");
        let rows = rows(&folder.path().join("f.csv"));
        let mut frames = rows.iter().map(|row| row.number("frame")).enumerate();
        assert!(rows.len() > 100 && frames.all(|(row, frame)| row as f64 == frame));
    });
}

#[test]
fn a_full_disk_is_named_for_every_output() {
    let outputs = ["csv", "trace", "presentmon", "report", "screenshot"];
    for_each(outputs, |output| {
        let arguments = format!("run --headless --frames 5 {SMALL} --{output} /dev/full");
        let mut command = Stack::System.inflight(&arguments);
        let program = Running::start(command.stderr(Stdio::piped()));
        assert_ends_with(program, "No space left");
    });
}

#[test]
fn a_capture_whose_reader_leaves_ends_the_run() {
    for_each(ENDLESS, |arguments| {
        let mut command = Stack::System.inflight(&format!("{arguments} --csv /dev/stdout"));
        let mut program = Running::start(command.stderr(Stdio::piped()));
        let pipe = program.0.stdout.take();
        assert!(pipe.is_some_and(|mut pipe| pipe.read_exact(&mut [0; 5000]).is_ok()));
        assert_ends_with(program, "Broken pipe");
    });
}

#[test]
fn a_pipe_that_nobody_reads_does_not_hold_the_user() {
    for_each([false, true], |is_opened| {
        let faulty = Faulty::new("");
        let pipe = faulty.path("pipe");
        let made = std::process::Command::new("mkfifo").arg(&pipe).status();
        assert!(made.is_ok_and(|status| status.success()));
        let _reader = is_opened.then(|| std::fs::File::options().read(true).write(true).open(pipe));
        let arguments = format!("{} --trace pipe", ENDLESS[0]);
        let mut trial = faulty.start(Stack::System, &arguments, &[]);
        let submits = |trial: &Trial| trial.faulty.report()["calls"]["vkQueueSubmit"].as_u64();
        trial.until("a full pipe", |trial| {
            submits(trial).filter(|&count| count > 1000)
        });
        trial.program.signal("TERM");
        let ended = trial.finish();
        ended.assert_failed("nothing is reading the pipe");
        assert!(
            ended.rows.len() > 300 && ended.summary["fps"].is_number(),
            "{ended}"
        );
    });
}

#[test]
fn closed_pipes_lose_no_row_and_cause_no_panic() -> std::io::Result<()> {
    let folder = scratch();
    // The present mode makes it print a note first.
    let arguments = format!("run --headless --frames 5 {SMALL} --csv f.csv --present-mode fifo");
    for arguments in [&arguments, "devices", "simulate", "study"] {
        let (_, closed) = std::io::pipe()?;
        let mut command = Stack::System.inflight(arguments);
        command.stdout(closed.try_clone()?).stderr(closed);
        let status = command.current_dir(folder.path()).status()?;
        assert_eq!(status.code(), Some(1), "{arguments}");
    }
    assert_eq!(rows(&folder.path().join("f.csv")).len(), 35);
    Ok(())
}

#[test]
fn a_signal_or_a_lost_device_leaves_every_file_whole() {
    for_each(["INT", "TERM", "HUP", "lost"], |ending| {
        let arguments = format!("{} --trace trace.json", ENDLESS[0]);
        let mut trial = Faulty::new("").start(Stack::System, &arguments, &[]);
        trial.until("frames", |trial| (trial.rows().len() > 40).then_some(()));
        let trace = std::fs::File::open(trial.faulty.path("trace.json")).expect("a trace");
        match ending {
            "lost" => trial.faulty.write("plan", "vkQueueSubmit:device-lost@1"),
            signal => trial.program.signal(signal),
        }
        let ended = trial.finish();
        ended.assert_nothing_leaked();
        let trace = serde_json::from_reader::<_, serde_json::Value>(std::io::BufReader::new(trace));
        assert!(trace.is_ok(), "{trace:?}: {ended}");
        ended.assert_failed(if ending == "lost" {
            "lost"
        } else {
            "interrupted"
        });
        let frames = number(&ended.summary["frames"]) + number(&ended.summary["warmup_frames"]);
        assert_eq!(ended.rows.len() as f64, frames, "{ended}");
    });
}

#[test]
fn a_killed_capture_opens_and_lacks_under_a_second() {
    // Frames are counted by their submits, of which this workload has one each.
    let arguments = "run --headless --seconds 600 --workload none --fps-cap 30";
    let mut trial = Faulty::new("").start(Stack::System, arguments, &[]);
    let submits = |trial: &Trial| trial.faulty.report()["calls"]["vkQueueSubmit"].as_u64();
    trial.until("frames", |trial| submits(trial).filter(|&count| count > 60));
    trial.program.signal("KILL");
    assert_eq!(trial.program.finish().0, None);
    let lacking = submits(&trial).unwrap_or(0) as f64 - trial.rows().len() as f64;
    println!("the capture lacks at most {lacking} frames at 30 fps");
    assert!(lacking < 30.0, "{lacking} frames");
    let capture = trial.faulty.path("frames.csv");
    let summary = &Stack::System.json(&format!("analyze {}", capture.display()))[0];
    let frames = number(&summary["frames"]) + number(&summary["warmup_frames"]);
    assert_eq!(frames, trial.rows().len() as f64);
}
