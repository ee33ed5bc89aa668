//! Records kept in a scratch file, to be read later or more than once.

use std::ops::Range;
use std::sync::Mutex;

use super::{Block, Origin, Reader, Records, Scratch, ScratchFile, Sink, Supply, pour};
use crate::error::Result;
use crate::parallel::lock;

pub struct Spool {
    pub file: ScratchFile,
    pub origin: Origin,
    pub record_len: usize,
}

impl Spool {
    pub fn new(origin: Origin, record_len: usize, scratch: &Scratch) -> Result<Self> {
        Ok(Self { file: scratch.create()?, origin, record_len })
    }

    /// Reads all of `records`. Errors still name the place that they came from.
    pub fn copy(records: &dyn Records, threads: usize, scratch: &Scratch) -> Result<Self> {
        let mut spool = Self::new(records.origin(), records.record_len(), scratch)?;
        pour(records, threads, |block| spool.file.place(block))?;
        Ok(spool)
    }

    /// The records that lie in `bytes` of the file.
    pub fn section(&self, bytes: Range<u64>) -> Section {
        Section {
            file: self.file.clone(),
            origin: self.origin.clone(),
            record_len: self.record_len,
            len: bytes.end - bytes.start,
            unclaimed: Mutex::new(bytes),
        }
    }

    /// All the records so far.
    pub fn whole(&self) -> Section {
        self.section(0..self.file.len())
    }

    pub fn records(&self) -> Reader<Section> {
        Reader::new(self.whole())
    }
}

/// A stretch of a spool. It keeps the file for as long as it needs it.
pub struct Section {
    file: ScratchFile,
    origin: Origin,
    record_len: usize,
    len: u64,
    unclaimed: Mutex<Range<u64>>,
}

impl Supply for Section {
    type Claim = Range<u64>;
    type Receipt = ();

    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn record_len(&self) -> usize {
        self.record_len
    }

    fn expected_len(&self) -> Option<u64> {
        Some(self.len)
    }

    fn claim(&self, records: usize, _: &mut Block) -> Result<Option<Range<u64>>> {
        Ok(split_off_front(&mut lock(&self.unclaimed), (records * self.record_len) as u64))
    }

    fn fill(&self, bytes: Range<u64>, block: &mut Block) -> Result<()> {
        let len = (bytes.end - bytes.start) as usize;
        self.file.read_at(block.room_for_reading(bytes.start, len), bytes.start)?;
        block.keep(len);
        Ok(())
    }
}

/// Takes up to `most` off the start of `range`, unless that is empty.
pub fn split_off_front(range: &mut Range<u64>, most: u64) -> Option<Range<u64>> {
    let front = range.start..range.end.min(range.start + most);
    range.start = front.end;
    (!front.is_empty()).then_some(front)
}
