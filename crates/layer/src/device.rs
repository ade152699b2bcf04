//! What the layer keeps for an instance, a device and a queue.

use crate::frames::{Call, FrameLoop, Hold, QueueId, QueueKind, Wait};
use crate::gpu_timer::GpuTimer;
use crate::guard::{self, Result};
use crate::hooks::Scratch;
use crate::loader::{Registry, SetLoaderData};
use crate::outlet::Outlet;
use crate::protocol::{Options, Status};
use crate::threads;
use crate::windows::Windows;
use ash::vk::{self, Handle as _};
use inflight_core::timing::{FrameRecord, Span, millis};
use inflight_vulkan::{
    Context, ContextDesc, DeviceInfo, DisplayTimes, During as _, Error, Features, Requirements,
    Sleeper, WaylandFeedback, lock,
};
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

pub static INSTANCES: Registry<Instance> = Registry::new();
pub static DEVICES: Registry<Device> = Registry::new();

/// How often a held thread looks whether a frame has finished, or another thread has presented.
const GPU_POLL: Duration = Duration::from_micros(500);
const PRESENT_POLL: Duration = Duration::from_micros(50);
/// Beyond this many records that the command has not taken, further ones are left out.
const RECORDS_WAITING: usize = 16_384;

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
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// Core functions that this device has under an extension's name.
    pub aliases: Vec<(&'static CStr, &'static CStr)>,
    pub set_loader_data: Option<SetLoaderData>,
    /// What the layer may use.
    pub features: Features,
    pub shares_present_ids: bool,
    /// Whether it spans several physical devices.
    pub is_group: bool,
}

impl Below {
    /// # Safety
    /// No other thread uses `pool`, which is the device's.
    pub unsafe fn allocate<const N: usize>(
        &self,
        pool: vk::CommandPool,
    ) -> std::result::Result<[vk::CommandBuffer; N], Error> {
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

pub struct Queue {
    pub handle: vk::Queue,
    pub family: u32,
    pub id: QueueId,
    /// Whether commands of ours may be added to its batches.
    pub takes_commands: bool,
    /// The program uses a queue on one thread at a time, so nobody waits for this.
    pub scratch: Mutex<Scratch>,
}

/// What all threads share. Its lock is never held during a call of the program's, nor during a sleep.
pub struct State {
    pub frames: FrameLoop,
    /// By queue: `None` until its first submit, and inside that `None` if it has no timestamps.
    timers: Vec<Option<Option<GpuTimer>>>,
    /// Those of the main window, with its swapchain.
    display_times: Option<(vk::SwapchainKHR, DisplayTimes)>,
    pub records: VecDeque<FrameRecord>,
    pub status: Status,
    epoch: Instant,
}

impl State {
    pub fn ms(&self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.epoch))
    }

    /// A call of this thread's.
    pub fn call(&self, function: &'static str, began: Instant, ended: Instant) -> Call {
        Call {
            function,
            thread: threads::current(),
            span: Span::new(self.ms(began), self.ms(ended)),
        }
    }

    pub fn timer(&mut self, below: &Below, queue: &Queue) -> Result<Option<&mut GpuTimer>> {
        let index = queue.id.index;
        if self.timers.len() <= index {
            self.timers.resize_with(index + 1, || None);
        }
        if self.timers[index].is_none() {
            let timer = match queue.takes_commands && !below.is_group {
                // SAFETY: timers are dropped with the device, which the program has idled by then.
                true => unsafe { GpuTimer::new(&below.context(queue), queue.family) }?,
                false => None,
            };
            if timer.is_none() {
                self.note(format!(
                    "The work on queue family {} cannot be timed, and is left out.",
                    queue.family
                ));
            }
            self.timers[index] = Some(timer);
        }
        Ok(self.timers[index].as_mut().and_then(Option::as_mut))
    }

