//! CSV or JSON Lines to records.
//!
//! `text` cuts the file into chunks of whole rows, which are converted in parallel. `csv` and
//! `json` sort each row's values into their slots, and `assemble` makes the record from those.

mod assemble;
mod csv;
mod divider;
mod guide;
mod header;
mod json;
mod text;
mod values;

use encoding_rs::Encoding;

pub(super) use assemble::Assembler;
pub(super) use values::Values;

use super::lossless::Extra;
use super::schema::Cell;
use super::{Description, Format};
use crate::codec::{Notation, Separator};
use crate::copybook::ItemId;
use crate::error::{DataError, Error, Result, counted};
use crate::parallel::ordered;
use crate::record::{Batch, Frame, Framer, InputFile, Output, Part};
use divider::Divider;
use text::{Chunk, TextInput};

/// Threads are limited so that their chunks together stay within their memory.
const MAX_THREADS: usize = 16;
/// A few short rows can make many long records, so those are passed on at this weight.
const BATCH_BYTES: usize = 4 << 20;

/// How to read the file. What is `None` is worked out from the file itself.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub format: Option<Format>,
    pub delimiter: Option<u8>,
    pub decimal: Option<Separator>,
    pub encoding: Option<&'static Encoding>,
    /// A `'` before a formula is part of the text.
    pub exact: bool,
    /// A field with no column is blank.
    pub allow_missing: bool,
    /// A column or key that is no field is passed over.
    pub ignore_unknown: bool,
    /// The records will be committed, so a key that an object lacks is an error and not a note.
    pub is_feed: bool,
}

/// What a conversion met on its way.
#[derive(Debug, Default)]
pub struct Tally {
    missing: u64,
    blank_binaries: u64,
    overruled: u64,
    /// Its line and field.
    first_overruled: Option<(u64, String)>,
    repeated_headers: u64,
    /// The line of the first row that is labelled as a total.
    first_total: Option<u64>,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.missing += other.missing;
        self.blank_binaries += other.blank_binaries;
        self.overruled += other.overruled;
        self.first_overruled = self.first_overruled.take().or(other.first_overruled);
        self.first_total = self.first_total.or(other.first_total);
        self.repeated_headers += other.repeated_headers;
    }
}

enum Syntax {
    Csv(csv::Csv),
    Json(json::Json),
}

/// What is wrong with a row, and where in its chunk.
struct Mistake {
    /// The byte at which the row starts.
    at: usize,
    column: Option<usize>,
    field: Option<String>,
    problem: String,
}

/// Turns chunks into records. Threads share it.
struct Converter<'a> {
    description: &'a Description,
    name: String,
    syntax: Syntax,
    notation: Notation,
}

pub struct Encoder<'a> {
    text: TextInput<'a>,
    converter: Converter<'a>,
    chunk: Chunk,
    tally: Tally,
    notes: Vec<String>,
}

impl<'a> Encoder<'a> {
    /// Reads as far as the first row. `optional` is a field that needs no column.
    pub fn open(
        file: &'a mut InputFile,
        description: &'a Description,
        options: &Options,
        optional: Option<ItemId>,
    ) -> Result<Self> {
        let (name, schema) = (file.name().to_owned(), &description.schema);
        let mut text = TextInput::open(file, options.encoding)?;
        let looks_like_json = text.start().trim_start().starts_with(['{', '[']);
        let mut notes = Vec::new();
        let (syntax, notation) = match options.format.unwrap_or(if looks_like_json {
            Format::Jsonl
        } else {
            Format::Csv
        }) {
            Format::Jsonl => {
                (Syntax::Json(json::Json::new(schema, options, optional)), Notation::Plain)
            }
            Format::Csv => {
                let header = header::find(&mut text, schema, options, optional, &mut notes)?;
                let csv = csv::Csv::new(header, schema, options);
                let notation = csv.notation(text.start(), schema, options);
                if notation == Notation::Known(Separator::Comma)
                    && options.decimal.is_none()
                    && csv.delimiter() != b';'
                {
                    notes.push(
                        "its numbers were read with decimal commas; --decimal says otherwise"
                            .into(),
                    );
                }
                (Syntax::Csv(csv), notation)
            }
            _ => return Err(Error::refused(format!("{name} must be CSV or JSON Lines"), None)),
        };
        Ok(Self {
            text,
            converter: Converter { description, name, syntax, notation },
            chunk: Chunk::default(),
            tally: Tally::default(),
            notes,
        })
    }

