//! Divides the lead thread's time into a record's phases.
//!
//! What lies between two calls is CPU work once the frame has started. Which call it starts after
//! is known only at its first submit, so the calls until then are kept.

use super::learner::{Learner, Roles};
use crate::protocol::Site;
use inflight_core::pacing::Tracker;
use inflight_core::timing::{Phase, Span};
use std::collections::VecDeque;

/// Less time than this between two calls is their own overhead, and counts toward the second.
const NEGLIGIBLE_MS: f64 = 0.01;
const CALLS_KEPT: usize = 64;

struct Kept {
    phase: Phase,
    site: Option<Site>,
    span: Span,
    /// When the thread entered its next call, if it leaves its submits to another.
    left_ms: Option<f64>,
}

#[derive(Default)]
pub struct Phases {
    kept: VecDeque<Kept>,
    last_end_ms: Option<f64>,
    /// When the lead thread had done its part of the current frame, if another submits it.
    left_ms: Option<f64>,
}

impl Phases {
    /// Adds a call to the current frame, after the work that led up to it.
    pub fn add(tracker: &mut Tracker, phase: Phase, span: Span) {
        Self::add_after(tracker, Phase::Work, phase, span);
    }

    fn add_after(tracker: &mut Tracker, before: Phase, phase: Phase, span: Span) {
        if tracker
            .current()
            .is_some_and(|record| span.begin_ms - record.end_ms() >= NEGLIGIBLE_MS)
        {
            tracker.end_phase(before, span.begin_ms);
        }
        tracker.end_phase(phase, span.end_ms);
    }

    /// Keeps a call for a frame that has no record yet.
    pub fn keep(&mut self, phase: Phase, site: Option<Site>, span: Span) {
        let is_retry = |last: &&mut Kept| {
            last.phase == phase && span.begin_ms - last.span.end_ms < NEGLIGIBLE_MS
        };
        if let Some(last) = self.kept.back_mut().filter(is_retry) {
            (last.span.end_ms, last.site, last.left_ms) = (span.end_ms, site.or(last.site), None);
            return;
        }
        if self.kept.len() == CALLS_KEPT {
            self.kept.pop_front();
        }
        self.kept.push_back(Kept {
            phase,
            site,
            span,
            left_ms: None,
        });
    }

    /// Says that a lead thread which leaves its submits to another has entered a call.
    pub fn lead_left(&mut self, at_ms: f64, has_started: bool) {
        match self.kept.back_mut() {
            Some(last) => _ = last.left_ms.get_or_insert(at_ms),
            None if has_started => _ = self.left_ms.get_or_insert(at_ms),
            None => {}
        }
    }

    /// Where a frame begins that is opened at `now_ms`.
    pub fn begin_ms(&self, now_ms: f64) -> f64 {
        let first_call_ms = self.kept.front().map(|first| first.span.begin_ms);
        self.last_end_ms.or(first_call_ms).unwrap_or(now_ms)
    }

    pub fn end_ms(&self, tracker: &mut Tracker) -> f64 {
        tracker.current().map_or(0.0, |record| record.end_ms())
    }

    /// Gives the new frame all the calls so far, since it starts only after them.
    pub fn precede_start(&mut self, tracker: &mut Tracker) {
        self.take(tracker, self.kept.len(), Phase::BetweenFrames);
        self.left_ms = None;
    }

    /// Gives the new frame its calls, and starts it after the one that `roles` say. Its first
    /// submit began at `submit_ms`.
    pub fn start(&mut self, tracker: &mut Tracker, roles: &Roles, submit_ms: f64) {
        let start = self.starting_call(roles, submit_ms);
        let call = start.map(|index| &self.kept[index]);
        let input_ms = call.map(|call| call.span.end_ms);
        self.left_ms = call.and_then(|call| call.left_ms);
        self.take(
            tracker,
            start.map_or(0, |index| index + 1),
            Phase::BetweenFrames,
        );
        if let Some(record) = tracker.current() {
            record.add_phase(Phase::Work, 0.0);
            record.sample_input(input_ms.unwrap_or(record.begin_ms));
        }
        // A thread that hands its frames off may be in the next one already.
        let is_own = |call: &&Kept| !roles.hands_off || call.site != Some(roles.start);
        self.take(
            tracker,
            self.kept.iter().take_while(is_own).count(),
            Phase::Work,
        );
    }

    /// Names the time up to the first submit. The latest present returned at `presented_ms`.
    pub fn reach_submit(
        &mut self,
        tracker: &mut Tracker,
        learner: &Learner,
        presented_ms: f64,
        at_ms: f64,
    ) {
        let waited_ms = self
            .left_ms
            .take()
            .filter(|&left_ms| left_ms < presented_ms);
        if let Some(left_ms) = waited_ms.filter(|_| learner.roles.hands_off) {
            Self::add(tracker, Phase::QueueWait, Span::new(left_ms, presented_ms));
        }
        tracker.end_phase(Phase::Work, at_ms);
        // A frame that was held before its usual start, and blocked there even so, read its input later.
        let usual_start = match learner.roles.start {
            Site::GpuWait => Phase::SlotWait,
            Site::Acquire => Phase::AcquireWait,
            _ => return,
        };
        if let Some(record) = tracker.current().filter(|_| !learner.roles.is_threaded) {
            let was_held =
                record.spans(Phase::PaceWait).next().is_some() || record.forecast.is_some();
            let blocked = record
                .spans(usual_start)
                .find(|span| span.end_ms > record.input_ms);
            if let Some(blocked) = blocked.filter(|_| was_held) {
                record.input_ms = blocked.end_ms;
            }
        }
    }

    pub fn ended(&mut self, tracker: &mut Tracker) {
        self.last_end_ms = Some(self.end_ms(tracker));
    }

    fn starting_call(&self, roles: &Roles, submit_ms: f64) -> Option<usize> {
        let enough_ms = roles.work_after_start_ms / 2.0;
        let calls =
            (0..self.kept.len()).filter(|&index| self.kept[index].site == Some(roles.start));
        if roles.hands_off {
            // A frame is submitted only after its thread has worked on it.
            let is_done = |&index: &usize| self.kept[index].left_ms.is_some();
            // A call that has only just returned starts the next frame. Taking it would shift them all.
            let had_time = |&index: &usize| submit_ms - self.kept[index].span.end_ms >= enough_ms;
            return (calls.clone().rfind(is_done)).or(calls.clone().rfind(had_time));
        }
        let work_after = |&index: &usize| {
            let next = self.kept.get(index + 1);
            next.map_or(f64::INFINITY, |next| {
                next.span.begin_ms - self.kept[index].span.end_ms
            })
        };
        (calls.clone().find(|index| work_after(index) >= enough_ms)).or(calls.clone().next_back())
    }

    fn take(&mut self, tracker: &mut Tracker, calls: usize, between: Phase) {
        for call in self.kept.drain(..calls) {
            Self::add_after(tracker, between, call.phase, call.span);
        }
    }
}
