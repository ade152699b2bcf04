//! Holds each frame's record until all its times are known, and keeps the schedule told of them.

use super::Slot;
use super::ports::{Event, Sink};
use super::presenter::Presented;
use crate::frames::{DisplayTimes, FinishedFrame, FrameRing};
use crate::pacing::{Schedule, VirtualDisplay};
use crate::timing::{FrameId, FrameRecord, Phase, Settings, millis};
use anyhow::{Context as _, Result};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

const CAPACITY: usize = 256;

/// Where display times come from.
enum Screen {
    Unknown,
    /// With the first frame that it was given.
    Virtual(VirtualDisplay, FrameId),
    Watched(DisplayTimes),
}

struct Open {
    record: FrameRecord,
    finished: bool,
    presenting: bool,
    /// Whether a display time is still to come.
    watched: bool,
}

pub struct Ledger {
    /// Time zero.
    epoch: Instant,
    open: VecDeque<Open>,
    screen: Screen,
    /// Display times that the schedule has yet to hear of: it may know only what has happened.
    untold: VecDeque<(FrameId, f64)>,
    pub schedule: Schedule,
    /// The latest frame that read stale uniforms.
    pub last_stale: Option<FrameId>,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            epoch: Instant::now(),
            open: VecDeque::with_capacity(CAPACITY),
            screen: Screen::Unknown,
            untold: VecDeque::with_capacity(CAPACITY),
            schedule: Schedule::new(&Settings::default(), false),
            last_stale: None,
        }
    }

    /// Starts the schedule and the display afresh at frame `next`. No record may be open.
    pub fn restart(&mut self, settings: &Settings, times: Option<DisplayTimes>, next: FrameId) {
        self.screen = match (settings.virtual_refresh_hz(), times) {
            (Some(hz), _) => Screen::Virtual(VirtualDisplay::new(hz, settings.images), next),
            (None, times) => times.map_or(Screen::Unknown, Screen::Watched),
        };
        self.schedule = Schedule::new(settings, !matches!(self.screen, Screen::Unknown));
        self.untold.clear();
        if next.0 == 0 {
            self.epoch = Instant::now();
        }
    }

    pub fn ms(&self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.epoch))
    }

    pub fn instant(&self, ms: f64) -> Instant {
        self.epoch + Duration::try_from_secs_f64(ms / 1e3).unwrap_or_default()
    }

    pub fn now_ms(&self) -> f64 {
        self.ms(Instant::now())
    }

    pub fn end_phase(&self, record: &mut FrameRecord, phase: Phase) {
        record.end_phase(phase, self.now_ms());
    }

    /// When the virtual display has an image for `frame`. `None` until enough frames have finished.
    pub fn image_free_ms(&self, frame: FrameId) -> Option<f64> {
        match &self.screen {
            Screen::Virtual(display, first) => display.image_free_ms(frame.0 - first.0),
            _ => Some(0.0),
        }
    }

    /// Takes a frame that has had its last submit. With `presenting`, [`Self::presented`] follows.
    pub fn open(&mut self, record: FrameRecord, presenting: bool) {
        let watched = presenting && matches!(self.screen, Screen::Watched(_));
        self.open.push_back(Open {
            record,
            finished: false,
            presenting,
            watched,
        });
    }

    /// Notes the end of the newest frame's present.
    pub fn presented(&mut self, presented: Option<Presented>) {
        if let Some(Presented { at, .. }) = presented {
            let at = at.map(|at| self.ms(at));
            if let Some(open) = self.open.back_mut() {
                (open.record.presented_ms, open.presenting) = (at, false);
                open.watched &= at.is_some();
            }
        }
    }

    /// Gives up on the display times that have not come yet.
    pub fn stop_watching(&self) {
        if let Screen::Watched(times) = &self.screen {
            times.cancel();
        }
    }

    /// Reads the ring's finished frames, before their slots are reused, and sends on whole records.
    pub fn collect(&mut self, ring: &FrameRing<Slot>, sink: &dyn Sink) -> Result<()> {
        while let Some(index) = self.open.iter().position(|open| !open.finished) {
            let Some(finished) = ring.finished(self.open[index].record.frame) else {
                break;
            };
            let mut record = self.with_gpu_times(self.open[index].record, finished);
            let slot = ring
                .idle_data(finished.slot)
                .context("a slot was reused before it was read")?;
            record.stale_uniform = slot.read_stale(finished.id)?;
            self.last_stale = self
                .last_stale
                .max(record.stale_uniform.then_some(finished.id));
            self.schedule.finished(&record);
            if let Screen::Virtual(display, _) = &mut self.screen {
                let displayed_ms = display.present(record.gpu_done_ms().unwrap_or(record.done_ms));
                self.untold
                    .push_back((record.frame, *record.displayed_ms.insert(displayed_ms)));
            }
            let open = &mut self.open[index];
            (open.record, open.finished) = (record, true);
        }
        self.collect_display_times(ring.finished_count());
        while let Some(open) = self
            .open
            .pop_front_if(|open| open.finished && !open.presenting && !open.watched)
        {
            sink.send(Event::Frame(open.record));
        }
        Ok(())
    }

    fn collect_display_times(&mut self, finished_count: u64) {
        while let Screen::Watched(times) = &self.screen
            && let Some((frame, at)) = times.pop()
        {
            let displayed_ms = at.map(|at| self.ms(at));
            self.untold.extend(displayed_ms.map(|ms| (frame, ms)));
            if let Some(open) = self.open.iter_mut().find(|open| open.record.frame == frame) {
                (open.record.displayed_ms, open.watched) = (displayed_ms, false);
            }
        }
        while let Some(&(frame, ms)) = self
            .untold
            .front()
            .filter(|(frame, ms)| frame.0 < finished_count && *ms <= self.now_ms())
        {
            self.schedule.displayed(frame, ms);
            self.untold.pop_front();
        }
    }

    fn with_gpu_times(&self, mut record: FrameRecord, finished: &FinishedFrame) -> FrameRecord {
        record.done_ms = self.ms(finished.done);
        record.clock_error_ms = finished.clock_error.map(millis);
        if let [load, workload, compose @ ..] = finished.spans() {
            record.gpu_begin_ms = load.begin.map(|begin| self.ms(begin));
            record.gpu_load_ms = Some(millis(load.duration));
            record.gpu_ms = Some(millis(workload.offset + workload.duration));
            record.compose_begin_ms = compose
                .first()
                .and_then(|span| span.begin)
                .map(|begin| self.ms(begin));
            record.compose_ms = Some(compose.first().map_or(0.0, |span| millis(span.duration)));
        }
        record
    }
}
