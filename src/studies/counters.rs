//! A kernel of atomic adds, whose total shows that all of it ran.

use super::lab::{Lab, Submitter};
use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Pipeline};
use anyhow::{Result, ensure};

pub const WORKGROUP: usize = 64;
pub const COUNTERS: usize = 1 << 16;
const BYTES: usize = COUNTERS * size_of::<u32>();

/// One launch of the kernel.
#[derive(Clone, Copy)]
pub struct Adds {
    pub groups: usize,
    pub by_each_thread: u32,
    /// Whether all threads add to the same counter.
    pub contended: bool,
}

impl Adds {
    pub fn total(self) -> u64 {
        (self.groups * WORKGROUP) as u64 * u64::from(self.by_each_thread)
    }
}

/// The counters, at the start of a buffer.
pub struct Counters {
    set: DescriptorSet,
    buffer: Buffer,
}

pub struct Adder {
    pipeline: Pipeline,
    readback: Buffer,
}

impl Counters {
    /// All zero, in a buffer of at least `size` bytes.
    pub fn new(lab: &Lab, size: usize) -> Result<Self> {
        let buffer = lab.device_buffer(size.max(BYTES))?;
        lab.gpu.run_once(|commands| commands.fill(&buffer, 0))?;
        let set = DescriptorSet::new(&lab.gpu, &[Binding::Storage(&buffer)])?;
        Ok(Self { set, buffer })
    }
}

impl Adder {
    pub fn new(lab: &Lab) -> Result<Self> {
        Ok(Self {
            pipeline: Pipeline::compute(
                &lab.gpu,
                spirv!("study_atomic.comp"),
                &[DescriptorSet::STORAGE],
            )?,
            readback: lab.host_buffer(BYTES)?,
        })
    }

    pub fn record(&self, commands: &Commands, counters: &Counters, adds: Adds) {
        let mask = if adds.contended {
            0
        } else {
            COUNTERS as u32 - 1
        };
        commands.bind(&self.pipeline, [&counters.set], [adds.by_each_thread, mask]);
        commands.dispatch(adds.groups as u32);
        commands.barrier();
    }

    pub fn record_readback(&self, commands: &Commands, counters: &Counters) {
        commands.copy_buffer(&counters.buffer, &self.readback);
    }

    /// Waits for the readback, and fails unless the counters add up to `total`.
    pub fn check(&self, queue: &mut Submitter, total: u64) -> Result<()> {
        queue.ring.drain()?;
        let counters: &[u32] = bytemuck::cast_slice(self.readback.bytes()?);
        let sum = counters
            .iter()
            .fold(0u32, |sum, &count| sum.wrapping_add(count));
        ensure!(
            sum == total as u32,
            "the GPU counted {sum} atomic adds instead of {}",
            total as u32
        );
        Ok(())
    }
}
