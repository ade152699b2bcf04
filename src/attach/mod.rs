//! Runs a program under the layer, and takes in the frames that its processes send.

pub mod advice;
mod installation;
mod receiver;
mod signals;

pub use receiver::Loop;
pub use signals::Ending;

use crate::engine::BadInput;
use crate::printable::shown;
use crate::session::Files;
use anyhow::{Context as _, Result};
use inflight_layer::protocol::{OPTIONS_VARIABLE, Options, UnixListener, UnixStream};
use installation::Installation;
use receiver::{Received, Receiver};
use signals::Signals;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// How often it looks for a connection, a signal and the program's end.
const POLL: Duration = Duration::from_millis(20);
/// After this long, it says that it is waiting for the program's children.
const LINGERING: Duration = Duration::from_secs(2);

pub struct Session {
    pub ending: Ending,
    /// One for each device that ran frames.
    pub loops: Vec<Loop>,
    /// What went wrong, or why there are no frames, in sentences.
    pub problems: Vec<String>,
}

/// Fails only before the program has started.
pub fn run(command: &[OsString], mut options: Options, files: Files) -> Result<Session> {
    let (program, arguments) = command.split_first().context("no program was named")?;
    let installation = Installation::new(&options)?;
    options.socket = installation.socket();
    let listener = UnixListener::bind(&options.socket)
        .with_context(|| format!("cannot listen at {}", shown(&options.socket)))?;
    listener.set_nonblocking(true)?;

    let mut command = Command::new(program);
    command.args(arguments).envs(installation.variables());
    command.env(OPTIONS_VARIABLE, serde_json::to_string(&options)?);
    let program = Path::new(program);
    let (child, signals) = Signals::spawn(&mut command)
        .map_err(|error| BadInput(format!("cannot start {}: {error}", shown(program))))?;

    let receiver = Receiver::new(files);
    let (status, received) = std::thread::scope(|scope| {
        let mut connections = Connections {
            scope,
            receiver: &receiver,
            listener,
            open: Vec::new(),
            received: Vec::new(),
        };
        (connections.follow(child, signals), connections.received)
    });
    let has_loaded = !received.is_empty();
    let (loops, mut problems) = receiver.finish(received);
    if loops.is_empty() && problems.is_empty() {
        problems.push(why_no_frames(program, has_loaded));
    }
    Ok(Session {
        ending: Ending::of(status?),
        loops,
        problems,
    })
}

struct Connections<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    receiver: &'env Receiver,
    listener: UnixListener,
    open: Vec<(UnixStream, ScopedJoinHandle<'scope, Received>)>,
    received: Vec<Received>,
}

impl Connections<'_, '_> {
    /// Serves connections until the program has ended, and so has each child that has one.
    fn follow(&mut self, mut child: Child, mut signals: Signals) -> std::io::Result<ExitStatus> {
        let (mut ended, mut has_told) = (None, false);
        loop {
            if ended.is_none() {
                signals.forward(&child);
                ended = child.try_wait()?.map(|status| (status, Instant::now()));
            }
            self.poll();
            match ended {
                Some((status, _)) if self.open.is_empty() => return Ok(status),
                Some(_) if signals.take_any() => {
                    for (stream, _) in &self.open {
                        let _ = stream.shutdown(std::net::Shutdown::Both);
                    }
                }
                Some((_, at))
                    if at.elapsed() > LINGERING && !std::mem::replace(&mut has_told, true) =>
                {
                    eprintln!(
                        "inflight: the program has ended, but a child of it still uses Vulkan; Ctrl-C stops waiting"
                    );
                }
                _ => {}
            }
            std::thread::sleep(POLL);
        }
    }

    fn poll(&mut self) {
        let receiver = self.receiver;
        while let Ok((stream, _)) = self.listener.accept() {
            let serve = || {
                stream.set_nonblocking(false)?;
                let own = stream.try_clone()?;
                std::thread::Builder::new().spawn_scoped(self.scope, move || receiver.receive(own))
            };
            match serve() {
                Ok(thread) => self.open.push((stream, thread)),
                Err(error) => self
                    .received
                    .push(Received::Failed(format!("cannot receive frames: {error}"))),
            }
        }
        for (_, thread) in self.open.extract_if(.., |(_, thread)| thread.is_finished()) {
            let failed = |_| Received::Failed("cannot receive frames: the thread panicked".into());
            self.received.push(thread.join().unwrap_or_else(failed));
        }
    }
}

fn why_no_frames(program: &Path, has_loaded: bool) -> String {
    let name = shown(program);
    match has_loaded {
        true => format!(
            "{name} used Vulkan, but finished no frame: it presented nothing and waited for no submit"
        ),
        false if is_32_bit(program) => {
            format!("{name} is a 32-bit program, and the layer is 64-bit, so nothing was measured")
        }
        false => format!(
            "{name} never used Vulkan, so nothing was measured. The layer does not see OpenGL, a 32-bit child, or a \
             program that was already running"
        ),
    }
}

fn is_32_bit(program: &Path) -> bool {
    /// The magic number, and the class of a 32-bit file.
    const ELF_32: [u8; 5] = *b"\x7fELF\x01";
    let mut head = [0; ELF_32.len()];
    let file = which::which(program)
        .ok()
        .and_then(|path| std::fs::File::open(path).ok());
    file.is_some_and(|mut file| std::io::Read::read_exact(&mut file, &mut head).is_ok())
        && head == ELF_32
        && cfg!(target_pointer_width = "64")
}
