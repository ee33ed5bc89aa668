//! `verify`: reads every file that a kept generation needs, and names all that are damaged.

use std::collections::HashSet;

use super::Repository;
use crate::definition::Entity;
use crate::error::{DataError, Error, Hex, Result};
use crate::merge::CONFIRMATIONS_LABEL;
use crate::merge::Rules;
use crate::store::{Erasures, Manifest, PartitionEntry};

/// What [`Repository::verify`] read, and what it found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verified {
    /// The current generation's number.
    pub generation: u64,
    /// The kept generations whose manifests, or entries in the journal, were read.
    pub manifests: u64,
    /// The files of records that were read.
    pub partitions: u64,
    /// The records in those files.
    pub records: u64,
    /// An error for each damaged file. The store is sound if there is none.
    pub damage: Vec<Error>,
}

impl Verified {
    /// Notes damage. Any other error is still one.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(damage @ Error::Data(_)) => self.damage.push(damage),
            other => return other.map(Some),
        }
        Ok(None)
    }
}

impl Repository {
    /// Checks the checksums, order and counts of every file that a kept generation needs. Damage is
    /// not an error: it is listed in the result.
    pub fn verify(&self) -> Result<Verified> {
        loop {
            let current = self.store.current()?;
            let verified = self.verify_from(&current)?;
            // A roll that overtook it may have cleaned files away.
            if verified.damage.is_empty() || self.store.current()?.generation == current.generation
            {
                return Ok(verified);
            }
        }
    }

    fn verify_from(&self, current: &Manifest) -> Result<Verified> {
        let mut all = Verified { generation: current.generation, ..Verified::default() };
        let mut seen = HashSet::new();
        all.note(self.store.check_unpublished(current))?;
        for file in current.erasures.iter().flat_map(Erasures::files) {
            all.note(self.store.open_output(file))?;
        }
        let is_restorable = |generation| current.restorable().any(|kept| kept == generation);
        for generation in (current.first_known()..=current.generation).rev() {
            // Without a journal, the entry is the manifest, which is read below if it is restorable.
            if current.logged_from.is_some() || !is_restorable(generation) {
                let entry = all.note(self.store.journal_entry(current, generation))?;
                all.manifests += u64::from(
                    entry.is_some() && generation >= current.oldest && !is_restorable(generation),
                );
            }
        }
        for generation in current.restorable().rev() {
            let Some(manifest) = all.note(self.store.manifest(current, generation))? else {
                continue;
            };
            all.manifests += 1;
            for copy in manifest.copies(current).filter(|copy| seen.insert(copy.staged.clone())) {
                all.note(self.store.open_output(copy))?;
            }
            let more = self.verify_files(&manifest, |path| seen.insert(path.clone()))?;
            all.partitions += more.partitions;
            all.records += more.records;
            all.damage.extend(more.damage);
        }
        Ok(all)
    }

    /// Checks a manifest's files by the stored definitions, so today's need not match.
    pub(super) fn verify_files(
        &self,
        manifest: &Manifest,
        mut is_wanted: impl FnMut(&String) -> bool,
    ) -> Result<Verified> {
        let mut verified = Verified::default();
        for (name, stored) in
            manifest.entities.iter().filter(|(_, stored)| stored.all_partitions().next().is_some())
        {
            let Entity { rules, .. } = Entity::stored(name, &stored.definition)?;
            for files in stored
                .tiers
                .values()
                .chain(stored.confirmations.values())
                .flat_map(|tier| tier.chunk_by(|a, b| a.split == b.split))
            {
                let mut last = None;
                for entry in files.iter().filter(|entry| is_wanted(&entry.path)) {
                    last = verified.note(self.verify_partition(entry, &rules, last.as_deref()))?;
                    verified.partitions += 1;
                    if entry.split != CONFIRMATIONS_LABEL {
                        verified.records += entry.records;
                    }
                }
            }
        }
        Ok(verified)
    }

    /// Checks one file, and returns its last record. `before` is the last of the file before it.
    fn verify_partition(
        &self,
        entry: &PartitionEntry,
        rules: &Rules,
        before: Option<&[u8]>,
    ) -> Result<Vec<u8>> {
        self.settings.check_interruption()?;
        let partition = self.store.open_partition(entry, rules)?;
        let [first, last] = partition.verify(&self.pass(self.store.scratch()))?;
        let labels = [first, last].map(|record| Hex(&rules.key.label(record)).to_string());
        let problem = if labels != [&*entry.first_key, &*entry.last_key] {
            "its first and last key are not the manifest's"
        } else if before.is_some_and(|before| rules.key.compare(before, first).is_ge()) {
            "its keys do not follow those of the file before it"
        } else {
            return Ok(last.to_vec());
        };
        Err(DataError::damaged(&entry.path, problem).into())
    }
}
