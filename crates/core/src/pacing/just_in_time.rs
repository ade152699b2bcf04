//! Our pacer: start each frame so that it is ready just as the GPU, or the display, needs it.

use super::budget::Budget;
use super::controller::{Aim, Controller, Execution, Forecast, Plan, Submission};
use super::display::DisplayTiming;
use super::forecaster::Forecaster;
use super::queue_model::QueueModel;
use super::refresh::Refresh;
use super::under_refresh::UnderRefresh;
use crate::timing::{FrameId, LoopConfig};
use std::collections::VecDeque;

/// Frames run unpaced until this many have finished. They show what a busy queue's gaps are.
const FRAMES_TO_LEARN: u64 = 8;
/// With a late latch, the part of the budget for the start. The latch, which decides how old
/// the input is, gets the rest.
const START_PART_WHEN_LATCHING: f64 = 0.25;

enum Display {
    None,
    Timed(Refresh),
    Untimed(UnderRefresh),
}

pub struct JustInTime {
    cpu: Forecaster,
    gpu: Forecaster,
    queue: QueueModel,
    budget: Budget,
    share: f64,
    display: Display,
    fps_cap: Option<f64>,
    images: u32,
    late_latch: bool,
    serial: bool,
    /// The start that the last plan would have had without regard to the GPU, and what it aimed at.
    planned: (f64, Aim),
    /// How long each frame in flight waited on the GPU's account, and the most that it can lag.
    waits_ms: VecDeque<(f64, f64)>,
    /// When the frames that last held the slots left the GPU, oldest first.
    slots_free_ms: VecDeque<f64>,
    /// How far the CPU is behind where it would be unpaced.
    lag_ms: f64,
}

impl JustInTime {
    pub fn new(config: &LoopConfig) -> Self {
        let pacing = config.pacing;
        let share = pacing.budget_percent / 100.0;
        Self {
            cpu: Forecaster::new(),
            gpu: Forecaster::new(),
            queue: QueueModel::new(),
            budget: Budget::new(share),
            share,
            display: Display::None,
            fps_cap: pacing.fps_cap,
            images: config.images,
            late_latch: pacing.late_latch,
            serial: config.depth == 1,
            planned: (0.0, Aim::Gpu),
            waits_ms: VecDeque::with_capacity(config.depth as usize + 1),
            slots_free_ms: vec![f64::NEG_INFINITY; config.depth as usize].into(),
            lag_ms: 0.0,
        }
    }

    fn has_learnt(&self) -> bool {
        self.gpu.seen() >= FRAMES_TO_LEARN && self.queue.last_end_ms().is_some()
    }

    /// When the GPU can take another frame, if any is in flight.
    fn gpu_free(&self) -> Option<f64> {
        let end_ms = self
            .queue
            .expected_ends_ms(|index| self.gpu.predict(index))
            .last()?;
        Some(self.queue.free_after(end_ms))
    }

    /// Pulls a deadline back toward where it would be unpaced, as far as the budget demands.
    fn afford(&self, unpaced_ms: f64, deadline_ms: f64) -> f64 {
        unpaced_ms + self.budget.affordable() * (deadline_ms - unpaced_ms).max(0.0)
    }
}

impl Controller for JustInTime {
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan {
        let mut floor_ms = capped_ms.unwrap_or(f64::NEG_INFINITY);
        self.planned = (floor_ms, Aim::Gpu);
        if !self.has_learnt() {
            return Plan::unforecast(now_ms, capped_ms);
        }
        let (cpu_ms, gpu_ms) = (
            self.cpu.predict(0) + self.queue.launch_ms(),
            self.gpu.predict(self.queue.in_flight()),
        );
        let noise_ms = self.cpu.noise().hypot(self.gpu.noise());
        let period_ms = if self.serial {
            cpu_ms + gpu_ms
        } else {
            cpu_ms.max(gpu_ms)
        };

        let (mut aim, mut spent, mut displayed_ms) = (Aim::Gpu, self.budget.spent(), None);
        match &mut self.display {
            // Frames that cannot keep up with the display do not queue for it either.
            Display::Timed(refresh) if refresh.is_kept_up_with(period_ms) => {
                let ready_ms = self.queue.expected_ends_ms(|index| self.gpu.predict(index));
                if let Some(target) = refresh.aim(now_ms, ready_ms, cpu_ms + gpu_ms, noise_ms) {
                    (aim, spent, displayed_ms) =
                        (Aim::Refresh, refresh.spent(), Some(target.refresh_ms));
                    floor_ms = target.start_ms;
                }
            }
            Display::Untimed(under) if under.is_kept_up_with(period_ms) => {
                (aim, spent) = (Aim::UnderRefresh, self.share);
                floor_ms = floor_ms.max(under.due_ms().unwrap_or(floor_ms));
            }
            _ => {}
        }
        self.planned = (floor_ms, aim);

        let part = if self.late_latch {
            START_PART_WHEN_LATCHING
        } else {
            1.0
        };
        let free = self.gpu_free();
        let slot_free_ms = self
            .slots_free_ms
            .front()
            .copied()
            .filter(|ms| ms.is_finite())
            .unwrap_or(now_ms);
        // Under a refresh aim the margin is the only risk taken, so that it alone decides the misses.
        let for_gpu = free.filter(|_| aim != Aim::Refresh).map(|free_ms| {
            self.afford(
                slot_free_ms,
                free_ms - cpu_ms + self.budget.offset_ms(part, noise_ms),
            )
        });
        let start_ms = now_ms.max(floor_ms).max(for_gpu.unwrap_or(now_ms));
        let gpu_done_ms = (start_ms + cpu_ms).max(free.unwrap_or(now_ms)) + gpu_ms;
        Plan {
            start_ms,
            forecast: Some(Forecast {
                aim,
                gpu_done_ms,
                displayed_ms,
                spent,
            }),
        }
    }

