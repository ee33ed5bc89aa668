//! One entity's part in a pass: what it reads, and its merge within one range.

use super::buffer::{Buffer, Entry, LaterVersion, Tally};
use super::cursors::Cursors;
use super::partition::{Partition, Seeker};
use super::{Duplicates, Kind, Rules};
use crate::codec::DayNumber;
use crate::error::{DataError, Error, Result};
use crate::record::{Origin, Records};

/// After this many records in a row from one input, it pays to search for the end of the run.
const RUN_THRESHOLD: usize = 8;

pub struct Lane<'a> {
    pub rules: &'a Rules,
    /// Oldest first: consulted inputs, then carried ones.
    pub inputs: Vec<(Role, Input<'a>)>,
    pub feed: Option<FeedInput<'a>>,
    pub keep: Keep,
}

pub enum Input<'a> {
    Stored(&'a Partition<'a>),
    /// A user's file. With `unique`, two records with one key are an error.
    Stream {
        records: &'a mut dyn Records,
        unique: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Compared with the feed, and left where it is.
    Consulted,
    /// Written to the merged output.
    Carried,
    Feed,
}

/// How a feed is applied.
#[derive(Debug, Clone)]
pub struct Feed {
    pub date: DayNumber,
    /// The roll's date as the effective field holds it; empty if the entity has no such field.
    pub date_bytes: Vec<u8>,
    /// The records were stamped with the roll's date, and do not carry dates of their own.
    pub stamped: bool,
    pub full: bool,
    pub duplicates: Duplicates,
}

impl Feed {
    /// Whether two records with one key are an error.
    pub fn is_unique(&self, rules: &Rules) -> bool {
        rules.kind != Kind::Event && self.duplicates == Duplicates::Error
    }
}

pub struct FeedInput<'a> {
    pub rules: Feed,
    pub records: &'a mut dyn Records,
    /// Where the accepted records go.
    pub slot: Slot,
}

/// Which of the merged records are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    All,
    /// All but a `current` entity's deletions, for an output that nothing older lies behind.
    Live,
    /// The version of each key that is in force on a date, unless it is a deletion.
    AsOf(DayNumber),
}

/// A lane's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Merged,
    /// The feed alone, on a day when the older tiers move on without it.
    FeedOnly,
}

/// Takes a lane's records, in order.
pub trait Sink {
    fn write(&mut self, slot: Slot, records: &[u8]) -> Result<()>;
}

/// One input, within one range.
pub struct Part<'a> {
    pub role: Role,
    /// Its records in the range, unless it is searched.
    pub records: &'a [u8],
    pub searched: Option<Seeker<'a>>,
    /// Two of its records may have one key.
    pub ties: bool,
}

/// A lane's feed, within one range.
#[derive(Clone, Copy)]
pub struct FeedPart<'a> {
    pub rules: &'a Feed,
    pub slot: Slot,
    pub origin: &'a Origin,
    /// How many of its records come before this range.
    pub first: u64,
}

/// A lane at work in one range.
pub struct Merge<'a> {
    rules: &'a Rules,
    keep: Keep,
    /// Its records are the last part.
    feed: Option<FeedPart<'a>>,
    parts: Vec<Part<'a>>,
    cursors: Cursors<'a>,
    buffer: Buffer<'a>,
    pub tally: Tally,
}

impl<'a> Merge<'a> {
    pub fn new(
        rules: &'a Rules,
        keep: Keep,
        feed: Option<FeedPart<'a>>,
        parts: Vec<Part<'a>>,
    ) -> Self {
        let mut cursors = Cursors::new(rules, parts.len());
        parts.iter().enumerate().for_each(|(input, part)| cursors.refill(input, part.records));
        Self {
            rules,
            keep,
            feed,
            parts,
            cursors,
            buffer: Buffer::default(),
            tally: Tally::default(),
        }
    }

    /// The next common key at which this lane needs its buffer.
    #[inline]
    pub fn next_stop(&self) -> Option<&[u64]> {
        let key = match (self.feed.map(|feed| feed.rules.full), self.keep) {
            (Some(true), _) | (_, Keep::AsOf(_)) => self.cursors.peek()?.1,
            (Some(false), _) => self.cursors.key_of(self.parts.len() - 1)?,
            (None, _) => return None,
        };
        Some(&key[..self.rules.key.common_words])
    }

    fn purges(&self) -> bool {
        self.keep == Keep::Live && self.rules.kind == Kind::Current && self.rules.deleted.is_some()
    }

    /// Moves the records whose common keys are below `bound` to the output, without the buffer.
    pub fn carry(&mut self, bound: Option<&[u64]>, sink: &mut impl Sink) -> Result<()> {
        let (supersedes, purges) = (self.rules.kind != Kind::Event, self.purges());
        let (mut streak, mut last_input) = (0, usize::MAX);
        while let Some((input, key)) = self.cursors.peek() {
            if bound.is_some_and(|bound| &key[..bound.len()] >= bound) {
                break;
            }
            let Part { role, ties, .. } = self.parts[input];
            streak = if input == last_input { streak + 1 } else { 0 };
            last_input = input;
            if streak == RUN_THRESHOLD
                && (role == Role::Consulted || !(purges || supersedes && ties))
            {
                streak = 0;
                let run = self.cursors.take_run(input, bound);
                if role == Role::Carried {
                    sink.write(Slot::Merged, run)?;
                }
                continue;
            }
            let record = self.cursors.take(input);
            if role == Role::Consulted {
                continue;
            } else if supersedes && self.cursors.next_matches(usize::MAX) {
                self.tally.superseded += 1;
            } else if purges && self.rules.is_deletion(record) {
                self.tally.purged += 1;
            } else {
                sink.write(Slot::Merged, record)?;
            }
        }
        Ok(())
    }

