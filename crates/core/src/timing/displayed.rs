//! What the screen showed: the intervals between displayed frames, and the refreshes that were missed.

use super::limit::SAME_PERIOD;
use super::{Distribution, FrameRecord, Samples, rate, share};

/// The figures of the intervals between displayed frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Displayed {
    /// 1000 over the mean interval.
    pub fps: f64,
    /// The intervals.
    pub frame_ms: Distribution,
    /// 1000 over the mean of the worst 1% of them.
    pub one_percent_low_fps: f64,
}

impl Displayed {
    /// `None` if there are no intervals.
    pub fn of(intervals: &Samples) -> Option<Self> {
        let frame_ms = intervals.distribution()?;
        Some(Self {
            fps: rate(frame_ms.mean)?,
            frame_ms,
            one_percent_low_fps: rate(intervals.worst_percent_mean()?)?,
        })
    }
}

/// Counts the refreshes of a display whose rate is fixed.
#[derive(Clone, Debug, Default)]
pub(super) struct Refreshes {
    all: f64,
    /// The refreshes beyond what the frames were due on average. A short frame makes up for a long one.
    short_of_rate: f64,
    /// The refreshes for which a frame stayed longer than any frame needs to.
    overheld: f64,
}

impl Refreshes {
    /// Adds a frame that came `shown_ms` after the one before it.
    pub fn push(&mut self, record: &FrameRecord, shown_ms: f64) {
        let Some(refresh) = record.refresh.filter(|own| own.variable != Some(true)) else {
            return;
        };
        let refreshes = (shown_ms / refresh.period_ms()).round();
        self.all += refreshes;
        let Some(cap) = record.config.pacing.fps_cap.filter(|&cap| cap < refresh.hz) else {
            self.short_of_rate += refreshes - 1.0;
            return;
        };
        // Under a cap of 40 at 60 Hz, frames are due 1.5 refreshes on average, and none needs more than 2.
        let due = refresh.hz / cap;
        self.short_of_rate += refreshes - due;
        self.overheld += (refreshes - (due * (1.0 - SAME_PERIOD)).ceil()).max(0.0);
    }

    /// The share that showed no new frame when one was due.
    pub fn missed(&self) -> Option<f64> {
        share(self.short_of_rate.max(self.overheld), self.all)
    }
}
