//! Takes records from a stream in any numbers, whatever the size of its blocks.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::{Block, Deferred, Records, nothing_deferred};
use crate::error::Result;
use crate::parallel::ordered::{self, Flush, Unlocked};

/// The size of a block for those who read a stream from end to end.
const BLOCK_BYTES: usize = 256 << 10;

/// Some records of one block.
pub struct Excerpt {
    block: Arc<Block>,
    bytes: Range<usize>,
}

impl Excerpt {
    pub fn bytes(&self) -> &[u8] {
        &self.block.bytes()[self.bytes.clone()]
    }
}

/// The records of a stream that have been read, and not yet taken.
pub struct Backlog<'a> {
    pub records: &'a dyn Records,
    record_len: usize,
    excerpts: VecDeque<Excerpt>,
    len: usize,
    taken: u64,
    has_ended: bool,
}

impl<'a> Backlog<'a> {
    /// The caller sets the pace of `records`.
    pub fn new(records: &'a dyn Records) -> Self {
        let record_len = records.record_len();
        Self { records, record_len, excerpts: VecDeque::new(), len: 0, taken: 0, has_ended: false }
    }

    /// A backlog for reading on the caller's thread alone.
    pub fn serial(records: &'a dyn Records) -> Self {
        records.pace(BLOCK_BYTES / records.record_len(), 1);
        Self::new(records)
    }

    /// How many records are waiting.
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many records have been taken.
    pub fn taken(&self) -> u64 {
        self.taken
    }

    /// Whether the stream has no records beyond those that are waiting.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Reads until `count` records are waiting, or the stream ends.
    pub fn read_up_to(&mut self, count: usize) -> Result<()> {
        while self.len < count && !self.has_ended {
            match self.records.next_block()? {
                Some(block) if block.bytes().is_empty() => {}
                Some(block) => {
                    let bytes = 0..block.bytes().len();
                    self.len += bytes.len() / self.record_len;
                    self.excerpts.push_back(Excerpt { block: Arc::new(block), bytes });
                }
                None => self.has_ended = true,
            }
        }
        Ok(())
    }

    /// The waiting record that `at` others precede.
    pub fn record(&self, at: usize) -> &[u8] {
        let mut start = at * self.record_len;
        for excerpt in &self.excerpts {
            if start < excerpt.bytes.len() {
                return &excerpt.bytes()[start..][..self.record_len];
            }
            start -= excerpt.bytes.len();
        }
        unreachable!("only waiting records are asked for")
    }

    pub fn first(&self) -> Option<&[u8]> {
        (self.len > 0).then(|| self.record(0))
    }

    /// Takes up to `most` waiting records that lie together.
    pub fn take_some(&mut self, most: usize) -> Option<Excerpt> {
        let first = self.excerpts.front_mut().filter(|_| most > 0)?;
        let count = most.min(first.bytes.len() / self.record_len);
        let bytes = first.bytes.start..first.bytes.start + count * self.record_len;
        first.bytes.start = bytes.end;
        let taken = Excerpt { block: Arc::clone(&first.block), bytes };
        if first.bytes.is_empty() {
            self.excerpts.pop_front();
        }
        self.len -= count;
        self.taken += count as u64;
        Some(taken)
    }

    /// Takes `count` waiting records.
    pub fn take(&mut self, count: usize) -> impl Iterator<Item = Excerpt> {
        let end = self.taken + count as u64;
        std::iter::from_fn(move || self.take_some((end - self.taken) as usize))
    }

    /// Takes up to `most` records that lie together, and reads on if none is waiting.
    pub fn read_some(&mut self, most: usize) -> Result<Option<Excerpt>> {
        self.read_up_to(1).map(|()| self.take_some(most))
    }
}

/// Reads the rest of `records` on `threads` threads, and has `place` take each block in order.
pub fn pour(
    records: &dyn Records,
    threads: usize,
    mut place: impl FnMut(&[u8]) -> Result<Deferred> + Send,
) -> Result<()> {
    #[derive(Default)]
    struct Poured {
        block: Option<Block>,
        write: Option<Deferred>,
    }
    records.pace(BLOCK_BYTES / records.record_len(), threads);
    let take = |block: &mut Option<Block>| {
        *block = records.next_block()?;
        Ok(block.is_some())
    };
    let work = |block: &mut Option<Block>, out: &mut Poured, _: Flush<Poured>| {
        out.block = block.take().filter(|block| !block.bytes().is_empty());
        Ok(())
    };
    let place = |out: &mut Poured| {
        out.write = out.block.as_ref().map(|block| place(block.bytes())).transpose()?;
        Ok(())
    };
    let write = |out: &mut Poured| match std::mem::take(out) {
        Poured { block: Some(block), write: Some(write) } => write(block.bytes()),
        _ => Ok(()),
    };
    let unlocked = Unlocked { read_ahead: &|| records.read_ahead(), write: &write };
    ordered::run_with(threads, take, work, place, unlocked)
}

/// Hands `visit` the rest of `records` in order, one or more at a time.
pub fn each_block(
    records: &dyn Records,
    threads: usize,
    mut visit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    pour(records, threads, |block| visit(block).map(|()| nothing_deferred()))
}
