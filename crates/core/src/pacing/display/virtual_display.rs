//! A model of a display that shows one queued image at each refresh.

use super::RefreshClaim;
use std::collections::VecDeque;

/// The refreshes that a hiccup drops, counted from its start. That is five in 0.3 s at 60 Hz, as
/// when a compositor switches windows.
const HICCUP: [f64; 5] = [0.0, 4.0, 8.0, 12.0, 16.0];

/// How a virtual display differs from an ideal one with a fixed rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VirtualBehavior {
    /// Whether it shows a frame as soon as that is ready, up to its rate.
    pub variable: bool,
    /// How long before a refresh a frame has to be ready, as under a compositor.
    pub lead_ms: f64,
    /// The seconds from one hiccup to the next. Each drops five refreshes.
    pub hiccup_seconds: Option<f64>,
}

/// A FIFO display. At a fixed rate, its refreshes fall on whole multiples of its period.
#[derive(Clone, Debug)]
pub struct VirtualDisplay {
    period_ms: f64,
    behavior: VirtualBehavior,
    images: usize,
    /// When the latest frames were, or will be, shown.
    shown_ms: VecDeque<f64>,
    presented: u64,
}

impl VirtualDisplay {
    /// A display with a swapchain of `images`, one of which is always on screen.
    pub fn new(refresh_hz: f64, images: u32, behavior: VirtualBehavior) -> Self {
        let images = images.max(2) as usize;
        Self {
            period_ms: 1e3 / refresh_hz,
            behavior,
            images,
            shown_ms: VecDeque::with_capacity(images),
            presented: 0,
        }
    }

    /// Changes its rate.
    pub fn set_refresh_hz(&mut self, refresh_hz: f64) {
        self.period_ms = 1e3 / refresh_hz;
    }

    pub(crate) fn set_lead_ms(&mut self, lead_ms: f64) {
        self.behavior.lead_ms = lead_ms;
    }

    /// Queues the next frame, whose image was finished at `ready_ms`. Returns when it is shown.
    pub fn present(&mut self, ready_ms: f64) -> f64 {
        let earliest = (ready_ms + self.behavior.lead_ms) / self.period_ms;
        let after_last = (self.shown_ms.back()).map_or(0.0, |last| last / self.period_ms + 1.0);
        let mut refresh = match self.behavior.variable {
            true => earliest.max(after_last),
            false => earliest.ceil().max(after_last.round()),
        };
        if self.is_dropped(refresh.floor()) {
            refresh += 1.0;
        }
        let shown_ms = refresh * self.period_ms;
        if self.shown_ms.len() == self.images {
            self.shown_ms.pop_front();
        }
        self.shown_ms.push_back(shown_ms);
        self.presented += 1;
        shown_ms
    }

    /// What it says of itself, as a source of display times would.
    pub fn claim(&self) -> RefreshClaim {
        RefreshClaim {
            period_ms: Some(self.period_ms),
            is_variable: self.behavior.variable,
        }
    }

    fn is_dropped(&self, refresh: f64) -> bool {
        self.behavior.hiccup_seconds.is_some_and(|seconds| {
            let refreshes = (seconds * 1e3 / self.period_ms).ceil();
            refresh >= refreshes && HICCUP.contains(&(refresh % refreshes))
        })
    }

    /// When the display's `frame`th frame can have an image: once the frame that last used it has
    /// been replaced on screen. `None` until that replacement has been presented.
    pub fn image_free_ms(&self, frame: u64) -> Option<f64> {
        let Some(last_user) = frame.checked_sub(self.images as u64) else {
            return Some(0.0);
        };
        let behind = self.presented.checked_sub(last_user + 2)?;
        Some(
            self.shown_ms
                .iter()
                .rev()
                .nth(behind as usize)
                .copied()
                .unwrap_or(0.0),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shows_one_image_a_refresh_and_frees_the_one_before() {
        let mut display = VirtualDisplay::new(100.0, 3, VirtualBehavior::default());
        assert_eq!(
            (display.image_free_ms(2), display.image_free_ms(3)),
            (Some(0.0), None)
        );
        assert_eq!(
            [1.0, 2.0, 3.0].map(|ready| display.present(ready)),
            [10.0, 20.0, 30.0]
        );
        assert_eq!(
            [3, 4, 5].map(|frame| display.image_free_ms(frame)),
            [Some(20.0), Some(30.0), None]
        );
        assert_eq!(display.present(50.1), 60.0);
    }

    #[test]
    fn it_can_vary_lead_and_hiccup() {
        let shown = |behavior, ready_ms: [f64; 3]| {
            let mut display = VirtualDisplay::new(125.0, 3, behavior);
            ready_ms.map(|ms| display.present(ms))
        };
        let ideal = VirtualBehavior::default();
        let variable = VirtualBehavior {
            variable: true,
            ..ideal
        };
        assert_eq!(shown(variable, [1.0, 2.0, 23.0]), [1.0, 9.0, 23.0]);
        let early = VirtualBehavior {
            lead_ms: 3.0,
            ..ideal
        };
        assert_eq!(shown(early, [4.0, 14.0, 30.0]), [8.0, 24.0, 40.0]);
        let hiccups = VirtualBehavior {
            hiccup_seconds: Some(1.0),
            ..ideal
        };
        assert_eq!(
            shown(hiccups, [990.0, 999.0, 1030.0]),
            [992.0, 1008.0, 1040.0]
        );
    }
}
