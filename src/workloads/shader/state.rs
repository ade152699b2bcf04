//! All that a user's shader is bound to, and how its steps are recorded.

use super::device::MAX_PUSH_BYTES;
use super::exchange::Exchange;
use super::picture::Picture;
use super::program::Program;
use super::shape::Shape;
use super::storage::{Storage, write_contents};
use super::supply::Usage;
use super::values::Moment;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu};
use crate::engine::workload::FrameInfo;
use anyhow::Result;
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher as _};
use std::sync::Arc;

/// What each frame in flight has of its own.
struct FrameSlot {
    /// Each set with its number, for even steps and for odd ones.
    sets: [Vec<(u32, DescriptorSet)>; 2],
    /// By the index of their supplies.
    uniforms: BTreeMap<usize, Buffer>,
}

pub struct State {
    slots: Vec<FrameSlot>,
    pub picture: Option<Picture>,
    pub exchange: Exchange,
    /// By the index of their supplies.
    storages: BTreeMap<usize, Arc<Storage>>,
    push: [u8; MAX_PUSH_BYTES],
    pub program: Arc<Program>,
    pub shape: Shape,
    gpu: Arc<Gpu>,
}

impl State {
    /// It shares with `earlier` the buffers and images that both supply alike.
    pub fn new(
        gpu: &Arc<Gpu>,
        program: Arc<Program>,
        shape: Shape,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (plan, mut storages) = (&program.plan, BTreeMap::new());
        for (index, supply) in plan
            .supplies
            .iter()
            .enumerate()
            .filter(|(_, own)| own.usage != Usage::Uniform)
        {
            // Each frame replaces the contents of an uploaded binding, so it has none to keep.
            let kept = earlier
                .filter(|earlier| earlier.shape.extent == shape.extent && !supply.is_uploaded)
                .and_then(|earlier| {
                    let mut all = earlier.storages.iter();
                    all.find(|&(&index, _)| earlier.program.plan.supplies[index].is_like(supply))
                });
            let storage = match kept {
                Some((_, storage)) => storage.clone(),
                None => Arc::new(Storage::new(gpu, supply, shape.extent)?),
            };
            storages.insert(index, storage);
        }
        let mut push = [0; MAX_PUSH_BYTES];
        plan.push.write(shape.extent, &mut push);
        let picture = plan.shown.map(|index| {
            let bound = [0, 1].map(|step| &*storages[&plan.bound_at(index, step)]);
            Picture::new(gpu, (plan, index), shape, bound)
        });
        Ok(Self {
            slots: Vec::new(),
            picture: picture.transpose()?,
            exchange: Exchange::new(gpu, plan, shape.extent)?,
            storages,
            push,
            program,
            shape,
            gpu: gpu.clone(),
        })
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    pub fn set_slots(&mut self, count: usize) -> Result<()> {
        self.exchange.set_slots(&self.gpu, count)?;
        while self.slots.len() < count {
            self.slots.push(self.slot()?);
        }
        Ok(())
    }

    fn slot(&self) -> Result<FrameSlot> {
        let (gpu, supplies, mut uniforms) =
            (&self.gpu, &self.program.plan.supplies, BTreeMap::new());
        for (index, supply) in supplies
            .iter()
            .enumerate()
            .filter(|(_, own)| own.usage == Usage::Uniform)
        {
            // Drivers load uniforms a whole vector at a time.
            let bytes = supply
                .block
                .bytes
                .next_multiple_of(size_of::<[f32; 4]>() as u64) as usize;
            let usage = vk::BufferUsageFlags::UNIFORM_BUFFER;
            let mut buffer =
                Buffer::new(gpu, supply.name(), bytes, usage, MemoryLocation::CpuToGpu)?;
            write_contents(supply, self.shape.extent, buffer.bytes_mut()?)?;
            uniforms.insert(index, buffer);
        }
        let sets = |step| {
            let mut sets = BTreeMap::<_, Vec<_>>::new();
            for (index, supply) in supplies.iter().enumerate() {
                let binding = uniforms
                    .get(&index)
                    .map_or_else(|| self.storage(index, step).binding(), Binding::Uniform);
                sets.entry(supply.resource.set)
                    .or_default()
                    .push((supply.resource.binding, binding));
            }
            (sets.into_iter())
                .map(|(number, bindings)| Ok((number, DescriptorSet::numbered(gpu, &bindings)?)))
                .collect::<Result<_>>()
        };
        Ok(FrameSlot {
            sets: [sets(0)?, sets(1)?],
            uniforms,
        })
    }

    /// What is bound in the place of supply `index` during `step`.
    pub fn storage(&self, index: usize, step: u64) -> &Storage {
        &self.storages[&self.program.plan.bound_at(index, step)]
    }

    /// Seeds the buffers and images, except those that an earlier state still shares.
    pub fn reset(&mut self, commands: &Commands) {
        let own = self
            .storages
            .values()
            .filter(|storage| Arc::strong_count(storage) == 1);
        own.for_each(|storage| storage.reset(commands));
        self.exchange
            .reset(commands, |index| &self.storages[&index]);
    }

    /// The CPU's part of a frame whose first step is `step`.
    pub fn feed(&mut self, frame: FrameInfo, step: u64) -> Result<()> {
        let moment = Moment {
            frame: frame.number,
            step,
        };
        for (&index, buffer) in &mut self.slots[frame.slot].uniforms {
            self.program.plan.supplies[index]
                .values
                .update(moment, buffer.bytes_mut()?);
        }
        self.exchange.feed(frame)
    }

    pub fn record(
        &self,
        commands: &Commands,
        engine_uniforms: &DescriptorSet,
        frame: FrameInfo,
        first_step: u64,
    ) {
        let Program { plan, pipeline, .. } = &*self.program;
        let (mut push, mut step) = (self.push, first_step);
        let swaps = plan.supplies.iter().any(|supply| supply.partner.is_some());
        self.exchange
            .before_steps(commands, frame.slot, |index| self.storage(index, step));
        commands.bind_pipeline(pipeline);
        if plan.has_engine_uniforms {
            commands.bind_sets(pipeline, 0, [engine_uniforms]);
        }
        frame.each_step(commands, |_| {
            if swaps || step == first_step {
                for (number, set) in &self.slots[frame.slot].sets[step as usize % 2] {
                    commands.bind_sets(pipeline, *number, [set]);
                }
            }
            plan.push.update(
                Moment {
                    frame: frame.number,
                    step,
                },
                &mut push,
            );
            commands.push(pipeline, &push[..plan.push_bytes as usize]);
            commands.dispatch_groups(self.shape.groups);
            step += 1;
        });
        self.exchange
            .after_steps(commands, frame.slot, |index| self.storage(index, step - 1));
    }

    /// Of all that the shader may have written, and of what the CPU has read back.
    pub fn checksum(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for (&index, storage) in &self.storages {
            let supply = &self.program.plan.supplies[index];
            if supply.resource.is_written || supply.partner.is_some() {
                storage.read_back(&self.gpu, |bytes| hasher.write(bytes))?;
            }
        }
        hasher.write_u64(self.exchange.hash()?);
        Ok(hasher.finish())
    }
}
