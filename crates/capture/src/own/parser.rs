//! A row of our CSV as a frame record.

use crate::columns::{COLUMNS, FORMULA_STARTS, Source};
use crate::reader::MAX_SERIES;
use crate::table::{self, Column, Head, Row, Watch};
use crate::{LoadError, RunDetails, intervals};
use inflight_core::pacing::{Aim, Forecast, PacerKind, VirtualBehavior};
use inflight_core::timing::{
    DisplayTimeSource, FrameId, FrameRecord, GpuInterval, Phase, PresentMode, Queue, Refresh,
    RefreshSource,
};
use inflight_scenario::{AnnotatedRecord, Load, Mode, Settings};
use std::collections::BTreeSet;
use std::sync::Mutex;

const MAX_NAME_BYTES: usize = 1000;
/// What rounding leaves of a difference that is really zero.
const ROUNDING_MS: f64 = 5e-6;

/// A struct with a field for each of these columns, named as the column is.
macro_rules! places {
    ($($name:ident)*) => {
        #[derive(Clone)]
        struct Places {
            $($name: Column,)*
        }

        impl Places {
            fn find(head: &Head) -> Result<Self, LoadError> {
                Ok(Self { $($name: head.column(stringify!($name))?,)* })
            }
        }
    };
}

places! {
    frame warmup slot image stale_uniform
    start_ms input_ms submit_ms done_ms presented_ms displayed_ms animation_ms
    reconfigure_ms slot_wait_ms idle_wait_ms collect_cpu_ms pace_wait_ms cpu_ms latch_wait_ms
    submit_cpu_ms acquire_wait_ms compose_cpu_ms present_wait_ms overlay_cpu_ms
    gpu_begin_ms gpu_end_ms gpu_ms gpu_load_ms gpu_step_ms compose_begin_ms compose_ms clock_error_ms
    upload_begin_ms upload_ms compute_begin_ms compute_ms graphics_begin_ms graphics_ms
    download_begin_ms download_ms
    phases gpu_intervals forecast_gpu_done_ms pacer_aim budget_spent pacing_loss_ms
    mode frames_in_flight images present_mode workload steps asked_cpu_ms asked_gpu_ms
    jitter_percent pacer budget_percent fps_cap refresh_hz asked_frames_in_flight one_queue
    asked_refresh_hz refresh_source variable_refresh display_time_source
    asked_variable_refresh display_lead_ms hiccup_seconds
    checksum load_file width height size
}

#[derive(Clone)]
pub struct Parser {
    at: Places,
    /// The columns that seldom change, and what they last said.
    steady: Watch,
    settings: Settings,
    details: RunDetails,
}

impl Parser {
    pub fn new(head: &Head) -> Result<Self, LoadError> {
        let steady = (COLUMNS.iter())
            .filter(|(_, source)| matches!(source, Source::Setting(_) | Source::Run(_)))
            .map(|(name, _)| head.column(name));
        let mut at = Places::find(head)?;
        if !at.asked_refresh_hz.exists() {
            // A capture without it has a rate that was never measured, and so is a setting.
            at.asked_refresh_hz = at.refresh_hz;
        }
        let steady = steady.chain([Ok(at.asked_refresh_hz)]);
        Ok(Self {
            steady: Watch::new(steady.collect::<Result<Vec<_>, _>>()?),
            at,
            settings: Settings::default(),
            details: RunDetails::default(),
        })
    }

    fn settings(&self, row: &Row) -> Settings {
        let (at, default) = (&self.at, Settings::default());
        let mode = (row.one_of(at.mode, Mode::ALL, Mode::name))
            .or_else(|| row.refuse(at.mode, "the name of a mode".into()));
        let amount = |column| row.duration(column).unwrap_or(0.0);
        let depth = row.known(at.frames_in_flight, 1.0..=1000.0) as u32;
        // Under `per-image` the depth is the image count, and says nothing of what was asked for.
        let per_image = mode == Some(Mode::PerImage);
        Settings {
            mode: mode.unwrap_or_default(),
            frames_in_flight: match per_image {
                true => row.count(at.asked_frames_in_flight).unwrap_or(0),
                false => depth,
            },
            images: (row.count(at.images))
                .or(per_image.then_some(depth))
                .unwrap_or(default.images),
            present_mode: row.one_of(at.present_mode, PresentMode::ALL, PresentMode::name),
            workload: workload(row, at.workload).unwrap_or(default.workload),
            steps: row.count(at.steps).unwrap_or(default.steps),
            load: Load {
                cpu_ms: amount(at.asked_cpu_ms),
                gpu_ms: amount(at.asked_gpu_ms),
                jitter_percent: amount(at.jitter_percent),
            },
            pacer: row
                .one_of(at.pacer, PacerKind::ALL, PacerKind::name)
                .unwrap_or_default(),
            budget_percent: row
                .number(at.budget_percent, 0.0..=100.0)
                .unwrap_or(default.budget_percent),
            fps_cap: row.number(at.fps_cap, Settings::FPS_CAP),
            refresh_hz: row.number(at.asked_refresh_hz, Settings::REFRESH_HZ),
            virtual_display: VirtualBehavior {
                variable: row.flag(at.asked_variable_refresh),
                lead_ms: amount(at.display_lead_ms),
                hiccup_seconds: row.duration(at.hiccup_seconds),
            },
            one_queue: row.flag(at.one_queue),
        }
    }

