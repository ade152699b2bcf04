//! Figures as people read them: about three digits, with their unit, or "n/a".

use super::Distribution;

/// What stands for an unknown figure.
pub const UNKNOWN: &str = "n/a";

/// A time.
pub fn ms(value: Option<f64>) -> String {
    value.map_or(UNKNOWN.into(), |ms| match ms.abs() {
        ..0.0005 => "0 ms".into(),
        ..0.1 => format!("{ms:.3} ms"),
        ..10.0 => format!("{ms:.2} ms"),
        ..100.0 => format!("{ms:.1} ms"),
        _ => format!("{ms:.0} ms"),
    })
}

/// A distribution's mean.
pub fn mean_ms(distribution: Option<Distribution>) -> String {
    ms(distribution.map(|distribution| distribution.mean))
}

/// A frame rate.
pub fn fps(value: Option<f64>) -> String {
    value.map_or(UNKNOWN.into(), |fps| {
        format!("{fps:.*} fps", usize::from(fps < 1000.0))
    })
}

/// A share from 0 to 1.
pub fn percent(share: Option<f64>) -> String {
    share.map_or(UNKNOWN.into(), |share| format!("{:.0}%", share * 100.0))
}

/// A share from 0 to 1, where tenths of a percent matter.
pub fn percent_finely(share: Option<f64>) -> String {
    share.map_or(UNKNOWN.into(), |share| format!("{:.1}%", share * 100.0))
}
