//! The synchronization modes. Each is a preset of a few independent choices.

use inflight_core::timing::Completion;
use std::fmt;

/// The independent choices behind a [`Mode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// What signals the end of a frame.
    pub completion: Completion,
    /// Whether the device is idled between frames.
    pub idle_device: bool,
    /// Whether a frame acquires first, and then takes the slot of its image.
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

struct Row {
    mode: Mode,
    name: &'static str,
    brief: &'static str,
    description: &'static str,
    strategy: Strategy,
}

const PLAIN: Strategy = Strategy {
    completion: Completion::Fences,
    idle_device: false,
    slot_per_image: false,
    shared_uniform: false,
    paced: false,
    late_latch: false,
    async_compute: false,
};

/// All that is known of each mode, in the order of [`Mode`] and of the keys.
#[rustfmt::skip]
const TABLE: &[Row] = &[
    Row {
        mode: Mode::WaitIdle,
        name: "wait-idle",
        brief: "no overlap",
        description: "Idles the device after each frame, so the CPU and the GPU never work at once.",
        strategy: Strategy { idle_device: true, ..PLAIN },
    },
    Row {
        mode: Mode::PerImage,
        name: "per-image",
        brief: "a buffer for each image",
        description: "Acquires an image first, waits for that image's fence, and writes that image's uniform buffer.",
        strategy: Strategy { slot_per_image: true, ..PLAIN },
    },
    Row {
        mode: Mode::Fences,
        name: "fences",
        brief: "a buffer for each frame in flight",
        description: "One uniform buffer and fence for each frame in flight: the CPU prepares a frame while the GPU draws an earlier one.",
        strategy: PLAIN,
    },
    Row {
        mode: Mode::Timeline,
        name: "timeline",
        brief: "the same, on one semaphore",
        description: "One uniform buffer for each frame in flight, and one timeline semaphore that counts finished frames.",
        strategy: Strategy { completion: Completion::Timeline, ..PLAIN },
    },
    Row {
        mode: Mode::Paced,
        name: "paced",
        brief: "full rate without the queue",
        description: "Starts each frame as late as it can without starving the GPU or missing the refresh.",
        strategy: Strategy { paced: true, ..PLAIN },
    },
    Row {
        mode: Mode::LateLatch,
        name: "late-latch",
        brief: "paced, with fresher input",
        description: "Paced; then holds the recorded frame until the GPU is about to need it, and rewrites camera and cursor.",
        strategy: Strategy { paced: true, late_latch: true, ..PLAIN },
    },
    Row {
        mode: Mode::AsyncCompute,
        name: "async-compute",
        brief: "compute beside the draw",
        description: "Runs each frame's compute step on a compute queue while the frame before is drawn; its own draw waits for it.",
        strategy: Strategy { completion: Completion::Timeline, async_compute: true, ..PLAIN },
    },
    Row {
        mode: Mode::SharedUniform,
        name: "shared-uniform",
        brief: "wrong on purpose",
        description: "Wrong on purpose: all frames share one uniform buffer, so the CPU overwrites what the GPU has yet to read.",
        strategy: Strategy { shared_uniform: true, ..PLAIN },
    },
];

impl Mode {
    /// Every mode, in the order of its key.
    pub const ALL: [Self; TABLE.len()] = {
        let (mut all, mut index) = ([Self::Fences; TABLE.len()], 0);
        while index < TABLE.len() {
            all[index] = TABLE[index].mode;
            assert!(all[index] as usize == index, "the table is out of order");
            index += 1;
        }
        all
    };

    /// The name on the command line and in captures.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// The digit that selects the mode in the window.
    pub fn key(self) -> u8 {
        self as u8 + 1
    }

    /// A few words on what the mode does.
    pub fn brief(self) -> &'static str {
        TABLE[self as usize].brief
    }

    /// One sentence on what the mode does.
    pub fn description(self) -> &'static str {
        TABLE[self as usize].description
    }

    /// The choices that the mode stands for.
    pub fn strategy(self) -> Strategy {
        TABLE[self as usize].strategy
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
