//! Our pacer: start each frame so that it is ready just as the GPU, or the display, needs it.

use super::account::Account;
use super::blend;
use super::budget::{Budget, LEAST_RETURN};
use super::controller::{Aim, Controller, Execution, Forecast, Plan, Submission};
use super::display::DisplayTiming;
use super::pipeline::{Need, Pipeline, hypot};
use super::queue_model::GRAPHICS;
use super::refresh::Refresh;
use super::under_refresh::UnderRefresh;
use crate::timing::{FrameId, FrameRecord, GpuInterval, LoopConfig, Phase, Queue};

/// With a late latch, the part of the budget for the start. The latch, which decides how old
/// the input is, gets the rest.
const START_PART_WHEN_LATCHING: f64 = 0.25;
/// Under a display whose refreshes cannot be aimed at, the part of the budget by which frames are slower than it.
const UNDER_REFRESH_PART: f64 = 0.8;
/// Queues that work at once slow each other down. Pacing changes by how much, and the account cannot
/// see that, so with several queues a loss counts this many times.
const SEVERAL_QUEUES_CAUTION: f64 = 2.0;
/// A margin for what no history shows: a late wake-up, a slow submit.
const LEAST_NOISE_MS: f64 = 0.001;
/// The weight of one frame in the means that decide what frames are aimed at.
const MEAN_WEIGHT: f64 = 1.0 / 16.0;
const NOISE_WEIGHT: f64 = 1.0 / 128.0;
/// How many later frames a start leaves time for.
const LOOK_AHEAD: usize = 2;

enum Display {
    None,
    Timed(Refresh),
    Untimed(UnderRefresh),
}

pub struct JustInTime {
    config: LoopConfig,
    share: f64,
    pipeline: Pipeline,
    account: Account,
    budget: Budget,
    display: Display,
    /// The means of the frame thread's own time and of the busiest queue's.
    mean_cpu_ms: f64,
    mean_gpu_ms: f64,
    /// The mean of the frame thread's time from a first submit to the next frame's start.
    tail_ms: f64,
    /// The mean error of the guesses that starts have gone by. Marks make it smaller.
    start_noise_ms: f64,
    planned: Planned,
    /// When the frame would have started unpaced, as the first plan for it saw that.
    unpaced_ms: Option<f64>,
}

/// What the last plan went by.
#[derive(Clone, Copy)]
struct Planned {
    aim: Aim,
    noise_ms: Option<f64>,
    /// The latest first submit that leaves the later frames time.
    latest_submit_ms: f64,
}

impl JustInTime {
    pub fn new(config: &LoopConfig) -> Self {
        let share = config.pacing.budget_percent / 100.0;
        Self {
            config: *config,
            share,
            pipeline: Pipeline::new(),
            account: Account::new(config),
            budget: Budget::new(share),
            display: Display::None,
            mean_cpu_ms: 0.0,
            mean_gpu_ms: 0.0,
            tail_ms: 0.0,
            start_noise_ms: 0.0,
            planned: Planned {
                aim: Aim::Gpu,
                noise_ms: None,
                latest_submit_ms: f64::INFINITY,
            },
            unpaced_ms: None,
        }
    }

    /// The frame time without a display or a cap.
    fn period_ms(&self) -> f64 {
        match self.config.depth {
            1 => self.mean_cpu_ms + self.mean_gpu_ms,
            _ => self.mean_cpu_ms.max(self.mean_gpu_ms),
        }
    }

    fn caution(&self) -> f64 {
        match self.pipeline.has_several_queues() {
            true => SEVERAL_QUEUES_CAUTION,
            false => 1.0,
        }
    }

    /// Starting later saves latency while the GPU is still busy, and costs time once it is not. These
    /// are the odds of the second at which the trade stops being worth it.
    fn most_odds(&self) -> f64 {
        let latency_ms = self.mean_cpu_ms + self.mean_gpu_ms;
        self.period_ms() / (LEAST_RETURN * latency_ms).max(f64::MIN_POSITIVE)
    }

