//! When a frame should start: the tracker, the display model, the pacer and its rivals, and the frame cap.
//!
//! Nothing here reads a clock or calls Vulkan. A front end tells a [`Tracker`] what has happened,
//! and lends it a [`Clock`] to wait on.

mod account;
mod budget;
mod cap;
mod config;
mod controller;
mod display;
mod forecaster;
mod just_in_time;
mod lead;
mod linear_predictor;
mod pipeline;
mod progress;
mod queue_model;
mod refresh;
mod rivals;
mod shadow;
mod tracker;
mod under_refresh;

pub use config::{ConfigError, PacerConfig, PacerKind};
pub use controller::{Aim, Forecast};
pub use display::{RefreshClaim, VirtualBehavior, VirtualDisplay};
pub use tracker::{Clock, GpuReport, Tracker};

/// Moves a running mean toward `sample` by `weight`.
fn blend(mean: &mut f64, sample: f64, weight: f64) {
    *mean += weight * (sample - *mean);
}
