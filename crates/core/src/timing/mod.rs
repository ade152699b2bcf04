//! What a frame's times mean: modes, records, statistics and the verdict.
//!
//! Times are `f64` milliseconds on one clock. What is unknown is `None`.

mod distribution;
pub mod figures;
mod hitch;
mod interval;
mod mode;
mod part;
mod phase;
mod profile;
mod record;
mod script;
mod settings;
mod stage;
mod summary;
mod thinned;
mod verdict;

#[cfg(any(test, feature = "fixtures"))]
#[doc(hidden)]
pub mod fixtures;

pub use distribution::{Distribution, Samples};
pub use hitch::{Cause, Hitch, HitchDetector};
pub use interval::{FrameClock, Interval, Intervals};
pub use mode::{Completion, Mode, Strategy};
pub use part::{Activity, Lane, Part, Timed};
pub use phase::Phase;
pub use profile::{Analysis, Profile, Profiler, Sketch};
pub use record::{Aim, Forecast, FrameId, FrameRecord, Span};
pub use script::{Length, Script};
pub use settings::{Load, PacerKind, PresentMode, Settings};
pub use stage::{Queue, Stage};
pub use summary::{Statistics, Summary};
pub use thinned::{Bucket, Thinned};
pub use verdict::{Bottleneck, Verdict};

pub use {
    summary::{rate, share},
    verdict::{AT_LIMIT, BUSY},
};

/// The most frames that may be in flight, unless the swapchain's image count sets the depth.
pub const MAX_FRAMES_IN_FLIGHT: u32 = 4;

/// A duration in the unit of this module.
pub fn millis(duration: std::time::Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
