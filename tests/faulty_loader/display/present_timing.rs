//! `VK_EXT_present_timing`, without target times. Results come complete and in order.

use super::flips::Frame;
use super::options::{self, Follows, Source};
use super::require;
use super::swapchain::{Exclusive, Swapchain};
use super::time::now;
use crate::adapter::list;
use crate::chain::chained;
use crate::state::{attempt, has};
use crate::{Hook, hooks, items, lock, of_driver};
use ash::prelude::VkResult;
use ash::vk::{self, Handle as _};
use inflight_vulkan::extensions::{
    self as ext, PFN_vkGetPastPresentationTimingEXT, PFN_vkGetSwapchainTimeDomainPropertiesEXT,
    PFN_vkGetSwapchainTimingPropertiesEXT, PFN_vkSetSwapchainPresentTimingQueueSizeEXT,
    PresentStageFlagsEXT,
};
use std::sync::Mutex;

/// Not 0, so that a program has to ask for it.
const DOMAIN_ID: u64 = 7;
const LOCAL: [vk::TimeDomainKHR; 2] = [
    ext::TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT,
    ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT,
];

/// How far a time domain is ahead of `CLOCK_MONOTONIC`. No two local ones agree.
fn offset(domain: vk::TimeDomainKHR, swapchain: &Swapchain, stage: PresentStageFlagsEXT) -> u64 {
    let own = swapchain.handle.as_raw() * 100_000_000_007;
    match domain {
        ext::TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT => own,
        ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT => own + u64::from(stage) * 1_000_000_007,
        _ => 0,
    }
}

fn require_flag(swapchain: &Swapchain) {
    let flagged = (swapchain.flags).contains(ext::SWAPCHAIN_CREATE_PRESENT_TIMING_EXT);
    require(flagged, "present timing lacks its swapchain's flag");
}

fn open(handle: vk::SwapchainKHR) -> Exclusive {
    let swapchain = Exclusive::current(handle);
    require_flag(&swapchain);
    swapchain
}

/// The stages that a present asks about for its `nth` swapchain, if the results have room.
pub unsafe fn stages_of(
    info: &vk::PresentInfoKHR,
    nth: usize,
    swapchain: &Swapchain,
) -> VkResult<PresentStageFlagsEXT> {
    let Some(all) = chained::<ext::PresentTimingsInfoEXT>(info.p_next) else {
        return Ok(0);
    };
    require_flag(swapchain);
    let matches = all.swapchain_count == info.swapchain_count;
    require(matches, "present timings and swapchains differ in number");
    let Some(asked) = items(all.p_timing_infos, all.swapchain_count).get(nth) else {
        return Ok(0);
    };
    let (stages, flips) = (asked.present_stage_queries, swapchain.flips.lock());
    require(asked.target_time == 0, "a target time lacks its feature");
    let offered = stages & !options::stages() == 0;
    require(offered, "a present asks for a stage that the surface lacks");
    let known = stages == 0 || asked.time_domain_id == DOMAIN_ID;
    require(known, "a time domain's id is not the swapchain's");
    if stages != 0 && flips.timings_outstanding() >= flips.timing_queue_size {
        require(false, "the queue of present timings was full");
        return Err(ext::ERROR_PRESENT_TIMING_QUEUE_FULL_EXT);
    }
    Ok(stages)
}

unsafe extern "system" fn set_queue_size(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    size: u32,
) -> vk::Result {
    let swapchain = open(handle);
    attempt("vkSetSwapchainPresentTimingQueueSizeEXT", || {
        let mut flips = swapchain.flips.lock();
        if size < flips.timings_outstanding() {
            return vk::Result::NOT_READY;
        }
        flips.timing_queue_size = size;
        vk::Result::SUCCESS
    })
}

/// The refresh's duration and interval, and a count that rises when they change.
fn refresh() -> ((u64, u64), u64) {
    static LATEST: Mutex<((u64, u64), u64)> = Mutex::new(((0, 0), 0));
    let duration = Source::PresentTiming.period();
    let now = (duration, if has("variable") { u64::MAX } else { duration });
    let mut latest = lock(&LATEST);
    *latest = (now, latest.1 + u64::from(latest.0 != now));
    *latest
}

unsafe extern "system" fn timing_properties(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    out: *mut ext::SwapchainTimingPropertiesEXT,
    counter: *mut u64,
) -> vk::Result {
    let _swapchain = open(handle);
    attempt("vkGetSwapchainTimingPropertiesEXT", || {
        let (out, mut unwanted) = (&mut *out, 0);
        let counter = counter.as_mut().unwrap_or(&mut unwanted);
        ((out.refresh_duration, out.refresh_interval), *counter) = refresh();
        vk::Result::SUCCESS
    })
}

unsafe extern "system" fn time_domains(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    out: *mut ext::SwapchainTimeDomainPropertiesEXT,
    counter: *mut u64,
) -> vk::Result {
    let _swapchain = open(handle);
    attempt("vkGetSwapchainTimeDomainPropertiesEXT", || {
        if let Some(counter) = counter.as_mut() {
            *counter = 1;
        }
        let count = &raw mut (*out).time_domain_count;
        let _ = list(&[DOMAIN_ID], count, (*out).p_time_domain_ids);
        list(&[options::time_domain()], count, (*out).p_time_domains)
    })
}

/// `None` if the frame never reached the stage.
fn stage_time(frame: &Frame, stage: PresentStageFlagsEXT, follows: Follows) -> Option<u64> {
    match (stage, follows) {
        (ext::PRESENT_STAGE_QUEUE_OPERATIONS_END_EXT, _) => frame.ready,
        (ext::PRESENT_STAGE_REQUEST_DEQUEUED_EXT, Follows::Display) => {
            frame.shown.map(|_| frame.dequeued)
        }
        _ => frame.reported(follows),
    }
}

