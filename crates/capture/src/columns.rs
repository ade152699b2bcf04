//! The columns of our CSV. Adding one keeps the format's version; changing a meaning does not.

use super::intervals::{write_gpu, write_phases};
use inflight_core::timing::{FrameRecord, Phase, Queue};
use inflight_scenario::{AnnotatedRecord, Settings};

/// The version that is written, and the newest that is read.
pub const FORMAT_VERSION: u32 = 1;
pub(super) const VERSION_KEY: &str = "format_version";

/// What a row says about its run, beyond the frame's record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunDetails {
    /// The target's width and height.
    pub resolution: Option<[u32; 2]>,
    /// The workload's number of elements.
    pub size: Option<u32>,
    /// The `N` of the fact `load_file_N`, which names the file that the costs came from.
    pub load_file: Option<u32>,
    /// Of the workload's state after this frame. Only a run's last row has one.
    pub checksum: Option<u64>,
}

impl RunDetails {
    /// What makes a series of its own, beside the settings. A window's resolution does not: one
    /// drag would make hundreds.
    pub(super) fn work(&self) -> Work {
        [self.size, self.load_file]
    }
}

pub(super) type Work = [Option<u32>; 2];

/// The columns that tell series apart: the settings, and those of [`RunDetails::work`].
pub(super) fn series_columns() -> impl Iterator<Item = &'static str> {
    let settings = COLUMNS
        .iter()
        .filter(|(_, source)| matches!(source, Setting(_)));
    settings.map(|&(name, _)| name).chain(["size", "load_file"])
}

