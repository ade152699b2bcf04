//! Waits for a deadline to the microsecond, without holding a core for the whole wait.

use super::Slot;
use super::ledger::Ledger;
use super::load::work_until;
use super::ports::{Controls, Sink};
use crate::frames::Frame;
use anyhow::Result;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// How long before a deadline to wake, at the least and at the most.
const GUARD: RangeInclusive<Duration> = Duration::from_micros(200)..=Duration::from_millis(2);
/// In this last stretch nothing but the clock is looked at.
const FINAL_SPIN: Duration = Duration::from_micros(50);
/// How often a long wait looks whether the user has quit.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// Sleeps until shortly before a deadline and spins for the rest. How shortly is learnt from how
/// late this machine's sleeps end.
pub struct Sleeper {
    guard: Duration,
}

impl Sleeper {
    pub fn new() -> Self {
        Self {
            guard: *GUARD.start(),
        }
    }

    /// Waits for `deadline_ms`, which is asked again, with the present time, whenever an earlier
    /// frame has finished. Returns when the wait ended, or `None` if there was none.
    pub fn wait<State>(
        &mut self,
        frame: &mut Frame<Slot, State>,
        ledger: &mut Ledger,
        (controls, sink): (&dyn Controls, &dyn Sink),
        mut deadline_ms: impl FnMut(&mut Ledger, f64) -> f64,
    ) -> Result<Option<Instant>> {
        let mut waited = false;
        loop {
            let now = Instant::now();
            let now_ms = ledger.ms(now);
            let deadline_ms = deadline_ms(ledger, now_ms);
            if deadline_ms <= now_ms || controls.quitting() {
                return Ok(waited.then_some(now));
            }
            waited = true;
            let deadline = ledger.instant(deadline_ms);
            let left = deadline.saturating_duration_since(now);
            if left <= FINAL_SPIN {
                return Ok(Some(work_until(deadline)));
            }
            let sleep = left.saturating_sub(self.guard).min(LONGEST_SLEEP);
            let timed_out = if frame.ring().in_flight() > 0 {
                !frame.wait_for_earlier(sleep)?
            } else {
                std::thread::sleep(sleep);
                true
            };
            if timed_out && !sleep.is_zero() {
                self.learn(now.elapsed().saturating_sub(sleep));
            }
            ledger.collect(frame.ring(), sink)?;
        }
    }

    /// Grows fast and shrinks slowly, which settles where about 1 sleep in 400 comes close.
    fn learn(&mut self, late: Duration) {
        let factor = if late + FINAL_SPIN > self.guard {
            1.5
        } else {
            0.999
        };
        self.guard = self
            .guard
            .mul_f64(factor)
            .clamp(*GUARD.start(), *GUARD.end());
    }
}
