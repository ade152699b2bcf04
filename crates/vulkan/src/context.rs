//! The caller's device and queue, as the ring sees them.

use super::error::{During, Error};
use super::owned::Owned;
use super::waiting::until_hung;
use crate::features::has_function;
use crate::{DeviceInfo, Features, lock};
use ash::vk;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

/// What [`Context::new`] needs to know.
pub struct ContextDesc<'a> {
    /// The loader.
    pub entry: &'a ash::Entry,
    /// The instance.
    pub instance: &'a ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The device.
    pub device: &'a ash::Device,
    /// The family of `queue`.
    pub queue_family: u32,
    /// The queue for submits, and for presents unless a swapchain is given another.
    pub queue: vk::Queue,
    /// What is enabled on `device`.
    pub features: Features,
    /// Dropped after everything that was made from the context. If it destroys the device, the
    /// device cannot go too early.
    pub owner: Option<Box<dyn Send + Sync>>,
}

/// A device and one of its queues. Clones share them.
#[derive(Clone)]
pub struct Context(Arc<Shared>, Arc<LockedQueue>);

struct LockedQueue {
    family: u32,
    /// Only for comparing. Whoever uses the queue takes it from `raw`.
    handle: vk::Queue,
    raw: Mutex<vk::Queue>,
}

impl LockedQueue {
    fn new(family: u32, raw: vk::Queue) -> Arc<Self> {
        Arc::new(Self {
            family,
            handle: raw,
            raw: Mutex::new(raw),
        })
    }
}

/// It recurses because a list of the guards would allocate.
fn while_locked<R>(queues: &[Arc<LockedQueue>], work: impl FnOnce() -> R) -> R {
    match queues {
        [] => work(),
        [first, rest @ ..] => {
            let _locked = lock(&first.raw);
            while_locked(rest, work)
        }
    }
}

struct Shared {
    instance: ash::Instance,
    physical_device: vk::PhysicalDevice,
    device: ash::Device,
    /// Those of all its contexts.
    queues: Mutex<Vec<Arc<LockedQueue>>>,
    features: Features,
    hung: AtomicBool,
    quitting: OnceLock<fn() -> bool>,
    longest_wait: Mutex<Duration>,
    _owner: Option<Box<dyn Send + Sync>>,
    /// After the owner, which calls into the loader that this keeps loaded.
    entry: ash::Entry,
}

impl Context {
    /// Wraps the caller's device. If a feature is declared but not enabled, making a ring fails
    /// with [`Error::NotEnabled`].
    ///
    /// # Safety
    /// The handles belong together and outlive the context and everything made from it. The
    /// features of the declared extensions are enabled. No other thread uses the queue while a ring or a swapchain
    /// does, nor any queue that is in no context during [`super::FrameRing::wait_idle`].
    pub unsafe fn new(desc: ContextDesc<'_>) -> Self {
        let queue = LockedQueue::new(desc.queue_family, desc.queue);
        Self(
            Arc::new(Shared {
                queues: Mutex::new(vec![queue.clone()]),
                entry: desc.entry.clone(),
                instance: desc.instance.clone(),
                physical_device: desc.physical_device,
                device: desc.device.clone(),
                features: desc.features,
                hung: AtomicBool::new(false),
                quitting: OnceLock::new(),
                longest_wait: Mutex::default(),
                _owner: desc.owner,
            }),
            queue,
        )
    }

    /// The same device with another of its queues, for a ring that works beside this one's.
    ///
    /// # Safety
    /// `queue` is the device's, of `family`, and is in no other context. The rest is as for [`Self::new`].
    pub unsafe fn with_queue(&self, family: u32, queue: vk::Queue) -> Self {
        let queue = LockedQueue::new(family, queue);
        lock(&self.0.queues).push(queue.clone());
        Self(self.0.clone(), queue)
    }

    /// Whether both submit to the same queue of the same device.
    pub fn same_queue(&self, other: &Self) -> bool {
        self.1.handle == other.1.handle
    }

    /// The device.
    pub fn device(&self) -> &ash::Device {
        &self.0.device
    }

    /// The features that were declared.
    pub fn features(&self) -> Features {
        self.0.features
    }

    /// The device's name, kind and driver, for a capture.
    pub fn device_info(&self) -> DeviceInfo {
        // SAFETY: the handles belong together.
        unsafe {
            DeviceInfo::query(
                self.instance(),
                self.physical_device(),
                self.has_vulkan_1_1(),
            )
        }
    }

    /// The longest side of an image that the device can draw to.
    pub fn largest_target(&self) -> u32 {
        let limits = self.properties().limits;
        (limits.max_image_dimension2_d)
            .min(limits.max_framebuffer_width)
            .min(limits.max_framebuffer_height)
    }

    /// Fails if a declared feature is not enabled. Calling its functions would abort the process.
    pub(super) fn verify_features(&self) -> Result<(), Error> {
        let (features, instance) = (self.features(), self.instance());
        // SAFETY: the handles belong together.
        let properties2 = unsafe {
            features.verify(instance, self.device())?;
            let name = c"vkGetPhysicalDeviceProperties2KHR".as_ptr();
            self.entry().get_instance_proc_addr(instance.handle(), name)
        };
        if features.calibrated_timestamps && properties2.is_none() && !self.has_vulkan_1_1() {
            return Err(Error::NotEnabled {
                feature: "calibrated_timestamps",
                needs: "Vulkan 1.1 or VK_KHR_get_physical_device_properties2 on the instance",
            });
        }
        Ok(())
    }

