//! One record being read.

use super::Schema;
use super::place::RecordFault;
use super::placement::Placement;
use super::schema::{Cell, ItemFacts};
use super::treatment::Treatment;
use crate::codec::{Decimal, Dialect, Value, number};
use crate::copybook::Class;
use crate::error::{DataError, Hex};
use crate::record::Frame;

/// A record with its placement, and what reading it has found so far.
pub struct Row<'a> {
    pub schema: &'a Schema,
    pub record: &'a [u8],
    pub placement: &'a Placement,
    /// The first thing found to be invalid.
    pub fault: Option<RecordFault>,
    /// The number of numeric fields that were found blank.
    pub blanks: u64,
    /// What is added to the slot of each value that is read, so that a first entry stands for a later one.
    pub shift: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn new(schema: &'a Schema, record: &'a [u8], scratch: &'a mut Placement) -> Self {
        let (fault, placement) = match &schema.constant {
            Some(constant) => (None, constant),
            None => (schema.place_record(record, scratch), &*scratch),
        };
        Self { schema, record, placement, fault, blanks: 0, shift: 0 }
    }

    #[inline]
    pub fn has(&self, slot: usize) -> bool {
        self.placement.offset(slot).is_some()
    }

    /// The shift of each entry that the table has.
    pub fn entries(&self, table: Cell, shift: usize) -> impl Iterator<Item = usize> + use<'a> {
        let stride = self.schema.facts[table.item].entry_slots;
        let placement = self.placement;
        let all = (shift..).step_by(stride).take(self.schema.layout[table.item].entries());
        all.take_while(move |shift| placement.offset(table.slot + shift).is_some())
    }

    /// Hands `take` the cell's [value](Self::value) and `text`.
    ///
    /// Valid text and short numbers each get an inlined copy of `take`. A value that came from several places
    /// would pass through memory, which takes longer than reading it.
    #[inline(always)]
    pub fn with_value<T>(
        &mut self,
        cell: Cell,
        text: &mut Vec<u8>,
        take: impl FnOnce(Value, &mut Vec<u8>) -> T,
    ) -> T {
        let Schema { layout, dialect: Dialect { codepage, .. }, facts, .. } = self.schema;
        let item = &layout[cell.item];
        if let ItemFacts { treatment: None, max_count: None, .. } = facts[cell.item]
            && let Some(offset) = self.placement.offset(cell.slot + self.shift)
            && let Some(bytes) = self.record.get(offset..offset + item.entry_len)
        {
            if let Class::Text { .. } = item.class
                && let Some(plain) = codepage.decode(codepage.trim(bytes), text)
            {
                return take(Value::Text { plain }, text);
            } else if let Class::Number(kind) = &item.class
                && let Some(units) = number::read_short(kind, bytes, codepage.digits())
            {
                return take(
                    Value::Number(Decimal { units: units.into(), scale: kind.scale.into() }),
                    text,
                );
            }
        }
        take(self.value(cell, text), text)
    }

    /// The cell's value; text is appended to `text`. What is absent or invalid is null.
    #[inline(never)]
    pub fn value(&mut self, cell: Cell, text: &mut Vec<u8>) -> Value {
        let cell = Cell { slot: cell.slot + self.shift, ..cell };
        let Some(offset) = self.placement.offset(cell.slot) else { return Value::Null };
        let facts = &self.schema.facts[cell.item];
        if facts.treatment.is_some() {
            let start = text.len();
            match self.schema.read_treated(cell.item, self.record, offset, text) {
                Some(()) if text.len() > start => return Value::Text { plain: false },
                Some(()) => {}
                None => self.note_invalid(cell, offset),
            }
            return Value::Null;
        }
        match self.schema.read(cell.item, self.record, offset, text) {
            Some(Value::Null) if facts.lenient => {}
            Some(Value::Null) => self.blanks += u64::from(offset < self.record.len()),
            Some(value) => return value,
            None => self.note_invalid(cell, offset),
        }
        Value::Null
    }

    /// The moment in a cell that is treated as a date, unless it is absent, blank or invalid.
    #[cfg(feature = "parquet")]
    pub fn moment(&mut self, cell: Cell, scratch: &mut Vec<u8>) -> Option<jiff::civil::DateTime> {
        let cell = Cell { slot: cell.slot + self.shift, ..cell };
        let offset = self.placement.offset(cell.slot)?;
        let Some(Treatment::Date(format)) = &self.schema.facts[cell.item].treatment else {
            unreachable!("only a date's treatment makes a column of dates")
        };
        scratch.clear();
        let value = self.schema.read(cell.item, self.record, offset, scratch);
        let moment = value.and_then(|value| format.read_field(value, scratch));
        if moment.is_none() {
            self.note_invalid(cell, offset);
        }
        moment.flatten()
    }

    #[cold]
    fn note_invalid(&mut self, cell: Cell, offset: usize) {
        if !self.schema.facts[cell.item].lenient {
            self.fault = self.fault.or(Some(RecordFault::Invalid { cell, offset }));
        }
    }

    /// Reads `cells`, only to find a fault. Returns how many were blank.
    pub fn check(&mut self, cells: &[Cell], scratch: &mut Vec<u8>) -> u64 {
        for &cell in cells {
            scratch.clear();
            self.with_value(cell, scratch, |_, _| ());
        }
        std::mem::take(&mut self.blanks)
    }

    /// As much of the cell's bytes as the record has.
    pub fn bytes(&self, cell: Cell, offset: usize) -> &'a [u8] {
        self.schema.bytes(cell.item, self.record, offset)
    }

    pub fn error(&self, fault: RecordFault, file: &str, frame: &Frame) -> DataError {
        const MOST_SHOWN: usize = 64;
        let schema = self.schema;
        let (cell, offset, problem, expected) = match fault {
            RecordFault::Invalid { cell, offset } => {
                let is_whole = self.bytes(cell, offset).len() == schema.layout[cell.item].entry_len;
                let problem = if is_whole {
                    "the field is invalid"
                } else {
                    "the record ends before the field does"
                };
                (cell, offset, problem, schema.expectation(cell.item))
            }
            RecordFault::Unmatched(original) => {
                let (field, values) = schema.tested(original);
                let cell = Cell { item: field.item, slot: schema.facts[field.item].slot };
                (
                    cell,
                    field.bytes.start,
                    "no --when names this type of record",
                    format!("one of {values}"),
                )
            }
        };
        let bytes = self.bytes(cell, offset);
        let mut found = Hex(&bytes[..bytes.len().min(MOST_SHOWN)]).to_string();
        if schema.facts[cell.item].treatment.as_ref().is_some_and(Treatment::hides) {
            found = "a value that is not shown".to_owned();
        } else if bytes.is_empty() {
            found += "nothing";
        } else if bytes.len() > MOST_SHOWN {
            found += "...";
        } else if let Some(text) =
            schema.dialect.codepage.printable(bytes).filter(|text| text.is_ascii())
        {
            found += &format!(" ({text:?})");
        }
        let error = DataError::new(file, problem).at(frame.index, frame.offset + offset as u64);
        error.field(&schema.name(cell)).detail("found", found).detail("expected", expected)
    }
}
