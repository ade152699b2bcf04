//! The thread that owns the engine. If the window system never returns from one of its calls, it can
//! be left behind, and the run still ends in good order.

use super::quitting;
use crate::engine::{Engine, PresentWatch};
use crate::frames::Context;
use anyhow::{Result, anyhow, bail};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

/// The recorder polls, because waking it would cost the frame thread a system call a frame.
const POLL: Duration = Duration::from_millis(20);
/// How long a call may take before it no longer holds up quitting. A wait for a present fence takes up to 1 s.
const STUCK_CALL: Duration = Duration::from_millis(1400);

/// The user has quit during a call that does not return.
#[derive(Debug, thiserror::Error)]
#[error("the driver or the window system has stopped answering, as it may for a hidden window")]
pub struct LeftBehind;

type Task = Box<dyn FnOnce(&mut Engine) + Send>;

pub struct FrameThread {
    /// `None` once it has been told to end, or left behind.
    tasks: Option<Sender<Task>>,
    /// It is disconnected once the engine is gone.
    alive: Receiver<()>,
    watchdog: Watchdog,
}

struct Watchdog {
    watch: PresentWatch,
    context: Context,
}

impl FrameThread {
    pub fn start(
        context: Context,
        watch: PresentWatch,
        make: impl FnOnce() -> Result<Engine> + Send + 'static,
    ) -> Result<Self> {
        let (tasks, to_do) = channel::<Task>();
        let ((report, made), (lifeline, alive)) = (channel(), channel());
        std::thread::Builder::new()
            .name("frames".into())
            .spawn(move || {
                let _lifeline: Sender<()> = lifeline;
                match make() {
                    Ok(mut engine) => {
                        let _ = report.send(Ok(()));
                        to_do.iter().for_each(|task| task(&mut engine));
                    }
                    Err(error) => drop(report.send(Err(error))),
                }
            })?;
        let mut thread = Self {
            tasks: Some(tasks),
            alive,
            watchdog: Watchdog { watch, context },
        };
        thread.answer(&made, || false)?;
        Ok(thread)
    }

    /// Has it carry out `task`. Meanwhile it calls `poll` every so often, and at once again while
    /// that says that it is behind.
    pub fn call<R: Send + 'static>(
        &mut self,
        task: impl FnOnce(&mut Engine) -> Result<R> + Send + 'static,
        poll: impl FnMut() -> bool,
    ) -> Result<R> {
        let (report, answer) = channel();
        let tasks = self.tasks.as_ref().ok_or(LeftBehind)?;
        // If the thread has gone, the answer says so.
        let _ = tasks.send(Box::new(move |engine| drop(report.send(task(engine)))));
        self.answer(&answer, poll)
    }

    fn answer<R>(&mut self, answer: &Receiver<Result<R>>, poll: impl FnMut() -> bool) -> Result<R> {
        let received = self.watchdog.receive(answer, poll);
        if received.is_err() {
            self.tasks = None;
        }
        received?.ok_or_else(|| anyhow!("the frame thread panicked"))?
    }
}

impl Drop for FrameThread {
    fn drop(&mut self) {
        if self.tasks.take().is_some() {
            let _ = self.watchdog.receive(&self.alive, || false);
        }
    }
}

impl Watchdog {
    /// `None` if the sender has gone.
    fn receive<T>(
        &self,
        receiver: &Receiver<T>,
        mut poll: impl FnMut() -> bool,
    ) -> Result<Option<T>> {
        let (mut call, mut since) = (None, Instant::now());
        loop {
            match receiver.recv_timeout(if poll() { Duration::ZERO } else { POLL }) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return Ok(received.ok()),
            }
            let current = self.watch.current_call();
            if std::mem::replace(&mut call, current) != current {
                since = Instant::now();
            }
            if call.is_some() && since.elapsed() >= STUCK_CALL && quitting() {
                // The call has the queue and the swapchain, and keeps them.
                self.context.abandon();
                bail!(LeftBehind);
            }
        }
    }
}
