//! The calls in which a program may block.

use super::device_of;
use crate::chain::items;
use crate::frames::{Signal, Wait};
use crate::offered::{AntiLagData, MODE_OFF, STAGE_INPUT};
use crate::protocol::Idle;
use ash::vk::{self, Handle as _};
use inflight_vulkan::extensions::PresentWait2InfoKHR;
use inflight_vulkan::lock;
use std::ffi::c_void;

/// Of a wait for more signals than this, only the last are looked at.
const MOST_SIGNALS: usize = 16;

/// `reaches_all` is false for a wait that any one of several signals ends, which does not say which came.
fn reached(
    result: vk::Result,
    (reaches_all, timeout): (bool, u64),
    signals: impl DoubleEndedIterator<Item = Signal>,
    report: &mut dyn FnMut(Wait),
) {
    if result != vk::Result::SUCCESS || !reaches_all {
        return report(Wait::Gpu);
    }
    let mut kept = [Signal {
        object: 0,
        value: 0,
    }; MOST_SIGNALS];
    let count = (kept.iter_mut().zip(signals.rev()))
        .map(|(place, signal)| *place = signal)
        .count();
    report(match timeout {
        0 => Wait::Seen(&kept[..count]),
        _ => Wait::Reached(&kept[..count]),
    });
}

pub fn fence_signal(fence: &vk::Fence) -> Signal {
    Signal {
        object: fence.as_raw(),
        value: 0,
    }
}

pub unsafe extern "system" fn wait_for_fences(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let device = device_of!(handle);
    device.wait(
        "vkWaitForFences",
        || (device.below.device.fp_v1_0().wait_for_fences)(handle, count, fences, all, timeout),
        |result, report| {
            reached(
                result,
                (all != vk::FALSE || count == 1, timeout),
                items(fences, count).iter().map(fence_signal),
                report,
            )
        },
    )
}

pub unsafe extern "system" fn get_fence_status(handle: vk::Device, fence: vk::Fence) -> vk::Result {
    let device = device_of!(handle);
    device.wait(
        "vkGetFenceStatus",
        || (device.below.device.fp_v1_0().get_fence_status)(handle, fence),
        |result, report| {
            reached(
                result,
                (true, 0),
                [fence_signal(&fence)].into_iter(),
                report,
            )
        },
    )
}

pub unsafe extern "system" fn wait_semaphores(
    handle: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    let (device, count) = (device_of!(handle), (*info).semaphore_count);
    let points = items((*info).p_semaphores, count)
        .iter()
        .zip(items((*info).p_values, count));
    let signals = points.map(|(semaphore, &value)| Signal {
        object: semaphore.as_raw(),
        value,
    });
    let all = !(*info).flags.contains(vk::SemaphoreWaitFlags::ANY) || count == 1;
    device.wait(
        "vkWaitSemaphores",
        || (device.below.device.fp_v1_2().wait_semaphores)(handle, info, timeout),
        |result, report| reached(result, (all, timeout), signals, report),
    )
}

pub unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    let device = device_of!(queue);
    let id = device.attempt(|_| Ok(device.queue(queue)?.id));
    device.wait(
        "vkQueueWaitIdle",
        || (device.below.device.fp_v1_0().queue_wait_idle)(queue),
        |_, report| report(Wait::Idle(Idle::Queue, id)),
    )
}

pub unsafe extern "system" fn device_wait_idle(handle: vk::Device) -> vk::Result {
    let device = device_of!(handle);
    device.wait(
        "vkDeviceWaitIdle",
        || (device.below.device.fp_v1_0().device_wait_idle)(handle),
        |_, report| report(Wait::Idle(Idle::Device, None)),
    )
}

pub unsafe extern "system" fn get_query_pool_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let device = device_of!(handle);
    let get = || {
        (device.below.device.fp_v1_0().get_query_pool_results)(
            handle, pool, first, count, size, data, stride, flags,
        )
    };
    match flags.contains(vk::QueryResultFlags::WAIT) {
        true => device.wait("vkGetQueryPoolResults", get, |_, report| report(Wait::Gpu)),
        false => get(),
    }
}

pub unsafe extern "system" fn wait_for_present(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    id: u64,
    timeout: u64,
) -> vk::Result {
    let device = device_of!(handle);
    device.wait(
        "vkWaitForPresentKHR",
        || (device.below.present_wait.wait_for_present_khr)(handle, swapchain, id, timeout),
        |_, report| report(Wait::Present),
    )
}

pub unsafe extern "system" fn wait_for_present2(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    info: *const PresentWait2InfoKHR,
) -> vk::Result {
    let device = device_of!(handle);
    let Some(below) = device.below.wait_for_present2 else {
        return vk::Result::ERROR_UNKNOWN;
    };
    device.wait(
        "vkWaitForPresent2KHR",
        || below(handle, swapchain, info),
        |_, report| report(Wait::Present),
    )
}

pub unsafe extern "system" fn acquire(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    image: *mut u32,
) -> vk::Result {
    let device = device_of!(handle);
    let call = || {
        (device.below.swapchain.acquire_next_image_khr)(
            handle, swapchain, timeout, semaphore, fence, image,
        )
    };
    acquire_with(&device, swapchain, image, call)
}

pub unsafe extern "system" fn acquire2(
    handle: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR,
    image: *mut u32,
) -> vk::Result {
    let device = device_of!(handle);
    let call = || (device.below.swapchain.acquire_next_image2_khr)(handle, info, image);
    acquire_with(&device, (*info).swapchain, image, call)
}

unsafe fn acquire_with(
    device: &crate::device::Device,
    swapchain: vk::SwapchainKHR,
    image: *const u32,
    call: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let is_main = device.attempt(|watch| Ok(lock(&watch.windows).is_main(swapchain)));
    device.wait("vkAcquireNextImageKHR", call, |result, report| {
        let has_image = matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR);
        report(Wait::Acquire(
            (has_image && is_main == Some(true)).then(|| *image),
        ));
    })
}

pub unsafe extern "system" fn anti_lag_update(handle: vk::Device, data: *const AntiLagData) {
    let (device, data) = (device_of!(handle, or Default::default()), &*data);
    if data
        .presentation
        .as_ref()
        .is_some_and(|own| own.stage != STAGE_INPUT)
    {
        return;
    }
    let cap = (data.mode != MODE_OFF && data.max_fps > 0).then_some(data.max_fps.into());
    device.attempt(|watch| {
        lock(&watch.state).frames.set_own_cap(cap);
        Ok(())
    });
    let _ = device.wait(
        "vkAntiLagUpdateAMD",
        || vk::Result::SUCCESS,
        |_, report| report(Wait::Marker),
    );
}
