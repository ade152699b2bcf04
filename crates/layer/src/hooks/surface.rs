//! Wayland surfaces, whose compositor can say when an image reaches the display.

use crate::device::INSTANCES;
use crate::guard;
use ash::{khr, vk};
use inflight_vulkan::{WaylandFeedback, lock};
use raw_window_handle::{WaylandDisplayHandle, WaylandWindowHandle};
use std::ptr::NonNull;

pub unsafe extern "system" fn create_wayland(
    handle: vk::Instance,
    info: *const vk::WaylandSurfaceCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::SurfaceKHR,
) -> vk::Result {
    let Some(instance) = INSTANCES.get(handle) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let below = khr::wayland_surface::Instance::new(&instance.entry, &instance.raw);
    let result = (below.fp().create_wayland_surface_khr)(handle, info, allocator, made);
    let handles = NonNull::new((*info).display).zip(NonNull::new((*info).surface));
    if let (vk::Result::SUCCESS, Some((display, surface)), Some(_)) =
        (result, handles, guard::options())
    {
        guard::attempt(|| {
            let (display, window) = (
                WaylandDisplayHandle::new(display),
                WaylandWindowHandle::new(surface),
            );
            let feedback = WaylandFeedback::connect(display.into(), window.into());
            lock(&instance.feedback).extend(feedback.map(|feedback| (*made, feedback)));
            Ok(())
        });
    }
    result
}

pub unsafe extern "system" fn destroy(
    handle: vk::Instance,
    surface: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    if let Some(instance) = INSTANCES.get(handle) {
        guard::even_if_off(|| Ok(lock(&instance.feedback).remove(&surface)));
        let below = khr::surface::Instance::new(&instance.entry, &instance.raw);
        (below.fp().destroy_surface_khr)(handle, surface, allocator);
    }
}
