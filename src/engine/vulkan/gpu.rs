//! The open device.

use super::software::{CoreSplit, Role};
use super::{Adapter, Commands, Extension, Instance, ShaderFeatures, Surface, queues};
use crate::frames::{
    Context, ContextDesc, Depth, Destroy, During as _, Error, FrameRing, Owned, Swapchain,
    SwapchainDesc,
};
use crate::lock;
use crate::timing::{Completion, Queue};
use anyhow::{Context as _, Result};
use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// The default blocks take a tenth of a second to allocate and would stay nearly empty.
const DEVICE_BLOCK: u64 = 32 << 20;
const HOST_BLOCK: u64 = 8 << 20;
const SECOND_TRY: std::time::Duration = std::time::Duration::from_millis(100);

static OPEN_DEVICES: AtomicUsize = AtomicUsize::new(0);

pub struct Gpu {
    // Before `context`, which destroys the device.
    allocator: Mutex<Allocator>,
    pub context: Context,
    /// A context for each [`Queue`]. One that has no queue of its own shares another's.
    queues: [Context; Queue::ALL.len()],
    /// The families of all those queues.
    pub(super) families: Vec<u32>,
    pub(super) instance: Arc<Instance>,
    pub(super) surface: Option<Arc<Surface>>,
    pub adapter: Adapter,
    cores: Option<CoreSplit>,
}

/// Destroys the device once nothing that was made from it is left.
struct DeviceOwner {
    device: ash::Device,
    surface: Option<Arc<Surface>>,
    _instance: Arc<Instance>,
}

impl Drop for DeviceOwner {
    fn drop(&mut self) {
        // SAFETY: every object of the device holds the context that holds this.
        unsafe { self.device.destroy_device(None) };
        OPEN_DEVICES.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Gpu {
    /// Opens the device that `wanted` names, or the best one, and the surface's swapchain.
    pub fn new(
        instance: &Arc<Instance>,
        surface: Option<Surface>,
        wanted: Option<&str>,
    ) -> Result<(Arc<Self>, Option<Swapchain>)> {
        let mut adapters = Adapter::all(instance, surface.as_ref())?;
        let surface = surface.map(Arc::new);
        loop {
            let adapter = Adapter::choose(&adapters, wanted)?.clone();
            adapters.retain(|other| other.index != adapter.index);
            let (gpu, mut swapchain) = Self::open(instance, surface.clone(), adapter)?;
            // The discrete GPU of a hybrid laptop may claim to present, and then make no swapchain.
            let next = Adapter::choose(&adapters, wanted).ok();
            let trial = (swapchain.as_mut().zip(next))
                .map(|(swapchain, next)| (gpu.run_as(Role::Driver, || try_out(swapchain)), next));
            match trial {
                Some((Err(error), next)) if !error.is_surface_lost() => eprintln!(
                    "note: {} cannot draw to this window ({error}), so {} takes over",
                    gpu.adapter.name, next.name
                ),
                _ => return Ok((gpu, swapchain)),
            }
        }
    }

    fn open(
        instance: &Arc<Instance>,
        surface: Option<Arc<Surface>>,
        mut adapter: Adapter,
    ) -> Result<(Arc<Self>, Option<Swapchain>)> {
        if surface.is_none() {
            adapter.features = adapter.features.headless();
        }
        let family = adapter.family.context("the device has no usable queue")?;
        let cores = adapter.is_software().then(CoreSplit::new).flatten();
        let device = run_as(&cores, Role::Driver, || {
            create_device(instance, &adapter, family, surface.is_some())
        })?;
        OPEN_DEVICES.fetch_add(1, Ordering::Relaxed);
        let owner = DeviceOwner {
            device: device.clone(),
            surface,
            _instance: instance.clone(),
        };
        let surface = owner.surface.clone();
        // SAFETY: the device has this queue and these features, the owner keeps the handles
        // alive, and the queue is known to nothing but the context.
        let context = unsafe {
            Context::new(ContextDesc {
                entry: &instance.entry,
                instance: &instance.raw,
                physical_device: adapter.raw,
                device: &device,
                queue_family: family,
                queue: device.get_device_queue(family, 0),
                features: adapter.features,
                owner: Some(Box::new(owner)),
            })
        };
        let mut queues = Queue::ALL.map(|_| context.clone());
        for (shared, own) in queues.iter_mut().zip(adapter.side_queues) {
            if let Some((family, index)) = own {
                // SAFETY: the device was made with this queue, and no other job was given it.
                *shared =
                    unsafe { context.with_queue(family, device.get_device_queue(family, index)) };
            }
        }
        let families = queues::counts(&adapter.side_queues, family)
            .into_keys()
            .collect();
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device,
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(DEVICE_BLOCK, HOST_BLOCK),
        })?;
        let swapchain = surface.as_ref().map(|surface| surface.swapchain(&context));
        Ok((
            Arc::new(Self {
                allocator: Mutex::new(allocator),
                context,
                queues,
                families,
                instance: instance.clone(),
                surface,
                adapter,
                cores,
            }),
            swapchain,
        ))
    }

