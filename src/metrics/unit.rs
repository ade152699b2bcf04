//! Units, and how a figure is written in each.

use crate::timing::figures::{UNKNOWN, fps, ms, percent, percent_finely};

pub const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Ms,
    /// Milliseconds, written in microseconds below 0.1 ms.
    FineMs,
    Fps,
    /// Steps or elements a second.
    PerSecond,
    /// From 0 to 1, written in whole percent.
    Share,
    /// From 0 to 1, written in tenths of a percent.
    FineShare,
    /// A plain number.
    Count,
    Bytes,
    GigabytesPerSecond,
}

impl Unit {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ms | Self::FineMs => "ms",
            Self::Fps => "fps",
            Self::PerSecond => "1/s",
            Self::Share | Self::FineShare => "share",
            Self::Count => "count",
            Self::Bytes => "bytes",
            Self::GigabytesPerSecond => "GB/s",
        }
    }

    /// The factor by which a chart's axis scales it, and the symbol of the result.
    pub fn on_axis(self) -> (f64, &'static str) {
        match self {
            Self::Share | Self::FineShare => (100.0, "%"),
            Self::Count | Self::PerSecond => (1.0, ""),
            Self::Bytes => (1.0 / MIB as f64, "MiB"),
            _ => (1.0, self.name()),
        }
    }

    /// About three digits and the unit's symbol, or "n/a".
    pub fn show(self, value: impl Into<Option<f64>>) -> String {
        let Some(value) = value.into() else {
            return UNKNOWN.into();
        };
        match self {
            Self::FineMs if value != 0.0 && value.abs() < 0.01 => format!("{:.2} µs", value * 1e3),
            Self::FineMs if value != 0.0 && value.abs() < 0.1 => format!("{:.1} µs", value * 1e3),
            Self::Ms | Self::FineMs => ms(Some(value)),
            Self::Fps => fps(Some(value)),
            Self::PerSecond => {
                let power = (value.max(1.0).log10() as usize / 3).min(4);
                let scaled = value / 1e3f64.powi(power as i32);
                let decimals = 3 - (scaled.max(1.0).log10() as usize).min(3);
                format!("{scaled:.decimals$}{}/s", ["", "k", "M", "G", "T"][power])
            }
            Self::Share => percent(Some(value)),
            Self::FineShare => percent_finely(Some(value)),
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
