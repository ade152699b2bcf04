//! `compare` with lists of settings.
#![cfg(feature = "app")]

mod common;

use common::{Stack, assert_fails, json_of, number, rows, scratch};
use serde_json::{Value, json};

fn column(runs: &Value, key: &str) -> Value {
    let runs = runs.as_array().expect("a list of runs");
    runs.iter().map(|run| run[key].clone()).collect()
}

#[test]
fn the_shallowest_depth_that_keeps_the_gpu_busy_is_recommended() -> std::io::Result<()> {
    let (folder, sweep) = (scratch(), "compare --simulate --frames-in-flight 3,1,2,2");
    let runs = Stack::System.json(sweep);
    assert_eq!(column(&runs, "frames_in_flight"), json!([1, 2, 3]));
    assert_eq!(
        column(&runs, "steps_per_second"),
        json!([200.0, 250.0, 250.0])
    );
    assert_eq!(column(&runs, "pareto"), json!([true, true, false]));
    assert_eq!(column(&runs, "recommended"), json!([false, true, false]));

    let mut command = Stack::System.inflight(&format!("{sweep} --report a.html"));
    let text = String::from_utf8_lossy(&command.current_dir(&folder).output()?.stdout).into_owned();
    let advice =
        "Recommended: --frames-in-flight 2, with 250.0 steps a second and a latency of 8.00 ms.\n";
    assert!(text.ends_with(advice), "{text}");
    let page = std::fs::read_to_string(folder.path().join("a.html"))?;
    assert_eq!(page.matches("<circle").count(), 3);
    assert!(page.contains("depth 2"));
    Ok(())
}

#[test]
fn a_setting_that_a_mode_ignores_is_run_once() {
    let lists = "--modes wait-idle,fences,paced --frames-in-flight 2,3 --budget 1,5 --frames 40";
    let runs = Stack::System.json(&format!("compare --simulate {lists}"));
    assert_eq!(
        column(&runs, "frames_in_flight"),
        json!([1, 2, 3, 2, 2, 3, 3])
    );
    assert_eq!(
        column(&runs, "budget_percent"),
        json!([null, null, null, 1.0, 5.0, 1.0, 5.0])
    );
}

#[test]
fn sizes_and_steps_are_swept_in_turns_and_ranked_by_their_work() -> std::io::Result<()> {
    let folder = scratch();
    let capture = folder.path().join("a.csv");
    let work = "--shader tests/kernels/saxpy.spv --size 64,256 --steps 1,4 --images 2,3 --resolution 64x48";
    let mut command = Stack::Newer.inflight(&format!(
        "compare {work} --frames 2 --repeats 2 --validate --json --csv"
    ));
    let runs = json_of(&command.arg(&capture).output()?);
    assert_eq!(
        column(&runs, "size"),
        json!([64, 64, 64, 64, 256, 256, 256, 256])
    );
    assert_eq!(column(&runs, "steps"), json!([1, 1, 4, 4, 1, 1, 4, 4]));
    assert_eq!(runs[0]["checksum"], runs[1]["checksum"]);
    assert_ne!(runs[0]["checksum"], runs[4]["checksum"]);
    assert!(!runs[0]["conclusion"].to_string().contains("checksums"));
    for run in runs.as_array().into_iter().flatten() {
        let steps = number(&run["fps"]) * number(&run["steps"]);
        assert!((number(&run["steps_per_second"]) / steps - 1.0).abs() < 1e-9);
        assert!((number(&run["work_per_second"]) / steps - number(&run["size"])).abs() < 1e-6);
        assert_eq!(run["asked_gpu_ms"], 0.0);
    }
    let mut sizes: Vec<_> = rows(&capture)
        .iter()
        .map(|row| row.number("size"))
        .collect();
    sizes.dedup();
    assert_eq!(sizes, [64.0, 256.0, 64.0, 256.0]);
    Ok(())
}

#[test]
fn lists_that_cannot_be_run_are_refused() {
    let steps: Vec<_> = (1..=251).map(|steps| steps.to_string()).collect();
    for (arguments, message) in [
        (
            &*format!(
                "compare --frames-in-flight 1,2,3,4 --steps {}",
                steps.join(",")
            ),
            "1004 settings (251 x 4)",
        ),
        ("compare --steps 1,0", "1 to 1000"),
        (
            "compare --workload saxpy --size 100,4000000000",
            "the range of --size is",
        ),
        ("compare --simulate --steps 1,2", "cannot be used with"),
        (
            "run --headless --steps 1,2",
            "only `compare` takes more than one value for --steps",
        ),
        ("simulate --frames-in-flight 1,2", "only `compare`"),
    ] {
        assert_fails(&mut Stack::System.inflight(arguments), 2, message);
    }
}
