//! What is left to do when a run cannot go on.

use super::Engine;
use crate::engine::ports::Sink;
use crate::frames;
use std::time::Duration;

/// How long a frame that was in flight at a failure is given to finish.
const LAST_WAIT: Duration = Duration::from_millis(100);

/// Whether no frame can follow, under any settings.
pub(super) fn is_fatal(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(frames::Error::is_fatal)
}

impl Engine {
    /// Sends on the records of the frames that have finished.
    pub(super) fn wind_up(&mut self, error: &anyhow::Error, sink: &dyn Sink) {
        // A lost device may call a frame finished that it never drew.
        if !is_fatal(error) {
            for _ in 0..self.ring.in_flight() {
                let _ = self.ring.wait_timeout(LAST_WAIT);
            }
            self.side.poll();
        }
        self.pacer.flush(&self.ring);
        // The first error is the cause.
        let _ = self.collect(sink);
    }
}
