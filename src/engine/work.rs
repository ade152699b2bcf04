//! A workload in progress: which frame it is at, and how its part of a frame is recorded.

use super::Slot;
use super::vulkan::{Commands, Gpu};
use super::workload::{News, Transfers, Turn, Workload};
use crate::frames::Frame;
use anyhow::Result;
use std::sync::Arc;

pub struct Work {
    workload: Box<dyn Workload>,
    has_picture: bool,
    /// The number and slot of the frame that was last begun.
    last: (u64, usize),
    pub steps: u32,
}

impl Work {
    /// The seed's frame number, so that the first real one is 0.
    const SEED: (u64, usize) = (u64::MAX, 0);

    /// It starts at its seed, with one slot.
    pub fn new(gpu: &Arc<Gpu>, mut workload: Box<dyn Workload>) -> Result<Self> {
        workload.set_slots(1)?;
        let mut work = Self {
            has_picture: workload.caption().is_some(),
            workload,
            last: Self::SEED,
            steps: 1,
        };
        work.reset(gpu)?;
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

    /// No frame may be in flight.
    pub fn reset(&mut self, gpu: &Arc<Gpu>) -> Result<()> {
        self.last = Self::SEED;
        let slot = Slot::new(gpu, None, false)?;
        gpu.run_once(|commands| self.workload.reset(commands, &slot.set))
    }

    /// No frame may be in flight.
    pub fn checksum(&self, gpu: &Arc<Gpu>) -> Result<u64> {
        self.workload
            .checksum(&self.turn(&Slot::new(gpu, None, false)?))
    }

    /// Begins the next frame with the CPU's part. Returns what the user should be told.
    pub fn feed(&mut self, frame: &mut Frame<Slot>) -> Result<Option<String>> {
        self.last = (self.last.0.wrapping_add(1), frame.slot().get());
        let news = self.workload.feed(&self.turn(frame.data()))?;
        Ok(news.map(|News { message, replaced }| {
            frame.retire(replaced);
            message
        }))
    }

    /// The frame that was last begun.
    pub fn turn<'a>(&self, slot: &'a Slot) -> Turn<'a> {
        Turn {
            uniforms: &slot.set,
            slot: self.last.1,
            frame: self.last.0,
            steps: self.steps,
        }
    }

    pub fn transfers(&self) -> Option<Transfers<'_>> {
        self.workload.transfers(self.last.1)
    }

    /// Records the steps, with the transfers around them if those have no ring of their own.
    pub fn record_steps(&self, commands: &Commands, slot: &Slot, with_transfers: bool) {
        let transfers = self.transfers().filter(|_| with_transfers);
        if let Some(Transfers {
            upload: (from, to), ..
        }) = transfers
        {
            commands.copy_buffer(from, to);
            commands.barrier();
        }
        self.workload.step(commands, &self.turn(slot));
        if let Some(Transfers {
            download: (from, to),
            ..
        }) = transfers
        {
            commands.barrier();
            commands.copy_buffer(from, to);
        }
    }
}
