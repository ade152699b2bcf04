//! Gathers each frame's batches, and tells the tracker once a queue has finished them all.

use inflight_core::pacing::{GpuReport, Tracker};
use inflight_core::timing::{FrameId, GpuInterval, MAX_PARTS, Queue};
use std::collections::VecDeque;

/// A batch may wait for a signal that comes much later. Beyond this many frames it is given up,
/// before the tracker would lose their records.
const MOST_FRAMES_OPEN: usize = 96;

/// What a batch counts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub frame: FrameId,
    pub queue: Queue,
    pub is_compose: bool,
}

/// When a batch ran.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    pub begin_ms: Option<f64>,
    pub ms: f64,
    pub clock_error_ms: Option<f64>,
}

#[derive(Default)]
struct OnQueue {
    is_expected: bool,
    unfinished: u32,
    has_unknown: bool,
    intervals: Vec<GpuInterval>,
    clock_error_ms: Option<f64>,
}

#[derive(Default)]
struct Frame {
    id: FrameId,
    /// Whether it gets no further batch.
    is_sealed: bool,
    queues: [OnQueue; Queue::ALL.len()],
}

#[derive(Default)]
pub struct GpuWork {
    /// Oldest first.
    frames: VecDeque<Frame>,
    /// Frames that have been reported, kept for their allocations.
    spare: Vec<Frame>,
}

impl GpuWork {
    /// Says that the tracker will wait for `queue` in this frame, even if that gets no batch.
    pub fn expect(&mut self, id: FrameId, queue: Queue) {
        if self.frames.back().is_none_or(|last| last.id < id) {
            let spare = self.spare.pop().unwrap_or_default();
            self.frames.push_back(Frame {
                id,
                is_sealed: false,
                ..spare
            });
            if let Some(kept) = self.frames.len().checked_sub(MOST_FRAMES_OPEN) {
                self.give_up_before(self.frames[kept].id);
            }
        }
        if let Some(on_queue) = self.find(id, queue) {
            on_queue.is_expected = true;
        }
    }

    pub fn submitted(&mut self, ticket: Ticket, timed_batches: u32, has_untimed: bool) {
        if timed_batches > 0 || has_untimed {
            self.expect(ticket.frame, ticket.queue);
        }
        if let Some(on_queue) = self.find(ticket.frame, ticket.queue) {
            on_queue.unfinished += timed_batches;
            on_queue.has_unknown |= has_untimed;
        }
    }

    pub fn finished(&mut self, ticket: Ticket, timed: Option<Timed>) {
        let on_queue = self.find(ticket.frame, ticket.queue);
        let Some(on_queue) = on_queue.filter(|own| own.unfinished > 0) else {
            return;
        };
        on_queue.unfinished -= 1;
        let Some(timed) = timed else {
            on_queue.has_unknown = true;
            return;
        };
        if timed.ms == 0.0 {
            return;
        }
        if timed.clock_error_ms > on_queue.clock_error_ms {
            on_queue.clock_error_ms = timed.clock_error_ms;
        }
        on_queue.add(GpuInterval {
            is_compose: ticket.is_compose,
            ..GpuInterval::new(ticket.queue, timed.begin_ms, timed.ms)
        });
    }

    /// Says that this frame, and each before it, has had all its batches.
    pub fn seal(&mut self, id: FrameId) {
        for frame in self.frames.iter_mut().take_while(|frame| frame.id <= id) {
            frame.is_sealed = true;
        }
    }

    /// Makes the GPU times unknown of the earlier frames that have not finished.
    pub fn give_up_before(&mut self, id: FrameId) {
        for frame in self.frames.iter_mut().take_while(|frame| frame.id < id) {
            frame.is_sealed = true;
            for on_queue in &mut frame.queues {
                on_queue.has_unknown |= std::mem::take(&mut on_queue.unfinished) > 0;
            }
        }
    }

    /// Those beside the main one that the frame has used.
    pub fn other_queues_of(&self, id: FrameId) -> impl Iterator<Item = Queue> {
        let frame = self.frames.back().filter(|frame| frame.id == id);
        (Queue::ALL
            .into_iter()
            .filter(|&queue| queue != Queue::Graphics))
        .filter(move |&queue| frame.is_some_and(|frame| frame.queues[queue as usize].is_expected))
    }

    /// How many earlier frames the main queue is not known to have finished.
    pub fn unfinished_before(&self, id: FrameId) -> u32 {
        let earlier = self.frames.iter().take_while(|frame| frame.id < id);
        let main = earlier.map(|frame| &frame.queues[Queue::Graphics as usize]);
        main.filter(|main| main.unfinished > 0).count() as u32
    }

    pub fn report(&mut self, tracker: &mut Tracker, now_ms: f64) {
        for frame in self.frames.iter_mut().take_while(|frame| frame.is_sealed) {
            for (queue, own) in Queue::ALL.into_iter().zip(&mut frame.queues) {
                if own.is_expected
                    && own.unfinished == 0
                    && tracker.oldest_on(queue) == Some(frame.id)
                {
                    let report = GpuReport {
                        intervals: if own.has_unknown { &[] } else { &own.intervals },
                        done_ms: now_ms,
                        clock_error_ms: own.clock_error_ms.take(),
                    };
                    tracker.finished(queue, report);
                    own.intervals.clear();
                    (own.is_expected, own.has_unknown) = (false, false);
                }
            }
        }
        let is_reported =
            |frame: &mut Frame| frame.is_sealed && !frame.queues.iter().any(|own| own.is_expected);
        while let Some(frame) = self.frames.pop_front_if(is_reported) {
            self.spare.push(frame);
        }
    }

    /// Tells the tracker how far the main queue has got with its oldest frame, if it cares.
    pub fn report_progress(&mut self, tracker: &mut Tracker) {
        let running = tracker
            .oldest_on(Queue::Graphics)
            .filter(|_| tracker.wants_progress());
        let main = running.and_then(|id| self.find(id, Queue::Graphics));
        if let Some(main) = main.filter(|main| !main.has_unknown) {
            tracker.progressed(&main.intervals);
        }
    }

    fn find(&mut self, id: FrameId, queue: Queue) -> Option<&mut OnQueue> {
        let frame = self.frames.iter_mut().rfind(|frame| frame.id == id)?;
        Some(&mut frame.queues[queue as usize])
    }
}

impl OnQueue {
    /// Keeps the intervals apart and few. Their sum, their first begin and their last end stay exact.
    fn add(&mut self, mut new: GpuInterval) {
        let place = self
            .intervals
            .partition_point(|own| own.begin_ms <= new.begin_ms || new.begin_ms.is_none());
        // Several queues may count as one, and then their busy time is the union.
        if let Some((earlier, span)) = place
            .checked_sub(1)
            .and_then(|last| self.intervals[last].span())
            .zip(new.span())
            && span.begin_ms < earlier.end_ms
        {
            (new.begin_ms, new.ms) = (
                Some(earlier.end_ms),
                (span.end_ms - earlier.end_ms).max(0.0),
            );
        }
        if let Some((later, span)) = self
            .intervals
            .get(place)
            .and_then(GpuInterval::span)
            .zip(new.span())
        {
            new.ms = new.ms.min((later.begin_ms - span.begin_ms).max(0.0));
        }
        self.intervals.insert(place, new);
        let count = self.intervals.len();
        if count > MAX_PARTS {
            self.intervals[count - 3].ms += self.intervals.remove(count - 2).ms;
        }
    }
}
