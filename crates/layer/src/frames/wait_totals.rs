//! The time that each thread has spent in each function that may block.

use super::{Call, ThreadId};
use crate::protocol::WaitTotal;

/// A program that starts a thread for each job would make the list grow without end.
const MOST_KEPT: usize = 48;
const OTHER_THREADS: &str = "other threads";

struct Total {
    thread: Option<ThreadId>,
    function: &'static str,
    calls: u64,
    ms: f64,
}

#[derive(Default)]
pub struct WaitTotals(Vec<Total>);

impl WaitTotals {
    pub fn add(&mut self, call: &Call) {
        let find = |thread| {
            (self.0.iter()).position(|own| own.thread == thread && own.function == call.function)
        };
        let thread = Some(call.thread).filter(|_| self.0.len() < MOST_KEPT);
        let index = find(Some(call.thread)).or_else(|| find(thread));
        let total = match index {
            Some(index) => &mut self.0[index],
            None => self.0.push_mut(Total {
                thread,
                function: call.function,
                calls: 0,
                ms: 0.0,
            }),
        };
        total.calls += 1;
        total.ms += call.span.ms();
    }

    pub fn list(&self, name: impl Fn(ThreadId) -> String) -> Vec<WaitTotal> {
        let total = |own: &Total| WaitTotal {
            thread: own.thread.map_or(OTHER_THREADS.into(), &name),
            function: own.function.into(),
            calls: own.calls,
            ms: own.ms,
        };
        self.0.iter().map(total).collect()
    }
}