    fn latch_ms(&self, recorded_ms: f64) -> f64 {
        let (launch_ms, noise_ms) = (self.queue.launch_ms(), self.gpu.noise());
        let latch_ms =
            if let (Display::Timed(refresh), Aim::Refresh) = (&self.display, self.planned.1) {
                refresh.latest_ms(
                    launch_ms + self.gpu.predict(self.queue.in_flight()),
                    noise_ms,
                )
            } else {
                // A GPU that finishes early ends this wait, so however early, it idles only for a wake-up.
                let at_risk_ms = noise_ms.min(2.0 * launch_ms).max(1e-6);
                let offset_ms = self
                    .budget
                    .offset_ms(1.0 - START_PART_WHEN_LATCHING, at_risk_ms)
                    * noise_ms
                    / at_risk_ms;
                let free = self.gpu_free().filter(|_| self.has_learnt());
                free.map(|free_ms| self.afford(recorded_ms, free_ms - launch_ms + offset_ms))
            };
        latch_ms.map_or(recorded_ms, |latch_ms| latch_ms.max(recorded_ms))
    }

    fn submitted(&mut self, frame: &Submission) {
        let (pace, (floor_ms, aim)) = (frame.pace_wait, self.planned);
        // Idle time is no loss while the display sets the rate.
        let own_ms = match aim {
            Aim::Gpu => (pace.end_ms - pace.begin_ms.max(floor_ms)).max(0.0) + frame.latch_wait_ms,
            _ => 0.0,
        };
        // Unpaced, it could not have started before its slot was free.
        let since_free_ms = pace.end_ms - self.slots_free_ms.pop_front().unwrap_or(pace.begin_ms);
        self.waits_ms
            .push_back((own_ms, since_free_ms + frame.latch_wait_ms));
        self.cpu.observe(frame.cpu_ms);
        self.queue.submitted(frame);
        match &mut self.display {
            Display::None => {}
            Display::Timed(refresh) => refresh.submitted(frame.frame, aim == Aim::Refresh),
            Display::Untimed(under) => under.pass(pace),
        }
    }

    fn finished(&mut self, frame: &Execution) {
        let passage = self.queue.finished(frame);
        let end_ms = passage
            .as_ref()
            .map_or(frame.done_ms, |passage| passage.on_gpu.end_ms);
        self.slots_free_ms.push_back(end_ms);
        if let Display::Timed(refresh) = &mut self.display {
            refresh.finished(frame.frame, end_ms);
        }
        let Some(((own_ms, most_lag_ms), passage)) = self.waits_ms.pop_front().zip(passage) else {
            return;
        };
        self.gpu.observe(passage.work_ms);
        // Unpaced, the frame would have been ready `lag_ms` sooner, so only that much of the idle
        // time is ours. A lag carries over until a wait for a slot or an idle GPU absorbs it.
        self.lag_ms = (self.lag_ms + own_ms).min(most_lag_ms).max(0.0);
        let caused_ms = passage.idle_ms.min(self.lag_ms);
        self.lag_ms -= caused_ms;
        self.budget.book(passage.period_ms, caused_ms);
    }

    fn set_display(&mut self, timing: Option<DisplayTiming>) {
        use DisplayTiming::{Grid, Untimed, Variable};
        match (timing, &mut self.display) {
            (Some(Grid(period_ms)), Display::Timed(refresh)) => refresh.period_ms = period_ms,
            (Some(Variable(ms) | Untimed(ms)), Display::Untimed(under)) => under.set_period(ms),
            (Some(Grid(period_ms)), display) => {
                *display = Display::Timed(Refresh::new(period_ms, self.fps_cap, self.share));
            }
            (Some(Variable(ms) | Untimed(ms)), display) => {
                *display = Display::Untimed(UnderRefresh::new(ms, self.share, self.images));
            }
            (None, display) => *display = Display::None,
        }
    }

    fn blocked(&mut self, ms: f64) {
        if let Display::Untimed(under) = &mut self.display {
            under.blocked(ms);
        }
    }

    fn set_lead(&mut self, ms: f64) {
        self.queue.lead_ms = ms;
    }

    fn displayed(&mut self, frame: FrameId, displayed_ms: f64) {
        if let Display::Timed(refresh) = &mut self.display {
            refresh.displayed(frame, displayed_ms);
        }
    }
}
