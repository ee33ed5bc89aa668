//! Puts the results of parallel work back in order.

use std::collections::BTreeMap;

/// A queue of items that are numbered from 0, and may be added in any order.
pub struct InOrder<T> {
    due: usize,
    waiting: BTreeMap<usize, T>,
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { due: 0, waiting: BTreeMap::new() }
    }
}

impl<T> InOrder<T> {
    pub fn add(&mut self, number: usize, item: T) {
        self.waiting.insert(number, item);
    }

    /// The number of the next item to be taken.
    pub fn due(&self) -> usize {
        self.due
    }

    /// Takes the next item, if it has been added.
    pub fn pop(&mut self) -> Option<T> {
        self.waiting.remove(&self.due).inspect(|_| self.due += 1)
    }
}
