//! Logs that give only an instant for each frame: FRAPS's, and ours when they have lost columns.

use super::Logged;
use crate::LoadError;
use crate::table::{Column, Head, Row, Table};

/// The clock in FRAPS's files, whose only other column is `Frame`.
pub const FRAPS_CLOCK: &str = "Time (ms)";

pub fn fraps_wrote(head: &Head) -> bool {
    head.has("Frame") && head.has(FRAPS_CLOCK)
}

#[derive(Clone)]
pub struct Columns {
    clock: Column,
    warmup: Column,
}

impl Columns {
    /// Takes the clock that the run's own frame times came from. `None` if there is none.
    pub fn find(table: &Table) -> Result<Option<Self>, LoadError> {
        let clocks: &[_] = match fraps_wrote(&table.head) {
            true => &[FRAPS_CLOCK],
            false => &["presented_ms", "gpu_end_ms", "done_ms", "start_ms"],
        };
        for name in clocks {
            let (clock, mut is_filled) = (table.head.column(name)?, false);
            table.sample(|row| is_filled |= row.instant(clock).is_some());
            if is_filled {
                let warmup = table.head.column("warmup")?;
                return Ok(Some(Self { clock, warmup }));
            }
        }
        Ok(None)
    }

    pub fn parse(&self, row: &Row) -> Logged {
        Logged {
            warmup: row.flag(self.warmup),
            clock_ms: row.instant(self.clock),
            timed_by_clock: true,
            ..Logged::default()
        }
    }
}
