//! The table of metrics, and which of them each view shows.

use super::Read::{Json, Number, Times, Word};
use super::{Better, Clock, Metric, Source, Unit, times_json};
use crate::timing::{Distribution, Profile, Queue};
use serde_json::{Map, Value, json};

const HIGHER: Option<Better> = Some(Better::Higher);
const LOWER: Option<Better> = Some(Better::Lower);
const NEITHER: Option<Better> = None;

/// Defines a constant for each row, and a list of them all in their order.
macro_rules! metrics {
    ($(#[$attribute:meta])* $list:ident:
     $($name:ident = $key:literal, $label:literal, $unit:ident, $better:ident, $clock:ident, $read:expr, $meaning:literal;)*) => {
        $(pub const $name: Metric = Metric {
            key: $key,
            label: $label,
            unit: Unit::$unit,
            better: $better,
            clock: Clock::$clock,
            meaning: $meaning,
            read: $read,
        };)*
        $(#[$attribute])*
        pub const $list: &[Metric] = &[$($name),*];
    };
}

metrics! {
    /// The figures in the JSON of every series.
    SUMMARY:
    FRAMES = "frames", "frames", Count, NEITHER, Frame, Number(|s| Some(s.summary.frames as f64)),
        "The number of frames that were measured.";
    WARMUP_FRAMES = "warmup_frames", "warm-up frames", Count, NEITHER, Frame, Number(|s| Some(s.summary.warmup_frames as f64)),
        "The number of frames that were left out before the measured ones.";
    WALL_TIME = "wall_ms", "length", Ms, NEITHER, Cpu, Number(|s| Some(s.summary.wall_ms)),
        "The time that the measured frames took on the frame thread.";
    DISPLAYED = "displayed", "what the screen showed", Fps, NEITHER, Display, Json(displayed),
        "The rate, frame times, 1% low and hitches over the intervals between displayed frames.";
    FPS = "fps", "frame rate", Fps, HIGHER, Frame, Number(|s| s.summary.fps),
        "The frame rate is 1000 / the mean frame time.";
    STEP_RATE = "steps_per_second", "steps a second", PerSecond, HIGHER, Frame, Number(step_rate),
        "The workload's steps in each frame, times the frame rate.";
    LOW = "one_percent_low_fps", "1% low", Fps, HIGHER, Frame, Number(|s| s.summary.one_percent_low_fps),
        "The 1% low is 1000 / the mean of the worst 1% of frame times, their number rounded up.";
    POINT_ONE_LOW = "point_one_percent_low_fps", "0.1% low", Fps, HIGHER, Frame, Number(|s| s.profile?.point_one_percent_low_fps()),
        "The 0.1% low is 1000 / the mean of the worst 0.1% of frame times.";
    LOW_BY_TIME = "one_percent_of_time_low_fps", "1% low, by time", Fps, HIGHER, Frame, Number(|s| s.profile?.one_percent_of_time_low_fps()),
        "The 1% low by time is the rate of the frame at which the worst reach 1% of the time.";
    FRAME_TIME = "frame_ms", "frame time", Ms, LOWER, Frame, Times(|s| s.summary.frame_ms),
        "The time from one frame to the next.";
    FRAME_P95 = "frame_p95_ms", "frame time, p95", Ms, LOWER, Frame, Number(|s| s.profile?.percentile_ms(950)),
        "The frame time that 95% of the frames stay within.";
    FRAME_P99_9 = "frame_p99_9_ms", "frame time, p99.9", Ms, LOWER, Frame, Number(|s| s.profile?.percentile_ms(999)),
        "The frame time that 99.9% of the frames stay within.";
    FRAME_CLOCK = "frame_clock", "frame clock", Count, NEITHER, Frame, Word(|s| Some(s.summary.frame_clock?.name())),
        "The events between which frame times were measured.";
    CPU = "cpu_ms", "CPU work", Ms, LOWER, Cpu, Times(|s| s.summary.cpu_ms),
        "The time that the CPU works on a frame, without its waits.";
    GPU = "gpu_ms", "GPU work", Ms, LOWER, Gpu, Times(|s| s.summary.gpu_ms),
        "The time that the GPU works on a frame's scene.";
    GPU_LOAD = "gpu_load_ms", "added load", Ms, NEITHER, Gpu, Times(|s| s.summary.gpu_load_ms),
        "The part of the GPU work that the added load took.";
    GPU_STEPS = "gpu_step_ms", "workload's steps", Ms, LOWER, Gpu, Times(|s| s.summary.gpu_step_ms),
        "The part of the GPU work that the workload's steps took.";
    STAGES = "stages_ms", "work by queue", Ms, NEITHER, Gpu, Json(stages),
        "The part of the GPU work on each queue, if the scene used several.";
    COMPOSE = "compose_ms", "GPU compose", Ms, LOWER, Gpu, Times(|s| s.summary.compose_ms),
        "The time that the GPU takes to draw the scene and the overlay into the image that is presented.";
    OVERLAY_CPU = "overlay_cpu_ms", "overlay", Ms, LOWER, Cpu, Times(|s| s.summary.overlay_cpu_ms),
        "The time that the frame thread spends on the overlay.";
    QUEUED = "queued_ms", "queued", Ms, LOWER, Both, Times(|s| s.summary.queued_ms),
        "The part of the latency in which neither the CPU nor the GPU works on the frame.";
    LATENCY = "latency_ms", "latency", Ms, LOWER, Both, Times(|s| s.summary.latency_ms),
        "The time from the start of a frame's CPU work until the GPU has finished its scene.";
    INPUT_LATENCY = "input_latency_ms", "input latency", Ms, LOWER, Both, Times(|s| s.summary.input_latency_ms),
        "The time from reading the input until the GPU has finished the scene that uses it.";
    DISPLAY_LATENCY = "display_latency_ms", "display latency", Ms, LOWER, Display, Times(|s| s.summary.display_latency_ms),
        "The time from reading the input until the display shows the frame that uses it.";
    MISSED = "missed_refreshes", "missed refreshes", FineShare, LOWER, Display, Number(|s| s.summary.missed_refreshes),
        "The share of refreshes that showed no new frame when one was due.";
    PACE_WAIT = "mean_pace_wait_ms", "pacing wait", Ms, NEITHER, Cpu, Number(|s| s.summary.pace_wait_ms),
        "The time for which the pacer or the cap holds a frame back before it starts.";
    LATCH_WAIT = "mean_latch_wait_ms", "latch wait", Ms, NEITHER, Cpu, Number(|s| s.summary.latch_wait_ms),
        "The time for which a recorded frame is held back before it is submitted.";
    FORECAST_ERROR = "forecast_error_ms", "forecast error", Ms, LOWER, Both, Times(|s| s.summary.forecast_error_ms),
        "How far from the pacer's forecast the GPU finished, either way.";
    BUDGET_SPENT = "budget_spent", "budget spent", FineShare, LOWER, Both, Number(|s| s.summary.budget_spent),
        "The share of the frame rate that pacing cost, against the same loop unpaced.";
    CPU_BUSY_SHARE = "cpu_busy", "CPU in use", Share, NEITHER, Cpu, Number(|s| s.summary.cpu_busy),
        "The share of the time in which the frame thread was not waiting.";
    GPU_IDLE = "gpu_idle", "GPU idle", Share, NEITHER, Gpu, Number(|s| s.summary.gpu_idle),
        "The share of the time in which the GPU had nothing to do.";
    OVERLAP = "overlap", "overlap", Share, HIGHER, Both, Number(|s| s.summary.overlap),
        "The time in which the CPU and the GPU both work, as a share of the less busy one's working time.";
    CLOCK_ERROR = "clock_error_ms", "clock error", Ms, LOWER, Both, Number(|s| s.summary.clock_error_ms),
        "How far the GPU's instants may be off on the CPU's clock.";
    HITCH_COUNT = "hitch_count", "hitches", Count, LOWER, Frame, Number(|s| Some(s.profile.filter(|p| !p.sampled)?.hitch_count as f64)),
        "A hitch is a frame time over twice the median of the 15 before it, and at least 2 ms more.";
    HITCHES = "hitches", "worst hitches", Ms, NEITHER, Frame, Json(|s| hitches(s.profile)),
        "The worst ten hitches, each with its cause.";
    BOTTLENECK = "bottleneck", "limit", Count, NEITHER, Both, Word(|s| Some(s.summary.bottleneck?.name())),
        "What limits the frame rate: the CPU, the GPU, waits for each other (sync), the cap or the display.";
}

metrics! {
    /// The figures that only other tools' logs have. `analyze` adds them to the JSON.
    LOG:
    CPU_BUSY = "cpu_busy_ms", "CPU busy", Ms, LOWER, Cpu, Times(|s| s.log?.cpu_busy_ms),
        "A frame's time outside the present call, waits included.";
    IN_PRESENT = "in_present_ms", "in present", Ms, LOWER, Cpu, Times(|s| s.log?.in_present_ms),
        "A frame's time in the present call.";
    DROPPED = "dropped", "never displayed", FineShare, LOWER, Display, Number(|s| s.log?.dropped),
        "The share of the frames that never reached the display.";
    GENERATED = "generated_frames", "generated frames", Count, NEITHER, Frame, Number(|s| Some(s.log?.generated_frames as f64).filter(|&count| count > 0.0)),
        "The number of frames that the log marks as made by frame generation.";
    RENDERED_FPS = "rendered_fps", "rendered rate", Fps, HIGHER, Frame, Number(|s| s.log?.rendered_fps),
        "The rate of the frames that the program rendered itself, without the generated ones.";
    SAMPLED_RANGE = "sampled_fps_range", "range of the samples", Fps, NEITHER, Frame, Json(|s| json!(s.log.and_then(|log| log.sampled_fps_range))),
        "The rates of the slowest and the fastest sample, where samples differ too widely to give one rate.";
}

metrics! {
    /// The figures of the lessons and the studies, which the summary's JSON does not have.
    #[expect(dead_code, reason = "they are only used one by one")]
    TAUGHT:
    UNIFORM_BUFFERS = "uniform_buffers", "uniform buffers", Count, NEITHER, Cpu, Number(|s| Some(s.summary.settings?.uniform_buffers().into())),
        "The number of uniform buffers that the frames take turns with.";
    STALE_SHARE = "stale_share", "wrong uniforms", Share, LOWER, Gpu, Number(|s| Some((s.summary.stale_uniform_reads as f64 / s.summary.frames.max(1) as f64).min(1.0))),
        "The share of the frames in which the GPU read another frame's uniforms. The GPU itself reports it.";
}

metrics! {
    /// The figures that follow from others, so that JSON has them only among the differences.
    #[cfg(test)]
    DERIVED:
    DISPLAYED_FPS = "displayed_fps", "displayed rate", Fps, HIGHER, Display, Number(|s| Some(s.summary.displayed?.fps)),
        "The displayed rate is 1000 / the mean time between two frames on the screen.";
    DISPLAYED_LOW = "displayed_one_percent_low_fps", "displayed 1% low", Fps, HIGHER, Display, Number(|s| Some(s.summary.displayed?.one_percent_low_fps)),
        "The displayed 1% low is the 1% low of the times between two frames on the screen.";
    DISPLAYED_FRAME_TIME = "displayed_frame_ms", "displayed frame time", Ms, LOWER, Display, Times(|s| Some(s.summary.displayed?.frame_ms)),
        "The time between two frames on the screen.";
    DISPLAYED_P99 = "displayed_frame_p99_ms", "displayed p99", Ms, LOWER, Display, Number(|s| Some(s.summary.displayed?.frame_ms.p99)),
        "The time between two frames on the screen that 99% of them stay within.";
    DISPLAYED_HITCH_COUNT = "displayed_hitch_count", "displayed hitches", Count, LOWER, Display, Number(|s| Some(s.profile?.displayed.as_ref()?.hitch_count as f64)),
        "On the display, a hitch is a frame that comes at least twice as late as usual, such as after one missed refresh.";
    FRAME_P50 = "frame_p50_ms", "frame time, p50", Ms, LOWER, Frame, Number(|s| Some(s.summary.frame_ms?.p50)),
        "The median frame time.";
    FRAME_P99 = "frame_p99_ms", "frame time, p99", Ms, LOWER, Frame, Number(|s| Some(worst_frames(s)?.p99)),
        "The frame time that 99% of the frames stay within.";
    FRAME_MAX = "frame_max_ms", "frame time, max", Ms, LOWER, Frame, Number(|s| Some(worst_frames(s)?.max)),
        "The longest frame time.";
    GPU_BUSY = "gpu_busy_ms", "GPU busy", Ms, LOWER, Gpu, Number(|s| Some(GPU.value(s)? + COMPOSE.value(s).unwrap_or(0.0))),
        "All of the GPU's time on a frame, with the compose pass, as PresentMon counts it.";
}

/// Each metric that has a counterpart on the display, and that counterpart.
pub(super) const ON_DISPLAY: [(Metric, Metric); 5] = [
    (FPS, DISPLAYED_FPS),
    (LOW, DISPLAYED_LOW),
    (FRAME_TIME, DISPLAYED_FRAME_TIME),
    (FRAME_P99, DISPLAYED_P99),
    (HITCH_COUNT, DISPLAYED_HITCH_COUNT),
];

/// The rows of a run's table of times. The indented ones are parts of the row above.
#[rustfmt::skip]
pub const RUN_ROWS: &[Metric] = &[
    DISPLAYED_FRAME_TIME, FRAME_TIME, CPU, GPU, GPU_LOAD.labelled("  added load"), GPU_STEPS.labelled("  workload's steps"), STAGES,
    COMPOSE, QUEUED, LATENCY, INPUT_LATENCY, DISPLAY_LATENCY,
];

/// The rows of that table for another tool's log.
#[rustfmt::skip]
pub const LOG_ROWS: &[Metric] = &[
    DISPLAYED_FRAME_TIME, FRAME_TIME, CPU_BUSY.labelled("CPU busy, waits included"), IN_PRESENT.labelled("in the present call"),
    GPU.labelled("GPU busy"), LATENCY, DISPLAY_LATENCY,
];

/// The rows of `analyze`. Those that are times or rates are also the keys of its `differences`.
#[rustfmt::skip]
pub const ANALYZE_ROWS: &[Metric] = &[
    FRAMES, GENERATED, DISPLAYED_FPS, DISPLAYED_LOW, DISPLAYED_FRAME_TIME, DISPLAYED_P99, DISPLAYED_HITCH_COUNT,
    RENDERED_FPS, FPS, STEP_RATE, LOW, POINT_ONE_LOW, LOW_BY_TIME, FRAME_P50, FRAME_P95, FRAME_P99, FRAME_MAX, HITCH_COUNT,
    CPU, CPU_BUSY, IN_PRESENT, GPU, GPU_BUSY, QUEUED, LATENCY, INPUT_LATENCY, DISPLAY_LATENCY,
    GPU_IDLE, OVERLAP, MISSED, DROPPED, BOTTLENECK,
];

/// The columns of `compare`. The rate and the latency stand for those that lead the comparison.
pub const COMPARE_COLUMNS: &[Metric] = &[
    FPS,
    DISPLAYED_LOW,
    MISSED.labelled("missed"),
    LATENCY,
    QUEUED,
    CPU.labelled("CPU"),
    GPU_BUSY.labelled("GPU"),
    OVERLAP,
    BOTTLENECK,
];

/// What a replay gives for the other end of its range.
pub const REPLAY_RANGE: &[Metric] = &[
    FPS,
    DISPLAYED,
    LATENCY,
    INPUT_LATENCY,
    DISPLAY_LATENCY,
    BOTTLENECK,
];

fn step_rate(source: Source) -> Option<f64> {
    let summary = source.summary;
    let settings = summary
        .settings
        .filter(|own| !own.is_users_loop() && !summary.settings_changed)?;
    Some(summary.fps? * f64::from(settings.steps))
}

fn stages(source: Source) -> Value {
    let each = Queue::ALL.into_iter().zip(source.summary.stages_ms);
    let used: Map<_, _> = each
        .filter_map(|(queue, times)| Some((queue.name().into(), times_json(times?))))
        .collect();
    json!((!used.is_empty()).then_some(used))
}

/// The frame times, unless they are samples, between which the worst frames may fall.
fn worst_frames(source: Source) -> Option<Distribution> {
    (source.summary.frame_ms).filter(|_| !source.profile.is_some_and(|profile| profile.sampled))
}

fn displayed(source: Source) -> Value {
    json!(source.summary.displayed.map(|_| json!({
        FPS.key: DISPLAYED_FPS.json(source),
        FRAME_TIME.key: DISPLAYED_FRAME_TIME.json(source),
        LOW.key: DISPLAYED_LOW.json(source),
        HITCH_COUNT.key: DISPLAYED_HITCH_COUNT.json(source),
        HITCHES.key: hitches(source.profile.map(Profile::leading)),
    })))
}

fn hitches(profile: Option<&Profile>) -> Value {
    let Some(profile) = profile.filter(|profile| !profile.sampled) else {
        return Value::Null;
    };
    let each = profile.hitches.iter().map(|(at_ms, hitch)| {
        json!({
            "frame": hitch.frame.0,
            "at_ms": at_ms,
            "ms": hitch.ms,
            "cause": hitch.cause.map(|cause| cause.label),
            "cause_ms": hitch.cause.map(|cause| cause.ms),
        })
    });
    each.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_define_exactly_the_keys_of_the_table() {
        let docs = include_str!("../../docs/measurement.md").lines();
        let section = docs.skip_while(|&line| line != "### Metrics").skip(1);
        let mut documented: Vec<_> = (section.take_while(|line| !line.starts_with('#')))
            .filter_map(|row| row.split('|').nth(1))
            .flat_map(|cell| cell.split('`').skip(1).step_by(2))
            .collect();
        let all = [SUMMARY, LOG, DERIVED].concat();
        let mut keys: Vec<_> = all.iter().map(|metric| metric.key).collect();
        documented.sort_unstable();
        keys.sort_unstable();
        assert_eq!(documented, keys);
    }
}
