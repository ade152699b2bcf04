//! Submits. Each batch with commands goes down as a copy, with a timestamp before and after them.

use super::device_of;
use super::waits::fence_signal;
use crate::chain::{self, Copies, items};
use crate::device::{Device, Queue};
use crate::frames::{Signal, Submit, Ticket};
use crate::gpu_timer::Bracket;
use crate::guard::Result;
use crate::state::State;
use ash::vk::{self, Handle as _};
use inflight_vulkan::lock;
use std::ffi::c_void;
use std::time::Instant;

/// The two forms of a batch.
pub trait Batch: Copy + 'static {
    const FUNCTION: &str;
    type Commands: Copy;

    fn lists(scratch: &mut Scratch) -> &mut Lists<Self>;
    fn wrap(commands: vk::CommandBuffer) -> Self::Commands;
    fn chain(&mut self) -> &mut *const c_void;
    unsafe fn commands(&self) -> &[Self::Commands];
    fn set_commands(&mut self, commands: &[Self::Commands]);
    /// Whether further command buffers may join it. They may not be protected, nor lack a device mask.
    unsafe fn can_be_timed(&self) -> bool;
    unsafe fn add_signals(&self, signals: &mut Vec<Signal>);
}

impl Batch for vk::SubmitInfo<'static> {
    const FUNCTION: &str = "vkQueueSubmit";
    type Commands = vk::CommandBuffer;

    fn lists(scratch: &mut Scratch) -> &mut Lists<Self> {
        &mut scratch.first_form
    }

    fn wrap(commands: vk::CommandBuffer) -> vk::CommandBuffer {
        commands
    }

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn commands(&self) -> &[vk::CommandBuffer] {
        items(self.p_command_buffers, self.command_buffer_count)
    }

    fn set_commands(&mut self, commands: &[vk::CommandBuffer]) {
        (self.p_command_buffers, self.command_buffer_count) =
            (commands.as_ptr(), commands.len() as u32);
    }

    unsafe fn can_be_timed(&self) -> bool {
        let protected = chain::find::<vk::ProtectedSubmitInfo>(self.p_next);
        protected.is_none_or(|own| own.protected_submit == vk::FALSE)
            && chain::find::<vk::DeviceGroupSubmitInfo>(self.p_next).is_none()
    }

    unsafe fn add_signals(&self, signals: &mut Vec<Signal>) {
        let timeline = chain::find::<vk::TimelineSemaphoreSubmitInfo>(self.p_next);
        let values = timeline.map_or(&[][..], |own| {
            items(
                own.p_signal_semaphore_values,
                own.signal_semaphore_value_count,
            )
        });
        let semaphores = items(self.p_signal_semaphores, self.signal_semaphore_count);
        signals.extend(
            semaphores
                .iter()
                .enumerate()
                .map(|(index, semaphore)| Signal {
                    object: semaphore.as_raw(),
                    value: values.get(index).copied().unwrap_or(0),
                }),
        );
    }
}

impl Batch for vk::SubmitInfo2<'static> {
    const FUNCTION: &str = "vkQueueSubmit2";
    type Commands = vk::CommandBufferSubmitInfo<'static>;

    fn lists(scratch: &mut Scratch) -> &mut Lists<Self> {
        &mut scratch.second_form
    }

    fn wrap(commands: vk::CommandBuffer) -> Self::Commands {
        vk::CommandBufferSubmitInfo::default().command_buffer(commands)
    }

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn commands(&self) -> &[Self::Commands] {
        items(self.p_command_buffer_infos, self.command_buffer_info_count)
    }

    fn set_commands(&mut self, commands: &[Self::Commands]) {
        (self.p_command_buffer_infos, self.command_buffer_info_count) =
            (commands.as_ptr(), commands.len() as u32);
    }

    unsafe fn can_be_timed(&self) -> bool {
        !self.flags.contains(vk::SubmitFlags::PROTECTED)
    }

    unsafe fn add_signals(&self, signals: &mut Vec<Signal>) {
        let infos = items(
            self.p_signal_semaphore_infos,
            self.signal_semaphore_info_count,
        );
        signals.extend(infos.iter().map(|info| Signal {
            object: info.semaphore.as_raw(),
            value: info.value,
        }));
    }
}

pub struct Lists<B: Batch> {
    batches: Vec<B>,
    commands: Vec<B::Commands>,
}

impl<B: Batch> Default for Lists<B> {
    fn default() -> Self {
        Self {
            batches: Vec::new(),
            commands: Vec::new(),
        }
    }
}

/// One queue's copy of the submit that is under way. It keeps its allocations for the next.
#[derive(Default)]
pub struct Scratch {
    first_form: Lists<vk::SubmitInfo<'static>>,
    second_form: Lists<vk::SubmitInfo2<'static>>,
    copies: Copies,
    brackets: Vec<Bracket>,
    signals: Vec<Signal>,
    untimed_batches: u32,
    is_boundary: bool,
}

// SAFETY: its pointers are followed only during the call that put them there.
unsafe impl Send for Scratch {}

