//! The `inflight` program.

fn main() -> std::process::ExitCode {
    // A limit on the size of files then fails the write, as a full disk does, instead of killing.
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
    inflight::cli::main()
}
