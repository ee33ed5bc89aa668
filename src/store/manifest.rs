//! A generation's manifest: what it holds, and how it came to be.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::action::Action;
use super::entry::{Checksum, OutputEntry};
use super::erasures::Erasures;
use super::names;
use super::recipe::{AmendmentEntry, FileEntry, Recipe};
use crate::merge::{Kind, Tier};
use crate::record::ContentHash;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub generation: u64,
    /// The time of the commit.
    pub time: Timestamp,
    pub action: Action,
    /// The earliest restore point, from which on `log` shows the generations unless it is asked for all.
    pub oldest: u64,
    /// The first generation that the journal has. Formats 1 and 2 have no journal.
    #[serde(default)]
    pub logged_from: Option<u64>,
    /// How old the calendar takes the tiers to be: the last roll's date, or a load's.
    pub date: Option<Date>,
    /// The last date's roll, then its supplements. Empty before the first roll.
    pub rolls: Vec<RollEntry>,
    /// For each of the latest roll dates, the generation before its first roll.
    pub restore_points: BTreeMap<Date, u64>,
    pub entities: BTreeMap<String, StoredEntity>,
    /// Present if this generation ends the replay that a late feed began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// The amendments since the last date's first roll.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<AmendmentEntry>,
    /// No rollback undoes these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasures: Option<Erasures>,
    /// Whether format 2 has left it good only for the log.
    #[serde(default, skip_serializing)]
    pub is_abridged: bool,
}

