//! One frame's times.

use super::inline_vec::InlineVec;
use super::{DisplayTimeSource, GpuInterval, LoopConfig, Phase, Queue, Refresh, Span};
use crate::pacing::Forecast;
use std::fmt;

/// Enough for a frame of eight submits. Beyond that intervals of one kind are joined, so the totals stay right.
const MAX_PHASES: usize = 28;
const MAX_GPU_INTERVALS: usize = 12;
/// The last places are kept for kinds of phase that a frame has not had yet.
const MAX_REPEATED_PHASES: usize = 23;

/// A frame's number. It rises by one with each frame and is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub u64);

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One frame's times: named intervals on the frame thread and on the GPU's queues, the present and
/// the display, all on one clock.
///
/// The frame's *scene* is all its GPU work but a [compose pass](GpuInterval::is_compose).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameRecord {
    /// The frame's number.
    pub frame: FrameId,
    /// Whether statistics leave the frame out.
    pub warmup: bool,
    /// How the loop was set up.
    pub config: LoopConfig,
    /// The ring slot that it used.
    pub slot: u32,
    /// The image that it was drawn to.
    pub image: Option<u32>,
    /// When its first phase began.
    pub begin_ms: f64,
    /// When the input that it shows was read.
    pub input_ms: f64,
    /// The instant that it was animated to.
    pub animation_ms: f64,
    /// Set by our pacer, once it has seen enough frames.
    pub forecast: Option<Forecast>,
    /// Set by our pacer: how much later this frame followed the last than it would have unpaced.
    /// It is negative where the loop catches up.
    pub pacing_loss_ms: Option<f64>,
    /// How far the GPU's instants may be off.
    pub clock_error_ms: Option<f64>,
    /// When the CPU saw that the GPU had finished.
    pub done_ms: f64,
    /// When the present call returned, on whichever thread.
    pub presented_ms: Option<f64>,
    /// When the image reached the display.
    pub displayed_ms: Option<f64>,
    /// Where display times came from, if they could be believed.
    pub display_time_source: Option<DisplayTimeSource>,
    /// The display's refresh, if presents waited for it.
    pub refresh: Option<Refresh>,
    phases: InlineVec<(Phase, f64), MAX_PHASES>,
    gpu: InlineVec<GpuInterval, MAX_GPU_INTERVALS>,
}

impl FrameRecord {
    /// A frame that begins at `begin_ms`, of which nothing else is known yet.
    pub fn new(frame: FrameId, config: LoopConfig, begin_ms: f64) -> Self {
        Self {
            frame,
            warmup: false,
            config,
            slot: 0,
            image: None,
            begin_ms,
            input_ms: begin_ms,
            animation_ms: begin_ms,
            forecast: None,
            pacing_loss_ms: None,
            clock_error_ms: None,
            done_ms: begin_ms,
            presented_ms: None,
            displayed_ms: None,
            display_time_source: None,
            refresh: config.refresh(),
            phases: InlineVec::new((Phase::Work, 0.0)),
            gpu: InlineVec::new(GpuInterval::new(Queue::Graphics, None, 0.0)),
        }
    }

    /// Names the time from the end of the phases so far until `now_ms`.
    pub fn end_phase(&mut self, phase: Phase, now_ms: f64) {
        self.add_phase(phase, (now_ms - self.end_ms()).max(0.0));
    }

    /// Appends a phase of this length.
    pub fn add_phase(&mut self, phase: Phase, ms: f64) {
        // Even with no length, these two say when the frame started and when it was submitted.
        if ms == 0.0 && !matches!(phase, Phase::Work | Phase::Submit) {
            return;
        }
        let continues = self.phases.last().is_some_and(|&(last, _)| last == phase);
        let alike = || self.phases.iter().rposition(|&(own, _)| own == phase);
        let joined = (continues || self.phases.len() >= MAX_REPEATED_PHASES).then(alike);
        match joined.flatten() {
            Some(index) => self.phases[index].1 += ms,
            None if self.phases.try_push((phase, ms)) => {}
            None => self.phases[MAX_PHASES - 1].1 += ms,
        }
    }

