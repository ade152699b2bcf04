//! The functions that the layer puts in the driver's place.
//!
//! Each makes the program's own call whatever else fails, and does the rest inside [`crate::guard::attempt`].
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "every function here is a Vulkan entry point or a part of one, and has its contract"
)]

mod device;
mod instance;
mod present;
mod submit;
mod surface;
mod waits;

pub use submit::Scratch;

use crate::device::{DEVICES, INSTANCES};
use crate::loader::{INTERFACE_VERSION, Negotiation};
use crate::offered::{ANTI_LAG_UPDATE, AntiLagData, Offered};
use ash::vk;
use inflight_vulkan::extensions::PFN_vkWaitForPresent2KHR;
use std::ffi::{CStr, c_char};

/// The device of a handle, or else a return with the given value. Without it, there is nothing to call.
macro_rules! device_of {
    ($handle:expr) => {
        $crate::hooks::device_of!($handle, or ash::vk::Result::ERROR_DEVICE_LOST)
    };
    ($handle:expr, or $failure:expr) => {
        match $crate::device::DEVICES.get($handle) {
            Some(device) => device,
            None => return $failure,
        }
    };
}
use device_of;

/// Picks the hook for a name, and checks each against its function's type.
macro_rules! hooks {
    ($name:expr, $($($function:literal)|+: $type:ty = $hook:expr,)*) => {
        match $name.to_bytes() {
            $($($function)|+ => Some(std::mem::transmute::<$type, unsafe extern "system" fn()>($hook)),)*
            _ => None,
        }
    };
}

unsafe fn instance_hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    hooks! { name,
        b"vkGetInstanceProcAddr": vk::PFN_vkGetInstanceProcAddr = get_instance_proc_addr,
        b"vkCreateInstance": vk::PFN_vkCreateInstance = instance::create,
        b"vkDestroyInstance": vk::PFN_vkDestroyInstance = instance::destroy,
        b"vkGetPhysicalDeviceFeatures2": vk::PFN_vkGetPhysicalDeviceFeatures2 = instance::get_features::<false>,
        b"vkGetPhysicalDeviceFeatures2KHR": vk::PFN_vkGetPhysicalDeviceFeatures2 = instance::get_features::<true>,
        b"vkCreateWaylandSurfaceKHR": vk::PFN_vkCreateWaylandSurfaceKHR = surface::create_wayland,
        b"vkDestroySurfaceKHR": vk::PFN_vkDestroySurfaceKHR = surface::destroy,
        b"vkCreateDevice": vk::PFN_vkCreateDevice = device::create,
    }
}

unsafe fn device_hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    hooks! { name,
        b"vkGetDeviceProcAddr": vk::PFN_vkGetDeviceProcAddr = get_device_proc_addr,
        b"vkDestroyDevice": vk::PFN_vkDestroyDevice = device::destroy,
        b"vkGetDeviceQueue": vk::PFN_vkGetDeviceQueue = device::get_queue,
        b"vkGetDeviceQueue2": vk::PFN_vkGetDeviceQueue2 = device::get_queue2,
        b"vkQueueSubmit": vk::PFN_vkQueueSubmit = submit::queue_submit,
        b"vkQueueSubmit2" | b"vkQueueSubmit2KHR": vk::PFN_vkQueueSubmit2 = submit::queue_submit2,
        b"vkWaitForFences": vk::PFN_vkWaitForFences = waits::wait_for_fences,
        b"vkGetFenceStatus": vk::PFN_vkGetFenceStatus = waits::get_fence_status,
        b"vkWaitSemaphores" | b"vkWaitSemaphoresKHR": vk::PFN_vkWaitSemaphores = waits::wait_semaphores,
        b"vkQueueWaitIdle": vk::PFN_vkQueueWaitIdle = waits::queue_wait_idle,
        b"vkDeviceWaitIdle": vk::PFN_vkDeviceWaitIdle = waits::device_wait_idle,
        b"vkGetQueryPoolResults": vk::PFN_vkGetQueryPoolResults = waits::get_query_pool_results,
        b"vkWaitForPresentKHR": vk::PFN_vkWaitForPresentKHR = waits::wait_for_present,
        b"vkWaitForPresent2KHR": PFN_vkWaitForPresent2KHR = waits::wait_for_present2,
        b"vkAcquireNextImageKHR": vk::PFN_vkAcquireNextImageKHR = waits::acquire,
        b"vkAcquireNextImage2KHR": vk::PFN_vkAcquireNextImage2KHR = waits::acquire2,
        b"vkCreateSwapchainKHR": vk::PFN_vkCreateSwapchainKHR = present::create_swapchain,
        b"vkDestroySwapchainKHR": vk::PFN_vkDestroySwapchainKHR = present::destroy_swapchain,
        b"vkQueuePresentKHR": vk::PFN_vkQueuePresentKHR = present::queue_present,
    }
}

/// A function that the layer has even where nothing below it does.
unsafe fn own_function(name: &CStr) -> vk::PFN_vkVoidFunction {
    type AntiLagUpdate = unsafe extern "system" fn(vk::Device, *const AntiLagData);
    (name == ANTI_LAG_UPDATE && Offered::all().any(|own| own == Offered::AntiLag)).then(|| {
        std::mem::transmute::<AntiLagUpdate, unsafe extern "system" fn()>(waits::anti_lag_update)
    })
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let own = CStr::from_ptr(name);
    let hook = instance_hook(own).or(device_hook(own));
    let Some(known) = INSTANCES.get(instance) else {
        return hook.or(own_function(own));
    };
    let below = (known.get_proc_addr)(instance, name);
    own_function(own).or(below.and(hook)).or(below)
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let own = CStr::from_ptr(name);
    let known = device_of!(device, or None);
    let below = (known.below.get_proc_addr)(device, name);
    // A function of an extension that is not enabled has to be null.
    let offered = own_function(own).filter(|_| known.below.has_anti_lag);
    offered.or(below.and(device_hook(own))).or(below)
}

/// What lies below, for the layer's own use: a core function is found under its extension's name too.
pub unsafe extern "system" fn device_proc_addr_below(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let below = &device_of!(device, or None).below;
    (below.get_proc_addr)(
        device,
        device::alias(&below.aliases, CStr::from_ptr(name)).as_ptr(),
    )
}

/// The layer's entry point, which its library exports.
///
/// # Safety
/// As for `vkNegotiateLoaderLayerInterfaceVersion`. The library is never unloaded, since it has
/// threads and handlers.
#[inline(never)]
pub unsafe fn negotiate(negotiation: *mut Negotiation) -> vk::Result {
    match negotiation.as_mut() {
        Some(offer) if offer.version >= INTERFACE_VERSION => {
            offer.version = INTERFACE_VERSION;
            offer.get_instance_proc_addr = Some(get_instance_proc_addr);
            offer.get_device_proc_addr = Some(get_device_proc_addr);
            offer.get_physical_device_proc_addr = None;
            vk::Result::SUCCESS
        }
        _ => vk::Result::ERROR_INITIALIZATION_FAILED,
    }
}

/// Many programs exit without destroying their device. Their last frames are sent from here, and the
/// layer's threads leave the driver before that is torn down.
extern "C" fn at_exit() {
    if !crate::guard::is_forked() {
        DEVICES.all().iter().for_each(|device| device.finish());
    }
    crate::guard::turn_off_silently();
}