pub(super) enum Cell {
    Count(Option<u64>),
    Ms(Option<f64>),
    Number(Option<f64>),
    Hex(Option<u64>),
    Text(&'static str),
}
use Cell::{Count, Hex, Ms, Number, Text};

/// Where a column's cells come from.
pub(super) enum Source {
    Frame(fn(&AnnotatedRecord) -> Cell),
    Setting(fn(&Settings) -> Cell),
    Run(fn(&RunDetails) -> Cell),
    /// Text that it appends to the row itself.
    Intervals(fn(&FrameRecord, &mut Vec<u8>)),
}
use Source::{Frame, Intervals, Run, Setting};

/// The parts of `present_wait_ms`.
const PRESENT_WAITS: [Phase; 3] = [Phase::IdleWait, Phase::QueueWait, Phase::PresentWait];

/// How many of the columns the captures without a format version have.
pub(super) const UNVERSIONED_COLUMNS: usize = 43;

#[rustfmt::skip]
pub(super) const COLUMNS: &[(&str, Source)] = &[
    ("frame", Frame(|r| count(r.frame.0))),
    ("mode", Setting(|s| Text(s.mode.name()))),
    ("frames_in_flight", Setting(|s| count(s.depth()))),
    ("warmup", Frame(|r| count(r.warmup))),
    ("start_ms", Frame(|r| Ms(Some(r.start_ms())))),
    ("input_ms", Frame(|r| Ms(Some(r.input_ms)))),
    ("submit_ms", Frame(|r| Ms(Some(r.submit_ms())))),
    ("gpu_begin_ms", Frame(|r| Ms(r.scene().map(|scene| scene.begin_ms)))),
    ("gpu_end_ms", Frame(|r| Ms(r.gpu_end_ms()))),
    ("done_ms", Frame(|r| Ms(Some(r.done_ms)))),
    ("presented_ms", Frame(|r| Ms(r.presented_ms))),
    ("displayed_ms", Frame(|r| Ms(r.displayed_ms))),
    ("cpu_ms", Frame(|r| phase(r, Phase::Work))),
    ("gpu_ms", Frame(|r| Ms(r.gpu_ms()))),
    ("compose_ms", Frame(|r| Ms(r.compose_ms()))),
    ("slot_wait_ms", Frame(|r| phase(r, Phase::SlotWait))),
    ("pace_wait_ms", Frame(|r| phase(r, Phase::PaceWait))),
    ("latch_wait_ms", Frame(|r| phase(r, Phase::LatchWait))),
    ("acquire_wait_ms", Frame(|r| phase(r, Phase::AcquireWait))),
    ("present_wait_ms", Frame(|r| Ms(Some(PRESENT_WAITS.map(|wait| r.phase_ms(wait)).iter().sum())))),
    ("reconfigure_ms", Frame(|r| phase(r, Phase::Reconfigure))),
    ("collect_cpu_ms", Frame(|r| phase(r, Phase::Collect))),
    ("submit_cpu_ms", Frame(|r| phase(r, Phase::Submit))),
    ("compose_cpu_ms", Frame(|r| phase(r, Phase::Compose))),
    ("overlay_cpu_ms", Frame(|r| Ms(r.overlay_cpu_ms))),
    ("gpu_load_ms", Frame(|r| Ms(r.gpu_load_ms))),
    ("compose_begin_ms", Frame(|r| Ms(r.compose().and_then(|compose| compose.begin_ms)))),
    ("clock_error_ms", Frame(|r| Ms(r.clock_error_ms))),
    ("stale_uniform", Frame(|r| count(r.stale_uniform))),
    ("slot", Frame(|r| count(r.slot))),
    ("image", Frame(|r| Count(r.image.map(u64::from)))),
    ("images", Setting(|s| count(s.images))),
    ("present_mode", Setting(|s| Text(s.present_mode.map_or("", |mode| mode.name())))),
    ("workload", Setting(|s| Text(s.workload))),
    ("asked_cpu_ms", Setting(|s| Number(Some(s.load.cpu_ms)))),
    ("asked_gpu_ms", Setting(|s| Number(Some(s.load.gpu_ms)))),
    ("jitter_percent", Setting(|s| Number(Some(s.load.jitter_percent)))),
    ("pacer", Setting(|s| Text(s.active_pacer().map_or("", |pacer| pacer.name())))),
    ("budget_percent", Setting(|s| Number(s.active_budget_percent()))),
    ("fps_cap", Setting(|s| Number(s.fps_cap))),
    ("refresh_hz", Frame(|r| Number(r.refresh.map(|refresh| refresh.hz)))),
    ("animation_ms", Frame(|r| Ms(Some(r.animation_ms)))),
    ("forecast_gpu_done_ms", Frame(|r| Ms(r.forecast.map(|forecast| forecast.gpu_done_ms)))),
    ("pacer_aim", Frame(|r| Text(r.forecast.map_or("", |forecast| forecast.aim.name())))),
    ("budget_spent", Frame(|r| Ms(r.forecast.map(|forecast| forecast.spent)))),
    ("idle_wait_ms", Frame(|r| phase(r, Phase::IdleWait))),
    ("gpu_step_ms", Frame(|r| Ms(r.gpu_step_ms))),
    ("upload_begin_ms", Frame(|r| stage_begin(r, Queue::Upload))),
    ("upload_ms", Frame(|r| stage(r, Queue::Upload))),
    ("compute_begin_ms", Frame(|r| stage_begin(r, Queue::Compute))),
    ("compute_ms", Frame(|r| stage(r, Queue::Compute))),
    ("graphics_begin_ms", Frame(|r| stage_begin(r, Queue::Graphics))),
    ("graphics_ms", Frame(|r| stage(r, Queue::Graphics))),
    ("download_begin_ms", Frame(|r| stage_begin(r, Queue::Download))),
    ("download_ms", Frame(|r| stage(r, Queue::Download))),
    ("checksum", Run(|run| Hex(run.checksum))),
    ("load_file", Run(|run| Count(run.load_file.map(u64::from)))),
    ("width", Run(|run| Count(run.resolution.map(|[width, _]| width.into())))),
    ("height", Run(|run| Count(run.resolution.map(|[_, height]| height.into())))),
    ("size", Run(|run| Count(run.size.map(u64::from)))),
    ("steps", Setting(|s| count(s.steps))),
    ("asked_frames_in_flight", Setting(|s| count(s.frames_in_flight))),
    ("asked_refresh_hz", Setting(|s| Number(s.refresh_hz))),
    ("refresh_source", Frame(|r| Text(r.refresh.map_or("", |refresh| refresh.source.name())))),
    ("variable_refresh", Frame(|r| Count(r.refresh.and_then(|refresh| refresh.variable).map(u64::from)))),
    ("display_time_source", Frame(|r| Text(r.display_time_source.map_or("", |source| source.name())))),
    ("asked_variable_refresh", Setting(|s| Count(s.virtual_display.variable.then_some(1)))),
    ("display_lead_ms", Setting(|s| Number(Some(s.virtual_display.lead_ms).filter(|&ms| ms > 0.0)))),
    ("hiccup_seconds", Setting(|s| Number(s.virtual_display.hiccup_seconds))),
    ("pacing_loss_ms", Frame(|r| Ms(r.pacing_loss_ms))),
    ("phases", Intervals(write_phases)),
    ("gpu_intervals", Intervals(write_gpu)),
    // Always one character, so that a row which is cut anywhere shows it.
    ("one_queue", Setting(|s| count(s.one_queue))),
];

/// What a spreadsheet takes for the start of a formula, and the mark that makes text of it.
pub(super) const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

fn count(value: impl Into<u64>) -> Cell {
    Count(Some(value.into()))
}

fn phase(record: &AnnotatedRecord, phase: Phase) -> Cell {
    Ms(Some(record.phase_ms(phase)))
}

fn stage_begin(record: &AnnotatedRecord, queue: Queue) -> Cell {
    Ms(record
        .stage(queue)
        .filter(|_| record.is_staged())
        .and_then(|stage| stage.begin_ms))
}

fn stage(record: &AnnotatedRecord, queue: Queue) -> Cell {
    Ms(record
        .stage(queue)
        .filter(|_| record.is_staged())
        .map(|stage| stage.ms))
}
