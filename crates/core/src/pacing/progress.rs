//! How far a frame's first parts foretell the rest of its GPU work.

use super::blend;
use crate::timing::{GpuInterval, MAX_PARTS};

const WEIGHT: f64 = 1.0 / 256.0;
const NOISE_WEIGHT: f64 = 1.0 / 64.0;
/// A mark is used once it has been seen this often.
const FRAMES_TO_LEARN: f64 = 16.0;
/// An error counts as this many mean errors at most, and a spike does not set the slope.
const OUTLIER: f64 = 4.5;
const LEAST_OUTLIER_MS: f64 = 0.02;

/// The frame that is running, as last seen.
#[derive(Clone, Copy)]
pub struct Progress {
    /// The parts that are done, and their time.
    pub parts: usize,
    pub work_ms: f64,
    /// When the last of them ended.
    pub at_ms: f64,
}

impl Progress {
    /// `None` without a part that has instants.
    pub fn of(parts: &[GpuInterval]) -> Option<Self> {
        Some(Self {
            parts: parts.len(),
            work_ms: parts.iter().map(|part| part.ms).sum(),
            at_ms: parts.last()?.span()?.end_ms,
        })
    }
}

/// The work that is left, and the mean error of that figure.
#[derive(Clone, Copy)]
pub struct Rest {
    pub ms: f64,
    pub noise_ms: f64,
}

/// A line that gives the work after one mark, from how far the work before it strayed from its forecast.
#[derive(Clone, Copy, Default)]
struct Mark {
    seen: f64,
    /// The means of the work before the mark, and of the whole frame's.
    before_ms: f64,
    total_ms: f64,
    variance: f64,
    covariance: f64,
    noise_ms: f64,
}

impl Mark {
    /// The work after it by the frame's forecast alone, and how far the work before it strayed.
    fn split(&self, before_ms: f64, forecast_ms: f64) -> (f64, f64) {
        let expected_ms = forecast_ms * self.before_ms / self.total_ms.max(f64::MIN_POSITIVE);
        (forecast_ms - expected_ms, before_ms - expected_ms)
    }

    fn rest_ms(&self, before_ms: f64, forecast_ms: f64) -> f64 {
        let (rest_ms, stray_ms) = self.split(before_ms, forecast_ms);
        let slope = self.covariance / (self.variance + f64::EPSILON);
        (rest_ms + slope.max(0.0) * stray_ms).max(0.0)
    }

    fn learn(&mut self, before_ms: f64, total_ms: f64, forecast_ms: f64) {
        self.seen += 1.0;
        let weight = WEIGHT.max(1.0 / self.seen);
        blend(&mut self.before_ms, before_ms, weight);
        blend(&mut self.total_ms, total_ms, weight);
        let error_ms = (total_ms - before_ms - self.rest_ms(before_ms, forecast_ms)).abs();
        let limit_ms = match self.seen < FRAMES_TO_LEARN {
            true => f64::INFINITY,
            false => OUTLIER * self.noise_ms + LEAST_OUTLIER_MS,
        };
        blend(
            &mut self.noise_ms,
            error_ms.min(limit_ms),
            NOISE_WEIGHT.max(weight),
        );
        let (rest_ms, stray_ms) = self.split(before_ms, forecast_ms);
        let weight = weight * (limit_ms / error_ms).min(1.0);
        blend(&mut self.variance, stray_ms * stray_ms, weight);
        blend(
            &mut self.covariance,
            stray_ms * (total_ms - before_ms - rest_ms),
            weight,
        );
    }
}

pub struct Marks {
    /// After the first part, the second, and so on.
    marks: [Mark; MAX_PARTS],
    /// How many the last frame had before its end.
    count: usize,
}

impl Marks {
    pub fn new() -> Self {
        Self {
            marks: [Mark::default(); MAX_PARTS],
            count: 0,
        }
    }

    pub fn are_any(&self) -> bool {
        self.count > 0
    }

    /// Learns from a finished frame whose work was forecast as `forecast_ms`.
    pub fn learn(&mut self, parts: &[GpuInterval], forecast_ms: f64) {
        let (total_ms, mut before_ms) = (parts.iter().map(|part| part.ms).sum(), 0.0);
        self.count = 0;
        for (mark, part) in self.marks.iter_mut().zip(parts) {
            before_ms += part.ms;
            if before_ms < total_ms {
                mark.learn(before_ms, total_ms, forecast_ms);
                self.count += 1;
            }
        }
    }

    /// The work after `parts` parts that took `work_ms`. `None` unless there is a known mark there.
    pub fn rest(&self, parts: usize, work_ms: f64, forecast_ms: f64) -> Option<Rest> {
        let mark = self.marks[..self.count].get(parts.checked_sub(1)?)?;
        (mark.seen >= FRAMES_TO_LEARN).then(|| Rest {
            ms: mark.rest_ms(work_ms, forecast_ms),
            noise_ms: mark.noise_ms,
        })
    }
}
