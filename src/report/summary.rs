//! The figures of any series of frames, as JSON and as rows of a table.

use super::printable;
use crate::timing::figures::{fps, mean_ms, ms, percent};
use crate::timing::{Distribution, Profile, Queue, Summary};
use serde_json::{Map, Value, json};

pub const LOW_DEFINITION: &str =
    "The 1% low is 1000 / the mean of the worst 1% of frame times, their number rounded up.";

pub const OTHER_LOWS: &str = "The 0.1% low is the same of the worst 0.1%. By time, it is the rate of the frame at which the worst reach 1% of the time.";

pub fn distribution(times: Option<Distribution>) -> Value {
    json!(times.map(
        |times| json!({"mean": times.mean, "p50": times.p50, "p99": times.p99, "max": times.max})
    ))
}

/// The keys of several objects in one. A later value replaces an earlier one, in its place.
pub fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let maps = objects.into_iter().filter_map(|object| match object {
        Value::Object(map) => Some(map),
        _ => None,
    });
    maps.flatten().collect::<Map<_, _>>().into()
}

pub fn json(summary: &Summary, profile: &Profile) -> Value {
    let stages: Map<_, _> = (Queue::ALL.into_iter().zip(summary.stages_ms))
        .filter(|(_, times)| times.is_some())
        .map(|(queue, times)| (queue.name().into(), distribution(times)))
        .collect();
    let hitches = profile.hitches.iter().map(|(at_ms, hitch)| {
        json!({
            "frame": hitch.frame.0,
            "at_ms": at_ms,
            "ms": hitch.ms,
            "cause": hitch.cause.map(|cause| cause.label),
            "cause_ms": hitch.cause.map(|cause| cause.ms),
        })
    });
    json!({
        "frames": summary.frames,
        "warmup_frames": summary.warmup_frames,
        "wall_ms": summary.wall_ms,
        "fps": summary.fps,
        "one_percent_low_fps": summary.one_percent_low_fps,
        "point_one_percent_low_fps": profile.point_one_percent_low_fps(),
        "one_percent_of_time_low_fps": profile.one_percent_of_time_low_fps(),
        "frame_ms": distribution(summary.frame_ms),
        "frame_p95_ms": profile.percentile_ms(950),
        "frame_p99_9_ms": profile.percentile_ms(999),
        "frame_clock": summary.frame_clock.map(|clock| clock.name()),
        "cpu_ms": distribution(summary.cpu_ms),
        "gpu_ms": distribution(summary.gpu_ms),
        "gpu_load_ms": distribution(summary.gpu_load_ms),
        "gpu_step_ms": distribution(summary.gpu_step_ms),
        "stages_ms": (!stages.is_empty()).then_some(stages),
        "compose_ms": distribution(summary.compose_ms),
        "overlay_cpu_ms": distribution(summary.overlay_cpu_ms),
        "queued_ms": distribution(summary.queued_ms),
        "latency_ms": distribution(summary.latency_ms),
        "input_latency_ms": distribution(summary.input_latency_ms),
        "display_latency_ms": distribution(summary.display_latency_ms),
        "missed_refreshes": summary.missed_refreshes,
        "mean_pace_wait_ms": summary.pace_wait_ms,
        "mean_latch_wait_ms": summary.latch_wait_ms,
        "forecast_error_ms": distribution(summary.forecast_error_ms),
        "budget_spent": summary.forecast.map(|forecast| forecast.spent),
        "cpu_busy": summary.cpu_busy,
        "gpu_idle": summary.gpu_idle,
        "overlap": summary.overlap,
        "clock_error_ms": summary.clock_error_ms,
        "hitch_count": (!profile.sampled).then_some(profile.hitch_count),
        "hitches": (!profile.sampled).then(|| hitches.collect::<Vec<_>>()),
        "bottleneck": summary.bottleneck.map(|bottleneck| bottleneck.name()),
    })
}

/// The figures that stand under a conclusion.
pub fn headline(summary: &Summary, profile: &Profile) -> Vec<(&'static str, String)> {
    let latency = match summary.display_latency_ms {
        Some(_) => ("Latency to display", mean_ms(summary.display_latency_ms)),
        None if summary.input_latency_ms.is_some() => {
            ("Input latency", mean_ms(summary.input_latency_ms))
        }
        None => ("Latency", mean_ms(summary.latency_ms)),
    };
    vec![
        ("Frame rate", fps(summary.fps)),
        ("1% low", fps(summary.one_percent_low_fps)),
        (
            "Frame time, p99",
            ms(summary.frame_ms.map(|times| times.p99)),
        ),
        latency,
        ("GPU idle", percent(summary.gpu_idle)),
        ("Hitches", hitch_count(profile)),
    ]
}

pub fn hitch_count(profile: &Profile) -> String {
    super::text::count((!profile.sampled).then_some(profile.hitch_count))
}

/// A name, and a distribution's four figures.
pub fn times_row(name: &str, times: Option<Distribution>) -> Vec<String> {
    let figures = times.map_or([None; 4], |times| {
        [times.mean, times.p50, times.p99, times.max].map(Some)
    });
    [printable(name)]
        .into_iter()
        .chain(figures.map(ms))
        .collect()
}

/// The worst few hitches, a line each.
pub fn hitch_lines(profile: &Profile) -> String {
    let worst = profile.hitches.iter().take(5);
    worst
        .map(|(at_ms, hitch)| format!("\n  at {:.1} s, {hitch}", at_ms / 1e3))
        .collect()
}
