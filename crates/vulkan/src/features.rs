//! What to enable on an instance and a device, so that inflight can do all that the driver allows.

use crate::extensions::{self as new, present_id2, present_timing, present_wait2};
use crate::{During, Error};
use ash::{ext, google, khr, vk};
use std::ffi::{CStr, c_char};

/// The optional features that are enabled on a device. [`Requirements::features`] finds those that
/// a device offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Vulkan 1.2's `timelineSemaphore`. Needed for [`Completion::Timeline`](inflight_core::timing::Completion).
    pub timeline_semaphore: bool,
    /// `VK_EXT_calibrated_timestamps`, with the device time domain. Puts GPU times on the CPU's clock.
    pub calibrated_timestamps: bool,
    /// `VK_EXT_swapchain_maintenance1` and its feature. Gives presents a fence.
    pub swapchain_maintenance1: bool,
    /// `VK_KHR_present_id`, `VK_KHR_present_wait` and their features. Gives display times.
    pub present_wait: bool,
    /// `VK_KHR_present_id2`, `VK_KHR_present_wait2` and their features. Gives display times.
    pub present_wait2: bool,
    /// `VK_EXT_present_timing`, `VK_KHR_present_id2` and their features, and
    /// `VK_KHR_calibrated_timestamps`. Gives the best display times.
    pub present_timing: bool,
    /// `VK_GOOGLE_display_timing`. Gives display times.
    pub google_display_timing: bool,
    /// Vulkan 1.2's `hostQueryReset`. A queue that only transfers has no GPU times without it.
    pub host_query_reset: bool,
}

impl Features {
    /// The device extensions that these features need, to be added to your own.
    pub fn device_extensions(self) -> impl Iterator<Item = *const c_char> {
        self.extension_names().map(CStr::as_ptr)
    }

    /// The same without all that only a window needs.
    pub fn headless(self) -> Self {
        Self {
            timeline_semaphore: self.timeline_semaphore,
            calibrated_timestamps: self.calibrated_timestamps,
            host_query_reset: self.host_query_reset,
            ..Self::default()
        }
    }

    pub(crate) fn present_id2(self) -> bool {
        self.present_wait2 || self.present_timing
    }

    fn extension_names(self) -> impl Iterator<Item = &'static CStr> {
        [
            (self.calibrated_timestamps, ext::calibrated_timestamps::NAME),
            (
                self.swapchain_maintenance1,
                ext::swapchain_maintenance1::NAME,
            ),
            (self.present_wait, khr::present_id::NAME),
            (self.present_wait, khr::present_wait::NAME),
            (self.present_id2(), present_id2::NAME),
            (self.present_wait2, present_wait2::NAME),
            (self.present_timing, present_timing::NAME),
            (self.present_timing, khr::calibrated_timestamps::NAME),
            (self.google_display_timing, google::display_timing::NAME),
        ]
        .into_iter()
        .filter_map(|(needed, name)| needed.then_some(name))
    }

    /// Calls `create` with `info`, extended by the structures that enable these features. If `info`
    /// has a `PhysicalDeviceVulkan12Features`, the features of Vulkan 1.2 are set there.
    ///
    /// # Safety
    /// The `p_next` chain of `info` is valid, and has none of the structures that are particular to
    /// these features. With a feature of Vulkan 1.2 it is also writable, as `push_next` makes it.
    pub unsafe fn enable<R>(
        mut self,
        info: vk::DeviceCreateInfo,
        create: impl FnOnce(&vk::DeviceCreateInfo) -> R,
    ) -> R {
        let mut link = info.p_next.cast::<vk::BaseOutStructure>().cast_mut();
        // SAFETY: the caller's promise, and each structure's type says what it is.
        unsafe {
            while !link.is_null() && (self.timeline_semaphore || self.host_query_reset) {
                if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES {
                    let own = &mut *link.cast::<vk::PhysicalDeviceVulkan12Features>();
                    own.timeline_semaphore |=
                        u32::from(std::mem::take(&mut self.timeline_semaphore));
                    own.host_query_reset |= u32::from(std::mem::take(&mut self.host_query_reset));
                }
                link = (*link).p_next;
            }
        }
        let mut structures = Structures::enabled();
        create(&chain!(structures, self, info))
    }

    /// Names the first of these features that the device was made without.
    ///
    /// # Safety
    /// The handles belong together.
    pub(crate) unsafe fn verify(
        self,
        instance: &ash::Instance,
        device: &ash::Device,
    ) -> Result<(), Error> {
        let checks = [
            (
                self.timeline_semaphore,
                c"vkWaitSemaphores",
                "timeline_semaphore",
                "Vulkan 1.2",
            ),
            (
                self.host_query_reset,
                c"vkResetQueryPool",
                "host_query_reset",
                "Vulkan 1.2",
            ),
            (
                self.calibrated_timestamps,
                c"vkGetCalibratedTimestampsEXT",
                "calibrated_timestamps",
                "VK_EXT_calibrated_timestamps",
            ),
            (
                self.swapchain_maintenance1,
                c"vkReleaseSwapchainImagesEXT",
                "swapchain_maintenance1",
                "VK_EXT_swapchain_maintenance1",
            ),
            (
                self.present_wait,
                c"vkWaitForPresentKHR",
                "present_wait",
                "VK_KHR_present_wait",
            ),
            (
                self.present_wait2,
                c"vkWaitForPresent2KHR",
                "present_wait2",
                "VK_KHR_present_wait2",
            ),
            (
                self.present_timing,
                c"vkGetPastPresentationTimingEXT",
                "present_timing",
                "VK_EXT_present_timing",
            ),
            (
                self.present_timing,
                c"vkGetCalibratedTimestampsKHR",
                "present_timing",
                "VK_KHR_calibrated_timestamps",
            ),
            (
                self.google_display_timing,
                c"vkGetPastPresentationTimingGOOGLE",
                "google_display_timing",
                "VK_GOOGLE_display_timing",
            ),
        ];
        for (declared, function, feature, needs) in checks {
            // SAFETY: the caller's promise.
            if declared && !unsafe { has_function(instance, device, function) } {
                return Err(Error::NotEnabled { feature, needs });
            }
        }
        Ok(())
    }
}

