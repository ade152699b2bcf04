//! Paces a ring: each frame starts as late as it can without starving the GPU.
//!
//! [`Pacer::begin`] takes the place of [`FrameRing::begin`], and the rest of the loop stays.
//!
//! ```
//! # include!("../../../examples/common/doctest.rs");
//! # fn main() -> Result<()> {
//! # let (gpu, step, mut ring) = ready()?;
//! use inflight::paced::Pacer;
//! use inflight::timing::{Mode, Settings, Statistics};
//!
//! let mut pacer = Pacer::new(Settings { mode: Mode::Paced, ..Settings::default() })?;
//! let mut statistics = Statistics::default();
//! for input in 0..100 {
//!     let mut frame = pacer.begin(&mut ring)?; // Read input only after this.
//!     frame.data_mut().seed.write(input);
//!     step.record(frame.commands()?, frame.data());
//!     frame.finish()?;
//!     while let Some(record) = pacer.pop_record(&ring) {
//!         statistics.push(&record);
//!     }
//! }
//! assert!(statistics.summary().frames >= 98);
//! # Ok(()) }
//! ```

use crate::{DisplayTimes, Error, FinishedFrame, Frame, FrameRing, GpuSpan, Sleeper};
use inflight_core::pacing::Schedule;
use inflight_core::timing::{FrameId, FrameRecord, Phase, Settings, millis};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

const RECORDS_KEPT: usize = 64;

/// Keeps a [`Schedule`] told of one ring's frames, and waits as it says. It allocates only when it
/// is made or restarted.
pub struct Pacer {
    settings: Settings,
    schedule: Schedule,
    sleeper: Sleeper,
    /// Time zero of the records.
    epoch: Instant,
    /// The frame that was begun last, until its submit has been seen.
    begun: Option<FrameRecord>,
    /// Each with the first of its spans that waited for an image.
    in_flight: VecDeque<(FrameRecord, Option<usize>)>,
    finished: VecDeque<FrameRecord>,
    display: Option<DisplayTimes>,
    /// A display time that came before its frame was seen to finish.
    untold: Option<(FrameId, Option<Instant>)>,
}

