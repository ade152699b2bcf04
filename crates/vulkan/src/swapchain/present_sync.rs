//! The semaphore that a present waits for, and how it is known to be free again.

use crate::{Context, Error, Owned};
use ash::vk;
use std::time::{Duration, Instant};

/// How long a present's fence is waited for. One that takes longer is given up, with its swapchain.
const FENCE_TIMEOUT: Duration = Duration::from_secs(1);
/// The same for a fence that is not expected to signal.
const SHORT_FENCE_TIMEOUT: Duration = Duration::from_millis(100);

/// What one present waits for. The frame's own fence does not cover the present, so it cannot say
/// when the semaphore is free again.
///
/// With `swapchain_maintenance1` there is one for each slot, and `fence` says so. Without, there
/// is one for each image, and acquiring that image again says so.
pub(super) struct PresentSync {
    /// The frame's last submit signals it.
    pub rendered: Owned<vk::Semaphore>,
    fence: Option<Owned<vk::Fence>>,
    state: FenceState,
}

#[derive(Clone, Copy, PartialEq)]
enum FenceState {
    Free,
    /// With when an acquire first had to wait for it.
    Pending(Option<Instant>),
    /// Its present failed, and some drivers then never signal it.
    PresentFailed,
    TimedOut,
}

impl PresentSync {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let fenced = context.features().swapchain_maintenance1;
        Ok(Self {
            rendered: Owned::semaphore(context, vk::SemaphoreType::BINARY)?,
            fence: fenced.then(|| Owned::fence(context)).transpose()?,
            state: FenceState::Free,
        })
    }

    /// The fence for the next present to signal, if presents have fences.
    ///
    /// # Safety
    /// [`Self::wait_until_free`] has succeeded since the last present.
    pub unsafe fn arm(&mut self) -> Result<Option<vk::Fence>, Error> {
        let Some(fence) = &self.fence else {
            return Ok(None);
        };
        // SAFETY: the caller's promise.
        let fence = unsafe { fence.reset() }?;
        self.state = FenceState::Pending(None);
        Ok(Some(fence))
    }

    pub fn present_failed(&mut self) {
        if self.state != FenceState::Free {
            self.state = FenceState::PresentFailed;
        }
    }

    /// Whether the semaphore became free within `timeout`.
    pub fn wait_until_free(&mut self, timeout: Duration) -> Result<bool, Error> {
        let Some(fence) = self
            .fence
            .as_ref()
            .filter(|_| self.state != FenceState::Free)
        else {
            return Ok(true);
        };
        let since = match self.state {
            FenceState::Pending(Some(since)) => since,
            _ => Instant::now(),
        };
        self.state = match fence.wait(timeout.min(FENCE_TIMEOUT))? {
            true => FenceState::Free,
            false if since.elapsed() >= FENCE_TIMEOUT => FenceState::TimedOut,
            false => FenceState::Pending(Some(since)),
        };
        Ok(self.state == FenceState::Free)
    }

    pub fn has_timed_out(&self) -> bool {
        self.state == FenceState::TimedOut
    }

    /// Waits for all their presents, within one time limit.
    pub fn wait_for_all(all: &mut [Self]) -> Result<(), Error> {
        // While one fence timed out, the others had just as long to signal.
        let (any_timed_out, began) = (all.iter().any(Self::has_timed_out), Instant::now());
        for sync in all {
            let limit = match any_timed_out || sync.state == FenceState::PresentFailed {
                true => SHORT_FENCE_TIMEOUT,
                false => FENCE_TIMEOUT,
            };
            sync.wait_until_free(limit.saturating_sub(began.elapsed()))?;
        }
        Ok(())
    }
}
