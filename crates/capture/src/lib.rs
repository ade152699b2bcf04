//! Files of frames: our CSV, traces, other tools' logs, and loads to replay.
//!
//! ```
//! use inflight::capture::{CsvWriter, read_capture};
//! use inflight::timing::{Length, Load, Script, Settings};
//! use std::ops::ControlFlow;
//!
//! let load = Load { cpu_ms: 1.0, gpu_ms: 4.0, ..Load::default() };
//! let mut file = Vec::new();
//! let mut writer = CsvWriter::new(&mut file, &[("device", "simulator")])?;
//! inflight::pacing::simulate(
//!     Settings { load, ..Settings::default() },
//!     &Script::new(Length::Frames(100)),
//!     |record| writer.write(record).map_or(ControlFlow::Break(()), ControlFlow::Continue),
//! )?;
//! drop(writer);
//!
//! let capture = read_capture(&file[..], |_| Ok(()))?;
//! assert_eq!(capture.series[0].summary.fps, Some(250.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod columns;
mod decimal;
mod error;
mod fact;
mod intervals;
mod load;
mod log;
mod own;
mod presentmon_writer;
mod reader;
mod table;
mod trace;
mod writer;

#[cfg(test)]
mod tests;

pub use columns::{FORMAT_VERSION, RunDetails};
pub use error::LoadError;
pub use load::{Replay, ReplayOptions, read_load, read_replay};
pub use log::{Log, Owner};
pub use presentmon_writer::PresentMonWriter;
pub use reader::{Capture, Format, Series, Subject, read_capture, read_capture_with_details};
pub use table::MAX_FILE_BYTES;
pub use trace::TraceWriter;
pub use writer::CsvWriter;

/// Large enough that system calls are a small part of writing rows.
fn buffered<W: std::io::Write>(out: W) -> std::io::BufWriter<W> {
    std::io::BufWriter::with_capacity(64 << 10, out)
}
