//! Passes signals on to the program, and its exit status back.

use std::io;
use std::process::{Child, Command, ExitStatus};

/// How the program ended.
#[derive(Clone, Copy)]
pub struct Ending(ExitStatus);

impl Ending {
    pub fn of(status: ExitStatus) -> Self {
        Self(status)
    }

    /// Ends this process in the same way.
    pub fn repeat(self) -> ! {
        #[cfg(target_os = "linux")]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&self.0) {
            use nix::sys::resource::{Resource, setrlimit};
            /// What shells add to a signal's number.
            const SIGNALLED: i32 = 128;
            // Our own core would only take the place of the program's.
            let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            std::process::exit(SIGNALLED + signal);
        }
        std::process::exit(self.0.code().unwrap_or(1))
    }
}

#[cfg(target_os = "linux")]
pub struct Signals(Option<nix::sys::signalfd::SignalFd>);

#[cfg(target_os = "linux")]
impl Signals {
    /// Starts the program, and from then on takes this process's signals. No other thread runs yet.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        use nix::sys::signal::{SigSet, Signal::*};
        use nix::sys::signalfd::{SfdFlags, SignalFd};
        // The program inherits the mask, and must not get what this process has blocked for itself.
        let blocked = SigSet::from(SIGXFSZ);
        blocked.thread_unblock()?;
        let child = command.spawn()?;
        let taken = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]);
        let signals =
            SignalFd::with_flags(&taken, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC).ok();
        let _ = blocked.thread_block();
        let signals = signals.filter(|_| taken.thread_block().is_ok());
        Ok((child, Self(signals)))
    }

    /// Sends on what has come. What a terminal sends has reached the program by itself.
    pub fn forward(&mut self, child: &Child) {
        use nix::sys::signal::{Signal, kill};
        while let Some(info) = self.next() {
            let is_from_terminal =
                info.ssi_code == libc::SI_KERNEL && info.ssi_signo != libc::SIGHUP as u32;
            if !is_from_terminal && let Ok(signal) = Signal::try_from(info.ssi_signo as i32) {
                let _ = kill(nix::unistd::Pid::from_raw(child.id() as i32), signal);
            }
        }
    }

    /// Whether any has come.
    pub fn take_any(&mut self) -> bool {
        self.next().is_some()
    }

    fn next(&mut self) -> Option<libc::signalfd_siginfo> {
        self.0.as_ref()?.read_signal().ok()?
    }
}

/// Elsewhere the console sends Ctrl-C to the program too, and this process only has to outlive it.
#[cfg(not(target_os = "linux"))]
pub struct Signals(std::sync::mpsc::Receiver<()>);

#[cfg(not(target_os = "linux"))]
impl Signals {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let (sender, receiver) = std::sync::mpsc::channel();
        ctrlc::set_handler(move || _ = sender.send(())).map_err(io::Error::other)?;
        Ok((command.spawn()?, Self(receiver)))
    }

    pub fn forward(&mut self, _: &Child) {
        while self.take_any() {}
    }

    pub fn take_any(&mut self) -> bool {
        self.0.try_recv().is_ok()
    }
}
