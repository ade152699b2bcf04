//! The model of a real display, which is learnt from frames, and a virtual one.

mod grid;
mod model;
mod sample;
mod virtual_display;
mod window;

pub use model::RefreshClaim;
pub(super) use model::{DisplayModel, DisplayTiming};
pub use virtual_display::{VirtualBehavior, VirtualDisplay};
