//! The kinds of work and of waits into which the frame thread's time is divided.

use super::{Completion, LoopConfig};

/// What the frame thread is doing. A frame's phases follow each other without gaps, in any order
/// and any number of times. They are listed here in the most usual order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The program's own time between two frames. It may be work or a wait.
    BetweenFrames,
    /// Applying a new setting or size.
    Reconfigure,
    /// Waiting until the GPU has finished with the frame's slot.
    SlotWait,
    /// Waiting for the previous present to end, so that the queue can be idled.
    IdleWait,
    /// Reading finished frames' results and passing their records on.
    Collect,
    /// Held back by the pacer or the frame cap.
    PaceWait,
    /// Reading input, updating and recording.
    Work,
    /// Waiting for the previous present to release the queue.
    QueueWait,
    /// Holding the recorded frame, before input is read again.
    LatchWait,
    /// Inside a submit.
    Submit,
    /// Waiting for an image.
    AcquireWait,
    /// Recording and submitting a [compose pass](super::GpuInterval::is_compose).
    Compose,
    /// Inside the present call.
    PresentWait,
}

impl Phase {
    /// Every phase.
    pub const ALL: [Self; 13] = [
        Self::BetweenFrames,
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

    /// Whether the thread is known to be held up.
    pub fn is_wait(self) -> bool {
        !matches!(
            self,
            Self::BetweenFrames | Self::Collect | Self::Work | Self::Submit | Self::Compose
        )
    }

    /// Whether the thread waits for the window system.
    pub fn is_for_display(self) -> bool {
        matches!(
            self,
            Self::IdleWait | Self::QueueWait | Self::AcquireWait | Self::PresentWait
        )
    }

    /// The name in captures.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// The name on screen. A wait for the slot or the pacer is named for what the loop waits on.
    pub fn label(self, config: &LoopConfig) -> &'static str {
        match self {
            Self::SlotWait if config.waits_idle => "wait idle",
            Self::SlotWait if config.completion == Completion::Timeline => "timeline wait",
            Self::PaceWait if config.pacing.rule.is_none() => "cap wait",
            _ => self.names().1,
        }
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::BetweenFrames => ("between", "between frames"),
            Self::Reconfigure => ("reconfigure", "reconfigure"),
            Self::SlotWait => ("slot", "fence wait"),
            Self::IdleWait => ("idle", "last present"),
            Self::Collect => ("collect", "bookkeeping"),
            Self::PaceWait => ("pace", "pace wait"),
            Self::Work => ("work", "CPU work"),
            Self::QueueWait => ("queue", "last present"),
            Self::LatchWait => ("latch", "latch wait"),
            Self::Submit => ("submit", "submit"),
            Self::AcquireWait => ("acquire", "acquire"),
            Self::Compose => ("compose", "compose submit"),
            Self::PresentWait => ("present", "present"),
        }
    }
}