    /// The latest first submit of the next frame with which the frames after it can still be handed over
    /// in time. That is `due_ms(ahead)` for the one that comes `ahead` frames later.
    fn latest_submit_ms(&self, due_ms: impl Fn(usize) -> f64) -> f64 {
        let mut cpu_ms = 0.0;
        let later = (1..=LOOK_AHEAD).map(|ahead| {
            cpu_ms += self.tail_ms + self.pipeline.cpu_ms(ahead);
            due_ms(ahead) - self.pipeline.extra_lead_ms(ahead) - cpu_ms
        });
        later.fold(f64::INFINITY, f64::min)
    }

    /// The latest handover that keeps the GPU busy, at `risk` mean errors, and the error that it goes by.
    fn handover(&self, now_ms: f64, risk: f64, cpu_noise_ms: f64) -> Option<Need> {
        let needs = self
            .pipeline
            .needs(now_ms)?
            .into_iter()
            .flatten()
            .map(|need| {
                let noise_ms = hypot(need.noise_ms, cpu_noise_ms).max(LEAST_NOISE_MS);
                Need {
                    at_ms: need.at_ms + risk * noise_ms,
                    noise_ms,
                }
            });
        needs.max_by(|a, b| a.at_ms.total_cmp(&b.at_ms))
    }

    /// The start for the GPU's sake.
    fn start_for_gpu(&mut self, now_ms: f64) -> Option<f64> {
        let part = if self.config.pacing.late_latch {
            START_PART_WHEN_LATCHING
        } else {
            1.0
        };
        let risk = self
            .budget
            .risk(part / self.caution(), self.start_noise_ms, self.most_odds());
        let need = self.handover(now_ms, risk, self.pipeline.cpu_noise_ms())?;
        let pipeline = &self.pipeline;
        let due_ms =
            |ahead| need.at_ms + (0..ahead).map(|nth| pipeline.busiest_ms(nth)).sum::<f64>();
        self.planned.latest_submit_ms = self.latest_submit_ms(due_ms);
        self.planned.noise_ms = Some(need.noise_ms);
        let submit_ms = (need.at_ms - pipeline.extra_lead_ms(0)).min(self.planned.latest_submit_ms);
        Some(submit_ms - pipeline.cpu_ms(0))
    }

    /// The start for a refresh, and that refresh. `None` unless frames can be aimed at one.
    fn start_for_refresh(&mut self, now_ms: f64) -> Option<(f64, f64)> {
        let (period_ms, pipeline) = (self.period_ms(), &self.pipeline);
        let Display::Timed(refresh) = &mut self.display else {
            return None;
        };
        // Frames that cannot keep up with the display do not queue for it either.
        if !refresh.is_kept_up_with(period_ms) {
            return None;
        }
        let cost_ms = pipeline.cpu_ms(0) + pipeline.extra_lead_ms(0) + pipeline.gpu_ms(0);
        let noise_ms = hypot(pipeline.cpu_noise_ms(), pipeline.gpu_noise_ms());
        let target = refresh.aim(now_ms, pipeline.ends_ms(), cost_ms, noise_ms)?;
        // With one frame in flight, the GPU also waits for each frame's CPU work.
        let gap_ms = |nth| match self.config.depth {
            1 => self.tail_ms + pipeline.cpu_ms(nth) + pipeline.extra_lead_ms(nth),
            _ => 0.0,
        };
        // A frame's GPU work may have to begin early for the sake of a longer one after it.
        let handover_ms = |ahead: usize| {
            let mut work_ms = pipeline.gpu_ms(ahead) - pipeline.busiest_ms(ahead) - gap_ms(ahead);
            let later = (ahead..=LOOK_AHEAD).map(|nth| {
                work_ms += gap_ms(nth) + pipeline.busiest_ms(nth);
                target.ready_ms + nth as f64 * target.cadence_ms - work_ms
            });
            later.fold(f64::INFINITY, f64::min)
        };
        let for_next_gpu_ms =
            handover_ms(1) - gap_ms(1) - pipeline.busiest_ms(0) - pipeline.extra_lead_ms(0);
        self.planned.latest_submit_ms = self.latest_submit_ms(handover_ms).min(for_next_gpu_ms);
        let submit_ms =
            (handover_ms(0) - pipeline.extra_lead_ms(0)).min(self.planned.latest_submit_ms);
        Some((submit_ms - pipeline.cpu_ms(0), target.refresh_ms))
    }