impl Scratch {
    /// Copies `batches`, with a bracket around the commands of each.
    pub unsafe fn fill<B: Batch>(
        &mut self,
        device: &Device,
        state: &mut State,
        queue: &Queue,
        batches: &[B],
    ) -> Result<()> {
        let mut lists = std::mem::take(B::lists(self));
        lists.batches.clear();
        lists.commands.clear();
        // The batches point into this list, so it must not move.
        lists
            .commands
            .reserve(batches.iter().map(|batch| batch.commands().len() + 2).sum());
        self.copies.clear();
        (self.untimed_batches, self.is_boundary) = (0, false);
        if state
            .timer(&device.below, queue)?
            .is_some_and(|timer| timer.is_short())
        {
            state.collect();
        }
        let mut timer = state.timer(&device.below, queue)?;
        for batch in batches {
            let mut copy = *batch;
            if let Some(boundary) = chain::find::<vk::FrameBoundaryEXT>(*copy.chain()) {
                self.is_boundary |= boundary
                    .flags
                    .contains(vk::FrameBoundaryFlagsEXT::FRAME_END);
                *copy.chain() = self
                    .copies
                    .without(*copy.chain(), boundary.s_type)
                    .unwrap_or(*copy.chain());
            }
            let has_work = !batch.commands().is_empty();
            let timer = timer.as_mut().filter(|_| has_work && batch.can_be_timed());
            match timer
                .map(|timer| timer.take(&device.below))
                .transpose()?
                .flatten()
            {
                Some(bracket) => {
                    let (first, [before, after]) =
                        (lists.commands.len(), bracket.commands.map(B::wrap));
                    lists.commands.push(before);
                    lists.commands.extend_from_slice(batch.commands());
                    lists.commands.push(after);
                    copy.set_commands(&lists.commands[first..]);
                    self.brackets.push(bracket);
                }
                None => self.untimed_batches += u32::from(has_work),
            }
            lists.batches.push(copy);
        }
        *B::lists(self) = lists;
        Ok(())
    }

    pub fn batches<B: Batch>(&mut self) -> &[B] {
        &B::lists(self).batches
    }

    pub fn timed_batches(&self) -> u32 {
        self.brackets.len() as u32
    }

    /// Gives the brackets back to the queue's timer, with their ticket if they were submitted.
    pub fn settle(
        &mut self,
        device: &Device,
        state: &mut State,
        queue: &Queue,
        ticket: Option<Ticket>,
        began: Instant,
    ) -> Result<()> {
        if let Some(timer) = state.timer(&device.below, queue)? {
            self.brackets
                .drain(..)
                .for_each(|bracket| timer.put(bracket, ticket, began));
        }
        Ok(())
    }
}

unsafe fn submit<B: Batch>(
    device: &Device,
    handle: vk::Queue,
    batches: &[B],
    fence: vk::Fence,
    call: impl FnOnce(&[B]) -> vk::Result,
) -> vk::Result {
    let began = Instant::now();
    let Some(queue) = device.attempt(|_| device.queue(handle)) else {
        return call(batches);
    };
    let mut scratch = lock(&queue.scratch);
    if device
        .attempt(|watch| scratch.fill(device, &mut lock(&watch.state), &queue, batches))
        .is_none()
    {
        return call(batches);
    }
    let result = call(scratch.batches());
    device.attempt(|watch| {
        let (ended, mut state) = (Instant::now(), lock(&watch.state));
        if result != vk::Result::SUCCESS {
            return scratch.settle(device, &mut state, &queue, None, began);
        }
        scratch.signals.clear();
        scratch
            .signals
            .extend((!fence.is_null()).then(|| fence_signal(&fence)));
        batches
            .iter()
            .for_each(|batch| batch.add_signals(&mut scratch.signals));
        let submit = Submit {
            queue: queue.id,
            timed_batches: scratch.timed_batches(),
            untimed_batches: scratch.untimed_batches,
            signals: &scratch.signals,
            has_fence: !fence.is_null(),
            is_boundary: scratch.is_boundary,
        };
        let call = state.call(B::FUNCTION, began, ended);
        let (ticket, holds) = state.frames.submitted(call, submit);
        scratch.settle(device, &mut state, &queue, Some(ticket), began)?;
        drop((state, scratch));
        if holds {
            watch.hold();
        }
        Ok(())
    });
    result
}

pub unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    let (device, batches) = (
        device_of!(queue),
        items(batches.cast::<vk::SubmitInfo>(), count),
    );
    let below = device.below.device.fp_v1_0().queue_submit;
    submit(&device, queue, batches, fence, |batches| {
        below(queue, count, batches.as_ptr(), fence)
    })
}

pub unsafe extern "system" fn queue_submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    let (device, batches) = (
        device_of!(queue),
        items(batches.cast::<vk::SubmitInfo2>(), count),
    );
    let below = device.below.device.fp_v1_3().queue_submit2;
    submit(&device, queue, batches, fence, |batches| {
        below(queue, count, batches.as_ptr(), fence)
    })
}
