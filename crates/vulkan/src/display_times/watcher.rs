//! Asks one swapchain's source about each present.

use super::google::GoogleTiming;
use super::present_timing::PresentTiming;
use super::present_wait::PresentWaits;
use super::{DisplaySources, DisplayTimes, MOST_UNANSWERED, WaylandFeedback};
use crate::extensions as ext;
use crate::{Context, Error, next_serial};
use ash::{prelude::VkResult, vk};
use inflight_core::timing::{DisplayTimeSource, FrameId, PresentMode};
use std::time::Instant;

/// Under FIFO an answer is due once the image has been used again. A source that is asked at each
/// present gets this many presents more.
const GRACE_PRESENTS: usize = 6;

enum Source {
    PresentTiming(PresentTiming),
    Wayland(WaylandFeedback),
    Google(GoogleTiming),
    Waits(PresentWaits),
}

/// Finds the display times of any swapchain. It needs no ring.
pub struct DisplayWatcher {
    /// What it has found.
    pub times: DisplayTimes,
    swapchain: vk::SwapchainKHR,
    source: Source,
    most_unanswered: usize,
}

impl DisplayWatcher {
    /// For a swapchain of this present `mode` and this many `images`. `None` if it has no source.
    ///
    /// # Safety
    /// `sources` are those of the context's device and features, and of the swapchain's surface. The
    /// swapchain was made with their [flags](DisplaySources::swapchain_flags), and is neither
    /// retired nor destroyed until [`Self::stop`] has returned `true`.
    pub unsafe fn new(
        context: &Context,
        sources: &DisplaySources,
        swapchain: vk::SwapchainKHR,
        (mode, images): (PresentMode, usize),
    ) -> Result<Option<Self>, Error> {
        context.verify_features()?;
        let Some(kind) = sources.best(mode) else {
            return Ok(None);
        };
        let times = DisplayTimes::new(kind);
        // SAFETY: the caller's promise.
        let source = unsafe {
            match (sources.timing_stage, &sources.wayland, kind) {
                (Some(stage), ..) => {
                    Source::PresentTiming(PresentTiming::new(context, swapchain, stage)?)
                }
                #[allow(unreachable_code, reason = "a build without Wayland has no such value")]
                (_, Some(feedback), _) => Source::Wayland(feedback.clone()),
                (.., DisplayTimeSource::GoogleDisplayTiming) => {
                    Source::Google(GoogleTiming::new(context))
                }
                _ => Source::Waits(PresentWaits::new(
                    context,
                    swapchain,
                    images,
                    times.clone(),
                )?),
            }
        };
        Ok(Some(Self {
            times,
            swapchain,
            source,
            most_unanswered: match mode.waits_for_refresh() {
                true => (images + GRACE_PRESENTS).min(MOST_UNANSWERED),
                false => MOST_UNANSWERED,
            },
        }))
    }

    /// Has `present` make the call, with `info` extended by what the source needs. The answer will
    /// bear the name of `frame`.
    ///
    /// # Safety
    /// `info` presents this swapchain alone and has no present ids or times. No other thread uses
    /// the swapchain meanwhile.
    pub unsafe fn present(
        &mut self,
        frame: FrameId,
        info: vk::PresentInfoKHR,
        present: impl FnOnce(&vk::PresentInfoKHR) -> VkResult<bool>,
    ) -> VkResult<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.present_as(None, frame, info, present) }
    }

    /// The same for a present that may have an id of its own.
    ///
    /// # Safety
    /// With `own_id`, the source is a present wait, and `info` gives that id in the form that it needs.
    #[doc(hidden)]
    pub unsafe fn present_as(
        &mut self,
        own_id: Option<u64>,
        frame: FrameId,
        info: vk::PresentInfoKHR,
        present: impl FnOnce(&vk::PresentInfoKHR) -> VkResult<bool>,
    ) -> VkResult<bool> {
        // Ids have to rise from 1. Frame ids would not do, since a new ring starts them again.
        let (id, began) = (own_id.unwrap_or_else(|| next_serial() + 1), Instant::now());
        let ids = [id];
        let mut id2 = ext::PresentId2KHR {
            swapchain_count: 1,
            p_present_ids: ids.as_ptr(),
            ..Default::default()
        };
        let result = match &mut self.source {
            Source::PresentTiming(timing) => {
                // SAFETY: the caller's promise.
                unsafe { timing.collect(&self.times) };
                match timing.request() {
                    Some(request) => {
                        let mut requests = ext::PresentTimingsInfoEXT {
                            swapchain_count: 1,
                            p_timing_infos: &request,
                            ..Default::default()
                        };
                        present(&info.push_next(&mut id2).push_next(&mut requests))
                    }
                    None => present(&info),
                }
            }
            Source::Wayland(feedback) => {
                feedback.collect_and_request(id, &self.times);
                present(&info)
            }
            Source::Google(timing) => {
                // SAFETY: the caller's promise.
                unsafe { timing.collect(self.swapchain, &self.times) };
                let asap = [vk::PresentTimeGOOGLE::default().present_id(id as u32)];
                present(&info.push_next(&mut vk::PresentTimesInfoGOOGLE::default().times(&asap)))
            }
            Source::Waits(_) if own_id.is_some() => present(&info),
            Source::Waits(_) if self.times.source() == DisplayTimeSource::PresentWait2 => {
                present(&info.push_next(&mut id2))
            }
            Source::Waits(_) => {
                present(&info.push_next(&mut vk::PresentIdKHR::default().present_ids(&ids)))
            }
        };
        if result.is_ok() {
            let mut answers = self.times.answers();
            answers.ask(id, frame, began);
            answers.keep(self.most_unanswered);
            drop(answers);
            if let Source::Waits(waits) = &self.source {
                waits.presented();
            }
        }
        result
    }

    /// Gives up on the answers that have not come. `false` if a thread is still in a wait, so that
    /// the swapchain has to stay.
    pub fn stop(&mut self) -> bool {
        match &mut self.source {
            Source::Waits(waits) => waits.stop(),
            _ => {
                self.times.answers().keep(0);
                true
            }
        }
    }
}