    /// Pulls a deadline back toward where it would be unpaced, as far as the budget demands.
    fn afford(&self, unpaced_ms: f64, deadline_ms: f64) -> f64 {
        unpaced_ms + self.budget.affordable() * (deadline_ms - unpaced_ms)
    }
}

impl Controller for JustInTime {
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan {
        self.planned = Planned {
            aim: Aim::Gpu,
            noise_ms: None,
            latest_submit_ms: f64::INFINITY,
        };
        let unpaced_ms = *self
            .unpaced_ms
            .get_or_insert(now_ms.max(capped_ms.unwrap_or(now_ms)));
        if !self.pipeline.has_learnt() {
            return Plan::unforecast(now_ms, capped_ms);
        }
        let for_refresh = self.start_for_refresh(now_ms);
        let deadline_ms = if let Some((start_ms, _)) = for_refresh {
            // The margin is then the only risk taken, so that it alone decides the misses.
            self.planned.aim = Aim::Refresh;
            // Under a cap that may be sooner than unpaced, which adds latency.
            if self.budget.has_gained() {
                start_ms
            } else {
                start_ms.max(unpaced_ms)
            }
        } else {
            let mut deadline_ms = unpaced_ms.max(self.start_for_gpu(now_ms).unwrap_or(unpaced_ms));
            if let Display::Untimed(under) = &self.display
                && under.is_kept_up_with(self.period_ms())
            {
                self.planned.aim = Aim::UnderRefresh;
                deadline_ms = deadline_ms.max(under.due_ms().unwrap_or(deadline_ms));
            }
            deadline_ms
        };
        let start_ms = now_ms.max(self.afford(unpaced_ms, deadline_ms));

        let pipeline = &self.pipeline;
        let alone_ms =
            start_ms + pipeline.cpu_ms(0) + pipeline.extra_lead_ms(0) + pipeline.gpu_ms(0);
        let behind_ms = pipeline
            .ends_ms()
            .last()
            .map(|end_ms| end_ms + pipeline.busiest_ms(0));
        Plan {
            start_ms,
            forecast: Some(Forecast {
                aim: self.planned.aim,
                gpu_done_ms: alone_ms.max(behind_ms.unwrap_or(alone_ms)),
                displayed_ms: for_refresh.map(|(_, refresh_ms)| refresh_ms),
                spent: self.budget.spent(),
            }),
        }
    }

    fn latch_ms(&self, recorded_ms: f64, now_ms: f64) -> f64 {
        let pipeline = &self.pipeline;
        let noise_ms = pipeline.gpu_noise_ms().max(LEAST_NOISE_MS);
        let handover_ms = match (&self.display, self.planned.aim) {
            (Display::Timed(refresh), Aim::Refresh) => refresh
                .ready_ms(noise_ms)
                .map(|ready_ms| ready_ms - pipeline.gpu_ms(0)),
            _ if pipeline.has_learnt() => {
                // A GPU that finishes early ends this wait, so however early, it idles only for a wake-up.
                let launch_ms = pipeline.queues.overheads[GRAPHICS].launch_ms;
                let at_risk_ms = noise_ms.min(2.0 * launch_ms).max(LEAST_NOISE_MS);
                let most_odds = self.most_odds() * noise_ms / at_risk_ms;
                let risk = self
                    .budget
                    .risk(1.0 - START_PART_WHEN_LATCHING, at_risk_ms, most_odds);
                self.handover(now_ms, risk, 0.0).map(|need| need.at_ms)
            }
            _ => None,
        };
        handover_ms.map_or(recorded_ms, |handover_ms| {
            let latch_ms =
                (handover_ms - pipeline.extra_lead_ms(0)).min(self.planned.latest_submit_ms);
            self.afford(recorded_ms, latch_ms.max(recorded_ms))
        })
    }

