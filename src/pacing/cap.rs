//! A limit on the frame rate.

use crate::timing::Span;

/// A frame later than this share of a period is a stall, which is not made up for.
const STALL: f64 = 0.25;

/// Its deadlines are absolute, so the errors of sleeps do not add up.
pub struct Cap {
    period_ms: f64,
    due_ms: Option<f64>,
}

impl Cap {
    pub fn new(period_ms: f64) -> Self {
        Self {
            period_ms,
            due_ms: None,
        }
    }

    pub fn period_ms(&self) -> f64 {
        self.period_ms
    }

    /// The earliest start of the next frame.
    pub fn due_ms(&self) -> Option<f64> {
        self.due_ms
    }

    /// Lets a frame through whose wait before its start was `wait`.
    pub fn pass(&mut self, wait: Span) {
        let on_time = self
            .due_ms
            .filter(|due_ms| wait.begin_ms <= due_ms + STALL * self.period_ms);
        self.due_ms = Some(on_time.unwrap_or(wait.end_ms) + self.period_ms);
    }
}
