//! Removes files that keyroll made and no kept generation needs. The caller holds the lock.

use std::collections::HashSet;

use super::{Erasures, Manifest, Store, names, unless_missing};
use crate::error::{IoContext, Result};

impl Store {
    /// Removes what a writer left of the generations after `current`.
    ///
    /// A manifest is written only while the next pointer or a replay's marker is on disk, and removed
    /// before them. A later manifest without either was therefore committed: the pointer is out of
    /// date, and nothing may go.
    pub(super) fn remove_uncommitted(&self, current: Option<u64>) -> Result<()> {
        let next = current.map_or(0, |current| current + 1);
        let marker = names::replay(next);
        let mut later = self.listing()?;
        let is_replay = later.iter().any(|(path, _)| *path == marker);
        later.retain(|(path, generation)| *generation >= next && *path != marker);
        let pending = self.read_if_there(names::NEXT_POINTER)?.is_some();
        let has_manifest = later.iter().any(|(path, _)| *path == names::manifest(next));
        let has_more = later.iter().any(|(_, generation)| *generation > next);
        if !is_replay && (has_manifest && !pending || has_more) {
            return Err(self.bad_pointer("it is out of date: later generations were committed"));
        }
        later.iter().try_for_each(|(path, _)| self.remove(path))?;
        if pending || is_replay {
            self.cut_journal(next)?;
        }
        if pending {
            self.sync_folder(names::GENERATIONS)?;
            self.remove(names::NEXT_POINTER)?;
        }
        if is_replay {
            names::FOLDERS.into_iter().try_for_each(|folder| self.sync_if_there(folder))?;
            self.remove(&marker)?;
        }
        Ok(())
    }

    /// Keeps the manifests and the files of what `current` can restore.
    pub(super) fn remove_unkept(&self, current: &Manifest) -> Result<()> {
        let mut needed = HashSet::new();
        let mut add = |manifest: &Manifest| {
            let copies = manifest.copies(current).map(|copy| &copy.staged);
            needed.extend(manifest.files().chain(copies).cloned());
        };
        add(current);
        for &generation in current.restore_points.values() {
            add(&self.manifest(current, generation)?);
        }
        needed.extend(current.restorable().map(|generation| current.name_of_kept(generation)));
        needed.extend(
            current.erasures.iter().flat_map(Erasures::files).map(|file| file.staged.clone()),
        );
        needed.insert(names::withdrawal(current.generation));
        self.listing()?
            .iter()
            .filter(|(path, _)| !needed.contains(path))
            .try_for_each(|(path, _)| self.remove(path))
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        unless_missing(self.files.remove(&path)).map(drop).or_cannot("remove", &path)
    }
}
