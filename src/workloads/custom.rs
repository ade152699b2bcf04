//! A workload that another program brings, written in plain `ash`.

use crate::engine::vulkan::{Commands, DescriptorSet, Gpu, Handles};
use crate::engine::workload::{self, FrameInfo, Update};
use crate::frames::Context;
use crate::lock;
use anyhow::{Result, anyhow};
use ash::vk;
use std::error::Error;
use std::sync::{Arc, Mutex, OnceLock};

/// GPU work of your own. Keep each frame well under the 2 s at which Windows resets a GPU.
///
/// It is dropped only once the GPU has finished with it, and its slots first. If the GPU hangs,
/// they are leaked instead.
pub trait Workload: Sized + Send + 'static {
    /// The name on the command line and in captures.
    const NAME: &'static str;

    /// What the CPU rewrites each frame. There is one for each frame in flight.
    type Slot: Send;

    /// Makes the pipelines and the state.
    fn new(handles: Handles<'_>) -> Result<Self, Box<dyn Error>>;

    /// Makes one more slot.
    fn slot(&self) -> Result<Self::Slot, Box<dyn Error>>;

    /// Puts the state back to a fixed seed, before each run. Nothing is in flight, and
    /// `commands`, which is recording, runs before the first frame.
    fn reset(&mut self, commands: vk::CommandBuffer);

    /// The CPU's part of a run's `frame`th frame. The GPU has finished with `slot`.
    fn write(&mut self, slot: &mut Self::Slot, frame: u64);

    /// Records one step, with compute and transfer commands only. It sees all that earlier steps
    /// wrote.
    fn record(&self, commands: vk::CommandBuffer, slot: &Self::Slot);

    /// A hash of the state after a run, which every correct mode should agree on. Nothing is in
    /// flight, and what the steps wrote to coherent memory can be read.
    fn checksum(&self) -> u64;
}

type Make = fn(&Gpu) -> Result<Box<dyn workload::Workload>>;

/// The command line is built from statics, so this has to be one too.
static REGISTERED: OnceLock<(&'static str, Make)> = OnceLock::new();

/// Only the first call counts.
pub fn register<W: Workload>() {
    REGISTERED.get_or_init(|| {
        (W::NAME, |gpu| {
            let workload = W::new(gpu.handles()).map_err(failure::<W>)?;
            let state = Arc::new(Mutex::new(UserState {
                slots: Vec::new(),
                workload,
            }));
            Ok(Box::new(Hosted {
                state,
                context: gpu.context.clone(),
            }))
        })
    });
}

pub(super) fn registered() -> Option<(&'static str, Make)> {
    REGISTERED.get().copied()
}

fn failure<W: Workload>(error: Box<dyn Error>) -> anyhow::Error {
    anyhow!("the workload {} failed: {error}", W::NAME)
}

struct Hosted<W: Workload> {
    /// Shared only so that it can be leaked.
    state: Arc<Mutex<UserState<W>>>,
    context: Context,
}

struct UserState<W: Workload> {
    slots: Vec<W::Slot>,
    workload: W,
}

impl<W: Workload> Drop for Hosted<W> {
    fn drop(&mut self) {
        if self.context.is_hung() {
            // Plain `ash` code would destroy what the GPU may still be using.
            std::mem::forget(self.state.clone());
        }
    }
}

impl<W: Workload> workload::Workload for Hosted<W> {
    fn set_slots(&mut self, count: usize) -> Result<()> {
        let UserState { slots, workload } = &mut *lock(&self.state);
        while slots.len() < count {
            slots.push(workload.slot().map_err(failure::<W>)?);
        }
        Ok(())
    }

    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        lock(&self.state).workload.reset(commands.raw());
    }

    fn feed(&mut self, frame: FrameInfo) -> Result<Option<Update>> {
        let UserState { slots, workload } = &mut *lock(&self.state);
        workload.write(&mut slots[frame.slot], frame.number);
        Ok(None)
    }

    fn step(&self, commands: &Commands, _: &DescriptorSet, frame: FrameInfo) {
        let UserState { slots, workload } = &*lock(&self.state);
        frame.each_step(commands, |_| {
            workload.record(commands.raw(), &slots[frame.slot])
        });
    }

    fn checksum(&self, _: FrameInfo) -> Result<u64> {
        Ok(lock(&self.state).workload.checksum())
    }
}
