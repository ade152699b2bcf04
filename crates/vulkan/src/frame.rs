//! One frame's hold on its slot, from the wait to the last submit.

use super::callbacks::Callbacks;
use super::completion::Semaphores;
use super::error::{During, Error};
use super::finished::{Call, SpanLayout};
use super::ring::Pending;
use super::slot::{Slot, SlotIndex};
use super::swapchain::Acquisition;
use super::{FrameRing, ImageIndex, MAX_MARKS, MAX_SPANS, Mark, Swapchain, Timestamps, timeline};
use ash::vk;
use inflight_core::timing::FrameId;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

/// The state of a [`Frame`] that has submitted nothing yet.
pub enum Writable {}

/// The state of a [`Frame`] after its first submit.
pub enum InFlight {}

/// The only way to write a slot's data. It exists only after the wait for that slot.
///
/// The first submit takes the write access away:
/// ```
/// # mod doctest { include!("../../../examples/common/doctest.rs"); pub fn context() -> inflight::frames::Context { Gpu::headless().unwrap().context.clone() } }
/// # use inflight::{frames::{Depth, Error, FrameRing}, timing::Completion};
/// fn draw(ring: &mut FrameRing<f32>) -> Result<(), Error> {
///     let mut frame = ring.begin()?;
///     *frame.data_mut() = 1.0;
///     let frame = frame.submit()?;
///     frame.finish()
/// }
/// # fn main() -> Result<(), Error> {
/// # draw(&mut FrameRing::new(&doctest::context(), Depth::Frames(2), Completion::Fences, |_| Ok::<_, Error>(0.0))?) }
/// ```
/// So writing a buffer that is in flight does not compile:
/// ```compile_fail,E0599
/// # use inflight::frames::{Error, FrameRing};
/// fn draw(ring: &mut FrameRing<f32>) -> Result<(), Error> {
///     let frame = ring.begin()?;
///     let mut frame = frame.submit()?;
///     *frame.data_mut() = 1.0;
///     frame.finish()
/// }
/// ```
/// Nor does keeping the reference from before:
/// ```compile_fail,E0505
/// # use inflight::frames::{Error, FrameRing};
/// fn draw(ring: &mut FrameRing<f32>) -> Result<(), Error> {
///     let mut frame = ring.begin()?;
///     let uniform = frame.data_mut();
///     let frame = frame.submit()?;
///     *uniform = 1.0;
///     frame.finish()
/// }
/// ```
/// A frame that is dropped unfinished discards what it has not submitted, and still completes.
pub struct Frame<'ring, T, State = Writable> {
    open: Open<'ring, T>,
    state: PhantomData<State>,
}

impl<'ring, T> Frame<'ring, T> {
    pub(super) fn new(ring: &'ring mut FrameRing<T>, slot: SlotIndex) -> Self {
        let open = Open {
            id: ring.next,
            ring,
            slot,
            recording: None,
            buffers_used: 0,
            spans_begun: 0,
            spans_submitted: 0,
            first_submit: None,
            layout: SpanLayout::default(),
            acquisition: None,
            wait: None,
            marks_awaited: 0,
            mark: None,
            closed: false,
        };
        Self {
            open,
            state: PhantomData,
        }
    }

    /// The slot's data. The GPU is not using it.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.open.ring.slots[self.open.slot.0].data
    }

    /// Waits for the fence of slot `index`, and gives the frame that slot in place of its own. Returns
    /// the last frame that used it. Under [`Depth::PerImage`](super::Depth::PerImage), call it with the
    /// image's index straight after the acquire.
    pub fn move_to_slot(&mut self, index: usize) -> Result<Option<FrameId>, Error> {
        let (open, slot) = (&mut self.open, SlotIndex(index));
        if index >= open.ring.slots.len() {
            return Err(Error::Misuse("the ring has no such slot"));
        }
        if open.buffers_used > 0 || !open.slot().marks.is_empty() {
            return Err(Error::Misuse("a frame can move only before it records"));
        }
        while open.ring.is_pending(slot) {
            open.ring.wait_for_oldest()?;
        }
        if let Ok([from, to]) = open.ring.slots.get_disjoint_mut([open.slot.0, index]) {
            // SAFETY: no pending frame has that slot.
            unsafe { to.reset() }?;
            // The acquire may have taken this semaphore, so it stays with the frame.
            std::mem::swap(&mut from.acquired, &mut to.acquired);
            open.slot = slot;
        }
        Ok(open.slot().last_frame)
    }
}

impl<'ring, T, State> Frame<'ring, T, State> {
    /// The frame's number.
    pub fn id(&self) -> FrameId {
        self.open.id
    }

    /// The frame's slot.
    pub fn slot(&self) -> SlotIndex {
        self.open.slot
    }

