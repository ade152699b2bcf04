//! Turns what a ring and its swapchain have done into the tracker's events.

use crate::finished::Call;
use crate::swapchain::{Output, PresentCall};
use crate::{DisplayTimes, FinishedFrame, FrameRing, MAX_SPANS, lock};
use inflight_core::pacing::{GpuReport, PacerConfig, Tracker, VirtualBehavior, VirtualDisplay};
use inflight_core::timing::{
    DisplayTimeSource, FrameId, GpuInterval, LoopConfig, Phase, Queue, millis,
};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Less time than this between two calls is their own overhead, and counts toward the second.
const NEGLIGIBLE_MS: f64 = 0.01;
/// Some drivers hand out an image at once, and wait for it in the submit. No submit's own work takes this long.
const BLOCKED_SUBMIT: Duration = Duration::from_millis(1);

/// Time zero of the records.
#[derive(Clone, Copy)]
pub(super) struct Epoch(Instant);

impl Epoch {
    pub fn ms(self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.0))
    }

    pub fn instant(self, ms: f64) -> Instant {
        self.0 + Duration::try_from_secs_f64(ms / 1e3).unwrap_or_default()
    }
}

/// The swapchain that frames go to, and how far its journals have been read.
struct Window {
    output: Arc<Output>,
    presents_read: u64,
    display_times: Option<DisplayTimes>,
}

pub(super) struct Observer {
    pub pacing: PacerConfig,
    pub offscreen_images: u32,
    pub epoch: Epoch,
    /// The ring that is followed, and how far its journal has been read.
    ring: Option<u64>,
    calls_read: u64,
    window: Option<Window>,
    /// With the first frame that it was given.
    virtual_display: Option<(VirtualDisplay, FrameId)>,
    virtual_behavior: VirtualBehavior,
    needs_restart: bool,
    /// Room for one frame's parts.
    parts: Vec<GpuInterval>,
    /// What the program is doing whenever it is in no call of ours.
    own_phase: Phase,
    /// Where the last frame's phases ended, and so the next one's begin.
    last_end_ms: Option<f64>,
    /// Whether the current frame has had its last submit.
    is_closed: bool,
}

impl Observer {
    pub fn new(pacing: PacerConfig) -> Self {
        Self {
            pacing,
            offscreen_images: 0,
            epoch: Epoch(Instant::now()),
            ring: None,
            calls_read: 0,
            window: None,
            virtual_display: None,
            virtual_behavior: VirtualBehavior::default(),
            needs_restart: true,
            parts: Vec::with_capacity(MAX_SPANS),
            own_phase: Phase::BetweenFrames,
            last_end_ms: None,
            is_closed: false,
        }
    }

    pub fn restart(&mut self, tracker: &mut Tracker) {
        tracker.end();
        (self.needs_restart, self.last_end_ms) = (true, None);
    }

    pub fn set_virtual_behavior(&mut self, behavior: VirtualBehavior) {
        self.needs_restart |= std::mem::replace(&mut self.virtual_behavior, behavior) != behavior;
    }

    /// Opens the record of the ring's next frame. Returns `false` if that was open already.
    pub fn open_frame<T>(&mut self, tracker: &mut Tracker, ring: &FrameRing<T>) -> bool {
        self.catch_up(tracker, ring);
        let next = ring.next_id();
        if self.ring != Some(ring.serial) {
            self.follow(tracker, ring);
        } else if tracker.current().is_some_and(|record| record.frame == next) {
            return false;
        }
        self.end_frame(tracker);
        self.configure(tracker, ring, next);
        let now_ms = || self.epoch.ms(Instant::now());
        tracker.begin(next, self.last_end_ms.unwrap_or_else(now_ms));
        (self.own_phase, self.is_closed) = (Phase::BetweenFrames, false);
        true
    }

    pub fn started(&mut self) {
        self.own_phase = Phase::Work;
    }

    pub fn submit_to(&mut self, tracker: &mut Tracker, queue: Queue) {
        tracker.submitted(queue);
        self.own_phase = Phase::Submit;
    }

    /// Ends the current frame if nothing more can happen to it on the frame thread.
    pub fn end_frame_if_done(&mut self, tracker: &mut Tracker) {
        if self.is_closed && !tracker.is_presenting() {
            self.end_frame(tracker);
        }
    }

    /// Names the program's own time up to `until`.
    pub fn end_own_time(&self, tracker: &mut Tracker, until: Instant) {
        let until_ms = self.epoch.ms(until);
        if let Some(record) = tracker.current() {
            let continues =
                (record.phases().last()).is_some_and(|&(last, _)| last == self.own_phase);
            if continues || until_ms - record.end_ms() >= NEGLIGIBLE_MS {
                record.end_phase(self.own_phase, until_ms);
            }
        }
    }

