//! Asks for a swapchain's display times, with ids of the layer's or with the program's own.

use crate::below::Below;
use crate::chain::{self, items};
use crate::device::Queue;
use crate::guard::{self, Result};
use crate::threads;
use ash::vk;
use inflight_core::timing::{DisplayTimeSource, FrameId, PresentMode};
use inflight_vulkan::extensions::{PresentId2KHR, SWAPCHAIN_CREATE_PRESENT_ID_2_KHR};
use inflight_vulkan::{DisplaySources, DisplayTimes, DisplayWatcher, Features, lock};

/// How often to wait for a thread that is stuck in the driver, before its swapchain goes even so.
const TRIES_TO_STOP: u32 = 100;
const STOP_PAUSE: std::time::Duration = std::time::Duration::from_millis(20);

pub struct Display {
    sources: DisplaySources,
    /// The one that the swapchain was made with.
    mode: PresentMode,
    /// Whether the program has switched to a mode in which the source's answers would be wrong.
    is_suspended: bool,
    /// Made at the first present, when nothing else may use the swapchain.
    watcher: Option<DisplayWatcher>,
    is_stopped: bool,
}

impl Display {
    /// # Safety
    /// `info` is a valid create info for the device.
    pub unsafe fn new(below: &Below, info: &vk::SwapchainCreateInfoKHR, mode: PresentMode) -> Self {
        let gives_id2 =
            !below.shares_present_ids || info.flags.contains(SWAPCHAIN_CREATE_PRESENT_ID_2_KHR);
        let features = Features {
            present_wait2: below.features.present_wait2 && gives_id2,
            ..below.features
        };
        let (instance, feedback) = (
            &below.instance,
            lock(&below.instance.feedback).get(&info.surface).cloned(),
        );
        Self {
            // SAFETY: the caller's promise, and these features are enabled.
            sources: unsafe {
                DisplaySources::query(
                    (&instance.entry, &instance.raw),
                    (below.physical_device, features),
                    info.surface,
                    feedback,
                )
            },
            mode,
            is_suspended: false,
            watcher: None,
            is_stopped: false,
        }
    }

    pub fn source(&self) -> Option<DisplayTimeSource> {
        self.sources.best(self.mode).filter(|_| !self.is_suspended)
    }

    pub fn switch_to(&mut self, mode: PresentMode) {
        self.is_suspended = self.sources.best(mode) != self.sources.best(self.mode);
    }

    /// What the swapchain has to be made with.
    pub fn flags(&self) -> vk::SwapchainCreateFlagsKHR {
        self.sources.swapchain_flags(self.mode)
    }

    /// Begins to watch if it has not, and returns the times.
    ///
    /// # Safety
    /// The program is presenting this swapchain, which was made with [`Self::flags`].
    pub unsafe fn watch(
        &mut self,
        below: &Below,
        queue: &Queue,
        swapchain: vk::SwapchainKHR,
        images: usize,
    ) -> Result<Option<DisplayTimes>> {
        if self.watcher.is_none() && !self.is_stopped && self.source().is_some() {
            // SAFETY: the caller's promise, and it is stopped before the swapchain is retired or destroyed.
            self.watcher = threads::without_signals(|| unsafe {
                DisplayWatcher::new(
                    &below.context(queue),
                    &self.sources,
                    swapchain,
                    (self.mode, images),
                )
            })?;
        }
        Ok(self.watcher.as_ref().map(|watcher| watcher.times.clone()))
    }

    /// Makes the present through `call`, and returns its result. `None` if it cannot be timed, and
    /// has not been made.
    ///
    /// # Safety
    /// `info` is a valid present of this swapchain.
    pub unsafe fn present(
        &mut self,
        below: &Below,
        frame: FrameId,
        info: vk::PresentInfoKHR,
        call: impl FnOnce(&vk::PresentInfoKHR) -> vk::Result,
    ) -> Option<vk::Result> {
        let watcher = self
            .watcher
            .as_mut()
            .filter(|_| info.swapchain_count == 1 && !self.is_suspended)?;
        // SAFETY: the caller's promise.
        let own_id = unsafe {
            match watcher.times.source() {
                _ if !below.shares_present_ids => None,
                DisplayTimeSource::PresentWait => {
                    let ids = chain::find::<vk::PresentIdKHR>(info.p_next)?;
                    Some(*items(ids.p_present_ids, 1).first().filter(|&&id| id > 0)?)
                }
                DisplayTimeSource::PresentWait2 => {
                    let ids = chain::find::<PresentId2KHR>(info.p_next)?;
                    Some(*items(ids.p_present_ids, 1).first().filter(|&&id| id > 0)?)
                }
                _ => None,
            }
        };
        let mut result = None;
        let present = |info: &vk::PresentInfoKHR| match *result.insert(call(info)) {
            vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR => Ok(false),
            error => Err(error),
        };
        // SAFETY: the program has enabled none of the structures that the watcher adds.
        guard::attempt(|| Ok(unsafe { watcher.present_as(own_id, frame, info, present) }));
        result
    }

    /// It comes before the swapchain is retired or destroyed.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        if let Some(mut watcher) = self.watcher.take() {
            for _ in (0..TRIES_TO_STOP).take_while(|_| !watcher.stop()) {
                std::thread::sleep(STOP_PAUSE);
            }
        }
    }
}
