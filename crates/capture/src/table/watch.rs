//! Notices when cells that seldom change do, so that they need not be parsed in every row.

use super::{Column, Row};

#[derive(Clone)]
pub struct Watch {
    /// Each column with its text in the last row.
    cells: Vec<(Column, Vec<u8>)>,
    has_looked: bool,
}

impl Watch {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let present = columns.into_iter().filter(|column| column.exists());
        Self {
            cells: present.map(|column| (column, Vec::new())).collect(),
            has_looked: false,
        }
    }

    /// Whether the cells differ from the last row's. The first row counts as a change.
    pub fn sees_change(&mut self, row: &Row) -> bool {
        let mut changed = !std::mem::replace(&mut self.has_looked, true);
        for (column, last) in &mut self.cells {
            let text = row.raw(*column);
            if !text.iter().eq(last.iter()) {
                text.clone_into(last);
                changed = true;
            }
        }
        changed
    }
}
