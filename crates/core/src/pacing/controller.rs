//! What a pacing rule is told, and what it answers.

use super::display::DisplayTiming;
use crate::timing::{FrameId, FrameRecord, GpuInterval, Queue, Span};

/// A rule that decides when frames start. Ours and the rivals' implement it.
///
/// It has no clock and never allocates. It hears of each frame's submit and of its end, in order.
pub(super) trait Controller: Send {
    /// The plan for the next frame, as things stand at `now_ms`. A cap allows no start before `capped_ms`.
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan;
    fn submitted(&mut self, _frame: &Submission) {}
    /// Says that the frame that was submitted last uses `queue`.
    fn uses(&mut self, _queue: Queue) {}
    /// Gives the parts that are done of the oldest frame on the graphics queue.
    fn progressed(&mut self, _parts: &[GpuInterval]) {}
    fn finished(&mut self, _frame: &Execution) {}
    /// Whether it would make use of [`Self::progressed`].
    fn wants_progress(&self) -> bool {
        false
    }
    fn displayed(&mut self, _frame: FrameId, _displayed_ms: f64) {}
    /// Says, before each plan, what is known of the display.
    fn set_display(&mut self, _timing: Option<DisplayTiming>) {}
    /// Gives a whole record, and says how long the display held its frame up. Returns the time that
    /// pacing lost in that frame, if the rule keeps an account.
    fn recorded(&mut self, _record: &FrameRecord, _blocked_ms: f64) -> Option<f64> {
        None
    }

    /// When a frame that was recorded by `recorded_ms` should read input again and be submitted.
    fn latch_ms(&self, recorded_ms: f64, _now_ms: f64) -> f64 {
        recorded_ms
    }
}

/// Starts each frame as soon as the cap allows.
pub(super) struct Unpaced;

impl Controller for Unpaced {
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan {
        Plan::unforecast(now_ms, capped_ms)
    }
}

/// A frame, up to its first submit.
#[derive(Clone, Copy)]
pub(super) struct Submission {
    pub frame: FrameId,
    pub pace_wait: Span,
    pub start_ms: f64,
    /// Its CPU work until then.
    pub cpu_ms: f64,
    pub latch_wait_ms: f64,
    /// The time between its start and its submit in which it waited for the window system.
    pub blocked_ms: f64,
    pub submit_ms: f64,
}

/// A frame's work on one queue.
pub(super) struct Execution<'a> {
    pub queue: Queue,
    /// Empty without timestamps.
    pub parts: &'a [GpuInterval],
    /// When the CPU saw that it had finished.
    pub done_ms: f64,
    /// Whether the CPU was busy until then, so that it may have finished long before.
    pub is_seen_late: bool,
    /// How much longer the CPU's lead has to be than the time to its first submit, for the later
    /// submits to come before the GPU needs them.
    pub extra_lead_ms: f64,
    /// The shortest time that any of its submits waited for the GPU.
    pub least_delay_ms: Option<f64>,
}

/// When the next frame should start.
pub(super) struct Plan {
    pub start_ms: f64,
    pub forecast: Option<Forecast>,
}

impl Plan {
    /// A start at `start_ms`, or later if the cap demands it.
    pub fn unforecast(start_ms: f64, capped_ms: Option<f64>) -> Self {
        Self {
            start_ms: start_ms.max(capped_ms.unwrap_or(start_ms)),
            forecast: None,
        }
    }
}

/// What a pacer times a frame against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The moment that the GPU runs out of work.
    Gpu,
    /// A refresh, known from display times.
    Refresh,
    /// A rate just under the display's, because that is variable or there are no display times.
    UnderRefresh,
}

impl Aim {
    /// Every aim.
    pub const ALL: [Self; 3] = [Self::Gpu, Self::Refresh, Self::UnderRefresh];

    /// The name in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Refresh => "refresh",
            Self::UnderRefresh => "under-refresh",
        }
    }
}

/// What the pacer expected of a frame when it let it start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// What it timed the frame against.
    pub aim: Aim,
    /// When the GPU would finish with the frame.
    pub gpu_done_ms: f64,
    /// When the frame would reach the display.
    pub displayed_ms: Option<f64>,
    /// The share of the frame rate that pacing has cost of late.
    pub spent: f64,
}
