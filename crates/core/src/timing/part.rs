//! A frame as named parts on lanes: what traces and reports draw, and what hitches are blamed on.

use super::{FrameId, FrameRecord, Phase, Queue, Span};

/// Where a part of a frame happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The frame thread.
    Cpu,
    /// One queue, or `None` for a GPU whose queues are not told apart.
    Gpu(Option<Queue>),
    /// The display.
    Display,
}

impl Lane {
    /// Every lane, in the order in which a frame passes through them.
    pub const ALL: [Self; 7] = [
        Self::Cpu,
        Self::Gpu(None),
        Self::Gpu(Some(Queue::Upload)),
        Self::Gpu(Some(Queue::Compute)),
        Self::Gpu(Some(Queue::Graphics)),
        Self::Gpu(Some(Queue::Download)),
        Self::Display,
    ];

    /// The name on screen.
    pub fn label(self) -> String {
        match self {
            Self::Cpu => "CPU".into(),
            Self::Gpu(None) => "GPU".into(),
            Self::Gpu(Some(queue)) => format!("GPU {} queue", queue.name()),
            Self::Display => "Display".into(),
        }
    }
}

/// How a part's time is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Working.
    Work,
    /// Held up.
    Wait,
    /// Either, for all that is known.
    WorkOrWait,
    /// Only the bounds of some work that has gaps. It is drawn, but never blamed.
    Extent,
}

/// One named stretch of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// Where it happens.
    pub lane: Lane,
    /// Its name.
    pub label: &'static str,
    /// How its time is spent.
    pub activity: Activity,
    /// When it began, if it has a known place on its lane.
    pub begin_ms: Option<f64>,
    /// Zero if it did not happen or is unknown.
    pub ms: f64,
}

impl Part {
    /// When it ran, if there is anything to draw.
    pub fn span(&self) -> Option<Span> {
        let begin_ms = self.begin_ms.filter(|_| self.ms > 0.0)?;
        Some(Span::new(begin_ms, begin_ms + self.ms))
    }
}

/// A frame of ours or of another tool's log.
pub trait Timed: Copy {
    /// Its number.
    fn id(&self) -> FrameId;
    /// Whether statistics leave it out.
    fn is_warmup(&self) -> bool;
    /// Whether it ran under the same settings as `other`.
    fn is_like(&self, other: &Self) -> bool;
    /// How many frames may have been in flight.
    fn depth(&self) -> u32;
    /// Its parts, those of each lane in their order.
    fn parts(&self) -> Vec<Part>;
    /// Whether one of its own parts may have lengthened its frame time, and not only a later one's.
    fn can_delay(&self, _part: &Part) -> bool {
        true
    }
    /// When it reached the display.
    fn displayed_ms(&self) -> Option<f64>;
    /// Its latency to the end of its GPU work, and to the display.
    fn latencies_ms(&self) -> [Option<f64>; 2];
}

impl Timed for FrameRecord {
    fn id(&self) -> FrameId {
        self.frame
    }

    fn is_warmup(&self) -> bool {
        self.warmup
    }

    fn is_like(&self, other: &Self) -> bool {
        self.config == other.config
    }

    fn depth(&self) -> u32 {
        self.config.depth
    }

    fn parts(&self) -> Vec<Part> {
        let phases = self.phase_spans().zip(self.phases());
        let on_cpu = phases.map(|((phase, span), &(_, ms))| Part {
            lane: Lane::Cpu,
            label: phase.label(&self.config),
            activity: match phase {
                Phase::BetweenFrames => Activity::WorkOrWait,
                _ if phase.is_wait() => Activity::Wait,
                _ => Activity::Work,
            },
            begin_ms: Some(span.begin_ms),
            ms,
        });
        let on_gpu = self.gpu().iter().map(|interval| Part {
            lane: Lane::Gpu(Some(interval.queue)),
            label: match interval.queue {
                _ if interval.is_compose => "GPU compose",
                Queue::Upload => "GPU upload",
                Queue::Compute => "GPU compute",
                Queue::Graphics => "GPU work",
                Queue::Download => "GPU download",
            },
            activity: Activity::Work,
            begin_ms: interval.begin_ms,
            ms: interval.ms,
        });
        // A present on a thread of its own is in none of the frame's phases.
        let presenting = Part {
            lane: Lane::Display,
            label: "present",
            activity: Activity::Wait,
            begin_ms: None,
            ms: (self.presented_ms.zip(self.gpu_done_ms()))
                .map_or(0.0, |(end, begin)| (end - begin).max(0.0)),
        };
        on_cpu.chain(on_gpu).chain([presenting]).collect()
    }

    fn displayed_ms(&self) -> Option<f64> {
        self.displayed_ms
    }

    fn latencies_ms(&self) -> [Option<f64>; 2] {
        [self.input_latency_ms(), self.display_latency_ms()]
    }
}
