//! The synchronization modes. Each is a preset of a few independent choices.

use std::fmt;

/// How the CPU learns that a frame has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// One fence for each frame in flight.
    Fences,
    /// One timeline semaphore for all frames.
    Timeline,
}

/// The independent choices behind a [`Mode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// What signals the end of a frame.
    pub completion: Completion,
    /// Whether the device is idled between frames.
    pub idle_device: bool,
    /// Whether the image count sets the number of frames in flight.
    pub slot_per_image: bool,
    /// Whether all frames write one uniform buffer, which is a race.
    pub shared_uniform: bool,
    /// Whether a pacer decides when each frame starts.
    pub paced: bool,
    /// Whether a recorded frame is held back, to sample input again just before its submit.
    pub late_latch: bool,
    /// Whether the compute step has a queue of its own.
    pub async_compute: bool,
}

/// A way to synchronize the CPU with the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Idles the device after each frame.
    WaitIdle,
    /// One resource set and fence for each swapchain image.
    PerImage,
    /// One resource set and fence for each frame in flight.
    #[default]
    Fences,
    /// One resource set for each frame in flight, on one timeline semaphore.
    Timeline,
    /// Starts each frame as late as it can.
    Paced,
    /// Paced, and samples input again just before the GPU needs the frame.
    LateLatch,
    /// Runs a frame's compute step on another queue while the frame before is drawn.
    AsyncCompute,
    /// Wrong on purpose: all frames share one uniform buffer.
    SharedUniform,
}

impl Mode {
    /// Every mode, in the order of its key.
    pub const ALL: [Self; 8] = [
        Self::WaitIdle,
        Self::PerImage,
        Self::Fences,
        Self::Timeline,
        Self::Paced,
        Self::LateLatch,
        Self::AsyncCompute,
        Self::SharedUniform,
    ];

    /// The name on the command line and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::WaitIdle => "wait-idle",
            Self::PerImage => "per-image",
            Self::Fences => "fences",
            Self::Timeline => "timeline",
            Self::Paced => "paced",
            Self::LateLatch => "late-latch",
            Self::AsyncCompute => "async-compute",
            Self::SharedUniform => "shared-uniform",
        }
    }

    /// The digit that selects the mode in the window.
    pub fn key(self) -> u8 {
        match self {
            Self::WaitIdle => 1,
            Self::PerImage => 2,
            Self::Fences => 3,
            Self::Timeline => 4,
            Self::Paced => 5,
            Self::LateLatch => 6,
            Self::AsyncCompute => 7,
            Self::SharedUniform => 8,
        }
    }

    /// One sentence on what the mode does.
    pub fn description(self) -> &'static str {
        match self {
            Self::WaitIdle => {
                "Idles the device after each frame, so the CPU and the GPU never work at once."
            }
            Self::PerImage => {
                "One uniform buffer and fence for each swapchain image, so the image count sets the depth."
            }
            Self::Fences => {
                "One uniform buffer and fence for each frame in flight: the CPU prepares a frame while the GPU draws an earlier one."
            }
            Self::Timeline => {
                "One uniform buffer for each frame in flight, and one timeline semaphore that counts finished frames."
            }
            Self::Paced => {
                "Starts each frame as late as it can without starving the GPU or missing the refresh."
            }
            Self::LateLatch => {
                "Paced; then holds the recorded frame until the GPU is about to need it, and rewrites camera and cursor."
            }
            Self::AsyncCompute => {
                "Runs each frame's compute step on a compute queue while the frame before is drawn; its own draw waits for it."
            }
            Self::SharedUniform => {
                "Wrong on purpose: all frames share one uniform buffer, so the CPU overwrites what the GPU has yet to read."
            }
        }
    }

    /// The choices that the mode stands for.
    pub fn strategy(self) -> Strategy {
        Strategy {
            completion: match self {
                Self::Timeline | Self::AsyncCompute => Completion::Timeline,
                _ => Completion::Fences,
            },
            idle_device: self == Self::WaitIdle,
            slot_per_image: self == Self::PerImage,
            shared_uniform: self == Self::SharedUniform,
            paced: matches!(self, Self::Paced | Self::LateLatch),
            late_latch: self == Self::LateLatch,
            async_compute: self == Self::AsyncCompute,
        }
    }

    /// Whether every frame is sure to read its own uniforms.
    pub fn is_correct(self) -> bool {
        !self.strategy().shared_uniform
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
