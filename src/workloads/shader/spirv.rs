//! Reads SPIR-V: checks that it is valid, and finds what an entry point needs.

mod layout;
mod module;
mod reflect;
mod structure;
mod types;

pub use layout::{Block, Field, OpenArray};
pub use module::Module;
pub use reflect::{ImageType, Kernel, Resource, ResourceKind, constants};
