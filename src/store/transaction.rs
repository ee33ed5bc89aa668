//! The one writer: take the lock, add files, switch the pointer.

use std::io::ErrorKind;

use super::filesystem::Lock;
use super::writer::{PartitionWriter, write_file};
use super::{Manifest, OutputWriter, Store, Tier, names};
use crate::error::{Error, IoContext, Result};
use crate::merge::Rules;

/// Dropping it without a commit removes what it wrote.
pub struct Transaction<'a> {
    store: &'a Store,
    /// The generation that is current while the lock is held.
    pub base: Manifest,
    committed: bool,
    _lock: Lock,
}

impl Store {
    /// Creates the store with `first` as generation 0. False if there is one already.
    pub fn create(&self, first: &Manifest) -> Result<bool> {
        if self.exists()? || self.has_history()? {
            return self.read(|_| Ok(())).map(|_| false);
        }
        self.create_folder(names::GENERATIONS)?;
        self.create_folder(names::PARTITIONS)?;
        let _lock = self.lock()?;
        if self.exists()? {
            return Ok(false);
        }
        self.remove_uncommitted(None)?;
        self.sync_folder("")?;
        self.switch_to(first)?;
        self.sync_folder(names::DATA).map(|()| true)
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        if !self.exists()? {
            return Err(self.why_no_pointer());
        }
        let lock = self.lock()?;
        let (base, ()) = self.read(|_| Ok(()))?;
        // The last writer may have stopped between switching the pointer and syncing it. Nothing
        // may be removed or built on until that switch is durable.
        self.sync_folder(names::DATA)?;
        self.remove_uncommitted(Some(base.generation))?;
        self.publish(&base, true)?;
        Ok(Transaction { store: self, base, committed: false, _lock: lock })
    }

    fn lock(&self) -> Result<Lock> {
        let path = self.path(names::LOCK);
        match self.files.lock(&path) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                let cause = std::io::Error::other(
                    "another keyroll is writing to this repository; try again when it ends",
                );
                Err(cause).or_cannot("lock", &path)
            }
            other => other.or_cannot("lock", &path),
        }
    }

    pub(super) fn create_folder(&self, name: &str) -> Result<()> {
        let folder = self.path(name);
        self.files.create_folder(&folder).or_cannot("create", &folder)
    }

    pub(super) fn sync_folder(&self, name: &str) -> Result<()> {
        let folder = self.path(name);
        self.files.sync_folder(&folder).or_cannot("sync", &folder)
    }

    /// Makes `manifest` and all it names durable, then points at it. The rename is the commit.
    fn switch_to(&self, manifest: &Manifest) -> Result<()> {
        let (text, checksum) = manifest.encode();
        write_file(self, names::NEXT_POINTER, &names::pointer(manifest.generation, checksum))?;
        self.sync_folder(names::DATA)?;
        write_file(self, &names::manifest(manifest.generation), &text)?;
        self.sync_folder(names::PARTITIONS)?;
        if manifest.rolls.last().is_some_and(|roll| !roll.outputs.is_empty()) {
            self.sync_folder(names::OUTPUTS)?;
        }
        self.sync_folder(names::GENERATIONS)?;
        let pointer = self.path(names::POINTER);
        self.files.rename(&self.path(names::NEXT_POINTER), &pointer).or_cannot("replace", &pointer)
    }
}

impl<'a> Transaction<'a> {
    /// The number that the new generation will have.
    pub fn generation(&self) -> u64 {
        self.base.generation + 1
    }

    pub(super) fn writer(
        &self,
        entity: &str,
        tier: Tier,
        label: &str,
        rules: &'a Rules,
    ) -> PartitionWriter<'a> {
        PartitionWriter::new(
            self.store,
            names::partition(entity, tier, label, self.generation()),
            rules,
        )
    }

    /// A file that is published as `path` once the generation is committed.
    pub fn output(&self, path: String) -> Result<OutputWriter> {
        OutputWriter::new(self.store, path, self.generation())
    }

    /// Makes `next` the current generation, publishes its outputs, and removes what is no longer
    /// kept. An error in `Ok` came after the commit.
    pub fn commit(mut self, mut next: Manifest) -> Result<Option<Error>> {
        next.generation = self.generation();
        self.store.switch_to(&next)?;
        self.committed = true;
        let published =
            self.store.sync_folder(names::DATA).and_then(|()| self.store.publish(&next, false));
        Ok(published.and_then(|()| self.store.remove_unkept(&next)).err())
    }

    /// Ends without a new generation, finishing any clean-up that the last writer left.
    pub fn tidy(self) -> Option<Error> {
        self.store.remove_unkept(&self.base).err()
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // The pointer is read again because a rename that reports failure may still have
        // happened. Whatever cannot be removed now, the next writer removes.
        if !self.committed
            && let Ok((current, ())) = self.store.read(|_| Ok(()))
        {
            let _ = self.store.remove_uncommitted(Some(current.generation));
        }
    }
}
