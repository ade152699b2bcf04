//! The frame loop on a model: one CPU thread, one queue, perhaps a display, and no overheads.

#[cfg(test)]
mod promise_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod window_tests;

use crate::{AnnotatedRecord, Script, Settings};
use inflight_core::pacing::{Clock, ConfigError, GpuReport, Tracker, VirtualDisplay};
use inflight_core::timing::{DisplayTimeSource, FrameId, GpuInterval, Phase, Queue};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::ControlFlow;

/// The least CPU time of a frame, so that time passes even under no load at all.
const LEAST_CPU_MS: f64 = 0.001;
/// As on a real clock, a wait that is this short is not planned again.
const LAST_STRETCH_MS: f64 = 0.05;

/// Runs `script` under `settings`, and passes each frame's record to `emit` until that breaks.
/// The same arguments always give the same records.
///
/// ```
/// use inflight::pacing::simulate;
/// use inflight::timing::{Length, Load, Mode, Script, Settings, Statistics};
///
/// let latency = |mode| {
///     let load = Load { cpu_ms: 1.0, gpu_ms: 4.0, jitter_percent: 0.0 };
///     let (settings, mut statistics) = (Settings { mode, load, ..Settings::default() }, Statistics::default());
///     simulate(settings, &Script::new(Length::Frames(600)), |record| {
///         statistics.push(record);
///         std::ops::ControlFlow::Continue(())
///     }).ok()?;
///     statistics.summary().latency_ms.map(|latency| latency.mean.round())
/// };
/// assert_eq!((latency(Mode::Fences), latency(Mode::Paced)), (Some(8.0), Some(5.0)));
/// ```
pub fn simulate(
    settings: Settings,
    script: &Script,
    emit: impl FnMut(&AnnotatedRecord) -> ControlFlow<()>,
) -> Result<(), ConfigError> {
    Simulator::new(settings)?.run(script, emit);
    Ok(())
}

struct Simulator {
    settings: Settings,
    tracker: Tracker,
    machine: Machine,
    display: Option<VirtualDisplay>,
    /// For each frame that has not been emitted: when its scene ends, and whether it reads stale uniforms.
    scenes: VecDeque<(f64, bool)>,
}

/// The simulated time, and the GPU's work in it.
#[derive(Default)]
struct Machine {
    now_ms: f64,
    gpu_free_ms: f64,
    in_flight: VecDeque<InFlight>,
    /// The GPU work of those frames, in order.
    parts: Vec<GpuInterval>,
}

/// A frame's future is settled at its submit, but the tracker hears of it only when it has come.
struct InFlight {
    frame: FrameId,
    /// How many of the machine's `parts` are its own.
    parts: usize,
    end_ms: f64,
    displayed_ms: Option<f64>,
}

impl Simulator {
    fn new(settings: Settings) -> Result<Self, ConfigError> {
        let mut tracker = Tracker::new(settings.loop_config())?;
        let display = (settings.refresh_hz)
            .map(|hz| VirtualDisplay::new(hz, settings.images, settings.virtual_display));
        if let Some(display) = &display {
            tracker.set_display_time_source(Some(DisplayTimeSource::Virtual));
            tracker.set_refresh_claim(display.claim());
        }
        Ok(Self {
            settings: Settings {
                one_queue: true,
                ..settings
            },
            tracker,
            machine: Machine::default(),
            display,
            scenes: VecDeque::new(),
        })
    }

    fn run(mut self, script: &Script, mut emit: impl FnMut(&AnnotatedRecord) -> ControlFlow<()>) {
        let (mut step, mut warmup_end_ms) = (0, 0.0);
        while !script.is_over(step, self.machine.now_ms - warmup_end_ms) {
            let Ok(()) = self.frame(step, script);
            if self.emit_finished(&mut emit).is_break() {
                return;
            }
            if script.is_warmup(step) {
                warmup_end_ms = self.machine.now_ms;
            }
            step += 1;
        }
        self.machine.wait_until_in_flight(0, &mut self.tracker);
        let _ = self.emit_finished(&mut emit);
    }

