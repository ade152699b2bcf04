//! What a pacing rule is told, and what it answers.

use super::display::DisplayTiming;
use crate::timing::{FrameId, Span};

/// A rule that decides when frames start. Ours and the rivals' implement it.
///
/// It has no clock and never allocates. It hears of each frame's submit and of its end, in order.
pub(super) trait Controller: Send {
    /// The plan for the next frame, as things stand at `now_ms`. A cap allows no start before `capped_ms`.
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan;
    fn submitted(&mut self, _frame: &Submission) {}
    fn finished(&mut self, _frame: &Execution) {}
    fn displayed(&mut self, _frame: FrameId, _displayed_ms: f64) {}
    /// Says, before each plan, what is known of the display.
    fn set_display(&mut self, _timing: Option<DisplayTiming>) {}
    /// Says how long the display held up the latest frame whose record is whole.
    fn blocked(&mut self, _ms: f64) {}

    /// When a frame that was recorded by `recorded_ms` should read input again and be submitted.
    fn latch_ms(&self, recorded_ms: f64) -> f64 {
        recorded_ms
    }

    /// Says how long frames spend on another queue, such as in an upload, before the paced queue
    /// can take them.
    fn set_lead(&mut self, _ms: f64) {}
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
    pub cpu_ms: f64,
    pub latch_wait_ms: f64,
    /// The time between its start and its submit in which it waited for the window system.
    pub blocked_ms: f64,
    pub submit_ms: f64,
}

/// A frame's work on the paced queue.
pub(super) struct Execution {
    pub frame: FrameId,
    /// Without the gaps between its submits. `None` without timestamps.
    pub work_ms: Option<f64>,
    /// From its first work to its last. `None` without calibrated timestamps.
    pub on_gpu: Option<Span>,
    /// When the CPU saw that it had finished.
    pub done_ms: f64,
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
    /// The share of the GPU's time, or of refreshes, that pacing has cost of late.
    pub spent: f64,
}
