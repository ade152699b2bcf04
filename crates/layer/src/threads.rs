//! Numbers and names for the program's threads, and how the layer starts its own.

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

/// Threads that `start` spawns take none of the process's signals. A program that blocks a signal in
/// its own threads, to read it at leisure, would otherwise be killed through one of the layer's.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    let _blocked = BlockedSignals::new();
    start()
}

/// It has the mask that this thread gets back.
#[cfg(unix)]
struct BlockedSignals(libc::sigset_t);

#[cfg(unix)]
impl BlockedSignals {
    fn new() -> Self {
        use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        // SAFETY: the calls fill in both sets, and change only this thread's mask.
        unsafe {
            let (mut blocked, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut blocked);
            // A thread's own faults still have to reach the handlers for them.
            for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
            Self(before)
        }
    }
}

#[cfg(unix)]
impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that this thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
