//! What is reported about a series of frames, in which units, and how two series are ranked.
//!
//! To add a metric, compute it in the statistics, give it a row in `table.rs`, and define its key
//! in `docs/measurement.md`.

mod latency;
mod rank;
mod table;
mod unit;

pub use latency::Latency;
pub use rank::{Better, Estimate, Ranking, Rule};
pub use table::*;
pub use unit::{MIB, Unit};

use crate::capture::Log;
use crate::timing::figures::UNKNOWN;
use crate::timing::{AnnotatedSummary, Distribution, Profile};
use serde_json::{Value, json};

/// What metrics are read from. A metric whose part is missing is unknown.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub summary: &'a AnnotatedSummary,
    pub profile: Option<&'a Profile>,
    /// What only another tool's log has.
    pub log: Option<&'a Log>,
}

impl<'a> From<&'a AnnotatedSummary> for Source<'a> {
    fn from(summary: &'a AnnotatedSummary) -> Self {
        Self {
            summary,
            profile: None,
            log: None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Metric {
    /// Its name in JSON.
    pub key: &'static str,
    /// Its name inside a sentence.
    pub label: &'static str,
    pub unit: Unit,
    /// `None` if neither direction is better.
    pub better: Option<Better>,
    pub clock: Clock,
    /// One sentence.
    pub meaning: &'static str,
    read: Read,
}

/// The clock on which a metric is measured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The one that the frame times come from, which differs between runs.
    Frame,
    Cpu,
    Gpu,
    Both,
    Display,
}

#[derive(Clone, Copy)]
enum Read {
    Number(fn(Source) -> Option<f64>),
    /// JSON has the whole distribution, and a single figure is its mean.
    Times(fn(Source) -> Option<Distribution>),
    Word(fn(Source) -> Option<&'static str>),
    /// A structure that only JSON shows.
    Json(fn(Source) -> Value),
}

impl Metric {
    /// The same metric under another label, for a narrow column.
    pub const fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    /// Its counterpart on the display, if it has one and all these series have display times.
    /// Otherwise the metric itself.
    pub fn leading<'a>(self, summaries: impl IntoIterator<Item = &'a AnnotatedSummary>) -> Self {
        let mut summaries = summaries.into_iter().peekable();
        let all_displayed =
            summaries.peek().is_some() && summaries.all(|own| own.displayed.is_some());
        let pair = ON_DISPLAY
            .iter()
            .find(|(own, _)| *own == self && all_displayed);
        pair.map_or(self, |&(_, displayed)| displayed)
    }

    /// The label with a capital.
    pub fn title(&self) -> String {
        let (first, rest) = self.label.split_at(self.label.ceil_char_boundary(1));
        first.to_uppercase() + rest
    }

    pub fn value<'a>(&self, source: impl Into<Source<'a>>) -> Option<f64> {
        match self.read {
            Read::Number(read) => read(source.into()),
            _ => Some(self.times(source)?.mean),
        }
    }

    pub fn times<'a>(&self, source: impl Into<Source<'a>>) -> Option<Distribution> {
        match self.read {
            Read::Times(read) => read(source.into()),
            _ => None,
        }
    }

    /// The value with its unit, or "n/a".
    pub fn show<'a>(&self, source: impl Into<Source<'a>>) -> String {
        match self.read {
            Read::Word(read) => read(source.into()).unwrap_or(UNKNOWN).into(),
            _ => self.unit.show(self.value(source)),
        }
    }

    fn json(&self, source: Source) -> Value {
        match self.read {
            Read::Number(read) if self.unit == Unit::Count => json!(read(source).map(|n| n as u64)),
            Read::Number(read) => json!(read(source)),
            Read::Times(read) => json!(read(source).map(times_json)),
            Read::Word(read) => json!(read(source)),
            Read::Json(read) => read(source),
        }
    }
}

impl PartialEq for Metric {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Clock {
    pub fn label(self, summary: &AnnotatedSummary) -> &'static str {
        match self {
            Self::Frame => summary.frame_clock.map_or("", |clock| clock.label()),
            Self::Cpu => "CPU clock",
            Self::Gpu => "GPU clock",
            Self::Both => "both clocks",
            Self::Display => "display",
        }
    }
}

/// An object with each metric under its key.
pub fn json(metrics: &[Metric], source: Source) -> Value {
    let entry = |metric: &Metric| (metric.key, metric.json(source));
    metrics.iter().map(entry).collect()
}

fn times_json(times: Distribution) -> Value {
    json!({"mean": times.mean, "p50": times.p50, "p99": times.p99, "max": times.max})
}
