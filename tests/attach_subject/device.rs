//! The program's Vulkan objects and calls. It asks for nothing that it does not use.

use crate::Options;
use crate::common::step::{Step, Uniforms};
use crate::common::{Result, gpu::Factory};
use ash::{ext, khr, vk};
use inflight::frames::{Context, ContextDesc, Owned};
use std::ffi::c_void;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const IMAGES: u32 = 3;
const FORMAT: vk::Format = vk::Format::B8G8R8A8_SRGB;
const EXTENT: vk::Extent2D = vk::Extent2D {
    width: 640,
    height: 480,
};
/// Workgroups in a row of the load.
const ROW: u32 = 256;
/// How long an acquire may keep another thread from presenting.
const ACQUIRE_NANOS: u64 = 200_000;

/// From this frame on, the style `switch-mode` presents without vsync.
const SWITCHING_FRAME: usize = 45;
const MODES: [vk::PresentModeKHR; 2] = [vk::PresentModeKHR::FIFO, vk::PresentModeKHR::IMMEDIATE];

/// It lies in memory that cannot be written.
static CONSTANT_FEATURES: vk::PhysicalDeviceVulkan12Features = vk::PhysicalDeviceVulkan12Features {
    s_type: vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
    host_query_reset: vk::TRUE,
    // SAFETY: zeros are a null chain and features that are off.
    ..unsafe { std::mem::zeroed() }
};

#[derive(Clone, Copy)]
pub struct Frame {
    pub number: usize,
    pub window: usize,
    pub image: Option<u32>,
}

struct Slot {
    /// One for each of a frame's submits.
    commands: Vec<vk::CommandBuffer>,
    fence: Owned<vk::Fence>,
}

struct Window {
    surface: vk::SurfaceKHR,
    swapchain: Mutex<vk::SwapchainKHR>,
    images: Vec<vk::Image>,
    /// More than there are slots, since an acquire may come before the wait for one.
    acquired: Vec<Owned<vk::Semaphore>>,
    drawn: Vec<Owned<vk::Semaphore>>,
}

pub struct Device<'a> {
    options: &'a Options,
    /// For each window in turn.
    slots: Vec<Slot>,
    windows: Vec<Window>,
    uniforms: Uniforms,
    pub step: Step,
    _pool: Owned<vk::CommandPool>,
    pub queue: vk::Queue,
    swapchains: khr::swapchain::Device,
    factory: Factory,
    entry: ash::Entry,
}

// SAFETY: only the thread that submits records or uses the queue, and the mapped state is read at the end.
unsafe impl Sync for Device<'_> {}

impl<'a> Device<'a> {
    pub(crate) unsafe fn new(options: &'a Options) -> Result<Self> {
        let (entry, has_window) = (ash::Entry::load()?, options.windows() > 0);
        let own: &[_] = match options.style.as_str() {
            "present-ids" => &[khr::present_id::NAME, khr::present_wait::NAME],
            "boundary" => &[ext::frame_boundary::NAME],
            "marker" => &[c"VK_AMD_anti_lag"],
            "switch-mode" => &[ext::swapchain_maintenance1::NAME],
            _ => &[],
        };
        let mut names = vec![khr::surface::NAME, khr::xcb_surface::NAME];
        if options.style == "switch-mode" {
            names.extend([
                khr::get_surface_capabilities2::NAME,
                ext::surface_maintenance1::NAME,
            ]);
        }
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(if has_window { &names } else { &[] });
        let instance = entry.create_instance(&info, None)?;
        let physical_device = *instance
            .enumerate_physical_devices()?
            .first()
            .ok_or("no device")?;

        let names = own
            .iter()
            .chain(has_window.then_some(&khr::swapchain::NAME));
        let names: Vec<_> = names.map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        let mut ids = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
        let mut waits = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
        let mut boundary =
            vk::PhysicalDeviceFrameBoundaryFeaturesEXT::default().frame_boundary(true);
        let mut unused = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let mut maintenance = vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT::default()
            .swapchain_maintenance1(true);
        match options.style.as_str() {
            "constant-chain" => info.p_next = (&raw const CONSTANT_FEATURES).cast(),
            "unused-features" => info = info.push_next(&mut unused),
            "switch-mode" => info = info.push_next(&mut maintenance),
            "present-ids" => info = info.push_next(&mut ids).push_next(&mut waits),
            "boundary" => info = info.push_next(&mut boundary),
            _ => {}
        }
        let device = instance.create_device(physical_device, &info, None)?;
        let marker = instance.get_device_proc_addr(device.handle(), c"vkAntiLagUpdateAMD".as_ptr());
        assert_eq!(marker.is_some(), options.style == "marker");
        let queue = device.get_device_queue(0, 0);
        let context = Context::new(ContextDesc {
            entry: &entry,
            instance: &instance,
            physical_device,
            device: &device,
            queue_family: 0,
            queue,
            features: Default::default(),
            owner: None,
        });
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        let pool = Owned::new(&context, device.create_command_pool(&info, None)?);
        let slot = |_| {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(*pool)
                .command_buffer_count(options.submits as u32);
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            Ok(Slot {
                commands: device.allocate_command_buffers(&info)?,
                fence: Owned::new(&context, device.create_fence(&signalled, None)?),
            })
        };
        let slots = (0..options.depth * options.windows().max(1))
            .map(slot)
            .collect::<Result<_>>()?;
        let factory = Factory {
            context,
            instance,
            physical_device,
            queue_families: vec![0],
        };
        let step = Step::new(&factory)?;
        let mut own = Self {
            options,
            slots,
            windows: Vec::new(),
            uniforms: step.uniforms(&factory)?,
            step,
            _pool: pool,
            queue,
            swapchains: khr::swapchain::Device::new(&factory.instance, &device),
            factory,
            entry,
        };
        for _ in 0..options.windows() {
            let window = own.window()?;
            own.windows.push(window);
        }
        Ok(own)
    }

