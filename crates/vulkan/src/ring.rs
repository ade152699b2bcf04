//! The ring of frame slots.

use super::callbacks::Callbacks;
use super::clock::GpuClock;
use super::completion::Signals;
use super::finished::{Call, SpanLayout};
use super::journal::Journal;
use super::slot::{Slot, SlotIndex};
use super::swapchain::Output;
use super::waiting::{self, Spin};
use super::{Context, Error, FinishedFrame, Frame, MAX_SPANS, Mark, next_serial};
use inflight_core::timing::{Completion, FrameId, MAX_FRAMES_IN_FLIGHT, MAX_IMAGES};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How many finished frames a ring keeps, and how many of its frames' calls.
const FINISHED_KEPT: usize = 64;
const CALLS_KEPT: usize = 2 * MAX_SPANS;

/// How many slots a ring has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// This many frames in flight, from 1 to [`MAX_FRAMES_IN_FLIGHT`], whatever the image count.
    Frames(u32),
    /// One for each of this many swapchain images. Here to be measured, not recommended. A frame
    /// acquires first, and then [moves to its image's slot](Frame::move_to_slot).
    PerImage(u32),
}

impl Depth {
    fn slots(self) -> Result<u32, Error> {
        let (asked, max) = match self {
            Self::Frames(frames) => (frames, MAX_FRAMES_IN_FLIGHT),
            Self::PerImage(images) => (images, MAX_IMAGES),
        };
        (1..=max)
            .contains(&asked)
            .then_some(asked)
            .ok_or(Error::Depth { asked, max })
    }
}

/// A frame that has had its last submit.
pub(super) struct Pending {
    pub id: FrameId,
    pub slot: SlotIndex,
    pub submitted: Instant,
    pub spans: usize,
    pub layout: SpanLayout,
}

/// One `T`, command pool, fence, semaphore and set of timestamp queries for each frame in flight.
///
/// `T` holds what the CPU rewrites each frame, such as a uniform buffer and its descriptor set.
/// Dropping the ring waits for the frames in flight.
pub struct FrameRing<T> {
    /// Tells it from every other ring.
    pub(super) serial: u64,
    pub(super) slots: Vec<Slot<T>>,
    pub(super) signals: Signals,
    /// Oldest first.
    pub(super) pending: VecDeque<Pending>,
    pub(super) next: FrameId,
    /// Set while a frame is open. If it stays set, the frame was forgotten or could not be closed,
    /// and its slot is never handed out again.
    pub(super) frame_open: bool,
    /// The open frame's slot, from its first submit on.
    pub(super) partly_submitted: Option<SlotIndex>,
    /// Made with the ring, so that no frame fails for want of it. `None` without timelines.
    pub(super) origin: Option<Mark>,
    pub(super) latest_mark: Option<Mark>,
    /// Kept only once a pacer asks for it.
    pub(super) calls: Option<Journal<(FrameId, Call)>>,
    /// The swapchain that a frame last acquired from.
    pub(super) output: Option<Arc<Output>>,
    pub(super) barriers: bool,
    /// Started by the first callback.
    pub(super) callbacks: Option<Callbacks>,
    spin: Spin,
    clock: Option<GpuClock>,
    /// By frame id, round and round. They are large, so each is written in place. The extra one at the
    /// end is the running frame's.
    finished: Box<[FinishedFrame]>,
    /// The frame that [`Self::pop_finished`] gives next.
    popped: u64,
    /// Each value, with the number of frames that must finish before it is dropped.
    retired: VecDeque<(u64, Box<dyn Send>)>,
    /// Last, because dropping it may destroy the device that all the rest belongs to.
    pub(super) context: Context,
}

impl<T> FrameRing<T> {
    /// Makes a ring, calling `make` once for each slot.
    pub fn new<E: From<Error>>(
        context: &Context,
        depth: Depth,
        completion: Completion,
        make: impl FnMut(SlotIndex) -> Result<T, E>,
    ) -> Result<Self, E> {
        let clock = GpuClock::new(context)?;
        Ok(Self {
            signals: Signals::new(context, completion, depth.slots()?, FrameId(0))?,
            slots: make_slots(context, depth, clock.is_some(), make)?,
            context: context.clone(),
            pending: VecDeque::with_capacity(MAX_IMAGES as usize),
            next: FrameId(0),
            frame_open: false,
            partly_submitted: None,
            origin: context
                .features()
                .timeline_semaphore
                .then(|| Mark::origin(context))
                .transpose()?,
            latest_mark: None,
            serial: next_serial(),
            calls: None,
            output: None,
            barriers: true,
            callbacks: None,
            spin: Spin::new(!context.is_software()),
            clock,
            finished: vec![FinishedFrame::blank(); FINISHED_KEPT + 1].into(),
            popped: 0,
            retired: VecDeque::new(),
        })
    }

