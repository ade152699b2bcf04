//! What has happened so far. A thread reads the plan and writes the report, both in the folder
//! `FAULTY_LOADER_FOLDER`, so a test can change the plan during a run.

use crate::plan::{Fault, Plan};
use crate::{display, lock};
use ash::vk;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(20);
const STALL: Duration = Duration::from_millis(300);
const CALLS_TRACED: usize = 2000;

#[derive(Default)]
pub struct State {
    plan: Plan,
    /// How many plans there have been.
    pub plans: u64,
    /// The calls of each site under this plan.
    calls: BTreeMap<&'static str, u64>,
    /// The faults caused under this plan.
    pub fired: u64,
    /// The first calls that could have failed.
    trace: Vec<&'static str>,
    /// Each kind of object, with its number.
    pub live: BTreeMap<&'static str, i64>,
    /// The size of each allocation.
    pub memory: BTreeMap<vk::DeviceMemory, u64>,
    /// The fewest objects and bytes at any submit under this plan.
    floor: Option<(i64, u64)>,
    /// Rules that the program broke and that the validation layer cannot see.
    pub broken: BTreeSet<&'static str>,
}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    lock(&STATE)
}

pub fn quirk(name: &str) -> Option<String> {
    state().plan.quirks.get(name).cloned()
}

pub fn has(name: &str) -> bool {
    quirk(name).is_some()
}

pub fn number(name: &str) -> Option<f64> {
    quirk(name).map(|value| value.parse().expect("a number"))
}

impl State {
    pub fn note_levels(&mut self) {
        let now = (self.live.values().sum(), self.memory.values().sum());
        let (objects, bytes) = self.floor.unwrap_or(now);
        self.floor = Some((objects.min(now.0), bytes.min(now.1)));
    }

    fn count(&mut self, site: &'static str) -> Option<Fault> {
        let calls = self.calls.entry(site).or_default();
        *calls += 1;
        let mut rules = self.plan.rules.iter();
        let rule = rules.find(|rule| rule.site == site && rule.covers(*calls));
        rule.map(|rule| rule.fault)
    }
}

/// Counts a call and returns its fault. One that only takes time has taken it by then.
pub fn strike(call: &'static str) -> Option<Fault> {
    let mut now = state();
    if now.trace.len() < CALLS_TRACED {
        now.trace.push(call);
    }
    let makes = ["vkCreate", "vkAllocate", "vkBind", "vkMap"];
    let makes = makes.iter().any(|verb| call.starts_with(verb));
    let as_maker = makes.then(|| now.count("make")).flatten();
    let fault = now.count(call).or(as_maker)?;
    now.fired += 1;
    let plan = now.plan.text.clone();
    drop(now);
    if matches!(fault, Fault::Hang | Fault::Block) {
        // The program then leaves without running `atexit`.
        write_report(false);
    }
    match fault {
        Fault::Stall => std::thread::sleep(STALL),
        Fault::Block => {
            while state().plan.text == plan {
                std::thread::sleep(POLL);
            }
        }
        Fault::Hang => crate::queue::hang(),
        Fault::Returns(vk::Result::ERROR_DEVICE_LOST) => crate::queue::lose_device(),
        _ => {}
    }
    Some(fault)
}

/// Makes the real call, unless the plan has it return something else.
pub fn attempt(call: &'static str, real: impl FnOnce() -> vk::Result) -> vk::Result {
    match strike(call) {
        Some(Fault::Returns(result)) => result,
        _ => real(),
    }
}

pub fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FAULTY_LOADER_FOLDER").expect("a folder for the plan"))
        .join(name)
}

fn read_plan() {
    let text = std::fs::read_to_string(file("plan"));
    let mut state = state();
    if let Some(text) = text.ok().filter(|text| *text != state.plan.text) {
        (state.plan, state.fired, state.floor) = (Plan::parse(&text), 0, None);
        state.calls.clear();
        state.plans += 1;
    }
}

fn write_report(last: bool) {
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = lock(&WRITING);
    let display = display::is_on().then(|| display::report(last));
    // Copied first, since every call of the program's waits for the state.
    let mut state = state();
    state.live.retain(|_, count| *count != 0);
    let (plan, fired, floor) = (state.plan.text.clone(), state.fired, state.floor);
    let (calls, trace) = (state.calls.clone(), state.trace.clone());
    let (live, broken) = (state.live.clone(), state.broken.clone());
    drop(state);
    let report = serde_json::json!({
        "plan": plan,
        "calls": calls,
        "fired": fired,
        "trace": trace.join(" "),
        "live": live,
        "floor": floor,
        "broken": broken,
        "display": display,
    });
    // The test may have removed the folder already.
    let _ = std::fs::write(file("report.new"), report.to_string())
        .and_then(|()| std::fs::rename(file("report.new"), file("report")));
}

/// # Safety
/// The library is never unloaded.
pub unsafe fn start() {
    extern "C" fn at_exit() {
        write_report(true);
    }
    read_plan();
    libc::atexit(at_exit);
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(POLL);
            read_plan();
            write_report(false);
        }
    });
}
