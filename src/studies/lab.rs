//! What all studies share: the device, the ring, a calibrated kernel and interleaved repeats.

use super::findings::{Column, Row};
use super::spread::Spread;
use crate::engine::GpuLoad;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu, usage};
use crate::frames::{Depth, FinishedFrame, Frame, FrameRing};
use crate::session;
use crate::timing::{Completion, millis};
use anyhow::{Context as _, Result, ensure};
use ash::vk::BufferUsageFlags as Usage;
use gpu_allocator::MemoryLocation;
use indicatif::ProgressBar;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Instant;

/// The user asked to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A case for [`Lab::interleave`] that does not name itself.
pub struct Named<T>(pub String, pub T);

impl<T> Display for Named<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Lab {
    pub gpu: Arc<Gpu>,
    pub quick: bool,
    pub progress: ProgressBar,
}

impl Lab {
    /// Chooses by the length of the run.
    pub fn pick<T>(&self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }

    /// Chooses a size by the type of the device and the length of the run.
    pub fn size<T>(&self, [software_quick, software_full]: [T; 2], [quick, full]: [T; 2]) -> T {
        if self.gpu.adapter.is_software() {
            self.pick(software_quick, software_full)
        } else {
            self.pick(quick, full)
        }
    }

    /// The largest power of two up to `wanted` bytes that a study may give to one buffer. A study
    /// holds a few at once, on both sides of the bus.
    pub fn room_for(&self, wanted: usize) -> usize {
        const LEAST: u64 = 2 << 20;
        let (gpu, adapter) = (&self.gpu, &self.gpu.adapter);
        let free = [gpu.free_bytes(true), gpu.free_bytes(false)]
            .into_iter()
            .chain(usage::available_bytes());
        let limits = [
            adapter.limits.max_storage_buffer_range.into(),
            adapter.largest_allocation,
        ];
        let most = free
            .map(|bytes| (bytes / 6).max(LEAST))
            .chain(limits)
            .fold(wanted as u64, u64::min);
        1 << most.ilog2()
    }

    /// Measures every case once a round, so that a machine that warms up or slows down treats
    /// them alike. A first round is thrown away, and every other round runs backwards, so that
    /// no case always follows the same one.
    pub fn interleave<Case: Display, const N: usize>(
        &self,
        cases: &[Case],
        repeats: usize,
        columns: [Column; N],
        mut measure: impl FnMut(&Case) -> Result<[Option<f64>; N]>,
    ) -> Result<Vec<Row>> {
        self.progress.reset();
        self.progress
            .set_length((cases.len() * (repeats + 1)) as u64);
        let mut all: Vec<_> = cases.iter().map(|case| (case, Vec::new())).collect();
        for round in 0..=repeats {
            let mut order: Vec<_> = all.iter_mut().collect();
            if round % 2 == 1 {
                order.reverse();
            }
            for (case, samples) in order {
                ensure!(!session::quitting(), Interrupted);
                samples.extend(Some(measure(case)?).filter(|_| round > 0));
                self.progress.inc(1);
            }
        }
        let row = |(case, samples): (&Case, Vec<[Option<f64>; N]>)| {
            let cells = columns.into_iter().enumerate().map(|(index, column)| {
                let values = samples.iter().filter_map(|sample| sample[index]);
                (column, Spread::of(column.unit, values))
            });
            let (case, cells) = (case.to_string(), cells.collect());
            Row { case, cells }
        };
        Ok(all.into_iter().map(row).collect())
    }

    /// Make it after the buffers that its frames use: it is then dropped first, and waits for them.
    pub fn queue(&self, depth: u32) -> Result<Submitter<'_>> {
        let nothing = |_| Ok::<_, anyhow::Error>(());
        Ok(Submitter {
            ring: FrameRing::new(
                &self.gpu.context,
                Depth::Frames(depth),
                Completion::Fences,
                nothing,
            )?,
            gpu: &self.gpu,
        })
    }

    /// A buffer in the device's own memory.
    pub fn device_buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::storage(&self.gpu, "a study's buffer", size)
    }

    pub fn storage_pair(&self, first: &Buffer, second: &Buffer) -> Result<DescriptorSet> {
        DescriptorSet::new(&self.gpu, &[first, second].map(Binding::Storage))
    }

    /// A buffer that the CPU can read and write at full speed.
    pub fn host_buffer(&self, size: usize) -> Result<Buffer> {
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        Buffer::new(
            &self.gpu,
            "a study's host buffer",
            size,
            usage,
            MemoryLocation::GpuToCpu,
        )
    }
}

/// The demo's ring, for work that has nothing to keep in a slot.
pub struct Submitter<'a> {
    pub ring: FrameRing<()>,
    gpu: &'a Gpu,
}

