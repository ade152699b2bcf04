//! What only inflight's demo knows: its modes, loads and scripts, and the simulator that runs them.
//!
//! All this travels beside a frame's times, which know nothing of it. Use it through the crate
//! `inflight`, in the modules `timing` and `pacing`.
#![forbid(unsafe_code)]

mod annotated;
mod mode;
mod script;
mod settings;
mod simulator;
mod verdict;

#[cfg(any(test, feature = "fixtures"))]
#[doc(hidden)]
pub mod fixtures;

pub use annotated::{Analysis, AnnotatedRecord, AnnotatedStatistics, AnnotatedSummary};
pub use mode::{Mode, Strategy};
pub use script::{Length, Script};
pub use settings::{Load, Settings};
pub use simulator::simulate;
pub use verdict::Verdict;
