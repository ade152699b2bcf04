//! The extensions and features that the display adds, and keeps from the driver.

use super::options::{self, Block, Source};
use super::require;
use crate::adapter::{all_extensions, list, names};
use crate::chain::{Stripped, chained};
use crate::{Hook, driver, hooks, lock};
use ash::vk::PFN_vkGetPhysicalDeviceFeatures2 as PFN_vkGetPhysicalDeviceFeatures2KHR;
use ash::vk::{self, TaggedStructure as _};
use ash::{ext, google, khr};
use inflight_vulkan::extensions::{self as new, present_id2, present_timing, present_wait2};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

const OF_INSTANCE: [&CStr; 5] = [
    khr::xlib_surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
    khr::get_surface_capabilities2::NAME,
    ext::surface_maintenance1::NAME,
];

/// Extensions that would bring the display's handles to the driver have one of these in their name.
const OF_WINDOWS: [&str; 7] = [
    "_present_",
    "_presentable_",
    "_display",
    "_hdr_",
    "_low_latency",
    "surface_maintenance",
    "swapchain_maintenance",
];

const FEATURES: [vk::StructureType; 6] = [
    vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT::STRUCTURE_TYPE,
    vk::PhysicalDevicePresentIdFeaturesKHR::STRUCTURE_TYPE,
    vk::PhysicalDevicePresentWaitFeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentId2FeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentWait2FeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentTimingFeaturesEXT::STRUCTURE_TYPE,
];

/// Each of its flags says that an extension and its feature are enabled.
#[derive(Clone, Copy)]
pub struct Device {
    pub handle: vk::Device,
    pub physical: vk::PhysicalDevice,
    /// Any of its queues.
    pub queue: vk::Queue,
    pub block: Block,
    pub maintenance: bool,
    pub present_id: bool,
    pub present_wait: bool,
    pub present_id2: bool,
    pub present_wait2: bool,
    pub present_timing: bool,
    pub google: bool,
}

static DEVICES: Mutex<BTreeMap<vk::Device, Device>> = Mutex::new(BTreeMap::new());

pub fn device(handle: vk::Device) -> Device {
    lock(&DEVICES)[&handle]
}

pub fn offers(name: &CStr) -> bool {
    of_device().contains(&name)
}

fn of_device() -> Vec<&'static CStr> {
    let timing = [
        present_id2::NAME,
        present_timing::NAME,
        khr::calibrated_timestamps::NAME,
    ];
    let wait = [khr::present_id::NAME, khr::present_wait::NAME];
    let wait2 = [present_id2::NAME, present_wait2::NAME];
    let sources: [(Source, &[&CStr]); 4] = [
        (Source::PresentTiming, &timing),
        (Source::Google, &[google::display_timing::NAME]),
        (Source::PresentWait, &wait),
        (Source::PresentWait2, &wait2),
    ];
    let offered = sources.iter().filter(|(source, _)| source.is_offered());
    let mut all: Vec<_> = offered.flat_map(|(_, names)| *names).copied().collect();
    all.push(ext::swapchain_maintenance1::NAME);
    all.sort();
    all.dedup();
    all
}

unsafe fn list_extensions(
    own: &[&CStr],
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
    ask: impl FnOnce(*mut u32, *mut vk::ExtensionProperties) -> vk::Result,
) -> vk::Result {
    let mut all = match all_extensions(ask) {
        Ok(all) => all,
        Err(result) => return result,
    };
    all.retain(|one| {
        let name = one.extension_name_as_c_str().unwrap_or_default();
        let text = name.to_string_lossy();
        !own.contains(&name) && !OF_WINDOWS.iter().any(|part| text.contains(part))
    });
    let first_version = vk::ExtensionProperties::default().spec_version(1);
    all.extend((own.iter()).filter_map(|name| first_version.extension_name(name).ok()));
    list(&all, count, out)
}

unsafe extern "system" fn instance_extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let own: &[_] = if layer.is_null() { &OF_INSTANCE } else { &[] };
    list_extensions(own, count, out, |count, out| {
        driver!(PFN_vkEnumerateInstanceExtensionProperties)(layer, count, out)
    })
}

unsafe extern "system" fn device_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let own = layer.is_null().then(of_device).unwrap_or_default();
    list_extensions(&own, count, out, |count, out| {
        driver!(PFN_vkEnumerateDeviceExtensionProperties)(physical, layer, count, out)
    })
}

/// `VK_KHR_surface` and `VK_KHR_swapchain` do reach the driver, for the layout `PRESENT_SRC`.
unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    callbacks: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    let info = *info;
    let real: Vec<_> = names(
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    )
    .filter(|name| !OF_INSTANCE.contains(name))
    .map(CStr::as_ptr)
    .collect();
    driver!(PFN_vkCreateInstance)(&info.enabled_extension_names(&real), callbacks, instance)
}

