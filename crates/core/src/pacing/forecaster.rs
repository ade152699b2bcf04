//! Predicts the next values of one series of costs.
//!
//! A linear predictor does the work. Rare outliers are kept from it, and are judged here: as steps,
//! which move the level, or as spikes, which may recur.

use super::blend;
use super::linear_predictor::LinearPredictor;

/// How many frames ahead it predicts. Later ones get the last prediction.
const HORIZON: usize = 4;
/// An error of this many mean errors is an outlier.
const OUTLIER: f64 = 4.5;
const NOISE_WEIGHT: f64 = 1.0 / 128.0;
/// However steady a cost is, an outlier is off by this share of it and this much more.
const OUTLIER_SHARE: f64 = 0.01;
const OUTLIER_MS: f64 = 0.005;
/// Outliers that make up more than this share of the values may be a pattern, and are learnt from.
const FREQUENT: f64 = 0.05;
const OUTLIER_WEIGHT: f64 = 1.0 / 64.0;
/// The noise that is assumed at first, as a share of the first value.
const FIRST_NOISE: f64 = 0.05;
/// The share of outliers that are assumed to be steps at first, and the weight of each new one.
const FIRST_PERSISTENCE: f64 = 0.4;
const PERSISTENCE_WEIGHT: f64 = 0.25;
/// An outlier counts as a spike, which may recur, from this many times the limit.
const SPIKE: f64 = 1.5;
/// The most by which the noise is scaled for a cost above or below the usual.
const MOST_NOISE_STEP: f64 = 4.0;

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
    predictor: LinearPredictor,
    modelled: [f64; HORIZON],
    noise: f64,
    /// The mean of the predictions over the same frames as `noise`.
    level: f64,
    outlier_share: f64,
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
            predictor: LinearPredictor::new(),
            modelled: [0.0; HORIZON],
            noise: 0.0,
            level: 0.0,
            outlier_share: 0.0,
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
        // Noise mostly grows and shrinks with the cost.
        self.noise
            * ((self.modelled[0] + OUTLIER_MS) / (self.level + OUTLIER_MS))
                .clamp(1.0 / MOST_NOISE_STEP, MOST_NOISE_STEP)
    }

    /// The value that comes after `skip` unseen ones.
    pub fn predict(&self, skip: usize) -> f64 {
        let step = self.surprise.filter(|_| self.persistence > 0.5);
        let due = |spike: &Spike| spike.regular && spike.at + spike.gap == self.seen + skip as u64;
        let outlier = step.or(self.spike.filter(due).map(|spike| spike.size));
        (self.modelled[skip.min(HORIZON - 1)] + outlier.unwrap_or(0.0)).max(0.0)
    }

    pub fn observe(&mut self, value: f64) {
        if self.seen == 0 {
            self.predictor.shift(value);
            (self.modelled[0], self.level, self.noise) = (value, value, FIRST_NOISE * value);
        }
        let usual = self.modelled[0];
        let limit = OUTLIER * self.noise() + OUTLIER_SHARE * usual.abs() + OUTLIER_MS;
        let (error, miss) = (value - usual, (value - self.predict(0)).abs());
        // A plain mean at first, so that the first values count no more than later ones.
        let weight = NOISE_WEIGHT.max(0.5 / (self.seen + 1) as f64);
        blend(&mut self.noise, miss.min(limit), weight);
        blend(&mut self.level, usual.max(0.0), weight);
        let is_outlier = error.abs() > limit;
        blend(&mut self.outlier_share, is_outlier.into(), OUTLIER_WEIGHT);

        if self.outlier_share > FREQUENT || !(self.judge_surprise(value, limit) || is_outlier) {
            self.surprise = None;
            self.predictor
                .learn(value, (limit / OUTLIER).max(error.abs() / OUTLIER));
            self.predictor.push(value);
        } else {
            let usual = self.predictor.predict::<1>()[0];
            self.surprise = Some(value - usual).filter(|error| error.abs() > limit);
            self.predictor.push(if self.surprise.is_some() {
                usual
            } else {
                value
            });
        }
        self.modelled = self.predictor.predict();
        self.seen += 1;
    }

    /// Decides by `value` what the outlier before it was, if there was one. Returns whether it was a step.
    fn judge_surprise(&mut self, value: f64, limit: f64) -> bool {
        let Some(surprise) = self.surprise.take() else {
            return false;
        };
        let usual = self.modelled[0];
        let stayed = (value - usual - surprise).abs() < surprise.abs() / 2.0;
        blend(&mut self.persistence, stayed.into(), PERSISTENCE_WEIGHT);
        if stayed {
            self.predictor.shift((value - usual + surprise) / 2.0);
        } else if surprise > SPIKE * limit {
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
        stayed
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
        assert!(worst_error(300, |frame| if frame % 11 == 0 { 8.0 } else { 2.0 }) < 0.1);
        assert!(worst_error(300, |frame| if frame % 47 == 0 { 8.0 } else { 2.0 }) < 0.1);
    }
}
