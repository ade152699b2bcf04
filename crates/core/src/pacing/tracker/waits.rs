//! The one loop of planning, sleeping and planning again.

use super::Tracker;
use crate::pacing::cap::Cap;
use crate::timing::{Phase, Queue};

/// A mark wakes nobody, so the running frame is looked at a few times in a wait: after this share
/// of what is left, but no sooner than this.
const NAP_SHARE: f64 = 1.0 / 3.0;
const SHORTEST_NAP_MS: f64 = 0.15;

/// A front end's time, as a [`Tracker`] needs it to hold a frame back. It may be real or simulated.
pub trait Clock {
    /// Why a sleep can fail.
    type Error;

    /// Tells `tracker` of all that has happened, and returns the time. That includes a frame's
    /// [progress](Tracker::progressed), if the front end can see it.
    fn catch_up(&mut self, tracker: &mut Tracker) -> f64;

    /// Sleeps toward `deadline_ms`. It returns the time if the wait is over, and `None` to have the
    /// deadline worked out again. It must return as soon as a frame finishes.
    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Self::Error>;

    /// As [`Self::sleep_toward`], for a time that need not be met exactly.
    fn nap(&mut self, until_ms: f64) -> Result<(), Self::Error> {
        self.sleep_toward(until_ms).map(drop)
    }
}

impl Tracker {
    /// Holds the current frame until it should start, and notes that input is read then.
    pub fn wait_to_start<C: Clock>(&mut self, clock: &mut C) -> Result<(), C::Error> {
        let mut forecast = None;
        let now_ms = self.hold(Phase::PaceWait, clock, |tracker, now_ms| {
            let capped_ms = tracker.cap.as_ref().and_then(Cap::due_ms);
            let plan = tracker.controller.plan(now_ms, capped_ms);
            forecast = plan.forecast;
            plan.start_ms
        })?;
        if let Some(record) = self.current() {
            record.forecast = forecast;
            record.add_phase(Phase::Work, 0.0);
            record.sample_input(now_ms);
        }
        Ok(())
    }

    /// Holds a frame that was recorded by `recorded_ms` until the GPU is about to need it, and notes
    /// that input is read again then.
    pub fn wait_to_latch<C: Clock>(
        &mut self,
        clock: &mut C,
        recorded_ms: f64,
    ) -> Result<(), C::Error> {
        let now_ms = self.hold(Phase::LatchWait, clock, |tracker, now_ms| {
            tracker.controller.latch_ms(recorded_ms, now_ms)
        })?;
        if let Some(record) = self.current() {
            record.sample_input(now_ms);
        }
        Ok(())
    }

    /// Holds the current frame in `phase` until `deadline_ms`.
    pub fn wait_until<C: Clock>(
        &mut self,
        phase: Phase,
        clock: &mut C,
        deadline_ms: f64,
    ) -> Result<(), C::Error> {
        self.hold(phase, clock, |_, _| deadline_ms).map(drop)
    }

    fn has_progress_to_see(&self) -> bool {
        self.wants_progress() && self.oldest_on(Queue::Graphics).is_some()
    }

    /// Waits for a deadline that may move whenever a frame finishes. Returns when the wait ended.
    fn hold<C: Clock>(
        &mut self,
        phase: Phase,
        clock: &mut C,
        mut deadline_ms: impl FnMut(&mut Self, f64) -> f64,
    ) -> Result<f64, C::Error> {
        let end_ms = loop {
            let now_ms = clock.catch_up(self);
            self.report_displays(now_ms);
            let deadline_ms = deadline_ms(self, now_ms);
            if deadline_ms <= now_ms {
                break now_ms;
            }
            let nap_ms = (NAP_SHARE * (deadline_ms - now_ms)).max(SHORTEST_NAP_MS);
            if now_ms + 2.0 * nap_ms < deadline_ms && self.has_progress_to_see() {
                clock.nap(now_ms + nap_ms)?;
            } else if let Some(end_ms) = clock.sleep_toward(deadline_ms)? {
                break end_ms;
            }
        };
        self.end_phase(phase, end_ms);
        Ok(end_ms)
    }
}
