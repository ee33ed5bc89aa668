//! Views' outputs: written into the store, committed with their generation, and then moved to
//! `out/`. A file that is still in the store is one that has not been published.

use std::io::ErrorKind;
use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};

use super::manifest::{Checksum, OutputEntry};
use super::writer::OpenFile;
use super::{Manifest, Store, names, unless_missing};
use crate::error::{DataError, IoContext, Result};
use crate::record::Sink;

pub struct OutputWriter {
    file: OpenFile,
    digest: Digest,
    staged: String,
    path: String,
}

impl OutputWriter {
    /// For the file that will be published as `path`.
    pub(super) fn new(store: &Store, path: String, generation: u64) -> Result<Self> {
        store.create_folder(names::OUTPUTS)?;
        let staged = names::output(path.rsplit('/').next().unwrap_or(&path), generation);
        let (file, digest) =
            (OpenFile::create(store, &staged)?, Digest::new(CrcAlgorithm::Crc64Nvme));
        Ok(Self { file, digest, staged, path })
    }

    pub fn finish(self) -> Result<OutputEntry> {
        let Self { file, digest, staged, path } = self;
        file.sync()?;
        Ok(OutputEntry {
            path,
            staged,
            bytes: digest.get_amount(),
            checksum: Checksum(digest.finalize()),
        })
    }
}

impl Sink for OutputWriter {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.digest.update(bytes);
        self.file.append(bytes)
    }
}

impl Store {
    /// Moves the outputs of `manifest` that are still in the store to their places. With `check`,
    /// they may have lain there for a while, and are held against their checksums first.
    pub(super) fn publish(&self, manifest: &Manifest, check: bool) -> Result<()> {
        let mut folders = Vec::new();
        for entry in manifest.outputs() {
            let staged = self.path(&entry.staged);
            let Some(bytes) = unless_missing(self.files.map(&staged)).or_cannot("read", &staged)?
            else {
                continue;
            };
            if check && crc_fast::crc64_nvme(&bytes) != entry.checksum.0 {
                let problem = format!(
                    "this output, which is still to be published as {}, does not match its checksum",
                    entry.path
                );
                let help = "restore it from a backup, or delete it to go on without it".to_owned();
                return Err(DataError::new(&entry.staged, problem).help(help).into());
            }
            let (folder, _) = entry.path.rsplit_once('/').unwrap_or_default();
            if !folders.contains(&folder) {
                // The folder must be durable before the only copy of a file is in it.
                self.create_folder(folder)?;
                Path::new(folder)
                    .ancestors()
                    .skip(1)
                    .try_for_each(|parent| self.sync_folder(&parent.to_string_lossy()))?;
                folders.push(folder);
            }
            let path = self.path(&entry.path);
            match self.files.rename(&staged, &path) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    self.publish_copy(entry, folder, &bytes)?
                }
                moved => moved.or_cannot("publish", &path)?,
            }
        }
        folders.into_iter().try_for_each(|folder| self.sync_folder(folder))
    }

    /// For an `out/` that lies on another disk.
    fn publish_copy(&self, entry: &OutputEntry, folder: &str, bytes: &[u8]) -> Result<()> {
        let (partial, path) =
            (format!("{folder}/{}", names::PARTIAL_OUTPUT), self.path(&entry.path));
        self.remove(&partial)?;
        let mut file = OpenFile::create(self, &partial)?;
        file.append(bytes).and_then(|()| file.sync())?;
        self.files.rename(&self.path(&partial), &path).or_cannot("publish", &path)?;
        self.sync_folder(folder)?;
        self.remove(&entry.staged)
    }
}