/// What a replay changes in `out/` besides the outputs of its last date, and how it was asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub arguments: Vec<String>,
    /// The late files, without their copies.
    pub files: Vec<FileEntry>,
    pub report: serde_json::Value,
    /// The outputs of the earlier dates that were replayed.
    pub outputs: Vec<OutputEntry>,
    /// The paths of the outputs that no roll makes any more.
    pub withdrawn: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RollEntry {
    /// The arguments of a `roll` command that would replay it.
    pub arguments: Vec<String>,
    /// The id of the plan that it was, if it was sharded.
    pub plan: Option<String>,
    pub feeds: BTreeMap<String, Vec<ContentHash>>,
    pub parameters: BTreeMap<String, String>,
    pub into: Option<Tier>,
    pub again: bool,
    pub report: serde_json::Value,
    pub outputs: Vec<OutputEntry>,
    /// Format 1 has none.
    #[serde(default)]
    pub recipe: Option<Recipe>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadEntry {
    /// The hash of the records, and that of the file as it came.
    pub hash: ContentHash,
    #[serde(default)]
    pub file_hash: Option<ContentHash>,
    pub date: Option<Date>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredEntity {
    /// The files of each tier that holds records.
    pub tiers: BTreeMap<Tier, Vec<PartitionEntry>>,
    /// The files of each tier's confirmations, which are not among the entity's records.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub confirmations: BTreeMap<Tier, Vec<PartitionEntry>>,
    /// The files that `load` adopted.
    pub loaded: BTreeMap<Tier, LoadEntry>,
    /// The hashes of the latest event feeds, of their records and of their bytes, with the date on which each was applied.
    pub applied: BTreeMap<ContentHash, Date>,
    /// The latest files from which views or exits made its events, by the hash of their bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<ContentHash, SourceEntry>,
    /// The generation of each of the latest amendments, by the hash of its records and its reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub amended: BTreeMap<ContentHash, u64>,
    pub definition: StoredDefinition,
    pub copybook: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceEntry {
    pub date: Date,
    /// A fingerprint of the entity's layout at the time. A file that has given different events
    /// on different dates has none, because reading it again proves nothing.
    pub layout: Option<String>,
}

pub fn with_tiers(
    tiers: &BTreeMap<Tier, Vec<PartitionEntry>>,
) -> impl Iterator<Item = (Tier, &PartitionEntry)> {
    tiers.iter().flat_map(|(&tier, entries)| entries.iter().map(move |entry| (tier, entry)))
}

impl StoredEntity {
    /// The partitions of confirmations, and then those of records.
    pub fn all_partitions(&self) -> impl Iterator<Item = (Tier, &PartitionEntry)> {
        with_tiers(&self.confirmations).chain(self.partitions())
    }

    /// The values of the `split_by` field that any tier has.
    pub fn labels(&self) -> BTreeSet<String> {
        self.partitions().map(|(_, entry)| entry.split.clone()).collect()
    }

    pub fn set_confirmations(&mut self, tier: Tier, entries: Vec<PartitionEntry>) {
        self.confirmations.insert(tier, entries);
        self.confirmations.retain(|_, entries| !entries.is_empty());
    }

    /// The partitions, oldest tier first, which is the order of their records with one key. Events
    /// go by label before that, since a tier does not remember the order in which labels arrived.
    pub fn partitions(&self) -> impl Iterator<Item = (Tier, &PartitionEntry)> {
        let mut all: Vec<_> = with_tiers(&self.tiers).collect();
        if !self.definition.kind.has_versions() {
            all.sort_by_key(|(_, entry)| &entry.split);
        }
        all.into_iter()
    }

    pub fn set_tier(&mut self, tier: Tier, entries: Vec<PartitionEntry>) {
        self.tiers.insert(tier, entries);
        self.tiers.retain(|_, entries| !entries.is_empty());
    }

    /// Puts each new file in the place of the one with its path. `None` only takes that one out.
    pub fn replace_files(&mut self, new: &HashMap<String, Option<PartitionEntry>>) {
        for tiers in [&mut self.tiers, &mut self.confirmations] {
            for entries in tiers.values_mut() {
                let replaced = entries
                    .drain(..)
                    .filter_map(|old| new.get(&old.path).cloned().unwrap_or(Some(old)));
                *entries = replaced.collect();
            }
            tiers.retain(|_, entries| !entries.is_empty());
        }
    }

    pub fn records_in(&self, tier: Tier) -> u64 {
        self.tiers.get(&tier).into_iter().flatten().map(|entry| entry.records).sum()
    }

    pub fn records(&self) -> u64 {
        self.partitions().map(|(_, entry)| entry.records).sum()
    }
}

/// An entity's definition with every name resolved. Fields are described in words, a line each.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredDefinition {
    pub kind: Kind,
    pub codepage: String,
    pub record_length: usize,
    pub key: Vec<String>,
    pub effective: Option<String>,
    pub deleted: Option<String>,
    pub split_by: Option<String>,
    pub fields: Vec<String>,
    /// Its table in `keyroll.toml`, and one copybook with all that it copies. They are enough to read its records.
    pub table: serde_json::Value,
    pub layout: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartitionEntry {
    pub path: String,
    pub records: u64,
    /// The key fields' bytes, in hex.
    pub first_key: String,
    pub last_key: String,
    /// A tier's files of one label are disjoint and in order. Files of different labels merge.
    pub split: String,
    pub checksums: String,
    pub block_records: NonZeroUsize,
    pub seal: Checksum,
    /// The date of a snapshot's latest version in the file, as CCYYMMDD. Formats 1 and 2 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<u32>,
}

impl Manifest {
    /// The generations whose manifests and partitions are kept: itself, and its restore points.
    pub fn restorable(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.restore_points.values().copied().chain([self.generation])
    }

    /// The file that has the manifest of one of those generations.
    pub(super) fn name_of_kept(&self, generation: u64) -> String {
        match &self.erasures {
            Some(erasures) if generation < erasures.edition => {
                names::edition(generation, erasures.edition)
            }
            _ => names::manifest(generation),
        }
    }

    /// The outputs of the last date's roll and supplements, after those of a replay's other dates.
    pub fn outputs(&self) -> impl Iterator<Item = &OutputEntry> {
        let replayed = self.revision.iter().flat_map(|revision| &revision.outputs);
        replayed.chain(self.rolls.iter().flat_map(|roll| &roll.outputs))
    }

    /// The outputs that its commit takes out of `out/`, if it is a rollback or ends a replay.
    pub fn withdrawn(&self) -> Option<Vec<&String>> {
        match (&self.action, &self.revision) {
            (Action::Rollback { undone, .. }, _) => {
                Some(undone.iter().flat_map(|roll| &roll.outputs).collect())
            }
            (_, revision) => revision.as_ref().map(|revision| revision.withdrawn.iter().collect()),
        }
    }

    /// Whether `current` can still undo its date.
    pub fn can_be_undone(&self, current: &Self) -> bool {
        self.date.is_some_and(|date| current.restore_points.contains_key(&date))
    }

    /// The files that its date's rolls read, if `current` can still undo that date.
    pub fn replayable_files(&self, current: &Self) -> impl Iterator<Item = &FileEntry> {
        let is_kept = self.can_be_undone(current);
        let recipes =
            self.rolls.iter().filter_map(move |roll| roll.recipe.as_ref().filter(|_| is_kept));
        recipes.flat_map(|recipe| &recipe.files)
    }

    /// The copies of those files, and of the records of that date's amendments.
    pub fn copies(&self, current: &Self) -> impl Iterator<Item = &OutputEntry> {
        let amendments = self.amendments.iter().filter(|_| self.can_be_undone(current));
        let amended = amendments.flat_map(|entry| &entry.records).flatten().map(|kept| &kept.copy);
        self.replayable_files(current).filter_map(|file| file.copy.as_ref()).chain(amended)
    }

    /// Every file of the store that the generation needs, or may need.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.entities
            .values()
            .flat_map(StoredEntity::all_partitions)
            .flat_map(|(_, entry)| [&entry.path, &entry.checksums])
            .chain(self.outputs().map(|entry| &entry.staged))
    }
}
