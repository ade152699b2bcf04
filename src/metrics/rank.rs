//! The one rule behind every "best", "faster" and "tie".

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
}

/// A figure, and the range of its repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl From<f64> for Estimate {
    /// A figure that was measured once.
    fn from(value: f64) -> Self {
        let (low, high) = (value, value);
        Self { value, low, high }
    }
}

/// One figure beats another if their ranges are apart and it is better by more than the tolerance.
/// Otherwise they tie.
#[derive(Clone, Copy)]
pub struct Rule {
    pub better: Better,
    /// As a share of the better figure.
    pub tolerance: f64,
}

pub struct Ranking<T> {
    pub best: T,
    pub worst: T,
    /// The best and all that tie with it, in the order in which they were given.
    pub leaders: Vec<T>,
    /// Whether the best beats the worst.
    pub is_clear: bool,
}

impl Rule {
    /// The rule of `compare` and `analyze`.
    pub const fn new(better: Better) -> Self {
        let tolerance = 0.02;
        Self { better, tolerance }
    }

    pub fn beats(self, a: Estimate, b: Estimate) -> bool {
        let margin = self.tolerance.copysign(a.value);
        match self.better {
            Better::Higher => b.value < a.value * (1.0 - margin) && b.high < a.low,
            Better::Lower => b.value > a.value * (1.0 + margin) && b.low > a.high,
        }
    }

    /// Ranks the items whose figure is known. `None` if there is no such item.
    pub fn rank<T: Copy, E: Into<Estimate>>(
        self,
        items: impl IntoIterator<Item = T>,
        figure: impl Fn(T) -> Option<E>,
    ) -> Option<Ranking<T>> {
        let known: Vec<(T, Estimate)> = (items.into_iter())
            .filter_map(|item| Some((item, figure(item)?.into())))
            .collect();
        let lowest = known
            .iter()
            .min_by(|a, b| a.1.value.total_cmp(&b.1.value))?;
        let highest = known
            .iter()
            .min_by(|a, b| b.1.value.total_cmp(&a.1.value))?;
        let (best, worst) = match self.better {
            Better::Higher => (highest, lowest),
            Better::Lower => (lowest, highest),
        };
        let leaders = known.iter().filter(|own| !self.beats(best.1, own.1));
        Some(Ranking {
            best: best.0,
            worst: worst.0,
            leaders: leaders.map(|own| own.0).collect(),
            is_clear: self.beats(best.1, worst.1),
        })
    }
}
