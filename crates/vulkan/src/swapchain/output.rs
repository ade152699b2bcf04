//! What a swapchain tells the pacer.

use crate::DisplayTimes;
use crate::journal::Journal;
use inflight_core::timing::{FrameId, PresentMode};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;
use std::time::Instant;

/// One build of a swapchain. A frame that acquires from it hands this to its ring, where the pacer
/// finds it.
pub(crate) struct Output {
    pub present_mode: PresentMode,
    pub images: u32,
    /// One entry for each image that was made ready to present.
    pub presents: Mutex<Journal<PresentCall>>,
    pub display_times: Option<DisplayTimes>,
}

impl Output {
    /// Far more than can come between two looks by the pacer.
    const PRESENTS_KEPT: usize = 16;

    pub fn new(
        present_mode: PresentMode,
        images: u32,
        display_times: Option<DisplayTimes>,
    ) -> Arc<Self> {
        Arc::new(Self {
            present_mode,
            images,
            presents: Mutex::new(Journal::new(Self::PRESENTS_KEPT)),
            display_times,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PresentCall {
    pub frame: FrameId,
    pub thread: ThreadId,
    pub began: Instant,
    pub ended: Instant,
    /// Whether the image was queued for the display.
    pub accepted: bool,
}
