//! A Vulkan frame-pacing engine: see, measure and control how the CPU and the GPU overlap.
//!
//! | Module | Feature | What it holds |
//! |---|---|---|
//! | [`timing`] | none | Modes, frame records, statistics and the verdict |
//! | [`pacing`] | none | The pacer, its rivals, the frame cap, a virtual display and the simulator |
//! | `frames` | `vulkan` | The frame ring, GPU clock and swapchain, on your own `ash` device |
//! | `paced` | `vulkan` | The pacer, joined to a ring |
//! | `capture` | `capture` | Frame records as CSV |
//! | `custom` | `app` | The whole program, around a workload of your own |
//!
//! The default feature, `app`, adds the `inflight` program.

/// In place of std's, which panics when standard error is a closed pipe or a full disk.
#[cfg(feature = "app")]
macro_rules! eprintln {
    ($($message:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($message)*);
    }};
}

#[doc(inline)]
pub use inflight_core::{pacing, timing};

#[cfg(feature = "vulkan")]
#[doc(inline)]
pub use inflight_vulkan as frames;

/// The pacer, joined to a ring.
#[cfg(feature = "vulkan")]
pub mod paced {
    pub use inflight_vulkan::Pacer;
}

#[cfg(feature = "capture")]
#[doc(inline)]
pub use inflight_capture as capture;

#[cfg(feature = "glsl")]
pub mod glsl;

#[cfg(feature = "app")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "app")]
pub mod custom;
#[cfg(feature = "app")]
mod engine;
#[cfg(feature = "app")]
mod metrics;
#[cfg(feature = "app")]
mod overlay;
#[cfg(feature = "app")]
mod printable;
#[cfg(feature = "app")]
mod report;
#[cfg(feature = "app")]
mod session;
#[cfg(feature = "app")]
mod studies;
#[cfg(feature = "app")]
mod window;
#[cfg(feature = "app")]
mod workloads;

#[cfg(feature = "app")]
use inflight_vulkan::lock;
