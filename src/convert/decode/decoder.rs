//! Converts batches of records in parallel, and writes them in order.

#[cfg(feature = "parquet")]
use super::arrow::{ParquetWriter, StreamWriter};
use super::counts::DecodeCounts;
use super::form::{Column, Dated, Entry, Form};
use super::input::{DecodeInput, Taken};
use super::options::{OnInvalid, Options};
use super::tables::TablesWriter;
use super::writer::{WriteError, Writer};
use super::{csv, json};
use crate::convert::lossless::{self, RoundTrip};
use crate::convert::placement::Placement;
use crate::convert::row::Row;
use crate::convert::table::RECORD_NUMBER;
use crate::convert::{Description, Format, Schema};
use crate::error::{DataError, Error, Result};
use crate::parallel::ordered::{self, Unlocked};
use crate::record::{Batch, Deferred, Frame, Framer, Output, Part, Sink};

/// Threads are limited so that their batches together stay within this much memory.
const MEMORY_BYTES: usize = 160 << 20;

/// All that one batch of records becomes.
#[derive(Default)]
struct Converted<Piece> {
    piece: Piece,
    /// The piece as it goes into the file, and the rest of its write.
    bytes: Vec<u8>,
    write: Option<Deferred>,
    rejects: Batch,
    counts: DecodeCounts,
}

/// Where records come from, and where they go.
struct Ends<'i, 'o> {
    input: DecodeInput<'i>,
    output: &'o mut dyn Sink,
    tables: &'o mut [Output],
    rejects: Option<&'o mut Output>,
}

pub struct Decoder<'a> {
    pub description: &'a Description,
    pub options: &'a Options,
    /// The input's name in messages, unless its batches have their own.
    pub name: &'a str,
    pub threads: usize,
}

