//! What a lesson says that its figures will do.

use crate::metrics::Metric;
use crate::timing::AnnotatedSummary;

/// A figure that stays may differ by this share.
const SAME: f64 = 0.04;
/// Shares of frames and of time may be this far from exact.
const EXACT: f64 = 0.01;

/// Each names its steps by index.
#[derive(Clone, Copy)]
pub enum Claim {
    Is(Metric, usize, f64),
    AtLeast(Metric, usize, f64),
    /// From the first step to the second, it grows by at least this factor.
    Rises(Metric, [usize; 2], f64),
    /// It shrinks to this share or less.
    Falls(Metric, [usize; 2], f64),
    Stays(Metric, [usize; 2]),
    /// It stays or grows.
    Keeps(Metric, [usize; 2]),
}

impl Claim {
    /// `None` while a figure is unknown.
    pub fn holds(self, steps: &[Option<AnnotatedSummary>]) -> Option<bool> {
        let at = |metric: Metric, step: usize| metric.value(steps.get(step)?.as_ref()?);
        let ratio =
            |metric, [before, after]: [usize; 2]| Some(at(metric, after)? / at(metric, before)?);
        Some(match self {
            Self::Is(metric, step, value) => (at(metric, step)? - value).abs() <= EXACT,
            Self::AtLeast(metric, step, value) => at(metric, step)? >= value,
            Self::Rises(metric, steps, factor) => ratio(metric, steps)? >= factor,
            Self::Falls(metric, steps, share) => ratio(metric, steps)? <= share,
            Self::Keeps(metric, steps) => ratio(metric, steps)? >= 1.0 - SAME,
            Self::Stays(metric, steps) => (ratio(metric, steps)? - 1.0).abs() <= SAME,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::lessons::LESSONS;
    use crate::lessons::model::Model;

    #[test]
    fn every_claim_holds_on_the_simulator_at_60_144_and_240_hz() {
        for lesson in LESSONS {
            for hz in [60.0, 144.0, 240.0] {
                let mut figures = Model::of(lesson, hz).figures;
                for (index, claim) in lesson.claims.iter().enumerate() {
                    assert_eq!(
                        claim.holds(&figures),
                        Some(true),
                        "{}, claim {index}, {hz} Hz",
                        lesson.title
                    );
                }
                // The claims have to tell the steps apart.
                figures.rotate_left(1);
                assert!(
                    lesson
                        .claims
                        .iter()
                        .any(|claim| claim.holds(&figures) == Some(false))
                );
            }
        }
    }
}
