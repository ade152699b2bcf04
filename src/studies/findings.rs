//! What a study found, before it becomes text, JSON or a page.

use super::spread::{Spread, median};
use crate::timing::figures::{fps, ms, percent_finely};
use anyhow::{Context as _, Result};
use serde_json::{Map, Value};

pub const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Ms,
    Fps,
    /// From 0 to 1.
    Share,
    Count,
    Bytes,
    GigabytesPerSecond,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ms => "ms",
            Self::Fps => "fps",
            Self::Share => "share",
            Self::Count => "count",
            Self::Bytes => "bytes",
            Self::GigabytesPerSecond => "GB/s",
        }
    }

    /// The factor and the name of the unit on a chart's axis.
    pub fn on_axis(self) -> (f64, &'static str) {
        match self {
            Self::Share => (100.0, "%"),
            Self::Count => (1.0, ""),
            Self::Bytes => (1.0 / MIB as f64, "MiB"),
            _ => (1.0, self.name()),
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Ms if value != 0.0 && value.abs() < 0.01 => format!("{:.2} µs", value * 1e3),
            Self::Ms if value != 0.0 && value.abs() < 0.1 => format!("{:.1} µs", value * 1e3),
            Self::Ms => ms(Some(value)),
            Self::Fps => fps(Some(value)),
            Self::Share => percent_finely(Some(value)),
            Self::Count => format!("{value:.0}"),
            Self::Bytes => {
                let power = (value.abs().max(1.0).log2() as usize / 10).min(3);
                let scaled = (value / 1024f64.powi(power as i32) * 10.0).round() / 10.0;
                format!("{scaled} {}", ["B", "KiB", "MiB", "GiB"][power])
            }
            Self::GigabytesPerSecond => format!("{value:.1} GB/s"),
        }
    }
}

/// A time's median, for a sentence.
pub fn time(spread: &Spread) -> String {
    Unit::Ms.show(spread.median)
}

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
        Self::new(key, heading, Unit::Ms)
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

pub struct Table {
    pub title: String,
    /// The heading over the cases.
    pub cases: &'static str,
    /// What the columns mean, where their headings cannot say it.
    pub legend: &'static str,
    pub rows: Vec<Row>,
}

impl Table {
    /// The row with the lowest median in `column`.
    pub fn lowest(&self, column: Column) -> Result<&Row> {
        self.extreme(column, 1.0)
    }

    pub fn highest(&self, column: Column) -> Result<&Row> {
        self.extreme(column, -1.0)
    }

    fn extreme(&self, column: Column, sign: f64) -> Result<&Row> {
        let known = self
            .rows
            .iter()
            .filter_map(|row| Some((row, sign * row.get(column)?.median)));
        let (row, _) = known
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .context("the table is empty")?;
        Ok(row)
    }
}

pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub marks: Marks,
}

pub enum Marks {
    Bars(Vec<(String, Spread)>),
    Lines {
        x: Axis,
        logarithmic: bool,
        series: Vec<Series>,
    },
}

pub struct Axis {
    pub name: &'static str,
    pub unit: Unit,
}

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// The low and the high end at each x, for points that are medians.
    pub ranges: Vec<(f64, f64, f64)>,
}

impl Chart {
    /// A bar for each row's figure in `column`.
    pub fn bars<'a>(title: &str, rows: impl IntoIterator<Item = &'a Row>, column: Column) -> Self {
        let bar = |row: &Row| Some((row.case.clone(), row.get(column)?.clone()));
        Self {
            title: title.into(),
            unit: column.unit,
            marks: Marks::Bars(rows.into_iter().filter_map(bar).collect()),
        }
    }

    /// Times against `x`, both on logarithmic scales.
    pub fn curves(title: &str, x: Axis, series: Vec<Series>) -> Self {
        Self {
            title: title.into(),
            unit: Unit::Ms,
            marks: Marks::Lines {
                x,
                logarithmic: true,
                series,
            },
        }
    }
}

impl Series {
    /// The medians of `column`, with each row at its `x`.
    pub fn of<'a>(
        name: &str,
        xs: impl IntoIterator<Item = f64>,
        rows: impl IntoIterator<Item = &'a Row>,
        column: Column,
    ) -> Self {
        let known = |(x, row): (f64, &'a Row)| Some((x, row.get(column)?));
        let spreads: Vec<_> = xs.into_iter().zip(rows).filter_map(known).collect();
        Self {
            name: name.into(),
            points: spreads.iter().map(|&(x, y)| (x, y.median)).collect(),
            ranges: spreads.iter().map(|&(x, y)| (x, y.low, y.high)).collect(),
        }
    }
}

#[derive(Default)]
pub struct Findings {
    /// What ran, at which size on this device.
    pub method: String,
    pub tables: Vec<Table>,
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

    /// Says so if the repeats are so uneven that "no clear difference" means little.
    pub fn admit_noise(&mut self) {
        /// Shorter times are uneven on any machine.
        const SHORT_MS: f64 = 0.1;
        const NOISY: f64 = 0.15;
        let cells = self
            .tables
            .iter()
            .flat_map(|table| &table.rows)
            .flat_map(|row| &row.cells);
        let times = cells
            .filter(|(column, _)| column.unit == Unit::Ms)
            .filter_map(|(_, cell)| cell.as_ref());
        let margins = times
            .filter(|time| time.median > SHORT_MS)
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
pub fn made_up<const N: usize>(columns: [Column; N], rows: &[(&str, [f64; N])]) -> Table {
    let steady = |value: f64| Spread::of([value * 0.99, value, value * 1.01]);
    let row = |(case, values): &(&str, [f64; N])| Row {
        case: (*case).into(),
        cells: columns.into_iter().zip(values.map(steady)).collect(),
    };
    Table {
        title: String::new(),
        cases: "",
        legend: "",
        rows: rows.iter().map(row).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_repeats_are_admitted() {
        let mut findings = Findings {
            tables: vec![made_up([Column::ms("", "")], &[("", [5.0])])],
            ..Findings::default()
        };
        findings.admit_noise();
        assert!(findings.conclusion.is_empty());
        findings.tables[0].rows[0].cells[0].1 = Spread::of([4.0, 5.0, 9.0]);
        findings.admit_noise();
        assert!(findings.conclusion[0].contains("±50%"));
    }
}
