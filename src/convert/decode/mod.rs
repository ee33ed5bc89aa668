//! Records to an open format: batches are converted in parallel, and written in order.

mod csv;
mod json;
#[cfg(feature = "parquet")]
mod parquet;
mod template;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::lossless::{self, Trial};
use super::place::Placement;
use super::row::Row;
use super::{Description, Format};
use crate::error::{DataError, Error, Result, counted};
use crate::parallel::ordered;
use crate::record::{Batch, Frame, Framer, Output, Part, Sink, ending};

/// Threads are limited so that their batches together stay within this much memory.
const MEMORY_BYTES: usize = 160 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OnInvalid {
    /// Stop
    #[default]
    Error,
    /// Write the field as null
    Null,
    /// Leave the record out
    Skip,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub format: Format,
    pub lossless: bool,
    /// Text that would run as a formula is written as it is.
    pub exact: bool,
    pub on_invalid: OnInvalid,
    /// The most records to read.
    pub limit: Option<u64>,
    pub delimiter: u8,
    pub encoding: &'static Encoding,
}

impl Options {
    /// The defaults, for a file that is called `output`.
    pub fn new(format: Format, output: Option<&Path>) -> Self {
        let is_tabbed = output.is_some_and(|path| ending(path) == "tsv");
        Self {
            format,
            lossless: false,
            exact: false,
            on_invalid: OnInvalid::Error,
            limit: None,
            delimiter: if is_tabbed { b'\t' } else { b',' },
            encoding: UTF_8,
        }
    }
}

/// What a conversion met on its way.
#[derive(Debug, Default)]
pub struct Tally {
    /// Numeric fields that were blank.
    pub blanks: u64,
    /// Text cells that got a leading `'`.
    pub guarded: u64,
    /// Records that end before the copybook does, and that go on after it with more than padding.
    pub short: u64,
    pub long: u64,
    /// Records with something invalid in them, and the first.
    pub invalid: u64,
    pub first_invalid: Option<DataError>,
}

impl Tally {
    /// Of all but invalid data.
    pub fn warnings(&self, options: &Options) -> Vec<String> {
        let long = match options.lossless {
            true => "went on after the copybook ends; _bytes keeps the rest",
            false => "went on after the copybook ends; the rest is left out; --lossless keeps it",
        };
        let guarded = "got a leading ' so as not to run as a formula; encode removes it, and --exact leaves it out";
        let counts = [
            (self.blanks, "blank or low-value numeric field", "written as null"),
            (self.short, "record", "ended before the copybook does; the missing fields are null"),
            (self.long, "record", long),
            (self.guarded, "text cell", guarded),
        ];
        let met = counts.into_iter().filter(|&(count, ..)| count > 0);
        met.map(|(count, noun, what)| format!("{} {what}", counted(count, noun))).collect()
    }

    fn add(&mut self, other: Self) {
        self.blanks += other.blanks;
        self.guarded += other.guarded;
        self.short += other.short;
        self.long += other.long;
        self.invalid += other.invalid;
        self.first_invalid = self.first_invalid.take().or(other.first_invalid);
    }
}

/// One open format. Its piece is what one batch becomes.
trait Writer: Sync {
    type Piece: Default + Send;

    /// How much input makes a piece, and the memory that a thread then needs.
    fn batch_bytes(&self) -> (usize, usize);
    fn begin(&self, output: &mut dyn Sink) -> Result<()>;
    /// Adds a row: a record, or only `_bytes`. Returns how many cells were guarded.
    fn push(
        &self,
        row: Option<&mut Row>,
        extra: Option<&str>,
        piece: &mut Self::Piece,
    ) -> Result<u64, Problem>;
    /// Adds the row for the first of `records` by a `template`, if there is one and it can.
    fn push_quickly(&self, _records: &[u8], _room: &mut Vec<u8>, _: &mut Self::Piece) -> bool {
        false
    }

    /// The last work on a piece that can be done in parallel.
    fn seal(&self, _: &mut Self::Piece) -> Result<()> {
        Ok(())
    }
    /// Whether the piece should be written before it grows further.
    fn is_full(&self, _: &Self::Piece) -> bool {
        false
    }
    /// Writes a piece, and empties it.
    fn write(&self, piece: &mut Self::Piece, output: &mut dyn Sink) -> Result<()>;
    fn end(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }
}

/// Why a row cannot be written.
enum Problem {
    Record(String),
    #[cfg(feature = "parquet")]
    Failed(Error),
}

/// Text formats take little input at a time, which keeps it in the processor's cache.
const TEXT_BATCH_BYTES: usize = 256 << 10;
const TEXT_PIECE_BYTES: usize = 2 << 20;

#[derive(Default)]
struct Done<Piece> {
    piece: Piece,
    rejects: Batch,
    tally: Tally,
}

pub struct Decoder<'a> {
    pub description: &'a Description,
    pub options: &'a Options,
    /// What messages call the input.
    pub name: &'a str,
    pub threads: usize,
}

