//! Which of the three latencies leads a report.

use super::{DISPLAY_LATENCY, INPUT_LATENCY, LATENCY, Metric};
use crate::timing::AnnotatedSummary;

#[derive(Clone, Copy)]
pub struct Latency {
    pub metric: Metric,
    pub start: &'static str,
    pub end: &'static str,
}

impl Latency {
    /// The one closest to what a player feels comes first.
    pub const ALL: [Self; 3] = [
        Self::new(DISPLAY_LATENCY, "input", "display"),
        Self::new(INPUT_LATENCY, "input", "GPU's end"),
        Self::new(LATENCY, "CPU start", "GPU's end"),
    ];

    const fn new(metric: Metric, start: &'static str, end: &'static str) -> Self {
        Self { metric, start, end }
    }

    /// The first latency that all these series have, leaving out those that have none.
    pub fn headline<'a>(summaries: impl IntoIterator<Item = &'a AnnotatedSummary>) -> Self {
        let known = |summary| Self::ALL.map(|latency| latency.metric.value(summary).is_some());
        let common = (summaries.into_iter().map(known))
            .filter(|known| known.contains(&true))
            .reduce(|a, b| std::array::from_fn(|index| a[index] && b[index]));
        let first = common.and_then(|common| common.iter().position(|&known| known));
        Self::ALL[first.unwrap_or(Self::ALL.len() - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::Samples;

    #[test]
    fn the_headline_reaches_as_far_as_all_series_do() {
        let mut samples = Samples::default();
        samples.push(1.0);
        let [mut log, mut headless, mut shown, none] = <[AnnotatedSummary; 4]>::default();
        let known = samples.distribution();
        log.times.latency_ms = known;
        (headless.times.latency_ms, headless.times.input_latency_ms) = (known, known);
        (shown.times.input_latency_ms, shown.times.display_latency_ms) = (known, known);
        let key = |all: &[&AnnotatedSummary]| Latency::headline(all.iter().copied()).metric.key;
        assert_eq!(key(&[&shown, &none]), "display_latency_ms");
        assert_eq!(key(&[&shown, &headless]), "input_latency_ms");
        assert_eq!(key(&[&headless, &log]), "latency_ms");
        assert_eq!(key(&[&none]), "latency_ms");
    }
}
