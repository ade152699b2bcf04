//! The layer's work on one device, and the sleep that holds a frame back.

use crate::below::Below;
use crate::frames::Hold;
use crate::guard::{self, Result};
use crate::outlet::Outlet;
use crate::protocol::{Options, Status};
use crate::state::State;
use crate::windows::Windows;
use ash::vk;
use inflight_vulkan::{DeviceInfo, Sleeper, lock};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How often a held thread looks whether a frame has finished, or another thread has presented.
const GPU_POLL: Duration = Duration::from_micros(500);
const PRESENT_POLL: Duration = Duration::from_micros(50);

/// Locks are taken in this order: `windows`, a swapchain's display or a queue's scratch, `state`.
pub struct Watch {
    pub options: &'static Options,
    pub state: Arc<Mutex<State>>,
    pub windows: Mutex<Windows>,
    pub outlet: Outlet,
    sleeper: Mutex<Sleeper>,
}

impl Watch {
    pub fn new(below: &Below, options: &'static Options) -> Result<Self> {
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
        let state = Arc::new(Mutex::new(State::new(options, status)?));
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
