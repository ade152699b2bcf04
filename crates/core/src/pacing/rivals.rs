//! Re-implementations of other pacers' published rules, as baselines.
//!
//! They are simplified to one thread and one queue, and know nothing of a display.

use super::controller::{Controller, Execution, Plan, Submission};
use super::progress::Progress;
use super::queue_model::{GRAPHICS, QueueModel};
use super::{PacerKind, blend};
use crate::timing::{GpuInterval, MAX_IMAGES, Queue};
use std::collections::VecDeque;

/// The frames that both DXVK rules look back on.
const WINDOW: usize = 7;
const DXVK_MARGIN_MS: f64 = 1.0;
/// A CPU time of up to this many times the mean counts as usual.
const DXVK_USUAL_CPU: f64 = 1.3;
/// LatencyFleX 2's weight of a new cost, its gain, and the queue delay that it steers toward.
const LFX_SMOOTHING: f64 = 0.3;
const LFX_GAIN: f64 = 0.15;
const LFX_TARGET_MS: f64 = 2.0;
/// Mesa's weight of a new deviation, and the most that it allows for one.
const MESA_DEVIATION_WEIGHT: f64 = 1.0 / 8.0;
const MESA_MOST_DEVIATION_MS: f64 = 1.0;

#[derive(Clone, Copy)]
struct Cost {
    /// To the first submit.
    cpu_ms: f64,
    extra_lead_ms: f64,
    gpu_ms: f64,
}

pub struct Rival {
    kind: PacerKind,
    queue: QueueModel,
    /// Oldest first.
    costs: VecDeque<Cost>,
    /// How long the last finished frame waited for the GPU.
    queue_delay_ms: f64,
    /// Each rule decides once a frame.
    decided_ms: Option<f64>,
    last_start_ms: f64,
    progress: Option<Progress>,
    // LatencyFleX 2's state.
    mean: Option<Cost>,
    correction_ms: f64,
    corrections_in_flight_ms: VecDeque<f64>,
    // Mesa's state.
    smoothed_gpu_ms: f64,
    half_delay_ms: f64,
    deviation_ms: f64,
}

impl Rival {
    pub fn new(kind: PacerKind) -> Self {
        Self {
            kind,
            queue: QueueModel::new(),
            costs: VecDeque::with_capacity(WINDOW),
            queue_delay_ms: 0.0,
            decided_ms: None,
            mean: None,
            last_start_ms: 0.0,
            correction_ms: 0.0,
            corrections_in_flight_ms: VecDeque::with_capacity(MAX_IMAGES as usize + 1),
            progress: None,
            smoothed_gpu_ms: 0.0,
            half_delay_ms: 0.0,
            deviation_ms: 0.0,
        }
    }

    fn start_ms(&mut self, now_ms: f64) -> f64 {
        if self.kind == PacerKind::DxvkLowLatency && self.queue.on_graphics().is_empty() {
            return now_ms;
        }
        let start_ms = self.decided_ms.or_else(|| match self.kind {
            PacerKind::Dxvk => self.dxvk(),
            PacerKind::DxvkLowLatency => self.dxvk_low_latency(),
            PacerKind::LatencyFlex2 => self.latencyflex2(),
            PacerKind::MesaAntiLag => Some(self.mesa()),
            PacerKind::Inflight => None,
        });
        *self.decided_ms.insert(start_ms.unwrap_or(now_ms))
    }

    /// From the end of frame n - 2, with the largest 3-frame medians and a margin of 1 ms.
    fn dxvk(&self) -> Option<f64> {
        let estimate = |read: fn(&Cost) -> f64| {
            let median = |first: usize| {
                let [a, b, c] = [0, 1, 2].map(|offset| read(&self.costs[first + offset]));
                a.min(b).max(a.max(b).min(c))
            };
            (0..self.costs.len().saturating_sub(2))
                .map(median)
                .reduce(f64::max)
        };
        let (cpu_ms, gpu_ms) = (estimate(|cost| cost.cpu_ms)?, estimate(|cost| cost.gpu_ms)?);
        let before_last = self.queue.in_flight().checked_sub(1)?;
        let in_flight = self.ends_ms(0.0, gpu_ms).take(before_last).last();
        Some(in_flight.or(self.queue.last_end_ms())? + gpu_ms - cpu_ms - DXVK_MARGIN_MS)
    }

