//! Presents, and the frames that they show.

use super::{Call, FrameLoop, Phases, Signal, Stage, ThreadId, Ticket};
use crate::protocol::{FramesAt, Site};
use inflight_core::pacing::RefreshClaim;
use inflight_core::timing::{DisplayTimeSource, FrameId, MAX_IMAGES, Phase, PresentMode, Queue};
use std::collections::VecDeque;

const SEMAPHORES_KEPT: usize = 2 * MAX_IMAGES as usize;

/// The swapchain whose presents end frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub images: u32,
    pub present_mode: PresentMode,
    pub display_times: Option<DisplayTimeSource>,
}

#[derive(Default)]
pub struct Presents {
    pub window: Option<Window>,
    /// The latest frame whose present has been entered.
    pub entered: Option<FrameId>,
    /// When the latest present returned.
    pub returned_ms: f64,
    /// Those that presents have waited for, oldest first.
    semaphores: VecDeque<u64>,
    /// Frames that have ended before their present, each with the semaphore that it will wait for.
    unpresented: VecDeque<(FrameId, u64)>,
    acquired: Option<u32>,
    /// The last frame that had each image.
    last_with_image: [Option<FrameId>; MAX_IMAGES as usize],
}

impl Presents {
    fn has_display_times(&self) -> bool {
        self.window
            .is_some_and(|window| window.display_times.is_some())
    }

    pub fn acquired(&mut self, image: Option<u32>) {
        self.acquired = image;
    }

    /// Whether an image has been acquired and not presented, and `frame` was the last to have it.
    pub fn had_acquired_image(&self, frame: FrameId) -> bool {
        let last = self
            .acquired
            .and_then(|image| self.last_with_image.get(image as usize));
        last == Some(&Some(frame))
    }
}

impl FrameLoop {
    /// From now on, frames end at the presents to this swapchain.
    pub fn set_window(&mut self, window: Window) {
        if self.frames_at != FramesAt::Presents {
            self.frames_at = FramesAt::Presents;
            self.learner.restart(self.frame);
            self.pacing.warm_up_from(self.frame);
        }
        if self.presents.window.replace(window) != Some(window) {
            self.tracker.set_display_time_source(window.display_times);
        }
    }

    /// Says when a frame was displayed and what its source says of the refresh, or that this is unknown.
    pub fn displayed(&mut self, frame: FrameId, answer: Option<(f64, RefreshClaim)>) {
        self.tracker
            .displayed(frame, answer.map(|(at_ms, _)| at_ms));
        if let Some((_, claim)) = answer {
            self.tracker.set_refresh_claim(claim);
        }
    }

    /// Says that the frames so far get no further display time.
    pub fn stop_awaiting_display(&mut self) {
        self.tracker.stop_awaiting();
    }

    /// Says that a present of `image` begins, with its `semaphore` if it waits for just one. Returns the ticket for a
    /// compose pass of its frame.
    pub fn frame_to_present(
        &mut self,
        thread: ThreadId,
        at_ms: f64,
        image: u32,
        semaphore: Option<u64>,
    ) -> Ticket {
        let known = &mut self.presents.semaphores;
        if let Some(semaphore) = semaphore
            && !known.contains(&semaphore)
        {
            if known.len() == SEMAPHORES_KEPT {
                known.pop_front();
            }
            known.push_back(semaphore);
        }
        self.learner.presents(thread);
        let frame = self.take_unpresented(semaphore).unwrap_or_else(|| {
            let frame = self.frame_after_any_present();
            self.reach_submit(at_ms);
            self.tracker
                .expect_present(self.presents.has_display_times());
            if let Some(record) = self.tracker.current() {
                record.image = Some(image);
            }
            match self.learner.roles.is_threaded {
                true => self.end(),
                false => self.stage = Stage::Presenting(thread),
            }
            frame
        });
        self.presents.acquired = None;
        if let Some(last) = self.presents.last_with_image.get_mut(image as usize) {
            *last = Some(frame);
        }
        Ticket {
            frame,
            queue: Queue::Graphics,
            is_compose: true,
        }
    }

    /// Says that the present goes to the driver now, after a compose pass of this many timed batches.
    pub fn presenting(&mut self, ticket: Ticket, compose_batches: u32) {
        self.gpu.submitted(ticket, compose_batches, false);
        self.gpu.seal(ticket.frame);
        self.presents.entered = Some(ticket.frame);
    }

    /// Returns whether its thread is to be [held](Self::hold) now.
    pub fn presented(&mut self, call: Call, frame: FrameId, is_accepted: bool) -> bool {
        self.totals.add(&call);
        self.pacing.presented(call.span);
        self.presents.returned_ms = call.span.end_ms;
        self.tracker
            .presented(frame, is_accepted.then_some(call.span.end_ms));
        self.learner.ended_frame(call.thread, call.span.end_ms);
        if self.stage != Stage::Presenting(call.thread) {
            return false;
        }
        Phases::add(&mut self.tracker, Phase::PresentWait, call.span);
        self.end();
        self.begins_hold(&call, Site::PreviousFrame)
    }

    /// Reports a present to another window than the one whose frames are followed.
    pub fn presented_elsewhere(&mut self, call: Call) {
        self.learner.presented_elsewhere();
        self.waited(call, super::Wait::Present);
    }

    /// Where another thread presents, the next frame may be submitted before this one's present.
    /// So a frame ends at the submit that its present will wait for.
    pub(super) fn end_before_present(&mut self, call: &Call, signals: &[Signal]) {
        let mut objects = signals.iter().map(|signal| signal.object);
        if self.learner.roles.is_threaded
            && let Some(semaphore) = objects.find(|own| self.presents.semaphores.contains(own))
        {
            if self.presents.unpresented.len() == MAX_IMAGES as usize {
                self.presents.unpresented.pop_front();
            }
            self.presents.unpresented.push_back((self.frame, semaphore));
            self.tracker
                .expect_present(self.presents.has_display_times());
            if let Some(record) = self.tracker.current() {
                record.image = self.presents.acquired;
            }
            self.learner
                .pass(call.thread, Site::PreviousFrame, call.span.end_ms);
            self.end();
        }
    }

    /// The frame that ended with this semaphore. Those before it will never be presented.
    fn take_unpresented(&mut self, semaphore: Option<u64>) -> Option<FrameId> {
        let mut waiting = std::iter::from_fn(|| self.presents.unpresented.pop_front());
        Some(waiting.find(|&(_, own)| Some(own) == semaphore)?.0)
    }

    fn frame_after_any_present(&self) -> FrameId {
        FrameId(self.frame.0 + u64::from(matches!(self.stage, Stage::Presenting(_))))
    }
}
