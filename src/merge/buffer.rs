//! One entity's records for one common key, and the rules that decide what a feed changes.

use std::ops::AddAssign;

use super::lane::{Feed, Role};
use super::{Duplicates, Kind, Rules};
use crate::codec::DayNumber;

/// What a pass did with an entity's records.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub new: u64,
    pub changed: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub duplicates: u64,
    pub implied_deletes: u64,
    pub superseded: u64,
    pub purged: u64,
    /// Keys that were live before the pass. Only a full feed, which visits them all, counts them.
    pub live_keys: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.new += other.new;
        self.changed += other.changed;
        self.deleted += other.deleted;
        self.unchanged += other.unchanged;
        self.duplicates += other.duplicates;
        self.implied_deletes += other.implied_deletes;
        self.superseded += other.superseded;
        self.purged += other.purged;
        self.live_keys += other.live_keys;
    }
}

/// A reference to a record, with what is known of its place among its neighbours.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub record: &'a [u8],
    /// A snapshot's effective date. Other kinds have one version, so it is the same for all.
    pub date: DayNumber,
    pub role: Role,
    /// It is the first entry of its key.
    pub starts_key: bool,
    /// It stands for `record` with the deletion mark and the roll's date written in.
    pub implied: bool,
}

/// A change that cannot be stamped with the roll's date, because a later version exists.
pub struct LaterVersion<'a> {
    /// The feed's record, or `None` for a deletion that a full feed implies.
    pub change: Option<&'a [u8]>,
    pub version: Entry<'a>,
}

/// Entries in key order; those of one key by date, then oldest input first.
#[derive(Default)]
pub struct Buffer<'a> {
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Buffer<'a> {
    /// Applies the feed to the last key, whose entries begin at `start`: drops the feed's records
    /// that change nothing, and adds the deletion that a full feed implies.
    pub fn settle(
        &mut self,
        start: usize,
        rules: &Rules,
        feed: &Feed,
        tally: &mut Tally,
    ) -> Result<(), LaterVersion<'a>> {
        let entries = &mut self.entries;
        let fed = entries[start..].iter().filter(|entry| entry.role == Role::Feed).count();
        if rules.kind == Kind::Event {
            tally.new += fed as u64;
            return Ok(());
        }
        let newest = entries[start..].iter().rfind(|entry| entry.role != Role::Feed).copied();
        if feed.full {
            tally.live_keys +=
                u64::from(newest.is_some_and(|entry| !rules.is_deletion(entry.record)));
        }
        if fed == 0 {
            return if feed.full { self.imply_deletion(start, rules, feed, tally) } else { Ok(()) };
        }
        let mut kept = start;
        let mut previous_fed = None;
        for at in start..entries.len() {
            let entry = entries[at];
            if entry.role == Role::Feed {
                let repeated = match feed.duplicates {
                    Duplicates::Last => {
                        entries.get(at + 1).is_some_and(|next| next.date == entry.date)
                    }
                    _ => previous_fed.replace(entry.date) == Some(entry.date),
                };
                let in_force =
                    if feed.stamped { newest } else { entries[start..kept].last().copied() };
                if repeated {
                    tally.duplicates += 1;
                    continue;
                } else if in_force.is_some_and(|version| rules.equal(version.record, entry.record))
                {
                    tally.unchanged += 1;
                    continue;
                } else if let Some(version) = in_force.filter(|version| version.date > entry.date) {
                    return Err(LaterVersion { change: Some(entry.record), version });
                } else if rules.is_deletion(entry.record) {
                    tally.deleted += 1;
                } else if in_force.is_none_or(|version| rules.is_deletion(version.record)) {
                    tally.new += 1;
                } else {
                    tally.changed += 1;
                }
            }
            entries[kept] = Entry { starts_key: kept == start, ..entry };
            kept += 1;
        }
        entries.truncate(kept);
        Ok(())
    }

    fn imply_deletion(
        &mut self,
        start: usize,
        rules: &Rules,
        feed: &Feed,
        tally: &mut Tally,
    ) -> Result<(), LaterVersion<'a>> {
        let date = if rules.kind == Kind::Snapshot { feed.date } else { DayNumber::default() };
        let versions = &self.entries[start..];
        let by_then = versions.partition_point(|version| version.date <= date);
        let in_force = if feed.stamped { versions.last() } else { versions[..by_then].last() };
        let Some(&version) = in_force.filter(|version| !rules.is_deletion(version.record)) else {
            return Ok(());
        };
        if version.date > date {
            return Err(LaterVersion { change: None, version });
        }
        tally.implied_deletes += 1;
        let deletion = Entry {
            record: version.record,
            date,
            role: Role::Feed,
            starts_key: false,
            implied: true,
        };
        self.entries.insert(start + by_then, deletion);
        Ok(())
    }

    /// The entries of each key in turn.
    pub fn keys(&self) -> impl Iterator<Item = &[Entry<'a>]> {
        self.entries.chunk_by(|_, next| !next.starts_key)
    }
}
