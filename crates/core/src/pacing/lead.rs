//! How long before a refresh a compositor needs a frame.
//!
//! A frame that was ready in time and still missed its refresh has two explanations: the compositor
//! takes frames sooner than was thought, or it dropped a refresh. Both get more time at once, but only
//! a miss that comes back each time that the extra is taken away counts as a longer lead.

use super::blend;

/// The step by which the lead is probed.
const STEP_MS: f64 = 0.25;
/// The share of the extra time that each frame on time takes away.
const DESCENT: f64 = 0.1;
/// After this many frames on time at the least lead, a miss is more likely an accident.
const STEADY_FRAMES: u32 = 16;
/// Misses this close together are one hiccup.
const HICCUP_MS: f64 = 400.0;
/// How many hiccups in a row are put down to chance.
const CHANCES: u32 = 2;
/// A miss costs a refresh. The lead sinks by one step in the time that the budget takes to pay for this many.
const MISSES_FOR_A_STEP: f64 = 4.0;

pub struct Lead {
    period_ms: f64,
    share: f64,
    /// The time allowed, and the least that is known to be needed. The first sinks toward the second.
    allowed_ms: f64,
    least_ms: f64,
    steady_frames: u32,
    chances: u32,
    hiccup_end_ms: f64,
}

impl Lead {
    pub fn new(period_ms: f64, share: f64) -> Self {
        Self {
            period_ms,
            share,
            allowed_ms: period_ms / 4.0,
            least_ms: 0.0,
            steady_frames: 0,
            chances: 0,
            hiccup_end_ms: f64::NEG_INFINITY,
        }
    }

    pub fn allowed_ms(&self) -> f64 {
        self.allowed_ms
    }

    pub fn least_ms(&self) -> f64 {
        self.least_ms
    }

    /// A lead with which a frame has been seen to miss.
    pub fn certain_ms(&self) -> f64 {
        (self.least_ms - STEP_MS).max(0.0)
    }

    /// A frame that was ready `early_ms` before its refresh made it.
    pub fn on_time(&mut self, now_ms: f64, early_ms: f64) {
        let sunk_ms = self.least_ms - STEP_MS * self.share / MISSES_FOR_A_STEP;
        self.least_ms = sunk_ms.min(early_ms).max(0.0);
        if now_ms > self.hiccup_end_ms {
            blend(&mut self.allowed_ms, self.least_ms, DESCENT);
        }
        if self.allowed_ms < self.least_ms + STEP_MS {
            self.steady_frames += 1;
        }
        if self.steady_frames >= STEADY_FRAMES {
            self.chances = CHANCES;
        }
    }

    /// A frame that was ready `early_ms` before its refresh, and so in time, missed it. Returns
    /// whether that is taken to mean a longer lead.
    pub fn missed(&mut self, now_ms: f64, early_ms: f64) -> bool {
        let least_ms = self.least_ms;
        let was_steady = std::mem::take(&mut self.steady_frames) >= STEADY_FRAMES;
        let half_ms = self.period_ms / 2.0;
        if now_ms > self.hiccup_end_ms && was_steady {
            self.least_ms += STEP_MS;
            self.allowed_ms = self.least_ms;
        } else if now_ms > self.hiccup_end_ms && self.chances == 0 {
            self.least_ms = early_ms + STEP_MS;
            self.allowed_ms = self.least_ms + half_ms;
            return true;
        } else {
            self.chances -= u32::from(now_ms > self.hiccup_end_ms);
            self.allowed_ms = (early_ms + half_ms).min(self.least_ms + self.period_ms);
            if early_ms > self.allowed_ms {
                // More time would not help, so the hiccup is left to end.
                return false;
            }
        }
        self.hiccup_end_ms = now_ms + HICCUP_MS;
        self.least_ms > least_ms
    }
}
