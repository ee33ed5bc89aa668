//! Views' outputs: written into the store, committed with their generation, and then moved to
//! `out/`. A file that is still in the store is one that has not been published.

use std::io::ErrorKind;
use std::path::Path;

use super::entry::OutputEntry;
use super::open_file::OpenFile;
use super::{Manifest, Store, names, unless_missing};
use crate::error::{DataError, IoContext, Result};
use crate::record::{Mapping, Sink};

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').unwrap_or_default().0
}

impl Store {
    fn unpublished(&self, entry: &OutputEntry) -> Result<Option<Mapping>> {
        let staged = self.path(&entry.staged);
        unless_missing(self.files.map(&staged)).or_cannot("read", &staged)
    }

    /// Opens one of a plan's files or a copy, and checks it.
    pub fn open_output(&self, entry: &OutputEntry) -> Result<Mapping> {
        let bytes = self.needed(&entry.staged, |path| self.files.map(path))?;
        if crc_fast::crc64_nvme(&bytes) == entry.checksum.0 {
            return Ok(bytes);
        }
        Err(DataError::damaged(&entry.staged, "it does not match its checksum").into())
    }

    /// Holds the outputs that are still in the store against their checksums.
    pub fn check_unpublished(&self, manifest: &Manifest) -> Result<()> {
        for entry in manifest.outputs() {
            if self
                .unpublished(entry)?
                .is_some_and(|bytes| crc_fast::crc64_nvme(&bytes) != entry.checksum.0)
            {
                let problem = format!(
                    "this output, which is still to be published as {}, does not match its checksum",
                    entry.path
                );
                let help = "restore it from a backup, or delete it to go on without it".to_owned();
                return Err(DataError::new(&entry.staged, problem).help(help).into());
            }
        }
        Ok(())
    }

    /// The files under `out/`, relative to the repository, for which `is_wanted` holds. It gets each
    /// one's path and bytes. A file that cannot be read is among them.
    pub fn search_published(&self, is_wanted: impl Fn(&str, &[u8]) -> bool) -> Result<Vec<String>> {
        let mut found = Vec::new();
        let mut unseen = vec![names::PUBLISHED.to_owned()];
        while let Some(name) = unseen.pop() {
            self.check_interruption()?;
            let path = self.path(&name);
            if let Ok(inner) = self.files.list(&path) {
                unseen.extend(inner.iter().map(|own| format!("{name}/{own}")));
                continue;
            }
            let bytes = unless_missing(self.files.map(&path));
            if bytes.map_or(true, |bytes| bytes.is_some_and(|bytes| is_wanted(&name, &bytes))) {
                found.push(name);
            }
        }
        found.sort();
        Ok(found)
    }

    /// Whether `manifest` is that of a rollback or a replay which has not finished.
    pub fn is_withdrawing(&self, manifest: &Manifest) -> Result<bool> {
        Ok(self.read_if_there(&names::withdrawal(manifest.generation))?.is_some())
    }

    /// Brings `out/` into line with `manifest`, as far as an earlier writer has not.
    pub(super) fn publish(&self, manifest: &Manifest) -> Result<()> {
        if let Some(mut withdrawn) = manifest.withdrawn()
            && self.is_withdrawing(manifest)?
        {
            // A supplement's folder lies within its date's, and so must go first.
            withdrawn.sort_by_key(|path| std::cmp::Reverse(folder_of(path)));
            withdrawn
                .chunk_by(|a, b| folder_of(a) == folder_of(b))
                .try_for_each(|paths| self.withdraw(paths))?;
        }
        let outputs: Vec<_> = manifest.outputs().collect();
        for outputs in outputs.chunk_by(|a, b| folder_of(&a.path) == folder_of(&b.path)) {
            let folder = folder_of(&outputs[0].path);
            let mut is_ready = false;
            for entry in outputs {
                let Some(bytes) = self.unpublished(entry)? else { continue };
                if !std::mem::replace(&mut is_ready, true) {
                    // The folder must be durable before the only copy of a file is in it.
                    self.create_folder(folder)?;
                    Path::new(folder)
                        .ancestors()
                        .skip(1)
                        .try_for_each(|parent| self.sync_folder(&parent.to_string_lossy()))?;
                }
                let path = self.path(&entry.path);
                match self.files.rename(&self.path(&entry.staged), &path) {
                    Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                        self.publish_copy(entry, folder, &bytes)?
                    }
                    moved => moved.or_cannot("publish", &path)?,
                }
            }
            // Even if nothing moved now: an earlier writer may have stopped just short of this.
            self.sync_if_there(folder)?;
            self.sync_if_there(names::OUTPUTS)?;
        }
        Ok(())
    }

    /// Removes one roll's outputs, and their folder unless it holds anything else.
    fn withdraw(&self, paths: &[&String]) -> Result<()> {
        let Some(folder) = paths.first().map(|path| folder_of(path)) else { return Ok(()) };
        paths.iter().try_for_each(|path| self.remove(path))?;
        self.sync_if_there(folder)?;
        for folder in Path::new(folder)
            .ancestors()
            .take_while(|folder| *folder != Path::new(names::PUBLISHED))
        {
            let path = self.root.join(folder);
            match self.files.remove_folder(&path) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => break,
                other => unless_missing(other).or_cannot("remove", &path)?,
            };
            self.sync_if_there(folder_of(&folder.to_string_lossy()))?;
        }
        Ok(())
    }

    /// What is in `out/` belongs to its users, who may have taken it away.
    pub(super) fn sync_if_there(&self, folder: &str) -> Result<()> {
        let path = self.path(folder);
        unless_missing(self.files.sync_folder(&path)).map(drop).or_cannot("sync", &path)
    }

    /// Publishes a file in an `out/` that lies on another disk.
    fn publish_copy(&self, entry: &OutputEntry, folder: &str, bytes: &[u8]) -> Result<()> {
        let partial = format!("{folder}/{}", names::PARTIAL_OUTPUT);
        let path = self.path(&entry.path);
        self.remove(&partial)?;
        let mut file = OpenFile::create(self, &partial)?;
        file.write(bytes).and_then(|()| file.sync())?;
        self.files.rename(&self.path(&partial), &path).or_cannot("publish", &path)?;
        self.sync_folder(folder)?;
        self.remove(&entry.staged)
    }
}
