//! Waits for a deadline to the microsecond, without holding a core for the whole wait.

use super::{Error, Frame};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// How long before a deadline to wake, at the least and at the most.
const GUARD: RangeInclusive<Duration> = Duration::from_micros(200)..=Duration::from_millis(2);
/// The guard grows fast and shrinks slowly. It settles where about 1 sleep in 400 nearly overruns it.
const GUARD_GROWTH: f64 = 1.5;
const GUARD_DECAY: f64 = 0.999;
/// In this last stretch nothing but the clock is looked at.
const FINAL_SPIN: Duration = Duration::from_micros(50);
/// How often a long wait returns, so that its caller can look whether the user has quit.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// Holds a frame until a deadline: it sleeps until shortly before, and spins for the rest. How
/// shortly is learnt from how late this machine's sleeps end.
#[derive(Clone, Debug)]
pub struct Sleeper {
    guard: Duration,
}

impl Default for Sleeper {
    fn default() -> Self {
        Self {
            guard: *GUARD.start(),
        }
    }
}

/// Keeps the core busy until `deadline`, and returns the time.
#[doc(hidden)]
pub fn spin_until(deadline: Instant) -> Instant {
    loop {
        let now = Instant::now();
        if now >= deadline {
            return now;
        }
    }
}

impl Sleeper {
    /// Waits toward `deadline`, and returns the time once that has come. Call it in a loop: it
    /// returns `None` sooner, and at once when an earlier frame finishes, which may move the deadline.
    pub fn sleep_toward<T, State>(
        &mut self,
        frame: &mut Frame<T, State>,
        deadline: Instant,
    ) -> Result<Option<Instant>, Error> {
        self.sleep_with(deadline, |sleep| {
            if frame.ring().in_flight() > 0 {
                return Ok(!frame.wait_for_earlier(sleep)?);
            }
            std::thread::sleep(sleep);
            Ok(true)
        })
    }

    /// The same without a ring. `wait` sleeps for at most the given time, and says whether it took all of it.
    pub fn sleep_with<E>(
        &mut self,
        deadline: Instant,
        wait: impl FnOnce(Duration) -> Result<bool, E>,
    ) -> Result<Option<Instant>, E> {
        let now = Instant::now();
        let left = deadline.saturating_duration_since(now);
        if left <= FINAL_SPIN {
            return Ok(Some(spin_until(deadline)));
        }
        let sleep = left.saturating_sub(self.guard).min(LONGEST_SLEEP);
        if wait(sleep)? && !sleep.is_zero() {
            self.learn(now.elapsed().saturating_sub(sleep));
        }
        Ok(None)
    }

    fn learn(&mut self, late: Duration) {
        let factor = if late + FINAL_SPIN > self.guard {
            GUARD_GROWTH
        } else {
            GUARD_DECAY
        };
        self.guard = self
            .guard
            .mul_f64(factor)
            .clamp(*GUARD.start(), *GUARD.end());
    }
}
