//! Notices when cells that seldom change do, so that they need not be parsed in every row.

use super::{Column, Row};
use std::ops::Range;

#[derive(Clone)]
pub struct Watch {
    /// Runs of neighbouring columns, each with its last text.
    runs: Vec<(Range<usize>, Vec<u8>)>,
    has_looked: bool,
}

impl Watch {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let mut places: Vec<_> = columns.into_iter().filter_map(|column| column.0).collect();
        places.sort_unstable();
        let runs = places.chunk_by(|a, b| a + 1 == *b);
        Self {
            runs: runs
                .map(|run| (run[0]..run[0] + run.len(), Vec::new()))
                .collect(),
            has_looked: false,
        }
    }

    /// Whether the cells differ from the last row's. Those of the first row do.
    pub fn sees_change(&mut self, row: &Row) -> bool {
        let mut changed = !std::mem::replace(&mut self.has_looked, true);
        for (columns, last) in &mut self.runs {
            let text = row.run(columns.clone());
            if text != last {
                text.clone_into(last);
                changed = true;
            }
        }
        changed
    }
}
