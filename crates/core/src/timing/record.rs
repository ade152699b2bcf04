//! Everything that is known about one frame.

use super::{Phase, Queue, Settings, Stage};
use std::fmt;

/// A frame's number. It rises by one with each frame and is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub u64);

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// When it began.
    pub begin_ms: f64,
    /// When it ended.
    pub end_ms: f64,
}

impl Span {
    /// The span from `begin_ms` to `end_ms`.
    pub fn new(begin_ms: f64, end_ms: f64) -> Self {
        Self { begin_ms, end_ms }
    }

    /// Its length.
    pub fn ms(self) -> f64 {
        self.end_ms - self.begin_ms
    }

    /// The time that lies in both spans, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let both = Self::new(
            self.begin_ms.max(other.begin_ms),
            self.end_ms.min(other.end_ms),
        );
        (both.ms() > 0.0).then_some(both)
    }
}

/// What a pacer times a frame against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The moment that the GPU runs out of work.
    Gpu,
    /// A refresh, known from display times.
    Refresh,
    /// A rate just under the display's, because there are no display times.
    UnderRefresh,
}

impl Aim {
    /// Every aim.
    pub const ALL: [Self; 3] = [Self::Gpu, Self::Refresh, Self::UnderRefresh];

    /// The name in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Refresh => "refresh",
            Self::UnderRefresh => "under-refresh",
        }
    }
}

/// What the pacer expected of a frame when it let it start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// What it timed the frame against.
    pub aim: Aim,
    /// When the GPU would finish with the frame, compose pass included.
    pub gpu_done_ms: f64,
    /// When the frame would reach the display.
    pub displayed_ms: Option<f64>,
    /// The share of the GPU's time, or of refreshes, that pacing has cost of late.
    pub spent: f64,
}

/// One frame's settings and times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameRecord {
    /// The frame's number.
    pub frame: FrameId,
    /// Whether statistics leave the frame out.
    pub warmup: bool,
    /// The settings that were in force.
    pub settings: Settings,
    /// The ring slot that it used.
    pub slot: u32,
    /// The image that it was composed into.
    pub image: Option<u32>,
    /// When its first phase began.
    pub begin_ms: f64,
    /// The length of each [`Phase`], in their order.
    pub phases_ms: [f64; Phase::ALL.len()],
    /// When the input that reached its uniform buffer was sampled.
    pub input_ms: f64,
    /// The instant that it was animated to.
    pub animation_ms: f64,
    /// Set by our pacer, once it has seen enough frames.
    pub forecast: Option<Forecast>,
    /// When the GPU began the scene. Needs calibrated timestamps.
    pub gpu_begin_ms: Option<f64>,
    /// The GPU time of the scene, added load included.
    pub gpu_ms: Option<f64>,
    /// The part of `gpu_ms` that the added load took.
    pub gpu_load_ms: Option<f64>,
    /// The part of `gpu_ms` that the workload's steps took.
    pub gpu_step_ms: Option<f64>,
    /// The scene's work on each [`Queue`], in their order. All are `None` if it ran on the graphics
    /// queue alone. See [`Self::set_stages`].
    pub stages: [Option<Stage>; Queue::ALL.len()],
    /// When the GPU began the compose pass.
    pub compose_begin_ms: Option<f64>,
    /// The GPU time of the compose pass.
    pub compose_ms: Option<f64>,
    /// How far the GPU's instants may be off.
    pub clock_error_ms: Option<f64>,
    /// When the CPU saw that the GPU had finished.
    pub done_ms: f64,
    /// When the present call returned.
    pub presented_ms: Option<f64>,
    /// When the image reached the display.
    pub displayed_ms: Option<f64>,
    /// The frame thread's time in the overlay's code, spread over `Work` and `Compose`.
    pub overlay_cpu_ms: f64,
    /// Whether the GPU read another frame's uniforms.
    pub stale_uniform: bool,
}

impl FrameRecord {
    /// A frame that begins at `begin_ms`, of which nothing else is known yet.
    pub fn new(frame: FrameId, settings: Settings, begin_ms: f64) -> Self {
        Self {
            frame,
            warmup: false,
            settings,
            slot: 0,
            image: None,
            begin_ms,
            phases_ms: Default::default(),
            input_ms: begin_ms,
            animation_ms: begin_ms,
            forecast: None,
            gpu_begin_ms: None,
            gpu_ms: None,
            gpu_load_ms: None,
            gpu_step_ms: None,
            stages: Default::default(),
            compose_begin_ms: None,
            compose_ms: None,
            clock_error_ms: None,
            done_ms: begin_ms,
            presented_ms: None,
            displayed_ms: None,
            overlay_cpu_ms: 0.0,
            stale_uniform: false,
        }
    }

