//! A comparison in one line.

use crate::timing::figures::ms;
use std::cmp::Ordering;

/// Figures closer than this are called a tie.
const TIE: f64 = 0.02;

/// One correct strategy's result.
pub struct Standing {
    pub name: String,
    pub fps: f64,
    /// Its lowest and highest frame rate.
    pub range: (f64, f64),
    /// From the input to the display, or else to the GPU's end.
    pub latency_ms: Option<f64>,
}

impl Standing {
    fn keeps_up_with(&self, fastest: &Self) -> bool {
        self.fps >= fastest.fps * (1.0 - TIE) || self.range.1 >= fastest.range.0
    }
}

fn by_rate(a: &&Standing, b: &&Standing) -> Ordering {
    a.fps.total_cmp(&b.fps)
}

/// Of the strategies at the top frame rate, those with the least latency. None if all of them tie.
pub fn winners(standings: &[Standing]) -> Vec<&Standing> {
    let fastest = standings.iter().max_by(by_rate);
    let fast =
        || (standings.iter()).filter(|own| fastest.is_some_and(|top| own.keeps_up_with(top)));
    let least = fast().filter_map(|own| own.latency_ms).reduce(f64::min);
    let wins = |own: &&Standing| own.latency_ms <= least.map(|ms| ms * (1.0 + TIE));
    let winners: Vec<_> = fast().filter(wins).collect();
    if winners.len() < standings.len() {
        winners
    } else {
        Vec::new()
    }
}

pub fn conclude(standings: &[Standing]) -> String {
    let (Some(fastest), Some(slowest), 2..) = (
        standings.iter().max_by(by_rate),
        standings.iter().min_by(by_rate),
        standings.len(),
    ) else {
        return "A conclusion needs two correct modes.".into();
    };
    let winners = winners(standings);
    let Some(best) = winners.first() else {
        return "No difference between these modes here.".into();
    };
    let names: Vec<_> = winners.iter().map(|winner| winner.name.as_str()).collect();
    let (names, latency) = (names.join(", "), ms(best.latency_ms));
    if slowest.keeps_up_with(fastest) {
        return format!("The frame rates tie. Least input latency: {names}, at {latency}.");
    }
    let latencies = best.latency_ms.and(slowest.latency_ms).map(|against| {
        format!(
            ", with an input latency of {latency} against {}",
            ms(Some(against))
        )
    });
    format!(
        "Best: {names}, at {:.2}x the frame rate of {}{}.",
        best.fps / slowest.fps,
        slowest.name,
        latencies.unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_has_the_top_rate_and_then_the_least_latency() {
        let standings = [
            ("a", 200.0, 5.0),
            ("b", 251.0, 12.0),
            ("c", 250.0, 8.0),
            ("d", 249.0, 8.1),
        ]
        .map(|(name, fps, ms)| Standing {
            name: name.into(),
            fps,
            range: (fps - 1.0, fps + 1.0),
            latency_ms: Some(ms),
        });
        let best = "Best: c, d, at 1.25x the frame rate of a, with an input latency of 8.00 ms against 5.00 ms.";
        assert_eq!(conclude(&standings), best);
        assert_eq!(
            conclude(&standings[1..]),
            "The frame rates tie. Least input latency: c, d, at 8.00 ms."
        );
        assert_eq!(
            conclude(&standings[2..]),
            "No difference between these modes here."
        );
        assert_eq!(
            conclude(&standings[3..]),
            "A conclusion needs two correct modes."
        );
        let uncalibrated = standings.map(|own| Standing {
            latency_ms: None,
            ..own
        });
        assert_eq!(
            conclude(&uncalibrated[..3]),
            "Best: b, c, at 1.25x the frame rate of a."
        );
    }
}
