//! The bindings that cross the bus in each frame.
//!
//! Each slot has a buffer on the GPU for each direction, which holds those bindings one after
//! another. The steps copy from it and to it, so a transfer can overlap another frame's steps.

use super::plan::Plan;
use super::storage::Storage;
use crate::engine::BadInput;
use crate::engine::vulkan::{Buffer, Commands, Gpu};
use crate::engine::workload::{FrameInfo, Transfers};
use crate::workloads::hash;
use anyhow::{Result, ensure};
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::sync::Arc;

/// A copy to or from an image starts at a multiple of its texel's size, of which this is the largest.
const ALIGNMENT: usize = 16;
/// The CPU reads only this much of each result. Reading all would make its memory the limit.
const READ_BYTES: usize = 4096;

/// Supplies laid end to end.
#[derive(Default)]
struct Packing {
    /// Each supply's index and offset.
    parts: Vec<(usize, usize)>,
    bytes: usize,
}

struct Channel {
    arrived: Option<Buffer>,
    /// On the GPU, and in the CPU's memory.
    returned: Option<(Buffer, Buffer)>,
    /// The frame whose result the CPU has yet to read.
    unread: Option<u64>,
}

pub struct Exchange {
    uploads: Packing,
    readbacks: Packing,
    /// What every frame uploads: the first contents.
    staged: Option<Buffer>,
    channels: Vec<Channel>,
    read_hash: u64,
    /// The start of the first result. The padding after it has no defined contents.
    read_bytes: usize,
}

impl Exchange {
    pub fn new(gpu: &Arc<Gpu>, plan: &Plan, extent: [u32; 3]) -> Result<Self> {
        let [mut uploads, mut readbacks] = [(); 2].map(|()| Packing::default());
        for (index, supply) in plan.supplies.iter().enumerate() {
            for (packing, is_in) in [
                (&mut uploads, supply.is_uploaded),
                (&mut readbacks, supply.is_read_back),
            ] {
                if is_in {
                    let offset = packing.bytes.next_multiple_of(ALIGNMENT);
                    packing.parts.push((index, offset));
                    packing.bytes = offset + supply.bytes(extent) as usize;
                }
            }
        }
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let staged = || {
            Buffer::new(
                gpu,
                "the uploads",
                uploads.bytes,
                usage,
                MemoryLocation::GpuToCpu,
            )
        };
        let first_result = readbacks
            .parts
            .first()
            .map(|&(index, _)| plan.supplies[index].bytes(extent));
        Ok(Self {
            staged: (uploads.bytes > 0).then(staged).transpose()?,
            read_bytes: READ_BYTES.min(first_result.unwrap_or(0) as usize),
            uploads,
            readbacks,
            channels: Vec::new(),
            read_hash: 0,
        })
    }

    pub fn set_slots(&mut self, gpu: &Arc<Gpu>, slots: usize) -> Result<()> {
        let (up, down) = (self.uploads.bytes, self.readbacks.bytes);
        while self.channels.len() < slots {
            let needed = (up + 2 * down) as u64;
            ensure!(
                needed <= gpu.free_bytes(true).min(gpu.free_bytes(false)),
                BadInput(format!(
                    "--upload and --readback need {} MiB for each frame in flight, which is past this device's free memory; lower --size or the depth",
                    needed >> 20
                ))
            );
            let returned = || {
                anyhow::Ok((
                    Buffer::storage(gpu, "the results", down)?,
                    Buffer::readback(gpu, "the results", down)?,
                ))
            };
            self.channels.push(Channel {
                arrived: (up > 0)
                    .then(|| Buffer::storage(gpu, "the uploads", up))
                    .transpose()?,
                returned: (down > 0).then(returned).transpose()?,
                unread: None,
            });
        }
        Ok(())
    }

    /// `storage` gives a supply's buffer or image, which has just been seeded.
    pub fn reset<'a>(&mut self, commands: &Commands, storage: impl Fn(usize) -> &'a Storage) {
        if let Some(staged) = &self.staged {
            commands.barrier();
            for &(index, offset) in &self.uploads.parts {
                storage(index).store(commands, (staged, offset));
            }
        }
        self.read_hash = 0;
        self.channels
            .iter_mut()
            .for_each(|channel| channel.unread = None);
    }

    /// Reads the result that the slot's last frame left.
    pub fn feed(&mut self, frame: FrameInfo) -> Result<()> {
        self.read_hash = self
            .read_hash
            .wrapping_add(self.unread_hash(&self.channels[frame.slot])?);
        self.channels[frame.slot].unread = Some(frame.number);
        Ok(())
    }

    pub fn transfers(&self, slot: usize) -> Transfers<'_> {
        let channel = &self.channels[slot];
        Transfers {
            upload: self.staged.as_ref().zip(channel.arrived.as_ref()),
            download: channel.returned.as_ref().map(|(from, to)| (from, to)),
        }
    }

    pub fn before_steps<'a>(
        &self,
        commands: &Commands,
        slot: usize,
        storage: impl Fn(usize) -> &'a Storage,
    ) {
        if let Some(arrived) = &self.channels[slot].arrived {
            for &(index, offset) in &self.uploads.parts {
                storage(index).load(commands, (arrived, offset));
            }
            commands.barrier();
        }
    }

    pub fn after_steps<'a>(
        &self,
        commands: &Commands,
        slot: usize,
        storage: impl Fn(usize) -> &'a Storage,
    ) {
        if let Some((results, _)) = &self.channels[slot].returned {
            commands.barrier();
            for &(index, offset) in &self.readbacks.parts {
                storage(index).store(commands, (results, offset));
            }
        }
    }

    /// Of what the CPU got from every frame. It is a sum, since the order of reading depends on the depth.
    pub fn hash(&self) -> Result<u64> {
        (self.channels.iter()).try_fold(self.read_hash, |sum, channel| {
            Ok(sum.wrapping_add(self.unread_hash(channel)?))
        })
    }

    fn unread_hash(&self, channel: &Channel) -> Result<u64> {
        match (channel.unread, &channel.returned) {
            (Some(frame), Some((_, returned))) => {
                Ok(hash((frame, &returned.bytes()?[..self.read_bytes])))
            }
            _ => Ok(0),
        }
    }
}
