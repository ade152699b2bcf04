//! Submits: the frame and the queue that they count for, and whether they end a frame.

use super::{Call, FrameLoop, Phases, Signal, Stage, Ticket};
use crate::protocol::{FramesAt, Site};
use inflight_core::timing::{Phase, Queue};

/// After this many submits in a row to other queues, the main queue has fallen out of use. A frame
/// with a present may well have many.
const MOST_STRAYS: u32 = 8;
const MOST_STRAYS_WITH_PRESENTS: u32 = 256;

/// What a queue can do. The first is the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueueKind {
    Graphics,
    Compute,
    Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueId {
    pub index: usize,
    pub kind: QueueKind,
}

/// One call that submits.
#[derive(Clone, Copy)]
pub struct Submit<'a> {
    pub queue: QueueId,
    /// The batches that will be [reported](FrameLoop::gpu_finished).
    pub timed_batches: u32,
    /// The batches with commands that will not.
    pub untimed_batches: u32,
    /// Its fence and all its semaphores.
    pub signals: &'a [Signal],
    pub has_fence: bool,
    /// Whether `VK_EXT_frame_boundary` says that it ends a frame.
    pub is_boundary: bool,
}

/// The queue that the pacer watches: the most capable of those in use.
#[derive(Default)]
pub struct MainQueue {
    queue: Option<QueueId>,
    strays: u32,
}

impl MainQueue {
    pub fn is(&self, queue: QueueId) -> bool {
        self.queue == Some(queue)
    }

    /// Notes a submit, and says whether it is to the main queue.
    fn takes(&mut self, queue: QueueId, most_strays: u32) -> bool {
        self.strays += 1;
        let keeps_place = |main: QueueId| main != queue && main.kind <= queue.kind;
        if self.queue.is_some_and(keeps_place) && self.strays <= most_strays {
            return false;
        }
        (self.queue, self.strays) = (Some(queue), 0);
        true
    }
}

impl FrameLoop {
    /// Returns the ticket for its timed batches, and whether its thread is to be [held](Self::hold) now.
    pub fn submitted(&mut self, call: Call, submit: Submit) -> (Ticket, bool) {
        if submit.is_boundary && self.frames_at == FramesAt::WaitedSubmits {
            self.frames_at = FramesAt::FrameBoundaries;
        }
        let most_strays = match self.frames_at {
            FramesAt::WaitedSubmits => MOST_STRAYS,
            _ => MOST_STRAYS_WITH_PRESENTS,
        };
        let is_main = self.main_queue.takes(submit.queue, most_strays);
        let has_work = submit.timed_batches + submit.untimed_batches > 0;
        let has_submitted = self.stage == Stage::Submitted;
        if is_main && has_work {
            self.learner.submitted(&call, !has_submitted);
            if has_submitted {
                // However short the work between two submits is, it keeps them apart in the record.
                self.tracker.end_phase(Phase::Work, call.span.begin_ms);
                self.tracker.submitted(Queue::Graphics);
            }
            self.reach_submit(call.span.begin_ms);
            Phases::add(&mut self.tracker, Phase::Submit, call.span);
        }
        let queue = match submit.queue.kind {
            _ if is_main => Queue::Graphics,
            QueueKind::Transfer if has_submitted => Queue::Download,
            QueueKind::Transfer => Queue::Upload,
            _ => Queue::Compute,
        };
        if matches!(self.stage, Stage::Presenting(_)) && has_work {
            self.end();
        }
        let ticket = Ticket {
            frame: self.frame,
            queue,
            is_compose: false,
        };
        // Without times for a queue beside the main one, the frame keeps the times that it has.
        (self.gpu).submitted(
            ticket,
            submit.timed_batches,
            is_main && submit.untimed_batches > 0,
        );
        let is_waited_for = is_main && self.note_signals(&submit);
        let ends_frame = self.stage == Stage::Submitted
            && match self.frames_at {
                FramesAt::WaitedSubmits => is_waited_for,
                FramesAt::FrameBoundaries => submit.is_boundary,
                FramesAt::Presents => {
                    self.end_before_present(&call, submit.signals);
                    false
                }
            };
        if ends_frame {
            self.end_without_present(call.thread, call.span.end_ms);
        }
        (
            ticket,
            ends_frame && self.begins_hold(&call, Site::PreviousFrame),
        )
    }

    /// Returns whether the program is expected to wait for this submit.
    fn note_signals(&mut self, submit: &Submit) -> bool {
        // A fence that follows a frame's end, with no work of its own, stands for that frame.
        let mut frame = self.frame;
        if !matches!(self.stage, Stage::Submitted | Stage::Presenting(_)) {
            frame.0 = frame.0.saturating_sub(1);
        }
        let noted = self.signals.submitted(submit, frame);
        if let Some(frames) = noted.frames_since_fence_was_used {
            self.learner.reused_fence_after(frames);
        }
        noted.will_be_waited_for
    }
}