    /// Reads the times of all batches that have finished, and moves whole records to `records`.
    pub fn collect(&mut self) {
        for timer in self.timers.iter_mut().flatten().flatten() {
            timer.collect(self.epoch, |ticket, timed| {
                self.frames.gpu_finished(ticket, timed)
            });
        }
        self.collect_display_times();
        let now_ms = self.ms(Instant::now());
        while let Some(record) = self.frames.pop(now_ms) {
            match self.records.len() < RECORDS_WAITING {
                true => self.records.push_back(record),
                false => self.note(
                    "Frames came faster than they could be recorded, so some are left out.".into(),
                ),
            }
        }
    }

    /// Takes display times from this swapchain from now on, and from any other no more.
    pub fn follow_display(&mut self, swapchain: vk::SwapchainKHR, times: Option<DisplayTimes>) {
        if self.display_times.as_ref().map(|(own, _)| *own) != times.as_ref().map(|_| swapchain) {
            self.leave_display();
            self.display_times = times.map(|times| (swapchain, times));
        }
    }

    pub fn leave_display(&mut self) {
        self.collect_display_times();
        if self.display_times.take().is_some() {
            self.frames.stop_awaiting_display();
        }
    }

    fn collect_display_times(&mut self) {
        if let Some((_, times)) = &self.display_times {
            while let Some((frame, at)) = times.pop() {
                self.frames
                    .displayed(frame, at.map(|at| (self.ms(at), times.claim())));
            }
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.status.notes.contains(&note) {
            self.status.notes.push(note);
        }
    }

    fn is_gpu_busy(&self) -> bool {
        self.timers
            .iter()
            .flatten()
            .flatten()
            .any(GpuTimer::is_busy)
    }
}

pub struct Device {
    pub below: Below,
    queues: RwLock<Vec<Arc<Queue>>>,
    /// `None` if the layer was off when the device was made.
    pub watch: Option<Watch>,
}

/// The layer's work on one device.
pub struct Watch {
    pub options: &'static Options,
    pub state: Arc<Mutex<State>>,
    pub windows: Mutex<Windows>,
    pub outlet: Outlet,
    sleeper: Mutex<Sleeper>,
}

impl Watch {
    fn new(below: &Below, options: &'static Options) -> Result<Self> {
        let has_vulkan_1_1 = below.instance.api_version >= vk::API_VERSION_1_1;
        // SAFETY: the handles belong together.
        let info = unsafe {
            DeviceInfo::query(&below.instance.raw, below.physical_device, has_vulkan_1_1)
        };
        let program = std::env::current_exe().unwrap_or_default();
        let status = Status {
            program: program
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            process_id: std::process::id(),
            device: info.name,
            device_type: info.kind.into(),
            driver: info.driver,
            ..Status::default()
        };
        let state = Arc::new(Mutex::new(State {
            frames: FrameLoop::new(options, threads::current())?,
            timers: Vec::new(),
            display_times: None,
            records: VecDeque::new(),
            status,
            epoch: Instant::now(),
        }));
        Ok(Self {
            options,
            outlet: Outlet::start(options, state.clone())?,
            state,
            windows: Mutex::default(),
            sleeper: Mutex::default(),
        })
    }

    /// Holds this thread until the next frame should start.
    pub fn hold(&self) {
        let mut sleeper = lock(&self.sleeper).clone();
        while guard::is_on() {
            let mut state = lock(&self.state);
            state.collect();
            let now_ms = state.ms(Instant::now());
            let (hold, epoch, is_gpu_busy) =
                (state.frames.hold(now_ms), state.epoch, state.is_gpu_busy());
            drop(state);
            match hold {
                Hold::Over => break,
                Hold::ForPresent => std::thread::sleep(PRESENT_POLL),
                Hold::Nap(until_ms) => std::thread::sleep(
                    Duration::from_secs_f64((until_ms - now_ms) / 1e3).min(GPU_POLL),
                ),
                Hold::Until(deadline_ms) => {
                    let deadline = epoch + Duration::from_secs_f64(deadline_ms / 1e3);
                    let Ok(_) = sleeper.sleep_with(deadline, |longest| {
                        let slice = if is_gpu_busy {
                            longest.min(GPU_POLL)
                        } else {
                            longest
                        };
                        std::thread::sleep(slice);
                        Ok::<_, Infallible>(slice == longest)
                    });
                }
            }
        }
        *lock(&self.sleeper) = sleeper;
    }
}

impl Device {
    pub fn new(below: Below) -> Self {
        let watch =
            guard::options().and_then(|options| guard::attempt(|| Watch::new(&below, options)));
        Self {
            below,
            queues: RwLock::default(),
            watch,
        }
    }