    /// Returns the time.
    pub fn catch_up_and_end_own_time<T>(
        &mut self,
        tracker: &mut Tracker,
        ring: &FrameRing<T>,
    ) -> f64 {
        self.catch_up(tracker, ring);
        let now = Instant::now();
        self.end_own_time(tracker, now);
        self.epoch.ms(now)
    }

    /// Tells the tracker of all that has been acquired, submitted, finished, presented or displayed.
    pub fn catch_up<T>(&mut self, tracker: &mut Tracker, ring: &FrameRing<T>) {
        if self.ring != Some(ring.serial) {
            return;
        }
        while let Some(&(frame, call)) = ring.next_call(&mut self.calls_read) {
            if tracker
                .current()
                .is_some_and(|record| record.frame == frame)
            {
                self.report_call(tracker, ring, (frame, call));
            }
        }
        while let Some(frame) = tracker.oldest_on(Queue::Graphics)
            && frame.0 < ring.finished_count()
        {
            self.report_finished(tracker, Queue::Graphics, ring.finished(frame));
        }
        self.report_presents(tracker);
    }

    /// `finished` is `None` if the ring has forgotten the frame.
    pub fn report_finished(
        &mut self,
        tracker: &mut Tracker,
        queue: Queue,
        finished: Option<&FinishedFrame>,
    ) {
        self.list_parts(finished, queue);
        let place = |instant| self.epoch.ms(instant);
        let report = GpuReport {
            intervals: &self.parts,
            done_ms: place(finished.map_or_else(Instant::now, |frame| frame.done)),
            clock_error_ms: finished.and_then(|frame| frame.clock_error).map(millis),
        };
        if let Some(record) = tracker.finished(queue, report)
            && let Some((display, first)) = &mut self.virtual_display
            && queue == Queue::Graphics
            && record.frame >= *first
        {
            let (frame, ready_ms) = (record.frame, record.gpu_done_ms().unwrap_or(record.done_ms));
            tracker.displayed(frame, Some(display.present(ready_ms)));
        }
    }

    /// Tells the tracker how far the GPU has got with the running frame, if it cares.
    pub fn report_progress<T>(&mut self, tracker: &mut Tracker, ring: &mut FrameRing<T>) {
        let running = Some(FrameId(ring.finished_count()));
        if tracker.wants_progress()
            && tracker.oldest_on(Queue::Graphics) == running
            && let Some(frame) = ring.progress()
        {
            self.list_parts(Some(frame), Queue::Graphics);
            tracker.progressed(&self.parts);
        }
    }

    fn list_parts(&mut self, frame: Option<&FinishedFrame>, queue: Queue) {
        let epoch = self.epoch;
        self.parts.clear();
        (self.parts).extend(
            frame
                .iter()
                .flat_map(|frame| frame.intervals(queue, move |at| epoch.ms(at))),
        );
    }

    /// When the virtual display has an image for `frame`. `None` until enough frames have finished.
    pub fn virtual_image_free_ms(&self, frame: FrameId) -> Option<f64> {
        let (display, first) = self.virtual_display.as_ref()?;
        display.image_free_ms(frame.0.checked_sub(first.0)?)
    }

    /// Takes up a ring. The frames that an earlier one had in flight get no GPU times.
    fn follow<T>(&mut self, tracker: &mut Tracker, ring: &FrameRing<T>) {
        if self.ring.replace(ring.serial).is_none() {
            self.epoch = Epoch(Instant::now());
        }
        self.restart(tracker);
        tracker.stop_awaiting();
        while tracker.oldest_on(Queue::Graphics).is_some() {
            self.report_finished(tracker, Queue::Graphics, None);
        }
        self.calls_read = 0;
    }

    fn end_frame(&mut self, tracker: &mut Tracker) {
        if let Some(record) = tracker.current() {
            self.last_end_ms = Some(record.end_ms());
            tracker.end();
        }
    }

