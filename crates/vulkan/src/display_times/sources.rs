//! Which sources of display times a surface has, and which is best.

use super::WaylandFeedback;
use crate::Features;
use crate::extensions as ext;
use ash::{khr, vk};
use inflight_core::timing::{DisplayTimeSource, PresentMode};

/// The stages that are on the display, in order of preference. Xwayland has neither.
const DISPLAY_STAGES: [ext::PresentStageFlagsEXT; 2] = [
    ext::PRESENT_STAGE_IMAGE_FIRST_PIXEL_OUT_EXT,
    ext::PRESENT_STAGE_IMAGE_FIRST_PIXEL_VISIBLE_EXT,
];

/// The sources of display times that a device has for a surface.
#[derive(Clone)]
pub struct DisplaySources {
    pub(super) timing_stage: Option<ext::PresentStageFlagsEXT>,
    pub(super) wayland: Option<WaylandFeedback>,
    google: bool,
    present_wait2: bool,
    present_wait: bool,
}

impl DisplaySources {
    /// # Safety
    /// The handles belong together, the device can present to the surface, and `features` are
    /// among those that [`Requirements`](crate::Requirements) found for it.
    pub unsafe fn query(
        (entry, instance): (&ash::Entry, &ash::Instance),
        (device, features): (vk::PhysicalDevice, Features),
        surface: vk::SurfaceKHR,
        wayland: Option<WaylandFeedback>,
    ) -> Self {
        let mut timing = ext::PresentTimingSurfaceCapabilitiesEXT::default();
        let mut id2 = ext::SurfaceCapabilitiesPresentId2KHR::default();
        let mut wait2 = ext::SurfaceCapabilitiesPresentWait2KHR::default();
        if features.present_id2() {
            let mut query = vk::SurfaceCapabilities2KHR::default().push_next(&mut id2);
            if features.present_timing {
                query = query.push_next(&mut timing);
            }
            if features.present_wait2 {
                query = query.push_next(&mut wait2);
            }
            let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(surface);
            // SAFETY: those features need the instance extension. A failure leaves all unsupported.
            let _ = unsafe {
                khr::get_surface_capabilities2::Instance::new(entry, instance)
                    .get_physical_device_surface_capabilities2(device, &info, &mut query)
            };
        }
        let with_ids = |supported| supported & id2.present_id2_supported == vk::TRUE;
        Self {
            timing_stage: (DISPLAY_STAGES.into_iter())
                .find(|stage| timing.present_stage_queries & stage != 0)
                .filter(|_| with_ids(timing.present_timing_supported)),
            wayland,
            google: features.google_display_timing && cfg!(unix),
            present_wait2: with_ids(wait2.present_wait2_supported),
            present_wait: features.present_wait,
        }
    }

    /// The best for a swapchain of this present mode.
    pub fn best(&self, mode: PresentMode) -> Option<DisplayTimeSource> {
        // In the other modes a wait also ends for an image that was replaced.
        let can_wait = mode == PresentMode::Fifo;
        DisplayTimeSource::ALL
            .into_iter()
            .find(|source| match source {
                DisplayTimeSource::PresentTiming => self.timing_stage.is_some(),
                DisplayTimeSource::WpPresentation => self.wayland.is_some(),
                DisplayTimeSource::GoogleDisplayTiming => self.google,
                DisplayTimeSource::PresentWait2 => self.present_wait2 && can_wait,
                DisplayTimeSource::PresentWait => self.present_wait && can_wait,
                DisplayTimeSource::Virtual => false,
            })
    }

    /// The flags that such a swapchain has to be made with.
    pub fn swapchain_flags(&self, mode: PresentMode) -> vk::SwapchainCreateFlagsKHR {
        let ids = ext::SWAPCHAIN_CREATE_PRESENT_ID_2_KHR;
        match self.best(mode) {
            Some(DisplayTimeSource::PresentTiming) => {
                ids | ext::SWAPCHAIN_CREATE_PRESENT_TIMING_EXT
            }
            Some(DisplayTimeSource::PresentWait2) => ids | ext::SWAPCHAIN_CREATE_PRESENT_WAIT_2_KHR,
            _ => vk::SwapchainCreateFlagsKHR::empty(),
        }
    }
}
