//! Why a run ends before its time: the user quits, or something fails.
//!
//! Either way the frames stop, the files are finished and the summary is given. A failure is reported after that.

use crate::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

static QUIT: AtomicBool = AtomicBool::new(false);
static FAILURE: Mutex<Option<anyhow::Error>> = Mutex::new(None);

/// Asks the run to end, as Esc, closing the window and a signal do.
pub fn quit() {
    QUIT.store(true, Ordering::Relaxed);
}

pub fn quitting() -> bool {
    QUIT.load(Ordering::Relaxed)
}

/// Ends the run with an error. The first is kept, since it is the cause of the others.
pub fn fail(error: anyhow::Error) {
    lock(&FAILURE).get_or_insert(error);
    quit();
}

pub fn has_failed() -> bool {
    lock(&FAILURE).is_some()
}

pub fn take_failure() -> Option<anyhow::Error> {
    lock(&FAILURE).take()
}