    fn details(&self, row: &Row) -> RunDetails {
        let at = &self.at;
        let checksum = Some(row.text(at.checksum).to_lowercase()).filter(|text| !text.is_empty());
        RunDetails {
            resolution: row
                .count(at.width)
                .zip(row.count(at.height))
                .map(Into::into),
            size: row.count(at.size),
            load_file: row.count(at.load_file),
            checksum: checksum.and_then(|text| {
                let digits = text.strip_prefix("0x").filter(|digits| digits.len() == 16);
                (digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()))
                    .or_else(|| row.refuse(at.checksum, "0x and 16 hexadecimal digits".into()))
            }),
        }
    }

    fn add_display(&self, row: &Row, record: &mut FrameRecord) {
        let (at, is_window) = (&self.at, record.config.present_mode.is_some());
        record.displayed_ms = row.instant(at.displayed_ms);
        // Captures that name no sources had only these.
        let (rate_source, time_source) = match is_window {
            true => (RefreshSource::Monitor, DisplayTimeSource::PresentWait),
            false => (RefreshSource::Virtual, DisplayTimeSource::Virtual),
        };
        let (all, name) = (DisplayTimeSource::ALL, DisplayTimeSource::name);
        record.display_time_source = (row.one_of(at.display_time_source, all, name))
            .or(record.displayed_ms.map(|_| time_source));
        let source = row.one_of(at.refresh_source, RefreshSource::ALL, RefreshSource::name);
        let variable = (row.count(at.variable_refresh)).map(|flag| flag != 0);
        record.refresh = (row.number(at.refresh_hz, Settings::REFRESH_HZ)).map(|hz| Refresh {
            hz,
            source: source.unwrap_or(rate_source),
            variable: variable.or((!is_window).then_some(false)),
        });
    }

    fn add_phases(&self, row: &Row, record: &mut FrameRecord) {
        let at = &self.at;
        if !row.raw(at.phases).trim_ascii().is_empty() {
            intervals::read_phases(&row.text(at.phases), record)
                .or_else(|| row.refuse(at.phases, "names of phases, each with its length".into()));
            return;
        }
        let known = |column| row.known(column, Row::DURATION);
        let optional = |column| row.duration(column).unwrap_or(0.0);
        let (start, submit) = (
            row.known(at.start_ms, Row::INSTANT),
            row.known(at.submit_ms, Row::INSTANT),
        );
        let (work, latch) = (known(at.cpu_ms), optional(at.latch_wait_ms));
        // `present_wait_ms` is three phases. The one before the submit is what the others leave.
        let (presenting, idle) = (known(at.present_wait_ms), optional(at.idle_wait_ms));
        let rest = |ms: f64| if ms > ROUNDING_MS { ms } else { 0.0 };
        let queue = rest(submit - start - work - latch).min(presenting);
        for (phase, ms) in [
            (Phase::Reconfigure, optional(at.reconfigure_ms)),
            (Phase::SlotWait, known(at.slot_wait_ms)),
            (Phase::IdleWait, idle),
            (Phase::Collect, optional(at.collect_cpu_ms)),
            (Phase::PaceWait, known(at.pace_wait_ms)),
            (Phase::Work, work),
            (Phase::QueueWait, queue),
            (Phase::LatchWait, latch),
            (Phase::Submit, optional(at.submit_cpu_ms)),
            (Phase::AcquireWait, known(at.acquire_wait_ms)),
            (Phase::Compose, optional(at.compose_cpu_ms)),
            (Phase::PresentWait, rest(presenting - idle - queue)),
        ] {
            record.add_phase(phase, ms);
        }
    }

    fn add_gpu(&self, row: &Row, record: &mut FrameRecord) {
        let at = &self.at;
        if !row.raw(at.gpu_intervals).trim_ascii().is_empty() {
            let expected = || "names of queues, each with a begin and a length".into();
            intervals::read_gpu(&row.text(at.gpu_intervals), record)
                .or_else(|| row.refuse(at.gpu_intervals, expected()));
            return;
        }
        for (queue, begin, length) in [
            (Queue::Upload, at.upload_begin_ms, at.upload_ms),
            (Queue::Compute, at.compute_begin_ms, at.compute_ms),
            (Queue::Graphics, at.graphics_begin_ms, at.graphics_ms),
            (Queue::Download, at.download_begin_ms, at.download_ms),
        ] {
            if let Some(ms) = row.duration(length) {
                record.add_gpu(GpuInterval::new(queue, row.instant(begin), ms));
            }
        }
        let (mut begin_ms, mut ms) = (row.instant(at.gpu_begin_ms), row.duration(at.gpu_ms));
        if !(at.gpu_begin_ms.exists() && at.gpu_ms.exists())
            && let Some(end_ms) = row.instant(at.gpu_end_ms)
        {
            // The end gives whichever of the two has lost its column.
            begin_ms = begin_ms.or(ms.map(|ms| end_ms - ms));
            ms = ms.or(begin_ms.map(|begin_ms| (end_ms - begin_ms).max(0.0)));
        }
        if let Some(ms) = ms.filter(|_| record.gpu().is_empty()) {
            record.add_gpu(GpuInterval::new(Queue::Graphics, begin_ms, ms));
        }
        let begin_ms = row.instant(at.compose_begin_ms);
        if let Some(ms) = row
            .duration(at.compose_ms)
            .filter(|&ms| ms > 0.0 || begin_ms.is_some())
        {
            record.add_gpu(GpuInterval::compose(begin_ms, ms));
        }
    }
}