    fn submitted(&mut self, frame: &Submission) {
        let Planned { aim, noise_ms, .. } = self.planned;
        let unpaced_ms = self.unpaced_ms.take().unwrap_or(frame.pace_wait.end_ms);
        self.account
            .waited((frame.pace_wait.end_ms - unpaced_ms).abs() + frame.latch_wait_ms);
        if let Some(noise_ms) = noise_ms {
            let weight = if self.start_noise_ms == 0.0 {
                1.0
            } else {
                NOISE_WEIGHT
            };
            blend(&mut self.start_noise_ms, noise_ms, weight);
        }
        self.pipeline.submitted(frame);
        match &mut self.display {
            Display::None => {}
            Display::Timed(refresh) => refresh.submitted(frame.frame, aim == Aim::Refresh),
            Display::Untimed(under) => under.pass(frame.pace_wait),
        }
    }

    fn uses(&mut self, queue: Queue) {
        self.pipeline.queues.uses(queue);
    }

    fn progressed(&mut self, parts: &[GpuInterval]) {
        self.pipeline.progressed(parts);
    }

    fn wants_progress(&self) -> bool {
        self.pipeline.has_marks()
    }

    fn finished(&mut self, done: &Execution) {
        self.pipeline.finished(done);
        while let Some(passage) = self.pipeline.retire() {
            if let (Display::Timed(refresh), Some(stage)) =
                (&mut self.display, passage.stages[GRAPHICS])
            {
                refresh.finished(passage.submission.frame, stage.span.end_ms);
            }
            let work_ms = passage.stages.iter().flatten().map(|stage| stage.work_ms);
            let weight = if self.pipeline.has_learnt() {
                MEAN_WEIGHT
            } else {
                0.5
            };
            blend(&mut self.mean_gpu_ms, work_ms.fold(0.0, f64::max), weight);
            blend(
                &mut self.mean_cpu_ms,
                passage.submission.cpu_ms + self.tail_ms,
                weight,
            );
            self.account.finished(passage);
        }
    }

    fn recorded(&mut self, record: &FrameRecord, blocked_ms: f64) -> Option<f64> {
        let own = record.phases().iter().filter(|(phase, _)| !phase.is_wait());
        let tail_ms = own.map(|&(_, ms)| ms).sum::<f64>() - record.before_submit_ms(Phase::Work);
        blend(&mut self.tail_ms, tail_ms, MEAN_WEIGHT);
        let lead_ms = match &mut self.display {
            Display::None => 0.0,
            Display::Timed(refresh) => refresh.lead_ms(),
            Display::Untimed(under) => {
                under.blocked(blocked_ms);
                0.0
            }
        };
        let overheads = &self.pipeline.queues.overheads;
        let entry = self.account.enter(record, overheads, lead_ms)?;
        self.budget.book(&entry, self.caution());
        Some(entry.lost_ms)
    }

    fn set_display(&mut self, timing: Option<DisplayTiming>) {
        use DisplayTiming::{Grid, Untimed, Variable};
        self.account.set_display(timing);
        match (timing, &mut self.display) {
            (Some(Grid(period_ms)), Display::Timed(refresh)) => refresh.period_ms = period_ms,
            (Some(Variable(ms) | Untimed(ms)), Display::Untimed(under)) => under.set_period(ms),
            (Some(Grid(period_ms)), display) => {
                *display = Display::Timed(Refresh::new(
                    period_ms,
                    self.config.pacing.fps_cap,
                    self.share,
                ));
            }
            (Some(Variable(ms) | Untimed(ms)), display) => {
                let share = UNDER_REFRESH_PART * self.share;
                *display = Display::Untimed(UnderRefresh::new(ms, share, self.config.images));
            }
            (None, display) => *display = Display::None,
        }
    }

    fn displayed(&mut self, frame: FrameId, displayed_ms: f64) {
        if let Display::Timed(refresh) = &mut self.display
            && refresh.displayed(frame, displayed_ms)
        {
            // The account took it for the compositor's doing, but it came of probing the lead.
            self.account.charge(refresh.period_ms);
        }
    }
}
