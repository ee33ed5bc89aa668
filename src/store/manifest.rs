//! A generation's manifest: what it holds, and how it came to be.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::error::{DataError, Error, Result};
use crate::merge::{Kind, Tier};

/// The version of everything under `data/`.
const FORMAT: u32 = 1;

/// Tells one file's records from another's: `crc64nvme:CHECKSUM:LENGTH`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContentHash(pub String);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub generation: u64,
    /// How old the calendar takes the tiers to be: the last roll's date, or a load's.
    pub date: Option<Date>,
    /// The last date's roll, then its supplements. Empty before the first roll.
    pub rolls: Vec<RollEntry>,
    /// For each of the latest roll dates, the generation before its first roll.
    pub restore_points: BTreeMap<Date, u64>,
    pub entities: BTreeMap<String, StoredEntity>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RollEntry {
    pub feeds: BTreeMap<String, Vec<ContentHash>>,
    pub parameters: BTreeMap<String, String>,
    pub into: Option<Tier>,
    pub again: bool,
    pub report: serde_json::Value,
    pub outputs: Vec<OutputEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutputEntry {
    /// Where it is published, and where it waits until then.
    pub path: String,
    pub staged: String,
    pub bytes: u64,
    pub checksum: Checksum,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadEntry {
    pub hash: ContentHash,
    pub date: Option<Date>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredEntity {
    /// Only tiers that hold records.
    pub tiers: BTreeMap<Tier, Vec<PartitionEntry>>,
    /// The files that `load` adopted.
    pub loaded: BTreeMap<Tier, LoadEntry>,
    /// The latest event feeds, with the date on which each was applied.
    pub applied: BTreeMap<ContentHash, Date>,
    pub definition: StoredDefinition,
    pub copybook: Vec<String>,
}

impl StoredEntity {
    /// In the order in which their records with one key follow each other: oldest tier first. Events
    /// go by label before that, since a tier does not remember the order in which labels arrived.
    pub fn partitions(&self) -> impl Iterator<Item = (Tier, &PartitionEntry)> {
        let tiers = self.tiers.iter();
        let mut all: Vec<_> = tiers
            .flat_map(|(&tier, entries)| entries.iter().map(move |entry| (tier, entry)))
            .collect();
        if !self.definition.kind.has_versions() {
            all.sort_by_key(|(_, entry)| &entry.split);
        }
        all.into_iter()
    }

    pub fn set_tier(&mut self, tier: Tier, entries: Vec<PartitionEntry>) {
        self.tiers.insert(tier, entries);
        self.tiers.retain(|_, entries| !entries.is_empty());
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
    pub ignore: Vec<String>,
    pub fields: Vec<String>,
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
}

/// In hex, because JSON readers round large numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Checksum(pub u64);

impl From<Checksum> for String {
    fn from(checksum: Checksum) -> Self {
        format!("{:016x}", checksum.0)
    }
}

impl TryFrom<String> for Checksum {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&hex, 16).map(Self)
    }
}

/// The first two lines hold the checksum of the rest. That is so in every format, which lets a
/// damaged manifest be told from a newer one.
fn heading(checksum: u64) -> String {
    format!("{{\n  \"checksum\": \"{checksum:016x}\",\n")
}

impl Manifest {
    /// The file's text, and its checksum.
    pub(super) fn encode(&self) -> (String, u64) {
        let json = serde_json::to_string_pretty(self).expect("a manifest has only text keys");
        let body = format!("  \"format\": {FORMAT},{}\n", &json[1..]);
        let checksum = crc_fast::crc64_nvme(body.as_bytes());
        (heading(checksum) + &body, checksum)
    }

    pub(super) fn decode(name: &str, bytes: &[u8]) -> Result<(Self, u64)> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let checksum = crc_fast::crc64_nvme(bytes.get(heading(0).len()..).unwrap_or_default());
        if !bytes.starts_with(heading(checksum).as_bytes()) {
            return Err(DataError::damaged(name, "it does not match its checksum").into());
        }
        let unreadable = |error: serde_json::Error| DataError::damaged(name, &error.to_string());
        let Versioned { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
        if format > FORMAT {
            let reason = format!(
                "the store has format {format}, and this keyroll reads formats up to {FORMAT}"
            );
            return Err(Error::refused(reason, "use a newer keyroll".to_owned()));
        }
        Ok((serde_json::from_slice(bytes).map_err(unreadable)?, checksum))
    }

    /// Of the last date's roll and supplements.
    pub fn outputs(&self) -> impl Iterator<Item = &OutputEntry> {
        self.rolls.iter().flat_map(|roll| &roll.outputs)
    }

    /// Every file of the store that the generation needs, or may need.
    pub(super) fn files(&self) -> impl Iterator<Item = &String> {
        self.entities
            .values()
            .flat_map(StoredEntity::partitions)
            .flat_map(|(_, entry)| [&entry.path, &entry.checksums])
            .chain(self.outputs().map(|entry| &entry.staged))
    }
}
