//! The rules that decide what a fed or inserted record changes.

use std::ops::Range;

use super::Standing;
use super::crowd::MANY_ENTRIES;
use super::{Buffer, Entry, Held, Outcome};
use crate::codec::DayNumber;
use crate::merge::coverage::Coverage;
use crate::merge::{Duplicates, Feed, Kind};

/// Why a record cannot be applied.
pub enum Conflict<'a> {
    /// Two of the feed's files have the record's key.
    Duplicate([Held<'a>; 2]),
    /// The record cannot be stamped with the roll's date, because its key has a later version.
    /// There is no `change` for a deletion that a full feed implies.
    LaterVersion { change: Option<Held<'a>>, version: Entry<'a> },
    /// An insert has no valid key.
    InvalidKey(Held<'a>),
    /// An insert has another common key than the buffer.
    OtherKey(Held<'a>),
}

impl<'a> Buffer<'a> {
    /// Applies the feed to the last key, whose entries begin at `start`.
    pub(in crate::merge) fn settle(
        &mut self,
        start: usize,
        feed: &Feed,
    ) -> Result<(), Conflict<'a>> {
        let fed = self.entries[start..].iter().filter(|entry| entry.is_fed()).count();
        if feed.full {
            let newest = self.newest_stored(start..self.entries.len());
            self.tally.live_keys +=
                u64::from(newest.is_some_and(|entry| self.may_delete(entry, feed)));
        }
        match fed {
            0 if feed.full => return self.imply_deletion(start, feed),
            0 => return Ok(()),
            1 => {}
            _ => self.drop_duplicates(start, feed)?,
        }
        self.judge(start..self.entries.len(), feed)
    }

    #[inline(always)]
    pub(super) fn is_deletion(&self, entry: Entry<'a>) -> bool {
        self.rules.deleted.is_some() && self.rules.is_deletion(self.record(entry.held))
    }

    /// Whether `version` is live, and among the records that a full feed speaks for.
    #[inline]
    fn may_delete(&self, version: Entry<'a>, feed: &Feed) -> bool {
        let is_covered = |coverage: &Coverage| coverage.has(self.record(version.held), self.rules);
        !self.is_deletion(version) && feed.coverage.as_ref().is_none_or(is_covered)
    }

    #[inline]
    pub(super) fn say_the_same(&self, a: Entry<'a>, b: Entry<'a>, is_from_text: bool) -> bool {
        self.rules.say_the_same(self.record(a.held), self.record(b.held), is_from_text)
    }

    fn newest_stored(&self, key: Range<usize>) -> Option<Entry<'a>> {
        self.entries[key].iter().rfind(|entry| entry.outcome.is_stored()).copied()
    }

    fn drop_duplicates(&mut self, start: usize, feed: &Feed) -> Result<(), Conflict<'a>> {
        let mut kept = start;
        for at in start + 1..self.entries.len() {
            let earlier = self.entries[kept];
            let entry = self.entries[at];
            if !earlier.is_fed() || earlier.date != entry.date {
                kept += 1;
                self.entries[kept] = entry;
                continue;
            }
            self.tally.duplicates += 1;
            let dates = self
                .own_date(&earlier)
                .zip(self.own_date(&entry))
                .filter(|_| self.rules.is_dated_by_feed);
            let by_date = dates.filter(|(first, second)| first != second);
            self.tally.stale += u64::from(by_date.is_some());
            let is_later_kept = match feed.duplicates {
                Duplicates::Error => return Err(Conflict::Duplicate([earlier.held, entry.held])),
                rule => by_date.map_or(rule == Duplicates::Last, |(first, second)| first < second),
            };
            if is_later_kept {
                self.entries[kept].held = entry.held;
            }
        }
        self.entries.truncate(kept + 1);
        Ok(())
    }

    /// Compares each fed entry of one key with the version that it would follow.
    fn judge(&mut self, key: Range<usize>, feed: &Feed) -> Result<(), Conflict<'a>> {
        self.judge_around(key.clone(), key, feed)
    }

    /// Judges a key again, when only the entries at `changed` are new since it was last judged.
    fn judge_around(
        &mut self,
        changed: Range<usize>,
        key: Range<usize>,
        feed: &Feed,
    ) -> Result<(), Conflict<'a>> {
        let newest = feed.stamped.then(|| self.newest_stored(key.clone())).flatten();
        let start = changed.start.saturating_sub(1).max(key.start);
        let is_version = |entry: &&Entry| entry.outcome != Outcome::Unchanged;
        let mut previous = self.entries[key.start..start].iter().rfind(is_version).copied();
        for at in start..key.end {
            let entry = self.entries[at];
            if entry.is_recalled() {
                let is_change =
                    previous.is_some_and(|previous| self.is_contradicted(at, &key, previous, feed));
                self.entries[at].outcome =
                    if is_change { self.change(previous, entry) } else { Outcome::Unchanged };
            } else if entry.is_fed() && entry.outcome != Outcome::Implied {
                let in_force = if feed.stamped { newest } else { previous };
                self.entries[at].outcome = match in_force {
                    Some(version) if self.say_the_same(version, entry, feed.is_from_text) => {
                        Outcome::Unchanged
                    }
                    Some(version) if version.date > entry.date => {
                        return Err(Conflict::LaterVersion { change: Some(entry.held), version });
                    }
                    _ => self.change(in_force, entry),
                };
                if self.rules.is_dated_by_feed {
                    let standing = self.standing_of(at, &key, in_force, feed);
                    self.entries[at].standing = standing;
                    if standing == Standing::Stale {
                        self.entries[at].outcome = Outcome::Unchanged;
                    }
                }
            }
            if self.entries[at].outcome != Outcome::Unchanged {
                // The later entries follow the same version as before.
                if at >= changed.end && entry.outcome != Outcome::Unchanged {
                    break;
                }
                previous = Some(entry);
            }
        }
        Ok(())
    }

    /// What `entry` does to a key, given that it differs from the version `in_force`.
    #[inline]
    fn change(&self, in_force: Option<Entry<'a>>, entry: Entry<'a>) -> Outcome {
        match in_force {
            _ if self.is_deletion(entry) => Outcome::Deleted,
            Some(version) if !self.is_deletion(version) => Outcome::Changed,
            _ => Outcome::New,
        }
    }

    fn imply_deletion(&mut self, start: usize, feed: &Feed) -> Result<(), Conflict<'a>> {
        let date = if self.rules.kind == Kind::Snapshot { feed.date } else { DayNumber::default() };
        let versions = &self.entries[start..];
        let by_then = versions.partition_point(|version| version.date <= date);
        let known = if feed.stamped { versions } else { &versions[..by_then] };
        let in_force = known.iter().rfind(|version| !version.is_recalled());
        let Some(&version) = in_force.filter(|&&version| self.may_delete(version, feed)) else {
            return Ok(());
        };
        if version.date > date {
            return Err(Conflict::LaterVersion { change: None, version });
        }
        let Held::Lent(record) = version.held else { unreachable!("a stored record is lent") };
        let offset = self.keep(record, Some(feed));
        if let Some(mark) = &self.rules.deleted {
            mark.put_in(&mut self.own[offset..]);
        }
        let held = Held::Own(offset);
        self.entries.insert(start + by_then, Entry::new(held, date, Outcome::Implied, false));
        self.judge(start..self.entries.len(), feed)
    }

    /// Copies `record`, with the date of `stamp`, and returns its offset.
    fn keep(&mut self, record: &[u8], stamp: Option<&Feed>) -> usize {
        let offset = self.own.len();
        self.own.extend_from_slice(record);
        if let Some((effective, feed)) = self.rules.effective.as_ref().zip(stamp) {
            self.own[offset..][effective.bytes.clone()].copy_from_slice(&feed.date_bytes);
        }
        offset
    }

    /// Adds `record` as if the feed had brought it last. `common` is the buffer's key. Says whether
    /// the buffer has grown, which it has not if the record replaced an earlier arrival.
    pub(in crate::merge) fn insert(
        &mut self,
        record: &[u8],
        common: &[u64],
        feed: &Feed,
    ) -> Result<bool, Conflict<'a>> {
        let offset = self.keep(record, feed.stamped.then_some(feed));
        let key = &self.rules.key;
        let held = Held::Own(offset);
        let [words, other] = &mut self.words;
        if !key.extract(&self.own[offset..], words) {
            return Err(Conflict::InvalidKey(held));
        } else if !common.iter().eq(&words[..common.len()]) {
            return Err(Conflict::OtherKey(held));
        }
        self.tally.inserted += 1;
        self.timelines.clear();
        let entry = Entry::new(held, key.date_of(words), Outcome::New, true);
        if self.rules.kind.has_versions() {
            return self.insert_version(entry, feed);
        } else if self.is_searched && self.rules.split.is_none() {
            let place = self.entries_of_inserted_key().end;
            self.entries.insert(place, entry);
            return Ok(true);
        }
        self.unordered |= self.entries.last().is_some_and(|last| {
            key.extract(last.held.within(&self.own, record.len()), other);
            other[..key.field_words] > words[..key.field_words]
        });
        self.has_mixed_values = self.rules.split.is_some();
        self.entries.push(entry);
        Ok(true)
    }

    /// The entries of the key that is in `words`, or the place for them.
    #[inline]
    fn entries_of_inserted_key(&mut self) -> Range<usize> {
        let key = &self.rules.key;
        if key.is_all_common() {
            return 0..self.entries.len();
        }
        let words = std::mem::take(&mut self.words[1]);
        let words = std::mem::replace(&mut self.words[0], words);
        let own_words = &words[key.common_words..key.field_words];
        let mut entries = self.starting_with(own_words);
        if self.aside.is_empty() && self.entries.len() - entries.end > MANY_ENTRIES {
            self.aside = std::mem::take(&mut self.entries);
            entries = self.starting_with(own_words);
        }
        self.words[1] = words;
        entries
    }

    #[inline]
    fn insert_version(&mut self, mut entry: Entry<'a>, feed: &Feed) -> Result<bool, Conflict<'a>> {
        let mut key = self.entries_of_inserted_key();
        let by_then =
            self.entries[key.clone()].partition_point(|version| version.date <= entry.date);
        let at = key.start + by_then;
        let replaces = |before: &Entry| before.is_fed() && before.date == entry.date;
        let grows = !self.entries[key.start..at].last().is_some_and(replaces);
        if grows {
            entry.starts_key = by_then == 0;
            self.entries[at..key.end].iter_mut().take(1).for_each(|after| after.starts_key = false);
            self.entries.insert(at, entry);
            key.end += 1;
        } else {
            self.overwrite(at - 1, entry);
        }
        let at = at - usize::from(!grows);
        self.judge_around(at..at + 1, key, feed).map(|()| grows)
    }

    fn key_around(&self, at: usize) -> Range<usize> {
        let start = self.entries[..=at].iter().rposition(|entry| entry.starts_key).unwrap_or(0);
        start..at + 1 + self.entries[at + 1..].iter().take_while(|entry| !entry.starts_key).count()
    }

    /// Drops a record of the feed, and the later versions that were unchanged from it, which would
    /// otherwise take its place unseen. Returns them all; none if `held` is not the feed's.
    pub(in crate::merge) fn reject(
        &mut self,
        held: Held<'a>,
        feed: &Feed,
    ) -> Result<Vec<Held<'a>>, Conflict<'a>> {
        let is_it = |entry: &Entry| {
            entry.is_fed()
                && entry.held.lent().zip(held.lent()).is_some_and(|(a, b)| std::ptr::eq(a, b))
        };
        self.timelines.clear();
        let after_gap = self.entries[self.gap.end..].iter().position(is_it);
        let found = after_gap.filter(|_| self.aside.is_empty()).map(|at| self.gap.end + at);
        let Some(at) = found.or_else(|| {
            self.rejoin();
            self.entries.iter().position(is_it)
        }) else {
            return Ok(Vec::new());
        };
        let key = if self.rules.kind.has_versions() { self.key_around(at) } else { at..at + 1 };
        let is_copy = |entry: &&Entry| {
            entry.is_recalled()
                || entry.outcome == Outcome::Unchanged && entry.held.lent().is_some()
        };
        let copies = self.entries[at + 1..key.end].iter().take_while(is_copy).count();
        let dropped = self.entries[at..=at + copies].iter().filter(|entry| !entry.is_recalled());
        let dropped: Vec<_> = dropped.map(|entry| entry.held).collect();
        self.drop_into_gap(key.start, at..at + copies + 1);
        self.tally.rejected += dropped.len() as u64;
        if key.len() > dropped.len() {
            self.entries[self.gap.end].starts_key = true;
            self.judge(self.gap.end..key.end, feed)?;
        }
        Ok(dropped)
    }

    /// Puts `entry`, the last record kept, in the place of an earlier arrival.
    fn overwrite(&mut self, at: usize, entry: Entry<'a>) {
        let earlier = &mut self.entries[at];
        self.tally.duplicates += u64::from(earlier.outcome != Outcome::Implied);
        earlier.outcome = entry.outcome;
        match (earlier.held, entry.held) {
            // Its memory is used again, so that a million postings to one balance take none.
            (Held::Own(old), Held::Own(new)) => {
                self.own.copy_within(new.., old);
                self.own.truncate(new);
            }
            _ => earlier.held = entry.held,
        }
    }

    /// Puts inserted events in their places: after all others of their key and `split_by` value.
    #[inline]
    pub(in crate::merge) fn order(&mut self) {
        if !std::mem::take(&mut self.unordered) {
            return;
        }
        let Self { rules, entries, own, words: [a, b], .. } = self;
        entries.sort_by(|first, second| {
            rules.key.extract(first.held.within(own, rules.record_len), a);
            rules.key.extract(second.held.within(own, rules.record_len), b);
            let value =
                |entry: &Entry<'a>| rules.split_value(entry.held.within(own, rules.record_len));
            (*a).cmp(b).then_with(|| value(first).cmp(&value(second)))
        });
    }
}
