//! Predicts a series from its own last values, with weights that are fitted as it goes.
//!
//! One linear model covers levels that drift, trends, waves and repeating patterns. The weights solve
//! the least-squares equations of the recent past. Each new value updates those equations, and a few
//! Gauss-Seidel steps move the weights toward their new solution.

use super::blend;

/// How many past values a prediction uses.
const LAGS: usize = 16;
/// About how many values the fit remembers.
const MEMORY: f64 = 3000.0;
/// How many weights each new value moves.
const STEPS: usize = 4;
/// The weights are drawn toward `PRIOR` as strongly as this many values would draw them.
const PRIOR_STRENGTH: f32 = 30.0;
/// Each weight before anything is known. The prediction is then close to a plain mean.
const PRIOR: f32 = 0.055;
/// Values are taken as distances from a slow mean, to which a series may return.
const MEAN_WEIGHT: f64 = 1.0 / 128.0;

type Vector = [f32; LAGS];

pub struct LinearPredictor {
    seen: f64,
    mean: f64,
    /// The latest first.
    recent: [f64; LAGS],
    /// The equations: `products * weights = targets`.
    products: [Vector; LAGS],
    targets: Vector,
    weights: Vector,
}

impl LinearPredictor {
    pub fn new() -> Self {
        Self {
            seen: 0.0,
            mean: 0.0,
            recent: [0.0; LAGS],
            products: [[0.0; LAGS]; LAGS],
            targets: [0.0; LAGS],
            weights: [PRIOR; LAGS],
        }
    }

    /// The next values, each predicted from those before it.
    pub fn predict<const N: usize>(&self) -> [f64; N] {
        let mut inputs = self.inputs(1.0);
        [(); N].map(|()| {
            let next = dot(&self.weights, &inputs);
            inputs.copy_within(..LAGS - 1, 1);
            inputs[0] = next;
            self.mean + f64::from(next)
        })
    }

    /// Learns that `value` came next. It counts by `1 / error²`, so that a noisy stretch does not
    /// outweigh a quiet one.
    pub fn learn(&mut self, value: f64, error: f64) {
        let (inputs, target) = (
            self.inputs(1.0 / error),
            ((value - self.mean) / error) as f32,
        );
        let kept = (1.0 - 1.0 / MEMORY) as f32;
        for (row, &input) in self.products.iter_mut().zip(&inputs) {
            accumulate(row, kept, input, &inputs);
        }
        accumulate(&mut self.targets, kept, target, &inputs);
        let first = self.seen as usize * STEPS % LAGS;
        for (lag, row) in (first..).zip(&self.products[first..first + STEPS]) {
            let pull = PRIOR_STRENGTH * (PRIOR - self.weights[lag]);
            let residual = self.targets[lag] - dot(row, &self.weights) + pull;
            self.weights[lag] += residual / (row[lag] + PRIOR_STRENGTH);
        }
    }

    /// Appends `value` to the past.
    pub fn push(&mut self, value: f64) {
        self.recent.copy_within(..LAGS - 1, 1);
        self.recent[0] = value;
        self.seen += 1.0;
        blend(&mut self.mean, value, MEAN_WEIGHT.max(1.0 / self.seen));
    }

    /// Moves the whole past to another level.
    pub fn shift(&mut self, by: f64) {
        self.mean += by;
        self.recent.iter_mut().for_each(|value| *value += by);
    }

    fn inputs(&self, scale: f64) -> Vector {
        self.recent
            .map(|value| ((value - self.mean) * scale) as f32)
    }
}

fn accumulate(sums: &mut Vector, kept: f32, factor: f32, inputs: &Vector) {
    for (sum, input) in sums.iter_mut().zip(inputs) {
        *sum = kept * *sum + factor * input;
    }
}

/// In four lanes, so that the additions do not all wait for each other.
#[inline]
fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut lanes = [0.0; 4];
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    lanes.iter().sum()
}