    /// Fills the buffer for common key `stop`, and applies the feed to it. `room` is how many more
    /// records the key may have; if it has too many, one of them is returned.
    pub fn fill(&mut self, stop: &[u64], room: &mut usize) -> Result<Option<&'a [u8]>> {
        for (input, part) in self.parts.iter_mut().enumerate() {
            if let Some(seeker) = &mut part.searched {
                self.cursors.refill(input, seeker.find(stop)?);
            }
        }
        let field_words = self.rules.key.field_words;
        let mut start = 0;
        while let Some((input, _)) = self.cursors.peek().filter(|(_, key)| key.starts_with(stop)) {
            let record = self.cursors.take(input);
            let Some(left) = room.checked_sub(1) else { return Ok(Some(record)) };
            *room = left;
            let date =
                DayNumber(self.cursors.taken_key().get(field_words).map_or(0, |&day| day as u32));
            let starts_key = self.buffer.entries.len() == start;
            self.buffer.entries.push(Entry {
                record,
                date,
                role: self.parts[input].role,
                starts_key,
                implied: false,
            });
            if !self.cursors.next_matches(field_words) {
                if let Some(feed) = self.feed {
                    let settled =
                        self.buffer.settle(start, self.rules, feed.rules, &mut self.tally);
                    settled.map_err(|later| self.backdated(&later))?;
                }
                start = self.buffer.entries.len();
            }
        }
        Ok(None)
    }

    /// Writes the buffer out, and empties it.
    pub fn flush(&mut self, sink: &mut impl Sink) -> Result<()> {
        let (rules, purges) = (self.rules, self.purges());
        let feed = self.feed;
        let slot_of = |entry: &Entry| match entry.role {
            Role::Consulted => None,
            Role::Carried => Some(Slot::Merged),
            Role::Feed => feed.map(|feed| feed.slot),
        };
        for versions in self.buffer.keys() {
            if let Keep::AsOf(date) = self.keep {
                let in_force = versions.iter().rfind(|version| version.date <= date);
                if let Some(version) = in_force.filter(|version| !rules.is_deletion(version.record))
                {
                    sink.write(Slot::Merged, version.record)?;
                }
                continue;
            }
            for (at, entry) in versions.iter().enumerate() {
                let Some(slot) = slot_of(entry) else { continue };
                let replaced =
                    |next: &Entry| next.date == entry.date && slot_of(next) == Some(slot);
                if rules.kind != Kind::Event && versions.get(at + 1).is_some_and(replaced) {
                    self.tally.superseded += 1;
                } else if purges
                    && slot == Slot::Merged
                    && (entry.implied || rules.is_deletion(entry.record))
                {
                    self.tally.purged += 1;
                } else if let Some(feed) = feed.filter(|_| entry.implied) {
                    sink.write(slot, &implied_deletion(entry.record, rules, feed.rules))?;
                } else {
                    sink.write(slot, entry.record)?;
                }
            }
        }
        self.buffer.entries.clear();
        Ok(())
    }

    #[cold]
    fn backdated(&self, later: &LaterVersion) -> Error {
        let FeedPart { rules: feed, origin, first, .. } =
            self.feed.expect("only a feed changes keys");
        let reason = format!(
            "it has a version dated {}, after the roll's date {}",
            later.version.date, feed.date
        );
        let error = match later.change {
            Some(record) => {
                let fed = self.parts[self.parts.len() - 1].records;
                let index = (record.as_ptr().addr() - fed.as_ptr().addr()) / self.rules.record_len;
                origin.error(
                    first + index as u64,
                    0,
                    format!("this key cannot be changed: {reason}"),
                )
            }
            None => DataError::new(
                &origin.name,
                format!("a key missing from this full feed cannot be deleted: {reason}"),
            ),
        };
        let help =
            "roll with a later date, or set `stamp = \"feed\"` to use the records' own dates";
        error
            .detail("key", self.rules.key.show(later.version.record, false))
            .help(help.to_owned())
            .into()
    }
}

fn implied_deletion(last_version: &[u8], rules: &Rules, feed: &Feed) -> Vec<u8> {
    let mut record = last_version.to_vec();
    if let Some(mark) = &rules.deleted {
        record[mark.bytes.clone()].copy_from_slice(&mark.value);
    }
    if let Some(effective) = &rules.effective {
        record[effective.bytes.clone()].copy_from_slice(&feed.date_bytes);
    }
    record
}

/// The records with common key `key` that an export would give, each with its partition's tag.
pub fn records_of<'a, Tag: Copy>(
    rules: &'a Rules,
    partitions: &'a [(Tag, Partition<'a>)],
    key: &[u64],
) -> Result<Vec<(Tag, &'a [u8])>> {
    let mut cursors = Cursors::new(rules, partitions.len());
    for (input, (_, partition)) in partitions.iter().enumerate() {
        partition.expect_searches();
        cursors.refill(input, Seeker::new(partition).find(key)?);
    }
    let mut records = Vec::new();
    while let Some((input, _)) = cursors.peek() {
        let record = cursors.take(input);
        let superseded = rules.kind != Kind::Event && cursors.next_matches(usize::MAX);
        if !superseded && (rules.kind != Kind::Current || !rules.is_deletion(record)) {
            records.push((partitions[input].0, record));
        }
    }
    Ok(records)
}
