//! Pacing to a display whose refreshes cannot be aimed at: they are variable, or their times are unknown.
//!
//! A display that takes frames a little faster than they come never keeps a queue. One that has
//! formed would take hundreds of frames to drain that way, so it is drained by a single pause.

use super::cap::Cap;
use crate::timing::Span;

/// The frames after a pause in which a block is still that of the old queue. It doubles whenever a
/// pause has not helped, so that pauses cannot add up to a cost.
const FIRST_REST_FRAMES: u32 = 30;
/// This many times the rest without a block shows that the pause helped.
const CALM_RESTS: u32 = 4;

pub struct UnderRefresh {
    cap: Cap,
    period_ms: f64,
    share: f64,
    /// The images that can wait for the display, beside the one on screen and the one being drawn.
    queued_images: f64,
    pause_ms: f64,
    frames_since_pause: u32,
    rest_frames: u32,
}

impl UnderRefresh {
    pub fn new(period_ms: f64, share: f64, images: u32) -> Self {
        Self {
            cap: Cap::new(period_ms / (1.0 - share)),
            period_ms,
            share,
            queued_images: images.saturating_sub(2).into(),
            pause_ms: 0.0,
            frames_since_pause: u32::MAX,
            rest_frames: FIRST_REST_FRAMES,
        }
    }

    pub fn set_period(&mut self, period_ms: f64) {
        (self.period_ms, self.cap.period_ms) = (period_ms, period_ms / (1.0 - self.share));
    }

    pub fn is_kept_up_with(&self, frame_ms: f64) -> bool {
        frame_ms < self.cap.period_ms
    }

    /// The earliest start of the next frame.
    pub fn due_ms(&self) -> Option<f64> {
        Some(self.cap.due_ms()? + self.pause_ms)
    }

    /// Lets a frame through whose wait before its start was `wait`.
    pub fn pass(&mut self, wait: Span) {
        if std::mem::take(&mut self.pause_ms) > 0.0 {
            self.cap = Cap::new(self.cap.period_ms);
        }
        self.cap.pass(wait);
        self.frames_since_pause = self.frames_since_pause.saturating_add(1);
    }

    /// The display held a frame up for `blocked_ms`. If it did at all, its queue is full.
    pub fn blocked(&mut self, blocked_ms: f64) {
        if blocked_ms > 0.0 && self.share > 0.0 && self.frames_since_pause >= self.rest_frames {
            self.rest_frames = match self.frames_since_pause / CALM_RESTS >= self.rest_frames {
                true => FIRST_REST_FRAMES,
                false => self.rest_frames.saturating_mul(2),
            };
            self.pause_ms = blocked_ms.min(self.period_ms) + self.queued_images * self.period_ms;
            self.frames_since_pause = 0;
        }
    }
}
