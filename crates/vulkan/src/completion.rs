//! Fences or a timeline semaphore, behind one question: has this frame finished?

use super::error::{During, Error};
use super::owned::Owned;
use super::timeline::Timeline;
use super::{Context, MAX_MARKS, Mark, SlotIndex};
use ash::vk;
use inflight_core::timing::{Completion, FrameId};
use std::sync::Arc;
use std::time::Duration;

pub(super) enum Signals {
    /// One a slot. The frame's last submit signals it; the ring waits for it before it hands the
    /// slot out again. It is reset just before that submit, so no wait can meet an unused fence.
    /// If a callback has yet to see it signalled, a new one takes its place instead.
    Fences(Vec<Arc<Owned<vk::Fence>>>),
    /// With the first frame that uses it. Each frame's last submit raises it by one.
    Timeline(Arc<Timeline>, FrameId),
}

/// What says that one frame has finished. It stays valid for as long as it is held.
#[derive(Clone)]
pub(super) enum Signal {
    Fence(Arc<Owned<vk::Fence>>),
    Timeline(Arc<Timeline>, u64),
}

impl Signal {
    /// Whether the frame finished within `timeout`.
    pub fn wait(&self, timeout: Duration) -> Result<bool, Error> {
        match self {
            Self::Fence(fence) => fence.wait(timeout),
            Self::Timeline(timeline, value) => timeline.wait(*value, timeout),
        }
    }
}

/// The semaphores of one submit, besides the frame's completion.
#[derive(Clone, Copy)]
pub(super) struct Semaphores<'a> {
    /// Binary.
    pub wait: Option<vk::Semaphore>,
    /// Binary.
    pub signal: Option<vk::Semaphore>,
    pub after: &'a [Mark],
    pub mark: Option<&'a Mark>,
}

/// Semaphores with their timeline values, as a submit wants them. A binary one has the value 0.
#[derive(Default)]
struct Points {
    semaphores: [vk::Semaphore; MAX_MARKS + 1],
    values: [u64; MAX_MARKS + 1],
    count: usize,
}

impl Points {
    fn new<'a>(binary: Option<vk::Semaphore>, marks: impl IntoIterator<Item = &'a Mark>) -> Self {
        let mut points = Self::default();
        if let Some(binary) = binary {
            points.push((binary, 0));
        }
        for mark in marks {
            points.push(mark.point());
        }
        points
    }

    fn push(&mut self, point: (vk::Semaphore, u64)) {
        (self.semaphores[self.count], self.values[self.count]) = point;
        self.count += 1;
    }
}

/// The value that `frame` signals on a timeline that was first used by frame `first`.
fn timeline_value(frame: FrameId, first: FrameId) -> u64 {
    frame.0 - first.0 + 1
}

impl Signals {
    pub fn new(
        context: &Context,
        completion: Completion,
        slots: u32,
        first: FrameId,
    ) -> Result<Self, Error> {
        match completion {
            Completion::Fences => (0..slots)
                .map(|_| Owned::fence(context).map(Arc::new))
                .collect::<Result<_, _>>()
                .map(Self::Fences),
            Completion::Timeline => Ok(Self::Timeline(Timeline::new(context)?, first)),
        }
    }

    pub fn completion(&self) -> Completion {
        match self {
            Self::Fences(_) => Completion::Fences,
            Self::Timeline(..) => Completion::Timeline,
        }
    }

    /// The signal of `frame`, which is the last in `slot` to have had its last submit.
    pub fn of(&self, frame: FrameId, slot: SlotIndex) -> Signal {
        match self {
            Self::Fences(fences) => Signal::Fence(fences[slot.get()].clone()),
            Self::Timeline(timeline, first) => {
                Signal::Timeline(timeline.clone(), timeline_value(frame, *first))
            }
        }
    }

    /// Submits `commands`. With `completes`, the submit signals that frame's completion.
    ///
    /// # Safety
    /// The `commands` are ended and not pending, the semaphores are in the state for their use, and
    /// the slot's previous frame has finished.
    pub unsafe fn submit(
        &mut self,
        context: &Context,
        commands: &[vk::CommandBuffer],
        semaphores: Semaphores,
        completes: Option<(FrameId, SlotIndex)>,
    ) -> Result<(), Error> {
        let waits = Points::new(semaphores.wait, semaphores.after);
        let mut signals = Points::new(semaphores.signal, semaphores.mark);
        let (mut fence, mut raised) = (vk::Fence::null(), None);
        match (self, completes) {
            (_, None) => {}
            (Self::Fences(fences), Some((_, slot))) => {
                let own = &mut fences[slot.get()];
                if Arc::get_mut(own).is_none() {
                    *own = Arc::new(Owned::fence(context)?);
                }
                // SAFETY: the last frame to signal this fence has finished, and nobody waits for it.
                fence = unsafe { own.reset() }?
            }
            (Self::Timeline(timeline, first), Some((frame, _))) => {
                let value = timeline_value(frame, *first);
                signals.push((*timeline.semaphore, value));
                raised = Some((timeline, value));
            }
        }
        // Waiting at every stage keeps the waits out of the submit's timestamps.
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS; MAX_MARKS + 1];
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waits.values[..waits.count])
            .signal_semaphore_values(&signals.values[..signals.count]);
        let mut info = vk::SubmitInfo::default()
            .command_buffers(commands)
            .wait_semaphores(&waits.semaphores[..waits.count])
            .wait_dst_stage_mask(&stages[..waits.count])
            .signal_semaphores(&signals.semaphores[..signals.count]);
        if waits
            .values
            .iter()
            .chain(&signals.values)
            .any(|&value| value > 0)
        {
            info = info.push_next(&mut timeline);
        }
        // SAFETY: the queue is locked; the rest is the caller's promise.
        unsafe {
            context
                .device()
                .queue_submit(*context.queue()?, &[info], fence)
        }
        .during("vkQueueSubmit")?;
        if let Some((timeline, value)) = raised {
            timeline.submitted(value);
        }
        if let Some(mark) = semaphores.mark {
            mark.submitted();
        }
        Ok(())
    }
}
