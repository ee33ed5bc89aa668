//! Slices a stream of records at common-key boundaries.

use super::Rules;
use super::search::bisect;
use crate::error::Result;
use crate::record::{Backlog, Excerpt, Mapping, Records, Scratch, ScratchFile};

/// One range's share of a stream.
#[derive(Default)]
pub struct Slice {
    excerpts: Vec<Excerpt>,
    /// The records of several excerpts, once they have been joined.
    joined: Vec<u8>,
    /// The scratch file that holds the records instead, when one key has too many for memory.
    spilled: Option<Mapping>,
    /// How many records of the stream come before these.
    pub first: u64,
}

impl Slice {
    /// Brings the records together, if they lie in several blocks. This needs no lock.
    pub fn join(&mut self) {
        if self.excerpts.len() > 1 {
            self.excerpts.drain(..).for_each(|next| self.joined.extend_from_slice(next.bytes()));
        }
    }

    /// The records, once they have been joined.
    pub fn bytes(&self) -> &[u8] {
        let unjoined = self.excerpts.first().map(Excerpt::bytes);
        self.spilled.as_deref().or(unjoined).unwrap_or(&self.joined)
    }

    /// Lets the blocks be used again.
    pub fn clear(&mut self) {
        self.excerpts.clear();
        self.joined.clear();
        self.spilled = None;
    }
}

pub struct Stream<'a> {
    backlog: Backlog<'a>,
    rules: &'a Rules,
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
    pub fn new(records: &'a dyn Records, rules: &'a Rules) -> Self {
        Self { backlog: Backlog::new(records), rules, words: rules.key.blank_words() }
    }

    pub fn records(&self) -> &'a dyn Records {
        self.backlog.records
    }

    fn key_at(&mut self, record: usize) -> &[u64] {
        self.rules.key.common_of(self.backlog.record(record), &mut self.words)
    }

    /// The common key of the last of the next `step` records, if there are that many.
    pub fn key_ahead(&mut self, step: usize) -> Result<Option<&[u64]>> {
        self.backlog.read_up_to(step + 1)?;
        Ok((self.backlog.len() >= step).then(|| self.key_at(step - 1)))
    }

    /// Moves the records up to the cut into `slice`, and returns how many they are.
    ///
    /// A slice ends only where the common key rises, so any two records that are out of order, or
    /// share a key, end up in one slice, where the order check sees them.
    pub fn take(&mut self, cut: &Cut, slice: &mut Slice) -> Result<u64> {
        slice.clear();
        slice.first = self.backlog.taken();
        let mut spill: Option<ScratchFile> = None;
        // Taking a whole step when it ends within the cut makes progress even in a file that is
        // out of order.
        let takes_whole_step = self.backlog.len() >= cut.step && self.within(cut, cut.step - 1);
        let mut count = if takes_whole_step { cut.step } else { 0 };
        loop {
            count = bisect(count..self.backlog.len(), |record| self.within(cut, record));
            let so_far = count + (self.backlog.taken() - slice.first) as usize;
            let is_hopeless = so_far > cut.max_key_records.saturating_add(2 * (cut.step + 1));
            if count < self.backlog.len() || self.backlog.has_ended() || is_hopeless {
                break;
            }
            if count * self.rules.record_len > cut.spill_bytes {
                let file = match &mut spill {
                    Some(file) => file,
                    none => none.insert(cut.scratch.create()?),
                };
                self.backlog.take(count).try_for_each(|next| file.append(next.bytes()))?;
                count = 0;
            }
            self.backlog.read_up_to(count + 1)?;
        }
        if let Some(mut file) = spill {
            self.backlog.take(count).try_for_each(|next| file.append(next.bytes()))?;
            slice.spilled = Some(file.into_mapping()?);
        } else {
            slice.excerpts.extend(self.backlog.take(count));
        }
        Ok(self.backlog.taken() - slice.first)
    }

    fn within(&mut self, cut: &Cut, record: usize) -> bool {
        cut.last_key.is_none_or(|last| self.key_at(record) <= last)
    }
}