    fn frame(&mut self, step: u64, script: &Script) -> Result<(), Infallible> {
        let (tracker, machine) = (&mut self.tracker, &mut self.machine);
        let (frame, config) = (FrameId(step), *tracker.config());
        tracker.begin(frame, machine.now_ms);
        if let Some(record) = tracker.current() {
            record.warmup = script.is_warmup(step);
            record.slot = (step % u64::from(config.depth)) as u32;
            record.image = (step.checked_rem(config.images.into())).map(|image| image as u32);
        }
        machine.wait_until_in_flight(config.depth as usize - 1, tracker);
        tracker.end_phase(Phase::SlotWait, machine.now_ms);

        if self.settings.mode.strategy().slot_per_image {
            // Images come in turn, so the wait for the image's fence was the one above.
            machine.acquire(self.display.as_ref(), step, tracker);
        }

        tracker.wait_to_start(machine)?;
        if !self.settings.mode.is_correct() {
            // The uniforms are written as soon as input has been read.
            for (end_ms, is_stale) in &mut self.scenes {
                *is_stale |= *end_ms > machine.now_ms;
            }
        }
        let parts = script.parts(step, self.settings.load);
        for (part, (cpu_ms, gpu_ms)) in parts.clone().enumerate() {
            machine.now_ms += if part == 0 {
                cpu_ms.max(LEAST_CPU_MS)
            } else {
                cpu_ms
            };
            tracker.end_phase(Phase::Work, machine.now_ms);
            if part == 0 && config.pacing.late_latch {
                tracker.wait_to_latch(machine, machine.now_ms)?;
            }
            tracker.submitted(Queue::Graphics);
            tracker.end_phase(Phase::Submit, machine.now_ms);
            let begin_ms = machine.gpu_free_ms.max(machine.now_ms);
            machine.gpu_free_ms = begin_ms + gpu_ms;
            (machine.parts).push(GpuInterval::new(Queue::Graphics, Some(begin_ms), gpu_ms));
        }
        self.scenes.push_back((machine.gpu_free_ms, false));
        machine.acquire(self.display.as_ref(), step, tracker);
        let displayed_ms = self.display.as_mut().map(|display| {
            machine.gpu_free_ms = machine.gpu_free_ms.max(machine.now_ms);
            display.present(machine.gpu_free_ms)
        });
        (machine.parts).push(GpuInterval::compose(Some(machine.gpu_free_ms), 0.0));
        machine.in_flight.push_back(InFlight {
            frame,
            parts: parts.len() + 1,
            end_ms: machine.gpu_free_ms,
            displayed_ms,
        });
        tracker.end();
        Ok(())
    }

    fn emit_finished(
        &mut self,
        emit: &mut impl FnMut(&AnnotatedRecord) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some(times) = self.tracker.pop() {
            emit(&AnnotatedRecord {
                gpu_load_ms: times.gpu_ms(),
                overlay_cpu_ms: Some(0.0),
                stale_uniform: self.scenes.pop_front().is_some_and(|(_, stale)| stale),
                ..AnnotatedRecord::new(times, self.settings)
            })?;
        }
        ControlFlow::Continue(())
    }
}

impl Machine {
    /// Waits until the display, if there is one, has an image for its `frame`th frame.
    fn acquire(&mut self, display: Option<&VirtualDisplay>, frame: u64, tracker: &mut Tracker) {
        if let Some(free_ms) = display.and_then(|display| display.image_free_ms(frame)) {
            self.now_ms = self.now_ms.max(free_ms);
            tracker.end_phase(Phase::AcquireWait, self.now_ms);
        }
    }

    fn wait_until_in_flight(&mut self, most: usize, tracker: &mut Tracker) {
        self.report_finished(tracker);
        while self.in_flight.len() > most {
            self.now_ms = self.in_flight[0].end_ms;
            self.report_finished(tracker);
        }
    }

    fn report_finished(&mut self, tracker: &mut Tracker) {
        while let Some(finished) =
            (self.in_flight).pop_front_if(|frame| frame.end_ms <= self.now_ms)
        {
            let report = GpuReport {
                intervals: &self.parts[..finished.parts],
                done_ms: self.now_ms,
                clock_error_ms: None,
            };
            tracker.finished(Queue::Graphics, report);
            tracker.displayed(finished.frame, finished.displayed_ms);
            self.parts.drain(..finished.parts);
        }
    }

    fn report_progress(&self, tracker: &mut Tracker) {
        if let Some(running) = self.in_flight.front().filter(|_| tracker.wants_progress()) {
            let is_done =
                |part: &GpuInterval| part.span().is_some_and(|span| span.end_ms <= self.now_ms);
            tracker.progressed(&self.parts[..self.parts[..running.parts].partition_point(is_done)]);
        }
    }
}

impl Clock for Machine {
    type Error = Infallible;

    fn catch_up(&mut self, tracker: &mut Tracker) -> f64 {
        self.report_finished(tracker);
        self.report_progress(tracker);
        self.now_ms
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Infallible> {
        let next_end_ms = self.in_flight.front().map(|frame| frame.end_ms);
        let is_last_stretch = deadline_ms - self.now_ms <= LAST_STRETCH_MS;
        self.now_ms = next_end_ms.map_or(deadline_ms, |end_ms| end_ms.min(deadline_ms));
        Ok(Some(deadline_ms).filter(|_| is_last_stretch && self.now_ms == deadline_ms))
    }
}
