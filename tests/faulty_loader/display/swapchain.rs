//! Swapchains: their images, their threads, and who may use them.

use super::adapter::{self, Device};
use super::flips::Flips;
use super::options::Block;
use super::time::{Watched, sleep_until};
use super::{new_handle, require, semaphores, surface};
use crate::adapter::list;
use crate::chain::chained;
use crate::state::has;
use crate::{Hook, driver, hooks, lock};
use ash::prelude::VkResult;
use ash::vk::{self, Handle as _};
use inflight_vulkan::extensions as ext;
use std::collections::BTreeMap;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

#[derive(Default)]
pub struct Image {
    handle: vk::Image,
    memory: vk::DeviceMemory,
    /// Signals when the GPU has finished the image's latest present.
    pub drawn: vk::Fence,
}

pub struct Swapchain {
    pub handle: vk::SwapchainKHR,
    pub device: Device,
    pub surface: vk::SurfaceKHR,
    pub mode: vk::PresentModeKHR,
    pub flags: vk::SwapchainCreateFlagsKHR,
    pub block: Block,
    pub images: Vec<Image>,
    /// Under [`Block::Gpu`], a timeline whose value is the present on the screen.
    pub on_screen: vk::Semaphore,
    pub flips: Watched<Flips>,
    /// The present waits in progress.
    pub waits: AtomicU32,
    retired: AtomicBool,
    in_use: AtomicBool,
    watcher: Mutex<Option<Watcher>>,
}

/// The thread that waits for each present's fence.
struct Watcher {
    presents: Sender<(u64, vk::Fence)>,
    thread: JoinHandle<()>,
}

static SWAPCHAINS: Mutex<BTreeMap<vk::SwapchainKHR, Arc<Swapchain>>> = Mutex::new(BTreeMap::new());

pub fn find(handle: vk::SwapchainKHR) -> Option<Arc<Swapchain>> {
    lock(&SWAPCHAINS).get(&handle).cloned()
}

pub fn get(handle: vk::SwapchainKHR) -> Arc<Swapchain> {
    find(handle).expect("a swapchain that has not been destroyed")
}

pub fn any(wanted: impl Fn(&Swapchain) -> bool) -> bool {
    lock(&SWAPCHAINS).values().any(|one| wanted(one))
}

/// A swapchain during a call that the program has to synchronize.
pub struct Exclusive(pub Arc<Swapchain>);

impl Exclusive {
    pub fn new(handle: vk::SwapchainKHR) -> Self {
        let swapchain = get(handle);
        let alone = !swapchain.in_use.swap(true, SeqCst);
        require(alone, "two threads used a swapchain at once");
        Self(swapchain)
    }

    /// For a call that a retired swapchain does not take.
    pub fn current(handle: vk::SwapchainKHR) -> Self {
        let swapchain = Self::new(handle);
        swapchain.require_current();
        swapchain
    }
}

impl std::ops::Deref for Exclusive {
    type Target = Swapchain;

    fn deref(&self) -> &Swapchain {
        &self.0
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        self.in_use.store(false, SeqCst);
    }
}

impl Swapchain {
    pub fn require_current(&self) {
        require(!self.retired.load(SeqCst), "a retired swapchain was used");
    }

    /// Has `present` shown once `drawn` signals.
    pub fn watch(&self, present: u64, drawn: vk::Fence) {
        let watcher = lock(&self.watcher);
        let sent = watcher
            .as_ref()
            .map(|it| it.presents.send((present, drawn)));
        assert!(sent.is_some_and(|sent| sent.is_ok()), "the watcher died");
    }

    unsafe fn show_each(&self, presents: Receiver<(u64, vk::Fence)>) {
        let (device, timeline) = (self.device.handle, self.on_screen);
        // Its own thread, since the frame that this one waits for may be waiting for the signal.
        let signaller = (self.block == Block::Gpu).then(|| {
            let (refreshes, due) = channel();
            let signal_each = move || {
                for (present, at) in due {
                    sleep_until(at);
                    semaphores::signal_shown(device, timeline, present);
                }
            };
            (refreshes, std::thread::spawn(signal_each))
        });
        for (present, drawn) in presents {
            let _ = driver!(PFN_vkWaitForFences)(device, 1, &drawn, vk::TRUE, u64::MAX);
            let at = (self.flips).change(|flips| flips.finish(self.handle, self.mode, present));
            let _ = signaller.as_ref().map(|(to, _)| to.send((present, at)));
        }
        if let Some((refreshes, thread)) = signaller {
            drop(refreshes);
            let _ = thread.join();
        }
    }

