//! One row's values, by slot.

use std::ops::Range;

use crate::convert::schema::{Cell, Schema};

/// A problem with a row's values.
pub struct ValueError {
    /// The cell at fault, unless it is the record as a whole.
    pub cell: Option<Cell>,
    pub problem: String,
}

/// Where one slot's value is in the row's text, and where it came from.
#[derive(Clone, Copy, Default)]
struct SlotValue {
    start: u32,
    end: u32,
    /// The column, from 1. Zero if the row does not mention the slot.
    column: u32,
}

/// One row's values as text.
#[derive(Default)]
pub struct Values {
    text: String,
    given: Vec<SlotValue>,
    /// Each entry of a table is mentioned, as JSON's arrays make it, even if it has no values.
    pub lists_entries: bool,
}

impl Values {
    #[inline]
    pub fn clear(&mut self, schema: &Schema) {
        self.text.clear();
        self.given.clear();
        self.given.resize(schema.slots, SlotValue::default());
    }

    /// Takes the values of `other`, and keeps its own memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.text.clone_from(&other.text);
        self.given.clone_from(&other.given);
        self.lists_entries = other.lists_entries;
    }

    #[inline]
    pub fn set(&mut self, slot: usize, text: &str, column: usize) {
        let start = self.text.len() as u32;
        if text.bytes().any(|byte| byte != b' ') {
            self.text.push_str(text);
        }
        self.given[slot] = SlotValue { start, end: self.text.len() as u32, column: column as u32 };
    }

    /// The slot's value, which is empty for null.
    #[inline]
    pub fn text(&self, slot: usize) -> &str {
        let SlotValue { start, end, .. } = self.given[slot];
        &self.text[start as usize..end as usize]
    }

    pub fn column(&self, slot: usize) -> Option<usize> {
        Some(self.given[slot].column as usize).filter(|&column| column > 0)
    }

    /// The first of `slots` that is not null.
    pub fn first_value(&self, slots: Range<usize>) -> Option<usize> {
        slots.into_iter().find(|&slot| self.given[slot].end > self.given[slot].start)
    }
}
