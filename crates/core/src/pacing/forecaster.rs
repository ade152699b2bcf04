//! Predicts the next values of one series of costs.
//!
//! Several simple models run side by side, and the one that has erred least of late is believed.
//! None learns much from an outlier. Outliers are judged apart, as steps or as spikes.

use super::blend;

/// The weights of level and of trend in each smoothing model, from calm to nervous.
const SMOOTHING: [(f64, f64); 6] = [
    (0.015, 0.0),
    (0.06, 0.0),
    (0.2, 0.0),
    (0.5, 0.0),
    (0.25, 0.03),
    (0.6, 0.25),
];
/// Patterns that repeat within this many frames have a model each. Rarer spikes are counted off.
const LONGEST_PATTERN: usize = 16;
/// With so many patterns, one would often win by luck without this.
const PATTERN_HANDICAP: f64 = 1.15;
/// An error of this many mean errors is an outlier.
const OUTLIER: f64 = 4.5;
const SCORE_WEIGHT: f64 = 1.0 / 64.0;
const NOISE_WEIGHT: f64 = 1.0 / 64.0;
/// However steady a cost is, an outlier is off by this share of it and this much more.
const OUTLIER_SHARE: f64 = 0.01;
const OUTLIER_MS: f64 = 0.005;
/// The noise that is assumed at first, as a share of the first value.
const FIRST_NOISE: f64 = 0.05;
/// The share of outliers that are assumed to be steps at first, and the weight of each new one.
const FIRST_PERSISTENCE: f64 = 0.4;
const PERSISTENCE_WEIGHT: f64 = 0.25;
/// An outlier counts as a spike, which may recur, from this many times the limit.
const SPIKE: f64 = 1.5;
/// How fast a pattern's offsets and its level learn.
const OFFSET_WEIGHT: f64 = 0.2;
const LEVEL_WEIGHT: f64 = 0.1;

#[derive(Clone, Copy, Default)]
struct Smoother {
    level: f64,
    trend: f64,
    error: f64,
}

#[derive(Clone, Copy, Default)]
struct Pattern {
    level: f64,
    /// What each frame of the cycle adds to the level.
    offsets: [f64; LONGEST_PATTERN],
    phase: usize,
    error: f64,
}

#[derive(Clone, Copy)]
enum Model {
    Smoother(usize),
    /// By its period.
    Pattern(usize),
}

#[derive(Clone, Copy)]
struct Spike {
    at: u64,
    size: f64,
    /// Frames since the spike before, and whether the gap before that was the same.
    gap: u64,
    regular: bool,
}

pub struct Forecaster {
    seen: u64,
    recent: [f64; LONGEST_PATTERN],
    smoothers: [Smoother; SMOOTHING.len()],
    /// For periods from 2 up.
    patterns: [Pattern; LONGEST_PATTERN - 1],
    best: Model,
    noise: f64,
    /// The last value's error, if it was an outlier.
    surprise: Option<f64>,
    /// How often outliers have turned out to be steps, from 0 to 1.
    persistence: f64,
    spike: Option<Spike>,
}

impl Forecaster {
    pub fn new() -> Self {
        Self {
            seen: 0,
            recent: Default::default(),
            smoothers: Default::default(),
            patterns: Default::default(),
            best: Model::Smoother(0),
            noise: 0.0,
            surprise: None,
            persistence: FIRST_PERSISTENCE,
            spike: None,
        }
    }

    pub fn seen(&self) -> u64 {
        self.seen
    }

    /// The mean error of its predictions, with outliers cut down to size.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The value that comes after `skip` unseen ones.
    pub fn predict(&self, skip: usize) -> f64 {
        let step = self.surprise.filter(|_| self.persistence > 0.5);
        let due = |spike: &Spike| spike.regular && spike.at + spike.gap == self.seen + skip as u64;
        (self.modelled(skip)
            + step
                .or(self.spike.filter(due).map(|spike| spike.size))
                .unwrap_or(0.0))
        .max(0.0)
    }

    pub fn observe(&mut self, value: f64) {
        if self.seen == 0 {
            self.shift(value);
            self.noise = FIRST_NOISE * value;
        }
        let limit = OUTLIER * self.noise + OUTLIER_SHARE * self.modelled(0).abs() + OUTLIER_MS;
        // Plain means at first, so that the first values count no more than later ones.
        let least_weight = 1.0 / (self.seen + 1) as f64;
        let error = (value - self.predict(0)).abs();
        blend(
            &mut self.noise,
            error.min(limit),
            NOISE_WEIGHT.max(least_weight / 2.0),
        );

        self.judge_outlier(value, limit);
        self.train(value, limit, least_weight);
        self.recent[self.seen as usize % LONGEST_PATTERN] = value;
        self.seen += 1;
    }

