//! The frame loop on a model: one CPU thread, one queue, perhaps a display, and no overheads.

use super::{Schedule, VirtualDisplay};
use crate::timing::{FrameId, FrameRecord, Phase, Script, Settings};
use std::collections::VecDeque;
use std::ops::ControlFlow;

/// The least CPU time of a frame, so that time passes even under no load at all.
const LEAST_CPU_MS: f64 = 0.001;

/// Runs `script` under `settings`, and passes each frame's record to `emit` until that breaks.
/// The same arguments always give the same records.
pub fn simulate(
    settings: Settings,
    script: &Script,
    emit: impl FnMut(&FrameRecord) -> ControlFlow<()>,
) {
    Simulator::new(settings, 0.0, emit).run(script);
}

pub(super) struct Simulator<Emit> {
    settings: Settings,
    schedule: Schedule,
    display: Option<VirtualDisplay>,
    /// How long before a refresh the display takes its image, as a compositor does.
    lead_ms: f64,
    now_ms: f64,
    gpu_free_ms: f64,
    /// Their futures are already settled, but the schedule hears of each only when it has come.
    in_flight: VecDeque<(FrameRecord, f64)>,
    undisplayed: VecDeque<(FrameId, f64)>,
    emit: Emit,
    stopped: bool,
}

impl<Emit: FnMut(&FrameRecord) -> ControlFlow<()>> Simulator<Emit> {
    pub fn new(settings: Settings, lead_ms: f64, emit: Emit) -> Self {
        let settings = Settings {
            one_queue: true,
            ..settings
        };
        Self {
            settings,
            schedule: Schedule::new(&settings, true),
            display: settings
                .refresh_hz
                .map(|hz| VirtualDisplay::new(hz, settings.images)),
            lead_ms,
            now_ms: 0.0,
            gpu_free_ms: 0.0,
            in_flight: VecDeque::new(),
            undisplayed: VecDeque::new(),
            emit,
            stopped: false,
        }
    }

    /// Keeps display times from the pacer, as a driver without present waits does.
    #[cfg(test)]
    pub fn without_display_times(self) -> Self {
        Self {
            schedule: Schedule::new(&self.settings, false),
            ..self
        }
    }

    pub fn run(mut self, script: &Script) {
        let (mut step, mut warmup_end_ms) = (0, 0.0);
        while !self.stopped && !script.is_over(step, self.now_ms - warmup_end_ms) {
            self.frame(step, script);
            if script.is_warmup(step) {
                warmup_end_ms = self.now_ms;
            }
            step += 1;
        }
        self.wait_until_in_flight(0);
    }

    fn frame(&mut self, step: u64, script: &Script) {
        let (cpu_ms, gpu_ms) = script.cost(step, self.settings.load);
        let depth = self.settings.depth().max(1);
        let mut record = FrameRecord::new(FrameId(step), self.settings, self.now_ms);
        self.wait_until_in_flight(depth as usize - 1);
        record.end_phase(Phase::SlotWait, self.now_ms);

        self.wait_until(|schedule, now_ms| {
            let plan = schedule.plan(now_ms);
            record.forecast = plan.forecast;
            plan.start_ms
        });
        record.end_phase(Phase::PaceWait, self.now_ms);
        record.sample_input(self.now_ms);
        self.now_ms += cpu_ms.max(LEAST_CPU_MS);
        record.end_phase(Phase::Work, self.now_ms);
        if self.settings.mode.strategy().late_latch {
            let recorded_ms = self.now_ms;
            self.wait_until(|schedule, _| schedule.latch(recorded_ms));
            record.end_phase(Phase::LatchWait, self.now_ms);
            record.sample_input(self.now_ms);
        }
        self.schedule.submitted(&record);
        if !self.settings.mode.is_correct() {
            for (earlier, _) in &mut self.in_flight {
                earlier.stale_uniform |= earlier.gpu_end_ms() > Some(self.now_ms);
            }
        }

        let begin_ms = self.gpu_free_ms.max(self.now_ms);
        self.gpu_free_ms = begin_ms + gpu_ms;
        if let Some(display) = &mut self.display {
            self.now_ms = self.now_ms.max(display.image_free_ms(step).unwrap_or(0.0));
            record.end_phase(Phase::AcquireWait, self.now_ms);
            self.gpu_free_ms = self.gpu_free_ms.max(self.now_ms);
            record.displayed_ms = Some(display.present(self.gpu_free_ms + self.lead_ms));
        }
        (record.gpu_begin_ms, record.gpu_ms, record.gpu_load_ms) =
            (Some(begin_ms), Some(gpu_ms), Some(gpu_ms));
        (record.compose_begin_ms, record.compose_ms) = (Some(self.gpu_free_ms), Some(0.0));
        record.warmup = script.is_warmup(step);
        record.slot = (step % u64::from(depth)) as u32;
        record.image = step
            .checked_rem(self.settings.images.into())
            .map(|image| image as u32);
        self.in_flight.push_back((record, self.gpu_free_ms));
    }

    fn wait_until_in_flight(&mut self, most: usize) {
        self.notice();
        while let Some(&(_, end_ms)) = self
            .in_flight
            .front()
            .filter(|_| self.in_flight.len() > most)
        {
            self.now_ms = end_ms;
            self.notice();
        }
    }

    /// Sleeps until `deadline`, which is asked again whenever the thread wakes.
    fn wait_until(&mut self, mut deadline: impl FnMut(&mut Schedule, f64) -> f64) {
        loop {
            self.notice();
            let deadline_ms = deadline(&mut self.schedule, self.now_ms);
            if deadline_ms <= self.now_ms {
                return;
            }
            self.now_ms = self
                .in_flight
                .front()
                .map_or(deadline_ms, |&(_, end_ms)| end_ms.min(deadline_ms));
        }
    }

    /// Tells the schedule of all that has happened by now.
    fn notice(&mut self) {
        while let Some((record, _)) = self
            .in_flight
            .front_mut()
            .filter(|(_, end_ms)| *end_ms <= self.now_ms)
        {
            record.done_ms = self.now_ms;
            let displayed_ms = record.displayed_ms.take();
            self.schedule.finished(record);
            record.displayed_ms = displayed_ms;
            self.undisplayed
                .extend(displayed_ms.map(|ms| (record.frame, ms)));
            self.stopped = self.stopped || (self.emit)(record).is_break();
            self.in_flight.pop_front();
        }
        while let Some((frame, ms)) = self
            .undisplayed
            .pop_front_if(|&mut (_, ms)| ms <= self.now_ms)
        {
            self.schedule.displayed(frame, ms);
        }
    }
}
