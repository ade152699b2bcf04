//! A row of our CSV as a frame record.

use crate::columns::{COLUMNS, FORMULA_STARTS, Source};
use crate::reader::MAX_SERIES;
use crate::table::{self, Column, Head, Row, Watch};
use crate::{LoadError, RunDetails};
use inflight_core::timing::{
    Aim, Forecast, FrameId, FrameRecord, Load, Mode, PacerKind, Phase, PresentMode, Settings, Stage,
};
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
    forecast_gpu_done_ms pacer_aim budget_spent
    mode frames_in_flight images present_mode workload steps asked_cpu_ms asked_gpu_ms
    jitter_percent pacer budget_percent fps_cap refresh_hz asked_frames_in_flight one_queue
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
            .filter(|(_, source)| !matches!(source, Source::Frame(_)))
            .map(|(name, _)| head.column(name));
        Ok(Self {
            at: Places::find(head)?,
            steady: Watch::new(steady.collect::<Result<Vec<_>, _>>()?),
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
            refresh_hz: row.number(at.refresh_hz, Settings::REFRESH_HZ),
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

    /// The length of each phase, and when the first began.
    fn phases(&self, row: &Row) -> ([f64; Phase::ALL.len()], f64) {
        let at = &self.at;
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
        let mut phases = [0.0; Phase::ALL.len()];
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
            phases[phase as usize] = ms;
        }
        (
            phases,
            start - phases[..Phase::Work as usize].iter().sum::<f64>(),
        )
    }
}

impl table::Parser for Parser {
    type Item = (FrameRecord, RunDetails);

    fn parse(&mut self, row: &Row) -> Self::Item {
        if self.steady.sees_change(row) {
            (self.settings, self.details) = (self.settings(row), self.details(row));
        }
        let at = &self.at;
        let (phases_ms, begin_ms) = self.phases(row);
        let input_ms = row.known(at.input_ms, Row::INSTANT);
        let animation_ms = row.instant(at.animation_ms).unwrap_or(input_ms);
        let stage = |begin, length| {
            row.duration(length).map(|ms| Stage {
                begin_ms: row.instant(begin),
                ms,
            })
        };
        let mut record = FrameRecord {
            frame: FrameId(row.known(at.frame, Row::DURATION) as u64),
            warmup: row.flag(at.warmup),
            settings: self.settings,
            slot: row.count(at.slot).unwrap_or(0),
            image: row.count(at.image),
            begin_ms,
            phases_ms,
            input_ms,
            animation_ms,
            forecast: row
                .instant(at.forecast_gpu_done_ms)
                .map(|gpu_done_ms| Forecast {
                    aim: row
                        .one_of(at.pacer_aim, Aim::ALL, Aim::name)
                        .unwrap_or(Aim::Gpu),
                    gpu_done_ms,
                    displayed_ms: Some(animation_ms).filter(|&ms| ms != input_ms),
                    spent: row.instant(at.budget_spent).unwrap_or(0.0),
                }),
            gpu_begin_ms: row.instant(at.gpu_begin_ms),
            gpu_ms: row.duration(at.gpu_ms),
            gpu_load_ms: row.duration(at.gpu_load_ms),
            gpu_step_ms: row.duration(at.gpu_step_ms),
            stages: [
                stage(at.upload_begin_ms, at.upload_ms),
                stage(at.compute_begin_ms, at.compute_ms),
                stage(at.graphics_begin_ms, at.graphics_ms),
                stage(at.download_begin_ms, at.download_ms),
            ],
            compose_begin_ms: row.instant(at.compose_begin_ms),
            compose_ms: row.duration(at.compose_ms),
            clock_error_ms: row.duration(at.clock_error_ms),
            done_ms: row.known(at.done_ms, Row::INSTANT),
            presented_ms: row.instant(at.presented_ms),
            displayed_ms: row.instant(at.displayed_ms),
            overlay_cpu_ms: row.duration(at.overlay_cpu_ms).unwrap_or(0.0),
            stale_uniform: row.flag(at.stale_uniform),
        };
        if !(at.gpu_begin_ms.exists() && at.gpu_ms.exists()) {
            restore_scene(&mut record, row.instant(at.gpu_end_ms));
        }
        (record, self.details)
    }
}

/// Works out the scene's begin or its length, whichever lost its column.
fn restore_scene(record: &mut FrameRecord, end_ms: Option<f64>) {
    if record.is_staged() {
        record.set_stages(record.stages);
    } else if let Some(end_ms) = end_ms {
        let (begin_ms, ms) = (record.gpu_begin_ms, record.gpu_ms);
        record.gpu_begin_ms = begin_ms.or(ms.map(|ms| end_ms - ms));
        record.gpu_ms = ms.or(begin_ms.map(|begin_ms| (end_ms - begin_ms).max(0.0)));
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
