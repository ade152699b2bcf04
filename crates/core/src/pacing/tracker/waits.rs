//! The one loop of planning, sleeping and planning again.

use super::Tracker;
use crate::pacing::cap::Cap;
use crate::timing::Phase;

/// A front end's time, as a [`Tracker`] needs it to hold a frame back. It may be real or simulated.
pub trait Clock {
    /// Why a sleep can fail.
    type Error;

    /// Tells `tracker` of all that has happened, and returns the time.
    fn catch_up(&mut self, tracker: &mut Tracker) -> f64;

    /// Sleeps toward `deadline_ms`. It returns the time if the wait is over, and `None` to have the
    /// deadline worked out again. It must return as soon as a frame finishes.
    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Self::Error>;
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
        let now_ms = self.hold(Phase::LatchWait, clock, |tracker, _| {
            tracker.controller.latch_ms(recorded_ms)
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
            if let Some(end_ms) = clock.sleep_toward(deadline_ms)? {
                break end_ms;
            }
        };
        self.end_phase(phase, end_ms);
        Ok(end_ms)
    }
}
