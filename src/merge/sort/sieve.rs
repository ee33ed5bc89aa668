//! Deals with the sorted records that have equal keys.

use crate::error::Result;
use crate::merge::Rules;
use crate::merge::order::Inspector;
use crate::record::{Deferred, Origin, Sink, nothing_deferred};

/// What becomes of records with one key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    KeepAll,
    KeepFirst,
    KeepLast,
    /// They are an error in a feed.
    Refuse,
}

impl Ties {
    /// For an error to name a record, that is followed by its original number while it is sorted.
    pub(super) fn number_bytes(self) -> usize {
        if self == Self::Refuse { size_of::<u64>() } else { 0 }
    }
}

/// Passes on one record of each key.
pub struct Sieve<'a> {
    inspector: Inspector<'a>,
    ties: Ties,
    sink: &'a mut dyn Sink,
    /// The record that stands for the latest key so far, and the words of that key.
    chosen: Vec<u8>,
    chosen_words: Vec<u64>,
    passed: Vec<u8>,
    dropped: u64,
}

impl<'a> Sieve<'a> {
    pub fn new(rules: &'a Rules, ties: Ties, origin: &'a Origin, sink: &'a mut dyn Sink) -> Self {
        let inspector = Inspector { rules, origin, unique: true, is_feed: true };
        let chosen_words = rules.key.blank_words();
        Self {
            inspector,
            ties,
            sink,
            chosen: Vec::new(),
            chosen_words,
            passed: Vec::new(),
            dropped: 0,
        }
    }

    /// Returns how many records it has dropped.
    pub fn finish(self) -> Result<u64> {
        let len = self.chosen.len().min(self.inspector.rules.record_len);
        self.sink.write(&self.chosen[..len]).map(|()| self.dropped)
    }
}

fn split_number(numbered: &[u8]) -> (&[u8], u64) {
    let (record, number) = numbered.split_last_chunk().expect("the number is there");
    (record, u64::from_be_bytes(*number))
}

impl Sink for Sieve<'_> {
    fn place(&mut self, records: &[u8]) -> Result<Deferred> {
        let Rules { key, record_len, .. } = self.inspector.rules;
        let mut words = key.blank_words();
        let mut chosen = Some(&self.chosen[..]).filter(|chosen| !chosen.is_empty());
        self.passed.clear();
        for record in records.chunks(record_len + self.ties.number_bytes()) {
            key.extract(record, &mut words);
            match chosen {
                Some(earlier) if words == self.chosen_words => {
                    if self.ties == Ties::Refuse {
                        let [earlier, later] = [earlier, record].map(split_number);
                        return Err(self.inspector.duplicate(earlier, later).into());
                    }
                    self.dropped += 1;
                    if self.ties == Ties::KeepFirst {
                        continue;
                    }
                }
                Some(earlier) => self.passed.extend_from_slice(&earlier[..*record_len]),
                None => {}
            }
            chosen = Some(record);
            std::mem::swap(&mut words, &mut self.chosen_words);
        }
        self.chosen = chosen.unwrap_or_default().to_vec();
        self.sink.write(&self.passed).map(|()| nothing_deferred())
    }
}
