//! A timeline semaphore.

use super::error::{During, Error};
use super::owned::{Owned, in_time};
use super::{Context, nanos};
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(super) const UNDECLARED: Error = Error::Unavailable("the timeline semaphore feature");

pub(super) struct Timeline {
    semaphore: Owned<vk::Semaphore>,
    pub context: Context,
    submitted: AtomicBool,
}

impl Timeline {
    pub fn new(context: &Context) -> Result<Arc<Self>, Error> {
        if !context.features().timeline_semaphore {
            return Err(UNDECLARED);
        }
        Ok(Arc::new(Self {
            semaphore: Owned::semaphore(context, vk::SemaphoreType::TIMELINE)?,
            context: context.clone(),
            submitted: AtomicBool::new(false),
        }))
    }

    /// The handle, for a submit to wait for or signal.
    pub fn for_submit(&self) -> vk::Semaphore {
        self.submitted.store(true, Ordering::Relaxed);
        *self.semaphore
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
        // Lavapipe 22.3 still touches a submit's timelines after it has signalled the fence.
        if *self.submitted.get_mut() && self.context.is_software() {
            // This fails only if the device is lost, or hung, and then nothing is destroyed.
            let _ = self.context.queue_wait_idle();
        }
    }
}
