//! The parts from which the demo's overlay and the compact HUD are built.

#[doc(hidden)]
pub mod area;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod graphs;
#[doc(hidden)]
pub mod recent;
#[doc(hidden)]
pub mod theme;
#[doc(hidden)]
pub mod timeline;
