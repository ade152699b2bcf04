//! Every workload under every mode, as a user runs them. Their results are checked against the
//! CPU in `src/workloads/tests.rs`.
#![cfg(feature = "app")]

mod common;

use common::{Stack, assert_fails, number, picture, scratch};
use serde_json::Value;

const WORKLOADS: [(&str, u32); 4] = [
    ("saxpy", 1001),
    ("fft", 32),
    ("histogram", 9001),
    ("stream", 1500),
];
const TINY: &str = "--resolution 64x48 --cpu-ms 0 --frames 3 --repeats 1 --validate";

fn correct(runs: &Value) -> Vec<&Value> {
    let runs = runs.as_array().expect("an array of runs");
    runs.iter()
        .filter(|run| run["mode"] != "shared-uniform")
        .collect()
}

#[test]
fn each_validates_and_has_one_checksum_in_every_correct_mode() {
    for (workload, size) in WORKLOADS.into_iter().chain([("particles", 300)]) {
        let work = format!("compare --workload {workload} --size {size} --steps 2 {TINY}");
        let expected = Stack::System.json(&format!("{work} --modes fences"))[0]["checksum"].clone();
        assert!(expected.is_string());
        for (stack, options, modes) in [
            (Stack::Newer, "--frames-in-flight 4 --images 5", 7),
            (Stack::System, "--frames-in-flight 1", 7),
            (
                Stack::System,
                "--disable timeline_semaphore,calibrated_timestamps",
                5,
            ),
        ] {
            let runs = stack.json(&format!("{work} {options}"));
            assert_eq!(correct(&runs).len(), modes);
            for run in correct(&runs) {
                // Two drivers may round differently.
                let first = if matches!(stack, Stack::System) {
                    &expected
                } else {
                    &runs[0]["checksum"]
                };
                assert_eq!(&run["checksum"], first, "{run}");
                assert_eq!(
                    (&run["validation_errors"], &run["stale_uniform_reads"]),
                    (&0.into(), &0.into()),
                    "{run}"
                );
                assert_eq!(run["size"], size);
            }
        }
        let longer = Stack::System
            .json(&format!("{work} --modes fences").replace("--frames 3", "--frames 4"));
        assert_ne!(
            longer[0]["checksum"], expected,
            "one more frame of {workload} has to show"
        );
    }
}

#[test]
fn each_draws_its_own_picture() {
    let folder = scratch();
    let path = folder.path().join("shot.png");
    let mut pictures = std::collections::HashSet::new();
    for (workload, size) in WORKLOADS {
        let options = format!(
            "--size {size} --overlay off --resolution 320x120 --screenshot {}",
            path.display()
        );
        Stack::System.json(&format!(
            "run --headless --frames 1 --workload {workload} {options}"
        ));
        let (_, pixels) = picture(&path);
        let bars = pixels
            .chunks(3)
            .filter(|pixel| pixel[2] > 80 && pixel[2] / 2 > pixel[0])
            .count();
        assert!(
            (1000..25_000).contains(&bars),
            "{workload} has {bars} pixels of bars"
        );
        assert!(pictures.insert(pixels));
    }
}

#[test]
fn stages_have_their_own_times_and_one_queue_says_why_it_ties() {
    let run = Stack::System.json("run --headless --workload stream --size 5000 --mode async-compute --gpu-ms 2 --frames 20 --resolution 64x48");
    let stages = ["upload", "compute", "graphics", "download"]
        .map(|queue| number(&run["stages_ms"][queue]["mean"]));
    assert!(
        (stages.iter().sum::<f64>() - number(&run["gpu_ms"]["mean"])).abs() < 1e-6,
        "{run}"
    );
    assert!(
        stages[1] > number(&run["gpu_load_ms"]["mean"]) + number(&run["gpu_step_ms"]["mean"]),
        "{run}"
    );
    assert!(
        run["tie"]
            .as_str()
            .is_some_and(|tie| tie.contains("one queue")),
        "{run}"
    );
}

#[test]
fn what_cannot_run_is_refused_with_the_limit() {
    for (options, message) in [
        ("--workload fft --size 1000", "power of two"),
        ("--workload fft --size 1", "power of two"),
        ("--workload fft --size 1073741824", "maxStorageBufferRange"),
        (
            "--workload saxpy --size 4000000000",
            "the range of --size is 1 to",
        ),
        (
            "--workload stream --size 4000000000",
            "the range of --size is 1 to",
        ),
        (
            "--workload histogram --size 50000000 --steps 1000",
            "Windows resets a GPU",
        ),
        ("--workload shader", "needs --shader"),
        ("--shader missing.comp", "cannot read missing.comp"),
        ("--shader Cargo.toml", "Cargo.toml"),
        (
            "--mode async-compute --disable timeline_semaphore",
            "VK_KHR_timeline_semaphore",
        ),
    ] {
        assert_fails(
            &mut Stack::System.inflight(&format!("run --headless {options}")),
            2,
            message,
        );
    }
}
