//! The semaphores of acquire and present.
//!
//! Lavapipe holds a submit back until the binary semaphores that it waits for have been signalled,
//! and the specification forbids such a wait behind a timeline that the host has yet to signal. So
//! an acquire's semaphore never reaches the driver, and a present's is waited for only just before
//! it is signalled again. The queue's order puts the present's fence behind the signal.

use super::options::Block;
use super::require;
use super::swapchain::{self, Swapchain};
use crate::chain::{Stripped, chained};
use crate::{Hook, driver, hooks, items, lock, of_driver};
use ash::prelude::VkResult;
use ash::vk::{self, TaggedStructure as _};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

/// An acquired image, which is free once a later frame than `present` is on the screen.
#[derive(Clone)]
struct Promise {
    swapchain: Arc<Swapchain>,
    present: u64,
}

/// Without a present fence, a present holds its semaphores until its image is acquired again.
type Holder = Option<(vk::SwapchainKHR, u32)>;

struct Semaphores {
    acquired: BTreeMap<vk::Semaphore, Promise>,
    /// With the queue that signals each.
    signalled: BTreeMap<vk::Semaphore, vk::Queue>,
    /// The driver still takes these to be signalled.
    presented: BTreeMap<vk::Semaphore, Holder>,
}

static SEMAPHORES: Mutex<Semaphores> = Mutex::new(Semaphores {
    acquired: BTreeMap::new(),
    signalled: BTreeMap::new(),
    presented: BTreeMap::new(),
});

pub fn acquired(semaphore: vk::Semaphore, swapchain: Arc<Swapchain>, image: u32) {
    let present = swapchain.flips.lock().latest[image as usize];
    let mut known = lock(&SEMAPHORES);
    for holder in known.presented.values_mut() {
        holder.take_if(|holder| *holder == (swapchain.handle, image));
    }
    let earlier = (known.acquired).insert(semaphore, Promise { swapchain, present });
    let unsignalled = earlier.is_none() && !known.signalled.contains_key(&semaphore);
    require(unsignalled, "an acquire was given a signalled semaphore");
}

/// The start of a submit's wait for `semaphore`, for which the queues are not locked.
pub fn await_image(semaphore: vk::Semaphore) {
    let promise = lock(&SEMAPHORES).acquired.get(&semaphore).cloned();
    if let Some(Promise { swapchain, present }) = promise
        && swapchain.block == Block::Submit
    {
        (swapchain.flips).wait(u64::MAX, |flips| flips.release(present));
    }
}

/// Submits a batch that only waits, for a binary semaphore or for a timeline's `value`.
unsafe fn wait_on(queue: vk::Queue, semaphore: vk::Semaphore, value: &[u64]) -> VkResult<()> {
    let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(value);
    let mut batch = vk::SubmitInfo::default()
        .wait_semaphores(std::slice::from_ref(&semaphore))
        .wait_dst_stage_mask(&[ALL_COMMANDS]);
    if !value.is_empty() {
        batch = batch.push_next(&mut values);
    }
    driver!(PFN_vkQueueSubmit)(queue, 1, &batch, vk::Fence::null()).result()
}

/// Whether the driver has to wait for `semaphore`. An acquire's wait is done here.
unsafe fn passes_wait(queue: vk::Queue, semaphore: vk::Semaphore) -> VkResult<bool> {
    let mut known = lock(&SEMAPHORES);
    known.signalled.remove(&semaphore);
    let Some(Promise { swapchain, present }) = known.acquired.remove(&semaphore) else {
        let signalled = !known.presented.contains_key(&semaphore);
        require(signalled, "a semaphore was waited for after its present");
        return Ok(true);
    };
    drop(known);
    if swapchain.block == Block::Gpu && present != 0 {
        wait_on(queue, swapchain.on_screen, &[present + 1])?;
    }
    Ok(false)
}

unsafe fn prepare_signal(queue: vk::Queue, semaphore: vk::Semaphore) -> VkResult<()> {
    let mut known = lock(&SEMAPHORES);
    known.signalled.insert(semaphore, queue);
    let Some(holder) = known.presented.remove(&semaphore) else {
        return Ok(());
    };
    drop(known);
    let held = holder.is_some_and(|(handle, _)| swapchain::find(handle).is_some());
    require(!held, "a semaphore was signalled while a present held it");
    wait_on(queue, semaphore, &[])
}

/// Has `drawn` signal once a present's semaphores have.
pub unsafe fn signal_after(
    queue: vk::Queue,
    waits: &[vk::Semaphore],
    holder: Holder,
    drawn: vk::Fence,
) -> VkResult<()> {
    for &semaphore in waits {
        let mut known = lock(&SEMAPHORES);
        if known.signalled.remove(&semaphore) == Some(queue) {
            known.presented.insert(semaphore, holder);
            continue;
        }
        drop(known);
        if passes_wait(queue, semaphore)? {
            wait_on(queue, semaphore, &[])?;
        }
    }
    driver!(PFN_vkQueueSubmit)(queue, 0, std::ptr::null(), drawn).result()
}

