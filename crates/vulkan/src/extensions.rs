//! What ash 0.38 lacks of `VK_EXT_present_timing`, `VK_KHR_present_id2` and `VK_KHR_present_wait2`,
//! as Vulkan 1.4.341 declares it and under the names that ash would give it.
//!
//! The structures have no builders and no lifetimes: set their fields. Those that extend another
//! go to its `push_next`.
#![allow(
    missing_docs,
    non_camel_case_types,
    reason = "the names and their meanings are the specification's"
)]

use ash::vk;
use std::ffi::c_void;

/// It needs [`present_id2`] and `VK_KHR_calibrated_timestamps`.
pub mod present_timing {
    pub const NAME: &std::ffi::CStr = c"VK_EXT_present_timing";
}

/// It needs `VK_KHR_get_surface_capabilities2` on the instance.
pub mod present_id2 {
    pub const NAME: &std::ffi::CStr = c"VK_KHR_present_id2";
}

/// It needs [`present_id2`].
pub mod present_wait2 {
    pub const NAME: &std::ffi::CStr = c"VK_KHR_present_wait2";
}

pub const ERROR_PRESENT_TIMING_QUEUE_FULL_EXT: vk::Result = vk::Result::from_raw(-1_000_208_000);

pub const SWAPCHAIN_CREATE_PRESENT_ID_2_KHR: vk::SwapchainCreateFlagsKHR =
    vk::SwapchainCreateFlagsKHR::from_raw(0x40);
pub const SWAPCHAIN_CREATE_PRESENT_WAIT_2_KHR: vk::SwapchainCreateFlagsKHR =
    vk::SwapchainCreateFlagsKHR::from_raw(0x80);
pub const SWAPCHAIN_CREATE_PRESENT_TIMING_EXT: vk::SwapchainCreateFlagsKHR =
    vk::SwapchainCreateFlagsKHR::from_raw(0x200);

pub const TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT: vk::TimeDomainKHR =
    vk::TimeDomainKHR::from_raw(1_000_208_000);
pub const TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT: vk::TimeDomainKHR =
    vk::TimeDomainKHR::from_raw(1_000_208_001);

pub type PresentStageFlagsEXT = vk::Flags;
pub const PRESENT_STAGE_QUEUE_OPERATIONS_END_EXT: PresentStageFlagsEXT = 0x1;
pub const PRESENT_STAGE_REQUEST_DEQUEUED_EXT: PresentStageFlagsEXT = 0x2;
pub const PRESENT_STAGE_IMAGE_FIRST_PIXEL_OUT_EXT: PresentStageFlagsEXT = 0x4;
pub const PRESENT_STAGE_IMAGE_FIRST_PIXEL_VISIBLE_EXT: PresentStageFlagsEXT = 0x8;

pub type PastPresentationTimingFlagsEXT = vk::Flags;
pub const PAST_PRESENTATION_TIMING_ALLOW_PARTIAL_RESULTS_EXT: PastPresentationTimingFlagsEXT = 0x1;

pub type PresentTimingInfoFlagsEXT = vk::Flags;

/// Declares structures that begin with `s_type` and `p_next`, each with the traits of its chains.
macro_rules! structures {
    ($($name:ident = $tag:literal, $next:ty $(, $extends:ident)* { $($field:ident: $type:ty,)* })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        pub struct $name {
            pub s_type: vk::StructureType,
            pub p_next: $next,
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    s_type: <Self as vk::TaggedStructure>::STRUCTURE_TYPE,
                    p_next: Default::default(),
                    $($field: Default::default(),)*
                }
            }
        }

        // SAFETY: it has C's layout and begins as `VkBaseInStructure` does.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($tag);
        }

        // SAFETY: the registry lists it in this chain.
        $(unsafe impl vk::$extends for $name {})*
    )*};
}

