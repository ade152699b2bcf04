//! A frame's claim on one swapchain image.

use super::ImageIndex;
use ash::vk;

/// The proof that a frame has acquired an image. It cannot be copied, and `serial` is unique in the
/// process, so only that frame can make the image ready to present, and only once.
pub(crate) struct Acquisition {
    pub(super) serial: u64,
    pub image: ImageIndex,
    /// Set if the image has never been presented.
    pub blank: Option<BlankImage>,
}

/// An image with no layout and no content yet.
pub(crate) struct BlankImage {
    pub(super) raw: vk::Image,
    pub(super) can_be_cleared: bool,
}

impl BlankImage {
    /// Makes it black and fit to present, so that a frame which draws nothing is still valid.
    ///
    /// # Safety
    /// `commands` is recording, and will run after the acquire and before any other use of the image.
    pub unsafe fn record_initialization(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, ImageLayout as Layout};
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(1);
        let transition = |from, to| {
            let barrier = vk::ImageMemoryBarrier::default()
                .src_access_mask(Access::MEMORY_WRITE)
                .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
                .old_layout(from)
                .new_layout(to)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(self.raw)
                .subresource_range(whole);
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            // SAFETY: the caller's promise, and `from` is the image's layout.
            unsafe {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &[barrier],
                )
            };
            to
        };
        let mut layout = Layout::UNDEFINED;
        if self.can_be_cleared {
            layout = transition(layout, Layout::TRANSFER_DST_OPTIMAL);
            let black = vk::ClearColorValue {
                float32: [0.0, 0.0, 0.0, 1.0],
            };
            // SAFETY: the image was made with the usage for it.
            unsafe { device.cmd_clear_color_image(commands, self.raw, layout, &black, &[whole]) };
        }
        transition(layout, Layout::PRESENT_SRC_KHR);
    }
}
