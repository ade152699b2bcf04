//! Repeated measurements of one figure, and what may be claimed from them.

/// Medians closer than this are never called different, however steady they are.
const LEAST_DIFFERENCE: f64 = 0.05;

/// A figure's median, and the range of its repeats less the highest and the lowest sixth.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
    /// Every repeat, in the order of measuring.
    pub repeats: Vec<f64>,
}

/// How one figure stands to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Lower,
    /// The ranges overlap, or the medians are too close to matter.
    Same,
    Higher,
}

impl Spread {
    /// `None` without any finite value.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let repeats: Vec<_> = values.into_iter().filter(|v| v.is_finite()).collect();
        let mut sorted = repeats.clone();
        sorted.sort_by(f64::total_cmp);
        let (last, trimmed) = (sorted.len().checked_sub(1)?, sorted.len() / 6);
        Some(Self {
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
    pub fn no_finer_than(mut self, step: f64) -> Self {
        self.low = self.low.min(self.median - step).max(0.0);
        self.high = self.high.max(self.median + step);
        self
    }

    /// The one test behind every "faster" and "slower" in a conclusion.
    pub fn against(&self, other: &Self) -> Standing {
        let least = LEAST_DIFFERENCE * self.median.abs().max(other.median.abs());
        if (self.median - other.median).abs() <= least {
            Standing::Same
        } else if self.high < other.low {
            Standing::Lower
        } else if self.low > other.high {
            Standing::Higher
        } else {
            Standing::Same
        }
    }

    pub fn is_below(&self, other: &Self) -> bool {
        self.against(other) == Standing::Lower
    }

    /// How many times `other` it is, as text.
    pub fn times(&self, other: &Self) -> String {
        match self.median / other.median {
            ratio @ ..10.0 => format!("{ratio:.2}x"),
            ratio => format!("{ratio:.0}x"),
        }
    }
}

/// The median of `values`, if there are any.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    Spread::of(values).map(|spread| spread.median)
}

/// A straight line through points, by the median of their slopes, which outliers do not move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub intercept: f64,
    pub slope: f64,
}

impl Line {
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
        Spread::of(values.iter().copied()).expect("there are values")
    }

    #[test]
    fn the_range_leaves_out_a_sixth_at_each_end() {
        let few = of(&[3.0, 1.0, 90.0, 2.0]);
        assert_eq!((few.low, few.median, few.high), (1.0, 2.5, 90.0));
        let many = of(&[3.0, 1.0, 90.0, 2.0, 4.0, 5.0, f64::NAN, 6.0]);
        assert_eq!((many.low, many.median, many.high), (2.0, 4.0, 6.0));
        assert_eq!(Spread::of([f64::INFINITY]), None);
    }

    #[test]
    fn a_difference_needs_separate_ranges_and_a_size_that_matters() {
        let steady = of(&[10.0, 10.1, 10.2]);
        assert_eq!(steady.against(&of(&[11.0, 11.1, 11.2])), Standing::Lower);
        assert_eq!(steady.against(&of(&[5.0, 6.0, 9.9])), Standing::Higher);
        assert_eq!(steady.against(&of(&[10.0, 20.0, 21.0])), Standing::Same);
        assert_eq!(steady.against(&of(&[10.3, 10.4, 10.5])), Standing::Same);
        let coarse = of(&[20.0, 20.0, 20.0]).no_finer_than(10.0);
        assert_eq!(steady.against(&coarse), Standing::Same);
    }

    #[test]
    fn a_line_ignores_an_outlier() {
        let points = [(0.0, 1.0), (1.0, 3.0), (2.0, 50.0), (3.0, 7.0), (4.0, 9.0)];
        let line = Line::fit(&points).expect("a line");
        assert_eq!((line.intercept, line.slope), (1.0, 2.0));
        assert_eq!(Line::fit(&[(1.0, 1.0), (1.0, 2.0)]), None);
    }
}
