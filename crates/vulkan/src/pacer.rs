//! The pacer for a [`FrameRing`].

mod observer;

use crate::{Error, FinishedFrame, Frame, FrameRing, Sleeper};
use inflight_core::pacing::{Clock, PacerConfig, Tracker, VirtualBehavior};
use inflight_core::timing::{FrameId, FrameRecord, LoopConfig, Phase, Queue};
use observer::Observer;
use std::time::Instant;

/// Starts each frame of a ring as late as it can without starving the GPU or missing the refresh,
/// and makes a record of each frame.
///
/// [`Pacer::begin`] takes the place of [`FrameRing::begin`], and the rest of the loop stays. The
/// pacer sees the frame's acquire, submits and present by itself, and follows a swapchain through
/// its rebuilds. It allocates only when it is made or the loop's setup changes.
///
/// ```
/// # include!("../../../examples/common/doctest.rs");
/// # fn main() -> Result<()> {
/// # let (gpu, step, mut ring) = ready()?;
/// use inflight::pacing::{Pacer, PacerConfig};
/// use inflight::timing::Statistics;
///
/// let mut pacer = Pacer::new(PacerConfig::default())?;
/// let mut statistics = Statistics::default();
/// for input in 0..100 {
///     let mut frame = pacer.begin(&mut ring)?; // Read input only after this.
///     frame.data_mut().seed.write(input);
///     step.record(frame.commands()?, frame.data());
///     frame.finish()?;
///     while let Some(record) = pacer.pop_record(&ring) {
///         statistics.push(&record);
///     }
/// }
/// assert!(statistics.summary().frames >= 98);
/// # Ok(()) }
/// ```
pub struct Pacer {
    tracker: Tracker,
    observer: Observer,
    sleeper: Sleeper,
}

impl Pacer {
    /// Fails for a value that is out of its range.
    pub fn new(config: PacerConfig) -> Result<Self, Error> {
        config.validate()?;
        Ok(Self {
            tracker: Tracker::new(LoopConfig::default())?,
            observer: Observer::new(config),
            sleeper: Sleeper::default(),
        })
    }

    /// What it has been asked to do.
    pub fn config(&self) -> PacerConfig {
        self.observer.pacing
    }

    /// Changes that from the next frame on. It is cheap to call with the same values each frame.
    pub fn set_config(&mut self, config: PacerConfig) -> Result<(), Error> {
        config.validate()?;
        self.observer.pacing = config;
        Ok(())
    }

    /// Passes on the nominal rate of the window's monitor. Call it whenever that may have changed;
    /// each frame is cheap. The pacer measures the real rate, and this is its first guess.
    pub fn set_monitor_hz(&mut self, hz: Option<f64>) {
        self.tracker.set_monitor_hz(hz);
    }

    /// Waits for the ring's next slot, and then until the frame should start.
    pub fn begin<'ring, T>(
        &mut self,
        ring: &'ring mut FrameRing<T>,
    ) -> Result<Frame<'ring, T>, Error> {
        let mut frame = self.open(ring)?;
        self.start(&mut frame)?;
        Ok(frame)
    }

    /// The first half of [`Self::begin`]: the wait for the slot. It is for a loop that acquires
    /// before its frame [starts](Self::start).
    pub fn open<'ring, T>(
        &mut self,
        ring: &'ring mut FrameRing<T>,
    ) -> Result<Frame<'ring, T>, Error> {
        ring.keep_journal();
        if self.observer.open_frame(&mut self.tracker, ring) {
            self.observer
                .end_own_time(&mut self.tracker, Instant::now());
            ring.wait_for_slot()?;
            self.end_phase(ring, Phase::SlotWait);
        }
        ring.begin()
    }

    /// The second half of [`Self::begin`]: the wait until the frame should start.
    pub fn start<T>(&mut self, frame: &mut Frame<T>) -> Result<(), Error> {
        if let Some(record) = self.tracker.current() {
            record.slot = frame.slot().get() as u32;
        }
        let (tracker, mut clock) = self.clock(frame);
        clock.first_look = Some(Phase::Collect);
        tracker.wait_to_start(&mut clock)?;
        self.observer.started();
        Ok(())
    }

    /// With [`PacerConfig::late_latch`], holds a recorded frame until the GPU is about to need it.
    /// Then read input again, write it to the frame's data, and submit. Otherwise it does nothing.
    pub fn latch<T>(&mut self, frame: &mut Frame<T>) -> Result<(), Error> {
        if !self.tracker.config().pacing.late_latch {
            return Ok(());
        }
        let recorded_ms = self
            .observer
            .catch_up_and_end_own_time(&mut self.tracker, frame.ring());
        let (tracker, mut clock) = self.clock(frame);
        tracker.wait_to_latch(&mut clock, recorded_ms)
    }

    /// The time to animate the current frame to: the refresh that it is aimed at, or else the moment
    /// of its input.
    pub fn animation_time(&mut self) -> Instant {
        let animation_ms = self.tracker.current().map(|record| record.animation_ms);
        animation_ms.map_or_else(Instant::now, |ms| self.instant(ms))
    }

    /// The record of the oldest finished frame not yet taken, for
    /// [`Statistics`](inflight_core::timing::Statistics) or a capture. The pacer keeps the latest
    /// hundred or so.
    pub fn pop_record<T>(&mut self, ring: &FrameRing<T>) -> Option<FrameRecord> {
        self.observer.catch_up(&mut self.tracker, ring);
        self.observer.end_frame_if_done(&mut self.tracker);
        self.tracker.pop()
    }

    /// Gives up on the presents and display times that have not come, so that every frame that the
    /// GPU has finished has its record. Call it after the last frame and [`FrameRing::drain`].
    pub fn flush<T>(&mut self, ring: &FrameRing<T>) {
        self.observer.catch_up(&mut self.tracker, ring);
        self.tracker.stop_awaiting();
        self.observer.end_frame_if_done(&mut self.tracker);
    }

    /// Forgets what it has learnt, as after a pause. The time since the last frame counts for none.
    pub fn restart(&mut self) {
        self.observer.restart(&mut self.tracker);
    }
}