/// Whether the device was made with the version or the extension that has this function.
///
/// # Safety
/// The handles belong together.
pub(crate) unsafe fn has_function(
    instance: &ash::Instance,
    device: &ash::Device,
    name: &CStr,
) -> bool {
    // SAFETY: the caller's promise.
    unsafe { instance.get_device_proc_addr(device.handle(), name.as_ptr()) }.is_some()
}

/// The structures that report features, and that enable them.
#[derive(Default)]
struct Structures {
    timeline: vk::PhysicalDeviceTimelineSemaphoreFeatures<'static>,
    host_reset: vk::PhysicalDeviceHostQueryResetFeatures<'static>,
    maintenance: vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT<'static>,
    present_id: vk::PhysicalDevicePresentIdFeaturesKHR<'static>,
    present_wait: vk::PhysicalDevicePresentWaitFeaturesKHR<'static>,
    present_id2: new::PhysicalDevicePresentId2FeaturesKHR,
    present_wait2: new::PhysicalDevicePresentWait2FeaturesKHR,
    present_timing: new::PhysicalDevicePresentTimingFeaturesEXT,
}

impl Structures {
    fn enabled() -> Self {
        let mut all = Self::default();
        all.timeline.timeline_semaphore = vk::TRUE;
        all.host_reset.host_query_reset = vk::TRUE;
        all.maintenance.swapchain_maintenance1 = vk::TRUE;
        all.present_id.present_id = vk::TRUE;
        all.present_wait.present_wait = vk::TRUE;
        all.present_id2.present_id2 = vk::TRUE;
        all.present_wait2.present_wait2 = vk::TRUE;
        all.present_timing.present_timing = vk::TRUE;
        all
    }
}

/// Pushes the structures of the features that are set onto a query or a create info.
macro_rules! chain {
    ($structures:ident, $features:expr, $head:expr) => {{
        let head = chain!($structures, $features, $head, timeline if timeline_semaphore,
            host_reset if host_query_reset, maintenance if swapchain_maintenance1, present_id if present_wait,
            present_wait if present_wait, present_wait2 if present_wait2, present_timing if present_timing);
        match $features.present_id2() {
            true => head.push_next(&mut $structures.present_id2),
            false => head,
        }
    }};
    ($structures:ident, $features:expr, $head:expr, $($structure:ident if $feature:ident),*) => {{
        let mut head = $head;
        $(if $features.$feature {
            head = head.push_next(&mut $structures.$structure);
        })*
        head
    }};
}
use chain;

/// Says what to enable: first on the instance, and then on a device. It works from Vulkan 1.0 on.
///
/// `docs/guide.md` shows it in use.
#[derive(Clone)]
pub struct Requirements {
    entry: ash::Entry,
    api_version: u32,
    with_window: bool,
    instance_extensions: Vec<&'static CStr>,
}

