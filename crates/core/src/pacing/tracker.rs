//! Joins a frame loop's events into records, and keeps the pacer told of them.

mod submits;
mod waits;

pub use waits::Clock;

use super::cap::Cap;
use super::controller::{Controller, Execution, Submission, Unpaced};
use super::display::DisplayModel;
use super::just_in_time::JustInTime;
use super::rivals::Rival;
use super::{ConfigError, PacerConfig, PacerKind, RefreshClaim};
use crate::timing::{
    DisplayTimeSource, FrameId, FrameRecord, GpuInterval, LoopConfig, MAX_IMAGES, Phase, Queue,
    Span,
};
use std::collections::VecDeque;
use submits::{Matched, Submits};

/// The most records that are kept, those still open included. Beyond that the oldest are lost.
const CAPACITY: usize = 128;
/// A completion that is seen this soon after the frame thread was busy may have come long before.
const JUST_LOOKED_MS: f64 = 0.1;

/// What one queue did for a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuReport<'a> {
    /// Its work, part by part. If it has no timestamps this is empty, and the pacer goes by `done_ms` alone.
    pub intervals: &'a [GpuInterval],
    /// When the CPU saw that it had finished.
    pub done_ms: f64,
    /// How far the intervals' instants may be off.
    pub clock_error_ms: Option<f64>,
}

/// A record, and what it still lacks.
struct Tracked {
    record: FrameRecord,
    /// Whether the frame thread has moved on from it.
    ended: bool,
    submitted: bool,
    /// Whether the present controller heard of its submit.
    controlled: bool,
    awaits_queue: [bool; Queue::ALL.len()],
    awaits_present: bool,
    awaits_display: bool,
    /// Whether any of its queues gave no times.
    untimed: bool,
}

impl Tracked {
    fn is_whole(&self) -> bool {
        self.ended
            && !self.awaits_queue.contains(&true)
            && !self.awaits_present
            && !self.awaits_display
    }
}

/// Follows one frame loop. It owns no clock and no Vulkan object, and allocates only when it is
/// made or restarted.
///
/// For each frame: [`begin`](Self::begin) it; name the frame thread's time as it passes with
/// [`end_phase`](Self::end_phase); [`wait_to_start`](Self::wait_to_start); do the work; say that it is
/// [`submitted`](Self::submitted); and [`end`](Self::end) it. Later, say that it has
/// [`finished`](Self::finished), and [`pop`](Self::pop) its record. `examples/pacer_alone.rs` does all that.
pub struct Tracker {
    config: LoopConfig,
    controller: Box<dyn Controller>,
    cap: Option<Cap>,
    display: DisplayModel,
    submits: Submits,
    /// When the frame thread last ended a phase that was no wait.
    busy_until_ms: f64,
    /// Oldest first.
    frames: VecDeque<Tracked>,
    /// How many at the front are whole.
    whole: usize,
    /// Display times that the controller has not heard of yet. It may know only the past.
    pending_displays: VecDeque<(FrameId, f64)>,
}

impl Tracker {
    /// Fails for a value that is out of its range.
    pub fn new(config: LoopConfig) -> Result<Self, ConfigError> {
        let mut tracker = Self {
            config,
            controller: Box::new(Unpaced),
            cap: None,
            display: DisplayModel::new(),
            submits: Submits::new(),
            busy_until_ms: f64::NEG_INFINITY,
            frames: VecDeque::with_capacity(CAPACITY),
            whole: 0,
            pending_displays: VecDeque::with_capacity(CAPACITY),
        };
        tracker.restart(config)?;
        Ok(tracker)
    }

    /// Starts the pacer and the cap afresh under `config`. Frames in flight still get their records.
    pub fn restart(&mut self, config: LoopConfig) -> Result<(), ConfigError> {
        config.pacing.validate()?;
        ConfigError::check("depth", Some(config.depth.into()), 1.0..=MAX_IMAGES.into())?;
        self.config = config;
        self.controller = match config.pacing.rule {
            None => Box::new(Unpaced),
            Some(PacerKind::Inflight) => Box::new(JustInTime::new(&config)),
            Some(kind) => Box::new(Rival::new(kind)),
        };
        self.cap = config.pacing.fps_cap.map(|hz| Cap::new(1e3 / hz));
        self.display.configure(&config);
        self.pending_displays.clear();
        for frame in &mut self.frames {
            frame.controlled = false;
        }
        if let Some(current) = self.current() {
            current.config = config;
        }
        Ok(())
    }

    /// How the loop is set up.
    pub fn config(&self) -> &LoopConfig {
        &self.config
    }

    /// Says where the times that [`Self::displayed`] gives come from. Records get them only once the
    /// source has shown that it can be believed, which takes a dozen frames.
    pub fn set_display_time_source(&mut self, source: Option<DisplayTimeSource>) {
        self.display.set_source(source);
    }

