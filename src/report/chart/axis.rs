//! Linear and logarithmic axes, with round ticks.

use crate::metrics::Unit;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::{IntoLogRange, LogCoord};
use std::ops::Range;

const TICKS: usize = 10;

/// What an axis measures. Its range follows from the data.
#[derive(Clone)]
pub struct Axis {
    pub name: String,
    pub unit: Unit,
    /// A logarithmic axis leaves out values that are not above zero. A linear one includes zero.
    pub log: bool,
    /// Where the ticks are. If it is empty, they are at round numbers.
    pub ticks: Vec<f64>,
}

impl Axis {
    pub fn new(name: &str, unit: Unit) -> Self {
        Self {
            name: name.into(),
            unit,
            log: false,
            ticks: Vec::new(),
        }
    }

    /// An axis that its unit names.
    pub fn of(unit: Unit) -> Self {
        Self::new("", unit)
    }

    pub fn log_if(self, log: bool) -> Self {
        Self { log, ..self }
    }

    fn title(&self) -> String {
        let scale = if self.log { ", log scale" } else { "" };
        match (self.name.as_str(), self.unit.on_axis().1) {
            (only, "") | ("", only) => format!("{only}{scale}"),
            (name, symbol) => format!("{name} ({symbol}){scale}"),
        }
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    /// The scale for these values, with `room` to spare as a share of their range.
    pub(super) fn over(&self, values: impl Iterator<Item = f64>, room: f64) -> Option<Scale> {
        let (low, high) = values
            .filter(|&value| self.holds(value))
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(self.across(if self.log {
            let spare = (high / low).powf(room).max(1.1);
            low / spare..high * spare
        } else {
            low.min(0.0) * (1.0 + room)..high.max(0.0) * (1.0 + room)
        }))
    }

    /// As [`Self::across`], with no tick under 1.
    pub(super) fn counts(&self, range: Range<f64>) -> Scale {
        let mut scale = self.across(range);
        scale.ticks.retain(|&count| count >= 1.0);
        scale
    }

    pub(super) fn across(&self, mut range: Range<f64>) -> Scale {
        // plotters looks for ticks for ever in a range too narrow for its numbers.
        if range.end - range.start <= range.end.abs().max(1e-3) * 1e-9 {
            range.end += range.end.abs().max(1.0);
        }
        let factor = self.unit.on_axis().0;
        let mut ticks = self.ticks.clone();
        if ticks.is_empty() {
            let shown = range.start * factor..range.end * factor;
            let round = Some(log_ticks(&shown))
                .filter(|ticks| self.log && ticks.len() > 2)
                .unwrap_or_else(|| RangedCoordf64::from(shown).key_points(TICKS));
            ticks.extend(round.iter().map(|tick| tick / factor));
        }
        ticks.retain(|tick| (range.start..=range.end).contains(tick));
        Scale {
            name: self.title(),
            factor,
            is_round: self.ticks.is_empty(),
            linear: range.clone().into(),
            log: self.log.then(|| range.log_scale().into()),
            ticks,
        }
    }
}

/// Powers of ten, with their doubles and fivefolds where there is room.
fn log_ticks(range: &Range<f64>) -> Vec<f64> {
    let (low, high) = (range.start.max(1e-12).log10(), range.end.max(1e-12).log10());
    let steps: &[f64] = if high - low < 3.5 {
        &[1.0, 2.0, 5.0]
    } else {
        &[1.0]
    };
    (low.floor() as i32..=high.ceil() as i32)
        .flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)))
        .filter(|value| range.contains(value))
        .collect()
}

fn label(value: f64) -> String {
    let (value, suffix) = match value.abs() {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    format!("{}{suffix}", (value * 1e9).round() / 1e9 + 0.0)
}

/// An axis with its range: one type for plotters, whether linear or not.
pub(super) struct Scale {
    pub name: String,
    /// What a value is multiplied by for its label.
    factor: f64,
    /// Whether the ticks are at round numbers, which shorten well to "20k".
    is_round: bool,
    linear: RangedCoordf64,
    log: Option<LogCoord<f64>>,
    ticks: Vec<f64>,
}

impl Scale {
    /// `count` rows from the top down, without ticks. Row `n` has its middle at `-n`.
    pub fn rows(count: usize) -> Self {
        Self {
            ticks: Vec::new(),
            ..Axis::of(Unit::Count).across(0.5 - count as f64..0.5)
        }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        match &self.log {
            Some(log) => log.map(value, limit),
            None => self.linear.map(value, limit),
        }
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match hint.weight().allow_light_points() {
            true => Vec::new(),
            false => self.ticks.clone(),
        }
    }

    fn range(&self) -> Range<f64> {
        self.linear.range()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        match self.is_round {
            true => label(value * self.factor),
            false => (value * self.factor).to_string(),
        }
    }
}
