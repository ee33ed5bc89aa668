//! Searches a partition.
//!
//! The keys in the checksum file only steer a search. Its answer comes from the records on either
//! side of the place it found, and those blocks are checked, together with their keys.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Partition;
use crate::error::Result;
use crate::merge::Key;
use crate::merge::search::{bisect, gallop};

/// Moves forward through a partition by common key, without reading what it passes.
pub struct Seeker<'a> {
    partition: &'a Partition<'a>,
    /// The key whose common part is sought, and the same over labels.
    key: &'a Key,
    label_key: &'a Key,
    position: usize,

    words: Vec<u64>,
    label_words: Vec<u64>,
}

impl<'a> Seeker<'a> {
    pub fn new(partition: &'a Partition<'a>) -> Self {
        Self::with_keys(partition, &partition.rules.key, &partition.label_key)
    }

    /// A seeker that goes by more fields of the key than the partition's common ones.
    pub fn with_keys(partition: &'a Partition<'a>, key: &'a Key, label_key: &'a Key) -> Self {
        let (words, label_words) = (key.blank_words(), label_key.blank_words());
        Self { partition, key, label_key, position: partition.window.start, words, label_words }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The common key of the record `ahead` records on, if there is one.
    pub fn key_ahead(&mut self, ahead: usize) -> Result<Option<&[u64]>> {
        let record = self.position + ahead;
        if record >= self.partition.window.end {
            return Ok(None);
        }
        self.check(record / self.partition.files.block_records)?;
        Ok(Some(self.key_at(record)))
    }

    /// Moves to the first record whose common key is not `before`.
    pub fn skip(&mut self, before: impl Fn(&[u64]) -> bool) -> Result<()> {
        let partition = self.partition;
        if self.position == partition.window.end {
            return Ok(());
        }
        let later_blocks = self.position / partition.files.block_records + 1
            ..partition.window.end.div_ceil(partition.files.block_records);
        let starts_before =
            |block| before(self.label_key.common_of(partition.entry(block), &mut self.label_words));
        let block = gallop(later_blocks, starts_before) - 1;
        self.check(block)?;
        let records = partition.block(block);
        self.position = bisect(
            records.start.max(self.position)..records.end.min(partition.window.end),
            |record| before(self.key_at(record)),
        );
        if self.position == records.end && block + 1 < partition.blocks() {
            self.check(block + 1)?;
        }
        Ok(())
    }

    /// The records with common key `key`, which must not lie behind.
    pub fn find(&mut self, key: &[u64]) -> Result<&'a [u8]> {
        self.skip(|found| found < key)?;
        let start = self.position;
        while self.key_ahead(0)? == Some(key) {
            self.position += 1;
        }
        Ok(self.partition.unchecked(start..self.position))
    }

    fn key_at(&mut self, record: usize) -> &[u64] {
        self.key.common_of(self.partition.unchecked(record..record + 1), &mut self.words)
    }

    fn check(&self, block: usize) -> Result<()> {
        let word = &self.partition.sought_blocks[block / 64];
        let bit = 1 << (block % 64);
        if word.load(Relaxed) & bit == 0 {
            self.partition.check(block)?;
            word.fetch_or(bit, Relaxed);
        }
        Ok(())
    }
}

impl Partition<'_> {
    /// Keeps a pass to the common keys from the first bound up to the second.
    pub fn narrow(&mut self, [from, to]: [Option<&[u64]>; 2]) -> Result<()> {
        let mut seeker = Seeker::new(self);
        let mut find = |bound: &[u64]| seeker.skip(|key| key < bound).map(|()| seeker.position());
        self.window = from.map_or(Ok(0), &mut find)?..to.map_or(Ok(self.records()), find)?;
        Ok(())
    }

    /// The positions of the records of each of the common `keys`, which are in order.
    pub fn positions_of<'k>(
        &self,
        keys: impl IntoIterator<Item = &'k Vec<u64>>,
    ) -> Result<Vec<Range<usize>>> {
        let mut seeker = Seeker::new(self);
        let find = |key: &Vec<u64>| {
            let count = seeker.find(key)?.len() / self.rules.record_len;
            Ok(seeker.position() - count..seeker.position())
        };
        keys.into_iter().map(find).collect()
    }

    /// Up to `count` common keys, evenly spread.
    pub fn sample_keys(&self, count: usize) -> Result<Vec<Vec<u64>>> {
        let mut seeker = Seeker::new(self);
        let step = self.records().div_ceil(count.max(1));
        let places = (0..self.records()).step_by(step);
        places.map(|at| Ok(seeker.key_ahead(at)?.unwrap_or_default().to_vec())).collect()
    }
}
