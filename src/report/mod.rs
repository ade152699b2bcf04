//! Results as text, JSON and pictures.

pub mod comparison;
pub mod devices;
mod picture;
mod run;
mod table;

pub use picture::write_png;
pub use run::Run;
