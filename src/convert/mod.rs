//! Records to and from CSV, JSON Lines and Parquet.
//!
//! A [`Schema`] gives every occurrence of every item a numbered *slot*. For each record, `place`
//! works out which slots are present and where: that is all that DEPENDING ON and `--when` affect.
//! `decode` then reads the slots and `encode` writes them, as flat cells for CSV or in the `shape`
//! of a tree for the others. `lossless` is the difference between a record and what `encode` would
//! make of its values. `diagnose` explains a file that does not read as it was described.

mod branch;
pub mod decode;
pub mod diagnose;
pub mod encode;
mod formula;
mod inspect;
mod length;
mod lossless;
mod place;
mod row;
mod schema;
mod shape;
mod survival;

use std::path::Path;

pub use inspect::{Inspected, inspect};
pub use length::LengthRule;
pub use schema::Schema;
pub use survival::Survival;

use crate::error::Result;
use crate::record::{Deframer, Frame, Framing, InputFile, Measure, ending};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The records themselves
    Raw,
    /// A header, and a column for each elementary field
    Csv,
    /// A JSON object on each line
    Jsonl,
    /// Apache Parquet
    Parquet,
}

impl Format {
    pub fn ending(self) -> &'static str {
        match self {
            Self::Raw => "dat",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
        }
    }

    /// The open format that the ending of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match &*ending(path) {
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// All that describes a mainframe file.
#[derive(Debug, Clone)]
pub struct Description {
    pub schema: Schema,
    pub framing: Framing,
    /// For records of varying length that have no length words.
    pub length_rule: Option<LengthRule>,
}

impl Description {
    /// The file is records of one length and nothing else.
    pub fn is_plain(&self) -> bool {
        self.framing.is_plain() && self.length_rule.is_none()
    }

    pub fn deframer<'a>(&'a self, file: &'a mut InputFile, with_notes: bool) -> Deframer<'a> {
        Deframer::new(file, &self.framing, self.measure(), with_notes)
    }

    /// Refuses a short record that spaces cannot complete: they would change a number that it
    /// ends within, and pass for one in a binary field that it lacks.
    #[inline]
    pub fn check_paddable(&self, frame: &Frame, record: &[u8], file: &str) -> Result<()> {
        if record.len() >= self.schema.layout.len {
            return Ok(());
        }
        let (schema, mut placement) = (&self.schema, place::Placement::default());
        let row = row::Row::new(schema, record, &mut placement);
        let spoilt = |&cell: &schema::Cell| {
            let (item, offset) = (&schema.layout[cell.item], row.placement.offset(cell.slot)?);
            let (is_cut, is_begun) =
                (offset + item.entry_len > record.len(), offset < record.len());
            let matters =
                item.name.is_some() && !schema.nodes[cell.item].lenient && !item.class.is_text();
            (matters && is_cut && (is_begun || item.class.has_no_blank()))
                .then_some(place::Fault::Invalid { cell, offset })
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
        let mut placement = place::Placement::default();
        self.schema.place_record(record, &mut placement);
        let (fields, rest) = record.split_at(placement.len);
        if rest.iter().all(|&byte| byte == self.schema.dialect.codepage.space()) {
            fields
        } else {
            record
        }
    }

    fn measure(&self) -> Option<Measure<'_>> {
        let (rule, mut placement) = (self.length_rule.as_ref()?, place::Placement::default());
        Some(Box::new(move |start| rule.measure(&self.schema, start, &mut placement)))
    }
}
