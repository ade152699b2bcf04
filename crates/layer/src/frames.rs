//! Makes frames of a program's calls, and says where and how long to hold them.
//!
//! It calls neither Vulkan nor a clock. A record describes the *lead* thread, which is the one
//! that is taken to read input. `learner` finds that thread, and the call after which its frames start.

mod gpu_work;
mod learner;
mod pacing;
mod phases;
mod presents;
mod signals;
mod submits;
#[cfg(test)]
mod tests;
mod wait_totals;

pub use gpu_work::{Ticket, Timed};
pub use pacing::Hold;
pub use presents::Window;
pub use signals::Signal;
pub use submits::{QueueId, QueueKind, Submit};

use crate::protocol::{FramesAt, Idle, Options, Site, Status};
use gpu_work::GpuWork;
use inflight_core::pacing::{ConfigError, Tracker};
use inflight_core::timing::{FrameId, FrameRecord, LoopConfig, Phase, Queue, Span};
use learner::{Learner, WaitedFor};
use pacing::Pacing;
use phases::Phases;
use presents::Presents;
use signals::Signals;
use submits::MainQueue;
use wait_totals::WaitTotals;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(pub u32);

/// A call of the program's that has returned.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub function: &'static str,
    pub thread: ThreadId,
    pub span: Span,
}

/// What a call that may block came to.
#[derive(Clone, Copy)]
pub enum Wait<'a> {
    /// All of these signals have come.
    Reached(&'a [Signal]),
    /// The same from a call that only looks, and so does not show how far the program would run ahead.
    Seen(&'a [Signal]),
    /// It timed out, or waited for the GPU in a way that names no submit.
    Gpu,
    /// With the queue, if it idled only one.
    Idle(Idle, Option<QueueId>),
    /// With the image, if there was one.
    Acquire(Option<u32>),
    Present,
    /// The program says that it is about to read input.
    Marker,
}

/// How far the frame with the next number has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// It has no record yet, since its start is known only at its first submit or at a hold.
    Unopened,
    Held,
    Started,
    Submitted,
    /// Its present is under way on this thread.
    Presenting(ThreadId),
}

/// One device's frames.
pub struct FrameLoop {
    tracker: Tracker,
    frame: FrameId,
    stage: Stage,
    frames_at: FramesAt,
    learner: Learner,
    phases: Phases,
    gpu: GpuWork,
    main_queue: MainQueue,
    signals: Signals,
    presents: Presents,
    pacing: Pacing,
    totals: WaitTotals,
}

impl FrameLoop {
    /// `creator` is the thread that made the device.
    pub fn new(options: &Options, creator: ThreadId) -> Result<Self, ConfigError> {
        Ok(Self {
            tracker: Tracker::new(LoopConfig::default())?,
            frame: FrameId(0),
            stage: Stage::Unopened,
            frames_at: FramesAt::default(),
            learner: Learner::new(creator),
            phases: Phases::default(),
            gpu: GpuWork::default(),
            main_queue: MainQueue::default(),
            signals: Signals::default(),
            presents: Presents::default(),
            pacing: Pacing::new(options)?,
            totals: WaitTotals::default(),
        })
    }

    /// Says that a thread has entered a call that may block.
    pub fn entering(&mut self, thread: ThreadId, at_ms: f64) {
        if self.learner.roles.hands_off && self.learner.is_lead(thread) {
            self.phases.lead_left(at_ms, self.stage == Stage::Started);
        }
    }

    /// Reports such a call. Returns whether its thread is to be [held](Self::hold) now.
    pub fn waited(&mut self, call: Call, wait: Wait) -> bool {
        self.totals.add(&call);
        let (phase, site) = match wait {
            Wait::Reached(signals) => (Phase::SlotWait, self.reached(&call, signals, true)),
            Wait::Seen(signals) => (Phase::SlotWait, self.reached(&call, signals, false)),
            Wait::Gpu => (Phase::SlotWait, None),
            Wait::Idle(_, Some(queue)) if !self.main_queue.is(queue) => (Phase::SlotWait, None),
            Wait::Idle(idle, _) => {
                let ends_frame = self.frames_at == FramesAt::WaitedSubmits
                    && self.stage == Stage::Submitted
                    && self.learner.is_lead(call.thread);
                if ends_frame {
                    let ended_ms = self.phases.end_ms(&mut self.tracker);
                    self.end_without_present(call.thread, ended_ms);
                }
                self.learner.idled(call.thread, idle);
                (Phase::SlotWait, Some(Site::GpuWait))
            }
            Wait::Acquire(image) => {
                self.presents.acquired(image);
                (Phase::AcquireWait, image.map(|_| Site::Acquire))
            }
            Wait::Present => (Phase::PresentWait, None),
            Wait::Marker => (Phase::BetweenFrames, Some(Site::Marker)),
        };
        self.learner.returned(&call, site);
        self.note(&call, phase, site);
        site.is_some_and(|site| self.begins_hold(&call, site))
    }

