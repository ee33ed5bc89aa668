//! `status`: the current generation, and the records in each tier.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;

use super::{Repository, Running};
use crate::error::Result;
use crate::merge::{Kind, Tier};
use crate::store::StoredEntity;

/// The state of a repository. As JSON it is what `keyroll status --json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The current generation's number.
    pub generation: u64,
    /// The date of the last roll.
    pub last_roll: Option<Date>,
    /// The date that the calendar counts from: the last roll's, or a load's.
    pub date: Option<Date>,
    /// Each entity, by its name.
    pub entities: BTreeMap<String, EntityStatus>,
    /// A roll that is under way, if its [`Monitor`](super::Monitor) announces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
}

/// What is stored of one entity.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EntityStatus {
    /// Which records of a key it keeps.
    pub kind: Kind,
    /// The bytes of each record.
    pub record_length: usize,
    /// The records in all its tiers.
    pub records: u64,
    /// The files of each tier. An empty tier has none.
    pub tiers: BTreeMap<Tier, Vec<FileStatus>>,
}

/// One stored file: records of one length, in key order, and nothing else.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileStatus {
    /// Its path, relative to the repository.
    pub path: String,
    /// The value of the `split_by` field, as in its name; empty if the entity is not split.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub split: String,
    /// The number of its records.
    pub records: u64,
}

impl EntityStatus {
    fn of(entity: &StoredEntity) -> Self {
        let mut tiers = BTreeMap::from(Tier::ALL.map(|tier| (tier, Vec::new())));
        for (tier, entry) in entity.partitions() {
            tiers.entry(tier).or_default().push(FileStatus {
                path: entry.path.clone(),
                split: entry.split.clone(),
                records: entry.records,
            });
        }
        Self {
            kind: entity.definition.kind,
            record_length: entity.definition.record_length,
            records: entity.records(),
            tiers,
        }
    }
}

impl Repository {
    /// The current generation, the last roll, and the records in each tier.
    pub fn status(&self) -> Result<Status> {
        // Opening the files finds any that is missing or has the wrong size.
        let (manifest, _) = self.read(|manifest| self.all_partitions(manifest))?;
        let entities = manifest.entities.iter();
        Ok(Status {
            generation: manifest.generation,
            last_roll: manifest.date.filter(|_| !manifest.rolls.is_empty()),
            date: manifest.date,
            entities: entities
                .map(|(name, entity)| (name.clone(), EntityStatus::of(entity)))
                .collect(),
            running: self.running(),
        })
    }
}
