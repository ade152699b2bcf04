//! Opens a device with plain `ash`, and tells inflight about it.

use super::Result;
use ash::{ext, khr, vk};
use inflight::frames::{Context, ContextDesc, Features};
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
        // SAFETY: each create info asks only for what was offered, or what Vulkan 1.2 demands.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = create_instance(&entry, for_surface)?;
            let (physical_device, queue_family) = choose_queue(&instance)?;
            let offered = instance.enumerate_device_extension_properties(physical_device)?;
            let features = Features {
                timeline_semaphore: true,
                calibrated_timestamps: lists(&offered, ext::calibrated_timestamps::NAME)
                    && ext::calibrated_timestamps::Instance::new(&entry, &instance)
                        .get_physical_device_calibrateable_time_domains(physical_device)?
                        .contains(&vk::TimeDomainEXT::DEVICE),
                ..Features::default()
            };
            let extensions: Vec<_> = [
                ext::calibrated_timestamps::NAME,
                khr::portability_subset::NAME,
            ]
            .into_iter()
            .filter(|name| lists(&offered, name))
            .chain(for_surface.first().map(|_| khr::swapchain::NAME))
            .map(CStr::as_ptr)
            .collect();
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(queue_family)
                .queue_priorities(&[1.0])];
            let mut enabled =
                vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut enabled);
            let device = instance.create_device(physical_device, &info, None)?;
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

    pub fn name(&self) -> Result<String> {
        // SAFETY: the physical device is the instance's.
        let properties = unsafe {
            self.instance
                .get_physical_device_properties(self.physical_device)
        };
        Ok(properties.device_name_as_c_str()?.to_string_lossy().into())
    }
}

fn create_instance(entry: &ash::Entry, for_surface: &[*const c_char]) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let mut extensions = for_surface.to_vec();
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
                (properties.api_version >= vk::API_VERSION_1_2).then_some((
                    properties.device_type,
                    device,
                    family as u32,
                ))
            });
        usable.min_by_key(|&(kind, ..)| (kind != Type::DISCRETE_GPU, kind == Type::CPU))
    };
    let (_, device, family) = best.ok_or("no device has Vulkan 1.2")?;
    Ok((device, family))
}

fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions
        .iter()
        .any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
