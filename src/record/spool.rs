//! Records kept in a scratch file, to be read later or more than once.

use std::borrow::Borrow;
use std::ops::Range;

use super::{Origin, Records, Scratch, ScratchFile};
use crate::error::Result;

const COPY_BYTES: usize = 256 << 10;

pub struct Spool {
    pub file: ScratchFile,
    pub origin: Origin,
}

impl Spool {
    pub fn new(origin: Origin, scratch: &Scratch) -> Result<Self> {
        Ok(Self { file: scratch.create()?, origin })
    }

    /// Reads all of `records`. Errors still name the place that they came from.
    pub fn copy(records: &mut dyn Records, record_len: usize, scratch: &Scratch) -> Result<Self> {
        let mut spool = Self::new(records.origin(), scratch)?;
        each_block(records, record_len, |block| spool.file.append(block))?;
        Ok(spool)
    }

    pub fn records(&self) -> Section<&ScratchFile> {
        Section { file: &self.file, bytes: 0..self.file.len(), origin: self.origin.clone() }
    }
}

/// Hands `visit` all of `records`, many at a time.
pub fn each_block(
    records: &mut dyn Records,
    record_len: usize,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = vec![0; COPY_BYTES.next_multiple_of(record_len)];
    loop {
        let len = records.read(&mut buffer)?;
        visit(&buffer[..len])?;
        if len < buffer.len() {
            return Ok(());
        }
    }
}

/// A stretch of a scratch file, read as a stream.
pub struct Section<File> {
    pub file: File,
    pub bytes: Range<u64>,
    pub origin: Origin,
}

impl<File: Borrow<ScratchFile> + Send> Records for Section<File> {
    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn expected_len(&self) -> Option<u64> {
        Some(self.bytes.end - self.bytes.start)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = (self.bytes.end - self.bytes.start).min(buffer.len() as u64);
        self.file.borrow().read_at(&mut buffer[..len as usize], self.bytes.start)?;
        self.bytes.start += len;
        Ok(len as usize)
    }
}
