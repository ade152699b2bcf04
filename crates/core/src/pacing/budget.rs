//! The account of the GPU idle time that pacing has caused.

use super::blend;

/// About how many frames a surplus or a debt is spread over. Queued time is least when the risk
/// taken is the same on every frame, so a single accident should hardly change it.
const HORIZON_FRAMES: f64 = 300.0;
/// The most that can be saved and owed, in horizons. They bound how long the past matters.
const MOST_SAVED: f64 = 2.0;
const MOST_OWED: f64 = 6.0;
/// Between these debts, where margins have not been enough, waits are shortened to nothing.
const HEAVY_DEBT: std::ops::Range<f64> = 1.5..3.0;
/// The frames over which the frame time is averaged.
const FRAME_TIME_FRAMES: f64 = 32.0;

pub struct Budget {
    share: f64,
    frame_ms: f64,
    idle_ms: f64,
    frames: f64,
    balance_ms: f64,
}

impl Budget {
    pub fn new(share: f64) -> Self {
        Self {
            share,
            frame_ms: 0.0,
            idle_ms: 0.0,
            frames: 0.0,
            balance_ms: 0.0,
        }
    }

    /// Books a frame that took `frame_ms`, of which pacing idled the GPU for `idle_ms`.
    pub fn book(&mut self, frame_ms: f64, idle_ms: f64) {
        self.frames = (self.frames + 1.0).min(HORIZON_FRAMES);
        blend(
            &mut self.frame_ms,
            frame_ms,
            1.0 / self.frames.min(FRAME_TIME_FRAMES),
        );
        blend(&mut self.idle_ms, idle_ms, 1.0 / self.frames);
        let balance_ms = self.balance_ms + self.share * frame_ms - idle_ms;
        self.balance_ms = balance_ms
            .min(MOST_SAVED * self.horizon_ms())
            .max(-MOST_OWED * self.horizon_ms());
    }

    /// The share of the time that pacing has idled the GPU of late.
    pub fn spent(&self) -> f64 {
        self.idle_ms / self.frame_ms.max(f64::MIN_POSITIVE)
    }

    /// How far after the best guess to aim, negative for before it, so that the mean idle time
    /// is `part` of what the next frame may spend. `noise_ms` is the guess's mean error.
    pub fn offset_ms(&self, part: f64, noise_ms: f64) -> f64 {
        let allowance_ms = part * self.share * self.frame_ms * self.standing().exp();
        // For logistic errors of scale s, aiming x late idles the GPU for s ln(1 + exp(x / s)).
        let scale = (noise_ms / 4f64.ln()).max(1e-9);
        // Past two scales hardly any queue is left to buy, so the rest of the budget stays unspent.
        scale * (allowance_ms / scale).min(2.0).exp_m1().max(1e-9).ln()
    }

    /// The share of each planned wait that can be afforded. It falls below 1 only when accidents
    /// that no margin covers, such as CPU spikes, cost more than the budget.
    pub fn affordable(&self) -> f64 {
        if self.share > 0.0 {
            ((self.standing() + HEAVY_DEBT.end) / (HEAVY_DEBT.end - HEAVY_DEBT.start))
                .clamp(0.0, 1.0)
        } else {
            0.0
        }
    }

    fn horizon_ms(&self) -> f64 {
        HORIZON_FRAMES * self.share * self.frame_ms
    }

    /// The balance, in horizons.
    fn standing(&self) -> f64 {
        self.balance_ms / self.horizon_ms().max(f64::MIN_POSITIVE)
    }
}
