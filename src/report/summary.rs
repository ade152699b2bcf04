//! The parts of a summary that our runs and other tools' logs share.

use crate::metrics::{self, Latency, Source, Unit};
use crate::timing::{Distribution, Profile};
use serde_json::Value;

/// The headings of [`times_cells`].
pub const TIMES_HEAD: [&str; 5] = ["", "mean", "p50", "p99", "max"];
const HITCHES_LISTED: usize = 5;

/// The keys of several objects in one. A later value replaces an earlier one, in its place.
pub fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let maps = objects.into_iter().filter_map(|object| match object {
        Value::Object(map) => Some(map),
        _ => None,
    });
    maps.flatten().collect()
}

/// The figures that stand under a conclusion, each with its title.
pub fn headline(source: Source) -> [(String, String); 6] {
    use metrics::{FPS, FRAME_P99, GPU_IDLE, HITCH_COUNT, LOW};
    let latency = Latency::headline([source.summary]).metric;
    [FPS, LOW, FRAME_P99, latency, GPU_IDLE, HITCH_COUNT]
        .map(|metric| metric.leading([source.summary]))
        .map(|metric| (metric.title(), metric.show(source)))
}

pub fn times_cells(times: Option<Distribution>) -> [String; 4] {
    let figures = times.map(|times| [times.mean, times.p50, times.p99, times.max]);
    std::array::from_fn(|index| Unit::Ms.show(figures.map(|figures| figures[index])))
}

/// The frame rate, with the word that says which it is if it is the screen's.
pub fn rate(source: Source) -> String {
    let displayed = metrics::DISPLAYED_FPS
        .value(source)
        .map(|fps| (fps, " displayed"));
    let rendered = metrics::RENDERED_FPS
        .value(source)
        .map(|fps| (fps, " rendered"));
    let first = displayed.or(metrics::FPS.value(source).map(|fps| (fps, "")));
    // Without display times, a log's generated frames may have no time of their own.
    let first =
        first.filter(|&(fps, name)| !name.is_empty() || Some(fps) != rendered.map(|own| own.0));
    let rates = first.into_iter().chain(rendered);
    let rates: Vec<_> = rates
        .map(|(fps, name)| Unit::Fps.show(fps) + name)
        .collect();
    match rates.is_empty() {
        true => Unit::Fps.show(None),
        false => rates.join(" and "),
    }
}

/// A verdict on the usual frame, and then the stalls that it leaves out.
pub fn with_stalls(finding: &str, profile: &Profile) -> String {
    profile
        .stalls()
        .map_or(finding.into(), |stalls| format!("{finding} {stalls}"))
}

/// The worst few hitches, a line each. They are those on the display, if that is known.
pub fn hitch_lines(profile: &Profile) -> String {
    (profile.leading().hitches.iter().take(HITCHES_LISTED))
        .map(|(at_ms, hitch)| format!("\n  at {:.1} s, {hitch}", at_ms / 1e3))
        .collect()
}
