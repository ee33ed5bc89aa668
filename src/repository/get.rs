//! `get`: every record of one common key.

use jiff::civil::Date;

use super::Repository;
use crate::error::{Error, Result};
use crate::files::Record;
use crate::merge::{Tier, records_of};

/// A record that [`Repository::get`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoredRecord {
    /// Its entity's name.
    pub entity: String,
    /// The tier that holds it.
    pub tier: Tier,
    /// Its key and any effective date, worded as in messages.
    pub key: String,
    /// The record.
    pub record: Record,
}

impl Repository {
    /// The records of one common key that an export would give, entity by entity. `values` has one
    /// value for each field of the common key.
    pub fn get(&self, values: &[impl AsRef<str>]) -> Result<Vec<StoredRecord>> {
        self.get_in(None, values)
    }

    /// Every record of one common key in one family. The default is the only one, or else the entities that name none.
    pub fn get_in(
        &self,
        family: Option<&str>,
        values: &[impl AsRef<str>],
    ) -> Result<Vec<StoredRecord>> {
        self.get_known_on(None, family, values)
    }

    /// Every record of one common key, in the store as it was after a kept roll date, if there is a `date`.
    pub fn get_known_on(
        &self,
        date: Option<Date>,
        family: Option<&str>,
        values: &[impl AsRef<str>],
    ) -> Result<Vec<StoredRecord>> {
        self.require_entities()?;
        let family = self.definition.family(family)?;
        let entities: Vec<_> = self.definition.members(family).collect();
        let values: Vec<_> = values.iter().map(|value| value.as_ref().to_owned()).collect();
        let first = entities.first().expect("there are entities");
        let key = first.rules.key.parse_common(&values);
        let key = key.map_err(|problem| Error::refused(problem, None))?;
        let is_member = |name: &str| entities.iter().any(|entity| entity.name == name);
        let (_, partitions) =
            self.read_known(date, is_member, |manifest| self.all_partitions(manifest))?;
        let mut found = Vec::new();
        for entity in entities {
            let record_type = self.record_type(&entity.name)?;
            for (tier, bytes) in records_of(&entity.rules, &partitions[&*entity.name], &key)? {
                found.push(StoredRecord {
                    entity: entity.name.clone(),
                    tier,
                    key: entity.rules.key.show(bytes, true),
                    record: record_type.record(bytes),
                });
            }
        }
        Ok(found)
    }
}
