//! Re-implementations of other pacers' published rules, as baselines.
//!
//! They are simplified to one thread and one queue, and know nothing of a display.

use super::controller::{Controller, Execution, Plan, Submission};
use super::queue_model::QueueModel;
use super::{PacerKind, blend};
use crate::timing::MAX_IMAGES;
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
const MESA_TARGET_MS: f64 = 4.0;

#[derive(Clone, Copy)]
struct Cost {
    cpu_ms: f64,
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
    // LatencyFleX 2's state.
    mean: Option<Cost>,
    last_start_ms: f64,
    correction_ms: f64,
    corrections_in_flight_ms: VecDeque<f64>,
    // Mesa's state.
    base_ms: f64,
    adapt_ms: f64,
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
            base_ms: 0.0,
            adapt_ms: 0.0,
        }
    }

    fn start_ms(&mut self, now_ms: f64) -> f64 {
        if self.kind == PacerKind::DxvkLowLatency && self.queue.in_flight() == 0 {
            return now_ms;
        }
        let start_ms = self.decided_ms.or_else(|| match self.kind {
            PacerKind::Dxvk => self.dxvk(),
            PacerKind::DxvkLowLatency => self.dxvk_low_latency(),
            PacerKind::LatencyFlex2 => self.latencyflex2(),
            PacerKind::MesaAntiLag => Some(now_ms + self.mesa_sleep_ms()),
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
        let in_flight = self
            .queue
            .expected_ends_ms(|_| gpu_ms)
            .take(before_last)
            .last();
        Some(in_flight.or(self.queue.last_end_ms())? + gpu_ms - cpu_ms - DXVK_MARGIN_MS)
    }

    /// From the begin of frame n - 1, with the costs of the latest frame whose CPU time was usual.
    fn dxvk_low_latency(&self) -> Option<f64> {
        let oldest = self.costs.iter().take(WINDOW - 1);
        let usual_ms = oldest.clone().map(|cost| cost.cpu_ms).sum::<f64>() / oldest.len() as f64;
        let cost = self
            .costs
            .iter()
            .rfind(|cost| cost.cpu_ms <= DXVK_USUAL_CPU * usual_ms)?;
        Some(self.queue.expected_ends_ms(|_| cost.gpu_ms).last()? - cost.cpu_ms)
    }

    /// One period after the last start, corrected toward a queue delay of 2 ms.
    fn latencyflex2(&mut self) -> Option<f64> {
        let mean = self.mean?;
        let in_flight_ms: f64 = self.corrections_in_flight_ms.iter().sum();
        self.correction_ms = LFX_GAIN * (self.queue_delay_ms - in_flight_ms - LFX_TARGET_MS);
        Some(self.last_start_ms + mean.cpu_ms.max(mean.gpu_ms) + self.correction_ms)
    }

    /// Steers the queue delay toward 4 ms.
    fn mesa_sleep_ms(&mut self) -> f64 {
        let delay_ms = self.queue_delay_ms;
        if delay_ms < MESA_TARGET_MS / 2.0 && self.adapt_ms <= 0.0 {
            self.base_ms /= 2.0;
            return 0.0;
        }
        self.base_ms = (self.base_ms + (delay_ms - MESA_TARGET_MS) / 32.0).max(0.0);
        self.adapt_ms = (delay_ms - MESA_TARGET_MS) / 2.0 - self.adapt_ms / 4.0;
        self.base_ms + self.adapt_ms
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

    fn finished(&mut self, frame: &Execution) {
        self.corrections_in_flight_ms.pop_front();
        let Some(passage) = self.queue.finished(frame) else {
            return;
        };
        let cost = Cost {
            cpu_ms: passage.submission.cpu_ms,
            gpu_ms: passage.work_ms,
        };
        if self.costs.len() == WINDOW {
            self.costs.pop_front();
        }
        self.costs.push_back(cost);
        self.queue_delay_ms = passage.on_gpu.begin_ms - passage.ready_ms;
        let mean = self.mean.get_or_insert(cost);
        blend(&mut mean.cpu_ms, cost.cpu_ms, LFX_SMOOTHING);
        blend(&mut mean.gpu_ms, cost.gpu_ms, LFX_SMOOTHING);
    }
}