    /// When frame n - 1 has a CPU lead less than its running time left, with the costs of the latest
    /// frame whose CPU time was usual. The lead keeps each submit ahead of the GPU.
    fn dxvk_low_latency(&self) -> Option<f64> {
        let oldest = self.costs.iter().take(WINDOW - 1);
        let usual_ms = oldest.clone().map(|cost| cost.cpu_ms).sum::<f64>() / oldest.len() as f64;
        let cost = self
            .costs
            .iter()
            .rfind(|cost| cost.cpu_ms <= DXVK_USUAL_CPU * usual_ms)?;
        let running = self
            .progress
            .filter(|_| self.queue.on_graphics().len() == 1);
        let end_ms = (running.map(|own| own.at_ms + cost.gpu_ms - own.work_ms))
            .or(self.ends_ms(cost.extra_lead_ms, cost.gpu_ms).last())?;
        Some(end_ms - cost.cpu_ms - cost.extra_lead_ms)
    }

    /// When each frame in flight will leave the graphics queue, at these costs.
    fn ends_ms(&self, extra_lead_ms: f64, gpu_ms: f64) -> impl Iterator<Item = f64> {
        let end_ms =
            move |_, queue, begin_ms| begin_ms + if queue == GRAPHICS { gpu_ms } else { 0.0 };
        (self.queue.project(move |_| extra_lead_ms, end_ms)).map(|ends_ms| ends_ms[GRAPHICS])
    }

    /// One period after the last start, corrected toward a queue delay of 2 ms.
    fn latencyflex2(&mut self) -> Option<f64> {
        let mean = self.mean?;
        let in_flight_ms: f64 = self.corrections_in_flight_ms.iter().sum();
        self.correction_ms = LFX_GAIN * (self.queue_delay_ms - in_flight_ms - LFX_TARGET_MS);
        Some(self.last_start_ms + mean.cpu_ms.max(mean.gpu_ms) + self.correction_ms)
    }

    /// One smoothed GPU time and half the queue delay after the last start, less the deviation of those.
    fn mesa(&self) -> f64 {
        self.last_start_ms + self.smoothed_gpu_ms + self.half_delay_ms
            - self.deviation_ms.min(MESA_MOST_DEVIATION_MS)
    }

    fn learn(&mut self, cost: Cost, least_delay_ms: f64) {
        if self.costs.len() == WINDOW {
            self.costs.pop_front();
        }
        self.costs.push_back(cost);
        let mean = self.mean.get_or_insert(cost);
        blend(&mut mean.cpu_ms, cost.cpu_ms, LFX_SMOOTHING);
        blend(&mut mean.gpu_ms, cost.gpu_ms, LFX_SMOOTHING);
        let stray_ms = self.half_delay_ms + self.smoothed_gpu_ms - least_delay_ms - cost.gpu_ms;
        blend(
            &mut self.deviation_ms,
            stray_ms.abs(),
            MESA_DEVIATION_WEIGHT,
        );
        blend(&mut self.smoothed_gpu_ms, cost.gpu_ms, 0.5);
        self.half_delay_ms = least_delay_ms / 2.0;
    }
}

impl Controller for Rival {
    fn plan(&mut self, now_ms: f64, capped_ms: Option<f64>) -> Plan {
        Plan::unforecast(now_ms.max(self.start_ms(now_ms)), capped_ms)
    }

    fn submitted(&mut self, frame: &Submission) {
        (self.decided_ms, self.last_start_ms) = (None, frame.start_ms);
        self.corrections_in_flight_ms
            .push_back(std::mem::take(&mut self.correction_ms));
        self.queue.submitted(frame);
    }

    fn uses(&mut self, queue: Queue) {
        self.queue.uses(queue);
    }

    fn wants_progress(&self) -> bool {
        self.kind == PacerKind::DxvkLowLatency
            && self
                .costs
                .back()
                .is_some_and(|cost| cost.extra_lead_ms > 0.0)
    }

    fn progressed(&mut self, parts: &[GpuInterval]) {
        (self.progress, self.decided_ms) = (Progress::of(parts), None);
    }

    fn finished(&mut self, done: &Execution) {
        self.progress = None;
        self.queue
            .finished(done, self.costs.back().map(|cost| cost.gpu_ms));
        while let Some(passage) = self.queue.retire() {
            self.corrections_in_flight_ms.pop_front();
            let Some(stage) = passage.stages[GRAPHICS] else {
                continue;
            };
            self.queue_delay_ms = stage.span.begin_ms - passage.ready_ms;
            let cost = Cost {
                cpu_ms: passage.submission.cpu_ms,
                extra_lead_ms: passage.extra_lead_ms,
                gpu_ms: stage.work_ms,
            };
            self.learn(cost, passage.least_delay_ms.unwrap_or(self.queue_delay_ms));
        }
    }
}
