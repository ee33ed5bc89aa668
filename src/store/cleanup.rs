//! Removes files that keyroll made and no kept generation needs. The caller holds the lock.

use std::collections::HashSet;

use super::{Manifest, Store, names, unless_missing};
use crate::error::{IoContext, Result};

impl Store {
    /// Removes what a writer left of generations after `current`.
    pub(super) fn remove_uncommitted(&self, current: Option<u64>) -> Result<()> {
        self.remove(names::NEXT_POINTER)?;
        let listing = self.listing()?;
        listing
            .iter()
            .filter(|(_, generation)| Some(*generation) > current)
            .try_for_each(|(path, _)| self.remove(path))
    }

    /// Keeps every generation from the oldest restore point to `current`, and nothing else.
    pub(super) fn remove_unkept(&self, current: &Manifest) -> Result<()> {
        let oldest = current.restore_points.values().copied().min().unwrap_or(current.generation);
        let mut needed: HashSet<_> = current.files().cloned().collect();
        for generation in oldest..current.generation {
            needed.extend(self.manifest(generation)?.0.files().cloned());
        }
        needed.extend((oldest..=current.generation).map(names::manifest));
        self.listing()?
            .iter()
            .filter(|(path, _)| !needed.contains(path))
            .try_for_each(|(path, _)| self.remove(path))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        unless_missing(self.files.remove(&path)).map(drop).or_cannot("remove", &path)
    }
}