    /// Passes on what that source says of the refresh.
    pub fn set_refresh_claim(&mut self, claim: RefreshClaim) {
        let is_valid = |period_ms: &f64| PacerConfig::REFRESH_HZ.contains(&(1e3 / period_ms));
        self.display.set_claim(RefreshClaim {
            period_ms: claim.period_ms.filter(is_valid),
            ..claim
        });
    }

    /// Passes on the nominal rate of the window's monitor. It serves until the rate has been
    /// measured, and a change starts a new measurement. A rate out of range counts as unknown.
    pub fn set_monitor_hz(&mut self, hz: Option<f64>) {
        (self.display).set_monitor_hz(hz.filter(|hz| PacerConfig::REFRESH_HZ.contains(hz)));
    }

    /// Opens a frame's record, and ends the one before.
    pub fn begin(&mut self, frame: FrameId, begin_ms: f64) {
        self.end();
        if self.frames.len() == CAPACITY {
            self.frames.pop_front();
            self.whole = self.whole.saturating_sub(1);
        }
        self.frames.push_back(Tracked {
            record: FrameRecord::new(frame, self.config, begin_ms),
            ended: false,
            submitted: false,
            controlled: false,
            awaits_queue: Default::default(),
            awaits_present: false,
            awaits_display: false,
            untimed: false,
        });
    }

    /// The record of the frame that has begun and not ended.
    pub fn current(&mut self) -> Option<&mut FrameRecord> {
        Some(&mut self.open()?.record)
    }

    /// Names the current frame's time from its last phase until `now_ms`.
    pub fn end_phase(&mut self, phase: Phase, now_ms: f64) {
        if let Some(record) = self.current() {
            record.end_phase(phase, now_ms);
        }
        if !phase.is_wait() {
            self.busy_until_ms = now_ms;
        }
    }

    /// Says that the current frame submits to `queue`, at the end of its phases so far. A frame may
    /// submit any number of times.
    pub fn submitted(&mut self, queue: Queue) {
        let Some(frame) = self.frames.back_mut().filter(|frame| !frame.ended) else {
            return;
        };
        if !std::mem::replace(&mut frame.submitted, true) {
            frame.controlled = true;
            frame.record.add_phase(Phase::Submit, 0.0);
            let submission = submission(&frame.record);
            if let Some(cap) = &mut self.cap {
                cap.pass(submission.pace_wait);
            }
            self.controller.submitted(&submission);
        }
        frame.awaits_queue[queue as usize] = true;
        if frame.controlled && self.config.pacing.rule.is_some() {
            self.controller.uses(queue);
            if queue == Queue::Graphics {
                self.submits.push(&frame.record);
            }
        }
    }

    /// Whether the pacer would make use of [`Self::progressed`]. It does once frames have come in parts.
    pub fn wants_progress(&self) -> bool {
        self.controller.wants_progress()
    }

    /// Gives all the parts that are done of the [oldest frame](Self::oldest_on) on the graphics queue.
    /// The pacer then has less of that frame to guess.
    pub fn progressed(&mut self, parts: &[GpuInterval]) {
        let mut open = self.frames.range(self.whole..);
        let running = open.find(|frame| frame.awaits_queue[Queue::Graphics as usize]);
        if let Some(frame) = running.filter(|frame| frame.controlled) {
            let matched = self.submits.match_parts(frame.record.frame, parts);
            self.controller.progressed(matched.parts);
        }
    }

    /// Says that [`Self::presented`] will be called for the current frame and, if its present
    /// succeeds and there are `display_times`, [`Self::displayed`].
    pub fn expect_present(&mut self, display_times: bool) {
        if let Some(frame) = self.open() {
            (frame.awaits_present, frame.awaits_display) = (true, display_times);
        }
    }

    /// Whether the current frame's present is still to be reported.
    pub fn is_presenting(&mut self) -> bool {
        self.open().is_some_and(|frame| frame.awaits_present)
    }

    /// Says that the frame thread has done with the current frame. One that submitted nothing gets
    /// no record.
    pub fn end(&mut self) {
        match self.open() {
            Some(frame) if frame.submitted => frame.ended = true,
            Some(_) => drop(self.frames.pop_back()),
            None => {}
        }
        self.settle();
    }

    /// The oldest frame that `queue` has not finished.
    pub fn oldest_on(&self, queue: Queue) -> Option<FrameId> {
        let mut open = self.frames.range(self.whole..);
        Some(
            open.find(|frame| frame.awaits_queue[queue as usize])?
                .record
                .frame,
        )
    }

