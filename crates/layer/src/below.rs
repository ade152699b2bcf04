//! The instance and the device as the next layer or the driver has them.

use crate::device::Queue;
use crate::loader::SetLoaderData;
use ash::vk::{self, Handle as _};
use inflight_vulkan::extensions::PFN_vkWaitForPresent2KHR;
use inflight_vulkan::{
    Context, ContextDesc, During as _, Error, Features, Requirements, WaylandFeedback,
};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};

pub struct Instance {
    pub raw: ash::Instance,
    /// It has only `vkGetInstanceProcAddr`: a layer cannot ask for the loader's own functions.
    pub entry: ash::Entry,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// Those that the layer calls.
    pub functions: HashMap<CString, vk::PFN_vkVoidFunction>,
    pub api_version: u32,
    /// Those of its extensions that the layer has a use for.
    pub extensions: Vec<&'static CStr>,
    pub feedback: Mutex<HashMap<vk::SurfaceKHR, WaylandFeedback>>,
}

impl Instance {
    pub fn has_properties2(&self) -> bool {
        self.api_version >= vk::API_VERSION_1_1
            || self
                .extensions
                .contains(&ash::khr::get_physical_device_properties2::NAME)
    }

    pub fn requirements(&self, with_window: bool) -> Requirements {
        Requirements::of_instance(
            &self.entry,
            self.api_version,
            with_window,
            self.extensions.clone(),
        )
    }
}

/// The device as the layers below see it. Calls on it do not come back through this layer.
pub struct Below {
    pub instance: Arc<Instance>,
    pub physical_device: vk::PhysicalDevice,
    pub device: ash::Device,
    pub swapchain: ash::khr::swapchain::DeviceFn,
    pub present_wait: ash::khr::present_wait::DeviceFn,
    pub wait_for_present2: Option<PFN_vkWaitForPresent2KHR>,
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// Core functions that this device has under an extension's name.
    pub aliases: Vec<(&'static CStr, &'static CStr)>,
    pub set_loader_data: Option<SetLoaderData>,
    /// What the layer may use.
    pub features: Features,
    pub shares_present_ids: bool,
    /// Whether the program has enabled `VK_AMD_anti_lag`.
    pub has_anti_lag: bool,
    /// Whether it spans several physical devices.
    pub is_group: bool,
}

impl Below {
    /// # Safety
    /// No other thread uses `pool`, which is the device's.
    pub unsafe fn allocate<const N: usize>(
        &self,
        pool: vk::CommandPool,
    ) -> Result<[vk::CommandBuffer; N], Error> {
        let set_loader_data = self
            .set_loader_data
            .ok_or(Error::Unavailable("the loader's callback for layers"))?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(N as u32);
        // SAFETY: the caller's promise. The loader has not seen these objects, so it is told of them.
        unsafe {
            let made = self
                .device
                .allocate_command_buffers(&info)
                .during("vkAllocateCommandBuffers")?;
            for commands in &made {
                let told = set_loader_data(self.device.handle(), commands.as_raw() as *mut _);
                told.result().during("vkSetDeviceLoaderData")?;
            }
            Ok(std::array::from_fn(|index| made[index]))
        }
    }

    /// For making objects. The layer submits only inside the program's own calls, so never through this.
    pub fn context(&self, queue: &Queue) -> Context {
        let Instance { raw, entry, .. } = &*self.instance;
        let for_device = |name: &CStr| match name == c"vkGetDeviceProcAddr" {
            true => crate::hooks::device_proc_addr_below as *const _,
            // SAFETY: the instance is alive while its device is.
            false => unsafe { entry.get_instance_proc_addr(raw.handle(), name.as_ptr()) }
                .map_or(std::ptr::null(), |function| function as *const _),
        };
        // SAFETY: the handles belong together, and all that is made from this goes before the device does.
        unsafe {
            Context::new(ContextDesc {
                entry,
                instance: &ash::Instance::load_with(for_device, raw.handle()),
                physical_device: self.physical_device,
                device: &self.device,
                queue_family: queue.family,
                queue: queue.handle,
                features: self.features,
                owner: None,
            })
        }
    }
}
