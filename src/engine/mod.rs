//! The one frame loop, for windows and headless runs alike, and all that it draws with.
//!
//! It knows workloads, input, the overlay and the receiver of its records only through [`ports`].

mod annotations;
mod frame_loop;
mod input;
mod load;
pub mod ports;
mod present_watch;
mod presenter;
mod renderer;
mod side_rings;
mod slot;
mod slowdown;
mod target;
#[cfg(test)]
mod tests;
mod trial;
pub mod vulkan;
mod work;
pub mod workload;

pub use frame_loop::{Engine, Outcome};
pub use input::{Input, Orbit, Region};
pub use load::GpuLoad;
pub use present_watch::{PresentHold, PresentWatch};
pub use renderer::Picture;
pub use slot::Slot;
pub use slowdown::NOTABLE_SLOWDOWN;
pub use trial::Trial;

/// An error in what the user asked for, as opposed to one of the machine.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// The committed SPIR-V of a file in `shaders/`.
macro_rules! spirv {
    ($name:literal) => {
        include_bytes!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/assets/spirv/",
            $name,
            ".spv"
        ))
    };
}
pub(crate) use spirv;
