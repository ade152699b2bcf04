//! What the ring tells of a frame: its calls as they are made, and its GPU times once it has finished.

use super::{GpuSpan, ImageIndex, MAX_SPANS, SlotIndex};
use inflight_core::timing::{FrameId, GpuInterval, Queue, millis};
use std::time::{Duration, Instant};

/// A shorter span is no part of its own, unless it begins a submit.
const SHORTEST_PART: Duration = Duration::from_micros(20);

/// Something that a frame did on the CPU.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Acquire {
        began: Instant,
        ended: Instant,
        image: Option<ImageIndex>,
    },
    Submit {
        began: Instant,
        ended: Instant,
        awaits_image: bool,
    },
    BeginCompose,
    /// It has had its last submit.
    Close {
        presents: bool,
    },
}

/// How a frame's spans group into submits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SpanLayout {
    /// A bit for each span that is the first of a submit.
    pub begins_submit: u128,
    /// The first span of the compose pass.
    pub compose: Option<usize>,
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
    pub(super) layout: SpanLayout,
}

impl FinishedFrame {
    pub(super) fn blank() -> Self {
        Self {
            id: FrameId(0),
            slot: SlotIndex(0),
            done: Instant::now(),
            clock_error: None,
            spans: [GpuSpan::default(); MAX_SPANS],
            span_count: 0,
            layout: SpanLayout::default(),
        }
    }

    /// Its GPU work in the order of recording. Empty if the device gives no usable timestamps.
    pub fn spans(&self) -> &[GpuSpan] {
        &self.spans[..self.span_count]
    }

    /// One interval on `queue` for each of its parts: its submits, as its progress marks divide them.
    /// `ms` puts an instant on the records' clock.
    pub fn intervals(
        &self,
        queue: Queue,
        ms: impl Fn(Instant) -> f64,
    ) -> impl Iterator<Item = GpuInterval> {
        let (
            spans,
            SpanLayout {
                begins_submit,
                compose,
            },
        ) = (self.spans(), self.layout);
        let begins_part = move |&span: &usize| {
            begins_submit >> span & 1 == 1 || spans[span].duration >= SHORTEST_PART
        };
        (0..spans.len()).filter(begins_part).map(move |first| {
            let more = (first + 1..spans.len()).take_while(|next| !begins_part(next));
            let next = first + more.count() + 1;
            let (begin, last) = (spans[first], spans[next - 1]);
            // Within a submit, one part lasts until the next begins.
            let following = spans.get(next).filter(|_| begins_submit >> next & 1 == 0);
            let end = following.map_or(last.offset + last.duration, |span| span.offset);
            GpuInterval {
                queue,
                is_compose: compose.is_some_and(|compose| first >= compose),
                begin_ms: begin.begin.map(&ms),
                ms: millis(end.saturating_sub(begin.offset)),
            }
        })
    }
}