    /// The slot's data, for reading.
    pub fn data(&self) -> &T {
        &self.open.slot().data
    }

    /// The ring, for reading what earlier frames came to.
    pub fn ring(&self) -> &FrameRing<T> {
        self.open.ring
    }

    pub(super) fn ring_mut(&mut self) -> &mut FrameRing<T> {
        self.open.ring
    }

    /// Waits for the oldest earlier frame in flight, if there is one.
    pub fn wait_for_oldest(&mut self) -> Result<(), Error> {
        self.open.ring.wait_for_oldest()
    }

    /// As [`Self::wait_for_oldest`], but no longer than `timeout`. Returns whether a frame finished.
    pub fn wait_for_earlier(&mut self, timeout: Duration) -> Result<bool, Error> {
        self.open.ring.wait_timeout(timeout)
    }

    /// The command buffer for the next submit, already begun. Leave it recording and outside a
    /// render pass. It starts with a barrier, so it sees all that earlier submits wrote; what it
    /// writes is visible to the host once the frame has finished. [`FrameRing::set_barriers`] turns
    /// both off.
    pub fn commands(&mut self) -> Result<vk::CommandBuffer, Error> {
        self.open.commands()
    }

    /// Ends the current timed span and begins another, with a barrier between them. Call it
    /// outside a render pass.
    ///
    /// This is a progress mark, as each submit is: the pacer sees when the GPU has got this far, and
    /// has only the rest of the frame to guess.
    pub fn split_span(&mut self) -> Result<(), Error> {
        let commands = self.open.commands()?;
        self.open.check_room()?;
        self.open.end_span(commands);
        self.open.begin_span(commands);
        Ok(())
    }

    /// Keeps `value` until this frame has finished, then drops it.
    pub fn retire(&mut self, value: impl Send + 'static) {
        self.open.ring.retire_after(self.open.id.0 + 1, value);
    }

    /// Calls `callback` as soon as the GPU has finished this frame, on a thread of the ring's.
    ///
    /// It is called exactly once, with an error if the GPU hung or was lost. Calls come one at a
    /// time, in the order of asking. The frame thread need not be in the ring, and never waits for
    /// a callback, but dropping or reconfiguring the ring waits for them all. So by the time of the call the
    /// slot may have its next frame: have the GPU put results where only the callback looks.
    ///
    /// This allocates, which a frame otherwise does not.
    ///
    /// ```
    /// # include!("../../../examples/common/doctest.rs");
    /// # fn main() -> Result<()> {
    /// # let (gpu, step, mut ring) = ready()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let mut frame = ring.begin()?;
    /// let id = frame.id();
    /// step.record(frame.commands()?, frame.data());
    /// frame.on_finished(move |result| drop(sender.send(result.map(|()| id))))?;
    /// frame.finish()?;
    /// assert_eq!(receiver.recv()??, id);
    /// # Ok(()) }
    /// ```
    pub fn on_finished(
        &mut self,
        callback: impl FnOnce(Result<(), Error>) + Send + 'static,
    ) -> Result<(), Error> {
        let ring = &mut *self.open.ring;
        let callbacks = match &mut ring.callbacks {
            Some(callbacks) => callbacks,
            none => none.insert(Callbacks::start(&ring.context)?),
        };
        callbacks.add(Box::new(callback));
        Ok(())
    }

    /// Has the next submit leave a [`Mark`]. It needs the feature `timeline_semaphore`.
    pub fn mark_next_submit(&mut self) -> Result<(), Error> {
        let ring = &self.open.ring;
        let latest = ring.latest_mark().or(ring.origin.as_ref());
        self.open.mark = Some(latest.ok_or(timeline::UNDECLARED)?.next());
        Ok(())
    }

    /// Has the GPU hold the next submit back until `mark`, and makes all that was written before
    /// the mark visible to it. Buffers that two queue families use need concurrent sharing.
    pub fn after(&mut self, mark: &Mark) -> Result<(), Error> {
        if !mark.is_of(&self.open.ring.context) {
            return Err(Error::Misuse("the mark is of another device"));
        }
        let marks = &mut self.open.ring.slots[self.open.slot.0].marks;
        if marks.len() == MAX_MARKS {
            return Err(Error::Misuse("a frame waits for more marks than MAX_MARKS"));
        }
        marks.push(mark.clone());
        Ok(())
    }

