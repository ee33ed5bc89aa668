//! Opens a CSV or JSON Lines file and cuts it into chunks. This is the serial part of encoding.

use std::sync::Arc;

use super::chunk::Chunk;
use super::converter::{Converter, Syntax};
use super::csv::CsvReader;
use super::dates::DateCells;
use super::header;
use super::json::JsonReader;
use super::options::EncodeOptions;
use super::tally::Tally;
use super::text::{Held, TextInput};
use crate::codec::{DecimalMark, Notation};
use crate::convert::diagnose::{PARQUET_START, foreign};
use crate::convert::{Description, Encoding, Format};
use crate::copybook::ItemId;
use crate::error::{Error, Result};
use crate::parallel::ordered;
use crate::record::{Batch, Framer, InputFile, Sink};

/// Threads are limited so that their chunks together stay within their memory.
const MAX_THREADS: usize = 16;
/// A few short rows can make many long records, so those are passed on at this weight.
const BATCH_BYTES: usize = 4 << 20;

/// An open CSV or JSON Lines file.
///
/// Take its chunks with [`Self::next_chunk`], convert them on any threads with its [`Converter`],
/// and hand their tallies to [`Self::count`] in the chunks' order.
pub struct Encoder<'a> {
    text: TextInput<'a>,
    converter: Arc<Converter<'a>>,
    tally: Tally,
    notes: Vec<String>,
}

impl<'a> Encoder<'a> {
    /// Reads as far as the first row. `optional` is a field that needs no column.
    pub fn open(
        file: &'a mut InputFile,
        description: &'a Description,
        options: &EncodeOptions,
        optional: Option<ItemId>,
    ) -> Result<Self> {
        let name = file.name().to_owned();
        let schema = &description.schema;
        let dates = DateCells::new(schema, &options.as_date)?;
        let start = &file.sample().bytes;
        let is_parquet = options
            .format
            .map_or(start.starts_with(PARQUET_START), |format| format == Format::Parquet);
        let (file, encoding, is_flat) = if is_parquet {
            let (rows, is_flat) = open_parquet(file)?;
            (rows, Some(encoding_rs::UTF_8), is_flat)
        } else if let Some(error) = foreign(&name, start) {
            return Err(error.into());
        } else {
            (Held::Lent(file), options.encoding.map(Encoding::inner), false)
        };
        let mut text = TextInput::open(file, encoding, &schema.dialect.codepage)?;
        let looks_like_json = text.start().trim_start().starts_with(['{', '[']);
        let mut notes = Vec::new();
        let likely_format = if looks_like_json { Format::Jsonl } else { Format::Csv };
        let (syntax, notation) = match options.format.unwrap_or(likely_format) {
            Format::Jsonl | Format::Parquet => {
                (Syntax::Json(JsonReader::new(schema, options, optional, is_flat)), Notation::Plain)
            }
            Format::Csv => {
                let header = header::find(&mut text, schema, options, optional, &mut notes)?;
                let csv = CsvReader::new(header, schema, options);
                let notation = csv.notation(text.start(), schema, options);
                if notation == Notation::Known(DecimalMark::Comma)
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
            _ => {
                return Err(Error::refused(
                    format!("{name} must be CSV, JSON Lines or Parquet"),
                    None,
                ));
            }
        };
        Ok(Self {
            text,
            converter: Arc::new(Converter {
                description,
                name,
                syntax,
                notation,
                dates,
                is_parquet,
            }),
            tally: Tally::default(),
            notes,
        })
    }

    /// The next whole rows: at least one line, and at most about `most_rows`.
    pub fn next_chunk(&mut self, most_rows: usize) -> Result<Option<Chunk>> {
        self.text.next_chunk(most_rows, self.converter.divider())
    }

    pub fn converter(&self) -> Arc<Converter<'a>> {
        Arc::clone(&self.converter)
    }

    /// Adds the next chunk's tally to those that [`Self::take_notes`] reports.
    pub fn count(&mut self, tally: Tally) {
        self.tally.add(tally);
    }

    /// Converts the whole file. `progress` is told the bytes read and the bytes in all.
    pub fn run(
        &mut self,
        threads: usize,
        output: &mut dyn Sink,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> Result<()> {
        let converter = self.converter();
        let mut framer = Framer::new(&converter.description.framing);
        let mut framed = Vec::new();
        let mut total = Tally::default();
        let take = |chunk: &mut Chunk| {
            let next = self.next_chunk(usize::MAX)?;
            self.text.report(progress);
            Ok(next.map(|next| *chunk = next).is_some())
        };
        // Batches are limited by weight, not by rows: `_bytes` can give a record any length.
        let work = |chunk: &mut Chunk, done: &mut (Batch, Tally), flush: ordered::Flush<_>| {
            let mut rows = converter.rows(std::mem::take(chunk))?;
            loop {
                done.1 = converter.convert_some(&mut rows, &mut done.0, BATCH_BYTES)?;
                if rows.rest().is_empty() {
                    return Ok(());
                }
                flush(done)?;
            }
        };
        ordered::run(threads.min(MAX_THREADS), take, work, |(batch, tally)| {
            framed.clear();
            framer.write_batch(batch, &mut framed);
            batch.clear();
            total.add(std::mem::take(tally));
            output.write(&framed)
        })?;
        self.count(total);
        framed.clear();
        framer.finish(&mut framed);
        output.write(&framed)
    }

    /// The notes for the user on how the file was read.
    pub fn take_notes(&mut self) -> Vec<String> {
        let tally = std::mem::take(&mut self.tally);
        self.notes.extend(tally.note_on_total());
        self.notes.extend(self.text.note_on_encoding());
        self.notes.extend(self.converter.divider().and(self.text.note_on_end()));
        self.notes.extend(tally.notes_on_counts());
        self.notes.drain(..).map(|note| format!("{}: {note}", self.converter.name)).collect()
    }
}

/// The file's rows as JSON Lines, and whether none of its columns is nested.
#[cfg(feature = "parquet")]
fn open_parquet(file: &mut InputFile) -> Result<(Held<'static>, bool)> {
    super::parquet::open(file).map(|(rows, is_flat)| (Held::Own(rows.into()), is_flat))
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(_: &mut InputFile) -> Result<(Held<'static>, bool)> {
    Err(Error::refused(crate::convert::NO_PARQUET, None))
}
