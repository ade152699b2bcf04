//! What a surface allows.

use crate::Context;
use crate::error::{During, Error};
use ash::{khr, vk};
use inflight_core::timing::PresentMode;
use std::ops::RangeInclusive;

/// What a surface allows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SurfaceSupport {
    /// The image counts that can be asked for.
    pub images: RangeInclusive<u32>,
    /// The present modes.
    pub present_modes: Vec<PresentMode>,
    /// The formats.
    pub formats: Vec<vk::SurfaceFormatKHR>,
    /// What the images may be used for.
    pub usage: vk::ImageUsageFlags,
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
            usage: capabilities.supported_usage_flags,
            capabilities,
        })
    }

    /// The first of the `wanted` formats, each with its colour space, that the surface has.
    pub fn choose_format(&self, wanted: &[vk::SurfaceFormatKHR]) -> Option<vk::SurfaceFormatKHR> {
        wanted
            .iter()
            .copied()
            .find(|format| self.formats.contains(format))
    }

    /// Whether images of `format` can have this usage. Many sRGB formats cannot be storage images.
    pub(super) fn allows(
        &self,
        context: &Context,
        format: vk::Format,
        usage: vk::ImageUsageFlags,
    ) -> bool {
        let (kind, tiling) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
        // SAFETY: the physical device is the instance's.
        let properties = unsafe {
            context
                .instance()
                .get_physical_device_image_format_properties(
                    context.physical_device(),
                    format,
                    kind,
                    tiling,
                    usage,
                    Default::default(),
                )
        };
        self.usage.contains(usage) && properties.is_ok()
    }

    /// An 8-bit sRGB format if there is one, and else the surface's first.
    pub fn default_format(&self) -> Option<vk::SurfaceFormatKHR> {
        let srgb = [vk::Format::B8G8R8A8_SRGB, vk::Format::R8G8B8A8_SRGB].map(|format| {
            vk::SurfaceFormatKHR::default()
                .format(format)
                .color_space(vk::ColorSpaceKHR::SRGB_NONLINEAR)
        });
        self.choose_format(&srgb).or(self.formats.first().copied())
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

/// `None` if the window or its surface has no area, or if the surface demands more than `largest`.
pub(super) fn extent_within(
    surface: &vk::SurfaceCapabilitiesKHR,
    window: vk::Extent2D,
    largest: u32,
) -> Option<vk::Extent2D> {
    let (min, max) = (surface.min_image_extent, surface.max_image_extent);
    let extent = match surface.current_extent.width {
        u32::MAX => vk::Extent2D {
            width: window.width.max(min.width).min(max.width).min(largest),
            height: window.height.max(min.height).min(max.height).min(largest),
        },
        _ => surface.current_extent,
    };
    [window, extent]
        .iter()
        .all(|size| size.width > 0 && size.height > 0)
        .then_some(extent)
        .filter(|size| size.width.max(size.height) <= largest)
}
