//! Converts batches of records in parallel, and writes them in order.

use super::counts::Tally;
use super::options::{OnInvalid, Options};
#[cfg(feature = "parquet")]
use super::parquet;
use super::writer::{Problem, Writer};
use super::{csv, json};
use crate::convert::lossless::{self, Trial};
use crate::convert::placement::Placement;
use crate::convert::row::Row;
use crate::convert::{Description, Format};
use crate::error::{DataError, Error, Result};
use crate::parallel::ordered;
use crate::record::{Batch, Frame, Framer, Output, Part, Sink};

/// Threads are limited so that their batches together stay within this much memory.
const MEMORY_BYTES: usize = 160 << 20;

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