    /// Converts the whole file. `progress` is told the bytes read and the bytes in all.
    pub fn run(
        &mut self,
        threads: usize,
        output: &mut Output,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> Result<()> {
        let Self { text, converter, tally, .. } = self;
        let (mut framer, mut framed) = (Framer::new(&converter.description.framing), Vec::new());
        let take = |chunk: &mut Chunk| {
            text.next_chunk(chunk, converter.divider()).inspect(|_| text.report(progress))
        };
        let work = |chunk: &mut Chunk, done: &mut (Batch, Tally), flush: ordered::Flush<_>| {
            while converter.convert(chunk, &mut done.0, &mut done.1)? {
                flush(done)?;
            }
            Ok(())
        };
        ordered::run(threads.min(MAX_THREADS), take, work, |(batch, counted)| {
            framed.clear();
            framer.write_batch(batch, &mut framed);
            batch.clear();
            tally.add(std::mem::take(counted));
            output.write(&framed)
        })?;
        framed.clear();
        framer.finish(&mut framed);
        output.write(&framed)
    }

    /// Replaces `batch` with the next records, on this thread. False at the end of the file.
    pub fn next_batch(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.clear();
        if self.chunk.rest().is_empty()
            && !self.text.next_chunk(&mut self.chunk, self.converter.divider())?
        {
            return Ok(false);
        }
        self.converter.convert(&mut self.chunk, batch, &mut self.tally).map(|_| true)
    }

    /// What the user should know about how the file was read.
    pub fn take_notes(&mut self) -> Vec<String> {
        let Tally {
            missing,
            blank_binaries,
            overruled,
            first_overruled,
            repeated_headers,
            first_total,
        } = std::mem::take(&mut self.tally);
        let (line, field) = first_overruled.unwrap_or_default();
        let left_out = format!(
            "differed from the REDEFINES branch that was written, and gave way to it; the first is {field} on line {line}"
        );
        self.notes.extend(first_total.map(|line| {
            format!("line {line} looks like a total, and became a record like any other")
        }));
        let counts = [
            (missing, "field", "missing from the objects, and left blank"),
            (
                blank_binaries,
                "null",
                "in binary or floating-point fields became spaces, which read back as a number",
            ),
            (overruled, "value", &left_out),
            (repeated_headers, "row", "repeated the header, and so held no record"),
        ];
        let counted = counts
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, what)| format!("{} {what}", counted(count, noun)));
        self.notes.extend(self.text.guess().into_iter().chain(counted));
        self.notes.drain(..).map(|note| format!("{}: {note}", self.converter.name)).collect()
    }
}

impl Converter<'_> {
    fn divider(&self) -> Option<Divider> {
        match &self.syntax {
            Syntax::Csv(csv) => Some(csv.divider()),
            Syntax::Json(_) => None,
        }
    }

    /// Adds the chunk's next rows to `batch`. True if it stopped early because that is full.
    fn convert(&self, chunk: &mut Chunk, batch: &mut Batch, tally: &mut Tally) -> Result<bool> {
        let schema = &self.description.schema;
        let (mut assembler, mut overruled) =
            (Assembler::new(self.description, self.notation), Vec::new());
        let (mut overruled_count, mut first_overruled) = (0, None);
        let is_binary = |cell: &&Cell| {
            schema.class(cell.item).has_no_blank() && schema.is_required(cell.item, None)
        };
        let (binaries, mut blank_binaries): (Vec<_>, _) =
            (schema.cells.iter().filter(is_binary).copied().collect(), 0);
        let mut add = |at: usize, values: &Values, extra: Option<(&str, usize)>| {
            let in_extra = |problem| Mistake {
                at,
                column: extra.map(|(_, column)| column),
                field: None,
                problem,
            };
            let extra = extra
                .map(|(text, _)| Extra::parse(text))
                .transpose()
                .map_err(in_extra)?
                .unwrap_or_default();
            let (part, record) = match &extra.whole {
                Some((part, bytes)) => (*part, &bytes[..]),
                None => {
                    let is_null = |cell: &&Cell| {
                        values.column(cell.slot).is_some() && values.text(cell.slot).is_empty()
                    };
                    blank_binaries +=
                        binaries.iter().filter(is_null).filter(|_| extra.len.is_none()).count()
                            as u64;
                    let record = assembler.build(values, &extra, &mut overruled).map_err(
                        |(cell, problem)| Mistake {
                            at,
                            column: cell.and_then(|cell| values.column(cell.slot)),
                            field: cell.map(|cell| schema.name(cell)),
                            problem,
                        },
                    );
                    (Part::Data, record?)
                }
            };
            if part != Part::Loose {
                Framer::check(&self.description.framing, record, &extra.framing)
                    .map_err(in_extra)?;
            }
            batch.push(record, Frame { part, note: extra.framing.clone(), ..Frame::default() });
            first_overruled = first_overruled.or(overruled.first().map(|&cell| (at, cell)));
            overruled_count += overruled.drain(..).count() as u64;
            Ok(batch.weight() < BATCH_BYTES)
        };
        let read = match &self.syntax {
            Syntax::Csv(csv) => csv.read(chunk, schema, tally, &mut add),
            Syntax::Json(json) => json.read(chunk.rest(), schema, tally, &mut add),
        };
        let first_overruled =
            first_overruled.map(|(at, cell)| (chunk.line_at(at), schema.name(cell)));
        tally.add(Tally {
            overruled: overruled_count,
            blank_binaries,
            first_overruled,
            ..Tally::default()
        });
        let used = read.map_err(|Mistake { at, column, field, problem }| DataError {
            line: Some(chunk.line_at(at)),
            column: column.map(|column| column as u64),
            field,
            ..DataError::new(&self.name, problem)
        })?;
        chunk.advance(used);
        Ok(!chunk.rest().is_empty())
    }
}

/// Takes one row: where it starts, its values, and its `_bytes` with their column. False asks for
/// no more rows.
type AddRow<'a> = &'a mut dyn FnMut(usize, &Values, Option<(&str, usize)>) -> Result<bool, Mistake>;