/// The display's features in a chain, each with its extension.
unsafe fn features_in<'a>(
    chain: *const std::ffi::c_void,
) -> impl Iterator<Item = (&'static CStr, &'a mut vk::Bool32)> {
    macro_rules! feature {
        ($name:expr, $type:ty, $field:ident) => {
            chained::<$type>(chain).map(|found| ($name, &mut found.$field))
        };
    }
    [
        feature!(
            ext::swapchain_maintenance1::NAME,
            vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT,
            swapchain_maintenance1
        ),
        feature!(
            khr::present_id::NAME,
            vk::PhysicalDevicePresentIdFeaturesKHR,
            present_id
        ),
        feature!(
            khr::present_wait::NAME,
            vk::PhysicalDevicePresentWaitFeaturesKHR,
            present_wait
        ),
        feature!(
            present_id2::NAME,
            new::PhysicalDevicePresentId2FeaturesKHR,
            present_id2
        ),
        feature!(
            present_wait2::NAME,
            new::PhysicalDevicePresentWait2FeaturesKHR,
            present_wait2
        ),
        feature!(
            present_timing::NAME,
            new::PhysicalDevicePresentTimingFeaturesEXT,
            present_timing
        ),
    ]
    .into_iter()
    .flatten()
}

unsafe extern "system" fn features<const KHR: bool>(
    physical: vk::PhysicalDevice,
    features: *mut vk::PhysicalDeviceFeatures2,
) {
    let chain = (*features).p_next;
    let stripped = Stripped::new(chain, &FEATURES);
    (*features).p_next = stripped.first;
    match KHR {
        true => crate::of_driver::<PFN_vkGetPhysicalDeviceFeatures2KHR>(
            "vkGetPhysicalDeviceFeatures2KHR",
        )(physical, features),
        false => driver!(PFN_vkGetPhysicalDeviceFeatures2)(physical, features),
    }
    (*features).p_next = chain;
    drop(stripped);
    if let Some(timing) = chained::<new::PhysicalDevicePresentTimingFeaturesEXT>(chain) {
        timing.present_at_absolute_time = vk::FALSE;
        timing.present_at_relative_time = vk::FALSE;
    }
    for (name, feature) in features_in(chain) {
        *feature = offers(name).into();
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    callbacks: *const vk::AllocationCallbacks,
    handle: *mut vk::Device,
) -> vk::Result {
    let (mut info, own, block) = (*info, of_device(), options::block());
    let asked: Vec<_> = names(
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    )
    .collect();
    for (name, needed) in [
        (khr::present_wait::NAME, khr::present_id::NAME),
        (present_wait2::NAME, present_id2::NAME),
        (present_timing::NAME, present_id2::NAME),
        (present_timing::NAME, khr::calibrated_timestamps::NAME),
    ] {
        let whole = !asked.contains(&name) || asked.contains(&needed);
        require(whole, "an extension lacks one that it depends on");
    }
    let count = |kind: &vk::StructureType| {
        crate::chain::kinds(info.p_next)
            .filter(|own| own == kind)
            .count()
    };
    let is_repeated = FEATURES.iter().any(|kind| count(kind) > 1);
    require(!is_repeated, "a chain has a structure twice");
    let enabled: Vec<_> = features_in(info.p_next)
        .filter_map(|(name, feature)| (*feature == vk::TRUE).then_some(name))
        .collect();
    let whole = enabled.iter().all(|name| asked.contains(name));
    require(whole, "a feature is enabled without its extension");

    let mut real = asked.clone();
    real.retain(|name| !own.contains(name));
    if asked.contains(&khr::calibrated_timestamps::NAME) {
        real.push(ext::calibrated_timestamps::NAME);
    }
    let stripped = Stripped::new(info.p_next, &FEATURES);
    info.p_next = stripped.first;
    let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
    if block == Block::Gpu {
        real.push(khr::timeline_semaphore::NAME);
        if let Some(core) = chained::<vk::PhysicalDeviceVulkan12Features>(info.p_next) {
            core.timeline_semaphore = vk::TRUE;
        } else if let Some(own) =
            chained::<vk::PhysicalDeviceTimelineSemaphoreFeatures>(info.p_next)
        {
            own.timeline_semaphore = vk::TRUE;
        } else {
            (timeline.timeline_semaphore, timeline.p_next) = (vk::TRUE, stripped.first);
            info.p_next = (&raw const timeline).cast();
        }
    }
    real.sort();
    real.dedup();
    let real: Vec<_> = real.into_iter().map(CStr::as_ptr).collect();
    let info = info.enabled_extension_names(&real);
    let result = driver!(PFN_vkCreateDevice)(physical, &info, callbacks, handle);
    if result == vk::Result::SUCCESS {
        let mut device = Device {
            handle: *handle,
            physical,
            queue: vk::Queue::null(),
            block,
            maintenance: enabled.contains(&ext::swapchain_maintenance1::NAME),
            present_id: enabled.contains(&khr::present_id::NAME),
            present_wait: enabled.contains(&khr::present_wait::NAME),
            present_id2: enabled.contains(&present_id2::NAME),
            present_wait2: enabled.contains(&present_wait2::NAME),
            present_timing: enabled.contains(&present_timing::NAME),
            google: asked.contains(&google::display_timing::NAME),
        };
        let family = (*info.p_queue_create_infos).queue_family_index;
        driver!(PFN_vkGetDeviceQueue)(*handle, family, 0, &mut device.queue);
        lock(&DEVICES).insert(*handle, device);
    }
    result
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkEnumerateInstanceExtensionProperties: instance_extensions,
        PFN_vkEnumerateDeviceExtensionProperties: device_extensions,
        PFN_vkCreateInstance: create_instance,
        PFN_vkGetPhysicalDeviceFeatures2: features::<false>,
        PFN_vkGetPhysicalDeviceFeatures2KHR: features::<true>,
        PFN_vkCreateDevice: create_device,
    )
}
