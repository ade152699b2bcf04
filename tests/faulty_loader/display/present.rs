//! Acquire and present.

use super::flips::{Flips, Frame};
use super::options::{self, Block};
use super::swapchain::{self, Exclusive, Swapchain};
use super::time::now;
use super::{present_timing, require, semaphores};
use crate::chain::chained;
use crate::state::{has, state};
use crate::{Hook, driver, hooks, items, queue};
use ash::prelude::VkResult;
use ash::vk::{self, Handle as _};
use inflight_vulkan::extensions as ext;

const OUT_OF_DATE: vk::Result = vk::Result::ERROR_OUT_OF_DATE_KHR;

fn has_lost_its_mode(swapchain: &Swapchain) -> bool {
    !options::modes().contains(&swapchain.mode)
}

/// Takes the first free image or one by chance, or else the next to be free.
fn take_image(flips: &mut Flips) -> u32 {
    let now = now();
    let is_free =
        |&place: &usize| (flips.free_at(flips.returned[place])).is_some_and(|at| at <= now);
    let free: Vec<_> = (0..flips.returned.len()).filter(is_free).collect();
    let place = if free.len() > 1 && has("shuffle") {
        state().fired += 1;
        free[crate::window::draw(free.len())]
    } else {
        free.first().copied().unwrap_or(0)
    };
    flips.returned.remove(place).expect("an image was awaited")
}

unsafe extern "system" fn acquire(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    let swapchain = Exclusive::current(handle);
    if has_lost_its_mode(&swapchain) {
        return OUT_OF_DATE;
    }
    let promises = matches!(swapchain.block, Block::Submit | Block::Gpu) && fence.is_null();
    let when = |flips: &Flips| {
        let promised = (promises && flips.can_promise()).then_some(0);
        promised.or_else(|| flips.first_free_at())
    };
    let Some(mut flips) = swapchain.flips.wait(timeout, when) else {
        return match timeout {
            0 => vk::Result::NOT_READY,
            _ => vk::Result::TIMEOUT,
        };
    };
    *index = take_image(&mut flips);
    drop(flips);
    if !semaphore.is_null() {
        semaphores::acquired(semaphore, swapchain.0.clone(), *index);
    }
    if fence.is_null() {
        return vk::Result::SUCCESS;
    }
    let _turn = queue::turn();
    semaphores::signal_fence(swapchain.device.queue, fence)
}

unsafe extern "system" fn release(
    _: vk::Device,
    info: *const vk::ReleaseSwapchainImagesInfoEXT,
) -> vk::Result {
    let swapchain = Exclusive::new((*info).swapchain);
    for &image in items((*info).p_image_indices, (*info).image_index_count) {
        (swapchain.flips).change(|flips| flips.returned.push_front(image));
    }
    vk::Result::SUCCESS
}

/// The present id for the `nth` swapchain, or 0.
unsafe fn id_of(info: &vk::PresentInfoKHR, nth: usize, swapchain: &Swapchain) -> u64 {
    let pick = |ids: *const u64, count| {
        let matches = count == info.swapchain_count;
        require(matches, "present ids and swapchains differ in number");
        items(ids, count).get(nth).copied().unwrap_or(0)
    };
    let first = chained::<vk::PresentIdKHR>(info.p_next)
        .map_or(0, |ids| pick(ids.p_present_ids, ids.swapchain_count));
    let second = chained::<ext::PresentId2KHR>(info.p_next)
        .map_or(0, |ids| pick(ids.p_present_ids, ids.swapchain_count));
    let flagged = (swapchain.flags).contains(ext::SWAPCHAIN_CREATE_PRESENT_ID_2_KHR);
    let enabled = (first == 0 || swapchain.device.present_id) && (second == 0 || flagged);
    require(enabled, "a present id lacks its feature or its flag");
    let id = first.max(second);
    let rises = id == 0 || id > swapchain.flips.lock().latest_id;
    require(rises, "present ids do not rise");
    id
}

unsafe fn present_one(queue: vk::Queue, info: &vk::PresentInfoKHR, nth: usize) -> VkResult<()> {
    let swapchain = Exclusive::new(*info.p_swapchains.add(nth));
    let google = chained::<vk::PresentTimesInfoGOOGLE>(info.p_next)
        .and_then(|times| items(times.p_times, times.swapchain_count).get(nth));
    let fence = chained::<vk::SwapchainPresentFenceInfoEXT>(info.p_next)
        .map(|fences| *fences.p_fences.add(nth))
        .filter(|fence| !fence.is_null());
    let device = swapchain.device;
    let enabled = (google.is_none() || device.google) && (fence.is_none() || device.maintenance);
    require(enabled, "a present uses an extension that is not enabled");
    let frame = Frame {
        image: *info.p_image_indices.add(nth),
        id: id_of(info, nth, &swapchain),
        presented: now(),
        stages: present_timing::stages_of(info, nth, &swapchain)?,
        google: google.copied(),
        ..Frame::default()
    };
    if swapchain.flips.lock().returned.contains(&frame.image) {
        require(false, "an image was presented that was not acquired");
        return Err(OUT_OF_DATE);
    }

    let drawn = swapchain.images[frame.image as usize].drawn;
    driver!(PFN_vkResetFences)(device.handle, 1, &drawn).result()?;
    // The later swapchains' fences follow the first one's in the queue.
    let waits = match nth {
        0 => items(info.p_wait_semaphores, info.wait_semaphore_count),
        _ => &[],
    };
    let holder = fence.is_none().then_some((swapchain.handle, frame.image));
    semaphores::signal_after(queue, waits, holder, drawn)?;
    let present = swapchain.flips.change(|flips| flips.push(frame));
    swapchain.watch(present, drawn);
    if let Some(fence) = fence {
        semaphores::signal_fence(queue, fence).result()?;
    }
    if has_lost_its_mode(&swapchain) {
        return Err(OUT_OF_DATE);
    }
    Ok(())
}

unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    let (info, mut all) = (&*info, Ok(()));
    for nth in 0..info.swapchain_count as usize {
        let result = present_one(queue, info, nth);
        if !info.p_results.is_null() {
            *info.p_results.add(nth) = result.err().unwrap_or_default();
        }
        all = all.and(result);
    }
    all.err().unwrap_or_default()
}

/// The end of a present under [`Block::Present`], for which the queues are not locked.
pub fn await_free_image(handle: vk::SwapchainKHR) {
    if swapchain::find(handle).is_some_and(|swapchain| swapchain.block == Block::Present) {
        // A single image stays on the screen until the program presents another.
        let when = |flips: &Flips| match flips.returned.len() {
            ..=1 => Some(0),
            _ => flips.first_free_at(),
        };
        Exclusive::new(handle).flips.wait(u64::MAX, when);
    }
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkAcquireNextImageKHR: acquire,
        PFN_vkReleaseSwapchainImagesEXT: release,
        PFN_vkQueuePresentKHR: present,
    )
}
