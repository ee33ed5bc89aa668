//! The hashes of each family's erased keys.

use std::sync::Arc;

use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::ids::FamilyId;
use crate::merge::{ErasedKeys, KeyHash};
use crate::record::Origin;
use crate::repository::Repository;
use crate::store::{ErasedList, Erasures, Manifest, NewFiles};
use crate::update::Erased;

/// One family's erased keys, while they are changed.
pub(super) struct KeyList<'a> {
    repository: &'a Repository,
    family: FamilyId,
    pub erasures: Erasures,
    pub keys: ErasedKeys,
}

impl<'a> KeyList<'a> {
    pub fn of(repository: &'a Repository, manifest: &Manifest, family: FamilyId) -> Result<Self> {
        let erasures = manifest.erasures.clone().map_or_else(Erasures::new, Ok)?;
        let keys = repository.erased_in(&erasures, family)?;
        Ok(Self { repository, family, erasures, keys })
    }

    /// The hashes of the keys that were lifted last, in order.
    pub fn lifted_last(&self) -> Result<Vec<KeyHash>> {
        self.erasures
            .lifted
            .as_ref()
            .map_or(Ok(Vec::new()), |file| self.repository.store.key_hashes(file))
    }

    pub fn save(self, files: &NewFiles) -> Result<Erasures> {
        let Self { repository, family, mut erasures, keys } = self;
        let members: Vec<_> = repository.definition.members(family).collect();
        let entities: Vec<_> = members.iter().map(|entity| entity.name.clone()).collect();
        erasures.lists.retain_mut(|list| {
            list.entities.retain(|name| !entities.contains(name));
            !list.entities.is_empty()
        });
        if !keys.hashes.is_empty() {
            let hashes = files.key_hashes("keys", keys.hashes.into_iter().collect())?;
            erasures.lists.push(ErasedList {
                entities,
                are_numbers: members[0].rules.key.are_numbers(),
                hashes,
            });
        }
        Ok(erasures)
    }
}

impl Repository {
    pub(in crate::repository) fn erased_keys(&self, manifest: &Manifest) -> Result<Erased> {
        let of_family = |family| {
            let keys = manifest.erasures.as_ref().map(|erasures| self.erased_in(erasures, family));
            Ok(keys.transpose()?.filter(|keys| !keys.hashes.is_empty()).map(Arc::new))
        };
        self.definition.views.catalog.families.keys().map(of_family).collect()
    }

    fn erased_in(&self, erasures: &Erasures, family: FamilyId) -> Result<ErasedKeys> {
        let mut keys = ErasedKeys::new(&erasures.salt);
        for list in &erasures.lists {
            if let Some(entity) =
                self.definition.members(family).find(|entity| list.entities.contains(&entity.name))
            {
                if entity.rules.key.are_numbers() != list.are_numbers {
                    return Err(other_key(entity));
                }
                keys.hashes.extend(self.store.key_hashes(&list.hashes)?);
            }
        }
        Ok(keys)
    }
}

fn other_key(entity: &Entity) -> Error {
    let reason = format!(
        "keys of `{}` have been erased, and they would not be recognised in its new common key",
        entity.name
    );
    let way_out = "keep the number of its fields, and keep text as text and numbers as numbers; or first lift the keys with `keyroll erase --lift`";
    Error::refused(reason, way_out.to_owned())
}

/// Refuses to migrate an entity into a key in which its erased keys have other hashes.
pub fn check_key_kept(manifest: &Manifest, entity: &Entity) -> Result<()> {
    let mut lists = manifest.erasures.iter().flat_map(|erasures| &erasures.lists);
    let is_other = |list: &ErasedList| {
        list.entities.contains(&entity.name) && list.are_numbers != entity.rules.key.are_numbers()
    };
    if lists.any(is_other) { Err(other_key(entity)) } else { Ok(()) }
}

/// The error for record number `index` of a file that is to be stored as it is.
pub fn brings_erased_key(file: &Origin, index: u64) -> Error {
    let help = "leave the record out, or let its key in again with `keyroll erase --lift`";
    file.error(index, 0, "this record's key has been erased").help(help.to_owned()).into()
}
