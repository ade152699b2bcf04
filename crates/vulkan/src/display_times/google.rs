//! Display times from `VK_GOOGLE_display_timing`.

use super::host_clock::{Reading, period_ms};
use super::{DisplayTimes, MOST_UNANSWERED};
use crate::Context;
use ash::{google::display_timing, vk};

pub struct GoogleTiming(display_timing::Device);

impl GoogleTiming {
    pub fn new(context: &Context) -> Self {
        Self(display_timing::Device::new(
            context.instance(),
            context.device(),
        ))
    }

    /// Failures are left for the present to report.
    ///
    /// # Safety
    /// The extension is enabled, and no other thread uses the swapchain.
    pub unsafe fn collect(&self, swapchain: vk::SwapchainKHR, times: &DisplayTimes) {
        let mut timings = [vk::PastPresentationTimingGOOGLE::default(); MOST_UNANSWERED];
        let mut count = timings.len() as u32;
        let ask = self.0.fp().get_past_presentation_timing_google;
        // SAFETY: the caller's promise, and there is room for `count`. ash's wrapper would allocate.
        let (result, cycle) = unsafe {
            (
                ask(self.0.device(), swapchain, &mut count, timings.as_mut_ptr()),
                self.0.get_refresh_cycle_duration(swapchain),
            )
        };
        let (clock, mut answers) = (read_clock(), times.answers());
        answers.claim.period_ms = cycle.ok().and_then(|own| period_ms(own.refresh_duration));
        let count = if result.as_raw() < 0 { 0 } else { count };
        for timing in timings.iter().take(count as usize) {
            // Its ids are the low halves of ours.
            let mut ids = answers.presents.iter().map(|present| present.id);
            if let Some(id) = ids.find(|&id| id as u32 == timing.present_id) {
                let at = clock.and_then(|clock| clock.place(timing.actual_present_time));
                answers.answer(id, at);
            }
        }
    }
}

/// The extension names no clock. These are the ones that its drivers use.
fn read_clock() -> Option<Reading> {
    #[cfg(target_vendor = "apple")]
    return Reading::of_system(libc::CLOCK_UPTIME_RAW);
    #[cfg(all(unix, not(target_vendor = "apple")))]
    return Reading::of_system(libc::CLOCK_MONOTONIC);
    #[cfg(not(unix))]
    None
}
