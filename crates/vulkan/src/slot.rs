//! The Vulkan objects that each frame in flight has to itself.

use super::error::{During, Error};
use super::owned::Owned;
use super::timestamps::{MAX_SPANS, Timestamps};
use super::{Context, MAX_MARKS, Mark};
use ash::vk;
use inflight_core::timing::FrameId;

/// A position in the ring. It has nothing to do with an [`super::ImageIndex`].
///
/// A slot's data is found by its slot:
/// ```
/// # use inflight::frames::{FrameRing, SlotIndex};
/// fn uniforms(ring: &FrameRing<f32>, slot: SlotIndex) -> Option<&f32> {
///     ring.idle_data(slot)
/// }
/// ```
/// Looking it up by the image does not compile:
/// ```compile_fail,E0308
/// # use inflight::frames::{FrameRing, ImageIndex};
/// fn uniforms(ring: &FrameRing<f32>, image: ImageIndex) -> Option<&f32> {
///     ring.idle_data(image)
/// }
/// ```
/// Nor does comparing the two:
/// ```compile_fail,E0308
/// # use inflight::frames::{ImageIndex, SlotIndex};
/// fn same(slot: SlotIndex, image: ImageIndex) -> bool {
///     slot == image
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotIndex(pub(super) usize);

impl SlotIndex {
    /// The position, from zero.
    pub fn get(self) -> usize {
        self.0
    }
}

pub(super) struct Slot<T> {
    pub data: T,
    /// Acquire signals it and the frame's next submit waits for it. Reuse is legal because that
    /// submit has finished by the time the slot comes round again.
    pub acquired: Owned<vk::Semaphore>,
    /// `None` if the queue has no timestamps.
    pub stamps: Option<Timestamps>,
    /// What the slot's frame waits for, kept alive until it has finished.
    pub marks: Vec<Mark>,
    /// The last frame that was submitted from it.
    pub last_frame: Option<FrameId>,
    /// Whether its frame was dropped, and so may have left a command buffer recording.
    pub abandoned: bool,
    /// One for each submit, one to close a frame that has nothing left to submit, and one to
    /// initialize a new swapchain image.
    commands: Vec<vk::CommandBuffer>,
    pool: Owned<vk::CommandPool>,
}

impl<T> Slot<T> {
    pub fn new(context: &Context, timed: bool, data: T) -> Result<Self, Error> {
        let device = context.device();
        // Beginning a command buffer then resets it, which is cheaper than a call for the pool.
        let flags = vk::CommandPoolCreateFlags::TRANSIENT
            | vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool_info = vk::CommandPoolCreateInfo::default()
            .flags(flags)
            .queue_family_index(context.queue_family());
        // SAFETY: the create infos are complete, and the ring waits before it drops a slot.
        let (pool, commands) = unsafe {
            let pool = device
                .create_command_pool(&pool_info, None)
                .during("vkCreateCommandPool")?;
            let pool = Owned::new(context, pool);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(*pool)
                .command_buffer_count(MAX_SPANS as u32 + 2);
            (
                pool,
                device
                    .allocate_command_buffers(&info)
                    .during("vkAllocateCommandBuffers")?,
            )
        };
        Ok(Self {
            data,
            acquired: Owned::semaphore(context, vk::SemaphoreType::BINARY)?,
            stamps: timed
                // SAFETY: `timed` says that there is a clock, and the ring waits before it drops a slot.
                .then(|| unsafe { Timestamps::new(context) })
                .transpose()?,
            marks: Vec::with_capacity(MAX_MARKS),
            last_frame: None,
            abandoned: false,
            commands,
            pool,
        })
    }

    /// Makes it ready for another frame.
    ///
    /// # Safety
    /// The slot's previous frame has finished.
    pub unsafe fn reset(&mut self) -> Result<(), Error> {
        self.marks.clear();
        if self.abandoned {
            // SAFETY: so none of the pool's command buffers is pending.
            unsafe {
                self.pool
                    .device()
                    .reset_command_pool(*self.pool, Default::default())
            }
            .during("vkResetCommandPool")?;
            self.abandoned = false;
        }
        Ok(())
    }

    /// # Safety
    /// Command buffer `index` has not been begun since [`Self::reset`].
    pub unsafe fn begin(&self, index: usize) -> Result<vk::CommandBuffer, Error> {
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let commands = self.commands[index];
        // SAFETY: the caller's promise.
        unsafe { self.pool.device().begin_command_buffer(commands, &info) }
            .during("vkBeginCommandBuffer")?;
        Ok(commands)
    }
}
