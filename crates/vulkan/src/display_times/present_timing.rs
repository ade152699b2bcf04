//! Display times from `VK_EXT_present_timing`.

use super::host_clock::{Reading, period_ms};
use super::{DisplayTimes, MOST_UNANSWERED};
use crate::extensions as ext;
use crate::{Context, During, Error};
use ash::{khr::calibrated_timestamps, vk};
use inflight_core::pacing::RefreshClaim;

const QUEUE_SIZE: usize = 2 * MOST_UNANSWERED;
/// How many results, and how many time domains, one call takes.
const BATCH: usize = 16;
/// The domains that count in nanoseconds, in order of preference.
const DOMAINS: [vk::TimeDomainKHR; 4] = [
    vk::TimeDomainKHR::CLOCK_MONOTONIC,
    vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW,
    ext::TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT,
    ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT,
];

/// Each of its `unsafe` functions needs the swapchain to itself.
pub struct PresentTiming {
    swapchain: vk::SwapchainKHR,
    stage: ext::PresentStageFlagsEXT,
    calibration: calibrated_timestamps::Device,
    get_properties: ext::PFN_vkGetSwapchainTimingPropertiesEXT,
    get_domains: ext::PFN_vkGetSwapchainTimeDomainPropertiesEXT,
    get_past: ext::PFN_vkGetPastPresentationTimingEXT,
    domain_id: Option<u64>,
    /// The driver's counts of changes to the refresh and to the domains, as last seen.
    counters: Option<(u64, u64)>,
    /// The places that are taken in the driver's queue of results. A present fails if it is full.
    outstanding: usize,
}

impl PresentTiming {
    /// # Safety
    /// The feature is enabled, the swapchain was made with its flag, and the surface has `stage`.
    pub unsafe fn new(
        context: &Context,
        swapchain: vk::SwapchainKHR,
        stage: ext::PresentStageFlagsEXT,
    ) -> Result<Self, Error> {
        // SAFETY: each function is given its own type, and the caller vouches for the rest.
        unsafe {
            let set_queue_size: ext::PFN_vkSetSwapchainPresentTimingQueueSizeEXT =
                context.function(c"vkSetSwapchainPresentTimingQueueSizeEXT")?;
            (set_queue_size(context.device().handle(), swapchain, QUEUE_SIZE as u32).result())
                .during("vkSetSwapchainPresentTimingQueueSizeEXT")?;
            Ok(Self {
                swapchain,
                stage,
                calibration: calibrated_timestamps::Device::new(
                    context.instance(),
                    context.device(),
                ),
                get_properties: context.function(c"vkGetSwapchainTimingPropertiesEXT")?,
                get_domains: context.function(c"vkGetSwapchainTimeDomainPropertiesEXT")?,
                get_past: context.function(c"vkGetPastPresentationTimingEXT")?,
                domain_id: None,
                counters: None,
                outstanding: 0,
            })
        }
    }

    /// What to ask of the next present. `None` if it cannot be timed.
    pub fn request(&mut self) -> Option<ext::PresentTimingInfoEXT> {
        let time_domain_id = self.domain_id.filter(|_| self.outstanding < QUEUE_SIZE)?;
        self.outstanding += 1;
        Some(ext::PresentTimingInfoEXT {
            time_domain_id,
            present_stage_queries: self.stage,
            ..Default::default()
        })
    }

