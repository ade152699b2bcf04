//! `VK_KHR_present_wait` and `VK_KHR_present_wait2`, which may run beside other calls.

use super::flips::Flips;
use super::options::Source;
use super::require;
use super::swapchain::{self, Swapchain};
use crate::plan::Fault;
use crate::queue::{is_lost, time_out};
use crate::state::strike;
use crate::{Hook, hooks};
use ash::vk;
use inflight_vulkan::extensions::{self as ext, PFN_vkWaitForPresent2KHR};
use std::sync::atomic::Ordering::SeqCst;

fn wait(
    (call, source): (&'static str, Source),
    swapchain: &Swapchain,
    id: u64,
    timeout: u64,
) -> vk::Result {
    swapchain.require_current();
    swapchain.waits.fetch_add(1, SeqCst);
    let follows = source.follows();
    let when = |flips: &Flips| {
        let mut frames = flips.frames.iter().filter(|frame| frame.id >= id);
        frames.find_map(|frame| frame.reported(follows))
    };
    let result = match strike(call) {
        _ if is_lost() => vk::Result::ERROR_DEVICE_LOST,
        Some(Fault::Returns(vk::Result::TIMEOUT)) => time_out(timeout),
        Some(Fault::Returns(result)) => result,
        _ if swapchain.flips.wait(timeout, when).is_some() => vk::Result::SUCCESS,
        _ => vk::Result::TIMEOUT,
    };
    swapchain.waits.fetch_sub(1, SeqCst);
    result
}

unsafe extern "system" fn wait_for_present(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    id: u64,
    timeout: u64,
) -> vk::Result {
    let swapchain = swapchain::get(handle);
    let enabled = swapchain.device.present_wait;
    require(enabled, "a present wait lacks its feature");
    let call = ("vkWaitForPresentKHR", Source::PresentWait);
    wait(call, &swapchain, id, timeout)
}

unsafe extern "system" fn wait_for_present2(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    info: *const ext::PresentWait2InfoKHR,
) -> vk::Result {
    let (swapchain, info) = (swapchain::get(handle), *info);
    let flagged = (swapchain.flags).contains(ext::SWAPCHAIN_CREATE_PRESENT_WAIT_2_KHR);
    require(flagged, "a present wait lacks its swapchain's flag");
    let presented = info.present_id <= swapchain.flips.lock().latest_id;
    require(presented, "a present wait came before its present");
    let call = ("vkWaitForPresent2KHR", Source::PresentWait2);
    wait(call, &swapchain, info.present_id, info.timeout)
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkWaitForPresentKHR: wait_for_present,
        PFN_vkWaitForPresent2KHR: wait_for_present2,
    )
}
