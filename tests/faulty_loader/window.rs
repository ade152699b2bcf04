//! Surfaces and swapchains.

use crate::chain::chained;
use crate::objects::{gone, made};
use crate::plan::Fault;
use crate::state::{has, state, strike};
use crate::{Hook, adapter, display, hooks, items, lock, next, queue, real};
use ash::vk::{self, Handle as _};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::ptr::null;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const SURFACE_LOST: vk::Result = vk::Result::ERROR_SURFACE_LOST_KHR;
const OUT_OF_DATE: vk::Result = vk::Result::ERROR_OUT_OF_DATE_KHR;
pub const SURFACE_MAKERS: [&str; 3] = [
    "vkCreateXlibSurfaceKHR",
    "vkCreateXcbSurfaceKHR",
    "vkCreateWaylandSurfaceKHR",
];

#[derive(Default)]
struct Swapchain {
    surface: vk::SurfaceKHR,
    /// Suboptimal or out of date, once the plan has made it so.
    stale: Option<vk::Result>,
    /// The images that `shuffle` has acquired and not yet handed on.
    spare: Vec<u32>,
}

/// Those that are not retired.
static SWAPCHAINS: Mutex<BTreeMap<vk::SwapchainKHR, Swapchain>> = Mutex::new(BTreeMap::new());
static LOST: Mutex<BTreeSet<vk::SurfaceKHR>> = Mutex::new(BTreeSet::new());

/// A number below `limit`, by chance.
pub fn draw(limit: usize) -> usize {
    static DRAWS: AtomicU32 = AtomicU32::new(1);
    let count = DRAWS.fetch_add(1, Relaxed);
    (count.wrapping_pow(2).wrapping_mul(0x9e37_79b9) >> 16) as usize % limit
}

/// The fault of a call on `surface`.
fn strike_surface(call: &'static str, surface: vk::SurfaceKHR) -> Option<Fault> {
    let (fault, lost) = (strike(call), Some(Fault::Returns(SURFACE_LOST)));
    lock(&LOST).extend((fault == lost).then_some(surface));
    lost.filter(|_| lock(&LOST).contains(&surface)).or(fault)
}

/// The fault of an acquire or a present.
fn strike_swapchain(call: &'static str, swapchain: vk::SwapchainKHR) -> Option<Fault> {
    let surface = lock(&SWAPCHAINS).get(&swapchain).map(|known| known.surface);
    let fault = strike_surface(call, surface.unwrap_or_default());
    if queue::is_lost() {
        return Some(Fault::Returns(vk::Result::ERROR_DEVICE_LOST));
    }
    let mut swapchains = lock(&SWAPCHAINS);
    let Some(known) = swapchains.get_mut(&swapchain) else {
        return fault;
    };
    if let Some(Fault::Returns(result @ (OUT_OF_DATE | vk::Result::SUBOPTIMAL_KHR))) = fault {
        known.stale = Some(result);
    }
    fault.or(known.stale.map(Fault::Returns))
}

fn on_surface(
    call: &'static str,
    surface: vk::SurfaceKHR,
    real: impl FnOnce(Option<Fault>) -> vk::Result,
) -> vk::Result {
    match strike_surface(call, surface) {
        Some(Fault::Returns(result)) => result,
        fault => real(fault),
    }
}

unsafe extern "system" fn create_surface<const SYSTEM: usize>(
    instance: vk::Instance,
    info: *const c_void,
    callbacks: *const c_void,
    surface: *mut vk::SurfaceKHR,
) -> vk::Result {
    type Create = unsafe extern "system" fn(
        vk::Instance,
        *const c_void,
        *const c_void,
        *mut vk::SurfaceKHR,
    ) -> vk::Result;
    let name = SURFACE_MAKERS[SYSTEM];
    let create = || real::<Create>(name)(instance, info, callbacks, surface);
    made("Surface", 1, crate::state::attempt(name, create))
}

unsafe extern "system" fn destroy_surface(
    instance: vk::Instance,
    surface: vk::SurfaceKHR,
    callbacks: *const vk::AllocationCallbacks,
) {
    lock(&LOST).remove(&surface);
    gone("Surface", surface);
    next!(PFN_vkDestroySurfaceKHR)(instance, surface, callbacks);
}

unsafe extern "system" fn capabilities(
    physical: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    let call = "vkGetPhysicalDeviceSurfaceCapabilitiesKHR";
    on_surface(call, surface, |fault| {
        let result = next!(PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR)(physical, surface, out);
        if fault == Some(Fault::NoArea) {
            let out = &mut *out;
            out.current_extent = vk::Extent2D::default().width(64);
            (out.min_image_extent, out.max_image_extent) = (out.current_extent, out.current_extent);
        }
        result
    })
}

unsafe extern "system" fn formats(
    physical: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    on_surface("vkGetPhysicalDeviceSurfaceFormatsKHR", surface, |_| {
        next!(PFN_vkGetPhysicalDeviceSurfaceFormatsKHR)(physical, surface, count, out)
    })
}

unsafe extern "system" fn create_swapchain(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    callbacks: *const vk::AllocationCallbacks,
    swapchain: *mut vk::SwapchainKHR,
) -> vk::Result {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let mut info = *info;
    if has("vary-images") {
        info.min_image_count += MADE.fetch_add(1, Relaxed) % 3;
        if display::is_on() {
            info.min_image_count = info.min_image_count.min(display::MOST_IMAGES);
        }
    }
    let mut fault = strike_surface("vkCreateSwapchainKHR", info.surface);
    if adapter::lacks_a_screen(device) {
        fault = Some(Fault::Returns(vk::Result::ERROR_INITIALIZATION_FAILED));
        state().fired += 1;
    }
    lock(&SWAPCHAINS).remove(&info.old_swapchain);
    // Also for one that is to fail, since that retires the old swapchain too.
    let result = next!(PFN_vkCreateSwapchainKHR)(device, &info, callbacks, swapchain);
    match fault {
        _ if result != vk::Result::SUCCESS => result,
        Some(Fault::Returns(failure)) => {
            next!(PFN_vkDestroySwapchainKHR)(device, swapchain.replace(Default::default()), null());
            failure
        }
        _ => {
            let known = Swapchain {
                surface: info.surface,
                ..Swapchain::default()
            };
            lock(&SWAPCHAINS).insert(*swapchain, known);
            made("Swapchain", 1, result)
        }
    }
}

