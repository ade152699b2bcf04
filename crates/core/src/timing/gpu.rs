//! GPU work, by queue.

use super::Span;

/// A queue, named for its job. A frame passes through those that it uses in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Copies the frame's input to the GPU.
    Upload,
    /// Computes beside the graphics queue.
    Compute,
    /// The ring's own queue, which the pacer watches. It does whatever has no other.
    Graphics,
    /// Copies the frame's results back.
    Download,
}

impl Queue {
    /// Every queue, in order.
    pub const ALL: [Self; 4] = [Self::Upload, Self::Compute, Self::Graphics, Self::Download];

    /// The name on screen and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upload => "upload",
            Self::Compute => "compute",
            Self::Graphics => "graphics",
            Self::Download => "download",
        }
    }
}

/// A stretch in which one queue worked on a frame, usually one submit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuInterval {
    /// The queue.
    pub queue: Queue,
    /// Whether it only puts the finished scene into the image that is presented. Such work keeps
    /// the GPU busy, but counts neither in the scene's time nor in its latency.
    pub is_compose: bool,
    /// When it began. It needs calibrated timestamps.
    pub begin_ms: Option<f64>,
    /// How long it took.
    pub ms: f64,
}

impl GpuInterval {
    /// Work on the scene.
    pub fn new(queue: Queue, begin_ms: Option<f64>, ms: f64) -> Self {
        Self {
            queue,
            is_compose: false,
            begin_ms,
            ms,
        }
    }

    /// A compose pass.
    pub fn compose(begin_ms: Option<f64>, ms: f64) -> Self {
        Self {
            is_compose: true,
            ..Self::new(Queue::Graphics, begin_ms, ms)
        }
    }

    /// When it ran.
    pub fn span(&self) -> Option<Span> {
        Some(Span::new(self.begin_ms?, self.begin_ms? + self.ms))
    }
}
