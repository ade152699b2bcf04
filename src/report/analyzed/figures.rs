//! How series compare in each metric: as a table, as JSON and in a sentence.

use super::Entry;
use crate::metrics::{self, ANALYZE_ROWS, Better, Latency, Metric, Rule, Unit};
use crate::report::Table;
use crate::timing::figures::UNKNOWN;
use serde_json::{Value, json};

/// A baseline under this is in effect zero, and no change can be given as a share of it.
const LEAST_BASELINE: f64 = 1e-3;

/// A log's GPU time includes the compose pass, so it counts as "GPU busy" and not as "GPU work".
/// Samples do not say how many frames there were.
fn applies(metric: &Metric, entry: &Entry) -> bool {
    let counts_samples = *metric == metrics::FRAMES && entry.run.profile.sampled;
    (*metric != metrics::GPU || entry.is_ours()) && !counts_samples
}

fn value(metric: &Metric, entry: &Entry) -> Option<f64> {
    metric.value(entry).filter(|_| applies(metric, entry))
}

/// Only times and rates are compared by their ratio.
pub fn has_difference(metric: &Metric) -> bool {
    matches!(metric.unit, Unit::Ms | Unit::Fps | Unit::PerSecond)
}

/// Our latencies begin after a frame's waits and a log's before them, so the two do not compare.
fn can_compare(metric: &Metric, a: &Entry, b: &Entry) -> bool {
    let is_latency = Latency::ALL.iter().any(|latency| latency.metric == *metric);
    has_difference(metric) && (!is_latency || a.is_ours() == b.is_ours())
}

/// As a share of the baseline's figure.
pub fn difference(metric: &Metric, entry: &Entry, baseline: &Entry) -> Option<f64> {
    let base = value(metric, baseline)
        .filter(|&base| base > LEAST_BASELINE && can_compare(metric, entry, baseline))?;
    Some(value(metric, entry)? / base - 1.0)
}

/// A sentence on which is best in `metric`, if two or more have it.
pub fn conclude(
    metric: &Metric,
    entries: &[&Entry],
    name: impl Fn(&Entry) -> String,
) -> Option<String> {
    let mut entries = entries.to_vec();
    entries.retain(|entry| value(metric, entry).is_some());
    let ranking = Rule::new(metric.better?).rank(entries.clone(), |entry| value(metric, entry))?;
    let (best, worst, label) = (ranking.best, ranking.worst, metric.label);
    if entries.len() < 2 || !entries.iter().all(|entry| can_compare(metric, entry, best)) {
        return None;
    }
    let (own, other) = (metric.show(best), metric.show(worst));
    if !ranking.is_clear {
        return Some(format!("The {label} ties, at about {own}."));
    }
    let equals = match ranking.leaders.len() - 1 {
        0 => String::new(),
        equals => format!(" and {equals} more"),
    };
    let most = match metric.better? {
        Better::Higher => "Highest",
        Better::Lower => "Least",
    };
    let (best, worst) = (name(best), name(worst));
    Some(format!(
        "{most} {label}: {best}{equals}, {own} against {other} of {worst}."
    ))
}

/// A column for each entry, and one for its difference from its baseline if it has one.
pub fn table(columns: &[(&Entry, Option<&Entry>)], title: impl Fn(&Entry) -> String) -> Table {
    let mut table = Table::new([""]);
    for (entry, baseline) in columns {
        table.head.push(title(entry));
        (table.head).extend(baseline.map(|baseline| format!("vs {}", baseline.tag())));
    }
    let mut all = columns
        .iter()
        .flat_map(|&(entry, baseline)| baseline.into_iter().chain([entry]));
    let has_steps = all.any(|entry| entry.run.settings.steps > 1);
    for metric in ANALYZE_ROWS
        .iter()
        .filter(|&metric| has_steps || *metric != metrics::STEP_RATE)
    {
        let (mut cells, mut is_known) = (Vec::new(), false);
        for &(entry, baseline) in columns {
            let text = applies(metric, entry).then(|| metric.show(entry));
            is_known |= *cells.push_mut(text.unwrap_or(UNKNOWN.into())) != UNKNOWN;
            cells.extend(
                baseline.map(|baseline| change(metric, entry, baseline).unwrap_or_default()),
            );
        }
        // Readers look for these two, so the table says when they are unknown.
        if is_known || [metrics::LOW, metrics::BOTTLENECK].contains(metric) {
            table.push(metric.label, cells);
        }
    }
    table
}

/// A percentage, a factor from twice the baseline on, and a plain difference from ten times on.
fn change(metric: &Metric, entry: &Entry, baseline: &Entry) -> Option<String> {
    let share = difference(metric, entry, baseline)?;
    Some(match share.abs() {
        ..0.0005 => "0%".into(),
        _ if share < 1.0 => format!("{:+.1}%", share * 100.0),
        ..9.0 => format!("{:.1}x", share + 1.0),
        _ => format!("+{}", metric.unit.show(share * value(metric, baseline)?)),
    })
}

pub fn differences(entry: &Entry, baseline: &Entry) -> Value {
    let mut differences = json!({"against": baseline.index});
    for metric in ANALYZE_ROWS.iter().filter(|metric| has_difference(metric)) {
        differences[metric.key] = json!(difference(metric, entry, baseline));
    }
    differences
}