    /// Failures are left for the present to report.
    pub unsafe fn collect(&mut self, times: &DisplayTimes) {
        let mut stages = [ext::PresentStageTimeEXT::default(); BATCH];
        let mut timings = stages
            .each_mut()
            .map(|stage| ext::PastPresentationTimingEXT {
                present_stage_count: 1,
                p_present_stages: stage,
                ..Default::default()
            });
        let info = ext::PastPresentationTimingInfoEXT {
            swapchain: self.swapchain,
            ..Default::default()
        };
        let mut past = ext::PastPresentationTimingPropertiesEXT {
            presentation_timing_count: BATCH as u32,
            p_presentation_timings: timings.as_mut_ptr(),
            ..Default::default()
        };
        // SAFETY: each result has room for the one stage that was asked for.
        if unsafe { (self.get_past)(self.device(), &info, &mut past) }.as_raw() < 0 {
            return;
        }
        let count = past.presentation_timing_count as usize;
        for (timing, stage) in timings.iter().zip(stages).take(count) {
            self.outstanding = self.outstanding.saturating_sub(1);
            // SAFETY: the driver has just named this domain for the swapchain.
            let clock = (stage.time != 0).then(|| unsafe { self.read_clock(timing) });
            let at = clock.flatten().and_then(|clock| clock.place(stage.time));
            times.answers().answer(timing.present_id, at);
        }
        let counters = Some((past.timing_properties_counter, past.time_domains_counter));
        // A driver may know neither until its first present.
        let is_unknown = self.domain_id.is_none() || times.claim().period_ms.is_none();
        if std::mem::replace(&mut self.counters, counters) != counters || is_unknown {
            // SAFETY: the caller's promise.
            let (claim, domain_id) = unsafe { (self.claim(), self.best_domain_id()) };
            (times.answers().claim, self.domain_id) = (claim, domain_id);
        }
    }

    fn device(&self) -> vk::Device {
        self.calibration.device()
    }

    unsafe fn claim(&self) -> RefreshClaim {
        let mut found = ext::SwapchainTimingPropertiesEXT::default();
        let no_counter = std::ptr::null_mut();
        // SAFETY: the counter is optional. A failure leaves zeros, which mean unknown.
        let _ =
            unsafe { (self.get_properties)(self.device(), self.swapchain, &mut found, no_counter) };
        RefreshClaim {
            period_ms: period_ms(found.refresh_duration),
            is_variable: found.refresh_interval == u64::MAX,
        }
    }

    unsafe fn best_domain_id(&self) -> Option<u64> {
        let (mut domains, mut ids) = ([vk::TimeDomainKHR::DEVICE; BATCH], [0; BATCH]);
        let mut found = ext::SwapchainTimeDomainPropertiesEXT {
            time_domain_count: BATCH as u32,
            p_time_domains: domains.as_mut_ptr(),
            p_time_domain_ids: ids.as_mut_ptr(),
            ..Default::default()
        };
        let no_counter = std::ptr::null_mut();
        // SAFETY: both arrays have that room. What a failure leaves in them is none of `DOMAINS`.
        let _ =
            unsafe { (self.get_domains)(self.device(), self.swapchain, &mut found, no_counter) };
        let place = |wanted| domains.iter().position(|domain| domain == wanted);
        Some(ids[DOMAINS.iter().find_map(place)?])
    }

    unsafe fn read_clock(&self, timing: &ext::PastPresentationTimingEXT) -> Option<Reading> {
        let local = ext::SwapchainCalibratedTimestampInfoEXT {
            swapchain: self.swapchain,
            present_stage: self.stage,
            time_domain_id: timing.time_domain_id,
            ..Default::default()
        };
        let mut info = vk::CalibratedTimestampInfoKHR::default().time_domain(timing.time_domain);
        match timing.time_domain {
            ext::TIME_DOMAIN_SWAPCHAIN_LOCAL_EXT | ext::TIME_DOMAIN_PRESENT_STAGE_LOCAL_EXT => {
                info.p_next = (&raw const local).cast();
            }
            domain if DOMAINS.contains(&domain) => {}
            _ => return None,
        }
        Reading::take(|| {
            let (mut nanos, mut deviation) = (0, 0);
            let read = self.calibration.fp().get_calibrated_timestamps_khr;
            // SAFETY: one info and room for one result. ash's wrapper would allocate.
            let result = unsafe { read(self.device(), 1, &info, &mut nanos, &mut deviation) };
            (result == vk::Result::SUCCESS).then_some(nanos)
        })
    }
}
