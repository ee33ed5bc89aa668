//! A mainframe file's schema and framing, together.

use super::length::LengthRule;
use super::place::RecordFault;
use super::placement::Placement;
use super::row::Row;
use super::schema::{Cell, Schema};
use crate::error::Result;
use crate::record::{Deframer, Frame, Framing, InputFile, Measure};

/// All that describes a mainframe file.
#[derive(Debug, Clone)]
pub struct Description {
    pub schema: Schema,
    pub framing: Framing,
    /// The rule for the length of records that vary and have no length words.
    pub length_rule: Option<LengthRule>,
}

impl Description {
    /// Whether the file is records of one length and nothing else.
    pub fn is_plain(&self) -> bool {
        self.framing.is_plain() && self.length_rule.is_none()
    }

    /// This description with every field as its own value. A pattern that does not fit is no fault of the file's.
    pub(super) fn untreated(&self) -> Self {
        let mut plain = self.clone();
        plain.schema.facts.iter_mut().for_each(|facts| facts.treatment = None);
        plain
    }

    pub fn deframer<'a>(&'a self, file: &'a mut InputFile, with_notes: bool) -> Deframer<'a> {
        Deframer::new(file, &self.framing, self.measure(), with_notes)
    }

    /// Refuses a short record that spaces cannot complete: they would change a number that it
    /// ends within, and pass for one in a binary field that it lacks.
    #[inline]
    pub fn check_paddable(&self, frame: &Frame, record: &[u8], file: &str) -> Result<()> {
        if record.len() >= self.schema.numbers_end {
            return Ok(());
        }
        let schema = &self.schema;
        let mut placement = Placement::default();
        let row = Row::new(schema, record, &mut placement);
        let spoilt = |&cell: &Cell| {
            let item = &schema.layout[cell.item];
            let offset = row.placement.offset(cell.slot)?;
            let is_cut = offset + item.entry_len > record.len();
            let is_begun = offset < record.len();
            let matters =
                item.name.is_some() && !schema.facts[cell.item].lenient && !item.class.is_text();
            (matters && is_cut && (is_begun || item.class.has_no_blank()))
                .then_some(RecordFault::Invalid { cell, offset })
        };
        schema
            .cells
            .iter()
            .find_map(spoilt)
            .map_or(Ok(()), |fault| Err(row.error(fault, file, frame).into()))
    }

    /// A stored record without the padding after a table that is not full.
    pub fn unpadded<'r>(&self, record: &'r [u8]) -> &'r [u8] {
        if self.schema.constant.is_some() {
            return record;
        }
        let mut placement = Placement::default();
        self.schema.place_record(record, &mut placement);
        let (fields, rest) = record.split_at(placement.len);
        if rest.iter().all(|&byte| byte == self.schema.dialect.codepage.space()) {
            fields
        } else {
            record
        }
    }

    pub(super) fn measure(&self) -> Option<Measure<'_>> {
        let rule = self.length_rule.as_ref()?;
        let mut placement = Placement::default();
        Some(Box::new(move |start| rule.measure(&self.schema, start, &mut placement)))
    }
}
