//! The control report: what a roll did, in counts that must balance.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::merge::Tier;
use crate::view::{CarrierCounts, ViewCounts};

/// What one roll did. Only `workers` depends on time or threads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The roll's date.
    pub date: Date,
    /// 0 for the date's first roll, then 1 for its first supplement, and so on.
    pub supplement: usize,
    /// The generation that it committed; `None` for a dry run.
    pub generation: Option<u64>,
    /// The tier into which all younger ones moved.
    pub moved_into: Option<Tier>,
    /// The tier that took the feeds.
    pub feeds_into: Tier,
    /// The files of each feed, by its entity's name.
    pub feeds: BTreeMap<String, Vec<FeedReport>>,
    /// Each entity's counts, by its name.
    pub entities: BTreeMap<String, Counts>,
    /// Each plain file that views read or searched, by its name.
    pub files: BTreeMap<String, FeedReport>,
    /// Each view that ran.
    pub views: BTreeMap<String, ViewCounts>,
    /// Each pipe that they wrote.
    pub pipes: BTreeMap<String, CarrierCounts>,
    /// Each token that they wrote.
    pub tokens: BTreeMap<String, CarrierCounts>,
    /// Each output that they wrote.
    pub outputs: BTreeMap<String, OutputReport>,
    /// The records that were set aside, by the name of their entity or file.
    pub rejects: BTreeMap<String, RejectsReport>,
    /// How often each exit was called.
    pub exits: BTreeMap<String, u64>,
    /// How the work fell among the threads.
    pub workers: Vec<WorkerReport>,
    /// What else was done, if this roll took a late feed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

/// What followed from a late feed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    /// The reports of the other rolls that were done again, oldest first.
    pub rolls: Vec<Report>,
    /// The files that `--instead` has replaced, as they were named.
    pub replaced: Vec<String>,
    /// The outputs that are new, or have other bytes than before. No other is published again.
    pub changed: Vec<String>,
    /// The outputs that no roll makes any more, and that were removed.
    pub withdrawn: Vec<String>,
}

impl Report {
    /// Whether something needs a look although the work was done: rejects, or a disabled view.
    pub fn needs_look(&self) -> bool {
        !self.rejects.is_empty()
            || self.views.values().any(|view| view.disabled.is_some())
            || self.replay.iter().flat_map(|replay| &replay.rolls).any(Self::needs_look)
    }
}

/// The rejects of one entity or file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RejectsReport {
    /// The number of rejected records.
    pub records: u64,
    /// The file that has them.
    pub path: String,
    /// The file that has their reasons.
    pub reasons: String,
}

/// One thread's part in a roll.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerReport {
    /// The key ranges and batches that it worked on.
    pub ranges: u64,
    /// How long it waited for input, or for other workers to finish theirs.
    pub waited_ms: u64,
    /// The processor time, in microseconds, that it spent on the part of reading that only one
    /// thread can do at a time.
    #[serde(default)]
    pub reader_lock_us: u64,
    /// Its processor time under the writer's lock, in microseconds.
    #[serde(default)]
    pub writer_lock_us: u64,
}

/// One output of a roll's views.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// Its file. A roll's is relative to the repository.
    pub path: String,
    /// The number of its records.
    pub records: u64,
}

/// One file that a roll read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeedReport {
    /// The file, as it was named.
    pub file: String,
    /// The number of its records.
    pub records: u64,
    /// Its content hash.
    pub hash: String,
    /// Whether it was sorted on the way in.
    pub sorted: bool,
    /// Whether this is what views wrote to the entity, and not a file.
    #[serde(default)]
    pub by_views: bool,
}

/// One entity's counts, in records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// Stored in all tiers before the roll.
    pub opening: u64,
    /// Read from the feed.
    pub feed: u64,
    /// Added to the buffer from elsewhere than the feed: by a view, by an exit, or because a late
    /// version has made a change of a record that was once dropped as unchanged.
    pub inserted: u64,
    /// Events, and versions of keys that were absent or deleted.
    pub new: u64,
    /// New versions of live keys.
    pub changed: u64,
    /// Feed records that carry the deletion mark.
    pub deleted: u64,
    /// Dropped because they equal the stored version.
    pub unchanged: u64,
    /// Dropped because the feed has their key twice, or because they are stale.
    pub duplicates: u64,
    /// The duplicates that are dated before the latest record of their key, in a `current` entity.
    pub stale: u64,
    /// Set aside as bad.
    pub rejected: u64,
    /// Dropped because their keys have been erased.
    pub erased: u64,
    /// Deletions written for keys that a full feed lacks.
    pub implied_deletes: u64,
    /// A full feed had a reject, so no key was deleted for being missing from it.
    pub deletes_suspended: bool,
    /// Dropped because a later arrival replaced them.
    pub superseded: u64,
    /// Deletions dropped on reaching `history`, expired records, and all records of a virtual entity.
    pub purged: u64,
    /// The purged records whose retention has ended.
    pub expired: u64,
    /// Stored in all tiers after the roll.
    pub closing: u64,
    /// `closing`, tier by tier.
    pub tiers: BTreeMap<Tier, u64>,
    /// The tiers that were written anew.
    pub written: Vec<Tier>,
}

impl Counts {
    /// The records that the store took: the new, the changed and the deleted.
    pub fn accepted(&self) -> u64 {
        self.new + self.changed + self.deleted
    }

    /// Whether every record read is accounted for, and every record written.
    pub fn balance(&self) -> bool {
        let accepted = self.accepted();
        self.feed + self.inserted
            == accepted + self.unchanged + self.duplicates + self.rejected + self.erased
            && self.closing + self.superseded + self.purged
                == self.opening + accepted + self.implied_deletes
    }
}
