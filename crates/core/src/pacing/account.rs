//! What pacing costs: the time by which the real loop falls behind the same loop unpaced.
//!
//! It is one account, whatever a frame was aimed at.

use super::display::{DisplayTiming, VirtualBehavior, VirtualDisplay};
use super::queue_model::{GRAPHICS, Overheads, Passage, QUEUES};
use super::shadow::Shadow;
use crate::timing::{FrameRecord, LoopConfig, MAX_IMAGES};
use std::collections::VecDeque;

/// A wait can show as a loss much later, but waits can be blamed for no more than this many frames'
/// time. Any further difference is an error of the model.
const MOST_BLAMED_FRAMES: f64 = 8.0;
/// A display whose period has moved by more than this share is another one.
const SAME_PERIOD: f64 = 0.01;

/// A frame's share of the account.
pub struct Entry {
    pub frame_ms: f64,
    /// It is negative where the real loop catches up.
    pub lost_ms: f64,
    /// Its latency, and the same unpaced.
    pub latency_ms: f64,
    pub unpaced_latency_ms: f64,
}

/// How the real frames' display times are come by.
enum Screen {
    /// Frames count when the GPU ends them.
    None,
    /// They are known.
    Grid,
    /// Only the top rate is, so they go through a model like the shadow's.
    Modelled(VirtualDisplay),
}

pub struct Account {
    shadow: Shadow,
    images: u32,
    screen: Screen,
    /// The display's period, and the one with which the models were made.
    period_ms: f64,
    modelled_period_ms: f64,
    /// The frames that the GPU has finished, until their records are whole.
    passages: VecDeque<Passage>,
    /// When the last frame counted, in reality and in the shadow.
    last_ms: Option<(f64, f64)>,
    /// The most that pacing's recent waits can still have cost.
    blame_ms: f64,
    /// A loss that goes into the next entry.
    charged_ms: f64,
}

impl Account {
    pub fn new(config: &LoopConfig) -> Self {
        Self {
            shadow: Shadow::new(config),
            images: config.images,
            screen: Screen::None,
            period_ms: 0.0,
            modelled_period_ms: 0.0,
            passages: VecDeque::with_capacity(4 * MAX_IMAGES as usize),
            last_ms: None,
            blame_ms: 0.0,
            charged_ms: 0.0,
        }
    }

    pub fn set_display(&mut self, timing: Option<DisplayTiming>) {
        let is_grid = matches!(timing, Some(DisplayTiming::Grid(_)));
        self.period_ms = timing.map_or(0.0, DisplayTiming::period_ms);
        let is_same = is_grid == matches!(self.screen, Screen::Grid)
            && (self.period_ms - self.modelled_period_ms).abs() <= SAME_PERIOD * self.period_ms;
        if !is_same {
            let behavior = VirtualBehavior {
                variable: !is_grid,
                ..Default::default()
            };
            let model =
                || timing.map(|_| VirtualDisplay::new(1e3 / self.period_ms, self.images, behavior));
            self.shadow.set_display(model());
            self.screen = match model() {
                _ if is_grid => Screen::Grid,
                model => model.map_or(Screen::None, Screen::Modelled),
            };
            (self.modelled_period_ms, self.last_ms) = (self.period_ms, None);
        }
    }

    /// Notes that the pacer held a frame back by `ms`. That can cost a whole refresh more.
    pub fn waited(&mut self, ms: f64) {
        if ms > 0.0 {
            self.blame_ms += ms + self.period_ms;
        }
    }

    /// Books a loss that the frames' own times do not show.
    pub fn charge(&mut self, lost_ms: f64) {
        self.charged_ms += lost_ms;
    }

    pub fn finished(&mut self, passage: Passage) {
        if self.passages.len() == self.passages.capacity() {
            self.passages.pop_front();
        }
        self.passages.push_back(passage);
    }

    /// The entry of a whole record. The compositor needs its frames `lead_ms` before a refresh.
    pub fn enter(
        &mut self,
        record: &FrameRecord,
        overheads: &[Overheads; QUEUES],
        lead_ms: f64,
    ) -> Option<Entry> {
        while (self
            .passages
            .pop_front_if(|own| own.submission.frame < record.frame))
        .is_some()
        {}
        let passage = self
            .passages
            .pop_front_if(|own| own.submission.frame == record.frame)?;
        if let Some(display) = self.shadow.display() {
            display.set_lead_ms(lead_ms);
        }
        let unpaced = self.shadow.run(record, &passage, overheads);
        let shadow_ms = unpaced.end_ms;
        let (last, drawn_ms) = (self.last_ms.take(), passage.stages[GRAPHICS]?.span.end_ms);
        let real_ms = match &mut self.screen {
            Screen::None => drawn_ms,
            Screen::Grid => record.displayed_ms?,
            Screen::Modelled(display) => display.present(drawn_ms),
        };
        self.last_ms = Some((real_ms, shadow_ms));
        let (last_real_ms, last_shadow_ms) = last?;
        let (mut frame_ms, mut unpaced_ms) = (real_ms - last_real_ms, shadow_ms - last_shadow_ms);
        if let Screen::Grid = self.screen {
            unpaced_ms *= self.period_ms / self.modelled_period_ms;
            // A refresh that the compositor drops would have been dropped without pacing too.
            let earned = ((drawn_ms + lead_ms - last_real_ms) / self.period_ms)
                .ceil()
                .max(1.0);
            if frame_ms > (earned + 0.5) * self.period_ms {
                frame_ms = earned * self.period_ms;
            }
        }
        let lost_ms = (frame_ms - unpaced_ms).min(self.blame_ms);
        self.blame_ms =
            (self.blame_ms - lost_ms).min(MOST_BLAMED_FRAMES * (frame_ms + self.period_ms));
        Some(Entry {
            frame_ms: frame_ms.max(0.0),
            lost_ms: lost_ms + std::mem::take(&mut self.charged_ms),
            latency_ms: real_ms - record.input_ms,
            unpaced_latency_ms: unpaced.ms(),
        })
    }
}
