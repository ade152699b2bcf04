//! What the ring tells of a frame once it has been submitted, and once it has finished.

use super::{GpuSpan, MAX_SPANS, SlotIndex};
use inflight_core::timing::FrameId;
use std::time::{Duration, Instant};

/// How a frame was handed to the GPU.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Submitted {
    /// The frame.
    pub id: FrameId,
    /// The instant just before its first submit.
    pub at: Instant,
    /// How long it had waited for a swapchain image by then.
    pub acquire_wait: Duration,
    /// The first of its spans that the GPU held back for the image, if it acquired one.
    pub image_span: Option<usize>,
}

/// The times of a frame that the GPU has finished.
#[derive(Clone, Copy, Debug)]
pub struct FinishedFrame {
    /// The frame.
    pub id: FrameId,
    /// The slot that it used.
    pub slot: SlotIndex,
    /// When the CPU saw that it had finished.
    pub done: Instant,
    /// How far the spans' instants may be off, if they have any.
    pub clock_error: Option<Duration>,
    pub(super) spans: [GpuSpan; MAX_SPANS],
    pub(super) span_count: usize,
}

impl FinishedFrame {
    /// Its GPU work in the order of recording. Empty if the device gives no usable timestamps.
    pub fn spans(&self) -> &[GpuSpan] {
        &self.spans[..self.span_count]
    }
}