    /// Acquires an image, which the next submit waits for. `None` if there was none in time or
    /// the swapchain [is stale](Swapchain::is_stale).
    ///
    /// The image is in the layout `PRESENT_SRC_KHR`, and the frame has to leave it so. A new one is black.
    pub fn acquire(
        &mut self,
        swapchain: &mut Swapchain,
        timeout: Duration,
    ) -> Result<Option<ImageIndex>, Error> {
        let open = &mut self.open;
        if open.acquisition.is_some() {
            return Err(Error::Misuse("a frame can acquire only one image"));
        }
        let (semaphore, began) = (*open.slot().acquired, Instant::now());
        // SAFETY: the slot's previous frame has finished, and this one has not used the semaphore.
        open.acquisition =
            unsafe { swapchain.acquire(&open.ring.context, open.slot, semaphore, timeout) }?;
        let image = open.acquisition.as_ref().map(|own| own.image);
        open.wait = image.map(|_| semaphore);
        open.ring.output.clone_from(&swapchain.output);
        open.note(|| Call::Acquire {
            began,
            ended: Instant::now(),
            image,
        });
        Ok(image)
    }

    /// Submits what has been recorded, with more to follow.
    pub fn submit(mut self) -> Result<Frame<'ring, T, InFlight>, Error> {
        let commands = self.open.commands()?;
        self.open.end_span(commands);
        self.open.submit(commands, None, false)?;
        Ok(Frame {
            open: self.open,
            state: PhantomData,
        })
    }

    /// Makes the frame's last submit, which signals its completion.
    pub fn finish(mut self) -> Result<(), Error> {
        self.open.close(None)
    }

    /// As [`Self::finish`], and makes the acquired image ready for [`Swapchain::present`].
    pub fn finish_for(mut self, swapchain: &mut Swapchain) -> Result<(), Error> {
        let (id, open) = (self.open.id, &mut self.open);
        let rendered = swapchain.semaphore_for(open.acquisition.as_ref())?;
        open.close(Some(rendered))?;
        swapchain.make_ready(open.acquisition.take(), id);
        Ok(())
    }
}

impl<T> Frame<'_, T, InFlight> {
    /// Says that the rest of the frame only puts the finished scene into the image that is
    /// presented. That work then counts neither in the scene's GPU time nor in its latency. Call it
    /// straight after a submit.
    pub fn begin_compose(&mut self) {
        self.open
            .layout
            .compose
            .get_or_insert(self.open.spans_submitted);
        self.open.note(|| Call::BeginCompose);
    }
}

/// The part of a frame that is the same in both states, and that closes it when dropped.
struct Open<'ring, T> {
    ring: &'ring mut FrameRing<T>,
    id: FrameId,
    slot: SlotIndex,
    recording: Option<vk::CommandBuffer>,
    buffers_used: usize,
    spans_begun: usize,
    spans_submitted: usize,
    first_submit: Option<Instant>,
    layout: SpanLayout,
    acquisition: Option<Acquisition>,
    /// The acquire semaphore, until a submit has waited for it.
    wait: Option<vk::Semaphore>,
    /// How many of the slot's marks a submit has waited for.
    marks_awaited: usize,
    /// What the next submit signals.
    mark: Option<Mark>,
    closed: bool,
}

