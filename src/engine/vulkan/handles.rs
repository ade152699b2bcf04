//! The open device as plain `ash` handles, for code that is not ours.

use super::Gpu;
use crate::frames::Context;
use ash::vk;

/// The device that the program has opened: Vulkan 1.2, with the optional shader features that it has, such as
/// 16-bit and 64-bit types.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Handles<'a> {
    /// The instance.
    pub instance: &'a ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The device, which lives as long as any clone of this.
    pub context: &'a Context,
    /// The families whose queues may run the work. If there are several, make buffers
    /// `CONCURRENT` across them.
    pub queue_families: &'a [u32],
}

impl Gpu {
    pub fn handles(&self) -> Handles<'_> {
        Handles {
            instance: &self.instance.raw,
            physical_device: self.adapter.raw,
            context: &self.context,
            queue_families: &self.families,
        }
    }
}
