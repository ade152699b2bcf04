//! Fences or a timeline semaphore, behind one question: has this frame finished?

use super::error::{During, Error};
use super::owned::{Owned, in_time};
use super::{Context, SlotIndex, nanos};
use crate::timing::{Completion, FrameId};
use ash::vk;
use std::time::Duration;

pub(super) enum Signals {
    /// One a slot. The frame's last submit signals it; the ring waits for it before it hands the
    /// slot out again. It is reset just before that submit, so no wait can meet an unused fence.
    Fences(Vec<Owned<vk::Fence>>),
    /// Frame n's last submit raises it to n + 1. It is never reset.
    Timeline(Owned<vk::Semaphore>),
}

/// The binary semaphores of one submit.
#[derive(Clone, Copy, Default)]
pub(super) struct Semaphores {
    pub wait: Option<vk::Semaphore>,
    pub signal: Option<vk::Semaphore>,
}

impl Signals {
    pub fn new(context: &Context, completion: Completion, slots: u32) -> Result<Self, Error> {
        match completion {
            Completion::Fences => (0..slots)
                .map(|_| Owned::fence(context))
                .collect::<Result<_, _>>()
                .map(Self::Fences),
            Completion::Timeline if context.features().timeline_semaphore => {
                Owned::semaphore(context, vk::SemaphoreType::TIMELINE).map(Self::Timeline)
            }
            Completion::Timeline => Err(Error::Unavailable("the timeline semaphore feature")),
        }
    }

    /// Whether `frame`, which has had its last submit, finished within `timeout`.
    pub fn wait(&self, frame: FrameId, slot: SlotIndex, timeout: Duration) -> Result<bool, Error> {
        match self {
            Self::Fences(fences) => fences[slot.get()].wait(timeout),
            Self::Timeline(timeline) => {
                let (semaphores, values) = ([**timeline], [frame.0 + 1]);
                let info = vk::SemaphoreWaitInfo::default()
                    .semaphores(&semaphores)
                    .values(&values);
                // SAFETY: the semaphore is a timeline of this device.
                in_time(unsafe { timeline.device().wait_semaphores(&info, nanos(timeout)) })
                    .during("vkWaitSemaphores")
            }
        }
    }

    /// Submits `commands`. With `completes`, the submit signals that frame's completion.
    ///
    /// # Safety
    /// `commands` is ended and not pending, the semaphores are in the state for their use, and
    /// the slot's previous frame has finished.
    pub unsafe fn submit(
        &self,
        context: &Context,
        commands: vk::CommandBuffer,
        semaphores: Semaphores,
        completes: Option<(FrameId, SlotIndex)>,
    ) -> Result<(), Error> {
        let mut signals = [semaphores.signal.unwrap_or_default(); 2];
        let mut signal_count = usize::from(semaphores.signal.is_some());
        let mut values = [0; 2];
        let mut fence = vk::Fence::null();
        match (self, completes) {
            (_, None) => {}
            (Self::Fences(fences), Some((_, slot))) => {
                // SAFETY: the slot's previous frame, the last to signal this fence, has finished.
                fence = unsafe { fences[slot.get()].reset() }?
            }
            (Self::Timeline(timeline), Some((frame, _))) => {
                (signals[signal_count], values[signal_count]) = (**timeline, frame.0 + 1);
                signal_count += 1;
            }
        }
        // Waiting at every stage keeps the wait for an image out of the submit's timestamps.
        let stage = semaphores
            .wait
            .map(|_| vk::PipelineStageFlags::ALL_COMMANDS);
        let commands = [commands];
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .signal_semaphore_values(&values[..signal_count]);
        let mut info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .wait_semaphores(semaphores.wait.as_slice())
            .wait_dst_stage_mask(stage.as_slice())
            .signal_semaphores(&signals[..signal_count]);
        if matches!(self, Self::Timeline(_)) {
            info = info.push_next(&mut timeline);
        }
        // SAFETY: the queue is locked; the rest is the caller's promise.
        unsafe {
            context
                .device()
                .queue_submit(*context.queue(), &[info], fence)
        }
        .during("vkQueueSubmit")
    }
}
