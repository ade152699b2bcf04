//! A comparison as a report.

use super::{Comparison, Comparisons};
use crate::report::chart::{Axis, Bar, Bars};
use crate::report::course::Along;
use crate::report::{Page, course};
use crate::timing::figures::{fps, ms};
use anyhow::Result;

/// The loads that get charts, which keeps the page under 2 MB.
const MOST_CHARTED: usize = 8;

pub fn page(comparisons: &Comparisons) -> Result<Page> {
    let all = &comparisons.0;
    let conclusions = all.iter().map(|comparison| match all.len() {
        1 => comparison.conclusion(),
        _ => format!("With {}. {}", comparison.load(), comparison.conclusion()),
    });
    let mut page = Page::new(
        "inflight compare",
        &conclusions.collect::<Vec<_>>().join("\n"),
    );
    for line in comparisons.preamble() {
        page.note(&line);
    }
    if let Some(rows) = comparisons.overall() {
        page.heading("Over all loads").table(&rows);
    }
    let along = Along::of(
        all.iter()
            .take(MOST_CHARTED)
            .map(|comparison| comparison.entries.iter().map(|entry| &entry.run.profile)),
    );
    for (index, comparison) in all.iter().enumerate() {
        let winners = comparison.winners();
        let best = winners.first().copied();
        page.heading(&format!("With {}", comparison.load()));
        page.table_with_best(&comparison.rows(), &winners);
        for note in comparison.notes() {
            page.note(&note);
        }
        if index < MOST_CHARTED {
            charts(
                &mut page,
                comparison,
                along,
                course::COARSE / all.len().min(4),
            )?;
        }
        let is_detailed =
            |place| index < 2 && (place < course::MOST_DETAILED || best == Some(place));
        for (place, entry) in comparison
            .entries
            .iter()
            .enumerate()
            .filter(|&(place, _)| is_detailed(place))
        {
            let title = format!("{}: histogram, timeline and hitches", entry.name());
            page.foldable(&title, place == best.unwrap_or(0), |page| {
                course::close_up(page.paragraph(&entry.run.conclusion()), &entry.run.profile)
            })?;
        }
    }
    course::key(&mut page);
    Ok(page)
}

fn charts(page: &mut Page, comparison: &Comparison, along: Along, buckets: usize) -> Result<()> {
    let (mut rates, mut latencies) = (Vec::new(), Vec::new());
    for (index, entry) in comparison.entries.iter().enumerate() {
        let Some(own) = entry.standing() else {
            continue;
        };
        let bar = |value: f64, text: String| Bar::new(&own.name, value, &text).color(index);
        let rate = bar(own.fps, fps(Some(own.fps)));
        rates.push(match entry.rates.len() {
            1 => rate,
            _ => rate.spread(own.range.0, own.range.1),
        });
        latencies.extend(
            own.latency_ms
                .map(|latency| bar(latency, ms(Some(latency)))),
        );
    }
    let displayed =
        (comparison.entries.iter()).any(|entry| entry.run.summary.display_latency_ms.is_some());
    let end = if displayed { "display" } else { "GPU's end" };
    for (title, unit, bars) in [
        ("Frame rate".into(), "fps", rates),
        (
            format!("Mean latency from input to the {end}"),
            "ms",
            latencies,
        ),
    ] {
        let axis = Axis::linear(unit);
        page.chart(&Bars { title, axis, bars })?;
    }
    let series = comparison
        .entries
        .iter()
        .map(|entry| (entry.name(), &entry.run.profile));
    let best = comparison.winners().first().copied();
    course::side_by_side(page, &series.collect::<Vec<_>>(), best, along, buckets)
}
