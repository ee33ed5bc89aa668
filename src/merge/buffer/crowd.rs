//! Keeps inserts and rejects cheap under a common key with a great many records.
//!
//! Either would move all the entries after its own. So while keys are inserted in no order, most
//! entries are *set aside*, and the buffer works on copies of the few keys that it is asked for.
//! Rejects come in order, and leave one *gap* that moves along with them. Whatever needs all the
//! entries calls [`Buffer::rejoin`] first.

use std::ops::Range;

use super::{Buffer, Entry};

/// An insert that would move more entries than this has them set aside.
pub const MANY_ENTRIES: usize = 1024;

impl<'a> Buffer<'a> {
    /// The positions among `entries` of the key whose fields have these words.
    fn find_key(&self, entries: &[Entry<'a>], fields: &[u64]) -> Range<usize> {
        let mut words = self.rules.key.blank_words();
        let mut compare = |entry: &Entry<'a>| {
            self.rules.key.extract_fields(self.record(entry.held), &mut words);
            words[..fields.len()].cmp(fields)
        };
        let start = entries.partition_point(|entry| compare(entry).is_lt());
        start..start + entries[start..].partition_point(|entry| compare(entry).is_eq())
    }

    /// Makes sure that `entries` has the key with these words, if any is set aside for it.
    #[cold]
    pub(super) fn take_up(&mut self, fields: &[u64]) {
        // Rejoining moves them all, so it is due about once in the square root of their number.
        if self.entries.len().pow(2) > 64 * self.aside.len() {
            self.rejoin();
            self.aside = std::mem::take(&mut self.entries);
        }
        let place = self.find_key(&self.entries, fields);
        if place.is_empty() {
            let versions = self.find_key(&self.aside, fields);
            self.entries.splice(place, self.aside[versions].iter().copied());
        }
    }

    /// Brings all entries together again.
    #[inline]
    pub(in crate::merge) fn rejoin(&mut self) {
        if !self.aside.is_empty() {
            self.merge_aside();
        }
        self.close_gap();
    }

    #[inline]
    pub(in crate::merge) fn close_gap(&mut self) {
        if self.gap.end > 0 {
            self.entries.drain(std::mem::take(&mut self.gap));
        }
    }

    #[cold]
    fn merge_aside(&mut self) {
        let mut merged = Vec::with_capacity(self.aside.len() + self.entries.len());
        let mut rest = &self.aside[..];
        let mut words = self.rules.key.blank_words();
        let mut taken_up = &self.entries[..];
        while let Some(first) = taken_up.first() {
            self.rules.key.extract_fields(self.record(first.held), &mut words);
            let fields = &words[..self.rules.key.field_words];
            let versions;
            (versions, taken_up) = taken_up.split_at(self.find_key(taken_up, fields).end);
            let outdated = self.find_key(rest, fields);
            merged.extend_from_slice(&rest[..outdated.start]);
            merged.extend_from_slice(versions);
            rest = &rest[outdated.end..];
        }
        merged.extend_from_slice(rest);
        self.entries = merged;
        self.aside = Vec::new();
        self.timelines.clear();
    }

    /// Takes out the entries at `dropped`, but for confirmations, from the key that begins at
    /// `key_start`. That must lie after the gap. The rest of the key then begins where the gap ends.
    pub(super) fn drop_into_gap(&mut self, key_start: usize, dropped: Range<usize>) {
        self.entries.copy_within(self.gap.end..key_start, self.gap.start);
        let gap_start = key_start - self.gap.len();
        let mut kept_start = dropped.end;
        for at in (key_start..dropped.end).rev() {
            if at < dropped.start || self.entries[at].is_recalled() {
                kept_start -= 1;
                self.entries[kept_start] = self.entries[at];
            }
        }
        self.gap = gap_start..kept_start;
    }
}
