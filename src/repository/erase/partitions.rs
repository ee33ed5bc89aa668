//! Takes the records of erased keys out of the files that hold them. Each file is written once, however
//! many restore points share it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::request::Asked;
use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::merge::{Rules, Tier};
use crate::repository::Repository;
use crate::store::{
    Balance, Edit, Manifest, NewFiles, PartitionEntry, Splicer, StoredEntity, Target,
};

pub(super) struct Purge<'a> {
    repository: &'a Repository,
    asked: &'a Asked<'a>,
    holders: Vec<Holder>,
    /// For each key, whether any file has it.
    pub is_found: Vec<bool>,
}

/// A file that holds some of the keys.
struct Holder {
    entity: String,
    tier: Tier,
    entry: PartitionEntry,
    rules: Arc<Rules>,
    positions: Vec<Range<usize>>,
}

impl<'a> Purge<'a> {
    /// Finds the keys in `states`, each of which is read by the definition that it was stored under.
    pub fn search(
        repository: &'a Repository,
        asked: &'a Asked,
        states: &[Manifest],
    ) -> Result<Self> {
        let mut purge = Self {
            repository,
            asked,
            holders: Vec::new(),
            is_found: vec![false; asked.keys.len()],
        };
        let mut searched = HashSet::new();
        for (name, stored) in states.iter().flat_map(|state| &state.entities) {
            let files: Vec<_> =
                stored.all_partitions().filter(|(_, entry)| searched.insert(&entry.path)).collect();
            if !files.is_empty()
                && let Some(rules) = purge.rules_of(name, stored)?
            {
                purge.search_files(name, &Arc::new(rules), files)?;
            }
        }
        Ok(purge)
    }

    /// The rules that a stored entity was written under, if it has the family's common key.
    fn rules_of(&self, name: &str, stored: &StoredEntity) -> Result<Option<Rules>> {
        let definition = &self.repository.definition;
        let Asked { family, key, .. } = *self.asked;
        let today = definition.entities.iter().find(|entity| entity.name == name);
        if today.is_some_and(|entity| entity.family != family) {
            return Ok(None);
        }
        let mut rules = Entity::stored(name, &stored.definition)?.rules;
        rules.key = rules.key.with_common(key.common_fields);
        let is_alike = rules.key.are_numbers() == key.are_numbers();
        if today.is_none() {
            // Only the name of its key tells which family an entity had before a migration dropped it.
            let has_name = |member: &Entity| {
                member.rules.key.fields[0].name.eq_ignore_ascii_case(&rules.key.fields[0].name)
            };
            let is_member = definition.views.catalog.families.len() == 1
                || definition.members(family).any(has_name);
            return Ok((is_alike && is_member).then_some(rules));
        } else if !is_alike {
            let reason = format!(
                "a restore point has `{name}` with another type of key, from before its migration"
            );
            let way_out = "erase the keys once that date is no longer kept; a roll with a lower `keep` drops it";
            return Err(Error::refused(reason, way_out.to_owned()));
        }
        Ok(Some(rules))
    }

    fn search_files(
        &mut self,
        entity: &str,
        rules: &Arc<Rules>,
        files: Vec<(Tier, &PartitionEntry)>,
    ) -> Result<()> {
        // A value that does not fit this entity's field is not among its keys.
        let keys = self.asked.keys.iter().enumerate();
        let keys: BTreeMap<_, _> = keys
            .filter_map(|(at, key)| Some((rules.key.parse_common(&key.values).ok()?, at)))
            .collect();
        for (tier, entry) in files {
            let mut positions =
                self.repository.store.open_partition(entry, rules)?.positions_of(keys.keys())?;
            keys.values()
                .zip(&positions)
                .for_each(|(&at, own)| self.is_found[at] |= !own.is_empty());
            positions.retain(|own| !own.is_empty());
            if !positions.is_empty() {
                let entity = entity.to_owned();
                let entry = entry.clone();
                let rules = Arc::clone(rules);
                self.holders.push(Holder { entity, tier, entry, rules, positions });
            }
        }
        Ok(())
    }

    pub fn file_count(&self) -> u64 {
        self.holders.len() as u64
    }

    /// What the erasure does to each of the family's entities in `state`.
    pub fn balances(&self, state: &Manifest) -> BTreeMap<String, Balance> {
        let balance = |entity: &Entity| {
            let stored = &state.entities[&entity.name];
            let own = self.holders.iter().filter(|holder| {
                stored.partitions().any(|(_, entry)| entry.path == holder.entry.path)
            });
            let removed = own
                .flat_map(|holder| &holder.positions)
                .map(|positions| positions.len() as u64)
                .sum();
            let opening = stored.records();
            (
                entity.name.clone(),
                Balance { opening, removed, closing: opening - removed, ..Balance::default() },
            )
        };
        self.repository.definition.members(self.asked.family).map(balance).collect()
    }

    /// Writes the files anew without the keys, and puts them in their places in `states`.
    pub fn rewrite(&self, states: &mut [Manifest], files: &NewFiles) -> Result<()> {
        let store = &self.repository.store;
        store.check_room(
            self.holders
                .iter()
                .map(|holder| holder.entry.records * holder.rules.record_len as u64)
                .sum(),
        )?;
        let mut splicer = Splicer::new(files, self.repository.threads());
        let mut rewritten = HashMap::new();
        for Holder { entity, tier, entry, rules, positions } in &self.holders {
            let edits: Vec<_> =
                positions.iter().map(|own| Edit { positions: own.clone(), records: &[] }).collect();
            let target = Target { entity, tier: *tier, label: &entry.split, rules };
            let new = splicer.splice(target, Some(&store.open_partition(entry, rules)?), &edits)?;
            rewritten.insert(entry.path.clone(), new);
        }
        states
            .iter_mut()
            .flat_map(|state| state.entities.values_mut())
            .for_each(|stored| stored.replace_files(&rewritten));
        Ok(())
    }
}
