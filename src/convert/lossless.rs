//! `_bytes`: whatever `encode` would not make again from a record's values.
//!
//! It is words between spaces. `12:F1C0` puts bytes at an offset, and `length:60` gives the
//! record's length. `sizes:2,0` gives the tables' sizes for which the offsets hold.
//! `record:HEX` is a whole header or trailer, and `loose:HEX` is bytes outside any
//! record. The remaining words are about framing, and belong to the `record` module.

use std::fmt::Write;

use super::encode::{Assembler, Values};
use super::place::{Guide, Pick, Placement};
use super::row::Row;
use super::schema::Cell;
use super::{Description, Schema};
use crate::codec::Notation;
use crate::copybook::{ItemId, MAX_RECORD_BYTES};
use crate::error::{Hex, shortened, unhex};
use crate::record::{Frame, Part};

pub const NAME: &str = "_bytes";
/// Differences this close together share a word.
const GAP_BYTES: usize = 3;

#[derive(Debug, Default)]
pub struct Extra {
    pub patches: Vec<(usize, Vec<u8>)>,
    pub len: Option<usize>,
    pub sizes: Option<Vec<usize>>,
    /// The row is not data, but these bytes.
    pub whole: Option<(Part, Vec<u8>)>,
    pub framing: String,
}

impl Extra {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut extra = Self::default();
        for word in text.split_whitespace() {
            extra.add(word).ok_or_else(|| {
                format!("`{}` is not as `decode --lossless` wrote it", shortened(word))
            })?;
        }
        Ok(extra)
    }

    fn add(&mut self, word: &str) -> Option<()> {
        let within_limit =
            |text: &str| text.parse().ok().filter(|number| *number <= MAX_RECORD_BYTES);
        match word.split_once(':')? {
            ("length", len) => self.len = Some(within_limit(len)?),
            ("sizes", list) => {
                self.sizes = Some(list.split(',').map(within_limit).collect::<Option<_>>()?)
            }
            ("record", hex) => self.whole = Some((Part::Skipped, unhex(hex)?)),
            ("loose", hex) => self.whole = Some((Part::Loose, unhex(hex)?)),
            (offset, hex) if offset.starts_with(|c: char| c.is_ascii_digit()) => {
                self.patches.push((within_limit(offset)?, unhex(hex)?))
            }
            _ => self.framing += &format!("{word} "),
        }
        Some(())
    }
}

impl Extra {
    /// The same patches for a record whose tables have been given other sizes, and which is now
    /// placed as `new`. Each field takes its bytes along; those of no field are dropped.
    pub fn moved(&self, schema: &Schema, old_sizes: &[usize], new: &Placement) -> Self {
        let mut old = Placement::default();
        schema.place(&mut Sizes(schema, old_sizes.iter()), &mut old);
        let mut patches = Vec::new();
        for cell in &schema.cells {
            let (Some(from), Some(to)) = (old.offset(cell.slot), new.offset(cell.slot)) else {
                continue;
            };
            for (offset, bytes) in &self.patches {
                let (start, end) = (
                    from.max(*offset),
                    (from + schema.layout[cell.item].entry_len).min(offset + bytes.len()),
                );
                patches
                    .extend((start < end).then(|| {
                        (to + start - from, bytes[start - offset..end - offset].to_vec())
                    }));
            }
        }
        Self { patches, ..Self::default() }
    }
}

/// Places every branch, with tables of known sizes.
struct Sizes<'a>(&'a Schema, std::slice::Iter<'a, usize>);

impl Guide for Sizes<'_> {
    fn count(&mut self, table: Cell, _: Cell, _: Option<usize>) -> Option<usize> {
        Some(self.1.next().map_or(0, |&size| size.min(self.0.layout[table.item].entries())))
    }

    fn pick(&mut self, _: &[ItemId], _: usize) -> Pick {
        Pick::All
    }
}

/// `_bytes` for what is not a data record.
pub fn of_other(frame: &Frame, bytes: &[u8], out: &mut String) {
    *out = format!(
        "{}:{} {}",
        if frame.part == Part::Loose { "loose" } else { "record" },
        Hex(bytes),
        frame.note
    );
    out.truncate(out.trim_end().len());
}

/// Finds `_bytes` by really encoding each record's values.
pub struct Trial<'a> {
    assembler: Assembler<'a>,
    values: Values,
    text: Vec<u8>,
    differs: Vec<bool>,
}

impl<'a> Trial<'a> {
    pub fn new(description: &'a Description) -> Self {
        Self {
            assembler: Assembler::new(description, Notation::Plain),
            values: Values::default(),
            text: Vec::new(),
            differs: Vec::new(),
        }
    }

    pub fn run(&mut self, row: &Row, frame: &Frame, out: &mut String) {
        let (schema, record) = (row.schema, row.record);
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
            let goes_on =
                |&at: &usize| self.differs[at..].iter().take(GAP_BYTES + 1).any(|&differs| differs);
            at = (start..record.len()).find(|at| !goes_on(at)).unwrap_or(record.len());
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