impl Decoder<'_> {
    /// `next_batch` is asked for about so many bytes at a time. Records with something invalid in
    /// them also go to `rejects`, framed as they came.
    pub fn run(
        &self,
        next_batch: impl FnMut(&mut Batch, usize) -> Result<bool> + Send,
        output: &mut dyn Sink,
        rejects: Option<&mut Output>,
    ) -> Result<Tally> {
        let (schema, options) = (&self.description.schema, self.options);
        if schema.columns().is_empty() && !options.lossless {
            return Err(Error::refused("the copybook has no named fields to write", None));
        }
        match options.format {
            Format::Raw => Err(Error::refused(
                "`raw` is not an open format",
                "use csv, jsonl or parquet".to_owned(),
            )),
            Format::Csv => {
                self.convert(&csv::Csv::new(schema, options), next_batch, output, rejects)
            }
            Format::Jsonl => self.convert(&json::Json::new(schema), next_batch, output, rejects),
            #[cfg(feature = "parquet")]
            Format::Parquet => self.convert(
                &parquet::Parquet::new(schema, options.lossless)?,
                next_batch,
                output,
                rejects,
            ),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => {
                Err(Error::refused("this keyroll was built without its `parquet` feature", None))
            }
        }
    }

    fn convert<S: Writer>(
        &self,
        writer: &S,
        mut next_batch: impl FnMut(&mut Batch, usize) -> Result<bool> + Send,
        output: &mut dyn Sink,
        mut rejects: Option<&mut Output>,
    ) -> Result<Tally> {
        let (batch_bytes, thread_bytes) = writer.batch_bytes();
        let mut left = self.options.limit.unwrap_or(u64::MAX);
        let take = |batch: &mut Batch| {
            if left == 0 || !next_batch(batch, batch_bytes)? {
                return Ok(false);
            }
            let wanted = batch.frames.iter().take_while(|frame| {
                let more = left > 0;
                left -= u64::from(more && frame.part == Part::Data);
                more
            });
            batch.frames.truncate(wanted.count());
            Ok(true)
        };
        let (mut tally, mut framer, mut framed) =
            (Tally::default(), Framer::new(&self.description.framing), Vec::new());
        let keeps_rejects = rejects.is_some();
        // Nothing is written until the first batch is converted, so a file that is plainly not
        // as described leaves no output.
        let mut begun = false;
        let write = |done: &mut Done<S::Piece>| {
            if !std::mem::replace(&mut begun, true) {
                writer.begin(output)?;
            }
            writer.write(&mut done.piece, output)?;
            tally.add(std::mem::take(&mut done.tally));
            framer.write_batch(&done.rejects, &mut framed);
            done.rejects.clear();
            rejects.as_mut().map_or(Ok(()), |rejects| rejects.write(&std::mem::take(&mut framed)))
        };
        let work = |batch: &mut Batch, done: &mut Done<S::Piece>, flush: ordered::Flush<_>| {
            self.convert_batch(writer, batch, keeps_rejects, done, flush)
        };
        ordered::run(self.threads.min(MEMORY_BYTES / thread_bytes), take, work, write)?;
        if !begun {
            writer.begin(output)?;
        }
        framer.finish(&mut framed);
        rejects.map_or(Ok(()), |rejects| rejects.write(&framed))?;
        writer.end(output).map(|()| tally)
    }

    fn convert_batch<S: Writer>(
        &self,
        writer: &S,
        batch: &Batch,
        keeps_rejects: bool,
        done: &mut Done<S::Piece>,
        flush: ordered::Flush<Done<S::Piece>>,
    ) -> Result<()> {
        let (schema, options) = (&self.description.schema, self.options);
        let mut trial = options.lossless.then(|| Trial::new(self.description));
        let checked =
            if options.on_invalid == OnInvalid::Skip { schema.columns() } else { Vec::new() };
        let (mut placement, mut scratch, mut extra) =
            (Placement::default(), Vec::new(), String::new());
        let mut room = Vec::new();
        for (frame, record) in batch.iter() {
            if writer.is_full(&done.piece) {
                flush(done)?;
            }
            if frame.part != Part::Data {
                if options.lossless {
                    lossless::of_other(frame, record, &mut extra);
                    writer
                        .push(None, Some(&extra), &mut done.piece)
                        .map_err(|problem| self.failed(problem, frame))?;
                }
                continue;
            }
            if trial.is_none()
                && record.len() == schema.layout.len
                && writer.push_quickly(
                    &batch.bytes[frame.bytes.start..],
                    &mut room,
                    &mut done.piece,
                )
            {
                continue;
            }
            let mut row = Row::new(schema, record, &mut placement);
            row.check(&checked, &mut scratch);
            if row.fault.is_none() || options.on_invalid != OnInvalid::Skip {
                let extra = trial
                    .as_mut()
                    .map(|trial| trial.run(&row, frame, &mut extra))
                    .map(|()| &*extra);
                let pushed = writer.push(Some(&mut row), extra, &mut done.piece);
                done.tally.guarded += pushed.map_err(|problem| self.failed(problem, frame))?;
                self.count(&row, &mut done.tally);
            }
            if let Some(fault) = row.fault {
                if options.on_invalid == OnInvalid::Error && !options.lossless {
                    return Err(row.error(fault, self.name, frame).into());
                }
                done.tally.invalid += 1;
                done.tally.first_invalid.get_or_insert_with(|| row.error(fault, self.name, frame));
                if keeps_rejects {
                    done.rejects.push(record, Frame::default());
                }
            }
        }
        writer.seal(&mut done.piece)
    }

    #[inline]
    fn count(&self, row: &Row, tally: &mut Tally) {
        let schema = row.schema;
        tally.blanks += row.blanks;
        // Without a rule, one of several records or branches may rightly be the shorter.
        tally.short += u64::from(
            row.record.len() < row.placement.len
                && !schema.nodes[schema.cells[schema.cells.len() - 1].item].lenient,
        );
        tally.long += u64::from(
            row.record
                .get(schema.layout.len..)
                .is_some_and(|rest| !schema.dialect.codepage.trim(rest).is_empty()),
        );
    }

    fn failed(&self, problem: Problem, frame: &Frame) -> Error {
        match problem {
            Problem::Record(problem) => {
                DataError::new(self.name, problem).at(frame.index, frame.offset).into()
            }
            #[cfg(feature = "parquet")]
            Problem::Failed(error) => error,
        }
    }
}
