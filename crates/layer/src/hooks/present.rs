//! Swapchains, and presents with the HUD before them.

use super::device_of;
use crate::chain::{self, Copies, items};
use crate::device::{Device, Queue};
use crate::display::Display;
use crate::frames::{QueueKind, Ticket};
use crate::guard::{self, Result};
use crate::overlay::{self, Overlay};
use crate::watch::Watch;
use crate::windows::{Swapchain, Windows};
use crate::{protocol, threads};
use ash::vk::{self, Handle as _};
use inflight_core::timing::PresentMode;
use inflight_hud::Detail;
use inflight_vulkan::{During as _, lock};
use std::sync::{Arc, Mutex};
use std::time::Instant;

fn detail(watch: &Watch) -> Option<Detail> {
    match watch.options.overlay {
        protocol::Overlay::Standard => Some(Detail::Standard),
        protocol::Overlay::Minimal => Some(Detail::Minimal),
        protocol::Overlay::Off => None,
    }
}

/// `None` for the modes with one shared image.
fn present_mode(mode: vk::PresentModeKHR) -> Option<PresentMode> {
    use vk::PresentModeKHR as Mode;
    match mode {
        Mode::FIFO => Some(PresentMode::Fifo),
        Mode::FIFO_RELAXED => Some(PresentMode::FifoRelaxed),
        Mode::IMMEDIATE => Some(PresentMode::Immediate),
        Mode::SHARED_DEMAND_REFRESH | Mode::SHARED_CONTINUOUS_REFRESH => None,
        // The later mode that shows the latest ready image is a mailbox too.
        _ => Some(PresentMode::Mailbox),
    }
}

/// The mode that a present gives its swapchain at `place`, from then on.
unsafe fn switched_mode(info: &vk::PresentInfoKHR, place: usize) -> Option<PresentMode> {
    let modes = chain::find::<vk::SwapchainPresentModeInfoEXT>(info.p_next)?;
    present_mode(*items(modes.p_present_modes, modes.swapchain_count).get(place)?)
}

pub unsafe extern "system" fn create_swapchain(
    handle: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::SwapchainKHR,
) -> vk::Result {
    let (device, mut info) = (device_of!(handle), *info);
    let (functions, mode) = (&device.below.swapchain, present_mode(info.present_mode));
    let with_hud = device
        .attempt(|watch| {
            let below = &device.below;
            let format = (below.instance.raw)
                .get_physical_device_format_properties(below.physical_device, info.image_format);
            let is_wanted = detail(watch).is_some() && mode.is_some() && !below.is_group;
            Ok(overlay::drawable(info, format.optimal_tiling_features).filter(|_| is_wanted))
        })
        .flatten();
    let takes_hud = with_hud.is_some();
    info = with_hud.unwrap_or(info);
    stop_display_times(&device, info.old_swapchain);
    let mode = mode.unwrap_or(PresentMode::Immediate);
    let display = device.attempt(|_| Ok(Display::new(&device.below, &info, mode)));
    info.flags |= display.as_ref().map(Display::flags).unwrap_or_default();
    let result = (functions.create_swapchain_khr)(handle, &info, allocator, made);
    if let (vk::Result::SUCCESS, Some(display)) = (result, display) {
        device.attempt(|watch| {
            let (get, mut count) = (functions.get_swapchain_images_khr, 0);
            get(handle, *made, &mut count, std::ptr::null_mut())
                .result()
                .during("vkGetSwapchainImagesKHR")?;
            let mut images = vec![vk::Image::null(); count as usize];
            get(handle, *made, &mut count, images.as_mut_ptr())
                .result()
                .during("vkGetSwapchainImagesKHR")?;
            let swapchain = Swapchain {
                handle: *made,
                images,
                format: vk::SurfaceFormatKHR {
                    format: info.image_format,
                    color_space: info.image_color_space,
                },
                extent: info.image_extent,
                present_mode: mode,
                display_times: display.source(),
                display: Arc::new(display.into()),
                takes_hud,
                hud_drawn: Vec::new(),
                presents_without_main: 0,
            };
            lock(&watch.state).frames.set_window(swapchain.window());
            lock(&watch.windows).add(swapchain);
            Ok(())
        });
    }
    result
}

