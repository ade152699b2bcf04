//! When a frame should start: the tracker, the pacer and its rivals, and the frame cap.
//!
//! Nothing here reads a clock or calls Vulkan. A front end tells a [`Tracker`] what has happened,
//! and lends it a [`Clock`] to wait on.

mod budget;
mod cap;
mod config;
mod controller;
mod forecaster;
mod just_in_time;
mod queue_model;
mod refresh;
mod rivals;
mod tracker;
mod virtual_display;

pub use config::{ConfigError, PacerConfig, PacerKind};
pub use controller::{Aim, Forecast};
pub use tracker::{Clock, GpuReport, Tracker};
pub use virtual_display::VirtualDisplay;

/// Moves a running mean toward `sample` by `weight`.
fn blend(mean: &mut f64, sample: f64, weight: f64) {
    *mean += weight * (sample - *mean);
}
