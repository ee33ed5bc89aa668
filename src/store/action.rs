//! The commands that make generations, as the manifests and the journal record them.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::merge::Tier;

/// The command that made a generation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// The store was created.
    #[default]
    Init,
    /// A file was adopted as one tier.
    #[non_exhaustive]
    Load {
        /// The entity's name.
        entity: String,
        /// The tier that was filled.
        tier: Tier,
        /// The file, as it was named.
        file: String,
        /// The number of its records.
        records: u64,
    },
    /// A roll, or a supplement.
    Roll,
    /// An earlier state was restored.
    #[non_exhaustive]
    Rollback {
        /// The first date that was undone.
        before: Date,
        /// The rolls that were undone, oldest first.
        undone: Vec<UndoneRoll>,
    },
    /// Stored records were brought into a changed definition.
    #[non_exhaustive]
    Migrate {
        /// The names of the entities that changed.
        entities: Vec<String>,
    },
    /// Common keys were erased.
    #[non_exhaustive]
    Erase {
        /// How many keys there were.
        keys: u64,
        /// The counts of each entity of their family.
        counts: BTreeMap<String, Balance>,
    },
    /// Erased keys were let in again.
    #[non_exhaustive]
    Lift {
        /// How many keys there were.
        keys: u64,
    },
    /// Stored records were corrected.
    #[non_exhaustive]
    Amend {
        /// The entity's name.
        entity: String,
        /// The reason that was given.
        reason: String,
        /// The entity's counts.
        counts: Balance,
    },
}

/// A roll that a rollback undid.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UndoneRoll {
    /// The arguments of a `keyroll roll` command that would replay it.
    pub arguments: Vec<String>,
    /// The paths of its outputs, which were withdrawn, relative to the repository.
    pub outputs: Vec<String>,
}

/// What an erasure or an amendment did to one entity's stored records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Balance {
    /// Stored in all tiers before.
    pub opening: u64,
    /// Taken out on request.
    pub removed: u64,
    /// Taken out with those, because a later record had replaced them.
    pub superseded: u64,
    /// Put in.
    pub added: u64,
    /// Stored in all tiers afterwards.
    pub closing: u64,
}

impl Balance {
    /// Whether every record is accounted for.
    pub fn holds(&self) -> bool {
        self.opening + self.added == self.closing + self.removed + self.superseded
    }
}
