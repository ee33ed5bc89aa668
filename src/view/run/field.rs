//! Reads and changes the fields of a frame's records.

use super::frame::Frame;
use crate::codec::{CodePage, Exact};
use crate::view::access::{Slots, write_number, write_text};
use crate::view::buffers::BufferPool;
use crate::view::fault::FaultResult;
use crate::view::field::{Bounded, Count, Field};
use crate::view::mover::RecordPair;
use crate::view::moves::Branched;

impl Slots for Frame<'_> {
    #[inline(always)]
    fn record(&self, slot: usize) -> &[u8] {
        self.slots[slot].bytes()
    }

    #[inline]
    fn is_found(&self, slot: usize) -> bool {
        self.slots[slot].found
    }

    #[inline(always)]
    fn variable(&self, variable: usize) -> Exact {
        self.numbers[variable]
    }

    #[inline]
    fn codepage(&self) -> &CodePage {
        &self.run.program.catalog.codepage
    }

    #[inline]
    fn buffers(&self) -> &BufferPool {
        &self.buffers
    }
}

impl Frame<'_> {
    #[inline(always)]
    pub fn copy_field(&mut self, to: &Field, from: &Field) -> FaultResult<()> {
        let target = self.place(to)?;
        let source = self.place(from)?;
        if let Some(record) = self.lent(from.slot) {
            self.slots[to.slot].bytes_mut()[target].copy_from_slice(&record[source]);
        } else if let Ok([to, from]) = self.slots.get_disjoint_mut([to.slot, from.slot]) {
            to.bytes_mut()[target].copy_from_slice(&from.bytes()[source]);
        } else {
            self.slots[to.slot].bytes_mut().copy_within(source, target.start);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn move_branches(
        &mut self,
        moves: &Branched,
        from: usize,
        to: usize,
        first_variable: usize,
    ) -> FaultResult<()> {
        let codepage = &self.run.program.catalog.codepage;
        let [source, target] =
            self.slots.get_disjoint_mut([from, to]).expect("no slot moves to itself");
        RecordPair::new(source.bytes(), target.bytes_mut(), codepage)
            .in_view(from, &self.numbers[..first_variable])
            .make_branched(moves)
    }

    /// Changes the size of the table whose first entry is `first`. New entries are blank. `old` is
    /// the variable that has the table's earlier size.
    pub fn resize(&mut self, first: &Field, old: usize, new: &Bounded) -> FaultResult<()> {
        let old = self.bounded(&Bounded { value: Count::Variable(old), ..new.clone() })?;
        let start = self.place(first)?.start;
        let space = first.about.dialect.codepage.space();
        let old_len = old * first.len;
        let new_len = self.bounded(new)? * first.len;
        let rest = &mut self.slots[first.slot].bytes_mut()[start + old_len.min(new_len)..];
        let change = old_len.abs_diff(new_len);
        let len = rest.len();
        if new_len > old_len {
            rest.rotate_right(change);
            rest[..change].fill(space);
        } else {
            rest.rotate_left(change);
            rest[len - change..].fill(space);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn store_number(&mut self, field: &Field, value: Exact) -> FaultResult<()> {
        let place = self.place(field)?;
        write_number(field, value, &mut self.slots[field.slot].bytes_mut()[place])
    }

    #[inline]
    pub fn store_text(&mut self, field: &Field, text: &[u8]) -> FaultResult<()> {
        let place = self.place(field)?;
        let Self { run, slots, .. } = self;
        write_text(
            field,
            text,
            &run.program.catalog.codepage,
            &mut slots[field.slot].bytes_mut()[place],
        )
    }
}
