//! Submits and waits, on a device that may be lost or hung.

use crate::plan::Fault;
use crate::state::{attempt, has, state, strike};
use crate::{Hook, clock, display, hooks, items, lock, next, real};
use ash::vk::{self, Handle as _};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

pub const SUBMIT2: [&str; 2] = ["vkQueueSubmit2", "vkQueueSubmit2KHR"];

static DEVICE: AtomicU64 = AtomicU64::new(0);
static LOST: AtomicBool = AtomicBool::new(false);
static HUNG: AtomicBool = AtomicBool::new(false);
/// Fences that have been made to look unsignalled for good.
static SILENT: Mutex<BTreeSet<vk::Fence>> = Mutex::new(BTreeSet::new());

/// Held for every use of a queue, since several of the program's may be one of the driver's.
pub fn turn() -> MutexGuard<'static, ()> {
    static QUEUES: Mutex<()> = Mutex::new(());
    lock(&QUEUES)
}

pub fn opened(device: vk::Device) {
    DEVICE.store(device.as_raw(), Relaxed);
}

pub fn device() -> vk::Device {
    vk::Device::from_raw(DEVICE.load(Relaxed))
}

pub fn hang() {
    HUNG.store(true, Relaxed);
}

/// A lost device uses nothing any more, so the real one is left idle.
pub fn lose_device() {
    let _turn = turn();
    if !LOST.swap(true, Relaxed) {
        // SAFETY: the call that is losing the device keeps it alive, and no queue is in use.
        let _ = unsafe { next!(PFN_vkDeviceWaitIdle)(device()) };
    }
}

pub fn is_lost() -> bool {
    LOST.load(Relaxed)
}

pub fn silence(fence: vk::Fence) {
    lock(&SILENT).insert(fence);
}

/// The driver and the layer have not heard that a silenced fence is never going to signal.
pub unsafe fn forget_fence(device: vk::Device, fence: vk::Fence) {
    if lock(&SILENT).remove(&fence) {
        let _ = next!(PFN_vkWaitForFences)(device, 1, &fence, vk::TRUE, u64::MAX);
    }
}

pub fn time_out(timeout: u64) -> vk::Result {
    let speed = if has("fast-timeouts") { 100 } else { 1 };
    std::thread::sleep(Duration::from_nanos(timeout / speed));
    vk::Result::TIMEOUT
}

/// A wait for the GPU, or with no timeout a look at it. `never` says that it cannot succeed.
fn wait(
    call: &'static str,
    (timeout, never): (u64, bool),
    real: impl FnOnce() -> vk::Result,
) -> vk::Result {
    match strike(call) {
        Some(Fault::Returns(vk::Result::TIMEOUT)) => time_out(timeout),
        Some(Fault::Returns(result)) => result,
        _ if is_lost() => vk::Result::ERROR_DEVICE_LOST,
        _ if never || HUNG.load(Relaxed) => time_out(timeout),
        _ => {
            let result = real();
            clock::rewrite_copies();
            result
        }
    }
}

fn submit_after(
    waits: impl Iterator<Item = vk::Semaphore>,
    real: impl FnOnce() -> vk::Result,
) -> vk::Result {
    state().note_levels();
    attempt("vkQueueSubmit", || {
        waits.for_each(display::await_image);
        let _turn = turn();
        if is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        real()
    })
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    let batches = items(infos, count).iter();
    let waits = batches.flat_map(|it| items(it.p_wait_semaphores, it.wait_semaphore_count));
    submit_after(waits.copied(), || {
        next!(PFN_vkQueueSubmit)(queue, count, infos, fence)
    })
}

unsafe extern "system" fn submit2<const KHR: bool>(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    let waits = (items(infos, count).iter())
        .flat_map(|it| items(it.p_wait_semaphore_infos, it.wait_semaphore_info_count));
    submit_after(waits.map(|wait| wait.semaphore), || {
        real::<vk::PFN_vkQueueSubmit2>(SUBMIT2[usize::from(KHR)])(queue, count, infos, fence)
    })
}

unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let silent = (0..count as usize).any(|index| lock(&SILENT).contains(&*fences.add(index)));
    wait("vkWaitForFences", (timeout, silent), || {
        next!(PFN_vkWaitForFences)(device, count, fences, all, timeout)
    })
}

unsafe extern "system" fn fence_status(device: vk::Device, fence: vk::Fence) -> vk::Result {
    let silent = lock(&SILENT).contains(&fence);
    match wait("vkGetFenceStatus", (0, silent), || {
        next!(PFN_vkGetFenceStatus)(device, fence)
    }) {
        vk::Result::TIMEOUT => vk::Result::NOT_READY,
        other => other,
    }
}

unsafe extern "system" fn wait_semaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    wait("vkWaitSemaphores", (timeout, false), || {
        next!(PFN_vkWaitSemaphores)(device, info, timeout)
    })
}

unsafe extern "system" fn counter_value(
    device: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    *value = 0;
    match wait("vkGetSemaphoreCounterValue", (0, false), || {
        next!(PFN_vkGetSemaphoreCounterValue)(device, semaphore, value)
    }) {
        vk::Result::TIMEOUT => vk::Result::SUCCESS,
        other => other,
    }
}

unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    wait("vkQueueWaitIdle", (u64::MAX, false), || {
        let _turn = turn();
        next!(PFN_vkQueueWaitIdle)(queue)
    })
}

unsafe extern "system" fn device_wait_idle(device: vk::Device) -> vk::Result {
    wait("vkDeviceWaitIdle", (u64::MAX, false), || {
        let _turn = turn();
        next!(PFN_vkDeviceWaitIdle)(device)
    })
}

pub fn hook(name: &str) -> Option<Hook> {
    let of_extension = (name == SUBMIT2[1]).then_some(submit2::<true> as Hook);
    of_extension.or(hooks!(name,
        PFN_vkQueueSubmit: submit,
        PFN_vkQueueSubmit2: submit2::<false>,
        PFN_vkWaitForFences: wait_for_fences,
        PFN_vkGetFenceStatus: fence_status,
        PFN_vkWaitSemaphores: wait_semaphores,
        PFN_vkGetSemaphoreCounterValue: counter_value,
        PFN_vkQueueWaitIdle: queue_wait_idle,
        PFN_vkDeviceWaitIdle: device_wait_idle,
    ))
}
