//! One long run that keeps changing its mode and its workload.

use crate::common::faults::Faulty;
use crate::common::{Running, SMALL, Stack, read_rows};
use crate::workloads;
use inflight::timing::Mode;
use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};

/// Times round every mode and workload before the levels count.
const WARMUP_ROUNDS: usize = 2;
/// Room for what the heap and the driver keep in hand.
const HOST_SLACK_KIB: u64 = 16 << 10;

fn resident_kib(program: &Running) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", program.0.id())).ok()?;
    let (_, resident) = status.split_once("VmRSS:")?;
    resident.split_whitespace().next()?.parse().ok()
}

fn soak(quirks: &str, frames: u64, stay_seconds: f64) {
    let faulty = Faulty::new(quirks);
    // The capture of a long run would be large, so it is checked as it comes.
    let pipe = faulty.path("frames.csv");
    let made = Command::new("mkfifo").arg(&pipe).status();
    assert!(made.is_ok_and(|status| status.success()));
    let arguments = format!(
        "run --headless --seconds 10000 --tour {stay_seconds} {SMALL} --json --csv frames.csv"
    );
    let mut program = Running::start(&mut faulty.command(Stack::System, &arguments));
    let mut rows = read_rows(std::fs::File::open(pipe).expect("the pipe"));

    let (pairs, began) = (Mode::ALL.len() * workloads().len(), Instant::now());
    let (mut count, mut placed, mut last_start_ms, mut sampled) = (0, 0, 0.0, began);
    // A leak raises the lowest level of a round; the highest is that of the largest workload.
    let mut floors = Vec::new();
    'run: loop {
        // Another text, for which the loader starts its figures afresh.
        faulty.write("plan", &format!("{quirks}{}", " ".repeat(floors.len())));
        let (mut seen, mut least_kib) = (HashSet::new(), u64::MAX);
        while seen.len() < pairs {
            if count >= frames && floors.len() >= WARMUP_ROUNDS + 2 {
                break 'run;
            }
            let row = rows.next().expect("the run goes on");
            let start_ms = row.number("start_ms");
            let follows = row.number("frame") == count as f64 && start_ms >= last_start_ms;
            assert!(follows && row.is_in_order(), "{row:?}");
            let is_correct = row.text("mode") != "shared-uniform";
            assert!(!is_correct || row.text("stale_uniform") == "0", "{row:?}");
            placed += u64::from(row.known("gpu_end_ms").is_some());
            (count, last_start_ms) = (count + 1, start_ms);
            seen.insert(format!("{} {}", row.text("mode"), row.text("workload")));
            if sampled.elapsed() > Duration::from_millis(50) {
                least_kib = least_kib.min(resident_kib(&program).expect("it is alive"));
                sampled = Instant::now();
            }
        }
        let [objects, bytes]: [u64; 2] =
            serde_json::from_value(faulty.report()["floor"].take()).expect("two counts");
        let floor = [objects, bytes, least_kib];
        let seconds = began.elapsed().as_secs_f64();
        println!("{seconds:.0} s, {count} frames: objects, device bytes, host KiB {floor:?}");
        floors.push(floor);
    }
    program.signal("INT");
    let count = count + rows.count() as u64;
    let (code, summary) = program.finish();
    println!(
        "{}: {count} frames, {placed} of those checked on the CPU's clock",
        summary["device"]
    );
    assert_eq!(code, Some(1), "an interrupted run");
    assert_eq!(faulty.report()["live"], serde_json::json!({}));
    assert!(placed as f64 > 0.9 * count as f64);
    let (first, last) = (floors[WARMUP_ROUNDS], floors[floors.len() - 1]);
    let flat = last[0] <= first[0] && last[1] <= first[1] && last[2] <= first[2] + HOST_SLACK_KIB;
    assert!(flat, "from {first:?} to {last:?}");
}

#[test]
fn a_short_soak() {
    soak("queues", 0, 0.02);
}

#[test]
#[ignore = "long"]
fn two_million_frames() {
    soak("", 2_000_000, 0.25);
}
