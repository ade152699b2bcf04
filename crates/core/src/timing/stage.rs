//! The parts of a scene that is spread over several queues.

use super::Span;

/// A queue, named for its job. A scene passes through those that it uses in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Copies the frame's input to the GPU.
    Upload,
    /// Runs the added load and the workload's step, under `async-compute`.
    Compute,
    /// Draws, composes and presents, and does whatever has no queue of its own.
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

/// One queue's work on a scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// When it began. Needs calibrated timestamps.
    pub begin_ms: Option<f64>,
    /// How long it took.
    pub ms: f64,
}

impl Stage {
    /// When it ran.
    pub fn span(self) -> Option<Span> {
        Some(Span::new(self.begin_ms?, self.begin_ms? + self.ms))
    }
}
