//! The Vulkan layer behind `inflight attach`. It is part of the program, and has no stable interface.
//!
//! `hooks` stand between the program and the driver, and report each call to `frames`, which knows
//! nothing of Vulkan. `outlet` sends the records to the command, which writes all output.
#![doc(hidden)]
#![allow(unsafe_code, reason = "it is a Vulkan layer")]

mod additions;
mod below;
mod chain;
mod device;
mod display;
mod frames;
mod gpu_timer;
mod guard;
mod hooks;
mod loader;
mod offered;
mod outlet;
mod overlay;
pub mod protocol;
mod state;
mod threads;
mod watch;
mod windows;

pub use hooks::negotiate;
pub use loader::{Negotiation, manifest};
