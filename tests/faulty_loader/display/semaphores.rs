//! The semaphores of acquire and present.
//!
//! Lavapipe holds a submit back until the binary semaphores that it waits for have been signalled,
//! and the specification forbids such a wait behind a timeline that the host has yet to signal. So
//! an acquire's semaphore never reaches the driver, and a present's is waited for by the batch that
//! signals it again. The queue's order puts the present's fence behind the signal.

use super::options::Block;
use super::require;
use super::swapchain::{self, Swapchain};
use super::time::now;
use crate::chain::{Stripped, chained};
use crate::{Hook, driver, hooks, items, lock, of_driver};
use ash::prelude::VkResult;
use ash::vk;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Synchronization validation corrupts its memory if the host signals a timeline during a submit.
static SUBMITTING: Mutex<()> = Mutex::new(());
/// A submit that takes this many nanoseconds is waiting in lavapipe, perhaps for that very signal.
const SUBMIT_BLOCKED_AFTER: u64 = 200_000_000;

type Wait = vk::SemaphoreSubmitInfo<'static>;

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

/// What the driver waits for in place of `wait`.
fn translate(wait: Wait) -> Option<Wait> {
    let mut known = lock(&SEMAPHORES);
    known.signalled.remove(&wait.semaphore);
    let Some(Promise { swapchain, present }) = known.acquired.remove(&wait.semaphore) else {
        let signalled = !known.presented.contains_key(&wait.semaphore);
        require(signalled, "a semaphore was waited for after its present");
        return Some(wait);
    };
    let on_gpu = swapchain.block == Block::Gpu && present != 0;
    on_gpu.then(|| wait.semaphore(swapchain.on_screen).value(present + 1))
}

/// A present's wait, if that has to come before `semaphore` is signalled again.
fn owed_wait(queue: vk::Queue, semaphore: vk::Semaphore) -> Option<Wait> {
    let mut known = lock(&SEMAPHORES);
    known.signalled.insert(semaphore, queue);
    let holder = known.presented.remove(&semaphore)?;
    drop(known);
    let held = holder.is_some_and(|(handle, _)| swapchain::find(handle).is_some());
    require(!held, "a semaphore was signalled while a present held it");
    Some(whole_wait(semaphore))
}

fn whole_wait(semaphore: vk::Semaphore) -> Wait {
    let wait = Wait::default().semaphore(semaphore);
    wait.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

/// The waits that the driver gets for a batch.
fn real_waits(
    queue: vk::Queue,
    waits: impl Iterator<Item = Wait>,
    signals: impl Iterator<Item = vk::Semaphore>,
) -> Vec<Wait> {
    let owed = signals.filter_map(|semaphore| owed_wait(queue, semaphore));
    waits.filter_map(translate).chain(owed).collect()
}

/// Submits `batch` with `waits` in place of its own.
unsafe fn submit_with(
    queue: vk::Queue,
    batch: vk::SubmitInfo,
    waits: &[Wait],
    fence: vk::Fence,
) -> VkResult<()> {
    let stage = |wait: &Wait| vk::PipelineStageFlags::from_raw(wait.stage_mask.as_raw() as u32);
    let stages: Vec<_> = waits.iter().map(stage).collect();
    let (handles, values): (Vec<_>, Vec<_>) =
        waits.iter().map(|it| (it.semaphore, it.value)).unzip();
    let given = chained::<vk::TimelineSemaphoreSubmitInfo>(batch.p_next).copied();
    let mut timeline = given.unwrap_or_default().wait_semaphore_values(&values);
    let rest = Stripped::new(batch.p_next, &[timeline.s_type]);
    let mut batch = batch.wait_semaphores(&handles).wait_dst_stage_mask(&stages);
    if given.is_some() || values.iter().any(|&value| value != 0) {
        timeline.p_next = rest.first;
        batch.p_next = (&raw const timeline).cast();
    }
    let _submitting = lock(&SUBMITTING);
    driver!(PFN_vkQueueSubmit)(queue, 1, &batch, fence).result()
}

/// Has `fence` signal behind all that the queue has been given.
pub unsafe fn signal_fence(queue: vk::Queue, fence: vk::Fence) -> vk::Result {
    let _submitting = lock(&SUBMITTING);
    driver!(PFN_vkQueueSubmit)(queue, 0, std::ptr::null(), fence)
}

/// Has `drawn` signal once a present's semaphores have.
pub unsafe fn signal_after(
    queue: vk::Queue,
    waits: &[vk::Semaphore],
    holder: Holder,
    drawn: vk::Fence,
) -> VkResult<()> {
    let mut at_once = Vec::new();
    for &semaphore in waits {
        let mut known = lock(&SEMAPHORES);
        if known.signalled.remove(&semaphore) == Some(queue) {
            known.presented.insert(semaphore, holder);
        } else {
            drop(known);
            at_once.extend(translate(whole_wait(semaphore)));
        }
    }
    submit_with(queue, vk::SubmitInfo::default(), &at_once, drawn)
}

/// Lets the GPU go on that waits for `present` to be on the screen.
pub unsafe fn signal_shown(device: vk::Device, on_screen: vk::Semaphore, present: u64) {
    let patience = now() + SUBMIT_BLOCKED_AFTER;
    let _submitting = loop {
        match SUBMITTING.try_lock() {
            Err(_) if now() < patience => std::thread::yield_now(),
            taken => break taken,
        }
    };
    let info = vk::SemaphoreSignalInfo::default().semaphore(on_screen);
    let signal = of_driver::<vk::PFN_vkSignalSemaphore>("vkSignalSemaphoreKHR");
    let _ = signal(device, &info.value(present));
}

/// Submits one batch at a time, and gives the last the fence.
unsafe fn each_batch<T>(
    queue: vk::Queue,
    batches: &[T],
    fence: vk::Fence,
    submit: impl Fn(&T, vk::Fence) -> VkResult<()>,
) -> vk::Result {
    let Some((last, earlier)) = batches.split_last() else {
        return signal_fence(queue, fence);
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
        let values = chained::<vk::TimelineSemaphoreSubmitInfo>(batch.p_next)
            .map(|it| items(it.p_wait_semaphore_values, it.wait_semaphore_value_count));
        let waits = (0..batch.wait_semaphore_count as usize).map(|nth| {
            let stage = (*batch.p_wait_dst_stage_mask.add(nth)).as_raw();
            Wait::default()
                .semaphore(*batch.p_wait_semaphores.add(nth))
                .stage_mask(vk::PipelineStageFlags2::from_raw(stage.into()))
                .value(values.and_then(|all| all.get(nth).copied()).unwrap_or(0))
        });
        let signals = items(batch.p_signal_semaphores, batch.signal_semaphore_count);
        let waits = real_waits(queue, waits, signals.iter().copied());
        submit_with(queue, *batch, &waits, fence)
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
        let waits = items(waits.cast::<Wait>(), batch.wait_semaphore_info_count);
        let signals = items(signals, batch.signal_semaphore_info_count).iter();
        let waits = real_waits(queue, waits.iter().copied(), signals.map(|it| it.semaphore));
        let _submitting = lock(&SUBMITTING);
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