/// Ends the waits for a swapchain's presents, before it is retired or destroyed.
fn stop_display_times(device: &Device, swapchain: vk::SwapchainKHR) {
    let Some(watch) = &device.watch else { return };
    guard::even_if_off(|| {
        let windows = lock(&watch.windows);
        let found = windows
            .swapchains
            .iter()
            .find(|own| own.handle == swapchain);
        let (display, is_main) = (
            found.map(|own| own.display.clone()),
            windows.is_main(swapchain),
        );
        drop(windows);
        display.inspect(|display| lock(display).stop());
        if is_main {
            lock(&watch.state).leave_display();
        }
        Ok(())
    });
}

pub unsafe extern "system" fn destroy_swapchain(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    let device = device_of!(handle, or Default::default());
    stop_display_times(&device, swapchain);
    let release = |watch: &Watch| {
        let mut windows = lock(&watch.windows);
        let removed = windows.remove(swapchain);
        if let Some(overlay) = windows.overlay.as_mut().filter(|_| {
            removed
                .as_ref()
                .is_some_and(|own| !own.hud_drawn.is_empty())
        }) {
            overlay.release_images();
        }
        Ok(removed)
    };
    let removed = device
        .watch
        .as_ref()
        .and_then(|watch| guard::even_if_off(|| release(watch)));
    (device.below.swapchain.destroy_swapchain_khr)(handle, swapchain, allocator);
    // Its presents may wait for its semaphores until here.
    drop(removed);
}

/// What the layer has done before a present of the main window.
struct Begun {
    ticket: Ticket,
    display: Arc<Mutex<Display>>,
    /// What the present waits for in place of the program's semaphores.
    hud_drawn: Option<vk::Semaphore>,
}

pub unsafe extern "system" fn queue_present(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR,
) -> vk::Result {
    let (device, mut info, mut copies) = (device_of!(queue), *info, Copies::default());
    // To the program, the time for the HUD is part of its present.
    let began = Instant::now();
    let begun = device
        .attempt(|watch| begin(&device, watch, queue, &info))
        .flatten();
    let waits = items(info.p_wait_semaphores, info.wait_semaphore_count);
    let hud_drawn = begun.as_ref().and_then(|begun| begun.hud_drawn);
    if let Some(drawn) = &hud_drawn {
        (info.p_wait_semaphores, info.wait_semaphore_count) = (drawn, 1);
    }
    info.p_next =
        (copies.without(info.p_next, vk::StructureType::FRAME_BOUNDARY_EXT)).unwrap_or(info.p_next);
    let call = |info: &vk::PresentInfoKHR| (device.below.swapchain.queue_present_khr)(queue, info);
    let timed = (begun.as_ref()).and_then(|begun| {
        lock(&begun.display).present(&device.below, begun.ticket.frame, info, call)
    });
    let mut result = timed.unwrap_or_else(|| call(&info));
    if let vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY = result
        && let Some(drawn) = hud_drawn
        && give_back(&device, queue, drawn, waits).is_err()
    {
        // The specification asks for this where the semaphores cannot be left as they were.
        result = vk::Result::ERROR_DEVICE_LOST;
    }
    device.attempt(|watch| {
        let (ended, mut state) = (Instant::now(), lock(&watch.state));
        let call = state.call("vkQueuePresentKHR", began, ended);
        let Some(begun) = &begun else {
            state.frames.presented_elsewhere(call);
            return Ok(());
        };
        let is_accepted = matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR);
        if timed.is_none() {
            state.frames.displayed(begun.ticket.frame, None);
        }
        let holds = state
            .frames
            .presented(call, begun.ticket.frame, is_accepted);
        state.collect();
        drop(state);
        if holds {
            watch.hold();
        }
        Ok(())
    });
    result
}

/// A present that lacks memory must leave the program's semaphores signalled, so that it can be made
/// again. The HUD's submit has taken them, so this signals them anew.
unsafe fn give_back(
    device: &Device,
    queue: vk::Queue,
    hud_drawn: vk::Semaphore,
    taken: &[vk::Semaphore],
) -> ash::prelude::VkResult<()> {
    let batch = vk::SubmitInfo::default()
        .wait_semaphores(std::slice::from_ref(&hud_drawn))
        .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
        .signal_semaphores(taken);
    (device.below.device).queue_submit(queue, &[batch], vk::Fence::null())
}

