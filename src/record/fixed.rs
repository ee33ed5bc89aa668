//! Streams of fixed-length records: a plain file, or any other padded to one length.

use std::sync::Arc;

use super::{Batch, Framing, InputFile, Part};
use crate::error::{DataError, Result, counted};

/// What a record's true length takes, where it is carried along.
pub const LENGTH_BYTES: usize = size_of::<u32>();

/// What messages say about where a stream's records came from.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Origin {
    pub name: String,
    /// The distance between records in the user's file, if they lie there as they are delivered.
    pub stride: Option<u64>,
    /// For each record of the file that is not delivered: how many are delivered before it.
    pub gaps: Arc<[u64]>,
    /// How many records were delivered elsewhere, before the first.
    pub skipped: u64,
}

impl Origin {
    pub fn new(name: String, stride: Option<u64>) -> Self {
        Self { name, stride, gaps: Arc::default(), skipped: 0 }
    }

    /// The number in the file, from 1, of the record that `index` delivered records precede.
    pub fn number(&self, index: u64) -> u64 {
        let index = index + self.skipped;
        index + 1 + self.gaps.partition_point(|&before| before <= index) as u64
    }

    /// An error at byte `within` of the record that `index` records precede.
    pub fn error(&self, index: u64, within: usize, problem: impl Into<String>) -> DataError {
        let number = self.number(index);
        let offset = self.stride.map(|stride| (number - 1) * stride + within as u64);
        DataError { record: Some(number), offset, ..DataError::new(&self.name, problem) }
    }
}

/// Records of one length, read once.
pub trait Records: Send {
    fn origin(&self) -> Origin;

    /// About how many bytes it will deliver in all, if that is known.
    fn expected_len(&self) -> Option<u64>;

    /// Fills `buffer`, a whole number of records long. It returns less only at the end.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize>;
}

/// A file of record format F: records back to back, with nothing between them.
pub struct FixedRecords<'a> {
    file: &'a mut InputFile,
    record_len: usize,
}

impl<'a> FixedRecords<'a> {
    /// A regular file of the wrong length is refused here, before any work is done.
    pub fn new(file: &'a mut InputFile, record_len: usize) -> Result<Self> {
        file.len().map_or(Ok(()), |len| check_whole(file.name(), len, record_len))?;
        Ok(Self { file, record_len })
    }
}

fn check_whole(name: &str, file_len: u64, record_len: usize) -> Result<()> {
    let record_len = record_len as u64;
    let (whole, extra) = (file_len / record_len, file_len % record_len);
    if extra == 0 {
        return Ok(());
    }
    let problem = format!("the last record is cut off after {extra} of its {record_len} bytes");
    let size = format!(
        "{}: {} and {extra} over",
        counted(file_len, "byte"),
        counted(whole, "whole record")
    );
    Err(DataError::new(name, problem)
        .at(whole, whole * record_len)
        .detail("file size", size)
        .into())
}

impl Records for FixedRecords<'_> {
    fn origin(&self) -> Origin {
        Origin::new(self.file.name().to_owned(), Some(self.record_len as u64))
    }

    fn expected_len(&self) -> Option<u64> {
        self.file.len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.file.fill(buffer)?;
        check_whole(self.file.name(), self.file.read_len(), self.record_len)?;
        Ok(len)
    }
}

/// The data records of batches, padded with spaces to one length.
pub struct BatchedRecords<Next> {
    name: String,
    next_batch: Next,
    record_len: usize,
    space: u8,
    /// Each record is followed by its true length; see [`split_length`].
    with_lengths: bool,
    batch: Batch,
    taken: usize,
    ended: bool,
}

impl<Next> BatchedRecords<Next> {
    pub fn new(name: String, framing: &Framing, with_lengths: bool, next_batch: Next) -> Self {
        let (record_len, space) = (framing.record_len, framing.space());
        Self {
            name,
            next_batch,
            record_len,
            space,
            with_lengths,
            batch: Batch::default(),
            taken: 0,
            ended: false,
        }
    }
}

/// The record as it was before it was padded and given its length.
pub fn split_length(padded: &[u8]) -> &[u8] {
    let (record, len) = padded.split_last_chunk().expect("the length is there");
    &record[..u32::from_be_bytes(*len) as usize]
}

impl<Next: FnMut(&mut Batch) -> Result<bool> + Send> Records for BatchedRecords<Next> {
    fn origin(&self) -> Origin {
        Origin::new(self.name.clone(), None)
    }

    fn expected_len(&self) -> Option<u64> {
        None
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let stride = self.record_len + if self.with_lengths { LENGTH_BYTES } else { 0 };
        let mut filled = 0;
        while filled < buffer.len() && !self.ended {
            let Some(frame) = self.batch.frames.get(self.taken) else {
                (self.ended, self.taken) = (!(self.next_batch)(&mut self.batch)?, 0);
                continue;
            };
            self.taken += 1;
            let record = &self.batch.bytes[frame.bytes.clone()];
            if frame.part != Part::Data {
                continue;
            } else if record.len() > self.record_len {
                let problem = format!(
                    "the record has {} bytes, and the copybook only {}",
                    record.len(),
                    self.record_len
                );
                let help = "if the records are longer than the copybook, give their greatest length with --lrecl, or as `lrecl` in keyroll.toml";
                return Err(DataError::new(&self.name, problem)
                    .at(frame.index, frame.offset)
                    .help(help.to_owned())
                    .into());
            }
            let (padded, len) = buffer[filled..][..stride].split_at_mut(self.record_len);
            padded[..record.len()].copy_from_slice(record);
            padded[record.len()..].fill(self.space);
            len.copy_from_slice(&(record.len() as u32).to_be_bytes()[..len.len()]);
            filled += stride;
        }
        Ok(filled)
    }
}
