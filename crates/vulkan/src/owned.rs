//! Vulkan objects that destroy themselves.

use super::error::{During, Error};
use super::{Context, nanos};
use ash::vk;
use std::{ops::Deref, time::Duration};

/// A handle that one call on its device destroys.
pub trait Destroy: Copy {
    /// Destroys it, with no allocation callbacks.
    ///
    /// # Safety
    /// The handle came from `device` and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($handle:ident: $function:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the trait's contract is this call's.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    DeviceMemory: free_memory,
    Event: destroy_event,
    Fence: destroy_fence,
    Framebuffer: destroy_framebuffer,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    RenderPass: destroy_render_pass,
    Sampler: destroy_sampler,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

/// Destroys its handle when dropped, unless the GPU [has hung](Context::is_hung). Keep it in a
/// slot's data, or [retire](super::FrameRing::retire) it, and it outlives the frames that use it.
pub struct Owned<H: Destroy> {
    handle: H,
    context: Context,
}

impl<H: Destroy> Owned<H> {
    /// Takes charge of `handle`, and keeps the context alive.
    ///
    /// # Safety
    /// `handle` came from the context's device and has no other owner. The value is not dropped
    /// while the GPU uses it.
    pub unsafe fn new(context: &Context, handle: H) -> Self {
        Self {
            handle,
            context: context.clone(),
        }
    }

    /// The handle's device.
    pub fn device(&self) -> &ash::Device {
        self.context.device()
    }
}

impl<H: Destroy> Deref for Owned<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handle
    }
}

impl<H: Destroy> Drop for Owned<H> {
    fn drop(&mut self) {
        if !self.context.is_hung() {
            // SAFETY: promised to `new`.
            unsafe { self.handle.destroy(self.device()) }
        }
    }
}

impl Owned<vk::Semaphore> {
    pub(super) fn semaphore(context: &Context, kind: vk::SemaphoreType) -> Result<Self, Error> {
        let mut typed = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let mut info = vk::SemaphoreCreateInfo::default();
        if kind != vk::SemaphoreType::BINARY {
            info = info.push_next(&mut typed);
        }
        // SAFETY: the create info is complete; ring and swapchain wait before they drop theirs.
        unsafe {
            let handle = context
                .device()
                .create_semaphore(&info, None)
                .during("vkCreateSemaphore")?;
            Ok(Self::new(context, handle))
        }
    }
}

impl Owned<vk::Fence> {
    pub(super) fn fence(context: &Context) -> Result<Self, Error> {
        // SAFETY: the create info is complete; ring and swapchain wait before they drop theirs.
        unsafe {
            let handle = context
                .device()
                .create_fence(&Default::default(), None)
                .during("vkCreateFence")?;
            Ok(Self::new(context, handle))
        }
    }

    /// Whether the fence was signalled within `timeout`.
    pub(super) fn wait(&self, timeout: Duration) -> Result<bool, Error> {
        // SAFETY: the fence is alive and of this device.
        in_time(unsafe {
            self.device()
                .wait_for_fences(&[self.handle], true, nanos(timeout))
        })
        .during("vkWaitForFences")
    }

    /// # Safety
    /// No unfinished submit or present will signal the fence.
    pub(super) unsafe fn reset(&self) -> Result<vk::Fence, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.device().reset_fences(&[self.handle]) }.during("vkResetFences")?;
        Ok(self.handle)
    }
}

/// ash reports a timeout as an error, though it is an answer.
pub(super) fn in_time(result: ash::prelude::VkResult<()>) -> ash::prelude::VkResult<bool> {
    match result {
        Err(vk::Result::TIMEOUT) => Ok(false),
        other => other.map(|()| true),
    }
}
