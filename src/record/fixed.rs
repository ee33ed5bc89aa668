//! Streams of fixed-length records, and the plain file that is one.

use super::InputFile;
use crate::error::{DataError, Result, counted};

/// What messages say about where a stream's records came from.
#[derive(Debug, Clone)]
pub struct Origin {
    pub name: String,
    /// The distance between records in the user's file, if they lie there as they are delivered.
    pub stride: Option<u64>,
}

impl Origin {
    /// An error at byte `within` of the record that `index` records precede.
    pub fn error(&self, index: u64, within: usize, problem: impl Into<String>) -> DataError {
        let offset = self.stride.map(|stride| index * stride + within as u64);
        DataError { record: Some(index + 1), offset, ..DataError::new(&self.name, problem) }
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
pub struct FixedRecords {
    pub file: InputFile,
    record_len: usize,
}

impl FixedRecords {
    /// A regular file of the wrong length is refused here, before any work is done.
    pub fn new(file: InputFile, record_len: usize) -> Result<Self> {
        let records = Self { file, record_len };
        records.file.len().map_or(Ok(()), |len| records.check_whole(len))?;
        Ok(records)
    }

    pub fn count(&self) -> u64 {
        self.file.read_len() / self.record_len as u64
    }

    fn check_whole(&self, file_len: u64) -> Result<()> {
        let record_len = self.record_len as u64;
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
        let error = DataError::new(self.file.name(), problem).at(whole, whole * record_len);
        Err(error.detail("file size", size).help(self.likely_cause().to_owned()).into())
    }

    fn likely_cause(&self) -> &'static str {
        let sample = self.file.sample(4 * (self.record_len + 2));
        let lines_end_with = |end: &[u8]| {
            let mut lines = sample.chunks_exact(self.record_len + end.len());
            lines.len() > 0 && lines.all(|line| line.ends_with(end))
        };
        if [&b"\n"[..], b"\r\n", b"\x15", b"\x25"].into_iter().any(lines_end_with) {
            "a line end follows each record, as after a transfer in text mode; transfer the file in binary"
        } else {
            "the transfer was cut short, or the copybook does not describe this file"
        }
    }
}

impl Records for FixedRecords {
    fn origin(&self) -> Origin {
        Origin { name: self.file.name().to_owned(), stride: Some(self.record_len as u64) }
    }

    fn expected_len(&self) -> Option<u64> {
        self.file.len()
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.file.fill(buffer)?;
        self.check_whole(self.file.read_len())?;
        Ok(len)
    }
}
