//! A measured period, which grows more exact with each interval that fits it.

use super::window::{Cluster, Window};
use crate::pacing::blend;

/// The least and the most, in periods, by which an interval may miss a multiple of the period.
const TOLERANCE: std::ops::Range<f64> = 0.02..0.25;
/// The tolerance, in mean errors of the source.
const NOISE_TOLERANCE: f64 = 4.0;
/// A timer's rounding can drift one way for many frames, and then jump back by this much.
const LEAST_TOLERANCE_MS: f64 = 0.5;
const NOISE_WEIGHT: f64 = 1.0 / 32.0;
/// The mean error, in periods, that is allowed for until it has been seen.
const FIRST_NOISE: f64 = 0.02;
/// Older refreshes fade, so that a slow drift is followed.
const MOST_REFRESHES: f64 = 2000.0;
/// Over more refreshes than this, the period's own error could miscount them.
const LONGEST_STEP: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Grid {
    span_ms: f64,
    refreshes: f64,
    noise_ms: f64,
    /// The last interval, if it did not fit.
    misfit_ms: f64,
    /// The longest period that the intervals so far allow. Some compositors show a late frame at once
    /// and count on from there. Without this limit, a pacer that aims at them would measure its own delays.
    longest_ms: f64,
    pub variable: Option<bool>,
}

impl Grid {
    /// From intervals of one period each.
    pub fn of(cluster: Cluster, variable: Option<bool>) -> Self {
        Self {
            span_ms: cluster.mean_ms * cluster.count as f64,
            refreshes: cluster.count as f64,
            noise_ms: cluster.spread_ms,
            misfit_ms: 0.0,
            longest_ms: f64::INFINITY,
            variable,
        }
    }

    /// From a period that is expected. It counts for no more than one interval.
    pub fn guess(period_ms: f64, variable: Option<bool>) -> Self {
        Self {
            span_ms: period_ms,
            refreshes: 1.0,
            noise_ms: FIRST_NOISE * period_ms,
            misfit_ms: 0.0,
            longest_ms: f64::INFINITY,
            variable,
        }
    }

    pub fn period_ms(&self) -> f64 {
        (self.span_ms / self.refreshes).min(self.longest_ms)
    }

    /// Lets the period grow again. Call it while frames queue, because the display alone times those.
    pub fn lift_limit(&mut self) {
        self.span_ms = self.period_ms() * self.refreshes;
        self.longest_ms = f64::INFINITY;
    }

    /// Whether any interval has gone into it.
    pub fn is_measured(&self) -> bool {
        self.refreshes > 1.0
    }

    /// One late time makes two intervals misfit, and they count together. A lasting shift of phase,
    /// as when a compositor restarts its clock, makes only one, and does not count.
    pub fn refine(&mut self, interval_ms: f64) {
        let (tolerance_ms, misfit_ms) = (self.tolerance_ms(), std::mem::take(&mut self.misfit_ms));
        let place = |span_ms| Some((span_ms, self.place(span_ms)?));
        let error_ms = match place(misfit_ms + interval_ms).or_else(|| place(interval_ms)) {
            Some((span_ms, (refreshes, error_ms))) => {
                let kept = (MOST_REFRESHES / self.refreshes).min(1.0);
                self.span_ms = kept * self.span_ms + span_ms;
                self.refreshes = kept * self.refreshes + refreshes;
                let doubt = TOLERANCE.end / self.refreshes;
                self.longest_ms =
                    (self.span_ms / self.refreshes * (1.0 + doubt)).min(self.longest_ms);
                error_ms.abs()
            }
            None => {
                self.misfit_ms = interval_ms;
                tolerance_ms / 2.0
            }
        };
        blend(&mut self.noise_ms, error_ms, NOISE_WEIGHT);
    }

    /// How many of the display times lie on it. Errors of a source cancel over the window, and
    /// those of a wrong period add up.
    pub fn count_fitting(&self, window: &Window) -> usize {
        let placed = window.intervals_ms().filter_map(|ms| self.place(ms));
        let (count, drift_ms) = placed.fold((0, 0.0), |(count, drift_ms), (_, error_ms)| {
            (count + 1, drift_ms + error_ms)
        });
        let allowed_ms = TOLERANCE.start * self.period_ms() * count as f64 + self.tolerance_ms();
        if f64::abs(drift_ms) <= allowed_ms {
            count
        } else {
            0
        }
    }

    /// Whether `cluster` could be intervals of one period of it.
    pub fn has_period(&self, cluster: Cluster) -> bool {
        let noise_ms = NOISE_TOLERANCE * cluster.spread_ms / cluster.count as f64;
        (cluster.mean_ms - self.period_ms()).abs() <= TOLERANCE.start * self.period_ms() + noise_ms
    }

    /// How many refreshes an interval spans, and by how much it is off. `None` if that is too much.
    fn place(&self, interval_ms: f64) -> Option<(f64, f64)> {
        let refreshes = (interval_ms / self.period_ms()).round();
        let error_ms = interval_ms - refreshes * self.period_ms();
        let fits =
            (1.0..=LONGEST_STEP).contains(&refreshes) && error_ms.abs() <= self.tolerance_ms();
        fits.then_some((refreshes, error_ms))
    }

    fn tolerance_ms(&self) -> f64 {
        let share = (NOISE_TOLERANCE * self.noise_ms).max(LEAST_TOLERANCE_MS) / self.period_ms();
        share.clamp(TOLERANCE.start, TOLERANCE.end) * self.period_ms()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD_MS: f64 = 10.0;

    fn measured() -> Grid {
        let mut grid = Grid::guess(PERIOD_MS, Some(false));
        (0..200).for_each(|_| grid.refine(PERIOD_MS));
        grid
    }

    #[test]
    fn frames_that_are_shown_a_little_late_do_not_stretch_the_period() {
        let mut grid = measured();
        (0..5000).for_each(|_| grid.refine(1.01 * grid.period_ms()));
        assert!(grid.period_ms() < 1.002 * PERIOD_MS, "{}", grid.period_ms());
    }

    #[test]
    fn queued_frames_can_lengthen_the_period() {
        let mut grid = measured();
        for _ in 0..10_000 {
            grid.refine(1.01 * PERIOD_MS);
            grid.lift_limit();
        }
        let error = grid.period_ms() / (1.01 * PERIOD_MS) - 1.0;
        assert!(error.abs() < 1e-4, "{error}");
    }
}
