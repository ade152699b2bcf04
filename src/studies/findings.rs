//! What a study found, before it becomes text, JSON or a page.

use super::spread::{LOWER, Spread, median};
use crate::metrics::{Metric, Ranking, Unit};
use crate::report::chart::{Axis, Bar, Chart, Line};
use anyhow::{Context as _, Result};
use serde_json::{Map, Value};

pub fn bytes(count: usize) -> String {
    Unit::Bytes.show(count as f64)
}

/// One figure of every row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its name in JSON.
    pub key: &'static str,
    pub heading: &'static str,
    pub unit: Unit,
}

impl Column {
    pub const fn new(key: &'static str, heading: &'static str, unit: Unit) -> Self {
        Self { key, heading, unit }
    }

    pub const fn ms(key: &'static str, heading: &'static str) -> Self {
        Self::new(key, heading, Unit::FineMs)
    }

    pub const fn share(key: &'static str, heading: &'static str) -> Self {
        Self::new(key, heading, Unit::FineShare)
    }

    /// A metric of the frame loop, in a study's finer units.
    pub const fn of(metric: Metric) -> Self {
        let unit = match metric.unit {
            Unit::Ms => Unit::FineMs,
            Unit::Share => Unit::FineShare,
            unit => unit,
        };
        Self::new(metric.key, metric.label, unit)
    }
}

/// One case, and its figures over the repeats.
pub struct Row {
    pub case: String,
    /// `None` where this device cannot measure the figure.
    pub cells: Vec<(Column, Option<Spread>)>,
}

impl Row {
    pub fn get(&self, column: Column) -> Option<&Spread> {
        let (_, cell) = self.cells.iter().find(|(own, _)| *own == column)?;
        cell.as_ref()
    }

    /// A figure that every device can measure.
    pub fn at(&self, column: Column) -> Result<&Spread> {
        self.get(column)
            .with_context(|| format!("\"{}\" has no {}", self.case, column.heading))
    }
}

pub struct Results {
    pub title: String,
    /// The heading over the cases.
    pub cases: &'static str,
    /// What the columns mean, where their headings cannot say it.
    pub legend: &'static str,
    pub rows: Vec<Row>,
}

impl Results {
    /// The rows of a table that has one for each of `N` cases.
    pub fn each<const N: usize>(&self) -> Result<&[Row; N]> {
        self.rows.as_array().context("a case is missing")
    }

    /// Ranks the rows by `column`, the lowest first.
    pub fn rank(&self, column: Column) -> Result<Ranking<&Row>> {
        let ranking = LOWER.rank(&self.rows, |row| row.get(column));
        ranking.with_context(|| format!("no case has a {}", column.heading))
    }
}

/// The medians of `column` in a band of their ranges, over rows that each come with their x.
pub fn curve<'a>(name: &str, rows: impl Iterator<Item = (f64, &'a Row)>, column: Column) -> Line {
    let known: Vec<_> = rows
        .filter_map(|(x, row)| Some((x, row.get(column)?)))
        .collect();
    Line {
        band: known.iter().map(|&(x, y)| (x, y.low, y.high)).collect(),
        ..Line::new(name, known.iter().map(|&(x, y)| (x, y.median)))
    }
}

#[derive(Default)]
pub struct Findings {
    /// What ran, at which size on this device.
    pub method: String,
    pub tables: Vec<Results>,
    pub charts: Vec<Chart>,
    /// Its paragraphs, the answer first.
    pub conclusion: Vec<String>,
    /// What the conclusion works out from the tables, for programs.
    pub derived: Map<String, Value>,
}

impl Findings {
    pub fn say(&mut self, paragraph: impl Into<String>) {
        self.conclusion.push(paragraph.into());
    }

    /// Adds a chart with a bar for each row's figure in `column`.
    pub fn bars<'a>(
        &mut self,
        title: &str,
        rows: impl IntoIterator<Item = &'a Row>,
        column: Column,
    ) {
        let bars = rows.into_iter().filter_map(|row| {
            let (name, own) = (row.case.clone(), row.get(column)?);
            Some(Bar::new(name, own.median, Some((own.low, own.high)), 0))
        });
        self.charts.push(Chart::bars(title, column.unit, bars));
    }

    /// Adds a chart with a line for each of `columns`. The table's cases must be numbers.
    pub fn curves(&mut self, title: &str, table: &Results, columns: &[Column]) {
        let rows = (table.rows.iter()).filter_map(|row| Some((row.case.parse().ok()?, row)));
        let lines = (columns.iter()).map(|&column| curve(column.heading, rows.clone(), column));
        self.log_chart(title, Axis::new(table.cases, Unit::Count), lines.collect());
    }

    /// Adds a chart of times on logarithmic scales, with a tick at each point of the first line.
    pub fn log_chart(&mut self, title: &str, mut x: Axis, lines: Vec<Line>) {
        let first = lines.iter().take(1).flat_map(|line| &line.points);
        (x.log, x.ticks) = (true, first.map(|point| point.0).collect());
        let y = Axis::of(Unit::FineMs).log_if(true);
        self.charts.push(Chart::lines(title, x, y, lines));
    }

    /// Says so if the repeats are so uneven that "no clear difference" means little.
    pub fn note_noise(&mut self) {
        /// Shorter times are uneven on any machine.
        const SHORT_MS: f64 = 0.1;
        const NOISY: f64 = 0.15;
        let rows = self.tables.iter().flat_map(|table| &table.rows);
        let margins = (rows.flat_map(|row| &row.cells).flat_map(|(_, cell)| cell))
            .filter(|time| time.unit == Unit::FineMs && time.median > SHORT_MS)
            .map(|time| time.margin() / time.median);
        if let Some(typical) = median(margins).filter(|&typical| typical > NOISY) {
            self.say(format!(
                "The times vary by ±{:.0}% between repeats, which can hide real differences. If other programs were running, try again without them.",
                typical * 100.0
            ));
        }
    }

    pub fn derive(&mut self, key: &str, value: impl Into<Value>) {
        self.derived.insert(key.into(), value.into());
    }
}

/// A table with made-up medians, each steady to 1%, for testing conclusions.
#[cfg(test)]
pub fn made_up<const N: usize>(columns: [Column; N], rows: &[(&str, [f64; N])]) -> Results {
    let steady = |unit, value: f64| Spread::of(unit, [value * 0.99, value, value * 1.01]);
    let cell = |(column, value): (Column, f64)| (column, steady(column.unit, value));
    let row = |&(case, values): &(&str, [f64; N])| Row {
        case: case.into(),
        cells: columns.into_iter().zip(values).map(cell).collect(),
    };
    Results {
        title: String::new(),
        cases: "",
        legend: "",
        rows: rows.iter().map(row).collect(),
    }
}

/// All that `conclude` says, as one text.
#[cfg(test)]
pub fn said(conclude: impl FnOnce(&mut Findings) -> Result<()>) -> Result<String> {
    let mut findings = Findings::default();
    conclude(&mut findings)?;
    Ok(findings.conclusion.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_repeats_are_noted() {
        let mut findings = Findings {
            tables: vec![made_up([Column::ms("", "")], &[("", [5.0])])],
            ..Findings::default()
        };
        findings.note_noise();
        assert!(findings.conclusion.is_empty());
        findings.tables[0].rows[0].cells[0].1 = Spread::of(Unit::FineMs, [4.0, 5.0, 9.0]);
        findings.note_noise();
        assert!(findings.conclusion[0].contains("±50%"));
    }
}
