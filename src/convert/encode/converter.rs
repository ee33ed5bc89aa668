//! Turns chunks of rows into records. This is the part of encoding that runs in parallel.

use super::assemble::Assembler;
use super::chunk::{Chunk, Rows};
use super::csv::CsvReader;
use super::dates::DateCells;
use super::divider::Divider;
use super::json::JsonReader;
use super::row::RowError;
use super::tally::Tally;
use super::values::{ValueError, Values};
use crate::codec::Notation;
use crate::convert::extra::Extra;
use crate::convert::schema::Cell;
use crate::convert::{Description, Schema};
use crate::error::{DataError, Result};
use crate::record::{Batch, Frame, Framer, Part};

pub(super) enum Syntax {
    Csv(CsvReader),
    Json(JsonReader),
}

/// All that is needed to convert any chunk of one file. Threads share it.
pub struct Converter<'a> {
    pub(super) description: &'a Description,
    /// The file's name in messages.
    pub(super) name: String,
    pub(super) syntax: Syntax,
    pub(super) notation: Notation,
    pub(super) dates: DateCells,
    /// The lines are the rows of a Parquet file, so a place in one means nothing to the user.
    pub(super) is_parquet: bool,
}

impl Converter<'_> {
    /// Appends all the chunk's records to `batch`. Blank lines and repeated headers make none.
    pub fn convert(&self, chunk: Chunk, batch: &mut Batch) -> Result<Tally> {
        self.convert_some(&mut self.rows(chunk)?, batch, usize::MAX)
    }

    pub(super) fn divider(&self) -> Option<Divider> {
        match &self.syntax {
            Syntax::Csv(csv) => Some(csv.divider()),
            Syntax::Json(_) => None,
        }
    }

    pub(super) fn rows(&self, chunk: Chunk) -> Result<Rows> {
        Rows::new(chunk, self.divider(), &self.name)
    }

    /// Converts `rows` until they end or `batch` weighs `full_weight`.
    pub(super) fn convert_some(
        &self,
        rows: &mut Rows,
        batch: &mut Batch,
        full_weight: usize,
    ) -> Result<Tally> {
        let schema = &self.description.schema;
        let mut maker = RecordMaker::new(self.description, self.notation);
        let mut respelled = Values::default();
        let mut add = |at: usize, values: &Values, extra: Option<(&str, usize)>| {
            let values = self
                .dates
                .respell(values, &mut respelled)
                .map_err(|error| in_row(error, at, values, schema))?;
            maker.add(at, values, extra, batch)?;
            Ok(batch.weight() < full_weight)
        };
        let mut tally = Tally::default();
        let read = match &self.syntax {
            Syntax::Csv(csv) => csv.read(rows, schema, &mut tally, &mut add),
            Syntax::Json(json) => json.read(rows.rest(), schema, &mut tally, &mut add),
        };
        let converted_len = read.map_err(|RowError { at, column, field, problem }| DataError {
            record: self.is_parquet.then(|| rows.line_at(at)),
            line: (!self.is_parquet).then(|| rows.line_at(at)),
            column: column.map(|column| column as u64).filter(|_| !self.is_parquet),
            field,
            help: rows.note_on_encoding.clone().filter(|_| !problem.is_ascii()),
            ..DataError::new(&self.name, problem)
        })?;
        tally.blank_binaries = maker.blank_binaries;
        tally.overruled = maker.overruled_count;
        tally.first_overruled =
            maker.first_overruled.map(|(at, cell)| (rows.line_at(at), schema.name(cell)));
        rows.advance(converted_len);
        Ok(tally)
    }
}

/// Makes a record of each row, and counts the values that do not reach it unchanged.
struct RecordMaker<'a> {
    description: &'a Description,
    assembler: Assembler<'a>,
    /// The fields of every record in which spaces read back as a number.
    binaries: Vec<Cell>,
    blank_binaries: u64,
    /// The current row's values that gave way to those of another branch.
    overruled: Vec<Cell>,
    overruled_count: u64,
    /// The first such value's cell, after the offset of its row.
    first_overruled: Option<(usize, Cell)>,
}

impl<'a> RecordMaker<'a> {
    fn new(description: &'a Description, notation: Notation) -> Self {
        let schema = &description.schema;
        let is_binary = |cell: &&Cell| {
            schema.class(cell.item).has_no_blank() && schema.is_required(cell.item, None)
        };
        Self {
            description,
            assembler: Assembler::new(description, notation),
            binaries: schema.cells.iter().filter(is_binary).copied().collect(),
            blank_binaries: 0,
            overruled: Vec::new(),
            overruled_count: 0,
            first_overruled: None,
        }
    }

    /// Appends the record of the row at offset `at`. `extra` is its `_bytes`, and their column.
    #[inline]
    fn add(
        &mut self,
        at: usize,
        values: &Values,
        extra: Option<(&str, usize)>,
        batch: &mut Batch,
    ) -> Result<(), RowError> {
        let Description { schema, framing, .. } = self.description;
        let extra_column = extra.map(|(_, column)| column);
        let in_extra = |problem| RowError { at, column: extra_column, field: None, problem };
        let extra = match extra {
            Some((text, _)) => Extra::parse(text).map_err(in_extra)?,
            None => Extra::default(),
        };
        let (part, record) = match &extra.whole {
            Some((part, bytes)) => (*part, &bytes[..]),
            None => {
                let is_null = |cell: &&Cell| {
                    values.column(cell.slot).is_some() && values.text(cell.slot).is_empty()
                };
                if extra.len.is_none() {
                    self.blank_binaries += self.binaries.iter().filter(is_null).count() as u64;
                }
                let built = self.assembler.build(values, &extra, &mut self.overruled);
                let record = built.map_err(|error| in_row(error, at, values, schema))?;
                (Part::Data, record)
            }
        };
        if part != Part::Loose {
            Framer::check(framing, record, &extra.framing).map_err(in_extra)?;
        }
        batch.push(record, Frame { part, note: extra.framing.clone(), ..Frame::default() });
        if let Some(&cell) = self.overruled.first() {
            self.first_overruled.get_or_insert((at, cell));
            self.overruled_count += self.overruled.len() as u64;
            self.overruled.clear();
        }
        Ok(())
    }
}

/// Places an error in the row at offset `at`, which has these `values`.
fn in_row(
    ValueError { cell, problem }: ValueError,
    at: usize,
    values: &Values,
    schema: &Schema,
) -> RowError {
    RowError {
        at,
        column: cell.and_then(|cell| values.column(cell.slot)),
        field: cell.map(|cell| schema.name(cell)),
        problem,
    }
}
