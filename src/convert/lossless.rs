//! Writes the `_bytes` of `decode --lossless`, in the form that `extra` reads.

use std::fmt::Write;

use super::Description;
use super::encode::{Assembler, Values};
use super::row::Row;
use crate::codec::Notation;
use crate::error::Hex;
use crate::record::{Frame, Part};

/// Differences this close together share a word.
const GAP_BYTES: usize = 3;

/// Replaces `out` with the `_bytes` of a header, a trailer, or bytes outside any record.
pub fn of_non_data(frame: &Frame, bytes: &[u8], out: &mut String) {
    *out = format!(
        "{}:{} {}",
        if frame.part == Part::Loose { "loose" } else { "record" },
        Hex(bytes),
        frame.note
    );
    out.truncate(out.trim_end().len());
}

/// Finds `_bytes` by really encoding each record's values.
pub struct RoundTrip<'a> {
    assembler: Assembler<'a>,
    values: Values,
    text: Vec<u8>,
    /// For each byte of the record, whether `_bytes` must hold it.
    differs: Vec<bool>,
}

impl<'a> RoundTrip<'a> {
    pub fn new(description: &'a Description) -> Self {
        Self {
            assembler: Assembler::new(description, Notation::Plain),
            values: Values::default(),
            text: Vec::new(),
            differs: Vec::new(),
        }
    }

    /// Replaces `out` with the `_bytes` of `row`.
    pub fn run(&mut self, row: &Row, frame: &Frame, out: &mut String) {
        let schema = row.schema;
        let record = row.record;
        self.values.clear(schema);
        for cell in schema.cells.iter().filter(|cell| schema.layout[cell.item].name.is_some()) {
            self.text.clear();
            let value = row
                .placement
                .offset(cell.slot)
                .and_then(|offset| schema.read(cell.item, record, offset, &mut self.text));
            value.inspect(|value| value.append_number(&mut self.text));
            self.values.set(cell.slot, &String::from_utf8_lossy(&self.text), 1);
        }
        let (made, made_len) = self.assembler.try_out(&self.values);
        let space = schema.dialect.codepage.space();
        self.differs.clear();
        self.differs.extend(
            record.iter().enumerate().map(|(at, byte)| byte != made.get(at).unwrap_or(&space)),
        );
        // With the original bytes in hand, `encode` can tell which of several branches was edited.
        for (cell, offset) in
            schema.cells.iter().filter_map(|&cell| Some((cell, row.placement.offset(cell.slot)?)))
        {
            if self.assembler.passed_over(&self.values, cell) {
                self.differs[offset..offset + row.bytes(cell, offset).len()].fill(true);
            }
        }
        out.clear();
        let mut at = 0;
        while let Some(start) = (at..record.len()).find(|&at| self.differs[at]) {
            let continues =
                |&at: &usize| self.differs[at..].iter().take(GAP_BYTES + 1).any(|&differs| differs);
            at = (start..record.len()).find(|at| !continues(at)).unwrap_or(record.len());
            let _ = write!(out, "{start}:{} ", Hex(&record[start..at]));
        }
        if !out.is_empty() && schema.has_variable_tables() {
            let sizes: Vec<_> =
                self.assembler.table_sizes(&self.values).iter().map(usize::to_string).collect();
            let _ = write!(out, "sizes:{} ", sizes.join(","));
        }
        if made_len != Some(record.len()) {
            let _ = write!(out, "length:{} ", record.len());
        }
        out.push_str(&frame.note);
        out.truncate(out.trim_end().len());
    }
}
