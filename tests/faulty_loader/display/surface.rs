//! Surfaces. As on Wayland, one takes the size of its swapchain, so no window system is called.

use super::adapter::offers;
use super::{new_handle, options};
use crate::adapter::list;
use crate::chain::chained;
use crate::window::SURFACE_MAKERS;
use crate::{Hook, driver, hooks, lock};
use ash::vk;
use inflight_vulkan::extensions as ext;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

pub const MOST_IMAGES: u32 = 8;
const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];

/// The present modes that each surface was last said to have. The plan may have changed since.
static MODES: Mutex<BTreeMap<vk::SurfaceKHR, Vec<vk::PresentModeKHR>>> =
    Mutex::new(BTreeMap::new());

/// Whether the program was told that it may make this swapchain.
pub unsafe fn allows(physical: vk::PhysicalDevice, info: &vk::SwapchainCreateInfoKHR) -> bool {
    let (limits, extent) = (limits(physical), info.image_extent);
    let modes = lock(&MODES).get(&info.surface).cloned();
    modes.is_some_and(|modes| modes.contains(&info.present_mode))
        && FORMATS.contains(&info.image_format)
        && limits.supported_usage_flags.contains(info.image_usage)
        && (limits.min_image_count..=limits.max_image_count).contains(&info.min_image_count)
        && (1..=limits.max_image_extent.width).contains(&extent.width)
        && (1..=limits.max_image_extent.height).contains(&extent.height)
}

unsafe fn limits(physical: vk::PhysicalDevice) -> vk::SurfaceCapabilitiesKHR {
    let mut properties = vk::PhysicalDeviceProperties::default();
    driver!(PFN_vkGetPhysicalDeviceProperties)(physical, &mut properties);
    let square = |side| vk::Extent2D::default().width(side).height(side);
    vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: MOST_IMAGES,
        current_extent: square(u32::MAX),
        min_image_extent: square(1),
        max_image_extent: square(properties.limits.max_image_dimension2_d),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
        supported_usage_flags: vk::ImageUsageFlags::COLOR_ATTACHMENT
            | vk::ImageUsageFlags::INPUT_ATTACHMENT
            | vk::ImageUsageFlags::SAMPLED
            | vk::ImageUsageFlags::TRANSFER_SRC
            | vk::ImageUsageFlags::TRANSFER_DST,
    }
}

unsafe extern "system" fn create(
    _: vk::Instance,
    _info: *const c_void,
    _callbacks: *const c_void,
    surface: *mut vk::SurfaceKHR,
) -> vk::Result {
    *surface = new_handle();
    lock(&MODES).insert(*surface, options::modes());
    vk::Result::SUCCESS
}

unsafe extern "system" fn destroy(
    _: vk::Instance,
    surface: vk::SurfaceKHR,
    _: *const vk::AllocationCallbacks,
) {
    let unused = !super::swapchain::any(|swapchain| swapchain.surface == surface);
    super::require(unused, "a surface was destroyed before its swapchain");
    lock(&MODES).remove(&surface);
}

/// Serves each window system's `PresentationSupport`, whose arguments it can ignore.
extern "system" fn can_present() -> vk::Bool32 {
    vk::TRUE
}

unsafe extern "system" fn support(
    _: vk::PhysicalDevice,
    _family: u32,
    _: vk::SurfaceKHR,
    supported: *mut vk::Bool32,
) -> vk::Result {
    *supported = vk::TRUE;
    vk::Result::SUCCESS
}

unsafe extern "system" fn capabilities(
    physical: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    *out = limits(physical);
    vk::Result::SUCCESS
}

unsafe extern "system" fn capabilities2(
    physical: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR,
    out: *mut vk::SurfaceCapabilities2KHR,
) -> vk::Result {
    let chain = (*out).p_next;
    (*out).surface_capabilities = limits(physical);
    if let Some(id) = chained::<ext::SurfaceCapabilitiesPresentId2KHR>(chain) {
        id.present_id2_supported = offers(ext::present_id2::NAME).into();
    }
    if let Some(wait) = chained::<ext::SurfaceCapabilitiesPresentWait2KHR>(chain) {
        wait.present_wait2_supported = offers(ext::present_wait2::NAME).into();
    }
    if let Some(timing) = chained::<ext::PresentTimingSurfaceCapabilitiesEXT>(chain) {
        timing.present_timing_supported = offers(ext::present_timing::NAME).into();
        timing.present_at_absolute_time_supported = vk::FALSE;
        timing.present_at_relative_time_supported = vk::FALSE;
        timing.present_stage_queries = options::stages();
    }
    if let Some(mode) = chained::<vk::SurfacePresentModeEXT>((*info).p_next)
        && let Some(others) = chained::<vk::SurfacePresentModeCompatibilityEXT>(chain)
    {
        let count = &raw mut others.present_mode_count;
        let _ = list(&[mode.present_mode], count, others.p_present_modes);
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn formats(
    _: vk::PhysicalDevice,
    _: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    let all = FORMATS.map(|format| vk::SurfaceFormatKHR::default().format(format));
    list(&all, count, out)
}

unsafe extern "system" fn formats2(
    _: vk::PhysicalDevice,
    _: *const vk::PhysicalDeviceSurfaceInfo2KHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> vk::Result {
    let all = FORMATS.map(|format| vk::SurfaceFormatKHR::default().format(format));
    let all = all.map(|format| vk::SurfaceFormat2KHR::default().surface_format(format));
    list(&all, count, out)
}

unsafe extern "system" fn modes(
    _: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::PresentModeKHR,
) -> vk::Result {
    let all = options::modes();
    lock(&MODES).insert(surface, all.clone());
    list(&all, count, out)
}

pub fn hook(name: &str) -> Option<Hook> {
    if SURFACE_MAKERS.contains(&name) {
        return Some(create as Hook);
    }
    if name.ends_with("PresentationSupportKHR") {
        return Some(can_present as Hook);
    }
    hooks!(name,
        PFN_vkDestroySurfaceKHR: destroy,
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR: support,
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR: capabilities,
        PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR: capabilities2,
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR: formats,
        PFN_vkGetPhysicalDeviceSurfaceFormats2KHR: formats2,
        PFN_vkGetPhysicalDeviceSurfacePresentModesKHR: modes,
    )
}
