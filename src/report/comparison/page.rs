//! A comparison as a report.

use super::{Comparison, Comparisons};
use crate::metrics::Unit;
use crate::report::Page;
use crate::report::chart::{Bar, Chart};
use crate::report::sections::{self, COARSE, MOST_DETAILED, TimeAxis};
use anyhow::Result;

/// The loads that get charts, and those whose modes get details, which keeps the page under 2 MB.
const LOADS_CHARTED: usize = 8;
const LOADS_DETAILED: usize = 2;

pub fn page(comparisons: &Comparisons) -> Result<Page> {
    let all = &comparisons.0;
    let conclusions: Vec<_> = (all.iter())
        .map(|comparison| comparisons.under_load(comparison, comparison.conclusion()))
        .collect();
    let mut page = Page::new("inflight compare", &conclusions.join("\n"));
    page.notes(comparisons.preamble());
    if let Some(table) = comparisons.overall() {
        page.heading("Over all loads").table(&table);
    }
    let mut charted = all.iter().take(LOADS_CHARTED);
    let axis = TimeAxis {
        in_percent: charted.any(|comparison| sections::lengths_differ(comparison.runs())),
        points: COARSE / all.len().clamp(1, 4),
    };
    for (index, comparison) in all.iter().enumerate() {
        let table = comparison.table();
        let best = table.best.first().copied();
        page.heading(&format!("With {}", comparison.load()));
        page.table(&table)
            .notes(comparison.checks())
            .notes(comparison.notes());
        if index < LOADS_CHARTED {
            charts(&mut page, comparison, best, axis)?;
        }
        for (place, entry) in comparison.entries.iter().enumerate() {
            if index < LOADS_DETAILED && (place < MOST_DETAILED || best == Some(place)) {
                let title = format!("{}: histogram, timeline and hitches", entry.name());
                page.foldable(&title, place == best.unwrap_or(0), |page| {
                    sections::details(page.paragraph(&entry.run.conclusion()), &entry.run.profile)
                })?;
            }
        }
    }
    sections::definitions(&mut page);
    page.facts(&comparisons.legend());
    Ok(page)
}

fn charts(
    page: &mut Page,
    comparison: &Comparison,
    best: Option<usize>,
    axis: TimeAxis,
) -> Result<()> {
    let latency = comparison.latency();
    let (mut rates, mut latencies, mut series) = (Vec::new(), Vec::new(), Vec::new());
    for (color, entry) in comparison.entries.iter().enumerate() {
        series.push((entry.name(), &entry.run));
        if let Some(rate) = entry.rate(comparison.rate()) {
            let range = (entry.rates.len() > 1).then_some((rate.low, rate.high));
            rates.push(Bar::new(entry.name(), rate.value, range, color));
            let mean = latency.metric.value(&entry.run);
            latencies.extend(mean.map(|ms| Bar::new(entry.name(), ms, None, color)));
        }
    }
    page.chart(&Chart::bars(&comparison.rate().title(), Unit::Fps, rates))?;
    let title = format!("Mean latency from {} to the {}", latency.start, latency.end);
    page.chart(&Chart::bars(&title, Unit::Ms, latencies))?;
    sections::side_by_side(page, &series, best, axis)
}