    pub fn raw(&self) -> &ash::Device {
        self.factory.device()
    }

    unsafe fn window(&self) -> Result<Window> {
        let surfaces = khr::xcb_surface::Instance::new(&self.entry, &self.factory.instance);
        let surface = surfaces.create_xcb_surface(&Default::default(), None)?;
        let mut info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(IMAGES)
            .image_format(FORMAT)
            .image_extent(EXTENT)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(MODES[0]);
        let mut modes = vk::SwapchainPresentModesCreateInfoEXT::default().present_modes(&MODES);
        if self.options.style == "switch-mode" {
            info = info.push_next(&mut modes);
        }
        let swapchain = self.swapchains.create_swapchain(&info, None)?;
        let semaphore = |_| {
            Ok(Owned::new(
                &self.factory.context,
                self.raw().create_semaphore(&Default::default(), None)?,
            ))
        };
        let images = self.swapchains.get_swapchain_images(swapchain)?;
        Ok(Window {
            surface,
            swapchain: swapchain.into(),
            acquired: (0..=self.options.depth)
                .map(semaphore)
                .collect::<Result<_>>()?,
            drawn: (0..images.len()).map(semaphore).collect::<Result<_>>()?,
            images,
        })
    }

    fn slot(&self, frame: &Frame) -> &Slot {
        &self.slots[frame.window * self.options.depth + frame.number % self.options.depth]
    }

    fn acquired(&self, frame: &Frame) -> vk::Semaphore {
        let all = &self.windows[frame.window].acquired;
        *all[frame.number % all.len()]
    }

    pub unsafe fn wait_for_slot(&self, frame: &Frame) -> Result<()> {
        let fence = [*self.slot(frame).fence];
        self.raw().wait_for_fences(&fence, true, u64::MAX)?;
        Ok(self.raw().reset_fences(&fence)?)
    }

    pub unsafe fn acquire(&self, frame: &mut Frame) -> Result<()> {
        let timeout = if self.options.style == "submit-thread" {
            ACQUIRE_NANOS
        } else {
            u64::MAX
        };
        while frame.image.is_none() {
            let swapchain = inflight::frames::lock(&self.windows[frame.window].swapchain);
            let acquired = self.swapchains.acquire_next_image(
                *swapchain,
                timeout,
                self.acquired(frame),
                vk::Fence::null(),
            );
            drop(swapchain);
            match acquired {
                Err(vk::Result::TIMEOUT) => std::thread::sleep(Duration::from_nanos(1)),
                other => frame.image = Some(other?.0),
            }
        }
        Ok(())
    }

    /// `vkAntiLagUpdateAMD`, with the mode on, no cap and no stage.
    pub unsafe fn mark_input(&self) {
        #[repr(C)]
        struct Data(i32, *const c_void, u32, u32, *const c_void);
        let update = self
            .factory
            .instance
            .get_device_proc_addr(self.raw().handle(), c"vkAntiLagUpdateAMD".as_ptr());
        let update: unsafe extern "system" fn(vk::Device, &Data) =
            std::mem::transmute(update.expect("the extension is enabled"));
        update(
            self.raw().handle(),
            &Data(1_000_476_001, std::ptr::null(), 1, 0, std::ptr::null()),
        );
    }

