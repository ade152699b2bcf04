//! Nanoseconds on `CLOCK_MONOTONIC`, and waits that end on time.

use crate::lock;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A sleep overshoots by about 0.1 ms, so the end of a wait is spun.
const SPIN: u64 = 200_000;

pub fn now() -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: it only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn sleep_until(time: u64) {
    std::thread::sleep(Duration::from_nanos(time.saturating_sub(now() + SPIN)));
    while now() < time {
        std::hint::spin_loop();
    }
}

/// A value that says when something will happen.
pub struct Watched<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Watched<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: Mutex::new(value),
            changed: Condvar::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.value)
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Waits for the time that `when` gives once it knows it. `None` after `timeout`.
    pub fn wait(
        &self,
        timeout: u64,
        when: impl Fn(&T) -> Option<u64>,
    ) -> Option<MutexGuard<'_, T>> {
        let (deadline, mut value) = (now().saturating_add(timeout), self.lock());
        loop {
            let (due, now) = (when(&value).unwrap_or(u64::MAX), now());
            if due.min(deadline) <= now {
                return (due <= now).then_some(value);
            }
            value = if due - now <= SPIN {
                drop(value);
                sleep_until(due.min(deadline));
                self.lock()
            } else {
                let nap = Duration::from_nanos((due - SPIN).min(deadline) - now);
                let woken = self.changed.wait_timeout(value, nap);
                woken.unwrap_or_else(PoisonError::into_inner).0
            };
        }
    }
}
