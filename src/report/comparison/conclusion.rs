//! A comparison in one line.

use crate::metrics::{self, Better, Estimate, Ranking, Rule, Unit};
use crate::timing::Mode;

/// A 1% low rests on a few frames, so it has to differ by more than other figures do.
const SMOOTHNESS: Rule = Rule {
    better: Better::Higher,
    tolerance: 0.1,
};

/// One correct strategy's result.
pub struct Standing {
    /// Its row in the comparison.
    pub place: usize,
    pub name: String,
    /// The displayed rate, where that is known.
    pub rate: Estimate,
    /// The headline latency.
    pub latency_ms: Option<f64>,
    /// The displayed 1% low.
    pub low_fps: Option<f64>,
}

fn by_rate(standings: &[Standing]) -> Option<Ranking<&Standing>> {
    Rule::new(Better::Higher).rank(standings, |own| Some(own.rate))
}

/// Of the strategies at the top frame rate, those with the least latency.
fn leaders(standings: &[Standing]) -> Vec<&Standing> {
    let fastest = by_rate(standings).map_or(Vec::new(), |ranking| ranking.leaders);
    let by_latency = Rule::new(Better::Lower).rank(fastest.clone(), |own| own.latency_ms);
    by_latency.map_or(fastest, |ranking| ranking.leaders)
}

/// The strategy that is best in `figure`, if it clearly beats `own` in it.
fn beaten_by<'a>(
    own: &Standing,
    standings: &'a [Standing],
    rule: Rule,
    figure: fn(&Standing) -> Option<f64>,
) -> Option<&'a Standing> {
    let best = rule.rank(standings, figure)?.best;
    rule.beats(figure(best)?.into(), figure(own)?.into())
        .then_some(best)
}

fn smoother<'a>(own: &Standing, standings: &'a [Standing]) -> Option<&'a Standing> {
    beaten_by(own, standings, SMOOTHNESS, |own| own.low_fps)
}

fn quicker<'a>(own: &Standing, standings: &'a [Standing]) -> Option<&'a Standing> {
    beaten_by(own, standings, Rule::new(Better::Lower), |own| {
        own.latency_ms
    })
}

/// The strategies that no other beats in rate, latency or smoothness. None if that is all of them.
pub fn winners(standings: &[Standing]) -> Vec<&Standing> {
    let mut winners = leaders(standings);
    winners.retain(|own| {
        smoother(own, standings)
            .or(quicker(own, standings))
            .is_none()
    });
    match winners.len() < standings.len() {
        true => winners,
        false => Vec::new(),
    }
}