    /// Adds GPU work. Each queue's has to come in order.
    pub fn add_gpu(&mut self, interval: GpuInterval) {
        if self.gpu.try_push(interval) {
            return;
        }
        // The two shortest neighbours become one. The frame's first begin and its last end stay true.
        let gpu = &mut self.gpu;
        let can_join = |&index: &usize| {
            let [a, b] = [gpu[index], gpu[index + 1]];
            let is_last = gpu[index + 2..]
                .iter()
                .chain([&interval])
                .all(|own| (own.queue, own.is_compose) != (b.queue, b.is_compose));
            (a.queue, a.is_compose) == (b.queue, b.is_compose) && !is_last
        };
        let length_ms = |&index: &usize| gpu[index].ms + gpu[index + 1].ms;
        let pairs = (0..MAX_GPU_INTERVALS - 1).filter(can_join);
        let index = pairs
            .min_by(|a, b| length_ms(a).total_cmp(&length_ms(b)))
            .unwrap_or(0);
        gpu[index].ms += gpu[index + 1].ms;
        gpu.copy_within(index + 2.., index + 1);
        gpu[MAX_GPU_INTERVALS - 1] = interval;
    }

    /// Makes all its GPU times unknown.
    pub fn clear_gpu(&mut self) {
        self.gpu.clear();
    }

    /// Notes that input is read at `now_ms`. The frame is animated to when it should be seen, if
    /// that is known, and else to now.
    pub fn sample_input(&mut self, now_ms: f64) {
        self.input_ms = now_ms;
        self.animation_ms = self
            .forecast
            .and_then(|forecast| forecast.displayed_ms)
            .unwrap_or(now_ms);
    }

    /// Each phase in turn, with its length.
    pub fn phases(&self) -> &[(Phase, f64)] {
        &self.phases
    }

    /// Each phase in turn, with when it ran.
    pub fn phase_spans(&self) -> impl Iterator<Item = (Phase, Span)> {
        self.phases.iter().scan(0.0, |elapsed_ms, &(phase, ms)| {
            let begin_ms = self.begin_ms + *elapsed_ms;
            *elapsed_ms += ms;
            Some((phase, Span::new(begin_ms, begin_ms + ms)))
        })
    }

    /// Each span in which the frame thread was in `phase`.
    pub fn spans(&self, phase: Phase) -> impl Iterator<Item = Span> {
        (self.phase_spans()).filter_map(move |(own, span)| (own == phase).then_some(span))
    }

    /// All its time in `phase`.
    pub fn phase_ms(&self, phase: Phase) -> f64 {
        total_ms(&self.phases, phase)
    }

    /// Its time in `phase` before its first submit.
    pub fn before_submit_ms(&self, phase: Phase) -> f64 {
        total_ms(self.before(Phase::Submit), phase)
    }

    /// When CPU work began.
    pub fn start_ms(&self) -> f64 {
        self.end_of(self.before(Phase::Work))
    }

    /// The instant just before the first submit.
    pub fn submit_ms(&self) -> f64 {
        self.end_of(self.before(Phase::Submit))
    }

    /// When its last phase ended.
    pub fn end_ms(&self) -> f64 {
        self.end_of(&self.phases)
    }

    /// Its CPU work.
    pub fn cpu_ms(&self) -> f64 {
        self.phase_ms(Phase::Work)
    }

    fn before(&self, phase: Phase) -> &[(Phase, f64)] {
        let first = self.phases.iter().position(|&(own, _)| own == phase);
        &self.phases[..first.unwrap_or(self.phases.len())]
    }

    fn end_of(&self, phases: &[(Phase, f64)]) -> f64 {
        self.begin_ms + phases.iter().map(|&(_, ms)| ms).sum::<f64>()
    }

    /// All its GPU work. Intervals on different queues may overlap.
    pub fn gpu(&self) -> &[GpuInterval] {
        &self.gpu
    }

    /// Every span in which the GPU is known to have worked on the frame.
    pub fn gpu_spans(&self) -> impl Iterator<Item = Span> {
        self.gpu.iter().filter_map(GpuInterval::span)
    }

    /// The work of `queue`, in order.
    pub fn on(&self, queue: Queue) -> impl Iterator<Item = &GpuInterval> + Clone {
        self.gpu.iter().filter(move |own| own.queue == queue)
    }

    /// The scene's work on `queue` as one interval: its first begin, and the sum of its lengths.
    pub fn stage(&self, queue: Queue) -> Option<GpuInterval> {
        joined(self.on(queue).filter(|own| !own.is_compose))
    }

