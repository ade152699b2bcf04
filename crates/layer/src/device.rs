//! A device and its queues, as the layer keeps them from their creation to their end.

use crate::below::{Below, Instance};
use crate::frames::{QueueId, QueueKind, Wait};
use crate::guard::{self, Result};
use crate::hooks::Scratch;
use crate::loader::Registry;
use crate::threads;
use crate::watch::Watch;
use ash::vk::{self, Handle as _};
use inflight_vulkan::lock;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Instant;

pub static INSTANCES: Registry<Instance> = Registry::new();
pub static DEVICES: Registry<Device> = Registry::new();

pub struct Queue {
    pub handle: vk::Queue,
    pub family: u32,
    pub id: QueueId,
    /// Whether commands of ours may be added to its batches.
    pub takes_commands: bool,
    /// The program uses a queue on one thread at a time, so nobody waits for this.
    pub scratch: Mutex<Scratch>,
}

pub struct Device {
    pub below: Below,
    queues: RwLock<Vec<Arc<Queue>>>,
    /// `None` if the layer was off when the device was made.
    pub watch: Option<Watch>,
}

impl Device {
    pub fn new(below: Below) -> Self {
        let watch =
            guard::options().and_then(|options| guard::attempt(|| Watch::new(&below, options)));
        Self {
            below,
            queues: RwLock::default(),
            watch,
        }
    }

    /// Does the layer's own work. `None` means: go on as if there were no layer.
    pub fn attempt<T>(&self, work: impl FnOnce(&Watch) -> Result<T>) -> Option<T> {
        let watch = self.watch.as_ref()?;
        guard::attempt(|| work(watch))
    }

    pub fn add_queue(&self, handle: vk::Queue, family: u32) {
        use vk::QueueFlags as Flags;
        let mut queues = self.queues.write().unwrap_or_else(PoisonError::into_inner);
        if handle.is_null() || queues.iter().any(|own| own.handle == handle) {
            return;
        }
        // SAFETY: the physical device is the instance's.
        let families = unsafe {
            (self.below.instance.raw)
                .get_physical_device_queue_family_properties(self.below.physical_device)
        };
        let flags = families
            .get(family as usize)
            .map_or(Flags::empty(), |own| own.queue_flags);
        let kind = match flags {
            _ if flags.contains(Flags::GRAPHICS) => QueueKind::Graphics,
            _ if flags.contains(Flags::COMPUTE) => QueueKind::Compute,
            _ => QueueKind::Transfer,
        };
        let index = queues.len();
        queues.push(Arc::new(Queue {
            handle,
            family,
            id: QueueId { index, kind },
            takes_commands: flags.intersects(Flags::GRAPHICS | Flags::COMPUTE | Flags::TRANSFER),
            scratch: Mutex::default(),
        }));
    }

    pub fn queue(&self, handle: vk::Queue) -> Result<Arc<Queue>> {
        let queues = self.queues.read().unwrap_or_else(PoisonError::into_inner);
        let found = queues.iter().find(|own| own.handle == handle);
        Ok(found
            .ok_or("the program uses a queue that it did not get through the layer")?
            .clone())
    }

    /// Makes a call that may block, and holds its thread afterwards if a frame starts there.
    /// `outcome` passes on what the call came to.
    pub fn wait(
        &self,
        function: &'static str,
        call: impl FnOnce() -> vk::Result,
        outcome: impl FnOnce(vk::Result, &mut dyn FnMut(Wait)),
    ) -> vk::Result {
        let began = Instant::now();
        self.attempt(|watch| {
            let mut state = lock(&watch.state);
            let began_ms = state.ms(began);
            state.frames.entering(threads::current(), began_ms);
            Ok(())
        });
        let result = call();
        self.attempt(|watch| {
            let (ended, mut state, mut holds) = (Instant::now(), lock(&watch.state), false);
            let call = state.call(function, began, ended);
            outcome(result, &mut |wait| holds = state.frames.waited(call, wait));
            if result == vk::Result::SUCCESS {
                state.collect();
            }
            drop(state);
            if holds {
                watch.hold();
            }
            Ok(())
        });
        result
    }

    /// Sends the last records, and ends the threads that call the driver. It waits for no lock without
    /// a limit, since a signal handler or the driver may call `exit` on a thread that holds one.
    pub fn finish(&self) {
        let Some(watch) = &self.watch else { return };
        guard::even_if_off(|| {
            if watch.outlet.finish()
                && let Ok(windows) = watch.windows.try_lock()
            {
                let displays = windows.swapchains.iter().map(|own| own.display.try_lock());
                displays.flatten().for_each(|mut display| display.stop());
            }
            Ok(())
        });
    }

    /// Destroys all of the layer's objects. Returns whether it could.
    ///
    /// # Safety
    /// The program's work on the device has finished.
    pub unsafe fn release(&self) -> bool {
        let Some(watch) = &self.watch else {
            return true;
        };
        let released = guard::even_if_off(|| {
            let mut windows = std::mem::take(&mut *lock(&watch.windows));
            // The program knows nothing of the HUD's passes, and so has not waited for them.
            windows
                .overlay
                .iter_mut()
                .for_each(|own| own.release_images());
            drop(windows);
            // SAFETY: the caller's promise.
            unsafe { lock(&watch.state).release_timers() };
            let queues = self.queues.read().unwrap_or_else(PoisonError::into_inner);
            for queue in queues.iter() {
                *lock(&queue.scratch) = Scratch::default();
            }
            Ok(())
        });
        released.is_some()
    }
}
