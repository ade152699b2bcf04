//! How the frame loop meets the rest of the program.

use super::vulkan::Commands;
use super::{Input, Picture, Slot};
use crate::frames::Frame;
use crate::timing::{AnnotatedRecord, PresentMode, Settings};
use anyhow::Result;
use ash::vk;
use std::ops::RangeInclusive;

/// Draws over the scene.
pub trait OverlayPass: Send {
    /// Brings the slot's buffer up to date, before the frame's first submit.
    fn prepare(&mut self, frame: &mut Frame<Slot>) -> Result<()>;
    /// Draws, inside the compose pass.
    fn draw(&self, commands: &Commands, slot: &Slot, target: vk::Extent2D);
}

/// What the user wants of the next frame.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub settings: Settings,
    pub extent: vk::Extent2D,
    /// The nominal rate of the window's monitor.
    pub monitor_hz: Option<f64>,
    /// Whether the added GPU load keeps its time when the GPU's clock changes. Otherwise it keeps its work.
    pub hold_load: bool,
    pub spike: bool,
    pub screenshot: bool,
}

/// The user's side of the loop. Its calls come from the frame thread, so they must not allocate.
pub trait Controls {
    /// The present request. A spike or a screenshot is asked for once.
    fn request(&self) -> Request;
    /// Whether the user wants to stop.
    fn quitting(&self) -> bool;
    /// Puts the requested settings back after a change has failed.
    fn revert(&self, settings: Settings);
    /// The input for a run's `step`th frame, animated to `at_ms`.
    fn sample(&self, step: u64, at_ms: f64) -> Input;
}

/// What the engine is running with.
#[derive(Clone, Debug)]
pub struct Setup {
    pub settings: Settings,
    /// `settings` are what the device and the display made of these.
    pub asked: Settings,
    pub extent: vk::Extent2D,
    pub image_counts: RangeInclusive<u32>,
    pub present_modes: Vec<PresentMode>,
    /// Whether presents hold the queue until the GPU has finished, as a software driver's do.
    pub present_holds_queue: bool,
    pub slot_bytes: usize,
    pub workload_size: Option<u32>,
    /// What the scene shows.
    pub caption: String,
    pub problem: Option<String>,
    /// The workloads that can be chosen.
    pub workloads: Vec<&'static str>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "boxing a record would allocate each frame"
)]
pub enum Event {
    Frame(AnnotatedRecord),
    Configured(Setup),
    /// Something to tell the user, such as why a live change failed.
    Notice(String),
    Screenshot(Picture),
    /// While the load is held: how many times slower the GPU runs than when the load was calibrated.
    GpuSlowdown(f64),
}

/// Receives every event, in order.
pub trait Sink {
    fn send(&self, event: Event);
}
