//! Each frame uploads a noisy signal, filters it and reads the result back.
//!
//! All of it crosses the bus both ways, but the CPU rewrites and reads only the first block:
//! touching every byte would make the CPU's memory the limit, and hide the transfers.

use super::chart::{Chart, Style};
use super::parts::{self, Operand::Split, Parts};
use super::{CreateInfo, Kind, hash};
use crate::engine::vulkan::{Buffer, Commands, DescriptorSet, Gpu, Pipeline};
use crate::engine::workload::{FrameInfo, Transfers, Update, Workload};
use crate::engine::{BadInput, spirv};
use anyhow::{Result, ensure};
use ash::vk;
use std::sync::Arc;

pub(super) const KIND: Kind = Kind {
    name: "stream",
    default_sizes: [1 << 16, 1 << 20, 1 << 24],
    element_bytes: 4,
    // With the two staging buffers, which may be on the same heap.
    buffers: 4,
    splits: true,
    powers_of_two: false,
    fast_sizes: None,
    is_users: false,
    make: |info, samples| Ok(Box::new(Stream::new(info, samples)?)),
};
const GROUP_SIZE: u32 = 128;
/// Mirrors `shaders/stream.comp`.
const BLOCK: usize = 1024;
const BLOCK_BYTES: usize = BLOCK * size_of::<f32>();

/// One slot's buffers, in the order in which the signal passes through them.
struct Channel {
    parts: Parts,
    staged: Buffer,
    raw: Buffer,
    filtered: Buffer,
    returned: Buffer,
    /// The frame whose result is yet to be read from `returned`.
    unread: Option<u64>,
}

impl Channel {
    /// Results are summed, because the order in which they are read depends on the depth.
    fn unread_hash(&self) -> Result<u64> {
        let bytes = self.returned.bytes()?;
        Ok(self.unread.map_or(0, |frame| {
            hash((frame, &bytes[..bytes.len().min(BLOCK_BYTES)]))
        }))
    }
}

struct Stream {
    step: Pipeline,
    chart: Chart,
    channels: Vec<Channel>,
    /// Two periods, so that a block can start anywhere in the first.
    signal: Vec<f32>,
    read_hash: u64,
    samples: u32,
    gpu: Arc<Gpu>,
}

impl Stream {
    fn new(info: &CreateInfo, samples: u32) -> Result<Self> {
        let sample = |index: usize| {
            let angle = std::f32::consts::TAU * (index % BLOCK) as f32 / BLOCK as f32;
            let noise = hash(index % BLOCK) as i32 as f32 / i32::MAX as f32;
            0.45 * (7.0 * angle).sin() + 0.25 * (17.0 * angle).sin() + 0.3 * noise
        };
        Ok(Self {
            step: parts::pipeline(info.gpu, spirv!("stream.comp"))?,
            chart: Chart::new(info, spirv!("stream_chart.comp"), Style::Waves)?,
            channels: Vec::new(),
            signal: (0..2 * BLOCK).map(sample).collect(),
            read_hash: 0,
            samples,
            gpu: info.gpu.clone(),
        })
    }

    fn channel(&self) -> Result<Channel> {
        let (gpu, bytes) = (&self.gpu, Parts::bytes(self.samples, KIND.element_bytes));
        // Host and device memory may be one heap, so each must have room for all the buffers.
        let needed = u64::from(KIND.buffers) * bytes as u64;
        let free = gpu.free_bytes(true).min(gpu.free_bytes(false));
        ensure!(
            needed <= free,
            BadInput(format!(
                "stream of size {} needs {} MiB for each frame in flight, which is past this device's free memory; lower --size or the depth",
                self.samples,
                needed >> 20
            ))
        );
        let (raw, filtered) = (
            Buffer::storage(gpu, "the signal", bytes)?,
            Buffer::storage(gpu, "the filtered signal", bytes)?,
        );
        let mut staged = Buffer::staging(gpu, "the signal's staging", bytes)?;
        for (number, block) in (0..).zip(staged.bytes_mut()?.chunks_mut(BLOCK_BYTES)) {
            fill(block, &self.signal, number);
        }
        Ok(Channel {
            parts: Parts::new(
                gpu,
                self.samples,
                KIND.element_bytes,
                [Split(&raw), Split(&filtered)],
            )?,
            staged,
            raw,
            filtered,
            returned: Buffer::readback(
                gpu,
                "the result's staging",
                self.samples as usize * size_of::<f32>(),
            )?,
            unread: None,
        })
    }
}

impl Workload for Stream {
    fn size(&self) -> Option<u32> {
        Some(self.samples)
    }

    fn caption(&self) -> Option<String> {
        Some(format!(
            "{} samples up, through a filter and back\nbars: as sent    line: as returned",
            self.samples
        ))
    }

    fn set_slots(&mut self, slots: usize) -> Result<()> {
        while self.channels.len() < slots {
            self.channels.push(self.channel()?);
        }
        Ok(())
    }

    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        self.chart.clear(commands);
        self.read_hash = 0;
        self.channels
            .iter_mut()
            .for_each(|channel| channel.unread = None);
    }

    fn feed(&mut self, frame: FrameInfo) -> Result<Option<Update>> {
        let channel = &mut self.channels[frame.slot];
        self.read_hash = self.read_hash.wrapping_add(channel.unread_hash()?);
        channel.unread = Some(frame.number);
        fill(channel.staged.bytes_mut()?, &self.signal, frame.number);
        Ok(None)
    }

    fn transfers(&self, slot: usize) -> Transfers<'_> {
        let channel = &self.channels[slot];
        Transfers {
            upload: Some((&channel.staged, &channel.raw)),
            download: Some((&channel.filtered, &channel.returned)),
        }
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        let parts = &self.channels[frame.slot].parts;
        frame.each_step(commands, |_| {
            parts.dispatch(commands, (&self.step, GROUP_SIZE), uniforms, 0)
        });
    }

    fn plot(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        self.chart.plot_parts(
            commands,
            uniforms,
            frame,
            &self.channels[frame.slot].parts,
            0,
        );
    }

    fn draw(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        self.chart.draw(commands, uniforms, frame, view);
    }

    /// Of every frame's first block, and the last frame's whole result, as the CPU got them.
    fn checksum(&self, last: FrameInfo) -> Result<u64> {
        let sum = self
            .channels
            .iter()
            .try_fold(self.read_hash, |sum, channel| {
                anyhow::Ok(sum.wrapping_add(channel.unread_hash()?))
            })?;
        Ok(hash((sum, self.channels[last.slot].returned.bytes()?)))
    }

    #[cfg(test)]
    fn buffers(&self, last: FrameInfo) -> Vec<&Buffer> {
        let channel = &self.channels[last.slot];
        vec![&channel.staged, &channel.returned]
    }
}

/// Writes at most a block of the signal, moved on by `shift` samples.
fn fill(target: &mut [u8], signal: &[f32], shift: u64) {
    let length = target.len().min(BLOCK_BYTES);
    target[..length]
        .copy_from_slice(&bytemuck::cast_slice(&signal[shift as usize % BLOCK..])[..length]);
}
