//! Pacing to a FIFO display whose display times are known.
//!
//! Each frame aims at the refresh after the one that the frame before it will get. So when frames
//! are queued for the display, the next start moves back until the queue has drained.

use super::blend;
use crate::timing::FrameId;
use std::collections::VecDeque;

/// More frames than can be in flight and queued for the display together.
const CAPACITY: usize = 32;
/// The margin at first, in mean errors of the frame's cost.
const FIRST_MARGIN: f64 = 4.0;
/// A margin for what no history shows: a late wake-up, a slow submit.
const LEAST_NOISE_MS: f64 = 0.05;
/// The factor on the margin after a frame that was late.
const AFTER_MISS: f64 = 1.3;
/// The part of the budget that the margin is steered to spend. Misses come in whole numbers, so
/// aiming at all of it would overspend in half of all runs.
const AIMED_PART: f64 = 0.5;
/// The step by which the compositor's lead is probed.
const LEAD_STEP_MS: f64 = 0.25;

/// The refresh that the next frame aims at, and the latest start that should make it.
pub struct Target {
    pub refresh_ms: f64,
    pub start_ms: f64,
}

/// A frame that has not been seen on the display yet.
struct Unseen {
    frame: FrameId,
    aimed_ms: Option<f64>,
    ready_ms: Option<f64>,
}

pub struct Refresh {
    period_ms: f64,
    share: f64,
    /// The latest refresh that showed a new frame.
    last_ms: Option<f64>,
    unseen: VecDeque<Unseen>,
    aimed_ms: Option<f64>,
    margin: f64,
    /// How long before a refresh an image has to be ready: the time allowed, and the least that
    /// is known to be needed. The first sinks toward the second.
    lead_ms: f64,
    least_lead_ms: f64,
    missed: f64,
}

impl Refresh {
    pub fn new(period_ms: f64, share: f64) -> Self {
        Self {
            period_ms,
            share,
            last_ms: None,
            unseen: VecDeque::with_capacity(CAPACITY),
            aimed_ms: None,
            margin: FIRST_MARGIN,
            lead_ms: period_ms / 4.0,
            least_lead_ms: 0.0,
            missed: 0.0,
        }
    }

    pub fn is_kept_up_with(&self, frame_ms: f64) -> bool {
        frame_ms < self.period_ms
    }

    /// The share of recent frames that missed their refresh.
    pub fn spent(&self) -> f64 {
        self.missed
    }

    /// `expected_ms` is when each frame in flight should be ready, and `capped_ms` the earliest
    /// start that a cap allows. `None` until a frame has been displayed.
    pub fn aim(
        &mut self,
        now_ms: f64,
        capped_ms: f64,
        expected_ms: impl Iterator<Item = f64>,
        cost_ms: f64,
        noise_ms: f64,
    ) -> Option<Target> {
        let queued_ms = self
            .unseen
            .iter()
            .map_while(|unseen| unseen.ready_ms)
            .chain(expected_ms);
        let previous_ms = queued_ms.fold(self.last_ms?, |previous, ready| {
            self.refresh_for(previous, ready)
        });
        // A frame with any chance goes for the earlier refresh; one that a cap delays takes no risk.
        let ready_ms = now_ms.max(capped_ms + self.margin_ms(noise_ms) + self.lead_ms) + cost_ms;
        let refresh_ms = self.refresh_for(previous_ms, ready_ms);
        self.aimed_ms = Some(refresh_ms);
        Some(Target {
            refresh_ms,
            start_ms: self.latest_ms(cost_ms, noise_ms)?,
        })
    }

    /// The latest time at which `cost_ms` of work may remain for the refresh last aimed at.
    pub fn latest_ms(&self, cost_ms: f64, noise_ms: f64) -> Option<f64> {
        Some(self.aimed_ms? - self.lead_ms - self.margin_ms(noise_ms) - cost_ms)
    }

    pub fn submitted(&mut self, frame: FrameId, aimed: bool) {
        // Display times have stopped coming, and what is known of the display is stale.
        if self.unseen.len() == CAPACITY {
            self.unseen.pop_front();
            self.last_ms = None;
        }
        self.unseen.push_back(Unseen {
            frame,
            aimed_ms: self.aimed_ms.take().filter(|_| aimed),
            ready_ms: None,
        });
    }

    pub fn finished(&mut self, frame: FrameId, ready_ms: f64) {
        if let Some(unseen) = self.unseen.iter_mut().find(|unseen| unseen.frame == frame) {
            unseen.ready_ms = Some(ready_ms);
        }
    }

    pub fn displayed(&mut self, frame: FrameId, displayed_ms: f64) {
        while self
            .unseen
            .pop_front_if(|unseen| unseen.frame < frame)
            .is_some()
        {}
        let previous_ms = self.last_ms.replace(self.on_grid(displayed_ms));
        let Some(Unseen {
            aimed_ms: Some(aimed_ms),
            ready_ms: Some(ready_ms),
            ..
        }) = self.unseen.pop_front_if(|unseen| unseen.frame == frame)
        else {
            return;
        };
        // A frame whose refresh went to the late frame before it says nothing of its own timing.
        let half = self.period_ms / 2.0;
        if previous_ms > Some(aimed_ms - half) {
            return;
        }
        let missed = displayed_ms > aimed_ms + half;
        blend(&mut self.missed, f64::from(missed), 1.0 / 300.0);
        let early_ms = aimed_ms - ready_ms;
        if !missed {
            self.margin = (self.margin / AFTER_MISS.powf(AIMED_PART * self.share)).max(1.0);
            self.least_lead_ms = (self.least_lead_ms - LEAD_STEP_MS * self.share / 4.0)
                .min(early_ms)
                .max(0.0);
            blend(&mut self.lead_ms, self.least_lead_ms, 0.1);
        } else if early_ms > self.least_lead_ms {
            // It was ready in time by all that was known, so the compositor takes images sooner.
            self.least_lead_ms = early_ms + LEAD_STEP_MS;
            self.lead_ms = self.least_lead_ms + half;
        } else {
            self.margin = (self.margin * AFTER_MISS).min(4.0 * self.period_ms / LEAST_NOISE_MS);
        }
    }

    fn margin_ms(&self, noise_ms: f64) -> f64 {
        self.margin * noise_ms.max(LEAST_NOISE_MS)
    }

    /// The refresh that an image gets if it is ready at `ready_ms`, after one shown at `previous_ms`.
    fn refresh_for(&self, previous_ms: f64, ready_ms: f64) -> f64 {
        // In doubt, the earlier one: a wrong guess then queues a frame, but skips no refresh.
        let lead_ms = (self.least_lead_ms - LEAD_STEP_MS).max(0.0);
        let refreshes = ((ready_ms + lead_ms - previous_ms) / self.period_ms).ceil();
        previous_ms + refreshes.max(1.0) * self.period_ms
    }

    /// Display times are read by a thread that wakes late, never early. So an early one is
    /// believed at once, and a late one only a little.
    fn on_grid(&self, displayed_ms: f64) -> f64 {
        let Some(last_ms) = self.last_ms else {
            return displayed_ms;
        };
        let nearest_ms =
            last_ms + ((displayed_ms - last_ms) / self.period_ms).round() * self.period_ms;
        displayed_ms.min(nearest_ms + 0.1 * (displayed_ms - nearest_ms))
    }
}