    /// Says that `queue` has finished its [oldest frame](Self::oldest_on), and gives that frame's
    /// record so far.
    pub fn finished(&mut self, queue: Queue, report: GpuReport) -> Option<&FrameRecord> {
        let mut open = self.frames.range_mut(self.whole..);
        let frame = open.find(|frame| frame.awaits_queue[queue as usize])?;
        frame.awaits_queue[queue as usize] = false;
        frame.untimed |= report.intervals.is_empty();
        let record = &mut frame.record;
        record.done_ms = record.done_ms.max(report.done_ms);
        if report.clock_error_ms > record.clock_error_ms {
            record.clock_error_ms = report.clock_error_ms;
        }
        for &interval in report.intervals {
            record.add_gpu(interval);
        }
        if frame.controlled {
            let matched = match queue {
                Queue::Graphics => self.submits.match_parts(record.frame, report.intervals),
                _ => Matched::alone(report.intervals),
            };
            self.controller.finished(&Execution {
                queue,
                parts: matched.parts,
                done_ms: report.done_ms,
                is_seen_late: (0.0..JUST_LOOKED_MS)
                    .contains(&(report.done_ms - self.busy_until_ms)),
                extra_lead_ms: matched.extra_lead_ms,
                least_delay_ms: matched.least_delay_ms,
            });
        }
        Some(record)
    }

    /// Says when a frame's present call returned, or with `None` that it showed nothing.
    pub fn presented(&mut self, frame: FrameId, at_ms: Option<f64>) {
        for tracked in self.frames.range_mut(self.whole..) {
            if tracked.record.frame == frame {
                tracked.record.presented_ms = at_ms;
            }
            // Presents come in order, so an earlier frame without one will never have it.
            if tracked.record.frame <= frame {
                tracked.awaits_present = false;
                tracked.awaits_display &= tracked.record.presented_ms.is_some();
            }
        }
    }

    /// Says when a frame reached the display, or with `None` that this is unknown. A model may
    /// name a time that is still to come.
    pub fn displayed(&mut self, frame: FrameId, at_ms: Option<f64>) {
        let Some(tracked) = self.find(frame) else {
            return;
        };
        (tracked.record.displayed_ms, tracked.awaits_display) = (at_ms, false);
        if let Some(at_ms) = at_ms.filter(|_| tracked.controlled) {
            if self.pending_displays.len() == CAPACITY {
                self.pending_displays.pop_front();
            }
            self.pending_displays.push_back((frame, at_ms));
        }
    }

    /// Waits for no more presents or display times of the frames so far.
    pub fn stop_awaiting(&mut self) {
        for frame in &mut self.frames {
            (frame.awaits_present, frame.awaits_display) = (false, false);
        }
    }

    /// The oldest whole record that has not been taken. The tracker keeps the latest hundred or so.
    pub fn pop(&mut self) -> Option<FrameRecord> {
        self.settle();
        self.whole = self.whole.checked_sub(1)?;
        Some(self.frames.pop_front()?.record)
    }

    fn open(&mut self) -> Option<&mut Tracked> {
        self.frames.back_mut().filter(|frame| !frame.ended)
    }

    fn find(&mut self, id: FrameId) -> Option<&mut Tracked> {
        (self.frames.range_mut(self.whole..)).find(|frame| frame.record.frame == id)
    }

    /// Notes the records that have become whole.
    fn settle(&mut self) {
        while let Some(frame) = (self.frames.get_mut(self.whole)).filter(|frame| frame.is_whole()) {
            if frame.untimed {
                // A sum that lacks a queue would be wrong.
                frame.record.clear_gpu();
            }
            // The model has moved on from the setup of a frame that was in flight at a restart.
            if frame.controlled {
                let blocked_ms = self.display.observe(&mut frame.record);
                frame.record.pacing_loss_ms = self.controller.recorded(&frame.record, blocked_ms);
            } else {
                self.display.describe(&mut frame.record);
            }
            self.whole += 1;
        }
    }

    /// Tells the controller of the display, and of the finished frames that it has shown by `now_ms`.
    fn report_displays(&mut self, now_ms: f64) {
        self.settle();
        self.controller.set_display(self.display.timing());
        let unfinished = self.oldest_on(Queue::Graphics);
        let has_happened = |&mut (frame, at_ms): &mut (FrameId, f64)| {
            at_ms <= now_ms && unfinished.is_none_or(|oldest| frame < oldest)
        };
        while let Some((frame, at_ms)) = self.pending_displays.pop_front_if(has_happened) {
            self.controller.displayed(frame, at_ms);
        }
    }
}

fn submission(record: &FrameRecord) -> Submission {
    let start_ms = record.start_ms();
    let pace_wait = record.spans(Phase::PaceWait).next();
    let after_start = (record.phases().iter()).skip_while(|&&(phase, _)| phase != Phase::Work);
    let blocked = after_start.filter(|(phase, _)| phase.is_for_display());
    Submission {
        frame: record.frame,
        pace_wait: pace_wait.unwrap_or(Span::new(start_ms, start_ms)),
        start_ms,
        cpu_ms: record.cpu_ms(),
        latch_wait_ms: record.phase_ms(Phase::LatchWait),
        blocked_ms: blocked.fold(0.0, |sum, &(_, ms)| sum + ms),
        submit_ms: record.submit_ms(),
    }
}
