//! Finds an entity's records by their whole keys, in any order and without a pass.

use super::buffer::{Buffer, Entry, Held, Outcome};
use super::partition::{Partition, Seeker};
use super::search::bisect;
use super::{Key, Rules, Tier};
use crate::codec::DayNumber;
use crate::error::Result;
use crate::record::Mapping;

pub struct Finder<'a> {
    rules: &'a Rules,
    /// The entity's key with all its fields common, and the same over labels.
    key: &'a Key,
    label_key: Key,
    partitions: &'a [(Tier, Partition<'a>)],
    /// What a merge has accepted since those were stored, in key order.
    accepted: Option<Mapping>,
}

impl<'a> Finder<'a> {
    pub fn new(
        rules: &'a Rules,
        whole_key: &'a Key,
        partitions: &'a [(Tier, Partition<'a>)],
        accepted: Option<Mapping>,
    ) -> Self {
        Self { rules, key: whole_key, label_key: whole_key.over_labels(), partitions, accepted }
    }

    /// The record that a lookup of the key with these `words` finds on `date`.
    pub fn find(&self, words: &[u64], date: DayNumber) -> Result<Option<&[u8]>> {
        let Rules { key, record_len, .. } = self.rules;
        let mut entries = Vec::new();
        let mut add = |records, outcome| {
            for record in <[u8]>::chunks(records, *record_len) {
                let date = key.date.as_ref().and_then(|date| date.read(record)).unwrap_or_default();
                entries.push(Entry::new(Held::Lent(record), date, outcome, false));
            }
        };
        for (tier, partition) in self.partitions.iter().filter(|(_, own)| !own.confirms()) {
            add(
                Seeker::with_keys(partition, self.key, &self.label_key).find(words)?,
                Outcome::Consulted(*tier),
            );
        }
        add(self.accepted_with(words), Outcome::New);
        let found = if self.rules.kind.has_versions() {
            entries.sort_by_key(|entry| entry.date);
            Buffer::new(self.rules).in_force(&entries, date)
        } else {
            entries
                .iter()
                .max_by_key(|entry| entry.held.lent().map(|own| self.rules.split_value(own)))
        };
        Ok(found.and_then(|entry| entry.held.lent()))
    }

    fn accepted_with(&self, words: &[u64]) -> &[u8] {
        let Some(accepted) = self.accepted.as_deref() else { return &[] };
        let len = self.rules.record_len;
        let mut own = self.key.blank_words();
        let mut order =
            |at: usize| self.key.common_of(&accepted[at * len..][..len], &mut own).cmp(words);
        let count = accepted.len() / len;
        let start = bisect(0..count, |at| order(at).is_lt());
        let end = start + (start..count).take_while(|&at| order(at).is_eq()).count();
        &accepted[start * len..end * len]
    }
}
