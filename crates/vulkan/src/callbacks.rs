//! The thread that waits for frames and calls back.

use super::completion::Signal;
use super::waiting::until_hung;
use super::{Context, Error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

type Callback = Box<dyn FnOnce(Result<(), Error>) + Send>;

pub(super) struct Callbacks {
    /// Those of the open frame. They have nothing to wait for until its last submit.
    unarmed: Vec<Callback>,
    /// `None` only while dropping. Without a signal, the frame never had its last submit.
    worker: Option<(Sender<Job>, JoinHandle<()>)>,
}

struct Job(Option<Signal>, Callback);

impl Callbacks {
    pub fn start(context: &Context) -> Result<Self, Error> {
        let (context, (sender, jobs)) = (context.clone(), channel());
        let serve = move || {
            for Job(signal, callback) in jobs {
                // The signal is let go before the call, so that a slow one does not keep its fence.
                let outcome = signal
                    .ok_or(Error::Misuse("the frame was never finished"))
                    .and_then(|signal| until_hung(&context, |slice| signal.wait(slice)));
                // A panic has been printed, and must not cost later frames their calls.
                let _ = catch_unwind(AssertUnwindSafe(|| callback(outcome)));
            }
        };
        let thread = std::thread::Builder::new()
            .name("frame callbacks".into())
            .spawn(serve)
            .map_err(|_| Error::Unavailable("a thread for callbacks"))?;
        Ok(Self {
            unarmed: Vec::new(),
            worker: Some((sender, thread)),
        })
    }

    pub fn add(&mut self, callback: Callback) {
        self.unarmed.push(callback);
    }

    /// Hands the open frame's callbacks to the thread.
    pub fn arm(&mut self, signal: Option<&Signal>) {
        if let Some((sender, _)) = &self.worker {
            for callback in self.unarmed.drain(..) {
                // The thread ends only when the sender is dropped.
                let _ = sender.send(Job(signal.cloned(), callback));
            }
        }
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        self.arm(None);
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            // A callback may be what drops the ring, and a thread cannot wait for itself.
            if thread.thread().id() != std::thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}
