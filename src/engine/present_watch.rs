//! Lets other threads see, and hold back, the frame loop's calls into the window system.

use crate::lock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// A present that takes longer is that of a hidden window, which commits nothing.
const LONGEST_PRESENT: Duration = Duration::from_millis(250);
/// The window's thread needs far less than this to dispatch its events.
const LONGEST_HOLD: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct PresentWatch(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Odd during a call.
    calls: AtomicU64,
    gate: Mutex<Gate>,
    gate_changed: Condvar,
}

#[derive(Default)]
struct Gate {
    is_presenting: bool,
    is_held: bool,
}

/// While it lives, no present is made.
pub struct PresentHold(PresentWatch);

impl PresentWatch {
    /// A number for the call in progress, if there is one. Such calls have no timeout.
    pub fn current_call(&self) -> Option<u64> {
        Some(self.0.calls.load(Ordering::Relaxed)).filter(|count| count % 2 == 1)
    }

    /// Waits for a present that is in progress, and holds later ones back.
    pub fn hold_presents(&self) -> PresentHold {
        let mut gate = lock(&self.0.gate);
        gate.is_held = true;
        drop(
            (self.0.gate_changed)
                .wait_timeout_while(gate, LONGEST_PRESENT, |gate| gate.is_presenting),
        );
        PresentHold(self.clone())
    }

    pub(super) fn during<R>(&self, call: impl FnOnce() -> R) -> R {
        self.0.calls.fetch_add(1, Ordering::Relaxed);
        let result = call();
        self.0.calls.fetch_add(1, Ordering::Relaxed);
        result
    }

    /// It also waits for a hold that began during the present, so that the next frame has the input
    /// which that hold was waiting to dispatch.
    pub(super) fn present<R>(&self, call: impl FnOnce() -> R) -> R {
        self.await_gate(true);
        let result = self.during(call);
        self.await_gate(false);
        result
    }

    fn await_gate(&self, is_presenting: bool) {
        let mut gate = lock(&self.0.gate);
        gate.is_presenting = false;
        if gate.is_held {
            self.0.gate_changed.notify_all();
            let waited =
                (self.0.gate_changed).wait_timeout_while(gate, LONGEST_HOLD, |gate| gate.is_held);
            gate = waited.unwrap_or_else(std::sync::PoisonError::into_inner).0;
        }
        gate.is_presenting = is_presenting;
    }
}

impl Drop for PresentHold {
    fn drop(&mut self) {
        lock(&self.0.0.gate).is_held = false;
        self.0.0.gate_changed.notify_all();
    }
}