    /// Restarts the tracker at frame `next` if the loop's setup has changed.
    fn configure<T>(&mut self, tracker: &mut Tracker, ring: &FrameRing<T>, next: FrameId) {
        let output = self.window.as_ref().map(|window| &window.output);
        let has_vsync = output.map_or(self.offscreen_images > 0, |output| {
            output.present_mode.waits_for_refresh()
        });
        let config = LoopConfig {
            depth: ring.depth(),
            completion: ring.signals.completion(),
            waits_idle: false,
            images: output.map_or(self.offscreen_images, |output| output.images),
            present_mode: output.map(|output| output.present_mode),
            pacing: PacerConfig {
                refresh_hz: self.pacing.refresh_hz.filter(|_| has_vsync),
                ..self.pacing
            },
        };
        if std::mem::take(&mut self.needs_restart) || config != *tracker.config() {
            self.virtual_display = (config.virtual_refresh_hz()).map(|hz| {
                (
                    VirtualDisplay::new(hz, config.images, self.virtual_behavior),
                    next,
                )
            });
            let of_window = output.and_then(|output| output.display_times.as_ref());
            match &self.virtual_display {
                Some((display, _)) => {
                    tracker.set_display_time_source(Some(DisplayTimeSource::Virtual));
                    tracker.set_refresh_claim(display.claim());
                }
                None => tracker.set_display_time_source(of_window.map(DisplayTimes::source)),
            }
            // It cannot fail: the pacer has validated its part, and the ring its depth.
            let _ = tracker.restart(config);
        }
    }

    fn report_call<T>(
        &mut self,
        tracker: &mut Tracker,
        ring: &FrameRing<T>,
        (frame, call): (FrameId, Call),
    ) {
        match call {
            Call::Acquire {
                began,
                ended,
                image,
            } => {
                // Between two tries at an image, the program is waiting too.
                let is_retry = (tracker.current().and_then(|record| record.phases().last()))
                    .is_some_and(|&(last, _)| last == Phase::AcquireWait);
                if !is_retry {
                    self.end_own_time(tracker, began);
                }
                tracker.end_phase(Phase::AcquireWait, self.epoch.ms(ended));
                if let Some(record) = tracker.current() {
                    record.image = image.map(|image| image.get() as u32);
                }
                self.follow_output(tracker, ring, frame);
            }
            Call::Submit {
                began,
                ended,
                awaits_image,
            } => {
                let last = tracker.current().and_then(|record| record.phases().last());
                match (last, self.own_phase) {
                    // However short the work between two submits is, it keeps them apart in the record.
                    (Some((Phase::Submit, _)), Phase::Work) => {
                        tracker.end_phase(Phase::Work, self.epoch.ms(began))
                    }
                    _ => self.end_own_time(tracker, began),
                }
                tracker.submitted(Queue::Graphics);
                if self.own_phase != Phase::Compose {
                    self.own_phase = Phase::Work;
                }
                let phase = match self.own_phase {
                    _ if awaits_image && ended - began >= BLOCKED_SUBMIT => Phase::AcquireWait,
                    Phase::Compose => Phase::Compose,
                    _ => Phase::Submit,
                };
                tracker.end_phase(phase, self.epoch.ms(ended));
            }
            Call::BeginCompose => self.own_phase = Phase::Compose,
            Call::Close { presents } => {
                self.is_closed = true;
                if let Some(window) = self.window.as_ref().filter(|_| presents) {
                    tracker.expect_present(window.display_times.is_some());
                }
            }
        }
    }

    /// Takes up the swapchain that `frame` has acquired from, if it is new or has been rebuilt.
    fn follow_output<T>(&mut self, tracker: &mut Tracker, ring: &FrameRing<T>, frame: FrameId) {
        let is_known =
            |output| (self.window.iter()).any(|window| Arc::ptr_eq(&window.output, output));
        if let Some(output) = ring.output.as_ref().filter(|output| !is_known(output)) {
            self.report_presents(tracker);
            tracker.stop_awaiting();
            self.window = Some(Window {
                output: output.clone(),
                presents_read: 0,
                display_times: output.display_times.clone(),
            });
            self.needs_restart = true;
            self.configure(tracker, ring, frame);
        }
    }

    fn report_presents(&mut self, tracker: &mut Tracker) {
        while let Some(call) = self.next_present() {
            let ended_ms = self.epoch.ms(call.ended);
            if call.thread == std::thread::current().id()
                && tracker
                    .current()
                    .is_some_and(|record| record.frame == call.frame)
            {
                self.end_own_time(tracker, call.began);
                tracker.end_phase(Phase::PresentWait, ended_ms);
            }
            tracker.presented(call.frame, call.accepted.then_some(ended_ms));
        }
        if let Some(times) = (self.window.as_ref()).and_then(|own| own.display_times.as_ref()) {
            while let Some((frame, at)) = times.pop() {
                tracker.displayed(frame, at.map(|at| self.epoch.ms(at)));
                if at.is_some() {
                    tracker.set_refresh_claim(times.claim());
                }
            }
        }
    }

    fn next_present(&mut self) -> Option<PresentCall> {
        let window = self.window.as_mut()?;
        lock(&window.output.presents)
            .read(&mut window.presents_read)
            .copied()
    }
}