/// The places of the waits that reach the driver.
unsafe fn prepare(
    queue: vk::Queue,
    waits: impl Iterator<Item = vk::Semaphore>,
    mut signals: impl Iterator<Item = vk::Semaphore>,
) -> VkResult<Vec<usize>> {
    let mut kept = Vec::new();
    for (place, semaphore) in waits.enumerate() {
        kept.extend(passes_wait(queue, semaphore)?.then_some(place));
    }
    signals.try_for_each(|semaphore| prepare_signal(queue, semaphore))?;
    Ok(kept)
}

fn pick<T: Copy>(all: &[T], places: &[usize]) -> Vec<T> {
    let picked = places.iter().filter_map(|&place| all.get(place));
    picked.copied().collect()
}

/// Submits one batch at a time, so that the display's own can come between them.
unsafe fn each_batch<T>(
    queue: vk::Queue,
    batches: &[T],
    fence: vk::Fence,
    submit: impl Fn(&T, vk::Fence) -> VkResult<()>,
) -> vk::Result {
    let Some((last, earlier)) = batches.split_last() else {
        return driver!(PFN_vkQueueSubmit)(queue, 0, std::ptr::null(), fence);
    };
    let result = (earlier.iter()).try_for_each(|batch| submit(batch, vk::Fence::null()));
    let result = result.and_then(|()| submit(last, fence));
    result.err().unwrap_or_default()
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    each_batch(queue, items(batches, count), fence, |batch, fence| {
        let waits = items(batch.p_wait_semaphores, batch.wait_semaphore_count);
        let stages = items(batch.p_wait_dst_stage_mask, batch.wait_semaphore_count);
        let signals = items(batch.p_signal_semaphores, batch.signal_semaphore_count);
        let kept = prepare(queue, waits.iter().copied(), signals.iter().copied())?;
        let (waits, stages) = (pick(waits, &kept), pick(stages, &kept));
        let mut batch = batch.wait_semaphores(&waits).wait_dst_stage_mask(&stages);
        let Some(&mut timeline) = chained::<vk::TimelineSemaphoreSubmitInfo>(batch.p_next) else {
            return driver!(PFN_vkQueueSubmit)(queue, 1, &batch, fence).result();
        };
        let count = timeline.wait_semaphore_value_count;
        let values = pick(items(timeline.p_wait_semaphore_values, count), &kept);
        let own = [vk::TimelineSemaphoreSubmitInfo::STRUCTURE_TYPE];
        let rest = Stripped::new(batch.p_next, &own);
        let mut timeline = timeline.wait_semaphore_values(&values);
        timeline.p_next = rest.first;
        batch.p_next = (&raw const timeline).cast();
        driver!(PFN_vkQueueSubmit)(queue, 1, &batch, fence).result()
    })
}

unsafe extern "system" fn submit2<const KHR: bool>(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    let real = of_driver::<vk::PFN_vkQueueSubmit2>(crate::queue::SUBMIT2[usize::from(KHR)]);
    each_batch(queue, items(batches, count), fence, |batch, fence| {
        let (waits, signals) = (batch.p_wait_semaphore_infos, batch.p_signal_semaphore_infos);
        let waits = items(waits, batch.wait_semaphore_info_count);
        let signals = items(signals, batch.signal_semaphore_info_count);
        let handle = |info: &vk::SemaphoreSubmitInfo| info.semaphore;
        let kept = prepare(queue, waits.iter().map(handle), signals.iter().map(handle))?;
        let waits = pick(waits, &kept);
        real(queue, 1, &batch.wait_semaphore_infos(&waits), fence).result()
    })
}

unsafe extern "system" fn destroy(
    device: vk::Device,
    semaphore: vk::Semaphore,
    callbacks: *const vk::AllocationCallbacks,
) {
    let mut known = lock(&SEMAPHORES);
    known.acquired.remove(&semaphore);
    known.signalled.remove(&semaphore);
    known.presented.remove(&semaphore);
    drop(known);
    driver!(PFN_vkDestroySemaphore)(device, semaphore, callbacks);
}

pub fn hook(name: &str) -> Option<Hook> {
    let of_extension = (name == "vkQueueSubmit2KHR").then_some(submit2::<true> as Hook);
    of_extension.or(hooks!(name,
        PFN_vkQueueSubmit: submit,
        PFN_vkQueueSubmit2: submit2::<false>,
        PFN_vkDestroySemaphore: destroy,
    ))
}
