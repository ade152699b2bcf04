//! A frame's times, and what follows from them: statistics, the verdict and the pacer.
//!
//! Use it through the crate `inflight`, which has these modules under the same names.
#![forbid(unsafe_code)]

pub mod pacing;
pub mod timing;
