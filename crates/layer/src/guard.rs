//! Keeps every failure of the layer's from the program: it becomes a pass-through, and says so once.

use crate::protocol::{OPTIONS_VARIABLE, Options};
use std::fmt::Display;
use std::io::Write as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

static IS_OFF: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// What the command has asked for. `None` where it did not start this process.
pub fn options() -> Option<&'static Options> {
    static OPTIONS: OnceLock<Option<Options>> = OnceLock::new();
    let read = || {
        // The layer has a standard library of its own, so this is not the program's hook.
        std::panic::set_hook(Box::new(|panic| {
            turn_off(panic.to_string().replace('\n', " "))
        }));
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                IS_FORKED.store(true, Ordering::Relaxed);
                turn_off_silently();
            }
            // SAFETY: the handler only sets flags, and the library is never unloaded.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
        serde_json::from_str(&std::env::var(OPTIONS_VARIABLE).ok()?).ok()
    };
    OPTIONS.get_or_init(read).as_ref()
}

pub fn is_on() -> bool {
    !IS_OFF.load(Ordering::Relaxed)
}

/// Whether this is a child that has the layer's memory, but neither its threads nor its locks' owners.
pub fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}

pub fn turn_off(cause: impl Display) {
    if !IS_OFF.swap(true, Ordering::Relaxed) {
        let message =
            format!("inflight: the layer is off, and the program runs on without it: {cause}\n");
        let _ = std::io::stderr().write_all(message.as_bytes());
    }
}

pub fn turn_off_silently() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// Does the layer's own work, unless it is off. `None` means: go on as if there were no layer.
pub fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    is_on().then(|| even_if_off(work))?
}

/// As [`attempt`], for what has to be cleaned up in any case.
pub fn even_if_off<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    if is_forked() {
        return None;
    }
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => turn_off(error),
        Err(_) => turn_off("it panicked"),
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stays_inside_and_ends_all_further_work() {
        assert_eq!(attempt(|| Ok(1)), Some(1));
        assert_eq!(attempt::<u32>(|| panic!("a bug")), None);
        assert_eq!(attempt(|| Ok(1)), None);
        assert_eq!(even_if_off(|| Ok(1)), Some(1));
    }
}
