//! A workload that another program brings, written in plain `ash`.

use crate::engine::vulkan::{Commands, DescriptorSet, Gpu, Handles};
use crate::engine::workload::{self, News, Turn};
use anyhow::{Result, anyhow};
use ash::vk;
use std::error::Error;
use std::sync::OnceLock;

/// GPU work of your own. Keep each frame well under the 2 s at which Windows resets a GPU.
///
/// It is dropped only once the GPU has finished with it, and its slots first.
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
            let own = W::new(gpu.handles()).map_err(failure::<W>)?;
            Ok(Box::new(Hosted {
                slots: Vec::new(),
                own,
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
    slots: Vec<W::Slot>,
    own: W,
}

impl<W: Workload> workload::Workload for Hosted<W> {
    fn size(&self) -> Option<u32> {
        None
    }

    fn caption(&self) -> Option<String> {
        None
    }

    fn set_slots(&mut self, slots: usize) -> Result<()> {
        while self.slots.len() < slots {
            self.slots.push(self.own.slot().map_err(failure::<W>)?);
        }
        Ok(())
    }

    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        self.own.reset(commands.raw());
    }

    fn feed(&mut self, turn: &Turn) -> Result<Option<News>> {
        self.own.write(&mut self.slots[turn.slot], turn.frame);
        Ok(None)
    }

    fn step(&self, commands: &Commands, turn: &Turn) {
        turn.each_step(commands, |_| {
            self.own.record(commands.raw(), &self.slots[turn.slot])
        });
    }

    fn checksum(&self, _: &Turn) -> Result<u64> {
        Ok(self.own.checksum())
    }
}
