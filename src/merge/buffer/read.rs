//! What a reader sees of a buffer: no unchanged record, and no version that a later one replaced.

use std::ops::Range;

use super::{Buffer, Entry, Held, Outcome, keys};
use crate::codec::DayNumber;
use crate::merge::{Kind, Tiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// What an export would give after this pass.
    All,
    /// These tiers as they are stored, and perhaps what this pass accepted. Deletions are among
    /// them.
    From { tiers: Tiers, feed: bool },
    /// The version of each live key that is in force on a date.
    AsOf(DayNumber),
}

impl Selection {
    /// Whether a record with this outcome comes into question.
    #[inline(always)]
    pub(in crate::merge) fn takes(self, outcome: Outcome) -> bool {
        match (self, outcome.tier()) {
            _ if outcome == Outcome::Unchanged => false,
            (Self::From { tiers, .. }, Some(tier)) => tiers.contains(tier),
            (Self::From { feed, .. }, None) => feed,
            _ => true,
        }
    }
}

/// Records taken from a buffer, which later inserts leave as they are.
#[derive(Default)]
pub struct List<'a> {
    pub items: Vec<Held<'a>>,
    own: Vec<u8>,
    record_len: usize,
}

impl<'a> List<'a> {
    #[inline]
    pub fn record(&self, held: Held<'a>) -> &[u8] {
        held.within(&self.own, self.record_len)
    }

    #[inline]
    fn push(&mut self, buffer: &Buffer<'a>, entry: &Entry<'a>) {
        self.items.push(match entry.held {
            Held::Own(_) => {
                self.own.extend_from_slice(buffer.record(entry.held));
                Held::Own(self.own.len() - self.record_len)
            }
            lent => lent,
        });
    }
}

impl<'a> Buffer<'a> {
    /// The entries whose key goes on with `prefix` after the common key.
    #[inline]
    fn matching(&mut self, prefix: &[u64]) -> Range<usize> {
        self.unordered |= std::mem::take(&mut self.has_mixed_values);
        self.order();
        if prefix.is_empty() {
            self.rejoin();
            return 0..self.entries.len();
        }
        self.is_searched = true;
        self.starting_with(prefix)
    }

    /// The entries whose keys start with `prefix`. They must be in order.
    pub(super) fn starting_with(&mut self, prefix: &[u64]) -> Range<usize> {
        let key = &self.rules.key;
        if key.common_words + prefix.len() < key.field_words {
            self.rejoin();
        } else if let Some(any) = self.aside.first() {
            let mut words = key.blank_words();
            key.extract_fields(self.record(any.held), &mut words);
            self.take_up(&[&words[..key.common_words], prefix].concat());
        }
        let Self { rules, entries, own, words: [words, _], .. } = self;
        let mut compare = |entry: &Entry<'a>| {
            key.extract_fields(entry.held.within(own, rules.record_len), words);
            words[key.common_words..][..prefix.len()].cmp(prefix)
        };
        let start = entries.partition_point(|entry| compare(entry).is_lt());
        start..start + entries[start..].partition_point(|entry| compare(entry).is_eq())
    }

    /// Fills `list` with the selected records whose key goes on with `prefix`.
    pub fn list(&mut self, selection: Selection, prefix: &[u64], list: &mut List<'a>) {
        list.items.clear();
        list.own.clear();
        list.record_len = self.rules.record_len;
        let matching = self.matching(prefix);
        let entries = &self.entries[matching];
        if let Selection::AsOf(date) = selection {
            let in_force = keys(entries).filter_map(|versions| self.in_force(versions, date));
            in_force.for_each(|entry| list.push(self, entry));
            return;
        }
        let is_selected = |entry: &&Entry| selection.takes(entry.outcome);
        if !self.rules.kind.has_versions() {
            entries.iter().filter(is_selected).for_each(|entry| list.push(self, entry));
            return;
        }
        let hides_deletions = selection == Selection::All && self.rules.kind == Kind::Current;
        for versions in keys(entries) {
            let mut selected = versions.iter().filter(is_selected).peekable();
            while let Some(entry) = selected.next() {
                let replaced = selected.peek().is_some_and(|next| next.date == entry.date);
                if !(replaced || hides_deletions && self.is_deletion(*entry)) {
                    list.push(self, entry);
                }
            }
        }
    }

    /// For each key of a snapshot, the dates on which another version comes into force, each with that
    /// version. A deletion has none.
    pub fn histories(&self) -> impl Iterator<Item = Vec<(DayNumber, Option<&[u8]>)>> {
        self.keys().map(|versions| {
            let in_force = |entry: &Entry<'a>| (entry.date, self.in_force(versions, entry.date));
            let mut history: Vec<_> = versions.iter().map(in_force).collect();
            history.dedup_by_key(|(_, version)| version.map(std::ptr::from_ref));
            history
                .into_iter()
                .map(|(date, version)| (date, version.map(|entry| self.record(entry.held))))
                .collect()
        })
    }

    /// Of the live records whose key goes on with `prefix`, the one that took effect last, by
    /// `date`. Of several, it is the last in key order.
    #[inline]
    pub fn latest(&mut self, prefix: &[u64], date: DayNumber) -> Option<Held<'a>> {
        let matching = self.matching(prefix);
        let entries = &self.entries[matching.clone()];
        let key = &self.rules.key;
        let found = if !self.rules.kind.has_versions() {
            entries.last()
        } else if key.common_words + prefix.len() == key.field_words {
            self.in_force(entries, date)
        } else {
            return self.latest_of_keys(matching, date);
        };
        found.map(|entry| entry.held)
    }

    #[inline]
    pub(in crate::merge) fn in_force<'e>(
        &self,
        versions: &'e [Entry<'a>],
        date: DayNumber,
    ) -> Option<&'e Entry<'a>> {
        self.last_live(&versions[..versions.partition_point(|version| version.date <= date)])
    }

    /// The version that is in force after all of `versions`, unless it is a deletion.
    #[inline(always)]
    pub(super) fn last_live<'e>(&self, versions: &'e [Entry<'a>]) -> Option<&'e Entry<'a>> {
        let latest = if self.rules.is_dated_by_feed {
            self.first_of_equals(versions)
        } else {
            versions.iter().rfind(|version| version.outcome != Outcome::Unchanged)
        };
        latest.filter(|&&version| !self.is_deletion(version))
    }
}
