//! A comparison in one line.

use crate::metrics::{Better, Estimate, Ranking, Rule, Unit};

/// One correct strategy's result.
pub struct Standing {
    /// Its row in the comparison.
    pub place: usize,
    pub name: String,
    pub rate: Estimate,
    /// The headline latency.
    pub latency_ms: Option<f64>,
}

fn by_rate(standings: &[Standing]) -> Option<Ranking<&Standing>> {
    Rule::new(Better::Higher).rank(standings, |own| Some(own.rate))
}

/// Of the strategies at the top frame rate, those with the least latency. None if all of them tie.
pub fn winners(standings: &[Standing]) -> Vec<&Standing> {
    let fastest = by_rate(standings).map_or(Vec::new(), |ranking| ranking.leaders);
    let by_latency = Rule::new(Better::Lower).rank(fastest.clone(), |own| own.latency_ms);
    let winners = by_latency.map_or(fastest, |ranking| ranking.leaders);
    match winners.len() < standings.len() {
        true => winners,
        false => Vec::new(),
    }
}

pub fn conclude(standings: &[Standing]) -> String {
    let (Some(rates), 2..) = (by_rate(standings), standings.len()) else {
        return "A conclusion needs two correct modes.".into();
    };
    let winners = winners(standings);
    let Some(best) = winners.first() else {
        return "No difference between these modes here.".into();
    };
    let names: Vec<_> = winners.iter().map(|winner| winner.name.as_str()).collect();
    let (names, latency) = (names.join(", "), Unit::Ms.show(best.latency_ms));
    if !rates.is_clear {
        return format!("The frame rates tie. Least input latency: {names}, at {latency}.");
    }
    let slowest = rates.worst;
    let latencies = match best.latency_ms.and(slowest.latency_ms) {
        Some(ms) => format!(
            ", with an input latency of {latency} against {}",
            Unit::Ms.show(ms)
        ),
        None => String::new(),
    };
    let (gain, other) = (best.rate.value / slowest.rate.value, &slowest.name);
    format!("Best: {names}, at {gain:.2}x the frame rate of {other}{latencies}.")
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
            place: 0,
            rate: Estimate {
                value: fps,
                low: fps - 1.0,
                high: fps + 1.0,
            },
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
