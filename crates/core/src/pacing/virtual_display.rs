//! A model of a display that shows one queued image at each refresh.

use std::collections::VecDeque;

/// A FIFO display whose refreshes fall on whole multiples of its period.
#[derive(Clone, Debug)]
pub struct VirtualDisplay {
    period_ms: f64,
    images: usize,
    /// When the latest frames were, or will be, shown.
    shown_ms: VecDeque<f64>,
    presented: u64,
}

impl VirtualDisplay {
    /// A display with a swapchain of `images`, one of which is always on screen.
    pub fn new(refresh_hz: f64, images: u32) -> Self {
        let images = images.max(2) as usize;
        Self {
            period_ms: 1e3 / refresh_hz,
            images,
            shown_ms: VecDeque::with_capacity(images),
            presented: 0,
        }
    }

    /// Queues the next frame, whose image was finished at `ready_ms`. Returns when it is shown.
    pub fn present(&mut self, ready_ms: f64) -> f64 {
        let after_last = self
            .shown_ms
            .back()
            .map_or(0.0, |last| (last / self.period_ms).round() + 1.0);
        let shown_ms = (ready_ms / self.period_ms).ceil().max(after_last) * self.period_ms;
        if self.shown_ms.len() == self.images {
            self.shown_ms.pop_front();
        }
        self.shown_ms.push_back(shown_ms);
        self.presented += 1;
        shown_ms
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
        let mut display = VirtualDisplay::new(100.0, 3);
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
}