unsafe fn begin(
    device: &Device,
    watch: &Watch,
    queue: vk::Queue,
    info: &vk::PresentInfoKHR,
) -> Result<Option<Begun>> {
    let (began, queue, mut windows) = (Instant::now(), device.queue(queue)?, lock(&watch.windows));
    let Some((place, index)) = windows.present(items(info.p_swapchains, info.swapchain_count))
    else {
        return Ok(None);
    };
    let image = items(info.p_image_indices, info.swapchain_count)[place];
    let waits = items(info.p_wait_semaphores, info.wait_semaphore_count);
    let swapchain = &mut windows.swapchains[index];
    let display = swapchain.display.clone();
    if let Some(mode) = switched_mode(info, place) {
        let mut display = lock(&display);
        display.switch_to(mode);
        (swapchain.present_mode, swapchain.display_times) = (mode, display.source());
    }
    let times = lock(&display).watch(
        &device.below,
        &queue,
        swapchain.handle,
        swapchain.images.len(),
    )?;
    let ticket = {
        let mut state = lock(&watch.state);
        state.follow_display(swapchain.handle, times);
        let (began_ms, semaphore) = (state.ms(began), waits.first().filter(|_| waits.len() == 1));
        state.frames.set_window(swapchain.window());
        (state.frames).frame_to_present(
            threads::current(),
            began_ms,
            image,
            semaphore.map(|own| own.as_raw()),
        )
    };
    let hud_drawn = draw_hud(device, watch, &queue, &mut windows, (index, image), waits)?;
    // The HUD's submit has taken the program's semaphores, so the present must learn of it in any case.
    guard::attempt(|| {
        let (mut scratch, mut state) = (lock(&queue.scratch), lock(&watch.state));
        state.frames.presenting(ticket, scratch.timed_batches());
        scratch.settle(device, &mut state, &queue, Some(ticket), began)
    });
    Ok(Some(Begun {
        ticket,
        display,
        hud_drawn,
    }))
}

/// Submits the HUD after `waits`, and returns the semaphore that it signals.
unsafe fn draw_hud(
    device: &Device,
    watch: &Watch,
    queue: &Queue,
    Windows {
        overlay,
        swapchains,
        ..
    }: &mut Windows,
    (swapchain, image): (usize, u32),
    waits: &[vk::Semaphore],
) -> Result<Option<vk::Semaphore>> {
    let (Some(detail), swapchain) = (detail(watch), &mut swapchains[swapchain]) else {
        return Ok(None);
    };
    let is_its_queue = overlay.as_ref().is_none_or(|own| own.queue == queue.handle);
    if !swapchain.takes_hud || queue.id.kind != QueueKind::Graphics || !is_its_queue {
        let note = "Some frames have no HUD. It needs ordinary images, presented from one queue that can draw.";
        lock(&watch.state).note(note.into());
        return Ok(None);
    }
    let overlay = match overlay {
        Some(overlay) => overlay,
        None => {
            let overlay = overlay.insert(Overlay::new(&device.below, queue, detail)?);
            watch.outlet.feed(overlay.hud.feed());
            overlay
        }
    };
    let Some(draw) = overlay.prepare(&device.below, swapchain, image)? else {
        return Ok(None);
    };
    let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
    let batch = vk::SubmitInfo {
        wait_semaphore_count: waits.len() as u32,
        p_wait_semaphores: waits.as_ptr(),
        p_wait_dst_stage_mask: stages.as_ptr(),
        command_buffer_count: 1,
        p_command_buffers: &draw.commands,
        signal_semaphore_count: 1,
        p_signal_semaphores: &draw.signal,
        ..Default::default()
    };
    let mut scratch = lock(&queue.scratch);
    scratch.fill(device, &mut lock(&watch.state), queue, &[batch])?;
    let submitted = (device.below.device).queue_submit(
        queue.handle,
        scratch.batches::<vk::SubmitInfo>(),
        draw.fence,
    );
    submitted.during("vkQueueSubmit")?;
    overlay.submitted(&draw);
    Ok(Some(draw.signal))
}