    /// Records, submits and presents. Returns the time in its last submit, and in its present.
    pub unsafe fn submit(&self, frame: Frame) -> Result<[Duration; 2]> {
        let (slot, style) = (self.slot(&frame), self.options.style.as_str());
        let target = frame
            .image
            .map(|image| (&self.windows[frame.window], image as usize));
        let mut took = [Duration::ZERO; 2];
        for (index, &commands) in slot.commands.iter().enumerate() {
            let is_last = index + 1 == slot.commands.len();
            let target = target.filter(|_| is_last);
            self.record(commands, target.map(|(window, image)| window.images[image]))?;
            let (waits, signals) = target
                .map(|(window, image)| (self.acquired(&frame), *window.drawn[image]))
                .unzip();
            let stages = waits.map(|_| vk::PipelineStageFlags::TRANSFER);
            let mut batch = vk::SubmitInfo::default()
                .wait_semaphores(waits.as_slice())
                .wait_dst_stage_mask(stages.as_slice())
                .command_buffers(std::slice::from_ref(&commands))
                .signal_semaphores(signals.as_slice());
            // A frame of this style is two turns of the loop.
            let mut end =
                vk::FrameBoundaryEXT::default().flags(vk::FrameBoundaryFlagsEXT::FRAME_END);
            if style == "boundary" && is_last && frame.number.is_multiple_of(2) {
                batch = batch.push_next(&mut end);
            }
            let fence = Some(*slot.fence).filter(|_| is_last && !style.ends_with("-idle"));
            let began = Instant::now();
            self.raw()
                .queue_submit(self.queue, &[batch], fence.unwrap_or_default())?;
            took[0] = began.elapsed();
        }
        if let Some((window, image)) = target {
            let swapchain = inflight::frames::lock(&window.swapchain);
            let (waits, images, ids) = (
                [*window.drawn[image]],
                [image as u32],
                [frame.number as u64 + 1],
            );
            let mut info = vk::PresentInfoKHR::default()
                .wait_semaphores(&waits)
                .swapchains(std::slice::from_ref(&swapchain))
                .image_indices(&images);
            let mut ids = vk::PresentIdKHR::default().present_ids(&ids);
            if style == "present-ids" {
                info = info.push_next(&mut ids);
            }
            let mut switch = vk::SwapchainPresentModeInfoEXT::default().present_modes(&MODES[1..]);
            if style == "switch-mode" && frame.number == SWITCHING_FRAME {
                info = info.push_next(&mut switch);
            }
            let began = Instant::now();
            let present = || self.swapchains.queue_present(self.queue, &info);
            match present() {
                Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) if style == "present-again" => {
                    present()
                }
                other => other,
            }?;
            took[1] = began.elapsed();
        }
        Ok(took)
    }

    unsafe fn record(&self, commands: vk::CommandBuffer, image: Option<vk::Image>) -> Result<()> {
        let device = self.raw();
        device.begin_command_buffer(commands, &Default::default())?;
        self.step.barrier(commands);
        self.step.record(commands, &self.uniforms);
        if self.options.groups > 1 {
            self.step.barrier(commands);
            let rows = self.options.groups.div_ceil(ROW);
            device.cmd_dispatch(commands, 1, self.options.groups / rows, rows);
        }
        if let Some(image) = image {
            let whole = vk::ImageSubresourceRange::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .level_count(1)
                .layer_count(1);
            let ready = vk::ImageMemoryBarrier::default()
                .new_layout(vk::ImageLayout::PRESENT_SRC_KHR)
                .image(image)
                .subresource_range(whole);
            let (from, to) = (
                vk::PipelineStageFlags::TRANSFER,
                vk::PipelineStageFlags::ALL_COMMANDS,
            );
            device.cmd_pipeline_barrier(commands, from, to, Default::default(), &[], &[], &[ready]);
        }
        Ok(device.end_command_buffer(commands)?)
    }

    pub unsafe fn destroy(self) {
        let (device, instance) = (self.raw().clone(), self.factory.instance.clone());
        let surfaces = khr::surface::Instance::new(&self.entry, &instance);
        for window in &self.windows {
            self.swapchains
                .destroy_swapchain(*inflight::frames::lock(&window.swapchain), None);
            surfaces.destroy_surface(window.surface, None);
        }
        let _loader = self.entry.clone();
        drop(self);
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}