impl<T> Open<'_, T> {
    fn slot(&self) -> &Slot<T> {
        &self.ring.slots[self.slot.0]
    }

    /// Tells the ring's pacer, if it has one.
    fn note(&mut self, call: impl FnOnce() -> Call) {
        if let Some(calls) = &mut self.ring.calls {
            calls.push((self.id, call()));
        }
    }

    fn check_room(&self) -> Result<(), Error> {
        let room = self.spans_begun < MAX_SPANS;
        room.then_some(()).ok_or(Error::Misuse(
            "a frame has more submits and splits than MAX_SPANS",
        ))
    }

    fn next_buffer(&mut self) -> Result<vk::CommandBuffer, Error> {
        self.buffers_used += 1;
        // SAFETY: each index is used once a frame, and the slot was made ready when the frame began.
        unsafe { self.slot().begin(self.buffers_used - 1) }
    }

    fn commands(&mut self) -> Result<vk::CommandBuffer, Error> {
        if let Some(commands) = self.recording {
            return Ok(commands);
        }
        self.check_room()?;
        let commands = self.next_buffer()?;
        self.recording = Some(commands);
        self.layout.begins_submit |= 1 << self.spans_begun;
        self.begin_span(commands);
        Ok(commands)
    }

    fn begin_span(&mut self, commands: vk::CommandBuffer) {
        if let Some(stamps) = &self.slot().stamps {
            // SAFETY: `commands` is recording, and `check_room` has passed.
            unsafe {
                if self.spans_begun == 0 {
                    stamps.record_reset(commands);
                }
                stamps.record_stamp(commands, 2 * self.spans_begun);
            }
        }
        self.spans_begun += 1;
        if self.ring.barriers {
            // It follows the stamp, or the span's work could start before that.
            let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
            self.barrier(commands, vk::PipelineStageFlags::ALL_COMMANDS, access);
        }
    }

    fn end_span(&self, commands: vk::CommandBuffer) {
        if let Some(stamps) = &self.slot().stamps {
            // SAFETY: `commands` is recording, and each span is ended once.
            unsafe {
                stamps.record_stamp(commands, 2 * self.spans_begun - 1);
                stamps.record_copy_of(commands, self.spans_begun - 1..self.spans_begun);
            }
        }
    }

    /// Makes every earlier write visible to `access` at `stage`.
    fn barrier(
        &self,
        commands: vk::CommandBuffer,
        stage: vk::PipelineStageFlags,
        access: vk::AccessFlags,
    ) {
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(access)];
        let (device, all) = (
            self.ring.context.device(),
            vk::PipelineStageFlags::ALL_COMMANDS,
        );
        // SAFETY: `commands` is recording, outside a render pass.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                all,
                stage,
                Default::default(),
                &barrier,
                &[],
                &[],
            )
        }
    }

    /// A command buffer that has to run before the first use of a new swapchain image.
    fn initialize_image(&mut self) -> Result<Option<vk::CommandBuffer>, Error> {
        let Some(blank) = self.acquisition.as_mut().and_then(|own| own.blank.take()) else {
            return Ok(None);
        };
        let commands = self.next_buffer()?;
        let device = self.ring.context.device();
        // SAFETY: it is recording, and goes first in the submit that waits for the acquire.
        unsafe {
            blank.record_initialization(device, commands);
            device
                .end_command_buffer(commands)
                .during("vkEndCommandBuffer")?;
        }
        Ok(Some(commands))
    }

    fn submit(
        &mut self,
        commands: vk::CommandBuffer,
        signal: Option<vk::Semaphore>,
        last: bool,
    ) -> Result<(), Error> {
        self.recording = None;
        let initialization = self.initialize_image()?;
        let buffers = [initialization.unwrap_or_default(), commands];
        let context = &self.ring.context;
        let semaphores = Semaphores {
            wait: self.wait,
            signal,
            after: &self.ring.slots[self.slot.0].marks[self.marks_awaited..],
            mark: self.mark.as_ref(),
        };
        // SAFETY: `commands` is recording; acquire signalled `wait`, the swapchain vouches for
        // `signal`, and the slot's previous frame finished before this one began.
        let began = unsafe {
            context
                .device()
                .end_command_buffer(commands)
                .during("vkEndCommandBuffer")?;
            let began = Instant::now();
            self.ring.signals.submit(
                context,
                &buffers[usize::from(initialization.is_none())..],
                semaphores,
                last.then_some((self.id, self.slot)),
            )?;
            began
        };
        self.first_submit.get_or_insert(began);
        let awaits_image = self.wait.is_some();
        self.note(|| Call::Submit {
            began,
            ended: Instant::now(),
            awaits_image,
        });
        (self.wait, self.spans_submitted) = (None, self.spans_begun);
        self.ring.partly_submitted = (!last).then_some(self.slot);
        self.marks_awaited = self.slot().marks.len();
        if self.mark.is_some() {
            self.ring.latest_mark = self.mark.take();
        }
        Ok(())
    }

    fn close(&mut self, signal: Option<vk::Semaphore>) -> Result<(), Error> {
        self.closed = true;
        let commands = match self.recording {
            Some(commands) => {
                self.end_span(commands);
                commands
            }
            None => self.next_buffer()?,
        };
        let stamps = self.slot().stamps.as_ref().filter(|_| self.spans_begun > 0);
        if stamps.is_some_and(Timestamps::are_copied) || self.ring.barriers {
            self.barrier(
                commands,
                vk::PipelineStageFlags::HOST,
                vk::AccessFlags::HOST_READ,
            );
        }
        self.submit(commands, signal, true)?;
        let submitted = self.first_submit.unwrap_or_else(Instant::now);
        self.ring.slots[self.slot.0].last_frame = Some(self.id);
        self.ring.pending.push_back(Pending {
            id: self.id,
            slot: self.slot,
            submitted,
            spans: self.spans_begun,
            layout: self.layout,
        });
        self.note(|| Call::Close {
            presents: signal.is_some(),
        });
        if let Some(callbacks) = &mut self.ring.callbacks {
            callbacks.arm(Some(&self.ring.signals.of(self.id, self.slot)));
        }
        (self.ring.next, self.ring.frame_open) = (FrameId(self.id.0 + 1), false);
        Ok(())
    }
}

impl<T> Drop for Open<'_, T> {
    fn drop(&mut self) {
        if !self.closed {
            (self.recording, self.spans_begun) = (None, self.spans_submitted);
            self.ring.slots[self.slot.0].abandoned = true;
            // A failure leaves the frame open for good, which the ring's next call reports.
            let _ = self.close(None);
        }
    }
}
