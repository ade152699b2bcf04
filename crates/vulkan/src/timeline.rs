//! A timeline semaphore.

use super::error::{During, Error};
use super::owned::{Owned, in_time};
use super::waiting::until_hung;
use super::{Context, nanos};
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub(super) const UNDECLARED: Error = Error::Unavailable("the timeline semaphore feature");

pub(super) struct Timeline {
    pub semaphore: Owned<vk::Semaphore>,
    context: Context,
    /// The highest value that a submit signals.
    highest: AtomicU64,
}

impl Timeline {
    pub fn new(context: &Context) -> Result<Arc<Self>, Error> {
        if !context.features().timeline_semaphore {
            return Err(UNDECLARED);
        }
        Ok(Arc::new(Self {
            semaphore: Owned::semaphore(context, vk::SemaphoreType::TIMELINE)?,
            context: context.clone(),
            highest: AtomicU64::new(0),
        }))
    }

    /// Notes that a submit that signals `value` has been made.
    pub fn submitted(&self, value: u64) {
        self.highest.store(value, Ordering::Relaxed);
    }

    /// Whether it reached `value` within `timeout`.
    pub fn wait(&self, value: u64, timeout: Duration) -> Result<bool, Error> {
        let (semaphores, values) = ([*self.semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the semaphore is a timeline of this device.
        in_time(unsafe { self.context.device().wait_semaphores(&info, nanos(timeout)) })
            .during("vkWaitSemaphores")
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let highest = *self.highest.get_mut();
        if highest == 0 {
            return;
        }
        // A submit's signals come in any order, so its frame's completion does not cover this one.
        let waited = until_hung(&self.context, |slice| self.wait(highest, slice));
        // Lavapipe 22.3 still touches a submit's timelines after it has signalled the fence.
        if waited.is_err() || self.context.is_software() {
            // This fails only if the device is lost, or hung, and then nothing is destroyed.
            let _ = self.context.queue_wait_idle();
        }
    }
}
