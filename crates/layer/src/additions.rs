//! What the layer enables on a device for itself, beside what the program asks for.

use crate::below::Instance;
use crate::chain::{self, Copies, names};
use crate::guard::Result;
use crate::offered::Offered;
use ash::vk::{self, TaggedStructure as _};
use ash::{ext, google, khr};
use inflight_vulkan::extensions::{self as new, present_id2, present_timing, present_wait2};
use inflight_vulkan::{Features, lists};
use std::ffi::{CStr, c_void};

/// A program with any of these gives its presents ids of its own.
const OF_PRESENT_IDS: [&CStr; 4] = [
    khr::present_id::NAME,
    present_id2::NAME,
    present_wait2::NAME,
    present_timing::NAME,
];

/// The structures that the layer may add for present ids. A chain may have each only once, and many
/// programs pass all that they have queried, even for extensions that they do not enable.
const FEATURES_OF_PRESENT_IDS: [vk::StructureType; 5] = [
    vk::PhysicalDevicePresentIdFeaturesKHR::STRUCTURE_TYPE,
    vk::PhysicalDevicePresentWaitFeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentId2FeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentWait2FeaturesKHR::STRUCTURE_TYPE,
    new::PhysicalDevicePresentTimingFeaturesEXT::STRUCTURE_TYPE,
];

/// What a device has been made with.
#[derive(Default)]
pub struct Enabled<'a> {
    pub extensions: Vec<&'a CStr>,
    /// What the layer may use.
    pub features: Features,
    /// Whether present ids are the program's, so that the layer only listens to them.
    pub shares_present_ids: bool,
}

impl<'a> Enabled<'a> {
    /// # Safety
    /// `info` is valid. So for the other functions.
    pub unsafe fn unchanged(info: &vk::DeviceCreateInfo<'a>) -> Self {
        // SAFETY: the caller's promise.
        let extensions: Vec<_> = unsafe {
            names(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            )
        }
        .collect();
        Self {
            shares_present_ids: OF_PRESENT_IDS.iter().any(|name| extensions.contains(name)),
            extensions,
            features: Features::default(),
        }
    }
}

/// The program's create info with the layer's additions, and without the extensions that it offers.
#[derive(Default)]
pub struct Additions<'a> {
    pub enabled: Enabled<'a>,
    /// Those of `enabled` whose structures are still to be added.
    added: Features,
    head: *const c_void,
    copies: Copies,
    vulkan_1_2: Box<vk::PhysicalDeviceVulkan12Features<'a>>,
    host_reset: Box<vk::PhysicalDeviceHostQueryResetFeatures<'a>>,
}

impl<'a> Additions<'a> {
    pub unsafe fn new(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'a>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise, and the requirements name what the instance was made with.
        unsafe {
            let mut own = Self {
                enabled: Enabled::unchanged(info),
                head: info.p_next,
                ..Self::default()
            };
            for offered in Offered::all() {
                own.enabled
                    .extensions
                    .retain(|&name| name != offered.name());
                // A driver skips a structure that it does not know, so one that has to stay does no harm.
                own.head = own
                    .copies
                    .without(own.head, offered.feature())
                    .unwrap_or(own.head);
            }
            let has = |name| own.enabled.extensions.contains(&name);
            let found = instance
                .requirements(has(khr::swapchain::NAME))
                .features(&instance.raw, physical)?;
            let without_ids = (FEATURES_OF_PRESENT_IDS.into_iter())
                .try_fold(own.head, |head, s_type| own.copies.without(head, s_type))
                .filter(|_| has(khr::swapchain::NAME) && !own.enabled.shares_present_ids);
            let adds_ids = without_ids.is_some();
            own.head = without_ids.unwrap_or(own.head);
            own.added = Features {
                calibrated_timestamps: found.calibrated_timestamps,
                present_wait: found.present_wait && adds_ids,
                present_wait2: found.present_wait2 && adds_ids,
                present_timing: found.present_timing && adds_ids,
                // Whoever reads one of these times takes it from the other.
                google_display_timing: found.google_display_timing
                    && !has(google::display_timing::NAME),
                ..Features::default()
            };
            let waits = chain::find::<vk::PhysicalDevicePresentWaitFeaturesKHR>(own.head);
            let waits2 = chain::find::<new::PhysicalDevicePresentWait2FeaturesKHR>(own.head);
            own.enabled.features = Features {
                present_wait: own.added.present_wait
                    || (has(khr::present_wait::NAME)
                        && waits.is_some_and(|own| own.present_wait == vk::TRUE)),
                present_wait2: own.added.present_wait2
                    || (has(present_wait2::NAME)
                        && waits2.is_some_and(|own| own.present_wait2 == vk::TRUE)),
                ..own.added
            };
            // The extension serves every version, and a device that lists it has its feature.
            let listed = instance
                .raw
                .enumerate_device_extension_properties(physical)?;
            let resets = instance.has_properties2()
                && lists(&listed, ext::host_query_reset::NAME)
                && own.add_host_reset().is_some();
            own.enabled.features.host_query_reset = resets;
            let needed = own
                .added
                .device_extensions()
                .map(|name| CStr::from_ptr(name));
            for name in needed.chain(resets.then_some(ext::host_query_reset::NAME)) {
                if !own.enabled.extensions.contains(&name) {
                    own.enabled.extensions.push(name);
                }
            }
            Ok(own)
        }
    }

    /// Calls `create` with the changed form of the `info` that this was made from.
    pub unsafe fn create(
        &self,
        info: &vk::DeviceCreateInfo,
        create: impl FnOnce(&vk::DeviceCreateInfo) -> vk::Result,
    ) -> vk::Result {
        let extensions: Vec<_> = self
            .enabled
            .extensions
            .iter()
            .map(|name| name.as_ptr())
            .collect();
        let info = vk::DeviceCreateInfo {
            p_next: self.head,
            ..info.enabled_extension_names(&extensions)
        };
        // SAFETY: `new` has removed the program's structures for these features. With no
        // feature of Vulkan 1.2 among them, nothing in the chain is written.
        unsafe { self.added.enable(info, create) }
    }

    /// The feature has two homes, of which a chain may have only one. `None` if the program's cannot be replaced.
    unsafe fn add_host_reset(&mut self) -> Option<()> {
        // SAFETY: the chain is valid, and the boxes keep their places.
        unsafe {
            self.head = match chain::find::<vk::PhysicalDeviceVulkan12Features>(self.head) {
                Some(own) if own.host_query_reset == vk::TRUE => self.head,
                Some(own) => {
                    *self.vulkan_1_2 = own.host_query_reset(true);
                    self.vulkan_1_2.p_next = self.copies.without(self.head, own.s_type)?.cast_mut();
                    (&raw const *self.vulkan_1_2).cast()
                }
                None if chain::find::<vk::PhysicalDeviceHostQueryResetFeatures>(self.head)
                    .is_some_and(|own| own.host_query_reset == vk::TRUE) =>
                {
                    self.head
                }
                None => {
                    let s_type = vk::PhysicalDeviceHostQueryResetFeatures::STRUCTURE_TYPE;
                    self.host_reset.host_query_reset = vk::TRUE;
                    self.host_reset.p_next = self.copies.without(self.head, s_type)?.cast_mut();
                    (&raw const *self.host_reset).cast()
                }
            };
        }
        Some(())
    }
}
