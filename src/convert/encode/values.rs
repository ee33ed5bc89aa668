//! One row's values, by slot.

use std::ops::Range;

use crate::convert::schema::{Cell, Schema};

/// A problem with a row's values, after the cell that has it.
pub type Flaw = (Option<Cell>, String);

#[derive(Clone, Copy, Default)]
struct Given {
    start: u32,
    end: u32,
    /// From 1. Zero if the row does not mention the slot.
    column: u32,
}

#[derive(Default)]
pub struct Values {
    text: String,
    given: Vec<Given>,
    /// Each entry of a table is mentioned, as JSON's arrays make it, even if it has no values.
    pub lists_entries: bool,
}

impl Values {
    #[inline]
    pub fn clear(&mut self, schema: &Schema) {
        self.text.clear();
        self.given.clear();
        self.given.resize(schema.slots, Given::default());
    }

    #[inline]
    pub fn set(&mut self, slot: usize, text: &str, column: usize) {
        let start = self.text.len() as u32;
        if text.bytes().any(|byte| byte != b' ') {
            self.text.push_str(text);
        }
        self.given[slot] = Given { start, end: self.text.len() as u32, column: column as u32 };
    }

    /// Empty for null.
    #[inline]
    pub fn text(&self, slot: usize) -> &str {
        let Given { start, end, .. } = self.given[slot];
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
