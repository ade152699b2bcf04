//! The names by which a capture says where it was made.

use ash::vk;
use std::ffi::CStr;

/// What a device is called, and what kind it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its name.
    pub name: String,
    /// Such as "discrete GPU" or "software".
    pub kind: &'static str,
    /// The driver's name and version. Empty before Vulkan 1.2.
    pub driver: String,
}

impl DeviceInfo {
    /// # Safety
    /// `device` is the instance's. With `has_vulkan_1_1`, the instance asked for 1.1 or later.
    pub unsafe fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        has_vulkan_1_1: bool,
    ) -> Self {
        // SAFETY: the caller's promise.
        let properties = unsafe { instance.get_physical_device_properties(device) };
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        if has_vulkan_1_1 && properties.api_version >= vk::API_VERSION_1_2 {
            let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: those versions cover the function and the structure.
            unsafe { instance.get_physical_device_properties2(device, &mut chain) };
        }
        let text = |name: Result<&CStr, _>| name.unwrap_or_default().to_string_lossy().into_owned();
        let driver = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
        Self {
            name: text(properties.device_name_as_c_str()),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => "discrete GPU",
                vk::PhysicalDeviceType::INTEGRATED_GPU => "integrated GPU",
                vk::PhysicalDeviceType::VIRTUAL_GPU => "virtual GPU",
                vk::PhysicalDeviceType::CPU => "software",
                _ => "other",
            },
            driver: driver.join(" ").trim().into(),
        }
    }

    /// The keys and values that stand above a capture's header.
    pub fn facts(&self) -> [(&str, &str); 3] {
        [
            ("device", &self.name),
            ("device_type", self.kind),
            ("driver", &self.driver),
        ]
    }
}
