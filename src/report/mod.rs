//! Results as text, JSON, pictures and HTML pages.

mod analyzed;
mod attached;
pub mod chart;
pub mod comparison;
pub mod devices;
mod origin;
pub mod output;
mod page;
mod picture;
pub mod pipe;
mod run;
mod sections;
mod slowdown;
mod summary;
mod table;
mod text;
mod work;

pub use crate::printable::printable;
pub use analyzed::{Analyzed, gate};
pub use attached::Attached;
pub use origin::{LoadFile, Origin};
pub use page::Page;
pub use picture::write_png;
pub use run::{CpuWork, Drawn, Run};
pub use table::Table;
pub use text::{shortened, wrapped};

/// A command's result: as text, as JSON and as a report.
pub trait Outcome: std::fmt::Display {
    fn json(&self) -> serde_json::Value;
    /// What was assumed or left out. The text and the page have these sentences in place.
    fn notes(&self) -> Vec<String>;
    fn page(&self) -> anyhow::Result<Page>;
}
