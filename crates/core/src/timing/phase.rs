//! The named spans into which the frame thread's time is divided.

use super::{Completion, Mode};

/// What the frame thread is doing. A frame passes through every phase in this order, with no
/// gaps, so its phases add up to its share of the wall time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Applying a new setting or size, or taking a screenshot.
    Reconfigure,
    /// Waiting until the GPU has finished with the frame's slot.
    SlotWait,
    /// Under `wait-idle` on a software driver, waiting for the previous present to end.
    IdleWait,
    /// Reading finished frames' results and passing their records on.
    Collect,
    /// Held back by the pacer or the frame cap.
    PaceWait,
    /// Sampling input, the added load, writing uniforms and recording the scene.
    Work,
    /// On a software driver, waiting for the previous present to release the queue and an image.
    QueueWait,
    /// Holding the recorded frame, before input is sampled again.
    LatchWait,
    /// Submitting the scene.
    Submit,
    /// Waiting for an image.
    AcquireWait,
    /// Recording and submitting the compose pass.
    Compose,
    /// Inside the present call.
    PresentWait,
}

impl Phase {
    /// Every phase, in order.
    pub const ALL: [Self; 12] = [
        Self::Reconfigure,
        Self::SlotWait,
        Self::IdleWait,
        Self::Collect,
        Self::PaceWait,
        Self::Work,
        Self::QueueWait,
        Self::LatchWait,
        Self::Submit,
        Self::AcquireWait,
        Self::Compose,
        Self::PresentWait,
    ];

    /// Whether the thread is held up rather than working.
    pub fn is_wait(self) -> bool {
        !matches!(
            self,
            Self::Collect | Self::Work | Self::Submit | Self::Compose
        )
    }

    /// Whether the thread waits for the window system.
    pub fn is_for_display(self) -> bool {
        matches!(
            self,
            Self::IdleWait | Self::QueueWait | Self::AcquireWait | Self::PresentWait
        )
    }

    /// The name on screen. The slot wait is named for what `mode` waits on.
    pub fn label(self, mode: Mode) -> &'static str {
        match self {
            Self::Reconfigure => "reconfigure",
            Self::SlotWait if mode.strategy().idle_device => "wait idle",
            Self::SlotWait => match mode.strategy().completion {
                Completion::Fences => "fence wait",
                Completion::Timeline => "timeline wait",
            },
            Self::Collect => "bookkeeping",
            Self::PaceWait if mode.strategy().paced => "pace wait",
            Self::PaceWait => "cap wait",
            Self::LatchWait => "latch wait",
            Self::Work => "CPU work",
            Self::IdleWait | Self::QueueWait => "last present",
            Self::PresentWait => "present",
            Self::Submit => "submit",
            Self::AcquireWait => "acquire",
            Self::Compose => "compose submit",
        }
    }
}
