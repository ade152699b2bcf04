//! A Vulkan frame-pacing engine: see, measure and control how the CPU and the GPU overlap.
//!
//! | Module | Feature | What it holds |
//! |---|---|---|
//! | [`timing`] | none | Frame records, statistics and the verdict; the demo's modes and loads |
//! | [`pacing`] | none | The tracker, the pacer and the simulator; with `vulkan`, the pacer for a ring |
//! | `frames` | `vulkan` | The frame ring, GPU clock and swapchain, on your own `ash` device |
//! | `capture` | `capture` | Frame records as CSV |
//! | `hud` | `hud` | A compact HUD over your own frames |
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

/// A frame's times, their statistics and the verdict, and the demo's modes and loads.
pub mod timing {
    pub use inflight_core::pacing::{Aim, Forecast, PacerKind};
    pub use inflight_core::timing::*;
    pub use inflight_scenario::{
        Analysis, AnnotatedRecord, AnnotatedStatistics, AnnotatedSummary, Length, Load, Mode,
        Script, Settings, Strategy, Verdict,
    };
}

/// The pacer for a ring, the tracker that paces any other loop, and the simulator.
pub mod pacing {
    pub use inflight_core::pacing::*;
    pub use inflight_scenario::simulate;
    #[cfg(feature = "vulkan")]
    pub use inflight_vulkan::pacer::Pacer;
}

#[cfg(feature = "vulkan")]
#[doc(inline)]
pub use inflight_vulkan as frames;

#[cfg(feature = "capture")]
#[doc(inline)]
pub use inflight_capture as capture;

#[cfg(feature = "hud")]
#[doc(inline)]
pub use inflight_hud as hud;

#[cfg(feature = "glsl")]
pub mod glsl;

#[cfg(feature = "app")]
mod attach;
#[cfg(feature = "app")]
mod auto_load;
#[cfg(feature = "app")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "app")]
pub mod custom;
#[cfg(feature = "app")]
mod engine;
#[cfg(feature = "app")]
mod lessons;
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