structures! {
    PhysicalDevicePresentTimingFeaturesEXT = 1_000_208_000, *mut c_void,
    ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        present_timing: vk::Bool32,
        present_at_absolute_time: vk::Bool32,
        present_at_relative_time: vk::Bool32,
    }
    // The interval equals the duration at a fixed rate, and is `u64::MAX` at a variable one, where
    // the duration is that of the top rate. Either is 0 if it is not known.
    SwapchainTimingPropertiesEXT = 1_000_208_001, *mut c_void {
        refresh_duration: u64,
        refresh_interval: u64,
    }
    SwapchainTimeDomainPropertiesEXT = 1_000_208_002, *mut c_void {
        time_domain_count: u32,
        p_time_domains: *mut vk::TimeDomainKHR,
        p_time_domain_ids: *mut u64,
    }
    PresentTimingsInfoEXT = 1_000_208_003, *const c_void, ExtendsPresentInfoKHR {
        swapchain_count: u32,
        p_timing_infos: *const PresentTimingInfoEXT,
    }
    PresentTimingInfoEXT = 1_000_208_004, *const c_void {
        flags: PresentTimingInfoFlagsEXT,
        target_time: u64,
        time_domain_id: u64,
        present_stage_queries: PresentStageFlagsEXT,
        target_time_domain_present_stage: PresentStageFlagsEXT,
    }
    PastPresentationTimingInfoEXT = 1_000_208_005, *const c_void {
        flags: PastPresentationTimingFlagsEXT,
        swapchain: vk::SwapchainKHR,
    }
    PastPresentationTimingPropertiesEXT = 1_000_208_006, *mut c_void {
        timing_properties_counter: u64,
        time_domains_counter: u64,
        presentation_timing_count: u32,
        p_presentation_timings: *mut PastPresentationTimingEXT,
    }
    PastPresentationTimingEXT = 1_000_208_007, *mut c_void {
        present_id: u64,
        target_time: u64,
        present_stage_count: u32,
        p_present_stages: *mut PresentStageTimeEXT,
        time_domain: vk::TimeDomainKHR,
        time_domain_id: u64,
        report_complete: vk::Bool32,
    }
    PresentTimingSurfaceCapabilitiesEXT = 1_000_208_008, *mut c_void,
    ExtendsSurfaceCapabilities2KHR {
        present_timing_supported: vk::Bool32,
        present_at_absolute_time_supported: vk::Bool32,
        present_at_relative_time_supported: vk::Bool32,
        present_stage_queries: PresentStageFlagsEXT,
    }
    // It goes in the `p_next` of `vk::CalibratedTimestampInfoKHR`, which has no `push_next`.
    SwapchainCalibratedTimestampInfoEXT = 1_000_208_009, *const c_void {
        swapchain: vk::SwapchainKHR,
        present_stage: PresentStageFlagsEXT,
        time_domain_id: u64,
    }
    SurfaceCapabilitiesPresentId2KHR = 1_000_479_000, *mut c_void, ExtendsSurfaceCapabilities2KHR {
        present_id2_supported: vk::Bool32,
    }
    PresentId2KHR = 1_000_479_001, *const c_void, ExtendsPresentInfoKHR {
        swapchain_count: u32,
        p_present_ids: *const u64,
    }
    PhysicalDevicePresentId2FeaturesKHR = 1_000_479_002, *mut c_void,
    ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        present_id2: vk::Bool32,
    }
    SurfaceCapabilitiesPresentWait2KHR = 1_000_480_000, *mut c_void,
    ExtendsSurfaceCapabilities2KHR {
        present_wait2_supported: vk::Bool32,
    }
    PhysicalDevicePresentWait2FeaturesKHR = 1_000_480_001, *mut c_void,
    ExtendsPhysicalDeviceFeatures2, ExtendsDeviceCreateInfo {
        present_wait2: vk::Bool32,
    }
    PresentWait2InfoKHR = 1_000_480_002, *const c_void {
        present_id: u64,
        timeout: u64,
    }
}

/// The time is 0 if the present never reached the stage.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct PresentStageTimeEXT {
    pub stage: PresentStageFlagsEXT,
    pub time: u64,
}

// The registry marks the swapchain as externally synchronized in each of these.

pub type PFN_vkSetSwapchainPresentTimingQueueSizeEXT = unsafe extern "system" fn(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    size: u32,
) -> vk::Result;

pub type PFN_vkGetSwapchainTimingPropertiesEXT = unsafe extern "system" fn(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    p_swapchain_timing_properties: *mut SwapchainTimingPropertiesEXT,
    p_swapchain_timing_properties_counter: *mut u64,
) -> vk::Result;

pub type PFN_vkGetSwapchainTimeDomainPropertiesEXT = unsafe extern "system" fn(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    p_swapchain_time_domain_properties: *mut SwapchainTimeDomainPropertiesEXT,
    p_time_domains_counter: *mut u64,
) -> vk::Result;

pub type PFN_vkGetPastPresentationTimingEXT = unsafe extern "system" fn(
    device: vk::Device,
    p_past_presentation_timing_info: *const PastPresentationTimingInfoEXT,
    p_past_presentation_timing_properties: *mut PastPresentationTimingPropertiesEXT,
) -> vk::Result;

pub type PFN_vkWaitForPresent2KHR = unsafe extern "system" fn(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    p_present_wait2_info: *const PresentWait2InfoKHR,
) -> vk::Result;
