//! Devices, with what the layer enables on them for itself, and their queues.

use super::device_of;
use crate::additions::{Additions, Enabled};
use crate::below::Below;
use crate::chain;
use crate::device::{DEVICES, Device, INSTANCES};
use crate::guard;
use crate::loader::{LoaderChain, Seed};
use crate::offered::Offered;
use ash::{ext, khr, vk};
use inflight_vulkan::extensions::PFN_vkWaitForPresent2KHR;
use std::ffi::{CStr, c_void};

/// Each extension with a core function that the layer calls, and that function's name there.
#[rustfmt::skip]
const ALIASES: [(&CStr, &CStr, &CStr); 3] = [
    (khr::synchronization2::NAME, c"vkQueueSubmit2", c"vkQueueSubmit2KHR"),
    (khr::timeline_semaphore::NAME, c"vkWaitSemaphores", c"vkWaitSemaphoresKHR"),
    (ext::host_query_reset::NAME, c"vkResetQueryPool", c"vkResetQueryPoolEXT"),
];

pub fn alias<'a>(aliases: &[(&CStr, &'a CStr)], name: &'a CStr) -> &'a CStr {
    let found = aliases.iter().find(|(core, _)| *core == name);
    found.map_or(name, |(_, alias)| alias)
}

pub unsafe extern "system" fn create(
    physical_device: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Device,
) -> vk::Result {
    let info = &*info;
    let loader = LoaderChain::find(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
    let (Some(loader), Some(instance)) = (loader, INSTANCES.get(physical_device)) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let link = loader.below();
    let create = (link.get_instance_proc_addr)(instance.raw.handle(), c"vkCreateDevice".as_ptr());
    let (Some(create), Some(get_proc_addr)) = (create, link.get_device_proc_addr) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let seed = Seed::of(made);
    let create = |info: &vk::DeviceCreateInfo| {
        seed.restore();
        std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create)(
            physical_device,
            info,
            allocator,
            made,
        )
    };

    // Before the chain is copied, since the loader's link may be copied with it.
    loader.advance();
    let additions = guard::options()
        .and_then(|_| guard::attempt(|| Additions::new(&instance, physical_device, info)));
    let enabled = match additions.filter(|own| own.create(info, create) == vk::Result::SUCCESS) {
        Some(additions) => additions.enabled,
        None => {
            loader.advance();
            match create(info) {
                vk::Result::SUCCESS => Enabled::unchanged(info),
                failure => return failure,
            }
        }
    };
    let aliases = ALIASES
        .into_iter()
        .filter(|(extension, ..)| enabled.extensions.contains(extension));
    let aliases: Vec<_> = aliases.map(|(_, core, alias)| (core, alias)).collect();
    let find = |name: &CStr| {
        let found = get_proc_addr(*made, alias(&aliases, name).as_ptr());
        found.map_or(std::ptr::null(), |function| function as *const c_void)
    };
    let group = chain::find::<vk::DeviceGroupDeviceCreateInfo>(info.p_next);
    let below = Below {
        device: ash::Device::load_with(find, *made),
        swapchain: khr::swapchain::DeviceFn::load(find),
        present_wait: khr::present_wait::DeviceFn::load(find),
        wait_for_present2: std::mem::transmute::<*const c_void, Option<PFN_vkWaitForPresent2KHR>>(
            find(c"vkWaitForPresent2KHR"),
        ),
        has_anti_lag: (Enabled::unchanged(info).extensions).contains(&Offered::AntiLag.name()),
        instance,
        physical_device,
        get_proc_addr,
        aliases,
        set_loader_data: loader.set_loader_data,
        features: enabled.features,
        shares_present_ids: enabled.shares_present_ids,
        is_group: group.is_some_and(|group| group.physical_device_count > 1),
    };
    DEVICES.insert(*made, Device::new(below));
    // Handlers run latest first, and this one has to precede the driver's. It is registered for each
    // device, since the loader may have loaded the driver anew. Windows ends all threads before that.
    if cfg!(unix) {
        libc::atexit(super::at_exit);
    }
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks,
) {
    let device = device_of!(handle, or Default::default());
    device.finish();
    if !device.release() {
        // A drop would use the device after its end, and in a forked child join threads that it lacks.
        std::mem::forget(device.clone());
    }
    DEVICES.remove(handle);
    (device.below.device.fp_v1_0().destroy_device)(handle, allocator);
}

pub unsafe extern "system" fn get_queue(
    handle: vk::Device,
    family: u32,
    index: u32,
    queue: *mut vk::Queue,
) {
    let device = device_of!(handle, or Default::default());
    (device.below.device.fp_v1_0().get_device_queue)(handle, family, index, queue);
    device.attempt(|_| {
        device.add_queue(*queue, family);
        Ok(())
    });
}

pub unsafe extern "system" fn get_queue2(
    handle: vk::Device,
    info: *const vk::DeviceQueueInfo2,
    queue: *mut vk::Queue,
) {
    let device = device_of!(handle, or Default::default());
    (device.below.device.fp_v1_1().get_device_queue2)(handle, info, queue);
    device.attempt(|_| {
        device.add_queue(*queue, (*info).queue_family_index);
        Ok(())
    });
}
