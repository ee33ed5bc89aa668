//! Slices a stream of records at common-key boundaries.

use std::ops::Range;

use super::Rules;
use super::search::bisect;
use crate::error::Result;
use crate::record::{Mapping, Records, Scratch, ScratchFile};

const PAGE_BYTES: usize = 4096;

/// Reusable memory for a stream's bytes.
#[derive(Default)]
struct Chunk {
    memory: Vec<u8>,
    filled: Range<usize>,
}

impl Chunk {
    fn bytes(&self) -> &[u8] {
        &self.memory[self.filled.clone()]
    }

    /// Starts again with `bytes`, which lie at `offset` in the file, and room for `room` in all.
    ///
    /// The bytes get the place in their page that they have in the file. The kernel's copy is
    /// several times slower at some other distances.
    fn restart(&mut self, bytes: &[u8], offset: u64, room: usize) {
        let needed = room.max(bytes.len()) + PAGE_BYTES;
        if self.memory.len() < needed {
            self.memory = vec![0; needed];
        }
        let start = (offset as usize).wrapping_sub(self.memory.as_ptr().addr()) % PAGE_BYTES;
        self.filled = start..start + bytes.len();
        self.memory[self.filled.clone()].copy_from_slice(bytes);
    }

    /// The next `len` bytes of memory.
    fn room(&mut self, len: usize) -> &mut [u8] {
        let end = self.filled.end + len;
        if self.memory.len() < end {
            self.memory.resize(end, 0);
        }
        &mut self.memory[self.filled.end..end]
    }
}

/// One range's share of a stream.
#[derive(Default)]
pub struct Slice {
    chunk: Chunk,
    /// Holds the records instead, when one key has too many for memory.
    spilled: Option<Mapping>,
    /// How many records of the stream come before these.
    pub first: u64,
}

impl Slice {
    pub fn bytes(&self) -> &[u8] {
        self.spilled.as_deref().unwrap_or(self.chunk.bytes())
    }
}

pub struct Stream<'a> {
    records: &'a mut dyn Records,
    rules: &'a Rules,
    /// Read, and not yet handed to a range.
    pending: Chunk,
    handed_out: u64,
    ended: bool,
    words: Vec<u64>,
}

/// How a stream is to be cut.
pub struct Cut<'a> {
    /// The last common key to take; `None` takes everything.
    pub last_key: Option<&'a [u64]>,
    /// The usual number of records in a slice.
    pub step: usize,
    /// A slice with more bytes than this goes to a scratch file.
    pub spill_bytes: usize,
    /// A key with more records than this will be refused, so the rest need not be read.
    pub max_key_records: usize,
    pub scratch: &'a Scratch,
}

impl<'a> Stream<'a> {
    pub fn new(records: &'a mut dyn Records, rules: &'a Rules) -> Self {
        let words = rules.key.blank_words();
        Self { records, rules, pending: Chunk::default(), handed_out: 0, ended: false, words }
    }

    pub fn expected_len(&self) -> Option<u64> {
        self.records.expected_len()
    }

    fn pending_records(&self) -> usize {
        self.pending.filled.len() / self.rules.record_len
    }

    fn key_at(&mut self, record: usize) -> &[u64] {
        let record_len = self.rules.record_len;
        self.rules
            .key
            .common_of(&self.pending.bytes()[record * record_len..][..record_len], &mut self.words)
    }

    fn read_up_to(&mut self, records: usize) -> Result<()> {
        let wanted = records.saturating_sub(self.pending_records()) * self.rules.record_len;
        if wanted > 0 && !self.ended {
            let len = self.records.read(self.pending.room(wanted))?;
            self.pending.filled.end += len;
            self.ended = len < wanted;
        }
        Ok(())
    }

    /// A little more than a step, so that the end of the last key is usually in hand.
    fn read_ahead(step: usize) -> usize {
        step + step / 32 + 1
    }

    /// The common key of the last of the next `step` records, if there are that many.
    pub fn key_ahead(&mut self, step: usize) -> Result<Option<&[u64]>> {
        self.read_up_to(Self::read_ahead(step))?;
        Ok((self.pending_records() >= step).then(|| self.key_at(step - 1)))
    }

    /// Moves the records up to the cut into `slice`.
    ///
    /// A slice ends only where the common key rises, so any two records that are out of order, or
    /// share a key, end up in one slice, where the order check sees them.
    pub fn take(&mut self, cut: &Cut, slice: &mut Slice) -> Result<()> {
        let record_len = self.rules.record_len;
        (slice.first, slice.spilled) = (self.handed_out, None);
        let mut spill: Option<ScratchFile> = None;
        // Taking a whole step when it ends within the cut makes progress even in a file that is
        // out of order.
        let whole_step = self.pending_records() >= cut.step && self.within(cut, cut.step - 1);
        let mut count = if whole_step { cut.step } else { 0 };
        loop {
            count = bisect(count..self.pending_records(), |record| self.within(cut, record));
            let so_far = count + spill.as_ref().map_or(0, |file| file.len() as usize / record_len);
            let hopeless =
                so_far > cut.max_key_records.saturating_add(2 * Self::read_ahead(cut.step));
            if count < self.pending_records() || self.ended || hopeless {
                break;
            }
            if count * record_len > cut.spill_bytes {
                let file = match &mut spill {
                    Some(file) => file,
                    none => none.insert(cut.scratch.create()?),
                };
                file.append(self.pending.bytes())?;
                (self.pending.filled.end, count) = (self.pending.filled.start, 0);
            }
            self.read_up_to(count + cut.step)?;
        }
        self.hand_over(count * record_len, spill, cut.step, slice)
    }

    fn within(&mut self, cut: &Cut, record: usize) -> bool {
        cut.last_key.is_none_or(|last| self.key_at(record) <= last)
    }

    /// Gives `slice` the pending memory itself, and copies only what lies beyond the cut.
    fn hand_over(
        &mut self,
        len: usize,
        spill: Option<ScratchFile>,
        step: usize,
        slice: &mut Slice,
    ) -> Result<()> {
        let record_len = self.rules.record_len;
        if len == 0 && spill.is_none() {
            slice.chunk.filled = 0..0;
            return Ok(());
        }
        std::mem::swap(&mut self.pending, &mut slice.chunk);
        let (taken, rest) = slice.chunk.bytes().split_at(len);
        if let Some(mut file) = spill {
            file.append(taken)?;
            slice.spilled = Some(file.into_mapping()?);
        }
        self.handed_out += (slice.spilled.as_deref().unwrap_or(taken).len() / record_len) as u64;
        self.pending.restart(
            rest,
            self.handed_out * record_len as u64,
            Self::read_ahead(step) * record_len,
        );
        slice.chunk.filled.end = slice.chunk.filled.start + len;
        Ok(())
    }
}