unsafe extern "system" fn past_timing(
    _: vk::Device,
    info: *const ext::PastPresentationTimingInfoEXT,
    out: *mut ext::PastPresentationTimingPropertiesEXT,
) -> vk::Result {
    let (swapchain, out) = (open((*info).swapchain), &mut *out);
    let (follows, domain) = (Source::PresentTiming.follows(), options::time_domain());
    attempt("vkGetPastPresentationTimingEXT", || {
        (out.timing_properties_counter, out.time_domains_counter) = (refresh().1, 1);
        let mut flips = swapchain.flips.lock();
        let asked = flips.frames.iter_mut().filter(|frame| frame.stages != 0);
        let over: Vec<_> = asked.take_while(|frame| frame.is_over(follows)).collect();
        let available = over.len() as u32;
        if out.p_presentation_timings.is_null() {
            out.presentation_timing_count = available;
            return vk::Result::SUCCESS;
        }
        let count = out.presentation_timing_count.min(available);
        for (nth, frame) in over.into_iter().take(count as usize).enumerate() {
            let timing = &mut *out.p_presentation_timings.add(nth);
            let asked = std::mem::take(&mut frame.stages);
            let stages = (0..4).map(|bit| 1 << bit).filter(|bit| asked & bit != 0);
            let times: Vec<_> = stages
                .map(|stage| {
                    let time = stage_time(frame, stage, follows);
                    let time = time.map_or(0, |at| at + offset(domain, &swapchain, stage));
                    ext::PresentStageTimeEXT { stage, time }
                })
                .collect();
            let room = &raw mut timing.present_stage_count;
            let fits = list(&times, room, timing.p_present_stages) == vk::Result::SUCCESS;
            require(fits, "a present's timing has no room for its stages");
            (timing.present_id, timing.target_time) = (frame.id, 0);
            (timing.time_domain, timing.time_domain_id) = (domain, DOMAIN_ID);
            timing.report_complete = vk::TRUE;
        }
        out.presentation_timing_count = count;
        if count < available {
            vk::Result::INCOMPLETE
        } else {
            vk::Result::SUCCESS
        }
    })
}

unsafe extern "system" fn calibrateable_domains(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::TimeDomainKHR,
) -> vk::Result {
    let real = of_driver::<vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR>(
        "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
    );
    let (mut all, mut found) = (vec![vk::TimeDomainKHR::DEVICE; 16], 16);
    if let Err(result) = real(physical, &mut found, all.as_mut_ptr()).result() {
        return result;
    }
    all.truncate(found as usize);
    all.retain(|domain| !LOCAL.contains(domain));
    all.extend(Some(options::time_domain()).filter(|domain| LOCAL.contains(domain)));
    list(&all, count, out)
}

/// How far the local domain of a calibration is ahead of `CLOCK_MONOTONIC`.
unsafe fn local_offset(info: &vk::CalibratedTimestampInfoKHR) -> u64 {
    let Some(of) = chained::<ext::SwapchainCalibratedTimestampInfoEXT>(info.p_next) else {
        require(false, "a local time domain lacks its swapchain");
        return 0;
    };
    let known = of.time_domain_id == DOMAIN_ID && info.time_domain == options::time_domain();
    require(known, "a time domain's id is not the swapchain's");
    let by_stage = info.time_domain == ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT;
    let one_stage = !by_stage || of.present_stage.is_power_of_two();
    require(one_stage, "a stage's time domain needs exactly one stage");
    offset(info.time_domain, &open(of.swapchain), of.present_stage)
}

unsafe extern "system" fn calibrate(
    device: vk::Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    stamps: *mut u64,
    deviation: *mut u64,
) -> vk::Result {
    let real = of_driver::<vk::PFN_vkGetCalibratedTimestampsKHR>("vkGetCalibratedTimestampsEXT");
    let is_local = |info: &vk::CalibratedTimestampInfoKHR| LOCAL.contains(&info.time_domain);
    let infos = items(infos, count);
    if !infos.iter().any(is_local) {
        return real(device, count, infos.as_ptr(), stamps, deviation);
    }
    let (before, mut monotonic) = (now(), None);
    let others: Vec<_> = infos.iter().copied().filter(|it| !is_local(it)).collect();
    let mut read = vec![0; others.len()];
    if !others.is_empty() {
        let (count, infos) = (others.len() as u32, others.as_ptr());
        if let Err(result) = real(device, count, infos, read.as_mut_ptr(), deviation).result() {
            return result;
        }
        let host = vk::TimeDomainKHR::CLOCK_MONOTONIC;
        let place = others.iter().position(|info| info.time_domain == host);
        monotonic = place.map(|place| read[place]);
    }
    let monotonic = monotonic.unwrap_or_else(|| {
        *deviation = now() - before;
        before
    });
    let mut read = read.into_iter();
    for (nth, info) in infos.iter().enumerate() {
        *stamps.add(nth) = if is_local(info) {
            monotonic + local_offset(info)
        } else {
            read.next().unwrap_or_default()
        };
    }
    vk::Result::SUCCESS
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name,
        PFN_vkSetSwapchainPresentTimingQueueSizeEXT: set_queue_size,
        PFN_vkGetSwapchainTimingPropertiesEXT: timing_properties,
        PFN_vkGetSwapchainTimeDomainPropertiesEXT: time_domains,
        PFN_vkGetPastPresentationTimingEXT: past_timing,
    )
    .or(hooks!(name.replace("EXT", "KHR"),
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR: calibrateable_domains,
        PFN_vkGetCalibratedTimestampsKHR: calibrate,
    ))
}
