//! Records, one by one.

use std::iter::FusedIterator;
use std::path::Path;

use super::source::Source;
use super::{FileFormat, Prefetched, Record, RecordType};
use crate::error::Result;
use crate::record::{Batch, Part};

const BATCH_BYTES: usize = 64 << 10;

/// Replaces a batch with about so many bytes of records. The result is false at the end.
type NextBatch = dyn FnMut(&mut Batch, usize) -> Result<bool> + Send;

/// The records of a file or of an entity. It ends after its first error.
///
/// A field that is invalid is no error here: it has the value
/// [`Invalid`](crate::convert::FieldValue::Invalid). Another thread reads a little ahead, and stops
/// when this is dropped.
pub struct RecordReader {
    record_type: RecordType,
    notes: Vec<String>,
    /// `None` after the end or an error.
    next_batch: Option<Box<NextBatch>>,
    batch: Batch,
    /// How many of the batch's frames have been taken.
    taken: usize,
}

impl RecordReader {
    pub(crate) fn new(
        record_type: RecordType,
        notes: Vec<String>,
        next_batch: impl FnMut(&mut Batch, usize) -> Result<bool> + Send + 'static,
    ) -> Self {
        let next_batch: Box<NextBatch> = Box::new(next_batch);
        Self { record_type, notes, next_batch: Some(next_batch), batch: Batch::default(), taken: 0 }
    }

    /// The type of its records.
    pub fn record_type(&self) -> &RecordType {
        &self.record_type
    }

    /// What the user should know about how the file is read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Iterator for RecordReader {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Result<Record>> {
        loop {
            let next_batch = self.next_batch.as_mut()?;
            while let Some(frame) = self.batch.frames.get(self.taken) {
                self.taken += 1;
                if frame.part == Part::Data {
                    let record = self.record_type.record(&self.batch.bytes[frame.bytes.clone()]);
                    return Some(Ok(record.at(frame)));
                }
            }
            self.taken = 0;
            let more = next_batch(&mut self.batch, BATCH_BYTES);
            if !matches!(more, Ok(true)) {
                self.next_batch = None;
                return more.err().map(Err);
            }
        }
    }
}

impl FusedIterator for RecordReader {}

impl FileFormat {
    /// The records of `file`, without its header and trailer. It may be gzipped, and `-` is
    /// standard input.
    pub fn records(&self, file: impl AsRef<Path>) -> Result<RecordReader> {
        let (description, _) = self.describe()?;
        let record_type = RecordType::of(&description);
        let mut source = Source::open(file.as_ref(), description.clone())?;
        let notes = std::mem::take(&mut source.notes);
        let mut batches = Prefetched::spawn(move |send| {
            let read = |file| {
                let mut deframer = description.deframer(file, false);
                let mut batch = Batch::default();
                while deframer.next_batch(&mut batch, BATCH_BYTES)? {
                    send(std::mem::take(&mut batch))?;
                }
                Ok(())
            };
            read(&mut source.file).map_err(|error| source.explain(error))
        })?;
        Ok(RecordReader::new(record_type, notes, move |batch, _| {
            let Some(next) = batches.next() else { return Ok(false) };
            *batch = next?;
            Ok(true)
        }))
    }
}
