//! Results as text, JSON and pictures.

pub mod comparison;
pub mod devices;
mod origin;
mod picture;
mod run;
mod table;

pub use origin::Origin;
pub use picture::write_png;
pub use run::{Drawn, Run};
