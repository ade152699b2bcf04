//! The budget: how much risk the account of pacing's cost leaves for the next frame.

use super::account::Entry;
use super::blend;

/// About how many frames a surplus or a debt is spread over. Queued time is least when the risk
/// taken is the same on every frame, so a single accident should hardly change it.
const HORIZON_FRAMES: f64 = 300.0;
/// A larger budget gets no longer a horizon than this one, so that a debt is as small in any budget.
const LARGEST_HORIZON_SHARE: f64 = 0.01;
/// The most that can be saved and owed, in horizons. They bound how long the past matters.
const MOST_SAVED: f64 = 2.0;
const MOST_OWED: f64 = 6.0;
/// Between these debts, where margins have not been enough, waits are shortened to nothing.
const HEAVY_DEBT: std::ops::Range<f64> = 1.0..2.5;
/// A share of the frame rate is spent only for this many times that share of the latency.
pub const LEAST_RETURN: f64 = 1.2;
/// Where pacing gains nothing, this share of the rate is still earned, so that it is tried again.
const LEAST_EARNED: f64 = 0.001;
/// The frames over which the frame time is averaged.
const FRAME_TIME_FRAMES: f64 = 32.0;
const GAIN_FRAMES: f64 = 100.0;

pub struct Budget {
    share: f64,
    frame_ms: f64,
    /// The means of the frame time and of the loss, over a horizon.
    slow_frame_ms: f64,
    lost_ms: f64,
    /// The means of the latency unpaced, and of how much less it is with pacing.
    unpaced_latency_ms: f64,
    gained_ms: f64,
    frames: f64,
    balance_ms: f64,
}

impl Budget {
    pub fn new(share: f64) -> Self {
        Self {
            share,
            frame_ms: 0.0,
            slow_frame_ms: 0.0,
            lost_ms: 0.0,
            unpaced_latency_ms: 0.0,
            gained_ms: 0.0,
            frames: 0.0,
            balance_ms: 0.0,
        }
    }

    /// The entry's loss is taken from the balance `caution` times.
    pub fn book(&mut self, entry: &Entry, caution: f64) {
        let (frame_ms, affordable) = (entry.frame_ms, self.affordable());
        self.frames = (self.frames + 1.0).min(HORIZON_FRAMES);
        blend(
            &mut self.frame_ms,
            frame_ms,
            1.0 / self.frames.min(FRAME_TIME_FRAMES),
        );
        blend(&mut self.slow_frame_ms, frame_ms, 1.0 / self.frames);
        // One early accident is not a rate.
        let loss_weight = 1.0 / self.frames.max(HORIZON_FRAMES / 2.0);
        blend(&mut self.lost_ms, entry.lost_ms, loss_weight);
        let weight = 1.0 / self.frames.min(GAIN_FRAMES);
        blend(
            &mut self.unpaced_latency_ms,
            entry.unpaced_latency_ms,
            weight,
        );
        // Without waits there is no gain to measure, and the last one stands.
        if affordable > 0.0 {
            blend(
                &mut self.gained_ms,
                entry.unpaced_latency_ms - entry.latency_ms,
                weight,
            );
        }
        let worth =
            self.gained_ms / (LEAST_RETURN * self.unpaced_latency_ms).max(f64::MIN_POSITIVE);
        let earned_ms = worth.max(LEAST_EARNED).min(self.share) * frame_ms;
        let balance_ms = self.balance_ms + earned_ms - caution * entry.lost_ms;
        self.balance_ms = balance_ms
            .min(MOST_SAVED * self.horizon_ms())
            .max(-MOST_OWED * self.horizon_ms());
    }

    /// Whether pacing has lowered the latency of late.
    pub fn has_gained(&self) -> bool {
        self.gained_ms > 0.0
    }

    /// The share of the frame rate that pacing has cost of late.
    pub fn spent(&self) -> f64 {
        (self.lost_ms / self.slow_frame_ms.max(f64::MIN_POSITIVE)).max(0.0)
    }

    /// How many mean errors after the best guess to aim, negative for before it. The mean idle time
    /// is then `part` of what the next frame may spend, if the guess has a mean error of `noise_ms`.
    /// The odds of being late never pass `most_odds`.
    pub fn risk(&self, part: f64, noise_ms: f64, most_odds: f64) -> f64 {
        let allowance_ms = part * self.share * self.frame_ms * self.standing().exp();
        // For logistic errors of scale s, aiming x late has odds of exp(x / s) of being late, and
        // idles the GPU for s ln(1 + odds). The mean error is s ln 4.
        let scale = (noise_ms / 4f64.ln()).max(1e-9);
        (allowance_ms / scale)
            .exp_m1()
            .min(most_odds)
            .max(1e-9)
            .ln()
            / 4f64.ln()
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
        HORIZON_FRAMES * self.share.min(LARGEST_HORIZON_SHARE) * self.frame_ms
    }

    /// The balance, in horizons.
    fn standing(&self) -> f64 {
        self.balance_ms / self.horizon_ms().max(f64::MIN_POSITIVE)
    }
}
