//! `VK_KHR_present_wait` on a FIFO display of the rate that the quirk `display` gives.

use crate::plan::Fault;
use crate::queue::{is_lost, time_out};
use crate::state::{has, number, state, strike};
use crate::{Hook, hooks, lock};
use ash::vk;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

/// When each present id is shown.
static SHOWN: Mutex<BTreeMap<(vk::SwapchainKHR, u64), Instant>> = Mutex::new(BTreeMap::new());
/// The swapchains that a wait is in progress on.
static AWAITED: Mutex<Vec<vk::SwapchainKHR>> = Mutex::new(Vec::new());

fn sleep_until(deadline: Instant) {
    std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
}

/// Waits until the image before has been shown, and gives this one the next refresh.
pub fn show(swapchain: vk::SwapchainKHR, id: u64) {
    static FIRST_REFRESH: LazyLock<Instant> = LazyLock::new(Instant::now);
    let Some(hz) = number("display") else { return };
    let latest = lock(&SHOWN)
        .range((swapchain, 0)..=(swapchain, u64::MAX))
        .next_back()
        .map(|(&(_, id), &at)| (id, at));
    if let Some((latest_id, at)) = latest {
        state()
            .broken
            .extend((latest_id >= id).then_some("present ids do not rise"));
        sleep_until(at);
    }
    let refresh = (FIRST_REFRESH.elapsed().as_secs_f64() * hz).floor() + 1.0;
    let at = *FIRST_REFRESH + Duration::from_secs_f64(refresh / hz);
    lock(&SHOWN).insert((swapchain, id), at);
}

pub fn forget(swapchain: vk::SwapchainKHR) {
    if lock(&AWAITED).contains(&swapchain) {
        let rule = "a swapchain was destroyed under a present wait";
        state().broken.push(rule);
    }
    lock(&SHOWN).retain(|(of, _), _| *of != swapchain);
}

unsafe extern "system" fn wait_for_present(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    id: u64,
    timeout: u64,
) -> vk::Result {
    if !crate::window::is_current(swapchain) {
        let rule = "a present wait began on a retired swapchain";
        state().broken.push(rule);
    }
    lock(&AWAITED).push(swapchain);
    let fault = strike("vkWaitForPresentKHR");
    let shown = lock(&SHOWN)
        .range((swapchain, id)..=(swapchain, u64::MAX))
        .next()
        .map(|(_, &at)| at)
        .filter(|at| at.saturating_duration_since(Instant::now()).as_nanos() <= timeout.into());
    let result = match (fault, shown) {
        _ if is_lost() => vk::Result::ERROR_DEVICE_LOST,
        (Some(Fault::Returns(result)), _) if result != vk::Result::TIMEOUT => result,
        (Some(Fault::Returns(_)), _) | (_, None) => time_out(timeout),
        (_, Some(at)) => {
            sleep_until(at);
            vk::Result::SUCCESS
        }
    };
    lock(&AWAITED).retain(|awaited| *awaited != swapchain);
    result
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name, PFN_vkWaitForPresentKHR: wait_for_present,).filter(|_| has("display"))
}