unsafe extern "system" fn destroy_swapchain(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    callbacks: *const vk::AllocationCallbacks,
) {
    lock(&SWAPCHAINS).remove(&swapchain);
    gone("Swapchain", swapchain);
    next!(PFN_vkDestroySwapchainKHR)(device, swapchain, callbacks);
}

unsafe extern "system" fn images(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    crate::state::attempt("vkGetSwapchainImagesKHR", || {
        next!(PFN_vkGetSwapchainImagesKHR)(device, swapchain, count, out)
    })
}

/// Takes every image that is free, and hands on one of them by chance.
unsafe fn acquire_any(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    (timeout, semaphore): (u64, vk::Semaphore),
    index: *mut u32,
) -> vk::Result {
    let mut swapchains = lock(&SWAPCHAINS);
    let spare = &mut swapchains.entry(swapchain).or_default().spare;
    let mut fence = vk::Fence::null();
    let _ = next!(PFN_vkCreateFence)(device, &Default::default(), null(), &mut fence);
    let refusal = loop {
        let (timeout, none) = (timeout * u64::from(spare.is_empty()), vk::Semaphore::null());
        match next!(PFN_vkAcquireNextImageKHR)(device, swapchain, timeout, none, fence, index) {
            vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR => spare.push(*index),
            refusal => break refusal,
        }
        let _ = next!(PFN_vkWaitForFences)(device, 1, &fence, vk::TRUE, u64::MAX);
        let _ = next!(PFN_vkResetFences)(device, 1, &fence);
    };
    next!(PFN_vkDestroyFence)(device, fence, null());
    if spare.is_empty() || refusal.as_raw() < 0 {
        return refusal;
    }
    *index = spare.swap_remove(draw(spare.len()));
    state().fired += u64::from(!spare.is_empty());
    let (mut queue, _turn) = (vk::Queue::null(), queue::turn());
    next!(PFN_vkGetDeviceQueue)(device, 0, 0, &mut queue);
    let signal = vk::SubmitInfo::default().signal_semaphores(std::slice::from_ref(&semaphore));
    next!(PFN_vkQueueSubmit)(queue, 1, &signal, vk::Fence::null())
}

unsafe extern "system" fn acquire(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    let success = match strike_swapchain("vkAcquireNextImageKHR", swapchain) {
        Some(Fault::Returns(vk::Result::SUBOPTIMAL_KHR)) => vk::Result::SUBOPTIMAL_KHR,
        Some(Fault::Returns(vk::Result::TIMEOUT)) => return queue::time_out(timeout),
        Some(Fault::Returns(result)) => return result,
        _ => vk::Result::SUCCESS,
    };
    let result = if has("shuffle") && fence.is_null() && !display::is_on() {
        acquire_any(device, swapchain, (timeout, semaphore), index)
    } else {
        next!(PFN_vkAcquireNextImageKHR)(device, swapchain, timeout, semaphore, fence, index)
    };
    result.result().err().unwrap_or(success)
}

unsafe extern "system" fn acquire2(
    device: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR,
    index: *mut u32,
) -> vk::Result {
    let it = &*info;
    acquire(
        device,
        it.swapchain,
        it.timeout,
        it.semaphore,
        it.fence,
        index,
    )
}

unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    let info = *info;
    let fault = strike_swapchain("vkQueuePresentKHR", *info.p_swapchains);
    let success = match fault {
        // These still wait for the semaphore and give the image back.
        Some(Fault::Returns(
            result @ (vk::Result::SUBOPTIMAL_KHR | OUT_OF_DATE | SURFACE_LOST),
        )) => result,
        Some(Fault::Returns(result)) => return result,
        _ => vk::Result::SUCCESS,
    };
    let fences = chained::<vk::SwapchainPresentFenceInfoEXT>(info.p_next);
    let turn = queue::turn();
    if queue::is_lost() {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    let result = next!(PFN_vkQueuePresentKHR)(queue, &info);
    drop(turn);
    if let Some(fences) = fences.filter(|_| fault == Some(Fault::Silent) || success == OUT_OF_DATE)
    {
        queue::silence(*fences.p_fences);
    }
    for &swapchain in items(info.p_swapchains, info.swapchain_count) {
        display::await_free_image(swapchain);
    }
    result.result().err().unwrap_or(success)
}

pub fn hook(name: &str) -> Option<Hook> {
    let makers = [
        create_surface::<0> as Hook,
        create_surface::<1> as Hook,
        create_surface::<2> as Hook,
    ];
    let maker = SURFACE_MAKERS.iter().position(|known| *known == name);
    maker.map(|system| makers[system]).or(hooks!(name,
        PFN_vkDestroySurfaceKHR: destroy_surface,
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR: capabilities,
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR: formats,
        PFN_vkCreateSwapchainKHR: create_swapchain,
        PFN_vkDestroySwapchainKHR: destroy_swapchain,
        PFN_vkGetSwapchainImagesKHR: images,
        PFN_vkAcquireNextImageKHR: acquire,
        PFN_vkAcquireNextImage2KHR: acquire2,
        PFN_vkQueuePresentKHR: present,
    ))
}
