//! The load that is added to each frame.

use super::slowdown::Slowdown;
use super::vulkan::{Commands, DescriptorSet, Gpu, Pipeline};
use super::{Slot, spirv};
use crate::timing::{AnnotatedRecord, FrameId, millis};
use anyhow::{Context as _, Result};
use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// llvmpipe ends any loop after 65,535 iterations, so longer loads take several dispatches.
const MAX_ITERATIONS: u64 = 60_000;
/// The workgroups of a dispatch, on a software device and on a GPU.
const SOFTWARE_GROUPS: u32 = 64;
const GPU_GROUPS: u32 = 1024;
/// The length of the long calibration run, and how many times shorter the short one is.
const CALIBRATION_MS: f64 = 4.0;
const SHORT_RUN_DIVISOR: u64 = 8;
/// The search for that length takes this many rounds. Each grows the work by at most this factor.
const SEARCH_ROUNDS: u32 = 10;
const MAX_GROWTH: f64 = 8.0;
/// The most of the long run that can plausibly be fixed cost.
const MAX_FIXED_SHARE: f64 = 0.25;
const CALIBRATION_REPEATS: usize = 7;
/// An idle GPU needs about this long under load to reach its working clock.
const CLOCK_RAMP: Duration = Duration::from_millis(250);

/// Time as a linear function of shader work.
#[derive(Clone, Copy)]
struct Rate {
    fixed_ms: f64,
    ms_per_unit: f64,
}

/// Shader work of a chosen length.
pub struct GpuLoad {
    pipeline: Pipeline,
    groups: u32,
    rate: Option<Rate>,
    /// Kept while the load is held to its time.
    slowdown: Option<Slowdown>,
    /// The present frame's work so far, as the time that it would have taken at the calibration.
    recorded_ms: Cell<f64>,
}

impl GpuLoad {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let pipeline = Pipeline::compute(gpu, spirv!("load.comp"), &[Slot::SET])?;
        Ok(Self {
            pipeline,
            groups: if gpu.adapter.is_software() {
                SOFTWARE_GROUPS
            } else {
                GPU_GROUPS
            },
            rate: None,
            slowdown: None,
            recorded_ms: Cell::new(0.0),
        })
    }

    pub fn is_calibrated(&self) -> bool {
        self.rate.is_some()
    }

    /// Measures how much work takes how long. It is done once, so all modes get the same work.
    pub fn calibrate(&mut self, gpu: &Arc<Gpu>) -> Result<()> {
        let mut ring = gpu.single_ring(|| Slot::plain(gpu))?;
        let mut time = |units: u64| -> Result<f64> {
            let mut frame = ring.begin()?;
            let commands = Commands::of(gpu, &mut frame)?;
            self.record_units(&commands, &frame.data().set, units);
            let submitted = Instant::now();
            frame.finish()?;
            ring.drain()?;
            let finished = ring
                .pop_finished()
                .context("the calibration's frame went missing")?;
            let span = finished.spans().first().map(|span| span.duration);
            Ok(millis(span.unwrap_or(finished.done - submitted)))
        };
        // The first run may compile the shader.
        time(0)?;
        let (is_software, began) = (gpu.adapter.is_software(), Instant::now());
        let mut units = u64::from(self.groups);
        for round in 0.. {
            let scale = CALIBRATION_MS / time(units)?;
            units = ((units as f64 * scale.min(MAX_GROWTH)) as u64).max(SHORT_RUN_DIVISOR);
            if round >= SEARCH_ROUNDS && (is_software || began.elapsed() >= CLOCK_RAMP) {
                break;
            }
        }
        let (mut long, mut short) = ([0.0; CALIBRATION_REPEATS], [0.0; CALIBRATION_REPEATS]);
        for (long, short) in long.iter_mut().zip(&mut short) {
            (*long, *short) = (time(units)?, time(units / SHORT_RUN_DIVISOR)?);
        }
        // A GPU's fastest run is its undisturbed time. Software always varies, so it gets the median.
        let rank = if is_software {
            CALIBRATION_REPEATS / 2
        } else {
            0
        };
        let [long, short] =
            [long, short].map(|mut times| *times.select_nth_unstable_by(rank, f64::total_cmp).1);
        // On a disturbed machine the short run can look slow; then the long one alone decides.
        let slope = (long - short) / (units - units / SHORT_RUN_DIVISOR) as f64;
        let fixed_ms = Some(long - slope * units as f64)
            .filter(|ms| (0.0..long * MAX_FIXED_SHARE).contains(ms));
        let fixed_ms = fixed_ms.unwrap_or(0.0);
        self.rate = Some(Rate {
            fixed_ms,
            ms_per_unit: (long - fixed_ms) / units as f64,
        });
        Ok(())
    }

    /// Says whether the load keeps its time or its work when the GPU's clock changes.
    pub fn set_held(&mut self, held: bool) {
        self.slowdown = held.then(|| self.slowdown.take().unwrap_or_default());
    }

    /// Says that what has been recorded since the last call was for `frame`.
    pub fn end_frame(&mut self, frame: FrameId) {
        let work_ms = self.recorded_ms.take();
        if let Some(slowdown) = &mut self.slowdown {
            slowdown.submitted(frame, work_ms);
        }
    }

    /// Learns from a finished frame. Returns the GPU's slowdown if that has clearly changed.
    pub fn observe(&mut self, record: &AnnotatedRecord) -> Option<f64> {
        (self.slowdown.as_mut()?).finished(record.frame, record.gpu_load_ms?)
    }

    /// Records about `ms` of work.
    pub fn record(&self, commands: &Commands, frame: &DescriptorSet, ms: f64) {
        if let Some(rate) = self.rate.filter(|_| ms > 0.0) {
            let ms = ms / self.slowdown.as_ref().map_or(1.0, Slowdown::factor);
            self.recorded_ms.update(|so_far| so_far + ms);
            self.record_units(
                commands,
                frame,
                ((ms - rate.fixed_ms) / rate.ms_per_unit) as u64,
            );
        }
    }

    fn record_units(&self, commands: &Commands, frame: &DescriptorSet, units: u64) {
        let dispatches = units
            .div_ceil(MAX_ITERATIONS * u64::from(self.groups))
            .max(1);
        for dispatch in 0..dispatches {
            if dispatch > 0 {
                commands.barrier();
            }
            commands.bind(&self.pipeline, [frame], (units / dispatches) as u32);
            commands.dispatch(self.groups);
        }
    }
}
