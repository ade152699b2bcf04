//! What a surface allows.

use crate::Context;
use crate::error::{During, Error};
use ash::{khr, vk};
use inflight_core::timing::PresentMode;
use std::ops::RangeInclusive;

/// What a surface allows.
#[derive(Clone, Debug)]
pub struct SurfaceSupport {
    /// The image counts that can be asked for.
    pub images: RangeInclusive<u32>,
    /// The present modes.
    pub present_modes: Vec<PresentMode>,
    /// The formats.
    pub formats: Vec<vk::SurfaceFormatKHR>,
    pub(super) capabilities: vk::SurfaceCapabilitiesKHR,
}

impl SurfaceSupport {
    /// # Safety
    /// `surface` belongs to the context's instance, and the context's queue can present to it.
    pub(super) unsafe fn query(context: &Context, surface: vk::SurfaceKHR) -> Result<Self, Error> {
        let surfaces = khr::surface::Instance::new(context.entry(), context.instance());
        let physical = context.physical_device();
        // SAFETY: the caller's promise.
        let (capabilities, modes, formats) = unsafe {
            (
                surfaces.get_physical_device_surface_capabilities(physical, surface),
                surfaces.get_physical_device_surface_present_modes(physical, surface),
                surfaces.get_physical_device_surface_formats(physical, surface),
            )
        };
        let capabilities = capabilities.during("vkGetPhysicalDeviceSurfaceCapabilitiesKHR")?;
        let modes = modes.during("vkGetPhysicalDeviceSurfacePresentModesKHR")?;
        let most = if capabilities.max_image_count == 0 {
            u32::MAX
        } else {
            capabilities.max_image_count
        };
        Ok(Self {
            images: capabilities.min_image_count..=most.max(capabilities.min_image_count),
            present_modes: PresentMode::ALL
                .into_iter()
                .filter(|&mode| modes.contains(&raw_mode(mode)))
                .collect(),
            formats: formats.during("vkGetPhysicalDeviceSurfaceFormatsKHR")?,
            capabilities,
        })
    }
}

pub(super) fn raw_mode(mode: PresentMode) -> vk::PresentModeKHR {
    match mode {
        PresentMode::Fifo => vk::PresentModeKHR::FIFO,
        PresentMode::FifoRelaxed => vk::PresentModeKHR::FIFO_RELAXED,
        PresentMode::Mailbox => vk::PresentModeKHR::MAILBOX,
        PresentMode::Immediate => vk::PresentModeKHR::IMMEDIATE,
    }
}

/// `None` if the window or its surface has no area.
pub(super) fn extent_within(
    surface: &vk::SurfaceCapabilitiesKHR,
    window: vk::Extent2D,
) -> Option<vk::Extent2D> {
    let (min, max) = (surface.min_image_extent, surface.max_image_extent);
    let extent = match surface.current_extent.width {
        u32::MAX => vk::Extent2D {
            width: window.width.max(min.width).min(max.width),
            height: window.height.max(min.height).min(max.height),
        },
        _ => surface.current_extent,
    };
    [window, extent]
        .iter()
        .all(|size| size.width > 0 && size.height > 0)
        .then_some(extent)
}
