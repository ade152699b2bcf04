//! Holds each frame's record until all its times are known, and keeps the schedule told of them.

use super::Slot;
use super::ports::{Event, Sink};
use super::presenter::Presented;
use crate::frames::{DisplayTimes, FinishedFrame, FrameRing};
use crate::pacing::{Schedule, VirtualDisplay};
use crate::timing::{FrameId, FrameRecord, Phase, Queue, Settings, Stage, millis};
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

/// How a frame's GPU work is divided.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The stages on other queues than the graphics queue.
    pub side_stages: usize,
    /// The scene's spans on the graphics queue. The compose pass follows them.
    pub scene_spans: usize,
    /// Whether the workload's steps have the span after the load's to themselves.
    pub times_steps: bool,
}

struct Open {
    layout: Layout,
    /// By [`Queue`], the stages that have finished, each with its times if it has any.
    stages: [Option<Option<Stage>>; Queue::ALL.len()],
    record: FrameRecord,
    presenting: bool,
    /// Whether a display time is still to come.
    watched: bool,
}

impl Open {
    fn is_finished_on(&self, queue: Queue) -> bool {
        self.stages[queue as usize].is_some()
    }

    fn is_whole(&self) -> bool {
        self.stages.iter().flatten().count() > self.layout.side_stages
            && !self.presenting
            && !self.watched
    }

    /// Takes in `queue`'s finished frame. `ms` places an instant.
    fn finish_stage(
        &mut self,
        queue: Queue,
        finished: &FinishedFrame,
        ms: impl Fn(Instant) -> f64,
    ) {
        let record = &mut self.record;
        record.done_ms = record.done_ms.max(ms(finished.done));
        if let Some(error_ms) = finished.clock_error.map(millis) {
            record.clock_error_ms = Some(
                record
                    .clock_error_ms
                    .map_or(error_ms, |other| other.max(error_ms)),
            );
        }
        let spans = finished.spans();
        let in_scene = if queue == Queue::Graphics {
            self.layout.scene_spans
        } else {
            spans.len()
        };
        let (scene, compose) = spans.split_at_checked(in_scene).unwrap_or_default();
        // Only the stage with the load and the steps has several spans.
        if let [load, steps, ..] = scene {
            record.gpu_load_ms = Some(millis(load.duration));
            record.gpu_step_ms = self.layout.times_steps.then(|| millis(steps.duration));
        }
        let stage = scene.first().zip(scene.last()).map(|(first, last)| Stage {
            begin_ms: first.begin.map(&ms),
            ms: millis(last.offset + last.duration),
        });
        self.stages[queue as usize] = Some(stage);
        if let (Queue::Graphics, Some(stage)) = (queue, stage) {
            // All that the schedule and the display need, so they do not wait for a download.
            (record.gpu_begin_ms, record.gpu_ms) = (stage.begin_ms, Some(stage.ms));
            record.compose_begin_ms = compose.first().and_then(|span| span.begin).map(&ms);
            record.compose_ms = Some(compose.first().map_or(0.0, |span| millis(span.duration)));
        }
    }

    fn into_record(mut self) -> FrameRecord {
        // A sum that lacks a stage would be wrong.
        let timed = !self.stages.contains(&Some(None));
        self.record
            .set_stages(self.stages.map(|stage| stage.flatten().filter(|_| timed)));
        self.record
    }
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
        since(self.epoch, instant)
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
    pub fn open(&mut self, record: FrameRecord, layout: Layout, presenting: bool) {
        let watched = presenting && matches!(self.screen, Screen::Watched(_));
        self.open.push_back(Open {
            record,
            layout,
            stages: Default::default(),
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

    /// Gives up on a present that has not ended too.
    pub fn stop_presenting(&mut self) {
        self.stop_watching();
        self.collect_display_times(0);
        for open in &mut self.open {
            (open.presenting, open.watched) = (false, false);
        }
    }

    /// Notes the oldest frame's stage that a side ring had yet to finish.
    pub fn stage_finished(&mut self, queue: Queue, finished: &FinishedFrame) {
        let epoch = self.epoch;
        if let Some(open) = self
            .open
            .iter_mut()
            .find(|open| !open.is_finished_on(queue))
        {
            open.finish_stage(queue, finished, |instant| since(epoch, instant));
        }
    }

    /// Reads the ring's finished frames, before their slots are reused, and sends on whole records.
    pub fn collect(&mut self, ring: &FrameRing<Slot>, sink: &dyn Sink) -> Result<()> {
        while let Some(open) = self
            .open
            .iter_mut()
            .find(|open| !open.is_finished_on(Queue::Graphics))
        {
            let Some(finished) = ring.finished(open.record.frame) else {
                break;
            };
            open.finish_stage(Queue::Graphics, finished, |instant| {
                since(self.epoch, instant)
            });
            let record = &mut open.record;
            let slot = ring
                .idle_data(finished.slot)
                .context("a slot was reused before it was read")?;
            record.stale_uniform = slot.read_stale(finished.id)?;
            self.last_stale = self
                .last_stale
                .max(record.stale_uniform.then_some(finished.id));
            self.schedule.finished(record);
            if let Screen::Virtual(display, _) = &mut self.screen {
                let displayed_ms = display.present(record.gpu_done_ms().unwrap_or(record.done_ms));
                self.untold
                    .push_back((record.frame, *record.displayed_ms.insert(displayed_ms)));
            }
        }
        self.collect_display_times(ring.finished_count());
        while let Some(open) = self.open.pop_front_if(|open| open.is_whole()) {
            let record = open.into_record();
            self.schedule
                .set_lead(record.stage(Queue::Upload).map_or(0.0, |upload| upload.ms));
            sink.send(Event::Frame(record));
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
}

fn since(epoch: Instant, instant: Instant) -> f64 {
    millis(instant.saturating_duration_since(epoch))
}
