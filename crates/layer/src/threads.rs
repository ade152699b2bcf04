//! Numbers and names for the program's threads.

use crate::frames::ThreadId;
use inflight_vulkan::lock;
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

const MOST_NAMES: usize = 1024;

static NAMES: Mutex<Vec<(ThreadId, String)>> = Mutex::new(Vec::new());

pub fn current() -> ThreadId {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static OWN: Cell<Option<ThreadId>> = const { Cell::new(None) });
    OWN.get().unwrap_or_else(|| {
        let thread = ThreadId(COUNT.fetch_add(1, Ordering::Relaxed) + 1);
        OWN.set(Some(thread));
        let mut names = lock(&NAMES);
        if names.len() < MOST_NAMES {
            names.extend(system_name().map(|name| (thread, name)));
        }
        thread
    })
}

/// Its number, in the order of the threads' first calls, and the name that it had then.
pub fn name(thread: ThreadId) -> String {
    match lock(&NAMES).iter().find(|(own, _)| *own == thread) {
        Some((_, name)) => format!("{} ({name})", thread.0),
        None => thread.0.to_string(),
    }
}

fn system_name() -> Option<String> {
    let name = std::fs::read_to_string("/proc/thread-self/comm").ok()?;
    Some(name.trim_end().into())
}