impl Pacer {
    /// It paces in the modes `paced` and `late-latch`, and keeps to `fps_cap` and makes records in
    /// any. Give `refresh_hz` if presents wait for the refresh. The ring decides the depth.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let valid = Settings::BUDGET_PERCENT.contains(&settings.budget_percent)
            && settings
                .fps_cap
                .is_none_or(|hz| Settings::FPS_CAP.contains(&hz))
            && settings
                .refresh_hz
                .is_none_or(|hz| Settings::REFRESH_HZ.contains(&hz));
        if !valid {
            return Err(Error::Misuse(
                "the budget, the cap or the refresh rate is outside the range that `Settings` gives",
            ));
        }
        let settings = Settings {
            frames_in_flight: 1,
            ..settings
        };
        Ok(Self {
            settings,
            schedule: Schedule::new(&settings, false),
            sleeper: Sleeper::default(),
            epoch: Instant::now(),
            begun: None,
            in_flight: VecDeque::with_capacity(RECORDS_KEPT),
            finished: VecDeque::with_capacity(RECORDS_KEPT),
            display: None,
            untold: None,
        })
    }

    /// Forgets the frames in flight and what it has learnt. Call it after each rebuild of a
    /// swapchain, with [its display times](crate::Swapchain::display_times): it then aims
    /// at each refresh, instead of at a rate just under the display's.
    pub fn restart(&mut self, display: Option<DisplayTimes>) {
        self.schedule = Schedule::new(&self.settings, display.is_some());
        self.in_flight.clear();
        (self.display, self.begun, self.untold) = (display, None, None);
    }

    /// Waits for the ring's next slot, and then until the frame should start.
    pub fn begin<'ring, T>(
        &mut self,
        ring: &'ring mut FrameRing<T>,
    ) -> Result<Frame<'ring, T>, Error> {
        self.catch_up(ring);
        if self.settings.frames_in_flight != ring.depth() {
            self.settings.frames_in_flight = ring.depth();
            self.restart(self.display.clone());
        }
        let mut record = FrameRecord::new(ring.next_id(), self.settings, self.now_ms());
        ring.wait_for_slot()?;
        let mut frame = ring.begin()?;
        record.slot = frame.slot().get() as u32;
        record.end_phase(Phase::SlotWait, self.now_ms());

        let start_ms = self.hold(&mut frame, |schedule, now_ms| {
            let plan = schedule.plan(now_ms);
            record.forecast = plan.forecast;
            plan.start_ms
        })?;
        record.end_phase(Phase::PaceWait, start_ms);
        record.sample_input(start_ms);
        self.begun = Some(record);
        Ok(frame)
    }

    /// In the mode `late-latch`, holds a recorded frame until the GPU is about to need it. Then
    /// read input again, write it to the frame's data, and submit. In other modes it does nothing.
    pub fn latch<T>(&mut self, frame: &mut Frame<T>) -> Result<(), Error> {
        let latches = self.settings.mode.strategy().late_latch;
        if let Some(mut record) = self.begun.take_if(|_| latches) {
            let recorded_ms = self.now_ms();
            let latched_ms = self.hold(frame, |schedule, _| schedule.latch(recorded_ms))?;
            record.phases_ms[Phase::LatchWait as usize] += latched_ms - recorded_ms;
            record.sample_input(latched_ms);
            self.begun = Some(record);
        }
        Ok(())
    }

    /// The record of the oldest finished frame not yet taken, for [`inflight_core::timing::Statistics`] or
    /// a capture. It has no present or display time. The pacer keeps the latest 64.
    pub fn pop_record<T>(&mut self, ring: &FrameRing<T>) -> Option<FrameRecord> {
        self.catch_up(ring);
        self.finished.pop_front()
    }

    /// Waits for a deadline that is asked again whenever there is news. Returns when that ended.
    fn hold<T>(
        &mut self,
        frame: &mut Frame<T>,
        mut deadline_ms: impl FnMut(&mut Schedule, f64) -> f64,
    ) -> Result<f64, Error> {
        loop {
            self.catch_up(frame.ring());
            let now_ms = self.now_ms();
            let deadline_ms = deadline_ms(&mut self.schedule, now_ms);
            if deadline_ms <= now_ms {
                return Ok(now_ms);
            }
            let deadline =
                self.epoch + Duration::try_from_secs_f64(deadline_ms / 1e3).unwrap_or_default();
            if let Some(ended) = self.sleeper.sleep_toward(frame, deadline)? {
                return Ok(self.ms(ended));
            }
        }
    }

    /// Tells the schedule of all that has been submitted, has finished or has been displayed.
    fn catch_up<T>(&mut self, ring: &FrameRing<T>) {
        if let Some(submitted) = ring.latest_submitted()
            && let Some(mut record) = self.begun.take_if(|record| record.frame <= submitted.id)
            && record.frame == submitted.id
        {
            // A wait for an image is not work, and would keep the pacer from ever removing it.
            let acquire_ms = millis(submitted.acquire_wait);
            record.phases_ms[Phase::QueueWait as usize] = acquire_ms;
            record.end_phase(
                Phase::Work,
                self.ms(submitted.at) - acquire_ms - record.phase_ms(Phase::LatchWait),
            );
            self.schedule.submitted(&record);
            self.in_flight.push_back((record, submitted.image_span));
        }

        let is_finished = |frame: FrameId| frame.0 < ring.finished_count();
        while let Some((mut record, image_span)) = self
            .in_flight
            .pop_front_if(|(record, _)| is_finished(record.frame))
        {
            match ring.finished(record.frame) {
                Some(finished) => self.add_times(&mut record, finished, image_span),
                // The caller has taken it from the ring.
                None => record.done_ms = self.now_ms(),
            }
            self.schedule.finished(&record);
            if self.finished.len() == RECORDS_KEPT {
                self.finished.pop_front();
            }
            self.finished.push_back(record);
        }

        loop {
            self.untold = self.untold.or_else(|| self.display.as_ref()?.pop());
            match self.untold.take_if(|(frame, _)| is_finished(*frame)) {
                Some((frame, Some(at))) => self.schedule.displayed(frame, self.ms(at)),
                Some(_) => {}
                None => return,
            }
        }
    }

    /// Spans that follow a wait for an image count as the compose pass, so that the wait is in neither part.
    fn add_times(
        &self,
        record: &mut FrameRecord,
        finished: &FinishedFrame,
        image_span: Option<usize>,
    ) {
        let spans = finished.spans();
        let (scene, compose) = image_span
            .filter(|&span| span > 0)
            .and_then(|span| spans.split_at_checked(span))
            .unwrap_or((spans, &[]));
        let begin_ms = |spans: &[GpuSpan]| Some(self.ms(spans.first()?.begin?));
        let length_ms = |spans: &[GpuSpan]| {
            let (first, last) = spans.first().zip(spans.last())?;
            Some(millis(
                (last.offset + last.duration).saturating_sub(first.offset),
            ))
        };
        (record.gpu_begin_ms, record.gpu_ms) = (begin_ms(scene), length_ms(scene));
        (record.compose_begin_ms, record.compose_ms) = (begin_ms(compose), length_ms(compose));
        record.done_ms = self.ms(finished.done);
        record.clock_error_ms = finished.clock_error.map(millis);
    }

    fn ms(&self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.epoch))
    }

    fn now_ms(&self) -> f64 {
        self.ms(Instant::now())
    }
}
