//! When the screen refreshes, and the record of what it showed.

use super::options;
use super::time::now;
use crate::lock;
use crate::state::{file, has, state};
use ash::vk::{self, Handle as _};
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::{LazyLock, Mutex, MutexGuard};

const HEADER: &str = "swapchain,present,id,image,presented_ns,ready_ns,shown_ns\n";

#[derive(Default)]
pub struct Screen {
    /// The number of the plan that the fields below follow.
    plan: u64,
    pub period: u64,
    pub lead: u64,
    variable: bool,
    /// A refresh.
    origin: u64,
    /// The latest refresh that has been given to a frame.
    latest: u64,
    /// The count and the step of a burst that begins with the next frame.
    burst: Option<(u64, u64)>,
    dropped: Vec<u64>,
    unwritten: VecDeque<Row>,
}

/// A present that the GPU has finished.
pub struct Row {
    pub swapchain: vk::SwapchainKHR,
    pub present: u64,
    pub id: u64,
    pub image: u32,
    pub presented: u64,
    pub ready: u64,
    /// `None` if another replaced it.
    pub shown: Option<u64>,
    /// `None` where no refresh can be missed.
    pub period: Option<u64>,
}

static SCREEN: LazyLock<Mutex<Screen>> = LazyLock::new(Mutex::default);

/// The screen, as the plan now has it.
pub fn screen() -> MutexGuard<'static, Screen> {
    let (mut screen, plan) = (lock(&SCREEN), state().plans);
    if screen.plan != plan {
        let period = options::period();
        if period != screen.period {
            (screen.origin, screen.period) = (screen.latest, period);
        }
        (screen.plan, screen.lead) = (plan, options::lead());
        (screen.variable, screen.burst) = (has("variable"), Some(options::drops()));
    }
    screen
}

impl Screen {
    pub fn fixed_period(&self) -> Option<u64> {
        (!self.variable).then_some(self.period)
    }

    /// The first refresh from `earliest` on, for a frame that follows one shown at `previous`.
    pub fn refresh(&mut self, earliest: u64, previous: u64) -> u64 {
        let period = self.period;
        let mut at = if self.variable {
            earliest.max(previous + period)
        } else {
            let since = earliest.max(previous + 1).saturating_sub(self.origin);
            self.origin + since.next_multiple_of(period)
        };
        if let Some((count, step)) = self.burst.take() {
            self.dropped = (0..count).map(|nth| at + nth * step * period).collect();
            state().fired += count;
        }
        while (self.dropped.iter()).any(|&dropped| (dropped..dropped + period).contains(&at)) {
            at += period;
        }
        self.latest = self.latest.max(at);
        at
    }

    pub fn record(&mut self, row: Row) {
        self.unwritten.push_back(row);
    }

    /// Takes back the refresh of a swapchain's latest row, which is still to come.
    pub fn replace(&mut self, swapchain: vk::SwapchainKHR) {
        let mut rows = self.unwritten.iter_mut();
        if let Some(row) = rows.rfind(|row| row.swapchain == swapchain) {
            row.shown = None;
        }
    }
}

#[derive(Default)]
struct Record {
    file: Option<std::fs::File>,
    shown: u64,
    replaced: u64,
    missed: u64,
    /// When each swapchain last showed a frame.
    latest: BTreeMap<vk::SwapchainKHR, u64>,
}

/// Appends to `presents.csv` the rows whose time has come, or at the end `all`. Returns the totals.
pub fn report(all: bool) -> serde_json::Value {
    static RECORD: LazyLock<Mutex<Record>> = LazyLock::new(Mutex::default);
    let (mut record, mut screen) = (lock(&RECORD), lock(&SCREEN));
    let until = Some(if all { u64::MAX } else { now() });
    let past = screen.unwritten.iter().take_while(|row| row.shown <= until);
    let past = past.count();
    let rows: Vec<_> = screen.unwritten.drain(..past).collect();
    drop(screen);

    let mut text = String::new();
    if record.file.is_none() {
        record.file = std::fs::File::create(file("presents.csv")).ok();
        text += HEADER;
    }
    for row in rows {
        let before = (row.shown).and_then(|at| record.latest.insert(row.swapchain, at));
        if let (Some(before), Some(at), Some(period)) = (before, row.shown, row.period) {
            record.missed += ((at - before + period / 2) / period).saturating_sub(1);
        }
        record.shown += u64::from(row.shown.is_some());
        record.replaced += u64::from(row.shown.is_none());
        let shown = row.shown.map(|at| at.to_string()).unwrap_or_default();
        let _ = writeln!(
            text,
            "{},{},{},{},{},{},{shown}",
            row.swapchain.as_raw(),
            row.present,
            row.id,
            row.image,
            row.presented,
            row.ready
        );
    }
    // The test may have removed the folder already.
    let _ = (record.file.as_mut()).map(|file| file.write_all(text.as_bytes()));
    serde_json::json!({
        "shown": record.shown,
        "replaced": record.replaced,
        "missed": record.missed,
    })
}
