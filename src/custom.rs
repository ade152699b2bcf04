//! The whole `inflight` program around a workload of your own, so that `compare`, the window and
//! the captures measure your `ash` code under every mode. `examples/own_workload.rs` is one.

pub use crate::engine::vulkan::Handles;
pub use crate::workloads::custom::Workload;

/// Runs the command line with `W` as the default workload. Call it first in `main`, before any
/// thread starts, because it sets an environment variable.
pub fn main<W: Workload>() -> std::process::ExitCode {
    crate::workloads::custom::register::<W>();
    crate::cli::main()
}