impl table::Parser for Parser {
    type Item = (AnnotatedRecord, RunDetails);

    fn parse(&mut self, row: &Row) -> Self::Item {
        if self.steady.sees_change(row) {
            (self.settings, self.details) = (self.settings(row), self.details(row));
        }
        let at = &self.at;
        let frame = FrameId(row.known(at.frame, Row::DURATION) as u64);
        let mut times = FrameRecord::new(frame, self.settings.loop_config(), 0.0);
        self.add_phases(row, &mut times);
        times.begin_ms = row.known(at.start_ms, Row::INSTANT) - times.start_ms();
        self.add_gpu(row, &mut times);
        let input_ms = row.known(at.input_ms, Row::INSTANT);
        let animation_ms = row.instant(at.animation_ms).unwrap_or(input_ms);
        (times.input_ms, times.animation_ms) = (input_ms, animation_ms);
        times.warmup = row.flag(at.warmup);
        times.slot = row.count(at.slot).unwrap_or(0);
        times.image = row.count(at.image);
        times.forecast = row
            .instant(at.forecast_gpu_done_ms)
            .map(|gpu_done_ms| Forecast {
                aim: row
                    .one_of(at.pacer_aim, Aim::ALL, Aim::name)
                    .unwrap_or(Aim::Gpu),
                gpu_done_ms,
                displayed_ms: Some(animation_ms).filter(|&ms| ms != input_ms),
                spent: row.instant(at.budget_spent).unwrap_or(0.0),
            });
        times.pacing_loss_ms = row.instant(at.pacing_loss_ms);
        times.clock_error_ms = row.duration(at.clock_error_ms);
        times.done_ms = row.known(at.done_ms, Row::INSTANT);
        times.presented_ms = row.instant(at.presented_ms);
        self.add_display(row, &mut times);
        let record = AnnotatedRecord {
            times,
            settings: self.settings,
            gpu_load_ms: row.duration(at.gpu_load_ms),
            gpu_step_ms: row.duration(at.gpu_step_ms),
            overlay_cpu_ms: row.duration(at.overlay_cpu_ms),
            stale_uniform: row.flag(at.stale_uniform),
        };
        (record, self.details)
    }
}

/// Settings hold a name for good, so each one that is read stays in memory, within limits.
fn workload(row: &Row, column: Column) -> Option<&'static str> {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let cell = Some(row.text(column)).filter(|_| column.exists())?;
    let marked = cell
        .strip_prefix('\'')
        .filter(|rest| rest.starts_with(FORMULA_STARTS));
    let (name, mut names) = (marked.unwrap_or(&cell), NAMES.lock().ok()?);
    if !names.contains(name) && names.len() < MAX_SERIES && name.len() <= MAX_NAME_BYTES {
        names.insert(String::leak(name.into()));
    }
    names.get(name).copied().or_else(|| {
        let expected = format!("one of at most {MAX_SERIES} names of up to {MAX_NAME_BYTES} bytes");
        row.refuse(column, expected)
    })
}
