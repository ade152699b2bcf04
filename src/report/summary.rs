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
        .map(|metric| (metric.title(), metric.show(source)))
}

pub fn times_cells(times: Option<Distribution>) -> [String; 4] {
    let figures = times.map(|times| [times.mean, times.p50, times.p99, times.max]);
    std::array::from_fn(|index| Unit::Ms.show(figures.map(|figures| figures[index])))
}

/// The worst few hitches, a line each.
pub fn hitch_lines(profile: &Profile) -> String {
    (profile.hitches.iter().take(HITCHES_LISTED))
        .map(|(at_ms, hitch)| format!("\n  at {:.1} s, {hitch}", at_ms / 1e3))
        .collect()
}
