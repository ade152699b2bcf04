//! One of our own captures that has lost columns, but not all of its instants.

use super::Logged;
use crate::LoadError;
use crate::table::{Column, Row, Table};

#[derive(Clone)]
pub struct Columns {
    clock: Column,
    warmup: Column,
}

impl Columns {
    /// Takes the clock that the run's own frame times came from. `None` if there is none.
    pub fn find(table: &Table) -> Result<Option<Self>, LoadError> {
        for name in ["presented_ms", "gpu_end_ms", "done_ms", "start_ms"] {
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
