//! Puts the nanoseconds of another clock on `Instant`'s.

use std::time::{Duration, Instant};

const TRIES: usize = 3;
/// A reading that took longer was interrupted, and is tried again.
const QUICK: Duration = Duration::from_micros(20);

/// One moment on both clocks. They may drift apart, so it is taken anew for each batch of times.
#[derive(Clone, Copy)]
pub struct Reading {
    nanos: u64,
    instant: Instant,
}

impl Reading {
    pub fn take(mut read: impl FnMut() -> Option<u64>) -> Option<Self> {
        let mut best: Option<(Duration, Self)> = None;
        for _ in 0..TRIES {
            let (before, nanos) = (Instant::now(), read()?);
            let took = before.elapsed();
            if best.is_none_or(|(least, _)| took < least) {
                let instant = before + took / 2;
                best = Some((took, Self { nanos, instant }));
            }
            if took <= QUICK {
                break;
            }
        }
        Some(best?.1)
    }

    #[cfg(unix)]
    pub fn of_system(clock: libc::clockid_t) -> Option<Self> {
        Self::take(|| {
            // SAFETY: zeros are a valid `timespec`, and the call fails for an unknown clock.
            let (result, time) = unsafe {
                let mut time: libc::timespec = std::mem::zeroed();
                (libc::clock_gettime(clock, &mut time), time)
            };
            let time = Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?);
            (result == 0).then(|| crate::nanos(time))
        })
    }

    pub fn place(self, nanos: u64) -> Option<Instant> {
        let distance = Duration::from_nanos(nanos.abs_diff(self.nanos));
        match nanos < self.nanos {
            true => self.instant.checked_sub(distance),
            false => self.instant.checked_add(distance),
        }
    }
}

/// A period as the sources give it, where 0 stands for unknown.
pub fn period_ms(nanos: u64) -> Option<f64> {
    (nanos > 0).then(|| nanos as f64 / 1e6)
}
