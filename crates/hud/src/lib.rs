//! A compact HUD for any Vulkan program: the verdict, the main figures, a graph of frame times and
//! the timeline.
//!
//! Give a [`Hud`] each record from the pacer, and let it draw after your own work.
//! `examples/triangle` does that. The hidden modules are the parts that it shares with the demo's overlay.

#[doc(hidden)]
pub mod area;
mod compact;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod graphs;
mod hud;
#[doc(hidden)]
pub mod painter;
#[doc(hidden)]
pub mod recent;
#[doc(hidden)]
pub mod theme;
#[doc(hidden)]
pub mod timeline;

pub use compact::Detail;
pub use hud::{Feed, Hud};
