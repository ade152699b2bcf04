//! Frame times: the intervals between successive frames.

use super::FrameRecord;

/// The instants between which a frame time is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameClock {
    /// Present calls, in a window.
    Present,
    /// GPU ends, without a window.
    GpuEnd,
    /// Completions seen by the CPU, without calibrated timestamps.
    Done,
}

impl FrameClock {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Present => "presented",
            Self::GpuEnd => "gpu_end",
            Self::Done => "done",
        }
    }

    /// A few words for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Present => "CPU clock, at present",
            Self::GpuEnd => "GPU clock, at scene end",
            Self::Done => "CPU clock, at completion",
        }
    }
}

/// The time from the previous frame to this one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The frame time.
    pub ms: f64,
    /// Where it was measured.
    pub clock: FrameClock,
    /// How long the previous frame stayed on the display.
    pub shown_ms: Option<f64>,
    /// The time since the last frame that reached the display. Unlike `shown_ms`, it reaches back
    /// over frames that a later one replaced.
    pub display_ms: Option<f64>,
    /// How much further the animation moved than that, or else than `ms`. Anything but zero shows as judder.
    pub animation_error_ms: f64,
}

/// Turns successive records into frame times.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    previous: Option<Instants>,
    last_displayed_ms: Option<f64>,
}

/// The instants of a frame that an interval can be measured from.
#[derive(Clone, Copy, Debug)]
struct Instants {
    presented_ms: Option<f64>,
    gpu_end_ms: Option<f64>,
    done_ms: f64,
    displayed_ms: Option<f64>,
    animation_ms: f64,
}

impl Intervals {
    /// The interval that `record` ends. The first frame has none, nor has one that a window skipped.
    pub fn push(&mut self, record: &FrameRecord) -> Option<Interval> {
        if record.config.present_mode.is_some() && record.presented_ms.is_none() {
            return None;
        }
        let FrameRecord {
            presented_ms,
            done_ms,
            displayed_ms,
            animation_ms,
            ..
        } = *record;
        let instants = Instants {
            presented_ms,
            gpu_end_ms: record.gpu_end_ms(),
            done_ms,
            displayed_ms,
            animation_ms,
        };
        let display_ms = displayed_ms
            .zip(self.last_displayed_ms)
            .map(|(end, begin)| end - begin);
        // Where every frame is shown, one without a display time leaves the next interval unknown.
        let may_be_replaced =
            (record.config.present_mode).is_some_and(|mode| !mode.waits_for_refresh());
        if displayed_ms.is_some() || !may_be_replaced || record.display_time_source.is_none() {
            self.last_displayed_ms = displayed_ms;
        }
        let previous = self.previous.replace(instants)?;
        let (clock, (end, begin)) =
            if let Some(pair) = record.presented_ms.zip(previous.presented_ms) {
                (FrameClock::Present, pair)
            } else if let Some(pair) = instants.gpu_end_ms.zip(previous.gpu_end_ms) {
                (FrameClock::GpuEnd, pair)
            } else {
                (FrameClock::Done, (record.done_ms, previous.done_ms))
            };
        let ms = end - begin;
        let shown_ms = displayed_ms
            .zip(previous.displayed_ms)
            .map(|(end, begin)| end - begin);
        Some(Interval {
            ms,
            clock,
            shown_ms,
            display_ms: display_ms.filter(|&ms| ms > 0.0),
            animation_error_ms: animation_ms - previous.animation_ms - shown_ms.unwrap_or(ms),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::{DisplayTimeSource, PresentMode, fixtures};

    #[test]
    fn a_display_interval_reaches_over_a_replaced_frame_but_not_over_an_unknown_one() {
        for (mode, expected) in [
            (PresentMode::Mailbox, Some(16.0)),
            (PresentMode::Fifo, None),
        ] {
            let mut frames = fixtures::pipeline(1, &[(1.0, 4.0); 3]);
            let (mut intervals, mut last) = (Intervals::default(), None);
            for (frame, displayed_ms) in frames.iter_mut().zip([Some(8.0), None, Some(24.0)]) {
                frame.config.present_mode = Some(mode);
                frame.display_time_source = Some(DisplayTimeSource::PresentTiming);
                (frame.presented_ms, frame.displayed_ms) = (Some(frame.end_ms()), displayed_ms);
                last = intervals.push(frame);
            }
            assert_eq!(last.map(|interval| interval.display_ms), Some(expected));
        }
    }

    #[test]
    fn a_skipped_present_lengthens_the_next_interval() {
        let mut frames = fixtures::pipeline(1, &[(1.0, 4.0); 3]);
        for (frame, presented) in frames.iter_mut().zip([Some(2.0), None, Some(13.0)]) {
            frame.config.present_mode = Some(PresentMode::Fifo);
            frame.presented_ms = presented;
        }
        let mut intervals = Intervals::default();
        let found: Vec<_> = frames.iter().map(|frame| intervals.push(frame)).collect();
        // Inputs were sampled at 0 and 10, so the animation is 1 ms short.
        let last = Interval {
            ms: 11.0,
            clock: FrameClock::Present,
            shown_ms: None,
            display_ms: None,
            animation_error_ms: -1.0,
        };
        assert_eq!(found, [None, None, Some(last)]);
    }
}
