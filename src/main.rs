//! The `inflight` program.

fn main() -> std::process::ExitCode {
    inflight::cli::main()
}
