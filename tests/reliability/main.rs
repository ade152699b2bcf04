//! The promises of `docs/reliability.md`. The ignored tests are the long forms of others, and
//! `scripts/reliability` runs them.
#![cfg(all(feature = "app", target_os = "linux"))]

#[path = "../common/mod.rs"]
mod common;

mod clocks;
mod display;
mod endings;
mod extensions;
mod failures;
mod input;
mod matrix;
mod soak;
mod storms;
mod stuck;
mod swapchain;

use common::display::Xvfb;
use common::faults::{Ended, Faulty, Trial};
use common::{SMALL, Stack};
use inflight::timing::Mode;
use std::sync::Mutex;

/// The frames of a short run, warm-up included.
const FRAMES: usize = 8;
/// Has lavapipe pass for a GPU with more queues, so that the paths for one run too.
const HARDWARE: &str = "hardware queues";

/// A short run of one mode or, with `None`, of each in turn. It has a window if `x` is given.
fn short_run(stack: Stack, plan: &str, mode: Option<Mode>, x: Option<&Xvfb>) -> Ended {
    let command = match (mode, x) {
        (Some(mode), None) => format!("run --headless --mode {mode}"),
        (Some(mode), Some(_)) => format!("run --mode {mode} --overlay off"),
        (None, None) => "compare --repeats 1".into(),
        (None, Some(_)) => "compare --repeats 1 --window --overlay off".into(),
    };
    let faulty = Faulty::new(plan);
    let load = format!("cpu_ms,gpu_ms\n{}", "0.1,0\n".repeat(FRAMES));
    faulty.write("load.csv", &load);
    let arguments = format!("{command} {SMALL} --workload particles --load load.csv");
    let display = x.map(Xvfb::variables).unwrap_or_default();
    faulty.start(stack, &arguments, &display).finish()
}

/// A window that has the keyboard and is showing frames.
fn window(stack: Stack, plan: &str, options: &str, x: &Xvfb) -> Trial {
    let arguments = format!("run {SMALL} --cpu-ms 2 --fps-cap 200 --overlay off {options}");
    let mut trial = Faulty::new(plan).start(stack, &arguments, &x.variables());
    trial.await_frames();
    x.focus("inflight");
    trial
}

/// Checks every case, on all cores, and then fails if any did.
fn for_each<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    let cases: Vec<_> = cases.into_iter().collect();
    let (count, cases, failed) = (cases.len(), Mutex::new(cases), Mutex::new(0));
    let next = || cases.lock().ok()?.pop();
    let work = || {
        while let Some(case) = next() {
            let check = std::panic::AssertUnwindSafe(|| check(case));
            let wrong = std::panic::catch_unwind(check).is_err();
            *failed.lock().expect("nothing panics under it") += usize::from(wrong);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    println!("{count} cases");
    assert!(count > 0);
    assert_eq!(failed.into_inner().ok(), Some(0), "cases that failed");
}

fn help(command: &str) -> String {
    let output = Stack::System
        .inflight(&format!("{command} --help"))
        .output();
    String::from_utf8_lossy(&output.expect("inflight starts").stdout).into()
}

/// The workloads that the help lists, less the one that needs a shader of the user's.
fn workloads() -> Vec<String> {
    let help = help("run");
    let list = ["--workload <", "possible values: "]
        .iter()
        .try_fold(help.as_str(), |rest, mark| Some(rest.split_once(mark)?.1));
    let (list, _) = list.and_then(|rest| rest.split_once(']')).expect("a list");
    let names = list.split(',').map(|name| name.trim().to_owned());
    names.filter(|name| name != "shader").collect()
}
