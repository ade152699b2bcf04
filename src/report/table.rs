//! A table of text, for a terminal or a page.

use crate::timing::figures::UNKNOWN;
use std::fmt;

pub struct Table {
    pub head: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The rows that a page marks as the best.
    pub best: Vec<usize>,
}

impl Table {
    pub fn new(head: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            head: head.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            best: Vec::new(),
        }
    }

    pub fn push(&mut self, name: impl Into<String>, cells: impl IntoIterator<Item = String>) {
        self.rows.push_mut(vec![name.into()]).extend(cells);
    }

    /// The cells under one heading.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &String> + Clone {
        self.rows.iter().filter_map(move |row| row.get(index))
    }

    /// Removes the columns of which nothing is known. Every row must be full.
    pub fn drop_unknown_columns(&mut self) {
        for index in (0..self.head.len()).rev() {
            if self.column(index).all(|cell| cell == UNKNOWN) {
                self.head.remove(index);
                self.rows.iter_mut().for_each(|row| drop(row.remove(index)));
            }
        }
    }
}

impl fmt::Display for Table {
    /// The first column is set flush left and the others flush right.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |(index, cell): (usize, &String)| {
            let cells = self.column(index).chain(self.head.get(index));
            let width = cells.map(|cell| cell.chars().count()).max().unwrap_or(0);
            match index {
                0 => format!("{cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            }
        };
        for row in [&self.head].into_iter().chain(&self.rows) {
            let line: String = row.iter().enumerate().map(cell).collect();
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