    /// Reports the GPU's time for one batch, or with `None` that it is unknown.
    pub fn gpu_finished(&mut self, ticket: Ticket, timed: Option<Timed>) {
        self.gpu.finished(ticket, timed);
    }

    /// Passes on all GPU work that has been reported, and returns the oldest record that is whole.
    pub fn pop(&mut self, now_ms: f64) -> Option<FrameRecord> {
        self.gpu.report(&mut self.tracker, now_ms);
        self.tracker.pop()
    }

    /// Waits for nothing more, so that every frame that has ended gets its record.
    pub fn finish(&mut self, now_ms: f64) {
        self.gpu.give_up_before(self.frame);
        self.gpu.report(&mut self.tracker, now_ms);
        self.tracker.stop_awaiting();
    }

    /// Fills in the part of `status` that is about frames. `name` gives a thread's.
    pub fn describe(&self, status: &mut Status, name: impl Fn(ThreadId) -> String) {
        status.frames_at = self.frames_at;
        status.habits = self.learner.habits;
        status.start = self.learner.roles.start;
        (status.held_at, status.obstacle) = self.pacing.describe(&self.learner.roles);
        status.frames = self.frame.0;
        status.waits = self.totals.list(name);
    }

    /// Learns from a wait for submits. It is a site if it is for a frame on the main queue.
    fn reached(&mut self, call: &Call, signals: &[Signal], can_block: bool) -> Option<Site> {
        let target = self.signals.waited_for(signals)?;
        let waited_for = WaitedFor {
            frames_back: (self.frame.0 - target.frame.0) as u32,
            is_latest: self.signals.is_latest(&target),
            is_timeline: target.signal.value > 0,
            had_this_image: self.presents.had_acquired_image(target.frame),
        };
        let bounds_depth =
            (self.learner.habits).is_none_or(|own| waited_for.frames_back <= own.depth);
        if can_block {
            self.learner.waited_for(call.thread, waited_for);
        }
        (bounds_depth || self.learner.roles.start != Site::GpuWait || self.learner.roles.hands_off)
            .then_some(Site::GpuWait)
    }

    /// Puts a call of the lead thread in the frame that it belongs to.
    fn note(&mut self, call: &Call, phase: Phase, site: Option<Site>) {
        if !self.learner.is_lead(call.thread) {
            return;
        }
        if self.pacing.is_holding() {
            self.pacing.lead_waited(call.span);
        }
        let roles = &self.learner.roles;
        let is_for_later_frame = match self.stage {
            Stage::Unopened | Stage::Presenting(_) => true,
            Stage::Held | Stage::Started => roles.hands_off && site == Some(roles.start),
            Stage::Submitted => roles.hands_off,
        };
        match is_for_later_frame {
            true => self.phases.keep(phase, site, call.span),
            false => Phases::add(&mut self.tracker, phase, call.span),
        }
    }

    fn open(&mut self, now_ms: f64) {
        let window = self.presents.window;
        (self.pacing).configure(&mut self.tracker, &self.learner, window, self.frame, now_ms);
        self.tracker.begin(self.frame, self.phases.begin_ms(now_ms));
        if let Some(record) = self.tracker.current() {
            record.warmup = self.pacing.is_warmup(self.frame);
            record.slot = (self.frame.0 % u64::from(record.config.depth)) as u32;
        }
    }

    /// Brings the frame to its first submit, if it has not had one.
    fn reach_submit(&mut self, at_ms: f64) {
        match self.stage {
            Stage::Submitted => return,
            Stage::Presenting(_) => {
                self.end();
                return self.reach_submit(at_ms);
            }
            Stage::Unopened => {
                self.open(at_ms);
                self.phases
                    .start(&mut self.tracker, &self.learner.roles, at_ms);
            }
            Stage::Held | Stage::Started => {}
        }
        (self.phases).reach_submit(
            &mut self.tracker,
            &self.learner,
            self.presents.returned_ms,
            at_ms,
        );
        self.learner
            .saw_in_flight(self.gpu.unfinished_before(self.frame) + 1);
        self.tracker.submitted(Queue::Graphics);
        self.gpu.expect(self.frame, Queue::Graphics);
        self.stage = Stage::Submitted;
    }

    fn end_without_present(&mut self, thread: ThreadId, at_ms: f64) {
        self.learner.ended_frame(thread, at_ms);
        self.gpu.seal(self.frame);
        self.end();
    }

    fn end(&mut self) {
        for queue in self.gpu.other_queues_of(self.frame) {
            self.tracker.submitted(queue);
        }
        self.phases.ended(&mut self.tracker);
        self.tracker.end();
        self.frame.0 += 1;
        self.stage = Stage::Unopened;
        let presents = self.frames_at == FramesAt::Presents;
        self.learner
            .count_frame(self.frame, presents, self.pacing.is_holding());
    }
}
