//! A short list that is `Copy`, so that a frame's record needs no allocation.

use std::fmt;
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy)]
pub(super) struct InlineVec<T, const CAPACITY: usize> {
    items: [T; CAPACITY],
    len: usize,
}

impl<T: Copy, const CAPACITY: usize> InlineVec<T, CAPACITY> {
    /// An empty list. `filler` stands in the unused places.
    pub fn new(filler: T) -> Self {
        Self {
            items: [filler; CAPACITY],
            len: 0,
        }
    }

    /// Returns `false` if the list is full.
    pub fn try_push(&mut self, item: T) -> bool {
        let has_room = self.len < CAPACITY;
        if has_room {
            self.items[self.len] = item;
            self.len += 1;
        }
        has_room
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T, const CAPACITY: usize> Deref for InlineVec<T, CAPACITY> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T, const CAPACITY: usize> DerefMut for InlineVec<T, CAPACITY> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

impl<T: PartialEq, const CAPACITY: usize> PartialEq for InlineVec<T, CAPACITY> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: fmt::Debug, const CAPACITY: usize> fmt::Debug for InlineVec<T, CAPACITY> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
