//! Rebuilds a user's shader when it is saved, off the frame thread.

use super::ShaderFile;
use crate::frames::Context;
use anyhow::Result;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

/// Polling sees every way of saving, on every system, and one look costs microseconds.
const POLL: Duration = Duration::from_millis(100);

pub struct Reloads<T> {
    /// Dropping both ends the thread.
    ends: Option<(Sender<()>, Receiver<Result<T>>)>,
    thread: Option<JoinHandle<()>>,
    context: Context,
}

impl<T: Send + 'static> Reloads<T> {
    /// `build` may submit to the context's queue.
    pub fn watch(
        context: Context,
        file: ShaderFile,
        build: impl Fn(&ShaderFile) -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        let ((stop, stopped), (report, results)) = (channel(), sync_channel(1));
        let work = move || {
            let (mut built, mut seen) = (file.sources.clone(), file.sources);
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let now = built.restamped();
                // A file that is still changing is still being written.
                if now != built && now == seen {
                    let attempt;
                    (attempt, built) = ShaderFile::attempt(&file.path);
                    if report.send(attempt.and_then(|file| build(&file))).is_err() {
                        return;
                    }
                }
                seen = now;
            }
        };
        let thread = std::thread::Builder::new()
            .name("shader".into())
            .spawn(work)?;
        Ok(Self {
            ends: Some((stop, results)),
            thread: Some(thread),
            context,
        })
    }

    /// The result of the latest save, if it has not been taken yet.
    pub fn take(&self) -> Option<Result<T>> {
        self.ends.as_ref()?.1.try_recv().ok()
    }
}

impl<T> Drop for Reloads<T> {
    fn drop(&mut self) {
        self.ends = None;
        // The thread may be waiting for a queue that a stuck present never releases.
        let thread = self.thread.take().filter(|_| !self.context.is_hung());
        // A panic there has already been printed.
        let _ = thread.map(JoinHandle::join);
    }
}
