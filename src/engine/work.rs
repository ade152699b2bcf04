//! A workload in progress: which frame it is at, and how its part of a frame is recorded.

use super::Slot;
use super::vulkan::{Commands, Gpu};
use super::workload::{FrameInfo, Transfers, Update, Workload};
use crate::frames::Frame;
use crate::timing::FrameId;
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

pub struct Work {
    workload: Box<dyn Workload>,
    has_picture: bool,
    /// The number and slot of the frame that was last begun. `None` while the state is the seed.
    last: Option<(u64, usize)>,
    last_id: FrameId,
    pub steps: u32,
}

impl Work {
    /// The seed's frame number and slot. The number wraps round to 0 for the first real frame.
    const SEED: (u64, usize) = (u64::MAX, 0);

    /// It starts at its seed, with one slot.
    pub fn new(gpu: &Arc<Gpu>, mut workload: Box<dyn Workload>) -> Result<Self> {
        workload.set_slots(1)?;
        let mut work = Self {
            has_picture: workload.caption().is_some(),
            workload,
            last: None,
            last_id: FrameId(0),
            steps: 1,
        };
        work.seed(gpu)?;
        Ok(work)
    }

    pub fn workload(&self) -> &dyn Workload {
        &*self.workload
    }

    pub fn has_picture(&self) -> bool {
        self.has_picture
    }

    /// No frame may be in flight.
    pub fn set_slots(&mut self, slots: usize) -> Result<()> {
        self.workload.set_slots(slots)
    }

    /// Goes back to the seed, unless no frame has begun since. No frame may be in flight.
    pub fn reset(&mut self, gpu: &Arc<Gpu>) -> Result<()> {
        match self.last {
            Some(_) => self.seed(gpu),
            None => Ok(()),
        }
    }

    fn seed(&mut self, gpu: &Arc<Gpu>) -> Result<()> {
        let slot = Slot::plain(gpu)?;
        gpu.run_once(|commands| self.workload.reset(commands, &slot.set))?;
        self.last = None;
        Ok(())
    }

    /// No frame may be in flight.
    pub fn checksum(&self) -> Result<u64> {
        self.workload.checksum(self.frame())
    }

    /// Begins the next frame with the CPU's part. Returns what the user should be told.
    pub fn feed(&mut self, frame: &mut Frame<Slot>) -> Result<Option<String>> {
        self.last = Some((self.frame().number.wrapping_add(1), frame.slot().get()));
        self.last_id = frame.id();
        let update = self.workload.feed(self.frame())?;
        Ok(update.map(|Update { message }| message))
    }

    /// The frame that was last begun.
    pub fn frame(&self) -> FrameInfo {
        let (number, slot) = self.last.unwrap_or(Self::SEED);
        FrameInfo {
            id: self.last_id,
            number,
            slot,
            steps: self.steps,
        }
    }

    pub fn transfers(&self) -> Transfers<'_> {
        self.workload.transfers(self.frame().slot)
    }

    /// Records the steps, with the transfers around them if those have no ring of their own.
    pub fn record_steps(&self, commands: &Commands, slot: &Slot, with_transfers: bool) {
        let transfers = self.transfers();
        if let Some((from, to)) = transfers.upload.filter(|_| with_transfers) {
            commands.copy_buffer(from, to);
            commands.barrier();
        }
        self.workload.step(commands, &slot.set, self.frame());
        if let Some((from, to)) = transfers.download.filter(|_| with_transfers) {
            commands.barrier();
            commands.copy_buffer(from, to);
        }
    }

    pub fn record_plot(&self, commands: &Commands, slot: &Slot) {
        self.workload.plot(commands, &slot.set, self.frame());
    }

    pub fn record_draw(&self, commands: &Commands, slot: &Slot, view: vk::Extent2D) {
        self.workload.draw(commands, &slot.set, self.frame(), view);
    }
}