    unsafe fn make_objects(&mut self, info: &vk::SwapchainCreateInfoKHR) -> VkResult<()> {
        let device = self.device.handle;
        let mut image_info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage);
        // The driver has only the first of the families that `queues` shows.
        if !has("queues") {
            image_info.sharing_mode = info.image_sharing_mode;
            image_info.queue_family_index_count = info.queue_family_index_count;
            image_info.p_queue_family_indices = info.p_queue_family_indices;
        }
        let mut views = chained::<vk::ImageFormatListCreateInfo>(info.p_next).copied();
        if let Some(views) = &mut views {
            views.p_next = null();
            image_info = image_info.push_next(views);
        }
        if (info.flags).contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT) {
            image_info.flags = vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        driver!(PFN_vkGetPhysicalDeviceMemoryProperties)(self.device.physical, &mut memory);
        for image in &mut self.images {
            driver!(PFN_vkCreateImage)(device, &image_info, null(), &mut image.handle).result()?;
            let mut needs = vk::MemoryRequirements::default();
            driver!(PFN_vkGetImageMemoryRequirements)(device, image.handle, &mut needs);
            let kind = (0..).zip(memory.memory_types_as_slice()).find(|(n, kind)| {
                let local = vk::MemoryPropertyFlags::DEVICE_LOCAL;
                needs.memory_type_bits >> n & 1 != 0 && kind.property_flags.contains(local)
            });
            let allocation = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(kind.expect("every image can be device-local").0);
            driver!(PFN_vkAllocateMemory)(device, &allocation, null(), &mut image.memory)
                .result()?;
            driver!(PFN_vkBindImageMemory)(device, image.handle, image.memory, 0).result()?;
            driver!(PFN_vkCreateFence)(device, &Default::default(), null(), &mut image.drawn)
                .result()?;
        }
        if self.block == Block::Gpu {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            driver!(PFN_vkCreateSemaphore)(device, &info, null(), &mut self.on_screen).result()?;
        }
        Ok(())
    }

    unsafe fn destroy_objects(&self) {
        let device = self.device.handle;
        for image in &self.images {
            driver!(PFN_vkDestroyFence)(device, image.drawn, null());
            driver!(PFN_vkDestroyImage)(device, image.handle, null());
            driver!(PFN_vkFreeMemory)(device, image.memory, null());
        }
        driver!(PFN_vkDestroySemaphore)(device, self.on_screen, null());
    }
}

unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    _: *const vk::AllocationCallbacks,
    handle: *mut vk::SwapchainKHR,
) -> vk::Result {
    let (info, device, mut latest_shown) = (&*info, adapter::device(device), 0);
    if !info.old_swapchain.is_null() {
        let old = Exclusive::current(info.old_swapchain);
        old.retired.store(true, SeqCst);
        latest_shown = old.flips.lock().latest_shown;
    }
    if any(|other| other.surface == info.surface && !other.retired.load(SeqCst)) {
        return vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR;
    }
    if !surface::allows(device.physical, info) {
        require(false, "a swapchain asks for what its surface lacks");
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    for (flag, enabled) in [
        (ext::SWAPCHAIN_CREATE_PRESENT_ID_2_KHR, device.present_id2),
        (
            ext::SWAPCHAIN_CREATE_PRESENT_WAIT_2_KHR,
            device.present_wait2,
        ),
        (
            ext::SWAPCHAIN_CREATE_PRESENT_TIMING_EXT,
            device.present_timing,
        ),
    ] {
        let allowed = enabled || !info.flags.contains(flag);
        require(allowed, "a swapchain's flag lacks its feature");
    }
    let queues = [vk::PresentModeKHR::FIFO, vk::PresentModeKHR::FIFO_RELAXED];
    let mut swapchain = Swapchain {
        handle: new_handle(),
        device,
        surface: info.surface,
        mode: info.present_mode,
        flags: info.flags,
        block: if queues.contains(&info.present_mode) {
            device.block
        } else {
            Block::Acquire
        },
        images: (0..info.min_image_count)
            .map(|_| Image::default())
            .collect(),
        on_screen: vk::Semaphore::null(),
        flips: Watched::new(Flips::new(info.min_image_count, latest_shown)),
        waits: AtomicU32::new(0),
        retired: AtomicBool::new(false),
        in_use: AtomicBool::new(false),
        watcher: Mutex::new(None),
    };
    if let Err(result) = swapchain.make_objects(info) {
        swapchain.destroy_objects();
        return result;
    }
    let (swapchain, (presents, presented)) = (Arc::new(swapchain), channel());
    let watched = swapchain.clone();
    let thread = std::thread::spawn(move || watched.show_each(presented));
    *lock(&swapchain.watcher) = Some(Watcher { presents, thread });
    *handle = swapchain.handle;
    lock(&SWAPCHAINS).insert(*handle, swapchain);
    vk::Result::SUCCESS
}

unsafe extern "system" fn destroy(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    _: *const vk::AllocationCallbacks,
) {
    if handle.is_null() {
        return;
    }
    let swapchain = Exclusive::new(handle);
    let unawaited = swapchain.waits.load(SeqCst) == 0;
    require(unawaited, "a swapchain was destroyed under a present wait");
    lock(&SWAPCHAINS).remove(&handle);
    if let Some(Watcher { presents, thread }) = lock(&swapchain.watcher).take() {
        drop(presents);
        let _ = thread.join();
    }
    swapchain.destroy_objects();
}

unsafe extern "system" fn images(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    let all: Vec<_> = get(handle).images.iter().map(|it| it.handle).collect();
    list(&all, count, out)
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkCreateSwapchainKHR: create,
        PFN_vkDestroySwapchainKHR: destroy,
        PFN_vkGetSwapchainImagesKHR: images,
    )
}
