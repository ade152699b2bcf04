//! Whether a swapchain still fits its surface, and whether a new one would do any better.

use std::time::{Duration, Instant};

/// This many swapchains in a row may be stale from the start before rebuilding is slowed down.
const FREE_TRIES: u32 = 3;
/// The shortest life of a swapchain from then on.
const PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Staleness {
    /// It can show nothing more.
    pub out_of_date: bool,
    pub suboptimal: bool,
    built: Instant,
    /// The swapchains made since the last present that was neither suboptimal nor out of date.
    tries: u32,
}

impl Staleness {
    /// Before there is a swapchain.
    pub fn new() -> Self {
        Self {
            out_of_date: true,
            suboptimal: false,
            built: Instant::now(),
            tries: 0,
        }
    }

    pub fn rebuilt(&mut self) {
        *self = Self {
            out_of_date: false,
            tries: self.tries.saturating_add(1),
            ..Self::new()
        };
    }

    pub fn presented(&mut self) {
        if !self.out_of_date && !self.suboptimal {
            self.tries = 0;
        }
    }

    /// Some surfaces call every swapchain suboptimal. Such a one works, so it is kept twice as
    /// long each time.
    pub fn is_stale(&self) -> bool {
        let keep_for = |excess| PAUSE.saturating_mul(2u32.saturating_pow(excess));
        let kept = || {
            self.excess()
                .is_some_and(|excess| self.built.elapsed() < keep_for(excess))
        };
        self.out_of_date || (self.suboptimal && !kept())
    }

    /// How long to rest before a rebuild, so that a surface which refuses every swapchain does
    /// not cost a core.
    pub fn pause(&self) -> Duration {
        let rest = |_| PAUSE.saturating_sub(self.built.elapsed());
        self.excess().map(rest).unwrap_or_default()
    }

    fn excess(&self) -> Option<u32> {
        self.tries.checked_sub(FREE_TRIES)
    }
}