    fn modelled(&self, skip: usize) -> f64 {
        match self.best {
            Model::Smoother(index) => {
                self.smoothers[index].level + self.smoothers[index].trend * (skip + 1) as f64
            }
            Model::Pattern(period) => {
                let pattern = &self.patterns[period - 2];
                pattern.level + pattern.offsets[(pattern.phase + skip) % period]
            }
        }
    }

    fn judge_outlier(&mut self, value: f64, limit: f64) {
        let usual = self.modelled(0);
        let error = value - usual;
        if let Some(surprise) = self.surprise.take() {
            let stayed = (error - surprise).abs() < surprise.abs() / 2.0;
            blend(&mut self.persistence, f64::from(stayed), PERSISTENCE_WEIGHT);
            if stayed {
                // Noise mostly grows and shrinks with the cost.
                self.noise *= (value / usual.max(1e-3)).clamp(0.25, 4.0);
                return self.shift((error + surprise) / 2.0);
            }
            if surprise > SPIKE * limit {
                let at = self.seen - 1;
                let gap = self.spike.map_or(0, |last| at - last.at);
                let regular = self.spike.is_some_and(|last| last.gap == gap);
                self.spike = Some(Spike {
                    at,
                    size: surprise,
                    gap,
                    regular,
                });
            }
        }
        self.surprise = Some(error).filter(|error| error.abs() > limit);
    }

    fn shift(&mut self, by: f64) {
        self.smoothers
            .iter_mut()
            .for_each(|smoother| smoother.level += by);
        self.patterns
            .iter_mut()
            .for_each(|pattern| pattern.level += by);
    }

    fn train(&mut self, value: f64, limit: f64, least_weight: f64) {
        let mut least = f64::INFINITY;
        for (index, (smoother, (level_weight, trend_weight))) in
            self.smoothers.iter_mut().zip(SMOOTHING).enumerate()
        {
            let error = value - smoother.level - smoother.trend;
            blend(&mut smoother.error, error.abs(), SCORE_WEIGHT);
            let correction = error.max(-limit).min(limit);
            smoother.level += smoother.trend + level_weight.max(least_weight) * correction;
            smoother.trend += trend_weight * correction;
            if smoother.error < least {
                (least, self.best) = (smoother.error, Model::Smoother(index));
            }
        }
        least /= PATTERN_HANDICAP;
        for (period, pattern) in (2..).zip(&mut self.patterns) {
            let offset = &mut pattern.offsets[pattern.phase];
            let error = value - pattern.level - *offset;
            blend(&mut pattern.error, error.abs(), SCORE_WEIGHT);
            let cycle_ago =
                self.recent[(self.seen as usize + LONGEST_PATTERN - period) % LONGEST_PATTERN];
            if error.abs() > limit && (value - cycle_ago).abs() < error.abs() / 2.0 {
                // The same outlier twice in this place is part of the pattern.
                *offset += error;
            } else {
                let correction = error.max(-limit).min(limit);
                *offset += OFFSET_WEIGHT * correction;
                pattern.level += least_weight.max(LEVEL_WEIGHT) * correction;
            }
            pattern.phase = if pattern.phase + 1 == period {
                0
            } else {
                pattern.phase + 1
            };
            if pattern.error < least {
                (least, self.best) = (pattern.error, Model::Pattern(period));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worst error of the predictions for frames `from` to 600.
    fn worst_error(from: u32, cost: impl Fn(u32) -> f64) -> f64 {
        let mut forecaster = Forecaster::new();
        let mut error = |frame| {
            let error = (forecaster.predict(0) - cost(frame)).abs();
            forecaster.observe(cost(frame));
            if frame >= from { error } else { 0.0 }
        };
        (0..600).map(&mut error).fold(0.0, f64::max)
    }

    #[test]
    fn a_step_is_followed_after_two_frames_and_a_spike_is_ignored() {
        assert!(worst_error(202, |frame| if frame < 200 { 3.0 } else { 9.0 }) < 0.01);
        assert!(worst_error(201, |frame| if frame == 200 { 30.0 } else { 3.0 }) < 0.01);
    }

    #[test]
    fn once_outliers_have_been_steps_one_frame_is_enough() {
        assert!(worst_error(501, |frame| [3.0, 9.0][frame as usize / 100 % 2]) < 0.01);
    }

    #[test]
    fn ramps_patterns_and_regular_spikes_are_learnt() {
        assert!(worst_error(100, |frame| 2.0 + 0.02 * f64::from(frame)) < 0.005);
        assert!(worst_error(300, |frame| [2.0, 6.0, 3.0][frame as usize % 3]) < 0.01);
        assert!(worst_error(300, |frame| if frame % 11 == 0 { 8.0 } else { 2.0 }) < 0.01);
        assert!(worst_error(300, |frame| if frame % 47 == 0 { 8.0 } else { 2.0 }) < 0.1);
    }
}
