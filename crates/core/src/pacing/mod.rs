//! When a frame should start: the pacer, its rivals, the frame cap, and models to test them on.
//!
//! Nothing here reads a clock or calls Vulkan. The caller passes `now` and what has already
//! happened, and gets a deadline. The engine and the simulator both do so through [`Schedule`].
//!
//! ```
//! use inflight::pacing::simulate;
//! use inflight::timing::{Length, Load, Mode, Script, Settings, Statistics};
//!
//! let latency = |mode| {
//!     let load = Load { cpu_ms: 1.0, gpu_ms: 4.0, jitter_percent: 0.0 };
//!     let (settings, mut statistics) = (Settings { mode, load, ..Settings::default() }, Statistics::default());
//!     simulate(settings, &Script::new(Length::Frames(600)), |record| {
//!         statistics.push(record);
//!         std::ops::ControlFlow::Continue(())
//!     });
//!     statistics.summary().latency_ms.map(|latency| latency.mean.round())
//! };
//! assert_eq!((latency(Mode::Fences), latency(Mode::Paced)), (Some(8.0), Some(5.0)));
//! ```

mod budget;
mod cap;
mod display;
mod forecaster;
mod pacer;
mod queue;
mod refresh;
mod rivals;
mod schedule;
mod simulator;

#[cfg(test)]
mod tests;

pub use display::VirtualDisplay;
pub use schedule::{Plan, Schedule};
pub use simulator::simulate;

/// Moves a running mean toward `sample` by `weight`.
fn blend(mean: &mut f64, sample: f64, weight: f64) {
    *mean += weight * (sample - *mean);
}
