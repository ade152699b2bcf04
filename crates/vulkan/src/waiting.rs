//! How the CPU waits for the GPU. Each function takes `wait`, which asks the driver to wait for at
//! most the given time and says whether the GPU is done.

use super::{Context, Error, GPU_TIMEOUT, HURRIED_TIMEOUT};
use std::time::{Duration, Instant};

/// Waking a thread takes tens of microseconds, which only matters to waits shorter than this.
const SHORT_WAIT: Duration = Duration::from_micros(200);
/// How late a driver's timeout may end. Vulkan leaves that open, and Windows rounds up to its timer's tick.
const TIMEOUT_ACCURACY: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 0 });
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// Waits until the GPU is done, or else marks the context as hung.
pub(super) fn until_hung(
    context: &Context,
    mut wait: impl FnMut(Duration) -> Result<bool, Error>,
) -> Result<(), Error> {
    // Many short waits, so that time spent suspended is not held against the GPU.
    const SLICE: Duration = Duration::from_millis(100);
    let mut waited = Duration::ZERO;
    loop {
        context.check()?;
        if wait(SLICE)? {
            if !waited.is_zero() {
                let mut longest = context.longest_wait();
                *longest = waited.max(*longest);
            }
            return Ok(());
        }
        waited += SLICE;
        let unusual = waited >= HURRIED_TIMEOUT.max(2 * *context.longest_wait());
        if waited >= GPU_TIMEOUT || (unusual && context.is_hurried()) {
            context.abandon();
        }
    }
}

/// Waits for no longer than `timeout`, as exactly as a thread can sleep.
pub(super) fn at_most(
    timeout: Duration,
    wait: impl FnMut(Duration) -> Result<bool, Error>,
) -> Result<bool, Error> {
    with_accuracy(TIMEOUT_ACCURACY, timeout, wait)
}

/// Leaves the last stretch to `thread::sleep`, which has a high-resolution timer on Windows too.
fn with_accuracy(
    accuracy: Duration,
    timeout: Duration,
    mut wait: impl FnMut(Duration) -> Result<bool, Error>,
) -> Result<bool, Error> {
    if accuracy.is_zero() {
        return wait(timeout);
    }
    let began = Instant::now();
    let mut done = wait(timeout.saturating_sub(accuracy))?;
    while !done && let Some(left) = timeout.checked_sub(began.elapsed()) {
        std::thread::sleep(left.min(POLL_INTERVAL));
        done = wait(Duration::ZERO)?;
    }
    Ok(done)
}

/// Polls instead of sleeping for as long as waits turn out to be short. After one long wait it
/// sleeps at once, so frames of ordinary length burn no CPU time.
pub(super) struct Spin {
    /// A software driver needs the core for the very work that is waited for.
    allowed: bool,
    last_was_short: bool,
}

impl Spin {
    pub fn new(allowed: bool) -> Self {
        Self {
            allowed,
            last_was_short: false,
        }
    }

    /// Falls back on `sleep`, which waits until the GPU is done.
    pub fn wait(
        &mut self,
        mut is_done: impl FnMut() -> Result<bool, Error>,
        sleep: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.allowed {
            return sleep();
        }
        if is_done()? {
            return Ok(());
        }
        let began = Instant::now();
        while self.last_was_short && began.elapsed() < SHORT_WAIT {
            if is_done()? {
                return Ok(());
            }
            std::hint::spin_loop();
        }
        sleep()?;
        self.last_was_short = began.elapsed() < SHORT_WAIT;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a wait that ends only by sleeping polled first.
    fn polls(spin: &mut Spin) -> Result<u32, Error> {
        let mut polls = 0;
        let is_done = || {
            polls += 1;
            Ok(false)
        };
        spin.wait(is_done, || {
            std::thread::sleep(2 * SHORT_WAIT);
            Ok(())
        })?;
        Ok(polls)
    }

    #[test]
    fn it_stops_spinning_after_a_long_wait_and_never_spins_on_software() -> Result<(), Error> {
        let mut spin = Spin {
            allowed: true,
            last_was_short: true,
        };
        polls(&mut spin)?;
        assert_eq!(polls(&mut spin)?, 1);
        assert_eq!(polls(&mut Spin::new(false))?, 0);
        Ok(())
    }

    #[test]
    fn short_waits_end_without_sleeping() -> Result<(), Error> {
        let mut spin = Spin::new(true);
        // On a busy machine, any one wait may be interrupted and so count as long.
        for _ in 0..1000 {
            let (mut answers, mut slept) = ([false, false, true].into_iter(), false);
            let is_done = || Ok(answers.next() == Some(true));
            spin.wait(is_done, || {
                slept = true;
                Ok(())
            })?;
            if !slept {
                return Ok(());
            }
        }
        panic!("every wait slept");
    }

    #[test]
    fn a_coarse_driver_is_never_asked_to_wait_into_the_last_tick() -> Result<(), Error> {
        let ms = Duration::from_millis;
        let (began, mut asked) = (Instant::now(), Vec::new());
        let done = with_accuracy(ms(16), ms(20), |timeout| {
            asked.push(timeout);
            Ok(false)
        })?;
        assert!(!done && began.elapsed() >= ms(20));
        assert_eq!((asked[0], asked.iter().sum()), (ms(4), ms(4)));
        assert!(with_accuracy(ms(16), Duration::MAX, |timeout| Ok(
            timeout.is_zero()
        ))?);
        Ok(())
    }
}
