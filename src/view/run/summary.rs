//! Adds up a summary's rows: each thread in a hash table of its own, which spills as a sorted run
//! when it is full. Adding is exact, and FIRST and LAST go by places in the input, so it does not
//! matter who added what.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::keyed_rows::KeyedRows;
use crate::error::Result;
use crate::record::{Scratch, ScratchFile};
use crate::view::program::Summary;
use crate::view::summary_cell::{PLACE_BYTES, read_total, write_total};
use crate::view::syntax::Role;

const SPILL_WRITE_BYTES: usize = 256 << 10;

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

/// One summary's sorted runs on disk.
#[derive(Default)]
pub struct Spill {
    file: Option<ScratchFile>,
    runs: Vec<Range<usize>>,
}

impl Spill {
    /// Empties `accumulator` into a new run.
    pub fn take(
        &mut self,
        accumulator: &mut KeyedRows,
        summary: &Summary,
        scratch: &Scratch,
    ) -> Result<()> {
        let rows = accumulator.sorted();
        let pieces = rows.chunks(SPILL_WRITE_BYTES.div_ceil(summary.row_len));
        self.add_run(pieces.map(<[_]>::concat), scratch)?;
        accumulator.clear();
        Ok(())
    }

    /// Adds rows that are in group order.
    pub fn add_run(
        &mut self,
        pieces: impl IntoIterator<Item = impl AsRef<[u8]>>,
        scratch: &Scratch,
    ) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(scratch.create()?),
        };
        let first = file.len() as usize;
        pieces.into_iter().try_for_each(|piece| file.append(piece.as_ref()))?;
        self.runs.push(first..file.len() as usize);
        Ok(())
    }

    /// Hands `visit` each finished row of the runs and `accumulators`, in group order.
    pub fn finish(
        self,
        accumulators: &[KeyedRows],
        summary: &Summary,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mapping = self.file.map(ScratchFile::into_mapping).transpose()?;
        let spilled = mapping.as_deref().unwrap_or_default();
        let len = summary.row_len;
        let mut runs: Vec<Box<dyn Iterator<Item = &[u8]>>> = Vec::new();
        for run in self.runs {
            runs.push(Box::new(spilled[run].chunks_exact(len)));
        }
        for held in accumulators {
            runs.push(Box::new(held.sorted().into_iter()));
        }
        // A row starts with its key, so whole rows order as their keys do.
        let heads = runs
            .iter_mut()
            .enumerate()
            .filter_map(|(run, rows)| Some(Reverse((rows.next()?, run))));
        let mut heads = heads.collect::<BinaryHeap<_>>();
        let mut finished = Vec::new();
        while let Some(Reverse((row, run))) = heads.pop() {
            heads.extend(runs[run].next().map(|next| Reverse((next, run))));
            if finished.is_empty() {
                finished.extend_from_slice(row)
            } else {
                fold(summary, &mut finished, row)
            }
            if heads
                .peek()
                .is_none_or(|Reverse((next, _))| !next.starts_with(&row[..summary.key_len]))
            {
                visit(&finished)?;
                finished.clear();
            }
        }
        Ok(())
    }
}
