//! Repeated measurements of one figure, and what may be claimed from them.

use crate::metrics::{Better, Estimate, Rule, Unit};
use std::fmt;

/// The rule behind every "faster" and "slower" in a conclusion. Medians within 5% always tie.
pub const LOWER: Rule = Rule {
    better: Better::Lower,
    tolerance: 0.05,
};

/// A figure's median, and the range of its repeats less the highest and the lowest sixth.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub unit: Unit,
    pub median: f64,
    pub low: f64,
    pub high: f64,
    /// Every repeat, in the order of measuring.
    pub repeats: Vec<f64>,
}

impl Spread {
    /// `None` without any finite value.
    pub fn of(unit: Unit, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let repeats: Vec<_> = values.into_iter().filter(|v| v.is_finite()).collect();
        let mut sorted = repeats.clone();
        sorted.sort_by(f64::total_cmp);
        let (last, trimmed) = (sorted.len().checked_sub(1)?, sorted.len() / 6);
        Some(Self {
            unit,
            median: sorted[last / 2].midpoint(sorted[sorted.len() / 2]),
            low: sorted[trimmed],
            high: sorted[last - trimmed],
            repeats,
        })
    }

    /// Half the range.
    pub fn margin(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    /// Widens the range to at least `step` either way, for a clock that moves in such steps.
    pub fn widen(&mut self, step: f64) {
        self.low = self.low.min(self.median - step).max(0.0);
        self.high = self.high.max(self.median + step);
    }

    pub fn is_below(&self, other: &Self) -> bool {
        LOWER.beats(self.into(), other.into())
    }

    /// Its range, as text.
    pub fn range(&self) -> String {
        format!(
            "{} to {}",
            self.unit.show(self.low),
            self.unit.show(self.high)
        )
    }

    /// How many times `other` it is, as text.
    pub fn times(&self, other: &Self) -> String {
        match self.median / other.median {
            ratio @ ..10.0 => format!("{ratio:.2}x"),
            ratio => format!("{ratio:.0}x"),
        }
    }
}

impl From<&Spread> for Estimate {
    fn from(spread: &Spread) -> Self {
        let (value, low, high) = (spread.median, spread.low, spread.high);
        Self { value, low, high }
    }
}

impl fmt::Display for Spread {
    /// The median, with its unit.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.unit.show(self.median))
    }
}

/// The median of `values`, if there are any.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    Spread::of(Unit::Count, values).map(|spread| spread.median)
}

/// A straight line through points, by the median of their slopes, which outliers do not move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Regression {
    pub intercept: f64,
    pub slope: f64,
}

impl Regression {
    /// `None` without two different `x`.
    pub fn fit(points: &[(f64, f64)]) -> Option<Self> {
        let slopes = points
            .iter()
            .enumerate()
            .flat_map(|(index, a)| points[..index].iter().map(|b| (a.1 - b.1) / (a.0 - b.0)));
        let slope = median(slopes)?;
        let intercept = median(points.iter().map(|(x, y)| y - slope * x))?;
        Some(Self { intercept, slope })
    }

    pub fn at(self, x: f64) -> f64 {
        self.intercept + self.slope * x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[f64]) -> Spread {
        Spread::of(Unit::Count, values.iter().copied()).expect("there are values")
    }

    #[test]
    fn the_range_leaves_out_a_sixth_at_each_end() {
        let few = of(&[3.0, 1.0, 90.0, 2.0]);
        assert_eq!((few.low, few.median, few.high), (1.0, 2.5, 90.0));
        let many = of(&[3.0, 1.0, 90.0, 2.0, 4.0, 5.0, f64::NAN, 6.0]);
        assert_eq!((many.low, many.median, many.high), (2.0, 4.0, 6.0));
        assert_eq!(Spread::of(Unit::Count, [f64::INFINITY]), None);
    }

    #[test]
    fn a_difference_needs_separate_ranges_and_a_size_that_matters() {
        let steady = of(&[10.0, 10.1, 10.2]);
        let order = |other: Spread| (steady.is_below(&other), other.is_below(&steady));
        assert_eq!(order(of(&[11.0, 11.1, 11.2])), (true, false));
        assert_eq!(order(of(&[5.0, 6.0, 9.9])), (false, true));
        assert_eq!(order(of(&[10.0, 20.0, 21.0])), (false, false));
        assert_eq!(order(of(&[10.3, 10.4, 10.5])), (false, false));
        let mut coarse = of(&[20.0, 20.0, 20.0]);
        coarse.widen(10.0);
        assert_eq!(order(coarse), (false, false));
    }

    #[test]
    fn a_line_ignores_an_outlier() {
        let points = [(0.0, 1.0), (1.0, 3.0), (2.0, 50.0), (3.0, 7.0), (4.0, 9.0)];
        let line = Regression::fit(&points).expect("a line");
        assert_eq!((line.intercept, line.slope), (1.0, 2.0));
        assert_eq!(Regression::fit(&[(1.0, 1.0), (1.0, 2.0)]), None);
    }
}
