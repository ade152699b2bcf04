//! Results as text, JSON, pictures and HTML pages.
#![allow(dead_code, unused_imports, reason = "the pages' users follow")]

pub mod chart;
pub mod comparison;
pub mod devices;
mod origin;
pub mod output;
mod page;
mod picture;
mod run;
mod table;
mod text;

pub use origin::Origin;
pub use page::Page;
pub use picture::write_png;
pub use run::{Drawn, Run};
pub use table::table;
pub use text::{printable, shortened};
