//! What the frame loop asks of a workload.

use super::vulkan::{Buffer, Commands, DescriptorSet, Gpu, RenderPass};
use crate::timing::FrameId;
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// One frame, as a workload sees it.
#[derive(Clone, Copy)]
pub struct FrameInfo {
    /// What the frame's uniforms say too, unless another frame has overwritten them.
    pub id: FrameId,
    /// From 0 since the reset. The seed counts as the frame before that.
    pub number: u64,
    pub slot: usize,
    pub steps: u32,
}

impl FrameInfo {
    /// The picture's data is double-buffered, and this is the copy that the frame writes and
    /// draws. Under `async-compute` the frame before may still be drawing the other.
    pub fn side(&self) -> usize {
        (self.number % 2) as usize
    }

    /// Calls `record` with the number of each step since the reset, and puts barriers between them.
    pub fn each_step(&self, commands: &Commands, mut record: impl FnMut(u64)) {
        for nth in 0..self.steps {
            if nth > 0 {
                commands.barrier();
            }
            record(self.number * u64::from(self.steps) + u64::from(nth));
        }
    }
}

/// A slot's buffer copies, each as its source and destination.
#[derive(Clone, Copy, Default)]
pub struct Transfers<'a> {
    /// Before the steps.
    pub upload: Option<(&'a Buffer, &'a Buffer)>,
    /// After them.
    pub download: Option<(&'a Buffer, &'a Buffer)>,
}

/// A change that a workload made to itself, such as reloading its shader.
pub struct Update {
    pub message: String,
}

/// GPU work that frames do. A frame calls these methods in the order of their declaration.
/// `uniforms` is the descriptor set of the frame's slot.
pub trait Workload: Send {
    /// The number of elements, if it has any.
    fn size(&self) -> Option<u32> {
        None
    }
    /// What the picture shows. `None` if there is none.
    fn caption(&self) -> Option<String> {
        None
    }
    /// What is wrong with it for now, to be shown beside the caption.
    fn problem(&self) -> Option<&str> {
        None
    }
    /// Makes whatever each slot needs. No frame is in flight.
    fn set_slots(&mut self, _slots: usize) -> Result<()> {
        Ok(())
    }
    /// Puts the state back to its fixed seed, which [`FrameInfo::side`] 1 then shows.
    fn reset(&mut self, commands: &Commands, uniforms: &DescriptorSet);

    /// The CPU's part of a frame. The GPU has finished with the slot.
    fn feed(&mut self, _frame: FrameInfo) -> Result<Option<Update>> {
        Ok(None)
    }
    fn transfers(&self, _slot: usize) -> Transfers<'_> {
        Transfers::default()
    }
    /// Advances the state by the frame's steps. This alone counts as the workload's step time.
    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo);
    /// Derives the picture's data from the state. Called only if there is a picture.
    fn plot(&self, _commands: &Commands, _uniforms: &DescriptorSet, _frame: FrameInfo) {}
    /// Draws that data, inside the scene's render pass.
    fn draw(
        &self,
        _commands: &Commands,
        _uniforms: &DescriptorSet,
        _frame: FrameInfo,
        _view: vk::Extent2D,
    ) {
    }

    /// A hash of the state that `last` left. No frame is in flight.
    fn checksum(&self, last: FrameInfo) -> Result<u64>;
    /// Its input and output, for checking against the CPU.
    #[cfg(test)]
    fn buffers(&self, _last: FrameInfo) -> Vec<&Buffer> {
        Vec::new()
    }
}

/// Makes workloads by name.
pub trait Workloads: Send {
    /// Those that can be chosen.
    fn names(&self) -> Vec<&'static str>;
    /// Whether the workload that was last made has to be made again, because its size has changed.
    fn is_outdated(&self) -> bool {
        false
    }
    /// The workload draws in `pass`.
    fn make(&self, name: &str, gpu: &Arc<Gpu>, pass: &RenderPass) -> Result<Box<dyn Workload>>;
}
