//! No picture and next to no work, which leaves only the added load.

use crate::engine::ports::Workload;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline};
use crate::engine::{Slot, spirv};
use anyhow::Result;
use ash::vk::BufferUsageFlags as Usage;
use gpu_allocator::MemoryLocation;
use std::sync::Arc;

/// Its state is one hash of the uniforms that its frames read, so it still has a checksum.
pub struct Nothing {
    step: Pipeline,
    set: DescriptorSet,
    hash: Buffer,
}

impl Nothing {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let hash = Buffer::new(
            gpu,
            "the hash",
            size_of::<u32>(),
            usage,
            MemoryLocation::GpuOnly,
        )?;
        Ok(Self {
            step: Pipeline::compute(
                gpu,
                spirv!("none.comp"),
                &[Slot::SET, DescriptorSet::STORAGE],
            )?,
            set: DescriptorSet::new(gpu, &[Binding::Storage(&hash)])?,
            hash,
        })
    }
}

impl Workload for Nothing {
    fn reset(&self, commands: &Commands, _: &DescriptorSet) {
        commands.fill(&self.hash, 0);
    }

    fn step(&self, commands: &Commands, frame: &DescriptorSet) {
        commands.bind(&self.step, [frame, &self.set], ());
        commands.dispatch(1);
    }

    fn has_picture(&self) -> bool {
        false
    }

    fn state(&self) -> &Buffer {
        &self.hash
    }

    fn size(&self) -> Option<u32> {
        None
    }
}
