//! A stretch of time.

/// A stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// When it began.
    pub begin_ms: f64,
    /// When it ended.
    pub end_ms: f64,
}

impl Span {
    /// The span from `begin_ms` to `end_ms`.
    pub fn new(begin_ms: f64, end_ms: f64) -> Self {
        Self { begin_ms, end_ms }
    }

    /// Its length.
    pub fn ms(self) -> f64 {
        self.end_ms - self.begin_ms
    }

    /// The shortest span that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(
            self.begin_ms.min(other.begin_ms),
            self.end_ms.max(other.end_ms),
        )
    }

    /// The time that lies in both spans, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let both = Self::new(
            self.begin_ms.max(other.begin_ms),
            self.end_ms.min(other.end_ms),
        );
        (both.ms() > 0.0).then_some(both)
    }
}
