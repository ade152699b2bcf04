//! The instance and the device, and what the device claims to be and to have.

use crate::chain::chained;
use crate::objects::{gone, made};
use crate::state::{attempt, has, quirk};
use crate::{Hook, INSTANCE, hooks, lock, next};
use ash::khr;
use ash::prelude::VkResult;
use ash::vk::{self, Handle as _};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

static PHYSICAL: Mutex<BTreeMap<vk::Device, vk::PhysicalDevice>> = Mutex::new(BTreeMap::new());

/// Whether `hybrid` makes it the discrete GPU, which has no way to the screen.
unsafe fn is_discrete(physical: vk::PhysicalDevice) -> bool {
    let instance = vk::Instance::from_raw(INSTANCE.load(Ordering::Relaxed));
    let mut first = vk::PhysicalDevice::null();
    let _ = next!(PFN_vkEnumeratePhysicalDevices)(instance, &mut 1, &mut first);
    physical == first
}

pub unsafe fn lacks_a_screen(device: vk::Device) -> bool {
    has("hybrid") && is_discrete(lock(&PHYSICAL)[&device])
}

fn is_hidden(name: &CStr) -> bool {
    quirk("without").is_some_and(|names| names.split(',').any(|one| name.to_str() == Ok(one)))
}

/// Answers one of Vulkan's calls that are made twice: for the count, then for the items.
pub unsafe fn list<T: Copy>(items: &[T], count: *mut u32, out: *mut T) -> vk::Result {
    if out.is_null() {
        *count = items.len() as u32;
    } else {
        *count = (*count).min(items.len() as u32);
        out.copy_from(items.as_ptr(), *count as usize);
    }
    if (*count as usize) < items.len() {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    }
}

pub fn all_extensions(
    ask: impl FnOnce(*mut u32, *mut vk::ExtensionProperties) -> vk::Result,
) -> VkResult<Vec<vk::ExtensionProperties>> {
    let (mut all, mut found) = (vec![vk::ExtensionProperties::default(); 1024], 1024);
    ask(&mut found, all.as_mut_ptr()).result()?;
    all.truncate(found as usize);
    Ok(all)
}

unsafe fn list_extensions(
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
    ask: impl FnOnce(*mut u32, *mut vk::ExtensionProperties) -> vk::Result,
) -> vk::Result {
    let mut all = match all_extensions(ask) {
        Ok(all) => all,
        Err(result) => return result,
    };
    all.retain(|one| !one.extension_name_as_c_str().is_ok_and(is_hidden));
    list(&all, count, out)
}

unsafe extern "system" fn instance_extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(count, out, |count, out| {
        next!(PFN_vkEnumerateInstanceExtensionProperties)(layer, count, out)
    })
}

unsafe extern "system" fn device_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(count, out, |count, out| {
        attempt("vkEnumerateDeviceExtensionProperties", || {
            next!(PFN_vkEnumerateDeviceExtensionProperties)(physical, layer, count, out)
        })
    })
}

pub unsafe fn names<'a>(
    pointers: *const *const c_char,
    count: u32,
) -> impl Iterator<Item = &'a CStr> {
    (0..count as usize).map(move |index| CStr::from_ptr(*pointers.add(index)))
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    callbacks: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    let asked = &*info;
    if names(
        asked.pp_enabled_extension_names,
        asked.enabled_extension_count,
    )
    .any(is_hidden)
    {
        return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
    }
    let result = attempt("vkCreateInstance", || {
        next!(PFN_vkCreateInstance)(info, callbacks, instance)
    });
    if result == vk::Result::SUCCESS {
        INSTANCE.store((*instance).as_raw(), Ordering::Relaxed);
    }
    made("Instance", 1, result)
}

unsafe extern "system" fn destroy_instance(
    instance: vk::Instance,
    callbacks: *const vk::AllocationCallbacks,
) {
    gone("Instance", instance);
    next!(PFN_vkDestroyInstance)(instance, callbacks);
}

unsafe extern "system" fn properties(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties,
) {
    next!(PFN_vkGetPhysicalDeviceProperties)(physical, properties);
    if has("hybrid") && !is_discrete(physical) {
        (*properties).device_type = vk::PhysicalDeviceType::INTEGRATED_GPU;
    } else if has("hardware") || has("hybrid") {
        (*properties).device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
}

unsafe extern "system" fn features(
    physical: vk::PhysicalDevice,
    features: *mut vk::PhysicalDeviceFeatures2,
) {
    next!(PFN_vkGetPhysicalDeviceFeatures2)(physical, features);
    let chain = (*features).p_next;
    if let Some(timeline) = chained::<vk::PhysicalDeviceTimelineSemaphoreFeatures>(chain)
        && is_hidden(khr::timeline_semaphore::NAME)
    {
        timeline.timeline_semaphore = vk::FALSE;
    }
}

unsafe extern "system" fn families(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    let (mut all, mut found) = (vec![vk::QueueFamilyProperties::default(); 32], 32);
    next!(PFN_vkGetPhysicalDeviceQueueFamilyProperties)(physical, &mut found, all.as_mut_ptr());
    all.truncate(found as usize);
    if has("queues") {
        let copies = vk::QueueFlags::TRANSFER;
        all = vec![
            all[0].queue_count(1),
            all[0]
                .queue_flags(copies | vk::QueueFlags::COMPUTE)
                .queue_count(1),
            all[0].queue_flags(copies).queue_count(2),
        ];
    }
    for family in &mut all {
        family.timestamp_valid_bits = crate::clock::valid_bits(family.timestamp_valid_bits);
    }
    let _ = list(&all, count, out);
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    callbacks: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    let mut info = *info;
    let mut asked = names(
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    );
    if asked.any(is_hidden) {
        return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
    }
    let one_queue = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    if has("queues") {
        info = info.queue_create_infos(&one_queue);
    }
    let result = attempt("vkCreateDevice", || {
        next!(PFN_vkCreateDevice)(physical, &info, callbacks, device)
    });
    if result == vk::Result::SUCCESS {
        crate::queue::opened(*device);
        lock(&PHYSICAL).insert(*device, physical);
    }
    made("Device", 1, result)
}

unsafe extern "system" fn destroy_device(
    device: vk::Device,
    callbacks: *const vk::AllocationCallbacks,
) {
    gone("Device", device);
    next!(PFN_vkDestroyDevice)(device, callbacks);
}

unsafe extern "system" fn get_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    queue: *mut vk::Queue,
) {
    let (family, index) = if has("queues") {
        (0, 0)
    } else {
        (family, index)
    };
    next!(PFN_vkGetDeviceQueue)(device, family, index, queue);
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkEnumerateInstanceExtensionProperties: instance_extensions,
        PFN_vkEnumerateDeviceExtensionProperties: device_extensions,
        PFN_vkCreateInstance: create_instance,
        PFN_vkDestroyInstance: destroy_instance,
        PFN_vkGetPhysicalDeviceProperties: properties,
        PFN_vkGetPhysicalDeviceFeatures2: features,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties: families,
        PFN_vkCreateDevice: create_device,
        PFN_vkDestroyDevice: destroy_device,
        PFN_vkGetDeviceQueue: get_queue,
    )
}
