//! The same loop without pacing, run on the costs that the real frames had.

use super::cap::Cap;
use super::display::VirtualDisplay;
use super::queue_model::{GRAPHICS, Overheads, Passage, QUEUES};
use crate::timing::{FrameRecord, LoopConfig, Phase, Span};
use std::collections::VecDeque;

/// Up to this much of a call to the window system is its own cost, which an unpaced loop pays too.
const CALL_MS: f64 = 0.5;

pub struct Shadow {
    cpu_free_ms: f64,
    gpu_free_ms: [f64; QUEUES],
    /// When the frames that hold the slots end, oldest first.
    slots_free_ms: VecDeque<f64>,
    cap: Option<Cap>,
    display: Option<VirtualDisplay>,
    frames: u64,
}

impl Shadow {
    pub fn new(config: &LoopConfig) -> Self {
        Self {
            cpu_free_ms: 0.0,
            gpu_free_ms: [0.0; QUEUES],
            slots_free_ms: vec![0.0; config.depth as usize].into(),
            cap: config.pacing.fps_cap.map(|hz| Cap::new(1e3 / hz)),
            display: None,
            frames: 0,
        }
    }

    /// Shows its frames on `display` from now on.
    pub fn set_display(&mut self, display: Option<VirtualDisplay>) {
        (self.display, self.frames) = (display, 0);
    }

    pub fn display(&mut self) -> Option<&mut VirtualDisplay> {
        self.display.as_mut()
    }

    /// Runs a frame. Returns the span from its start until it is displayed, or without a display until
    /// the GPU ends it.
    pub fn run(
        &mut self,
        record: &FrameRecord,
        passage: &Passage,
        overheads: &[Overheads; QUEUES],
    ) -> Span {
        let (before_ms, after_ms) = cpu_ms(record);
        let slot_free_ms = self.slots_free_ms.pop_front().unwrap_or(0.0);
        let mut start_ms = self.cpu_free_ms.max(slot_free_ms) + before_ms;
        if let Some(cap) = &mut self.cap {
            let wait = Span::new(start_ms, start_ms.max(cap.due_ms().unwrap_or(0.0)));
            cap.pass(wait);
            start_ms = wait.end_ms;
        }
        let image_free_ms = (self.display.as_ref()).and_then(|own| own.image_free_ms(self.frames));
        let (image_free_ms, compose) = (image_free_ms.unwrap_or(0.0), record.compose());
        // Only a frame with a compose pass can draw its scene before it has an image.
        if compose.is_none() {
            start_ms = start_ms.max(image_free_ms);
        }
        self.cpu_free_ms = (start_ms + after_ms).max(image_free_ms);
        let mut ready_ms = start_ms + passage.submission.cpu_ms + passage.extra_lead_ms;
        for (queue, stage) in passage.stages.iter().enumerate() {
            let Some(stage) = stage else { continue };
            ready_ms = overheads[queue].begin_ms(ready_ms, self.gpu_free_ms[queue]) + stage.work_ms;
            if let Some(compose) = compose.filter(|_| queue == GRAPHICS) {
                ready_ms = ready_ms.max(image_free_ms + compose.ms);
            }
            self.gpu_free_ms[queue] = ready_ms;
        }
        self.slots_free_ms.push_back(ready_ms);
        self.frames += 1;
        let drawn_ms = self.gpu_free_ms[GRAPHICS];
        let shown_ms =
            (self.display.as_mut()).map_or(drawn_ms, |display| display.present(drawn_ms));
        Span::new(start_ms, shown_ms)
    }
}

/// The frame thread's own time before the frame's start, and from then on.
fn cpu_ms(record: &FrameRecord) -> (f64, f64) {
    let (mut sums_ms, mut has_started) = ([0.0; 2], false);
    for &(phase, ms) in record.phases() {
        has_started |= phase == Phase::Work;
        sums_ms[usize::from(has_started)] += match phase {
            Phase::AcquireWait | Phase::PresentWait
                if record.config.present_mode.is_some() && ms < CALL_MS =>
            {
                ms
            }
            _ if phase.is_wait() => 0.0,
            _ => ms,
        };
    }
    sums_ms.into()
}