impl<'a> Decoder<'a> {
    /// Converts every record. Those with something invalid in them also go to `rejects`, framed
    /// as they came. If the options have tables, their rows go to `tables`, and `output` gets nothing.
    pub fn run(
        &self,
        input: DecodeInput,
        output: &mut dyn Sink,
        tables: &mut [Output],
        rejects: Option<&mut Output>,
    ) -> Result<DecodeCounts> {
        let schema = &self.description.schema;
        let options = self.options;
        if schema.columns().is_empty() && !options.lossless {
            return Err(Error::refused("the copybook has no named fields to write", None));
        }
        let ends = Ends { input, output, tables, rejects };
        match options.format {
            Format::Raw => Err(Error::refused(
                "`raw` is not an open format",
                "use csv, jsonl or parquet".to_owned(),
            )),
            Format::Csv => {
                self.run_with(|schema, form| Ok(csv::CsvWriter::new(schema, form, options)), ends)
            }
            Format::Jsonl => {
                self.run_with(|schema, form| Ok(json::JsonWriter::new(schema, form)), ends)
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => self.run_with(ParquetWriter::new, ends),
            #[cfg(feature = "parquet")]
            Format::Arrow => {
                self.run_with(|schema, form| Ok(StreamWriter::new(schema, form)), ends)
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet | Format::Arrow => {
                Err(Error::refused(crate::convert::NO_PARQUET, None))
            }
        }
    }

    fn run_with<S: Writer>(
        &self,
        new_writer: impl Fn(&'a Schema, Vec<Column>) -> Result<S>,
        ends: Ends,
    ) -> Result<DecodeCounts> {
        let Ends { input, output, tables: outputs, rejects } = ends;
        let Options { form, tables, lossless, record_number, .. } = self.options;
        if tables.is_empty() {
            let keys = record_number.then_some(RECORD_NUMBER);
            let writer =
                new_writer(&self.description.schema, form.columns(keys.as_slice(), *lossless))?;
            return self.convert(&writer, input, output, rejects);
        }
        let writers = tables
            .iter()
            .map(|table| new_writer(&table.schema, form.columns(&table.keys(), false)));
        let writer = TablesWriter {
            tables,
            writers: writers.collect::<Result<_>>()?,
            outputs: outputs.into(),
        };
        self.convert(&writer, input, output, rejects)
    }

    fn convert<S: Writer>(
        &self,
        writer: &S,
        mut input: DecodeInput,
        output: &mut dyn Sink,
        mut rejects: Option<&mut Output>,
    ) -> Result<DecodeCounts> {
        let batch_bytes = writer.batch_bytes();
        let mut left = self.options.limit.unwrap_or(u64::MAX);
        let record_len = self.description.framing.record_len;
        let threads =
            self.threads.min(MEMORY_BYTES / (writer.thread_bytes() + writer.column_bytes()));
        let stream = input.stream();
        if let Some(stream) = stream {
            stream.pace(batch_bytes.div_ceil(record_len), threads);
        }
        let take = |taken: &mut Taken| {
            if left == 0 || !input.take(taken, batch_bytes)? {
                return Ok(false);
            } else if stream.is_some() {
                return Ok(true);
            }
            let batch = taken.framed();
            let wanted = batch.frames.iter().take_while(|frame| {
                let more = left > 0;
                left -= u64::from(more && frame.part == Part::Data);
                more
            });
            batch.frames.truncate(wanted.count());
            Ok(true)
        };
        let mut counts = DecodeCounts::default();
        let mut framer = Framer::new(&self.description.framing);
        let mut framed = Vec::new();
        let keeps_rejects = rejects.is_some();
        // Nothing is written until the first batch is converted, so a file that is plainly not
        // as described leaves no output.
        let mut begun = false;
        let place = |done: &mut Converted<S::Piece>| {
            if !std::mem::replace(&mut begun, true) {
                writer.begin(output)?;
            }
            writer.take_bytes(&mut done.piece, &mut done.bytes)?;
            done.write = Some(output.place(&done.bytes)?);
            counts.add(std::mem::take(&mut done.counts));
            framer.write_batch(&done.rejects, &mut framed);
            done.rejects.clear();
            rejects.as_mut().map_or(Ok(()), |rejects| rejects.write(&std::mem::take(&mut framed)))
        };
        let work = |taken: &mut Taken, done: &mut Converted<S::Piece>, flush: ordered::Flush<_>| {
            let batch = taken.batch(record_len);
            match self.options.form {
                Form::Records => self.convert_batch(writer, batch, keeps_rejects, done, flush),
                _ => self.convert_dated(writer, batch, done, flush),
            }
        };
        let write = |done: &mut Converted<S::Piece>| {
            let written = done.write.take().map_or(Ok(()), |write| write(&done.bytes));
            done.bytes.clear();
            written
        };
        let read_ahead = || stream.map_or((), |stream| stream.read_ahead());
        ordered::run_with(
            threads,
            take,
            work,
            place,
            Unlocked { read_ahead: &read_ahead, write: &write },
        )?;
        if !begun {
            writer.begin(output)?;
        }
        framer.finish(&mut framed);
        rejects.map_or(Ok(()), |rejects| rejects.write(&framed))?;
        writer.end(output).map(|()| counts)
    }

    fn convert_batch<S: Writer>(
        &self,
        writer: &S,
        batch: &Batch,
        keeps_rejects: bool,
        done: &mut Converted<S::Piece>,
        flush: ordered::Flush<Converted<S::Piece>>,
    ) -> Result<()> {
        let schema = &self.description.schema;
        let options = self.options;
        let mut round_trip = options.lossless.then(|| RoundTrip::new(self.description));
        let checked =
            if options.on_invalid == OnInvalid::Skip { schema.columns() } else { Vec::new() };
        let mut placement = Placement::default();
        let mut scratch = Vec::new();
        let mut extra = String::new();
        let mut room = Vec::new();
        let (name, before) =
            batch.file.as_ref().map_or((self.name, 0), |(name, before)| (name, *before));
        for (frame, record) in batch.iter() {
            if writer.is_full(&done.piece) {
                flush(done)?;
            }
            if frame.part != Part::Data {
                if options.lossless {
                    lossless::of_non_data(frame, record, &mut extra);
                    writer
                        .push(&mut [Entry::Record(None), Entry::Text(&extra)], &mut done.piece)
                        .map_err(|problem| failed(problem, name, frame))?;
                }
                continue;
            }
            let number = before + frame.index + 1;
            if round_trip.is_none()
                && record.len() == schema.layout.len
                && writer.push_by_template(
                    &batch.bytes[frame.bytes.start..],
                    options.record_number.then_some(number),
                    &mut room,
                    &mut done.piece,
                )
            {
                continue;
            }
            let mut row = Row::new(schema, record, &mut placement);
            row.check(&checked, &mut scratch);
            if row.fault.is_none() || options.on_invalid != OnInvalid::Skip {
                if let Some(round_trip) = &mut round_trip {
                    round_trip.run(&row, frame, &mut extra);
                }
                let entries = &mut [
                    Entry::Number(number),
                    Entry::Record(Some(&mut row)),
                    Entry::Text(&extra),
                ];
                let wanted = usize::from(!options.record_number)..2 + usize::from(options.lossless);
                let pushed = writer.push(&mut entries[wanted], &mut done.piece);
                done.counts.guarded += pushed.map_err(|problem| failed(problem, name, frame))?;
                self.count(&row, &mut done.counts);
            }
            if let Some(fault) = row.fault {
                let has_no_table = !options.tables.is_empty()
                    && options.tables.iter().all(|table| !table.takes(&row));
                done.counts.without_table += u64::from(has_no_table);
                self.count_invalid(|| row.error(fault, name, frame), &mut done.counts)?;
                if keeps_rejects {
                    done.rejects.push(record, Frame::default());
                }
            }
        }
        writer.seal(&mut done.piece)
    }

    /// Converts rows that are each a [`Dated`].
    fn convert_dated<S: Writer>(
        &self,
        writer: &S,
        batch: &Batch,
        done: &mut Converted<S::Piece>,
        flush: ordered::Flush<Converted<S::Piece>>,
    ) -> Result<()> {
        let schema = &self.description.schema;
        let columns = schema.columns();
        let checked = if self.options.on_invalid == OnInvalid::Skip { &columns[..] } else { &[] };
        let mut placements = [Placement::default(), Placement::default()];
        let mut scratch = Vec::new();
        for (frame, mut bytes) in batch.iter() {
            if writer.is_full(&done.piece) {
                flush(done)?;
            }
            let Dated { dates: [from, to], records: [before, after] } = Dated::take(&mut bytes);
            let [first, second] = &mut placements;
            let mut rows = [(before, first), (after, second)]
                .map(|(record, placement)| Some(Row::new(schema, record?, placement)));
            rows.iter_mut().flatten().for_each(|row| _ = row.check(checked, &mut scratch));
            if checked.is_empty() || rows.iter().flatten().all(|row| row.fault.is_none()) {
                let [first, second] = rows.each_mut().map(|row| Entry::Record(row.as_mut()));
                let pushed = if let Form::Changes { unlisted } = &self.options.form {
                    let (operation, changed) = match (before, after) {
                        (Some(old), Some(new)) => (
                            "update",
                            schema.changed_names(old, &schema.masked(old, new, unlisted), &columns),
                        ),
                        (None, _) => ("insert", Vec::new()),
                        (_, None) => ("delete", Vec::new()),
                    };
                    let entries = &mut [
                        Entry::Text(operation),
                        Entry::Date(from),
                        first,
                        second,
                        Entry::Names(&changed),
                    ];
                    writer.push(entries, &mut done.piece)
                } else {
                    writer.push(
                        &mut [first, Entry::Date(from), Entry::Date(to), Entry::Flag(to.is_none())],
                        &mut done.piece,
                    )
                };
                done.counts.guarded +=
                    pushed.map_err(|problem| failed(problem, self.name, frame))?;
                rows.iter().flatten().for_each(|row| self.count(row, &mut done.counts));
            }
            if let Some((row, fault)) =
                rows.iter().flatten().find_map(|row| Some((row, row.fault?)))
            {
                let error = || DataError { offset: None, ..row.error(fault, self.name, frame) };
                self.count_invalid(error, &mut done.counts)?;
            }
        }
        writer.seal(&mut done.piece)
    }

    /// Counts a row that has something invalid in it, or stops at it.
    fn count_invalid(
        &self,
        error: impl Fn() -> DataError,
        counts: &mut DecodeCounts,
    ) -> Result<()> {
        if self.options.on_invalid == OnInvalid::Error && !self.options.lossless {
            return Err(error().into());
        }
        counts.invalid += 1;
        counts.first_invalid.get_or_insert_with(error);
        Ok(())
    }

    #[inline]
    fn count(&self, row: &Row, counts: &mut DecodeCounts) {
        let schema = row.schema;
        counts.blanks += row.blanks;
        // Without a rule, one of several records or branches may rightly be the shorter.
        counts.short += u64::from(
            row.record.len() < row.placement.len
                && !schema.facts[schema.cells[schema.cells.len() - 1].item].lenient,
        );
        counts.long += u64::from(
            row.record
                .get(schema.layout.len..)
                .is_some_and(|rest| !schema.dialect.codepage.trim(rest).is_empty()),
        );
    }
}

fn failed(problem: WriteError, name: &str, frame: &Frame) -> Error {
    match problem {
        WriteError::Record(problem) => {
            DataError::new(name, problem).at(frame.index, frame.offset).into()
        }
        #[cfg(feature = "parquet")]
        WriteError::Failed(error) => error,
    }
}
