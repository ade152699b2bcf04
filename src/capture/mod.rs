//! Files of frames: our CSV captures, and loads to replay.
#![forbid(unsafe_code)]

mod load;
mod writer;

pub use load::{LoadError, read_load};
pub use writer::CsvWriter;