    /// Ends `phase` at `now_ms`. It began where the earlier phases end.
    pub fn end_phase(&mut self, phase: Phase, now_ms: f64) {
        self.phases_ms[phase as usize] = (now_ms - self.span(phase).begin_ms).max(0.0);
    }

    /// Notes that input is sampled at `now_ms`. The frame is animated to when it should be seen, if
    /// that is known, and else to now.
    pub fn sample_input(&mut self, now_ms: f64) {
        self.input_ms = now_ms;
        self.animation_ms = self
            .forecast
            .and_then(|forecast| forecast.displayed_ms)
            .unwrap_or(now_ms);
    }

    /// The length of `phase`.
    pub fn phase_ms(&self, phase: Phase) -> f64 {
        self.phases_ms[phase as usize]
    }

    /// When `phase` ran.
    pub fn span(&self, phase: Phase) -> Span {
        let begin_ms = self.begin_ms + self.phases_ms[..phase as usize].iter().sum::<f64>();
        Span::new(begin_ms, begin_ms + self.phase_ms(phase))
    }

    /// When its last phase ended.
    pub fn end_ms(&self) -> f64 {
        self.span(Phase::PresentWait).end_ms
    }

    /// When CPU work began.
    pub fn start_ms(&self) -> f64 {
        self.span(Phase::Work).begin_ms
    }

    /// The instant just before the first submit.
    pub fn submit_ms(&self) -> f64 {
        self.span(Phase::Submit).begin_ms
    }

    /// CPU work up to the first submit.
    pub fn cpu_ms(&self) -> f64 {
        self.phase_ms(Phase::Work)
    }

    /// Sets `stages`, and with them `gpu_begin_ms` and `gpu_ms`: the first one's begin, and the sum
    /// of them all, which leaves out the waits between them.
    pub fn set_stages(&mut self, stages: [Option<Stage>; Queue::ALL.len()]) {
        let used = || stages.into_iter().flatten();
        let placed = used().all(|stage| stage.begin_ms.is_some());
        self.gpu_begin_ms = used()
            .next()
            .filter(|_| placed)
            .and_then(|first| first.begin_ms);
        self.gpu_ms = used().map(|stage| stage.ms).reduce(|sum, ms| sum + ms);
        self.stages = if used().count() > 1 {
            stages
        } else {
            Default::default()
        };
    }

    /// Whether the scene was spread over several queues.
    pub fn is_staged(&self) -> bool {
        self.stages.iter().any(Option::is_some)
    }

    /// The scene's work on `queue`.
    pub fn stage(&self, queue: Queue) -> Option<Stage> {
        if queue == Queue::Graphics && !self.is_staged() {
            return Some(Stage {
                begin_ms: self.gpu_begin_ms,
                ms: self.gpu_ms?,
            });
        }
        self.stages[queue as usize]
    }

    /// From the scene's first GPU work to its last.
    pub fn scene(&self) -> Option<Span> {
        let begin_ms = self.gpu_begin_ms?;
        let end_ms = match self.stages.iter().rev().flatten().next() {
            Some(last) => last.span()?.end_ms,
            None => begin_ms + self.gpu_ms?,
        };
        Some(Span::new(begin_ms, end_ms))
    }

    /// When the GPU ran the compose pass.
    pub fn compose(&self) -> Option<Span> {
        Some(Span::new(
            self.compose_begin_ms?,
            self.compose_begin_ms? + self.compose_ms?,
        ))
    }

    /// Every span in which `queue` worked on the frame.
    pub fn spans_on(&self, queue: Queue) -> impl Iterator<Item = Span> + use<> {
        let compose = self.compose().filter(|_| queue == Queue::Graphics);
        self.stage(queue)
            .and_then(Stage::span)
            .into_iter()
            .chain(compose)
    }

    /// Every span in which the GPU worked on the frame. Those of different queues may overlap.
    pub fn gpu_spans(&self) -> impl Iterator<Item = Span> + use<> {
        let on = |queue| self.stage(queue).and_then(Stage::span);
        [
            on(Queue::Upload),
            on(Queue::Compute),
            on(Queue::Graphics),
            self.compose(),
            on(Queue::Download),
        ]
        .into_iter()
        .flatten()
    }

    /// When the GPU finished the scene.
    pub fn gpu_end_ms(&self) -> Option<f64> {
        Some(self.scene()?.end_ms)
    }

    /// When the graphics queue finished with the frame, compose pass included.
    pub fn gpu_done_ms(&self) -> Option<f64> {
        Some(self.spans_on(Queue::Graphics).last()?.end_ms)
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
        Some(self.latency_ms()? - self.cpu_ms() - self.gpu_ms?)
    }
}
