//! A frame's times, and what they come to: records, statistics and the verdict.
//!
//! Times are `f64` milliseconds on one clock. What is unknown is `None`.

mod config;
mod costs;
mod display;
mod displayed;
mod distribution;
mod downsampled;
pub mod figures;
mod gpu;
mod hitch;
mod inline_vec;
mod interval;
mod limit;
mod overlap;
mod part;
mod phase;
mod profile;
mod record;
mod span;
mod summary;
mod verdict;

#[cfg(any(test, feature = "fixtures"))]
#[doc(hidden)]
pub mod fixtures;

pub use config::{
    Completion, LoopConfig, MAX_FRAMES_IN_FLIGHT, MAX_IMAGES, MAX_PARTS, PresentMode,
};
pub use display::{DisplayTimeSource, Refresh, RefreshSource};
pub use displayed::Displayed;
pub use distribution::{Distribution, Samples};
pub use downsampled::{Bucket, Downsampled};
pub use gpu::{GpuInterval, Queue};
pub use hitch::{Cause, Hitch, HitchDetector};
pub use interval::{FrameClock, Interval, Intervals};
pub use limit::{Cadence, UsualFrame};
pub use part::{Activity, Lane, Part, Timed};
pub use phase::Phase;
pub use profile::{FrameOutline, Profile, Profiler};
pub use record::{FrameId, FrameRecord};
pub use span::Span;
pub use summary::{Statistics, Summary, rate, share};
pub use verdict::{AT_LIMIT, BUSY, Bottleneck};

/// A duration in the unit of this module.
pub fn millis(duration: std::time::Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