impl Submitter<'_> {
    /// Records a frame, and leaves it to the caller to finish.
    pub fn record(&mut self, record: impl FnOnce(&Commands)) -> Result<Frame<'_, ()>> {
        let mut frame = self.ring.begin()?;
        record(&Commands::of(self.gpu, &mut frame)?);
        Ok(frame)
    }

    /// Records a frame and submits it, without waiting for it.
    pub fn submit(&mut self, record: impl FnOnce(&Commands)) -> Result<()> {
        Ok(self.record(record)?.finish()?)
    }

    /// Waits for all frames. Returns the last one's times.
    pub fn wait(&mut self) -> Result<FinishedFrame> {
        self.ring.drain()?;
        std::iter::from_fn(|| self.ring.pop_finished())
            .last()
            .context("a frame went missing")
    }

    /// Runs a frame. Returns the GPU's time for it, or without timestamps the CPU's wait.
    pub fn time(&mut self, record: impl FnOnce(&Commands)) -> Result<f64> {
        let start = Instant::now();
        self.submit(record)?;
        let finished = self.wait()?;
        Ok(gpu_ms(&finished).unwrap_or(millis(finished.done - start)))
    }
}

/// The time between a frame's timestamps.
pub fn gpu_ms(frame: &FinishedFrame) -> Option<f64> {
    frame.spans().first().map(|span| millis(span.duration))
}

/// When the GPU finished a frame, on the CPU's clock. It needs calibrated timestamps.
pub fn gpu_end(frame: &FinishedFrame) -> Option<Instant> {
    let span = frame.spans().first()?;
    Some(span.begin? + span.duration)
}

pub fn ms_since(start: Instant) -> f64 {
    millis(start.elapsed())
}

/// Runs `work`. Returns its result and the milliseconds that it took.
pub fn timed<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    let start = Instant::now();
    Ok((work()?, ms_since(start)))
}

/// The amount of work, within `range`, that takes about `target_ms`. It grows in small steps from
/// the least, so that no try on a slow device takes much longer than the target.
pub fn grow_to(
    target_ms: f64,
    range: std::ops::RangeInclusive<usize>,
    mut time: impl FnMut(usize) -> Result<f64>,
) -> Result<usize> {
    const STEP: f64 = 4.0;
    let mut amount = *range.start();
    loop {
        // The better of two, since the first may compile a shader or meet a busy machine.
        let scale = target_ms / time(amount)?.min(time(amount)?);
        amount = ((amount as f64 * scale.min(STEP)) as usize).clamp(*range.start(), *range.end());
        if scale < STEP || amount == *range.end() {
            return Ok(amount);
        }
    }
}

/// The demo's added GPU load: arithmetic of a chosen length.
pub struct Kernel {
    load: GpuLoad,
    set: DescriptorSet,
    _buffers: [Buffer; 2],
}

impl Kernel {
    pub fn new(lab: &Lab) -> Result<Self> {
        const BYTES: usize = 256;
        let gpu = &lab.gpu;
        let mut load = GpuLoad::new(gpu)?;
        load.calibrate(gpu)?;
        let uniforms = Buffer::new(
            gpu,
            "uniforms",
            BYTES,
            Usage::UNIFORM_BUFFER,
            MemoryLocation::GpuOnly,
        )?;
        let echo = lab.device_buffer(BYTES)?;
        Ok(Self {
            load,
            set: DescriptorSet::new(gpu, &[Binding::Uniform(&uniforms), Binding::Storage(&echo)])?,
            _buffers: [uniforms, echo],
        })
    }

    pub fn record(&self, commands: &Commands, ms: f64) {
        self.load.record(commands, &self.set, ms);
    }
}

/// Mirrors `shaders/study_mix.glsl`: integer work that CPU and GPU do to the same bit.
#[inline(always)]
pub fn mix(value: u32) -> u32 {
    let value = value.wrapping_mul(0x2c1b_3c6d).wrapping_add(0x9e37_79b9);
    value ^ (value >> 15)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_grows_to_its_target_without_overshooting() -> Result<()> {
        let mut longest: f64 = 0.0;
        let amount = grow_to(100.0, 1..=usize::MAX, |amount| {
            longest = longest.max(amount as f64 / 8.0);
            Ok(amount as f64 / 8.0)
        })?;
        assert_eq!(amount, 800);
        assert!(longest <= 100.0);
        assert_eq!(grow_to(100.0, 1..=50, |_| Ok(0.0))?, 50);
        assert_eq!(grow_to(100.0, 4..=50, |_| Ok(900.0))?, 4);
        Ok(())
    }
}
