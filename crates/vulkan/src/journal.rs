//! The latest events of some kind, for any number of readers.

use std::collections::VecDeque;

/// It keeps a fixed number of entries and never allocates again. Reading takes nothing away: each
/// reader has a cursor of its own.
pub(crate) struct Journal<T> {
    entries: VecDeque<T>,
    capacity: usize,
    /// The cursor of the oldest entry.
    first: u64,
}

impl<T> Journal<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            entries: VecDeque::with_capacity(capacity),
            capacity,
            first: 0,
        }
    }

    pub fn push(&mut self, entry: T) {
        if self.entries.len() == self.capacity {
            self.entries.pop_front();
            self.first += 1;
        }
        self.entries.push_back(entry);
    }

    /// The entry that was pushed as the `cursor`th, if it is still kept.
    pub fn get(&self, cursor: u64) -> Option<&T> {
        self.entries.get(cursor.checked_sub(self.first)? as usize)
    }

    /// The oldest entry that `cursor` has not passed. The cursor moves past it.
    pub fn read(&self, cursor: &mut u64) -> Option<&T> {
        *cursor = self.first.max(*cursor);
        self.get(*cursor).inspect(|_| *cursor += 1)
    }
}
