//! A window's surface.

use super::Instance;
use crate::frames::Swapchain;
use anyhow::{Context as _, Result};
use ash::{khr, vk};
use std::sync::Arc;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};

pub struct Surface {
    handle: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    _instance: Arc<Instance>,
    _window: Arc<dyn Send + Sync>,
}

impl Surface {
    /// Call it on the window's thread: some systems give no window handle elsewhere.
    pub fn new<W>(instance: &Arc<Instance>, window: Arc<W>) -> Result<Self>
    where
        W: HasDisplayHandle + HasWindowHandle + Send + Sync + 'static,
    {
        let (display, handle) = (
            window.display_handle()?.as_raw(),
            window.window_handle()?.as_raw(),
        );
        // SAFETY: the surface keeps both the window and the instance alive.
        let handle = unsafe {
            ash_window::create_surface(&instance.entry, &instance.raw, display, handle, None)
        }
        .context("cannot make a Vulkan surface for the window")?;
        let functions = khr::surface::Instance::new(&instance.entry, &instance.raw);
        Ok(Self {
            handle,
            functions,
            _instance: instance.clone(),
            _window: window,
        })
    }

    pub(super) fn accepts(&self, device: vk::PhysicalDevice, family: u32) -> bool {
        // SAFETY: the device and its family come from this surface's instance.
        unsafe {
            self.functions
                .get_physical_device_surface_support(device, family, self.handle)
        }
        .unwrap_or(false)
    }

    pub(super) fn swapchain(&self, context: &crate::frames::Context) -> Swapchain {
        // SAFETY: the only caller, `Gpu::new`, calls once, on a device that it chose for this
        // surface and whose context keeps the surface alive.
        unsafe { Swapchain::new(context, self.handle) }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: its swapchain's context owns the surface, so the swapchain is gone.
        unsafe { self.functions.destroy_surface(self.handle, None) }
    }
}