    /// Waits for the frames in flight and their callbacks, and replaces the slots. Frame ids carry
    /// on. If it fails, the ring keeps its old slots.
    pub fn reconfigure<E: From<Error>>(
        &mut self,
        depth: Depth,
        completion: Completion,
        make: impl FnMut(SlotIndex) -> Result<T, E>,
    ) -> Result<(), E> {
        let signals = Signals::new(&self.context, completion, depth.slots()?, self.next)?;
        let slots = make_slots(&self.context, depth, self.clock.is_some(), make)?;
        self.drain()?;
        // A callback may read what the old slots hold.
        self.callbacks = None;
        (self.signals, self.slots) = (signals, slots);
        Ok(())
    }

    /// Whether the ring records [its barriers](Frame::commands), as it does at first. A program that
    /// has its own can turn them off. The GPU may then overlap frames, and their spans with them.
    pub fn set_barriers(&mut self, barriers: bool) {
        self.barriers = barriers;
    }

    /// The number of slots.
    pub fn depth(&self) -> u32 {
        self.slots.len() as u32
    }

    /// The id that the next frame will have.
    pub fn next_id(&self) -> FrameId {
        self.next
    }

    /// How many frames are known to have finished. They finish in order.
    pub fn finished_count(&self) -> u64 {
        self.pending
            .front()
            .map_or(self.next.0, |oldest| oldest.id.0)
    }