    pub(super) fn has_function(&self, name: &std::ffi::CStr) -> bool {
        // SAFETY: the handles belong together.
        unsafe { has_function(self.instance(), self.device(), name) }
    }

    /// A function of an extension that ash does not know.
    ///
    /// # Safety
    /// `F` is the type of its pointer.
    pub(super) unsafe fn function<F: Copy>(&self, name: &std::ffi::CStr) -> Result<F, Error> {
        // SAFETY: the handles belong together, and the caller vouches for the type.
        unsafe {
            let found =
                (self.instance()).get_device_proc_addr(self.device().handle(), name.as_ptr());
            let found = found.ok_or(Error::Unavailable("a function of an enabled extension"))?;
            Ok(std::mem::transmute_copy(&found))
        }
    }

    fn has_vulkan_1_1(&self) -> bool {
        self.has_function(c"vkTrimCommandPool")
    }

    /// Whether a wait for the GPU has timed out. It may then still be using anything, so nothing
    /// that was made from the context is destroyed any more: a leak is the lesser harm.
    pub fn is_hung(&self) -> bool {
        self.0.hung.load(Ordering::Relaxed)
    }

    /// Makes it count as [hung](Self::is_hung), for when a call on another thread never returns.
    /// Nothing more is submitted or waited for.
    pub fn abandon(&self) {
        self.0.hung.store(true, Ordering::Relaxed);
        std::mem::forget(self.clone());
    }

    /// While `quitting` says so, a pacer holds no frame back, and a wait for the GPU gives up after 1.2 s instead of 10 s, or
    /// after twice the longest wait so far if frames are that slow. Only the first call counts.
    pub fn hurry_when(&self, quitting: fn() -> bool) {
        self.0.quitting.get_or_init(|| quitting);
    }

    /// What the function that was given to [`Self::hurry_when`] says.
    pub fn is_hurried(&self) -> bool {
        self.0.quitting.get().is_some_and(|quitting| quitting())
    }

    /// The longest wait for the GPU that came to a good end.
    pub(super) fn longest_wait(&self) -> MutexGuard<'_, Duration> {
        lock(&self.0.longest_wait)
    }

    /// Fails once it counts as hung.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.is_hung() {
            false => Ok(()),
            true if self.is_hurried() => Err(Error::Hurried),
            true => Err(Error::Timeout),
        }
    }

    pub(super) fn entry(&self) -> &ash::Entry {
        &self.0.entry
    }

    pub(super) fn instance(&self) -> &ash::Instance {
        &self.0.instance
    }

    pub(super) fn physical_device(&self) -> vk::PhysicalDevice {
        self.0.physical_device
    }

    pub(super) fn queue_family(&self) -> u32 {
        self.1.family
    }

    pub(super) fn queue_properties(&self) -> vk::QueueFamilyProperties {
        // SAFETY: the physical device is the instance's.
        let families = unsafe {
            (self.instance()).get_physical_device_queue_family_properties(self.physical_device())
        };
        families
            .get(self.queue_family() as usize)
            .copied()
            .unwrap_or_default()
    }

    pub(super) fn properties(&self) -> vk::PhysicalDeviceProperties {
        // SAFETY: the physical device is the instance's.
        unsafe {
            self.instance()
                .get_physical_device_properties(self.physical_device())
        }
    }

    /// Whether the queue lacks graphics and compute, and with them most query commands.
    pub(super) fn only_transfers(&self) -> bool {
        let flags = self.queue_properties().queue_flags;
        !flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
    }

    /// Whether the "GPU" is threads on the CPU.
    pub(super) fn is_software(&self) -> bool {
        self.properties().device_type == vk::PhysicalDeviceType::CPU
    }

    /// Vulkan wants a queue used by one thread at a time.
    pub(super) fn queue(&self) -> Result<MutexGuard<'_, vk::Queue>, Error> {
        // A call that was left behind holds the lock for good.
        self.check()?;
        Ok(lock(&self.1.raw))
    }

    pub(super) fn device_wait_idle(&self) -> Result<(), Error> {
        self.check()?;
        // SAFETY: the contexts' queues are locked, and `new` makes the caller answer for any other.
        let idle = || unsafe { self.device().device_wait_idle() };
        while_locked(&lock(&self.0.queues), idle).during("vkDeviceWaitIdle")
    }

    pub(super) fn queue_wait_idle(&self) -> Result<(), Error> {
        // The idle call has no timeout, so a fence is waited for first. Its errors are ignored: after
        // a lack of memory the queue still has to be idled, and the idle call repeats any other.
        let fence = Owned::fence(self);
        if let Ok(fence) = &fence {
            // SAFETY: the queue is locked, and the new fence is kept until the queue is idle.
            let submitted = unsafe { self.device().queue_submit(*self.queue()?, &[], **fence) };
            let _ = submitted.map(|()| until_hung(self, |slice| fence.wait(slice)));
        }
        self.wait_drained_queue_idle()
    }

    /// It has no timeout, so wait for the queue's work first.
    pub(super) fn wait_drained_queue_idle(&self) -> Result<(), Error> {
        // SAFETY: the queue is locked for the length of the call.
        unsafe { self.device().queue_wait_idle(*self.queue()?) }.during("vkQueueWaitIdle")
    }
}
