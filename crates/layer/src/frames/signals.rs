//! Which submit a fence or a timeline value stands for, and which submits the program waits for.

use super::Submit;
use inflight_core::timing::FrameId;
use std::collections::VecDeque;

const KEPT: usize = 256;

/// A fence, a binary semaphore, or with a value above 0 a point on a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    pub object: u64,
    pub value: u64,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub signal: Signal,
    pub frame: FrameId,
    /// Counts the submits that the host can wait for.
    number: u64,
    /// Counts the submits with work.
    work: u64,
}

pub struct Noted {
    pub will_be_waited_for: bool,
    pub frames_since_fence_was_used: Option<u32>,
}

#[derive(Default)]
pub struct Signals {
    /// Of the main queue, oldest first.
    recent: VecDeque<Target>,
    submits: u64,
    work: u64,
    last_waited_for: u64,
    /// How far apart the last two submits were that the program waited for.
    last_step: u64,
    /// The latest such step that came twice in a row. A program may signal a timeline in every
    /// submit, and wait only for every third.
    stride: u64,
}

impl Signals {
    /// A fence is the first of a submit's signals.
    pub fn submitted(&mut self, submit: &Submit, frame: FrameId) -> Noted {
        let has_work = submit.timed_batches + submit.untimed_batches > 0;
        self.work += u64::from(has_work);
        let fence = submit.signals.first().filter(|_| submit.has_fence);
        let earlier = fence
            .filter(|_| has_work)
            .and_then(|&fence| self.find(fence));
        let timelines = submit.signals.iter().filter(|signal| signal.value > 0);
        let mut waitable = fence.into_iter().chain(timelines).peekable();
        let is_waitable = waitable.peek().is_some();
        self.submits += u64::from(is_waitable);
        for &signal in waitable {
            if self.recent.len() == KEPT {
                self.recent.pop_front();
            }
            self.recent.push_back(Target {
                signal,
                frame,
                number: self.submits,
                work: self.work,
            });
        }
        let is_in_step = (self.submits - self.last_waited_for).is_multiple_of(self.stride.max(1));
        Noted {
            will_be_waited_for: is_waitable && is_in_step,
            frames_since_fence_was_used: earlier.map(|earlier| (frame.0 - earlier.frame.0) as u32),
        }
    }

    /// Notes a wait for all of `signals`, and returns the latest submit among them.
    pub fn waited_for(&mut self, signals: &[Signal]) -> Option<Target> {
        let known = signals.iter().filter_map(|&signal| self.find(signal));
        let target = known.max_by_key(|target| target.number)?;
        if let Some(step @ 1..) = target.number.checked_sub(self.last_waited_for) {
            if step == self.last_step {
                self.stride = step;
            }
            (self.last_waited_for, self.last_step) = (target.number, step);
        }
        Some(target)
    }

    /// Whether no work has been submitted since.
    pub fn is_latest(&self, target: &Target) -> bool {
        target.work == self.work
    }

    fn find(&self, signal: Signal) -> Option<Target> {
        self.recent
            .iter()
            .rfind(|target| target.signal == signal)
            .copied()
    }
}