/// For a loop that does more than one ring can see.
impl Pacer {
    /// Names the time since the last that was named, or since the last call on the ring or the
    /// swapchain. A phase that comes before a frame's start belongs to the frame that is begun next.
    pub fn end_phase<T>(&mut self, ring: &FrameRing<T>, phase: Phase) {
        self.observer.catch_up(&mut self.tracker, ring);
        if phase < Phase::PaceWait {
            self.observer.open_frame(&mut self.tracker, ring);
        }
        self.tracker.end_phase(phase, self.ms(Instant::now()));
    }

    /// Says that the frame is about to submit work to a ring on another queue. Its record is whole
    /// only after [`Self::queue_finished`] for that work.
    pub fn submit_to<T, State>(&mut self, frame: &Frame<T, State>, queue: Queue) {
        self.observer
            .catch_up_and_end_own_time(&mut self.tracker, frame.ring());
        self.observer.submit_to(&mut self.tracker, queue);
    }

    /// Reports the oldest such work on `queue`, which its ring has finished. Returns the frame that
    /// it was for.
    pub fn queue_finished(&mut self, queue: Queue, finished: &FinishedFrame) -> Option<FrameId> {
        let frame = self.tracker.oldest_on(queue);
        self.observer
            .report_finished(&mut self.tracker, queue, Some(finished));
        frame
    }

    /// Says that frames are drawn in turn to this many offscreen images. With a
    /// [`PacerConfig::refresh_hz`], a virtual FIFO display then shows them.
    pub fn set_offscreen_images(&mut self, images: u32) {
        self.observer.offscreen_images = images;
    }

    /// Says how that virtual display behaves.
    pub fn set_virtual_behavior(&mut self, behavior: VirtualBehavior) {
        self.observer.set_virtual_behavior(behavior);
    }

    /// Waits until the virtual display, if there is one, has an image for this frame.
    pub fn wait_for_offscreen_image<T, State>(
        &mut self,
        frame: &mut Frame<T, State>,
    ) -> Result<(), Error> {
        if self.tracker.config().virtual_refresh_hz().is_none() {
            return Ok(());
        }
        self.observer
            .catch_up_and_end_own_time(&mut self.tracker, frame.ring());
        let free_ms = loop {
            match self.observer.virtual_image_free_ms(frame.id()) {
                None if frame.ring().in_flight() > 0 => frame.wait_for_oldest()?,
                free_ms => break free_ms.unwrap_or(0.0),
            }
            self.observer.catch_up(&mut self.tracker, frame.ring());
        };
        let (tracker, mut clock) = self.clock(frame);
        tracker.wait_until(Phase::AcquireWait, &mut clock, free_ms)
    }

    /// The current frame's record so far.
    pub fn current_record(&mut self) -> Option<&mut FrameRecord> {
        self.tracker.current()
    }

    /// An instant as the records have it: in milliseconds since the first frame.
    pub fn ms(&self, instant: Instant) -> f64 {
        self.observer.epoch.ms(instant)
    }

    /// The reverse of [`Self::ms`].
    pub fn instant(&self, ms: f64) -> Instant {
        self.observer.epoch.instant(ms)
    }

    fn clock<'a, 'ring, T, State>(
        &'a mut self,
        frame: &'a mut Frame<'ring, T, State>,
    ) -> (&'a mut Tracker, RingClock<'a, 'ring, T, State>) {
        let clock = RingClock {
            frame,
            observer: &mut self.observer,
            sleeper: &mut self.sleeper,
            first_look: None,
        };
        (&mut self.tracker, clock)
    }
}

/// Real time, in which a wait ends early when an earlier frame of the ring finishes.
struct RingClock<'a, 'ring, T, State> {
    frame: &'a mut Frame<'ring, T, State>,
    observer: &'a mut Observer,
    sleeper: &'a mut Sleeper,
    /// The phase that lasts until the first look at the clock, which is no part of the wait.
    first_look: Option<Phase>,
}

impl<T, State> Clock for RingClock<'_, '_, T, State> {
    type Error = Error;

    fn catch_up(&mut self, tracker: &mut Tracker) -> f64 {
        self.observer.catch_up(tracker, self.frame.ring());
        self.observer
            .report_progress(tracker, self.frame.ring_mut());
        let now_ms = self.observer.epoch.ms(Instant::now());
        match (self.first_look.take(), tracker.current()) {
            (Some(phase), Some(record)) => {
                record.end_phase(phase, now_ms);
                record.end_ms()
            }
            _ => now_ms,
        }
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Error> {
        let epoch = self.observer.epoch;
        let ended = match self.frame.ring().context.is_hurried() {
            true => Some(Instant::now()),
            false => self
                .sleeper
                .sleep_toward(self.frame, epoch.instant(deadline_ms))?,
        };
        Ok(ended.map(|ended| epoch.ms(ended)))
    }

    fn nap(&mut self, until_ms: f64) -> Result<(), Error> {
        let until = self.observer.epoch.instant(until_ms);
        let left = until.saturating_duration_since(Instant::now());
        self.frame.wait_for_earlier(left).map(drop)
    }
}
