//! What one frame shows of the display.

use crate::timing::{FrameRecord, Phase, Span};

/// A shorter wait may be the call's own cost, or a thread's wake-up.
pub const LEAST_WAIT_MS: f64 = 0.5;

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub is_displayed: bool,
    /// From the display time of the frame before to this one's.
    pub interval_ms: Option<f64>,
    /// From the GPU's end to the display time.
    pub held_ms: Option<f64>,
    /// Whether it was ready before the frame before it was displayed. It then gets the very next refresh.
    pub was_queued: bool,
    /// How long the display held the loop up.
    pub blocked_ms: f64,
    /// From the end of the block of the frame before to the end of this one's.
    pub release_interval_ms: Option<f64>,
    pub gpu_ms: f64,
}

/// Turns successive records into samples.
#[derive(Default)]
pub struct Sampler {
    displayed_ms: Option<f64>,
    released_ms: Option<f64>,
    gpu_done_ms: Option<f64>,
}

impl Sampler {
    pub fn sample(&mut self, record: &FrameRecord) -> Sample {
        let ready_ms = record.gpu_done_ms();
        let block = longest_block(record, self.gpu_done_ms);
        let now = Self {
            displayed_ms: record.displayed_ms,
            released_ms: block.map(|block| block.end_ms),
            gpu_done_ms: ready_ms,
        };
        let since = |now: Option<f64>, before: Option<f64>| Some(now? - before?);
        let sample = Sample {
            is_displayed: now.displayed_ms.is_some(),
            interval_ms: since(now.displayed_ms, self.displayed_ms),
            held_ms: since(now.displayed_ms, ready_ms),
            was_queued: Some(ready_ms.unwrap_or(record.done_ms)) < self.displayed_ms,
            blocked_ms: block.map_or(0.0, |block| block.ms()),
            release_interval_ms: since(now.released_ms, self.released_ms),
            gpu_ms: record.gpu().iter().map(|interval| interval.ms).sum(),
        };
        *self = now;
        sample
    }
}

/// FIFO may block in acquire or a submit, in present, or only on the GPU.
fn longest_block(record: &FrameRecord, gpu_free_ms: Option<f64>) -> Option<Span> {
    let is_submit = |phase| matches!(phase, Phase::Submit | Phase::Compose);
    let submits = record.phase_spans().filter(|&(phase, _)| is_submit(phase));
    let submitted_ms = submits.last()?.1.end_ms;

    // A software driver's present also waits for its "GPU", which is no wait for the display.
    let in_present = record.presented_ms.map(|end_ms| {
        let call_ms = (record.spans(Phase::PresentWait).next()).map_or(end_ms, |own| own.begin_ms);
        let drawn_ms = record.gpu_done_ms().filter(|&ms| ms < end_ms);
        Span::new(drawn_ms.map_or(call_ms, |ms| ms.max(call_ms)), end_ms)
    });
    let mut free_ms = gpu_free_ms.map_or(submitted_ms, |ms| ms.max(submitted_ms));
    let on_gpu = record.gpu_spans().map(|work| {
        let stall = Span::new(free_ms.min(work.begin_ms), work.begin_ms);
        free_ms = free_ms.max(work.end_ms);
        stall
    });
    (record.spans(Phase::AcquireWait))
        .chain(in_present)
        .chain(on_gpu)
        .filter(|block| block.ms() >= LEAST_WAIT_MS)
        .max_by(|a, b| a.ms().total_cmp(&b.ms()))
}
