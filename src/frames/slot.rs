//! The Vulkan objects that each frame in flight has to itself.

use super::error::{During, Error};
use super::owned::Owned;
use super::stamps::{MAX_SPANS, Stamps};
use super::{Context, MAX_MARKS, Mark};
use ash::vk;

/// A position in the ring. It has nothing to do with an [`super::ImageIndex`].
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
    pub stamps: Option<Stamps>,
    /// What the slot's frame waits for, kept alive until it has finished.
    pub marks: Vec<Mark>,
    /// One for each submit, and one to close a frame that has nothing left to submit.
    commands: Vec<vk::CommandBuffer>,
    pool: Owned<vk::CommandPool>,
}

impl<T> Slot<T> {
    pub fn new(context: &Context, timed: bool, data: T) -> Result<Self, Error> {
        let device = context.device();
        let pool_info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(context.queue_family());
        // SAFETY: the create infos are complete, and the ring waits before it drops a slot.
        let (pool, commands) = unsafe {
            let pool = device
                .create_command_pool(&pool_info, None)
                .during("vkCreateCommandPool")?;
            let pool = Owned::new(context, pool);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(*pool)
                .command_buffer_count(MAX_SPANS as u32 + 1);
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
            stamps: timed.then(|| Stamps::new(context)).transpose()?,
            marks: Vec::with_capacity(MAX_MARKS),
            commands,
            pool,
        })
    }

    /// # Safety
    /// The slot's previous frame has finished.
    pub unsafe fn reset(&mut self) -> Result<(), Error> {
        self.marks.clear();
        // SAFETY: so none of the pool's command buffers is pending.
        unsafe {
            self.pool
                .device()
                .reset_command_pool(*self.pool, Default::default())
        }
        .during("vkResetCommandPool")
    }

    /// # Safety
    /// Command buffer `index` has not been begun since the reset.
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