impl Requirements {
    /// For an instance that will ask for `api_version`, and that will make a surface if `with_window`.
    pub fn new(entry: &ash::Entry, api_version: u32, with_window: bool) -> Result<Self, Error> {
        // SAFETY: a plain query of the loader.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .during("vkEnumerateInstanceExtensionProperties")?;
        let wanted = [
            (
                api_version < vk::API_VERSION_1_1,
                khr::get_physical_device_properties2::NAME,
            ),
            (with_window, khr::get_surface_capabilities2::NAME),
            (with_window, ext::surface_maintenance1::NAME),
        ];
        let usable = wanted
            .into_iter()
            .filter(|&(wanted, name)| wanted && lists(&offered, name));
        Ok(Self {
            entry: entry.clone(),
            api_version,
            with_window,
            instance_extensions: usable.map(|(_, name)| name).collect(),
        })
    }

    /// For an instance that has been made already, with these of the extensions that it would ask for.
    #[doc(hidden)]
    pub fn of_instance(
        entry: &ash::Entry,
        api_version: u32,
        with_window: bool,
        instance_extensions: Vec<&'static CStr>,
    ) -> Self {
        Self {
            entry: entry.clone(),
            api_version,
            with_window,
            instance_extensions,
        }
    }

    /// The instance extensions to add to your own, which include the surface's.
    pub fn instance_extensions(&self) -> impl Iterator<Item = *const c_char> {
        self.instance_extensions.iter().map(|name| name.as_ptr())
    }

    /// The features that `device` offers. Enable them with [`Features::device_extensions`] and
    /// [`Features::enable`], and declare them to the [`Context`](crate::Context).
    ///
    /// # Safety
    /// `instance` was made with [`Self::instance_extensions`], and `device` is one of its devices.
    pub unsafe fn features(
        &self,
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
    ) -> Result<Features, Error> {
        // SAFETY: the caller's promise.
        let (properties, offered) = unsafe {
            (
                instance.get_physical_device_properties(device),
                (instance.enumerate_device_extension_properties(device))
                    .during("vkEnumerateDeviceExtensionProperties")?,
            )
        };
        let version = properties.api_version.min(self.api_version);
        let on_instance = |name| self.instance_extensions.contains(&name);
        if version < vk::API_VERSION_1_1 && !on_instance(khr::get_physical_device_properties2::NAME)
        {
            return Ok(Features::default());
        }
        let has = |name| lists(&offered, name);
        let with_id2 = has(present_id2::NAME) && on_instance(khr::get_surface_capabilities2::NAME);
        let listed = Features {
            timeline_semaphore: version >= vk::API_VERSION_1_2,
            host_query_reset: version >= vk::API_VERSION_1_2,
            calibrated_timestamps: has(ext::calibrated_timestamps::NAME),
            swapchain_maintenance1: has(ext::swapchain_maintenance1::NAME)
                && on_instance(ext::surface_maintenance1::NAME),
            present_wait: self.with_window
                && has(khr::present_id::NAME)
                && has(khr::present_wait::NAME),
            present_wait2: with_id2 && has(present_wait2::NAME),
            present_timing: with_id2
                && has(present_timing::NAME)
                && has(khr::calibrated_timestamps::NAME),
            google_display_timing: self.with_window && has(google::display_timing::NAME),
        };
        let mut found = Structures::default();
        let mut query = chain!(found, listed, vk::PhysicalDeviceFeatures2::default());
        // SAFETY: the device's version or extensions cover each function and each structure.
        let has_device_domain = unsafe {
            match version >= vk::API_VERSION_1_1 {
                true => instance.get_physical_device_features2(device, &mut query),
                false => khr::get_physical_device_properties2::Instance::new(&self.entry, instance)
                    .get_physical_device_features2(device, &mut query),
            }
            listed.calibrated_timestamps
                && ext::calibrated_timestamps::Instance::new(&self.entry, instance)
                    .get_physical_device_calibrateable_time_domains(device)
                    .is_ok_and(|domains| domains.contains(&vk::TimeDomainEXT::DEVICE))
        };
        Ok(Features {
            timeline_semaphore: found.timeline.timeline_semaphore == vk::TRUE,
            host_query_reset: found.host_reset.host_query_reset == vk::TRUE,
            calibrated_timestamps: has_device_domain,
            swapchain_maintenance1: found.maintenance.swapchain_maintenance1 == vk::TRUE,
            present_wait: found.present_id.present_id & found.present_wait.present_wait == vk::TRUE,
            present_wait2: found.present_id2.present_id2 & found.present_wait2.present_wait2
                == vk::TRUE,
            present_timing: found.present_id2.present_id2 & found.present_timing.present_timing
                == vk::TRUE,
            google_display_timing: listed.google_display_timing,
        })
    }
}

/// Whether `name` is among these extensions.
#[doc(hidden)]
pub fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    (extensions.iter()).any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
