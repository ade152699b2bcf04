//! A device's swapchains, and the one among them whose presents end frames.

use crate::display::Display;
use crate::frames::Window;
use crate::overlay::Overlay;
use ash::vk;
use inflight_core::timing::{DisplayTimeSource, PresentMode};
use inflight_vulkan::Owned;
use std::sync::{Arc, Mutex};

/// A window takes the main one's place once it has been presented this often in its absence.
const PRESENTS_TO_TAKE_OVER: u32 = 4;

pub struct Swapchain {
    pub handle: vk::SwapchainKHR,
    pub images: Vec<vk::Image>,
    pub format: vk::SurfaceFormatKHR,
    pub extent: vk::Extent2D,
    pub present_mode: PresentMode,
    /// Whether the HUD can be drawn to its images.
    pub takes_hud: bool,
    /// What each image's present waits for, after the HUD. It is free again when the image is.
    pub hud_drawn: Vec<Owned<vk::Semaphore>>,
    /// Locked for the length of a present.
    pub display: Arc<Mutex<Display>>,
    pub display_times: Option<DisplayTimeSource>,
    pub presents_without_main: u32,
}

impl Swapchain {
    pub fn window(&self) -> Window {
        Window {
            images: self.images.len() as u32,
            present_mode: self.present_mode,
            display_times: self.display_times,
        }
    }
}

#[derive(Default)]
pub struct Windows {
    /// Before the swapchains, whose semaphores its work signals.
    pub overlay: Option<Overlay>,
    pub swapchains: Vec<Swapchain>,
    main: vk::SwapchainKHR,
}

impl Windows {
    /// The newest is the main one, since a loop over windows usually presents it last.
    pub fn add(&mut self, swapchain: Swapchain) {
        self.main = swapchain.handle;
        self.swapchains.push(swapchain);
    }

    pub fn remove(&mut self, handle: vk::SwapchainKHR) -> Option<Swapchain> {
        let index = self
            .swapchains
            .iter()
            .position(|own| own.handle == handle)?;
        Some(self.swapchains.remove(index))
    }

    pub fn is_main(&self, handle: vk::SwapchainKHR) -> bool {
        self.main == handle
    }

    /// Notes one present of `presented`. If the main swapchain is among them, it returns its place
    /// there and in `swapchains`.
    pub fn present(&mut self, presented: &[vk::SwapchainKHR]) -> Option<(usize, usize)> {
        let has_main = self.swapchains.iter().any(|own| own.handle == self.main);
        if !presented.contains(&self.main) {
            for own in self
                .swapchains
                .iter_mut()
                .filter(|own| presented.contains(&own.handle))
            {
                own.presents_without_main += 1;
                if own.presents_without_main >= PRESENTS_TO_TAKE_OVER || !has_main {
                    self.main = own.handle;
                }
            }
        }
        let place = presented.iter().position(|&own| own == self.main)?;
        self.swapchains
            .iter_mut()
            .for_each(|own| own.presents_without_main = 0);
        Some((
            place,
            self.swapchains
                .iter()
                .position(|own| own.handle == self.main)?,
        ))
    }
}
