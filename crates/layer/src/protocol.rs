//! What the command and the layer tell each other.
//!
//! The command puts [`Options`] in a variable. For each device that runs frames, the layer opens a
//! connection and sends a capture in our CSV. Between its lines, and before the first, stand lines
//! with a [`Status`]. A connection with no line at all says only that a process has loaded the layer.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[cfg(unix)]
pub use std::os::unix::net::{UnixListener, UnixStream};
#[cfg(windows)]
pub use uds_windows::{UnixListener, UnixStream};

/// The variable that holds [`Options`] as JSON.
pub const OPTIONS_VARIABLE: &str = "INFLIGHT_ATTACH";
/// What a line with a [`Status`] as JSON begins with.
pub const STATUS_MARK: u8 = b'!';
/// The frames at a loop's start that statistics leave out.
pub const WARMUP_FRAMES: u64 = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub socket: PathBuf,
    pub pace: Pace,
    pub budget_percent: f64,
    pub fps_cap: Option<f64>,
    pub refresh_hz: Option<f64>,
    pub overlay: Overlay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    #[default]
    Never,
    Always,
    /// In every other stretch of frames.
    Alternately,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overlay {
    #[default]
    Standard,
    Minimal,
    Off,
}

/// All that is known of a loop beside its frames' times. Each replaces the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub program: String,
    pub process_id: u32,
    pub device: String,
    pub device_type: String,
    pub driver: String,
    pub frames_at: FramesAt,
    /// `None` until enough frames have run.
    pub habits: Option<Habits>,
    /// Where its frames are taken to start.
    pub start: Site,
    /// Where they are held, if they are paced or capped.
    pub held_at: Option<Site>,
    /// Why they are not paced though that was asked for.
    pub obstacle: Option<Obstacle>,
    /// The frames so far, over which the waits are summed.
    pub frames: u64,
    pub waits: Vec<WaitTotal>,
    /// What could not be measured or drawn, in sentences.
    pub notes: Vec<String>,
}

/// What ends a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FramesAt {
    #[default]
    WaitedSubmits,
    FrameBoundaries,
    Presents,
}

/// A call after which a frame may start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Site {
    /// The present, or the submit, that ended the frame before.
    #[default]
    PreviousFrame,
    GpuWait,
    Acquire,
    /// `vkAntiLagUpdateAMD`.
    Marker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    UnknownThread,
    SeveralWindows,
    /// Holding the thread that reads input would make it take turns with the one that presents.
    ThreadsOverlap,
}

/// How a program synchronizes, in most of its frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Habits {
    /// How many frames it lets be in flight.
    pub depth: u32,
    /// Whether its own waits set that limit. Otherwise it is the most that were seen.
    pub depth_is_bounded: bool,
    pub waits_on_timeline: bool,
    pub idles: Option<Idle>,
    /// Whether it waits for its latest submit.
    pub waits_for_latest: bool,
    /// Whether, after an acquire, it waits for the last frame that had that image.
    pub waits_by_image: bool,
    /// Whether the thread that starts frames leaves their present to another.
    pub is_threaded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Idle {
    Queue,
    Device,
}

/// One thread's time in one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitTotal {
    pub thread: String,
    pub function: String,
    pub calls: u64,
    pub ms: f64,
}