/// `latency` is the name of the headline latency.
pub fn conclude(standings: &[Standing], latency: &str) -> String {
    let (Some(rates), 2..) = (by_rate(standings), standings.len()) else {
        return "A conclusion needs two correct modes.".into();
    };
    let (winners, leaders) = (winners(standings), leaders(standings));
    let named = if winners.is_empty() {
        &leaders
    } else {
        &winners
    };
    let Some(&first) = named.first() else {
        return "A conclusion needs two correct modes.".into();
    };
    let names: Vec<_> = named.iter().map(|own| own.name.as_str()).collect();
    let (names, own_latency) = (names.join(", "), Unit::Ms.show(first.latency_ms));
    let low = |own: &Standing, other: &Standing| {
        let [own_low, other_low] = [own, other].map(|own| Unit::Fps.show(own.low_fps));
        format!(
            "a {} of {own_low} against {other_low}",
            metrics::DISPLAYED_LOW.label
        )
    };

    if leaders.len() == standings.len() {
        let figures = first
            .latency_ms
            .map_or("frame rate".into(), |_| format!("frame rate or {latency}"));
        return match SMOOTHNESS
            .rank(standings, |own| own.low_fps)
            .filter(|lows| lows.is_clear)
        {
            Some(lows) => format!(
                "Smoothest: {names}, with {} of {}. The modes hardly differ in {figures}.",
                low(first, lows.worst),
                lows.worst.name
            ),
            None => format!("No difference in {figures} between these modes here."),
        };
    }
    // Most programs run under fences, so a gain over that mode is the one that users would get.
    let is_usual = |own: &Standing| own.name == Mode::Fences.name();
    let usual = standings
        .iter()
        .find(|own| is_usual(own))
        .filter(|_| !named.iter().any(|own| is_usual(own)));
    let mut text = if rates.is_clear {
        let other = usual.unwrap_or(rates.worst);
        let title = if winners.is_empty() {
            "Fastest"
        } else {
            "Best"
        };
        let gain = first.rate.value / other.rate.value;
        let mut text = format!(
            "{title}: {names}, at {gain:.2}x the frame rate of {}",
            other.name
        );
        if let Some(ms) = first.latency_ms.and(other.latency_ms) {
            text += &format!("; {latency} {own_latency} against {}", Unit::Ms.show(ms));
        }
        text + "."
    } else {
        let against = usual.map(|other| {
            format!(
                " against {} of {}",
                Unit::Ms.show(other.latency_ms),
                other.name
            )
        });
        format!(
            "The frame rates tie. Least {latency}: {names}, at {own_latency}{}.",
            against.unwrap_or_default()
        )
    };
    if let Some(other) = quicker(first, standings) {
        text += &format!(
            " Least {latency}: {}, at {}.",
            other.name,
            Unit::Ms.show(other.latency_ms)
        );
    }
    if let Some(other) = smoother(first, standings) {
        text += &format!(
            " But {} is smoother, with {}.",
            other.name,
            low(other, first)
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each has a name, a rate, a latency and a 1% low. 0 is unknown.
    fn concluded(figures: &[(&str, f64, f64, f64)]) -> (String, usize) {
        let known = |figure: f64| Some(figure).filter(|&figure| figure > 0.0);
        let standing = |&(name, fps, ms, low): &(&str, f64, f64, f64)| Standing {
            name: name.into(),
            place: 0,
            rate: Estimate {
                value: fps,
                low: fps - 1.0,
                high: fps + 1.0,
            },
            latency_ms: known(ms),
            low_fps: known(low),
        };
        let standings: Vec<_> = figures.iter().map(standing).collect();
        (
            conclude(&standings, "input latency"),
            winners(&standings).len(),
        )
    }

    #[test]
    fn a_mode_is_best_or_ties_only_if_all_its_figures_say_so() {
        let (c, d) = (("c", 250.0, 8.0, 0.0), ("d", 249.0, 8.1, 0.0));
        for (figures, conclusion, winners) in [
            (
                &[("a", 200.0, 9.0, 0.0), c, d][..],
                "Best: c, d, at 1.25x the frame rate of a; input latency 8.00 ms against 9.00 ms.",
                2,
            ),
            (
                &[("a", 200.0, 5.0, 0.0), c],
                "Fastest: c, at 1.25x the frame rate of a; input latency 8.00 ms against 5.00 ms. Least input latency: a, at 5.00 ms.",
                0,
            ),
            (
                &[("a", 200.0, 0.0, 0.0), ("b", 250.0, 0.0, 0.0)],
                "Best: b, at 1.25x the frame rate of a.",
                1,
            ),
            (
                &[("b", 251.0, 12.0, 0.0), c, d],
                "The frame rates tie. Least input latency: c, d, at 8.00 ms.",
                2,
            ),
            (
                &[c, d],
                "No difference in frame rate or input latency between these modes here.",
                0,
            ),
            (
                &[("a", 200.0, 9.0, 0.0), ("fences", 250.0, 12.0, 0.0), c],
                "Best: c, at 1.00x the frame rate of fences; input latency 8.00 ms against 12.0 ms.",
                1,
            ),
            (
                &[("fences", 250.0, 12.0, 0.0), c],
                "The frame rates tie. Least input latency: c, at 8.00 ms against 12.0 ms of fences.",
                1,
            ),
            (&[c], "A conclusion needs two correct modes.", 0),
            (
                &[("a", 60.0, 50.0, 60.0), ("b", 59.5, 15.0, 30.0)],
                "The frame rates tie. Least input latency: b, at 15.0 ms. But a is smoother, with a displayed 1% low of 60.0 fps against 30.0 fps.",
                0,
            ),
            (
                &[("a", 59.5, 15.0, 30.0), ("b", 60.0, 15.0, 60.0)],
                "Smoothest: b, with a displayed 1% low of 60.0 fps against 30.0 fps of a. The modes hardly differ in frame rate or input latency.",
                1,
            ),
        ] {
            assert_eq!(concluded(figures), (conclusion.into(), winners));
        }
    }
}
