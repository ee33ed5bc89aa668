//! Adds up a summary's rows: each thread in a hash table of its own, which spills as a sorted run
//! when it is full. Adding is exact, and FIRST and LAST go by places in the input, so it does not
//! matter who added what.

use std::sync::Mutex;

use super::keyed_rows::KeyedRows;
use crate::error::Result;
use crate::merge::{Order, Runs, SortKey, Stock};
use crate::parallel::lock;
use crate::record::Scratch;
use crate::view::program::Summary;
use crate::view::summary_cell::{PLACE_BYTES, WORD_BYTES, read_total, write_total};
use crate::view::syntax::Role;

/// The memory for merging one summary's runs.
const MERGE_BYTES: usize = 8 << 20;

impl Summary {
    /// A table for its rows.
    pub(super) fn no_rows(&self) -> KeyedRows {
        KeyedRows::new(self.key_len, self.row_len)
    }

    /// Adds `row` to the one of its group among `rows`.
    pub(super) fn add(&self, row: &[u8], rows: &mut KeyedRows) {
        match rows.namesake_mut(row) {
            Some(own) => fold(self, own, row),
            None => rows.push(row),
        }
    }
}

/// Adds `other` to `row`. Either may stand for one record or many.
#[inline(always)]
fn fold(summary: &Summary, row: &mut [u8], other: &[u8]) {
    let place = |nth: usize| {
        summary
            .places
            .map_or(0..0, |start| start + nth * PLACE_BYTES..start + (nth + 1) * PLACE_BYTES)
    };
    let (is_earlier, is_later) = match summary.places {
        Some(_) => (other[place(0)] < row[place(0)], other[place(1)] > row[place(1)]),
        None => (false, false),
    };
    for (role, cell) in &summary.cells {
        let own = &mut row[cell.clone()];
        let new = &other[cell.clone()];
        let replaces = match role {
            Role::Sum => {
                write_total(read_total(own) + read_total(new), own);
                false
            }
            Role::Min => *new < *own,
            Role::Max => *new > *own,
            Role::First => is_earlier,
            _ => is_later,
        };
        if replaces {
            own.copy_from_slice(new);
        }
    }
    for nth in [is_earlier.then_some(0), is_later.then_some(1)].into_iter().flatten() {
        row[place(nth)].copy_from_slice(&other[place(nth)]);
    }
}

/// A row begins with its key, whose bytes order the groups.
impl SortKey for Summary {
    fn words(&self) -> usize {
        self.key_len / WORD_BYTES
    }

    fn extract(&self, row: &[u8], words: &mut [u64]) -> bool {
        words
            .iter_mut()
            .zip(row.as_chunks().0)
            .for_each(|(word, bytes)| *word = u64::from_be_bytes(*bytes));
        true
    }
}

/// The rows of one summary that have left their tables.
pub struct Spill<'a> {
    summary: &'a Summary,
    scratch: &'a Scratch,
    stock: Mutex<Stock>,
}

impl<'a> Spill<'a> {
    pub fn new(summary: &'a Summary, scratch: &'a Scratch) -> Self {
        Self { summary, scratch, stock: Mutex::default() }
    }

    fn runs<'s>(&'s self, stock: &'s mut Stock) -> Runs<'s> {
        let order = Order { key: self.summary, record_len: self.summary.row_len };
        Runs::new(order, MERGE_BYTES, 1, self.scratch, stock)
    }

    fn store(&self, run: Vec<u8>) -> Result<()> {
        let mut stock = lock(&self.stock);
        let mut runs = self.runs(&mut stock);
        runs.hold(run);
        runs.spill()
    }

    /// Empties `table` into a new run on disk.
    pub fn take(&self, table: &mut KeyedRows) -> Result<()> {
        let run = table.sorted().concat();
        table.clear();
        self.store(run)
    }

    /// Adds rows that are in group order.
    pub fn add_run(&self, rows: &[u8]) -> Result<()> {
        let mut runs = rows.chunks(MERGE_BYTES.next_multiple_of(self.summary.row_len));
        runs.try_for_each(|run| self.store(run.to_vec()))
    }

    /// Hands `visit` each finished row of the runs and `tables`, in group order.
    pub fn finish(
        &self,
        tables: impl Iterator<Item = KeyedRows>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut stock = std::mem::take(&mut *lock(&self.stock));
        let mut runs = self.runs(&mut stock);
        tables.for_each(|table| runs.hold(table.sorted().concat()));
        let summary = self.summary;
        let mut finished = Vec::new();
        runs.visit(|row| {
            if finished.is_empty() {
                finished.extend_from_slice(row);
            } else if finished.starts_with(&row[..summary.key_len]) {
                fold(summary, &mut finished, row);
            } else {
                visit(&finished)?;
                finished.copy_from_slice(row);
            }
            Ok(())
        })?;
        if finished.is_empty() { Ok(()) } else { visit(&finished) }
    }
}
