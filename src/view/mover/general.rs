//! Makes any one move, with the routines that views use, and so with their errors.

use crate::codec::{CodePage, Exact};
use crate::error::{Error, Result};
use crate::view::access::{Slots, check_text_len, write_number, write_text};
use crate::view::buffers::BufferPool;
use crate::view::fault::{Fault, FaultResult};
use crate::view::field::{Coding, Field};
use crate::view::moves::{Move, MoveKind, Table};

pub const SOURCE_SLOT: usize = 0;
pub const TARGET_SLOT: usize = 1;

/// Tables nest no deeper than level numbers go.
const MAX_TABLE_DEPTH: usize = 49;

#[inline(never)]
pub fn apply(planned: &Move, codepage: &CodePage, source: &[u8], target: &mut [u8]) -> Result<()> {
    let subscripts = [0; MAX_TABLE_DEPTH];
    let mut records =
        RecordPair { source, target, subscripts, codepage, buffers: BufferPool::default() };
    records.move_entries(planned, &planned.tables).map_err(|fault| explain(*fault))
}

#[cold]
fn explain(fault: Fault) -> Error {
    let Error::Data(mut error) = fault.error else { return fault.error };
    // A fault's help is for the author of a view.
    error.help = None;
    if let Some(field) = fault.field {
        field.name_in(&mut error, Some(SOURCE_SLOT));
    }
    Error::Data(error)
}

struct RecordPair<'a> {
    source: &'a [u8],
    target: &'a mut [u8],
    /// The current entry of each table around the fields, outermost first.
    subscripts: [u32; MAX_TABLE_DEPTH],
    codepage: &'a CodePage,
    buffers: BufferPool,
}

impl<'a> RecordPair<'a> {
    fn move_entries(&mut self, planned: &Move, tables: &[Table]) -> FaultResult<()> {
        let Some((table, inner)) = tables.split_first() else { return self.move_field(planned) };
        for entry in 1..=self.bounded(&table.size)? {
            self.subscripts[table.variable] = entry as u32;
            self.move_entries(planned, inner)?;
        }
        Ok(())
    }

    fn move_field(&mut self, Move { from, to, kind, .. }: &Move) -> FaultResult<()> {
        let codepage = self.codepage;
        match kind {
            MoveKind::Bytes => {
                let place = self.place(to)?;
                let bytes = self.source_bytes(from)?;
                self.target[place].copy_from_slice(bytes);
                Ok(())
            }
            MoveKind::Text if from.coding == Coding::Rare => {
                let mut text = self.buffers.take();
                self.append_rare_text(from, &mut text)?;
                check_text_len(&text)?;
                write_text(to, &text, codepage, self.target_bytes(to)?)?;
                self.buffers.give_back(text);
                Ok(())
            }
            MoveKind::Text => {
                write_text(to, self.source_bytes(from)?, codepage, self.target_bytes(to)?)
            }
            MoveKind::Number { blank: Some(blank) } if self.is_blank(from)? => {
                self.target_bytes(to)?.copy_from_slice(blank);
                Ok(())
            }
            MoveKind::Number { .. } => {
                write_number(to, self.read_number(from)?, self.target_bytes(to)?)
            }
        }
    }

    fn source_bytes(&self, field: &Field) -> FaultResult<&'a [u8]> {
        Ok(&self.source[self.place(field)?])
    }

    fn target_bytes(&mut self, field: &Field) -> FaultResult<&mut [u8]> {
        let place = self.place(field)?;
        Ok(&mut self.target[place])
    }

    /// Whether the field is all spaces or all low-values.
    fn is_blank(&self, field: &Field) -> FaultResult<bool> {
        let bytes = self.source_bytes(field)?;
        let blanks = [field.about.dialect.codepage.space(), 0];
        Ok(blanks.iter().any(|blank| bytes.iter().all(|byte| byte == blank)))
    }
}

impl Slots for RecordPair<'_> {
    fn record(&self, slot: usize) -> &[u8] {
        if slot == SOURCE_SLOT { self.source } else { self.target }
    }

    fn is_found(&self, _: usize) -> bool {
        true
    }

    fn variable(&self, variable: usize) -> Exact {
        Exact::new(self.subscripts[variable].into(), 0)
    }

    fn codepage(&self) -> &CodePage {
        self.codepage
    }

    fn buffers(&self) -> &BufferPool {
        &self.buffers
    }
}
