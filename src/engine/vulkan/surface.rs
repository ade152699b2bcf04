//! A window's surface.

use super::{Extension, Gpu, Instance};
use crate::frames::{DisplaySources, During, Features, Swapchain, WaylandFeedback};
use crate::lock;
use crate::timing::{DisplayTimeSource, PresentMode};
use anyhow::{Context as _, Result, ensure};
use ash::{khr, vk};
use std::sync::{Arc, Mutex};
use winit::raw_window_handle::{
    HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle,
};

pub struct Surface {
    /// It changes when a lost one is replaced.
    handle: Mutex<vk::SurfaceKHR>,
    functions: khr::surface::Instance,
    native: Native,
    feedback: Option<WaylandFeedback>,
    instance: Arc<Instance>,
    _window: Arc<dyn Send + Sync>,
}

struct Native(RawDisplayHandle, RawWindowHandle);

// SAFETY: the handles are only passed to Vulkan, which takes them on any thread. macOS is the
// exception, and there only `Surface::new` uses them.
unsafe impl Send for Native {}
// SAFETY: as above.
unsafe impl Sync for Native {}

impl Surface {
    /// Call it on the window's thread: some systems give no window handle elsewhere.
    pub fn new<W>(instance: &Arc<Instance>, window: Arc<W>) -> Result<Self>
    where
        W: HasDisplayHandle + HasWindowHandle + Send + Sync + 'static,
    {
        let native = Native(
            window.display_handle()?.as_raw(),
            window.window_handle()?.as_raw(),
        );
        let wants_feedback = !instance.disabled.contains(&Extension::WpPresentation);
        let surface = Self {
            handle: Mutex::default(),
            functions: khr::surface::Instance::new(&instance.entry, &instance.raw),
            feedback: wants_feedback
                // SAFETY: the surface keeps the window alive, and outlives the swapchain that shares this.
                .then(|| unsafe { WaylandFeedback::connect(native.0, native.1) })
                .flatten(),
            native,
            instance: instance.clone(),
            _window: window,
        };
        *lock(&surface.handle) = surface.create()?;
        Ok(surface)
    }

    pub(super) fn accepts(&self, device: vk::PhysicalDevice, family: u32) -> bool {
        self.supports(*lock(&self.handle), device, family)
            .unwrap_or(false)
    }

    pub(super) fn has_wp_presentation(&self) -> bool {
        self.feedback.is_some()
    }

    /// `device` has to be one that it [accepts](Self::accepts), with these features.
    pub(super) fn display_time_source(
        &self,
        device: vk::PhysicalDevice,
        features: Features,
    ) -> Option<DisplayTimeSource> {
        let (instance, handle) = (
            (&self.instance.entry, &self.instance.raw),
            *lock(&self.handle),
        );
        // SAFETY: as above, and the handle is of that instance.
        unsafe {
            DisplaySources::query(instance, (device, features), handle, self.feedback.clone())
        }
        .best(PresentMode::Fifo)
    }

    pub(super) fn swapchain(&self, context: &crate::frames::Context) -> Swapchain {
        // SAFETY: the only caller, `Gpu::open`, has one swapchain at a time, on a device that it chose
        // for this surface and whose context keeps the surface alive.
        unsafe { Swapchain::new(context, *lock(&self.handle)).with_wayland(self.feedback.clone()) }
    }

    fn create(&self) -> Result<vk::SurfaceKHR> {
        let (instance, Native(display, window)) = (&self.instance, &self.native);
        // SAFETY: the surface keeps both the window and the instance alive.
        unsafe {
            ash_window::create_surface(&instance.entry, &instance.raw, *display, *window, None)
        }
        .context("cannot make a Vulkan surface for the window")
    }

    fn supports(
        &self,
        handle: vk::SurfaceKHR,
        device: vk::PhysicalDevice,
        family: u32,
    ) -> Result<bool> {
        // SAFETY: the handle, the device and its family come from this surface's instance.
        let supported = unsafe {
            self.functions
                .get_physical_device_surface_support(device, family, handle)
        };
        Ok(supported.during("vkGetPhysicalDeviceSurfaceSupportKHR")?)
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: its swapchain's context owns the surface, so the swapchain is gone.
        unsafe { self.functions.destroy_surface(*lock(&self.handle), None) }
    }
}

impl Gpu {
    /// Gives the swapchain that came with this device a new surface, on the same window.
    pub fn renew_surface(&self, swapchain: &mut Swapchain) -> Result<()> {
        let surface = self.surface.as_ref().filter(|_| !cfg!(target_os = "macos"));
        let (surface, family) = surface
            .zip(self.adapter.family)
            .context("the window's surface was lost")?;
        let mut spare = surface.create()?;
        let mut change = || {
            ensure!(
                surface.supports(spare, self.adapter.raw, family)?,
                "{} can no longer present to the window",
                self.adapter.name
            );
            // SAFETY: the new surface is of the same instance, is kept as the old one was, and
            // has just been found to suit the queue.
            unsafe { swapchain.set_surface(spare) }?;
            std::mem::swap(&mut *lock(&surface.handle), &mut spare);
            Ok(())
        };
        let changed = change();
        // SAFETY: `spare` is now the old surface, or after a failure the new. It has no swapchain.
        unsafe { surface.functions.destroy_surface(spare, None) };
        changed
    }
}
