//! Holds a frame until a deadline that may move, and keeps the ledger up to date meanwhile.

use super::Slot;
use super::ledger::Ledger;
use super::ports::{Controls, Sink};
use crate::frames::{self, Frame};
use anyhow::Result;
use std::time::Instant;

#[derive(Default)]
pub struct Sleeper(frames::Sleeper);

impl Sleeper {
    /// Waits for `deadline_ms`, which is asked again, with the present time, whenever an earlier
    /// frame has finished. Returns when the wait ended, or `None` if there was none.
    pub fn wait<State>(
        &mut self,
        frame: &mut Frame<Slot, State>,
        ledger: &mut Ledger,
        (controls, sink): (&dyn Controls, &dyn Sink),
        mut deadline_ms: impl FnMut(&mut Ledger, f64) -> f64,
    ) -> Result<Option<Instant>> {
        let mut waited = false;
        loop {
            let now = Instant::now();
            let now_ms = ledger.ms(now);
            let deadline_ms = deadline_ms(ledger, now_ms);
            if deadline_ms <= now_ms || controls.quitting() {
                return Ok(waited.then_some(now));
            }
            waited = true;
            if let Some(ended) = self.0.sleep_toward(frame, ledger.instant(deadline_ms))? {
                return Ok(Some(ended));
            }
            ledger.collect(frame.ring(), sink)?;
        }
    }
}
