//! The window's Vulkan surface. Nothing here knows about frames in flight.

use super::{Gpu, Result};
use ash::{khr, vk};
use inflight::frames::Context;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

pub struct Surface {
    pub raw: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    context: Context,
}

impl Surface {
    pub fn new(gpu: &Gpu, window: &Window) -> Result<Self> {
        let (display, window) = (
            window.display_handle()?.as_raw(),
            window.window_handle()?.as_raw(),
        );
        // SAFETY: the instance has the display's extensions, and the surface is dropped before both.
        unsafe {
            let surface = Self {
                raw: ash_window::create_surface(&gpu.entry, &gpu.instance, display, window, None)?,
                functions: khr::surface::Instance::new(&gpu.entry, &gpu.instance),
                context: gpu.context.clone(),
            };
            let presents = surface.functions.get_physical_device_surface_support(
                gpu.physical_device,
                gpu.queue_family,
                surface.raw,
            )?;
            Ok(presents
                .then_some(surface)
                .ok_or("the GPU cannot present to this window")?)
        }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        if !self.context.is_hung() {
            // SAFETY: its swapchain is gone, which it would not be had the GPU hung.
            unsafe { self.functions.destroy_surface(self.raw, None) }
        }
    }
}