    /// The compose pass as one interval.
    pub fn compose(&self) -> Option<GpuInterval> {
        joined(self.gpu.iter().filter(|own| own.is_compose))
    }

    /// Whether the scene was spread over several queues.
    pub fn is_staged(&self) -> bool {
        self.gpu.iter().any(|own| own.queue != Queue::Graphics)
    }

    /// The GPU time of the scene, summed over its queues and without the gaps.
    pub fn gpu_ms(&self) -> Option<f64> {
        Some(joined(self.gpu.iter().filter(|own| !own.is_compose))?.ms)
    }

    /// The GPU time of the compose pass. It is 0 for a frame with GPU times and no such pass.
    pub fn compose_ms(&self) -> Option<f64> {
        (!self.gpu.is_empty()).then(|| self.compose().map_or(0.0, |compose| compose.ms))
    }

    /// From the scene's first GPU work to its last.
    pub fn scene(&self) -> Option<Span> {
        hull(self.gpu.iter().filter(|own| !own.is_compose))
    }

    /// From the first to the last work on `queue`, a compose pass included.
    pub fn span_on(&self, queue: Queue) -> Option<Span> {
        hull(self.on(queue))
    }

    /// When the GPU finished the scene.
    pub fn gpu_end_ms(&self) -> Option<f64> {
        Some(self.scene()?.end_ms)
    }

    /// When the graphics queue finished with the frame, a compose pass included.
    pub fn gpu_done_ms(&self) -> Option<f64> {
        Some(self.span_on(Queue::Graphics)?.end_ms)
    }

    /// From the start of CPU work to the end of the scene.
    pub fn latency_ms(&self) -> Option<f64> {
        Some(self.gpu_end_ms()? - self.start_ms())
    }

    /// From the input sample to the end of the scene.
    pub fn input_latency_ms(&self) -> Option<f64> {
        Some(self.gpu_end_ms()? - self.input_ms)
    }

    /// From the input sample to the display.
    pub fn display_latency_ms(&self) -> Option<f64> {
        Some(self.displayed_ms? - self.input_ms)
    }

    /// The part of the latency in which nobody worked on the frame.
    pub fn queued_ms(&self) -> Option<f64> {
        Some(self.latency_ms()? - self.before_submit_ms(Phase::Work) - self.gpu_ms()?)
    }
}

fn total_ms(phases: &[(Phase, f64)], phase: Phase) -> f64 {
    let own = phases.iter().filter(|&&(own, _)| own == phase);
    own.fold(0.0, |total_ms, &(_, ms)| total_ms + ms)
}

fn joined<'a>(intervals: impl Iterator<Item = &'a GpuInterval>) -> Option<GpuInterval> {
    intervals.copied().reduce(|all, next| GpuInterval {
        ms: all.ms + next.ms,
        ..all
    })
}

/// `None` unless there are intervals and all have a known begin.
fn hull<'a>(mut intervals: impl Iterator<Item = &'a GpuInterval>) -> Option<Span> {
    let first = intervals.next()?.span()?;
    intervals.try_fold(first, |all, next| Some(all.hull(next.span()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_may_acquire_first_and_submit_many_times() {
        let mut record = FrameRecord::new(FrameId(0), LoopConfig::default(), 100.0);
        record.end_phase(Phase::Work, 101.0);
        record.end_phase(Phase::AcquireWait, 110.0);
        for _ in 0..40 {
            record.add_phase(Phase::Work, 1.0);
            record.add_phase(Phase::Submit, 0.5);
            record.add_gpu(GpuInterval::new(
                Queue::Graphics,
                Some(record.end_ms()),
                0.25,
            ));
        }
        assert_eq!(
            (record.start_ms(), record.submit_ms(), record.end_ms()),
            (100.0, 111.0, 170.0)
        );
        assert_eq!((record.cpu_ms(), record.gpu_ms()), (41.0, Some(10.0)));
        assert_eq!(record.before_submit_ms(Phase::Work), 2.0);
        assert_eq!(record.scene(), Some(Span::new(111.5, 170.25)));
        record.add_phase(Phase::PresentWait, 3.0);
        assert_eq!(record.phase_ms(Phase::PresentWait), 3.0);
    }
}