    /// Waits for the next slot and starts a frame in it.
    ///
    /// The wait sleeps, unless the one before took under 0.2 ms: then it polls for that long first.
    pub fn begin(&mut self) -> Result<Frame<'_, T>, Error> {
        self.wait_until_in_flight(self.slots.len() - 1)?;
        // Slots are used in turn, unless frames have moved to others.
        let count = self.slots.len() as u64;
        let slot = (self.next.0..self.next.0 + count)
            .map(|turn| SlotIndex((turn % count) as usize))
            .find(|&slot| !self.is_pending(slot))
            .ok_or(Error::Misuse("every slot is in flight"))?;
        // SAFETY: no pending frame has this slot.
        unsafe { self.slots[slot.0].reset() }?;
        self.frame_open = true;
        Ok(Frame::new(self, slot))
    }

    /// Does the waiting of [`Self::begin`] ahead of it, so that it can be timed, and notes any
    /// later frames that have finished too.
    pub fn wait_for_slot(&mut self) -> Result<(), Error> {
        self.wait_until_in_flight(self.slots.len() - 1)?;
        while self.wait_timeout(Duration::ZERO)? {}
        Ok(())
    }

    /// Sleeps until the oldest frame in flight has finished, but no longer than `timeout`; with
    /// zero it only looks. Returns whether a frame finished.
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<bool, Error> {
        let Some(oldest) = self.pending.front() else {
            return Ok(false);
        };
        let signal = self.signals.of(oldest.id, oldest.slot);
        let finished = waiting::at_most(timeout, |timeout| signal.wait(timeout))?;
        if finished {
            self.finish_oldest();
        }
        Ok(finished)
    }

    /// Waits for every frame in flight.
    pub fn drain(&mut self) -> Result<(), Error> {
        self.wait_until_in_flight(0)
    }

    /// Idles the whole device. That removes all overlap: prefer [`Self::drain`] or [`Self::retire`].
    pub fn wait_idle(&mut self) -> Result<(), Error> {
        // The idle call has no timeout of its own, so the frames are waited for first.
        self.drain()?;
        self.context.device_wait_idle()
    }

    /// Idles the ring's queue. [`Self::wait_idle`] pays for a trip to each of the device's queues,
    /// used or not.
    pub fn wait_queue_idle(&mut self) -> Result<(), Error> {
        self.drain()?;
        self.context.wait_drained_queue_idle()
    }

    /// The oldest finished frame not yet taken. The ring keeps the latest 64.
    pub fn pop_finished(&mut self) -> Option<FinishedFrame> {
        let oldest = self.finished_count().saturating_sub(FINISHED_KEPT as u64);
        let id = FrameId(self.popped.max(oldest));
        self.popped = id.0 + u64::from(self.finished(id).is_some());
        self.finished(id).copied()
    }

    /// One of the latest 64 finished frames, taken or not.
    pub fn finished(&self, frame: FrameId) -> Option<&FinishedFrame> {
        let kept = &self.finished[frame.0 as usize % FINISHED_KEPT];
        (frame.0 < self.finished_count() && kept.id == frame).then_some(kept)
    }

    /// The oldest frame in flight, with those of its spans that the GPU has ended. It does not wait.
    pub(super) fn progress(&mut self) -> Option<&FinishedFrame> {
        let (running, clock) = (self.pending.front()?, self.clock.as_mut()?);
        let mut stamps = [[0; 2]; MAX_SPANS];
        let queries = self.slots[running.slot.0]
            .stamps
            .as_ref()
            .filter(|_| running.spans > 0)?;
        // SAFETY: the frame is pending, and has these spans.
        let ended = unsafe { queries.peek(&mut stamps[..running.spans]) }?;
        let (frame, times) = (
            &mut self.finished[FINISHED_KEPT],
            (running.submitted, Instant::now()),
        );
        frame.span_count = clock.resolve(&stamps[..ended], times, &mut frame.spans).0;
        frame.layout = running.layout;
        Some(frame)
    }

    /// The mark of the last submit that was [asked for one](Frame::mark_next_submit).
    pub fn latest_mark(&self) -> Option<&Mark> {
        self.latest_mark.as_ref()
    }

    /// Has frames note their calls from now on.
    pub(super) fn keep_journal(&mut self) {
        self.calls.get_or_insert_with(|| Journal::new(CALLS_KEPT));
    }

    pub(super) fn next_call(&self, cursor: &mut u64) -> Option<&(FrameId, Call)> {
        self.calls.as_ref()?.read(cursor)
    }

    /// How many frames have had their last submit and are not known to have finished.
    pub fn in_flight(&self) -> usize {
        self.pending.len()
    }

    /// A slot's data, for reading the GPU's results. `None` while the slot is in flight.
    pub fn idle_data(&self, slot: SlotIndex) -> Option<&T> {
        let idle = self.partly_submitted != Some(slot) && !self.is_pending(slot);
        self.slots
            .get(slot.0)
            .filter(|_| idle)
            .map(|slot| &slot.data)
    }

    pub(super) fn is_pending(&self, slot: SlotIndex) -> bool {
        self.pending.iter().any(|pending| pending.slot == slot)
    }

    /// Keeps `value` until every frame begun so far has finished, then drops it.
    pub fn retire(&mut self, value: impl Send + 'static) {
        self.retire_after(self.next.0 + u64::from(self.frame_open), value);
        self.release_retired();
    }

    pub(super) fn retire_after(&mut self, frames: u64, value: impl Send + 'static) {
        self.retired.push_back((frames, Box::new(value)));
    }

    fn release_retired(&mut self) {
        let finished = self.finished_count();
        while self
            .retired
            .pop_front_if(|(frames, _)| *frames <= finished)
            .is_some()
        {}
    }

    /// Waits until no more than `most` frames are [in flight](Self::in_flight).
    pub fn wait_until_in_flight(&mut self, most: usize) -> Result<(), Error> {
        if self.frame_open {
            return Err(Error::Misuse(
                "the ring cannot be used after a frame that never closed",
            ));
        }
        while self.pending.len() > most {
            self.wait_for_oldest()?;
        }
        Ok(())
    }

    pub(super) fn wait_for_oldest(&mut self) -> Result<(), Error> {
        if let Some(oldest) = self.pending.front() {
            let signal = self.signals.of(oldest.id, oldest.slot);
            self.spin.wait(
                || signal.wait(Duration::ZERO),
                || waiting::until_hung(&self.context, |slice| signal.wait(slice)),
            )?;
            self.finish_oldest();
        }
        Ok(())
    }

    /// The oldest frame in flight has just been seen to finish.
    fn finish_oldest(&mut self) {
        let Some(Pending {
            id,
            slot,
            submitted,
            spans,
            layout,
        }) = self.pending.pop_front()
        else {
            return;
        };
        let done = Instant::now();
        let frame = &mut self.finished[id.0 as usize % FINISHED_KEPT];
        (frame.id, frame.slot, frame.done, frame.layout) = (id, slot, done, layout);
        (frame.span_count, frame.clock_error) = (0, None);
        if let (Some(clock), Some(stamps), 1..) =
            (&mut self.clock, &mut self.slots[slot.0].stamps, spans)
        {
            // SAFETY: the frame has just been seen to finish.
            let stamps = unsafe { stamps.take(spans) };
            (frame.span_count, frame.clock_error) =
                clock.resolve(&stamps[..spans], (submitted, done), &mut frame.spans);
        }
        self.release_retired();
    }
}

fn make_slots<T, E: From<Error>>(
    context: &Context,
    depth: Depth,
    timed: bool,
    mut make: impl FnMut(SlotIndex) -> Result<T, E>,
) -> Result<Vec<Slot<T>>, E> {
    let indices = 0..depth.slots()? as usize;
    indices
        .map(|index| Ok(Slot::new(context, timed, make(SlotIndex(index))?)?))
        .collect()
}

impl<T> Drop for FrameRing<T> {
    fn drop(&mut self) {
        if self.drain().is_err() {
            // This fails only if the device is lost, and then it uses nothing, or hung.
            let _ = self.context.queue_wait_idle();
            if self.context.is_hung() {
                // The GPU may still be using the caller's data.
                std::mem::forget((
                    std::mem::take(&mut self.slots),
                    std::mem::take(&mut self.retired),
                ));
            }
        }
        // Before the slots go, since a callback may read what they hold.
        self.callbacks = None;
    }
}
