//! No picture and next to no work, which leaves only the added load.

use super::checksum_of;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline};
use crate::engine::workload::{FrameInfo, Workload};
use crate::engine::{Slot, spirv};
use anyhow::Result;
use std::sync::Arc;

/// Its state is one hash of the uniforms that its frames read, so it still has a checksum.
pub struct Nothing {
    step: Pipeline,
    set: DescriptorSet,
    hash: Buffer,
}

impl Nothing {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let hash = Buffer::storage(gpu, "the hash", size_of::<u32>())?;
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
    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        commands.fill(&self.hash, 0);
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        commands.bind(&self.step, [uniforms, &self.set], ());
        frame.each_step(commands, |_| commands.dispatch(1));
    }

    fn checksum(&self, _: FrameInfo) -> Result<u64> {
        checksum_of(&self.hash)
    }
}
