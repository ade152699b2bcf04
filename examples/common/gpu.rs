//! Opens a device with plain `ash`, and tells inflight about it.

use super::Result;
use ash::{khr, vk};
use inflight::frames::{Context, ContextDesc, Requirements, load_vulkan};
use std::ffi::{CStr, c_char};

/// All that it takes to make buffers and pipelines.
pub struct Factory {
    pub context: Context,
    pub instance: ash::Instance,
    pub physical_device: vk::PhysicalDevice,
    /// The families whose queues will use what is made.
    pub queue_families: Vec<u32>,
}

impl Factory {
    pub fn device(&self) -> &ash::Device {
        self.context.device()
    }
}

pub struct Gpu {
    factory: Factory,
    pub entry: ash::Entry,
    pub queue_family: u32,
    pub queue: vk::Queue,
}

impl std::ops::Deref for Gpu {
    type Target = Factory;

    fn deref(&self) -> &Factory {
        &self.factory
    }
}

/// The context drops this last, so the device outlives everything that was made from it.
struct Owner(ash::Device, ash::Instance);

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: every object holds the context, so none is left.
        unsafe {
            self.0.destroy_device(None);
            self.1.destroy_instance(None);
        }
    }
}

impl Gpu {
    pub fn headless() -> Result<Self> {
        Self::open(&[])
    }

    /// With the instance extensions that a surface needs, the device can make swapchains.
    pub fn open(for_surface: &[*const c_char]) -> Result<Self> {
        Self::with_version(vk::API_VERSION_1_2, for_surface)
    }

    pub fn with_version(api_version: u32, for_surface: &[*const c_char]) -> Result<Self> {
        let with_window = !for_surface.is_empty();
        // SAFETY: each create info asks only for what was offered.
        unsafe {
            let entry = load_vulkan()?;
            let requirements = Requirements::new(&entry, api_version, with_window)?;
            let extensions =
                (for_surface.iter().copied()).chain(requirements.instance_extensions());
            let instance = create_instance(&entry, api_version, extensions.collect())?;

            let (physical_device, queue_family) = choose_queue(&instance)?;
            let features = requirements.features(&instance, physical_device)?;
            let offered = instance.enumerate_device_extension_properties(physical_device)?;
            let own = [
                Some(khr::portability_subset::NAME).filter(|name| lists(&offered, name)),
                with_window.then_some(khr::swapchain::NAME),
            ];
            let extensions: Vec<_> = (own.into_iter().flatten().map(CStr::as_ptr))
                .chain(features.device_extensions())
                .collect();
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(queue_family)
                .queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = features.enable(info, |info| {
                instance.create_device(physical_device, info, None)
            })?;
            let queue = device.get_device_queue(queue_family, 0);

            // This is all that inflight asks for.
            let context = Context::new(ContextDesc {
                entry: &entry,
                instance: &instance,
                physical_device,
                device: &device,
                queue_family,
                queue,
                features,
                owner: Some(Box::new(Owner(device.clone(), instance.clone()))),
            });
            let factory = Factory {
                context,
                instance,
                physical_device,
                queue_families: vec![queue_family],
            };
            Ok(Self {
                factory,
                entry,
                queue_family,
                queue,
            })
        }
    }
}

fn create_instance(
    entry: &ash::Entry,
    api_version: u32,
    mut extensions: Vec<*const c_char>,
) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default().api_version(api_version);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the create info and all that it points to live until the call returns.
    unsafe {
        // Without this, the loader hides MoltenVK.
        let portability = khr::portability_enumeration::NAME;
        if lists(
            &entry.enumerate_instance_extension_properties(None)?,
            portability,
        ) {
            extensions.push(portability.as_ptr());
            info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        Ok(entry.create_instance(&info.enabled_extension_names(&extensions), None)?)
    }
}

/// A queue for graphics and compute, on a discrete GPU if there is one and on software at worst.
fn choose_queue(instance: &ash::Instance) -> Result<(vk::PhysicalDevice, u32)> {
    use vk::PhysicalDeviceType as Type;
    let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    // SAFETY: plain queries of the instance's own devices.
    let best = unsafe {
        let usable = instance
            .enumerate_physical_devices()?
            .into_iter()
            .filter_map(|device| {
                let properties = instance.get_physical_device_properties(device);
                let families = instance.get_physical_device_queue_family_properties(device);
                let family = families
                    .iter()
                    .position(|family| family.queue_flags.contains(wanted))?;
                Some((properties.device_type, device, family as u32))
            });
        usable.min_by_key(|&(kind, ..)| (kind != Type::DISCRETE_GPU, kind == Type::CPU))
    };
    let (_, device, family) = best.ok_or("no device can draw and compute")?;
    Ok((device, family))
}

fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions
        .iter()
        .any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