    /// Ends the process if a device is still open, as one that has hung is. An ordinary exit would
    /// run the driver's destructors under its threads, and so could crash.
    pub fn exit_if_any_is_open(code: u8) {
        #[cfg(unix)]
        if OPEN_DEVICES.load(Ordering::Relaxed) > 0 {
            // SAFETY: it never returns. Standard output is flushed with each line.
            unsafe { nix::libc::_exit(code.into()) }
        }
        #[cfg(not(unix))]
        let _ = code;
    }

    /// Runs `work`, on the role's own cores if the device is software.
    pub fn run_as<R>(&self, role: Role, work: impl FnOnce() -> R) -> R {
        run_as(&self.cores, role, work)
    }

    pub fn queue(&self, queue: Queue) -> &Context {
        &self.queues[queue as usize]
    }

    /// The bytes of all buffers and images that are alive.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocator().generate_report().total_allocated_bytes
    }

    /// The most free bytes in any device-local heap, or with `false` in any host-visible one.
    pub fn free_bytes(&self, device_local: bool) -> u64 {
        use vk::MemoryPropertyFlags as Flags;
        let budgeted = self.adapter.has(Extension::MemoryBudget);
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceMemoryProperties2::default();
        if budgeted {
            chain = chain.push_next(&mut budget);
        }
        // SAFETY: the device is the instance's, and has the extension if its structure is in the chain.
        unsafe {
            self.instance
                .raw
                .get_physical_device_memory_properties2(self.adapter.raw, &mut chain)
        };
        let memory = chain.memory_properties;
        let wanted = if device_local {
            Flags::DEVICE_LOCAL
        } else {
            Flags::HOST_VISIBLE
        };
        let free = |heap: usize| {
            if budgeted {
                budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap])
            } else {
                memory.memory_heaps[heap]
                    .size
                    .saturating_sub(self.allocated_bytes())
            }
        };
        memory
            .memory_types_as_slice()
            .iter()
            .filter(|kind| kind.property_flags.contains(wanted))
            .map(|kind| free(kind.heap_index as usize))
            .max()
            .unwrap_or(0)
    }

    /// A ring of one slot, for work outside the frame loop.
    pub fn single_ring<T>(&self, mut make: impl FnMut() -> Result<T>) -> Result<FrameRing<T>> {
        FrameRing::new(&self.context, Depth::Frames(1), Completion::Fences, |_| {
            make()
        })
    }

    /// Runs the recorded commands and waits for them.
    pub fn run_once(&self, record: impl FnOnce(&Commands)) -> Result<()> {
        let mut ring = self.single_ring(|| Ok(()))?;
        let mut frame = ring.begin()?;
        record(&Commands::of(self, &mut frame)?);
        frame.finish()?;
        Ok(ring.drain()?)
    }

    pub(super) fn device(&self) -> &ash::Device {
        self.context.device()
    }

    /// Takes charge of the object that the Vulkan function `call` has made.
    ///
    /// # Safety
    /// As for [`Owned::new`].
    pub(super) unsafe fn own<H: Destroy>(
        &self,
        call: &'static str,
        made: VkResult<H>,
    ) -> Result<Owned<H>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Owned::new(&self.context, made.during(call)?) })
    }

    pub(super) fn allocator(&self) -> MutexGuard<'_, Allocator> {
        lock(&self.allocator)
    }
}

/// Builds the swapchain. A driver may refuse for a moment while the window opens.
fn try_out(swapchain: &mut Swapchain) -> Result<bool, Error> {
    let desc = SwapchainDesc {
        extent: vk::Extent2D::default().width(64).height(64),
        ..SwapchainDesc::default()
    };
    swapchain.rebuild(desc).or_else(|_| {
        std::thread::sleep(SECOND_TRY);
        swapchain.rebuild(desc)
    })
}

fn run_as<R>(cores: &Option<CoreSplit>, role: Role, work: impl FnOnce() -> R) -> R {
    match cores {
        Some(cores) => cores.run_as(role, work),
        None => work(),
    }
}

fn create_device(
    instance: &Instance,
    adapter: &Adapter,
    family: u32,
    presents: bool,
) -> Result<ash::Device> {
    let mut for_shaders = ShaderFeatures::query(instance, adapter)?;
    let extensions: Vec<_> = [
        (presents, khr::swapchain::NAME),
        (
            adapter.has(Extension::ExternalMemoryHost),
            ext::external_memory_host::NAME,
        ),
        (
            adapter.has(Extension::MemoryBudget),
            ext::memory_budget::NAME,
        ),
        (adapter.portability_subset, khr::portability_subset::NAME),
    ]
    .into_iter()
    .filter_map(|(wanted, name)| wanted.then_some(name.as_ptr()))
    .chain(adapter.features.device_extensions())
    .chain(for_shaders.device_extensions())
    .collect();
    let priorities = [1.0; Queue::ALL.len()];
    let queues: Vec<_> = queues::counts(&adapter.side_queues, family)
        .into_iter()
        .map(|(family, count)| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&priorities[..count])
        })
        .collect();
    let features = (for_shaders.core())
        .large_points(adapter.large_points)
        .robust_buffer_access(adapter.robust_access);
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&features);
    // SAFETY: the adapter reported each of these extensions and features.
    unsafe {
        (adapter.features).enable(for_shaders.enable(info), |info| {
            instance.raw.create_device(adapter.raw, info, None)
        })
    }
    .with_context(|| format!("cannot open {}", adapter.name))
}
