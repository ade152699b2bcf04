//! The rings of the queues that work beside the graphics queue.
//!
//! Each is as deep as the main ring and has one frame for each of its frames, so once all have a
//! free slot, nothing uses that slot's data. Marks order a frame's stages on the GPU.

use super::vulkan::{Buffer, Commands, Gpu};
use crate::frames::{Depth, Error, FinishedFrame, Frame, FrameRing, Mark};
use crate::timing::{Completion, Queue};
use anyhow::Result;
use std::time::Duration;

#[derive(Default)]
pub struct SideRings {
    /// By [`Queue`]. The graphics queue's ring is the engine's own.
    rings: [Option<FrameRing<()>>; Queue::ALL.len()],
    /// The last draw of each side of the picture's data.
    drawn: [Option<Mark>; 2],
}

impl SideRings {
    pub fn new(gpu: &Gpu, depth: Depth, used: impl Fn(Queue) -> bool) -> Result<Self> {
        let mut side = Self::default();
        for queue in Queue::ALL.into_iter().filter(|&queue| used(queue)) {
            let ring = FrameRing::new(gpu.queue(queue), depth, Completion::Timeline, |_| {
                Ok::<_, Error>(())
            })?;
            side.rings[queue as usize] = Some(ring);
        }
        Ok(side)
    }

    pub fn has(&self, queue: Queue) -> bool {
        self.rings[queue as usize].is_some()
    }

    /// The queues that have a ring.
    pub fn queues(&self) -> impl Iterator<Item = Queue> {
        Queue::ALL.into_iter().filter(|&queue| self.has(queue))
    }

    pub fn wait_for_slot(&mut self) -> Result<(), Error> {
        self.rings
            .iter_mut()
            .flatten()
            .try_for_each(FrameRing::wait_for_slot)
    }

    /// Waits for the stages of all frames but the latest `most`.
    pub fn wait_until_in_flight(&mut self, most: usize) -> Result<(), Error> {
        (self.rings.iter_mut().flatten()).try_for_each(|ring| ring.wait_until_in_flight(most))
    }

    pub fn drain(&mut self) -> Result<(), Error> {
        self.rings
            .iter_mut()
            .flatten()
            .try_for_each(FrameRing::drain)
    }

    /// Notes the stages that have finished, if the device still says.
    pub fn poll(&mut self) {
        for ring in self.rings.iter_mut().flatten() {
            while ring.wait_timeout(Duration::ZERO).unwrap_or(false) {}
        }
    }

    /// A stage that has been seen to finish. Each queue's come in order.
    pub fn pop_finished(&mut self) -> Option<(Queue, FinishedFrame)> {
        let mut rings = Queue::ALL.into_iter().zip(&mut self.rings);
        rings.find_map(|(queue, ring)| Some((queue, ring.as_mut()?.pop_finished()?)))
    }

    /// Submits a frame's stage, to run after these marks. `None` if `queue` has no ring.
    fn submit(
        &mut self,
        queue: Queue,
        after: [Option<&Mark>; 2],
        record: impl FnOnce(&mut Frame<()>) -> Result<()>,
    ) -> Result<Option<Mark>> {
        let Some(ring) = &mut self.rings[queue as usize] else {
            return Ok(None);
        };
        let mut frame = ring.begin()?;
        after
            .into_iter()
            .flatten()
            .try_for_each(|mark| frame.after(mark))?;
        record(&mut frame)?;
        frame.mark_next_submit()?;
        frame.finish()?;
        Ok(ring.latest_mark().cloned())
    }

    pub fn copy(
        &mut self,
        gpu: &Gpu,
        queue: Queue,
        after: Option<&Mark>,
        buffers: Option<(&Buffer, &Buffer)>,
    ) -> Result<Option<Mark>> {
        let Some((from, to)) = buffers else {
            return Ok(None);
        };
        self.submit(queue, [after, None], |frame| {
            Commands::of(gpu, frame)?.copy_buffer(from, to);
            Ok(())
        })
    }

    /// Submits the compute stage. It rewrites a `side` of the picture's data, so it also waits
    /// for the last draw of that side.
    pub fn compute(
        &mut self,
        side: usize,
        after: Option<&Mark>,
        record: impl FnOnce(&mut Frame<()>) -> Result<()>,
    ) -> Result<Option<Mark>> {
        let drawn = self.drawn[side].take();
        self.submit(Queue::Compute, [after, drawn.as_ref()], record)
    }

    pub fn drawn(&mut self, side: usize, mark: Option<&Mark>) {
        self.drawn[side] = mark.cloned();
    }
}