    /// Does the layer's own work. `None` means: go on as if there were no layer.
    pub fn attempt<T>(&self, work: impl FnOnce(&Watch) -> Result<T>) -> Option<T> {
        let watch = self.watch.as_ref()?;
        guard::attempt(|| work(watch))
    }

    pub fn add_queue(&self, handle: vk::Queue, family: u32) {
        use vk::QueueFlags as Flags;
        let mut queues = self.queues.write().unwrap_or_else(PoisonError::into_inner);
        if handle.is_null() || queues.iter().any(|own| own.handle == handle) {
            return;
        }
        // SAFETY: the physical device is the instance's.
        let families = unsafe {
            (self.below.instance.raw)
                .get_physical_device_queue_family_properties(self.below.physical_device)
        };
        let flags = families
            .get(family as usize)
            .map_or(Flags::empty(), |own| own.queue_flags);
        let kind = match flags {
            _ if flags.contains(Flags::GRAPHICS) => QueueKind::Graphics,
            _ if flags.contains(Flags::COMPUTE) => QueueKind::Compute,
            _ => QueueKind::Transfer,
        };
        let index = queues.len();
        queues.push(Arc::new(Queue {
            handle,
            family,
            id: QueueId { index, kind },
            takes_commands: flags.intersects(Flags::GRAPHICS | Flags::COMPUTE | Flags::TRANSFER),
            scratch: Mutex::default(),
        }));
    }

    pub fn queue(&self, handle: vk::Queue) -> Result<Arc<Queue>> {
        let queues = self.queues.read().unwrap_or_else(PoisonError::into_inner);
        let found = queues.iter().find(|own| own.handle == handle);
        Ok(found
            .ok_or("the program uses a queue that it did not get through the layer")?
            .clone())
    }

    /// Makes a call that may block, and holds its thread afterwards if a frame starts there.
    /// `outcome` passes on what the call came to.
    pub fn wait(
        &self,
        function: &'static str,
        call: impl FnOnce() -> vk::Result,
        outcome: impl FnOnce(vk::Result, &mut dyn FnMut(Wait)),
    ) -> vk::Result {
        let began = Instant::now();
        self.attempt(|watch| {
            let mut state = lock(&watch.state);
            let began_ms = state.ms(began);
            state.frames.entering(threads::current(), began_ms);
            Ok(())
        });
        let result = call();
        self.attempt(|watch| {
            let (ended, mut state, mut holds) = (Instant::now(), lock(&watch.state), false);
            let call = state.call(function, began, ended);
            outcome(result, &mut |wait| holds = state.frames.waited(call, wait));
            if result == vk::Result::SUCCESS {
                state.collect();
            }
            drop(state);
            if holds {
                watch.hold();
            }
            Ok(())
        });
        result
    }

    /// Sends the last records.
    pub fn finish(&self) {
        if let Some(watch) = &self.watch {
            guard::even_if_off(|| {
                watch.outlet.finish();
                Ok(())
            });
        }
    }

    /// Destroys all of the layer's objects.
    ///
    /// # Safety
    /// The device is idle.
    pub unsafe fn release(&self) {
        if let Some(watch) = &self.watch {
            guard::even_if_off(|| {
                *lock(&watch.windows) = Windows::default();
                lock(&watch.state).timers.clear();
                for queue in self
                    .queues
                    .read()
                    .unwrap_or_else(PoisonError::into_inner)
                    .iter()
                {
                    *lock(&queue.scratch) = Scratch::default();
                }
                Ok(())
            });
        }
    }
}
