//! A comparison in one line.

use crate::timing::figures::ms;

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

/// Picks, of the strategies at the top frame rate, those with the least latency.
pub fn conclude(standings: &[Standing]) -> String {
    let by_rate = |a: &&Standing, b: &&Standing| a.fps.total_cmp(&b.fps);
    let (Some(fastest), Some(slowest), 2..) = (
        standings.iter().max_by(by_rate),
        standings.iter().min_by(by_rate),
        standings.len(),
    ) else {
        return "A conclusion needs two correct modes.".into();
    };
    let keeps_up = |standing: &&Standing| {
        standing.fps >= fastest.fps * (1.0 - TIE) || standing.range.1 >= fastest.range.0
    };
    let least = standings
        .iter()
        .filter(keeps_up)
        .filter_map(|standing| standing.latency_ms)
        .reduce(f64::min);
    let wins = |standing: &&Standing| {
        keeps_up(standing) && standing.latency_ms <= least.map(|ms| ms * (1.0 + TIE))
    };
    let winners: Vec<_> = standings.iter().filter(wins).collect();
    let names = winners
        .iter()
        .map(|winner| winner.name.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let best = winners.first().unwrap_or(&fastest);
    if !keeps_up(&slowest) {
        let (gain, latency, against) = (
            best.fps / slowest.fps,
            ms(best.latency_ms),
            ms(slowest.latency_ms),
        );
        format!(
            "Best: {names}, at {gain:.2}x the frame rate of {}, with an input latency of {latency} against {against}.",
            slowest.name
        )
    } else if winners.len() < standings.len() {
        format!(
            "The frame rates tie. Least input latency: {names}, at {}.",
            ms(best.latency_ms)
        )
    } else {
        "No difference between these modes here.".into()
    }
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
    }
}
