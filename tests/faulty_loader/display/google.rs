//! `VK_GOOGLE_display_timing`.

use super::options::Source;
use super::require;
use super::swapchain::Exclusive;
use crate::adapter::list;
use crate::state::attempt;
use crate::{Hook, hooks};
use ash::vk;

fn open(handle: vk::SwapchainKHR) -> Exclusive {
    let swapchain = Exclusive::current(handle);
    let enabled = swapchain.device.google;
    require(enabled, "VK_GOOGLE_display_timing is not enabled");
    swapchain
}

unsafe extern "system" fn refresh_cycle(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    out: *mut vk::RefreshCycleDurationGOOGLE,
) -> vk::Result {
    let _swapchain = open(handle);
    attempt("vkGetRefreshCycleDurationGOOGLE", || {
        (*out).refresh_duration = Source::Google.period();
        vk::Result::SUCCESS
    })
}

/// A frame that another replaced has no entry.
unsafe extern "system" fn past_timing(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::PastPresentationTimingGOOGLE,
) -> vk::Result {
    let (swapchain, follows) = (open(handle), Source::Google.follows());
    attempt("vkGetPastPresentationTimingGOOGLE", || {
        let mut flips = swapchain.flips.lock();
        let over = (flips.frames.iter_mut()).take_while(|frame| frame.is_over(follows));
        let (timings, frames): (Vec<_>, Vec<_>) = over
            .filter_map(|frame| {
                let (asked, at) = (frame.google?, frame.reported(follows)?);
                let timing = vk::PastPresentationTimingGOOGLE {
                    present_id: asked.present_id,
                    desired_present_time: asked.desired_present_time,
                    actual_present_time: at,
                    earliest_present_time: at,
                    present_margin: frame.dequeued.min(at).saturating_sub(frame.ready?),
                };
                Some((timing, frame))
            })
            .unzip();
        let result = list(&timings, count, out);
        let taken = if out.is_null() { 0 } else { *count as usize };
        (frames.into_iter().take(taken)).for_each(|frame| frame.google = None);
        result
    })
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkGetRefreshCycleDurationGOOGLE: refresh_cycle,
        PFN_vkGetPastPresentationTimingGOOGLE: past_timing,
    )
}
