//! Makes any one move, with the routines that views use, and so with their errors.

use crate::codec::{CodePage, Exact};
use crate::error::Error;
use crate::view::access::{Slots, check_text_len, write_number, write_text};
use crate::view::buffers::BufferPool;
use crate::view::fault::{Fault, FaultResult};
use crate::view::field::{Coding, Field};
use crate::view::moves::{Move, MoveKind, Table};

pub const SOURCE_SLOT: usize = 0;
pub const TARGET_SLOT: usize = 1;

/// Tables nest no deeper than level numbers go.
const MAX_TABLE_DEPTH: usize = 49;

/// The advice for a fault that may only mean that the record is of another type.
pub const NEEDS_WHEN: &str =
    "if records are of several types, say with `when` in keyroll.toml which branch each has";

#[cold]
pub fn explain(fault: Fault) -> Error {
    let Error::Data(mut error) = fault.error else { return fault.error };
    // A fault's help is for the author of a view.
    error.help = None;
    if let Some(field) = fault.field {
        field.name_in(&mut error, Some(SOURCE_SLOT));
    }
    Error::Data(error)
}

/// Adds [`NEEDS_WHEN`] as a detail, because a reject keeps its details and not its help.
#[cold]
pub fn with_advice(mut fault: Box<Fault>) -> Box<Fault> {
    if let Error::Data(error) = &mut fault.error {
        error.details.push(("note", NEEDS_WHEN.to_owned()));
    }
    fault
}

/// A record, and the one that is being made from it.
pub struct RecordPair<'a> {
    pub source: &'a [u8],
    pub target: &'a mut [u8],
    source_slot: usize,
    /// The values of a view's variables, among which are the subscripts of its loops.
    variables: &'a [Exact],
    /// The current entry of each table around the fields, outermost first.
    subscripts: [u32; MAX_TABLE_DEPTH],
    /// The variable of the first of those.
    first_variable: usize,
    codepage: &'a CodePage,
    buffers: BufferPool,
}

impl<'a> RecordPair<'a> {
    pub fn new(source: &'a [u8], target: &'a mut [u8], codepage: &'a CodePage) -> Self {
        Self {
            source,
            target,
            source_slot: SOURCE_SLOT,
            variables: &[],
            subscripts: [0; MAX_TABLE_DEPTH],
            first_variable: 0,
            codepage,
            buffers: BufferPool::default(),
        }
    }

    /// The pair for a view, whose source is in `source_slot`. The moves' subscripts take the
    /// variables that follow `variables`.
    pub fn in_view(self, source_slot: usize, variables: &'a [Exact]) -> Self {
        Self { source_slot, variables, first_variable: variables.len(), ..self }
    }

    /// Makes a move for each entry of its tables.
    #[inline(never)]
    pub fn make(&mut self, planned: &Move) -> FaultResult<()> {
        let made = self.each_entry(&planned.tables, &mut |pair| pair.move_field(planned));
        made.map_err(|fault| if planned.is_doubtful { with_advice(fault) } else { fault })
    }

    pub(super) fn each_entry(
        &mut self,
        tables: &[Table],
        visit: &mut impl FnMut(&mut Self) -> FaultResult<()>,
    ) -> FaultResult<()> {
        let Some((table, inner)) = tables.split_first() else { return visit(self) };
        for entry in 1..=self.bounded(&table.size)? {
            self.subscripts[table.variable - self.first_variable] = entry as u32;
            self.each_entry(inner, visit)?;
        }
        Ok(())
    }

    pub(super) fn move_field(&mut self, Move { from, to, kind, .. }: &Move) -> FaultResult<()> {
        let codepage = self.codepage;
        match kind {
            MoveKind::Bytes | MoveKind::Area => {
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
        if slot == self.source_slot { self.source } else { self.target }
    }

    fn is_found(&self, _: usize) -> bool {
        true
    }

    fn variable(&self, variable: usize) -> Exact {
        match variable.checked_sub(self.first_variable) {
            Some(depth) => Exact::new(self.subscripts[depth].into(), 0),
            None => self.variables[variable],
        }
    }

    fn codepage(&self) -> &CodePage {
        self.codepage
    }

    fn buffers(&self) -> &BufferPool {
        &self.buffers
    }
}
