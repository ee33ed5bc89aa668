//! The one writer: take the lock, add files, switch the pointer.

use std::io::ErrorKind;

use super::filesystem::Lock;
use super::gate::Phase;
use super::open_file::write_file;
use super::{Action, Manifest, NewFiles, Store, names, plan_base, sealed};
use super::{OutputEntry, Revision};
use crate::error::{Error, IoContext, Result};
use crate::parallel::lock;

/// Dropping it without a commit removes what it wrote.
pub struct Transaction<'a> {
    store: &'a Store,
    /// The generation that is current while the lock is held.
    pub base: Manifest,
    pub files: NewFiles<'a>,
    /// The generations that a replay has made so far, which are committed with the last.
    staged: Vec<Manifest>,
    committed: bool,
    _lock: Lock,
}

impl Store {
    /// Creates the store with `first` as generation 0. False if there is one already.
    pub fn create(&self, first: Manifest) -> Result<bool> {
        if self.exists()? || self.has_history()? {
            // An earlier `init` may have stopped just short of this.
            return self.current().and_then(|_| self.sync_folder(names::DATA)).map(|()| false);
        }
        self.create_folder(names::GENERATIONS)?;
        self.create_folder(names::PARTITIONS)?;
        let _lock = self.lock()?;
        if self.exists()? {
            return Ok(false);
        }
        self.remove_uncommitted(None)?;
        self.sync_folder("")?;
        self.switch_to(&[], &Manifest { time: self.files.now(), ..first })?;
        self.sync_folder(names::DATA).map(|()| true)
    }

    pub fn begin(&self) -> Result<Transaction<'_>> {
        if !self.exists()? {
            return Err(self.why_no_pointer());
        }
        let held = self.lock()?;
        let base = self.current()?;
        // The last writer may have stopped between switching the pointer and syncing it. Nothing
        // may be removed or built on until that switch is durable.
        self.sync_folder(names::DATA)?;
        self.remove_uncommitted(Some(base.generation))?;
        self.check_unpublished(&base)?;
        self.publish(&base)?;
        *lock(&self.gate.phase) = Phase::Writing(base.generation);
        let files = NewFiles { store: self, generation: base.generation + 1, attempt: None };
        Ok(Transaction {
            store: self,
            base,
            files,
            staged: Vec::new(),
            committed: false,
            _lock: held,
        })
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
    fn switch_to(&self, staged: &[Manifest], manifest: &Manifest) -> Result<()> {
        let (text, checksum) = sealed::encode(manifest);
        let line = names::pointer(manifest.generation, checksum);
        write_file(self, names::NEXT_POINTER, &line)?;
        self.sync_folder(names::DATA)?;
        write_file(self, &names::manifest(manifest.generation), &text)?;
        for earlier in staged {
            write_file(self, &names::manifest(earlier.generation), &sealed::encode(earlier).0)?;
        }
        self.sync_folder(names::PARTITIONS)?;
        if staged.iter().chain([manifest]).any(|own| own.copies(manifest).next().is_some()) {
            self.sync_folder(names::FEEDS)?;
        }
        if manifest.withdrawn().is_some() {
            self.create_folder(names::OUTPUTS)?;
            self.sync_folder(names::DATA)?;
            write_file(self, &names::withdrawal(manifest.generation), "")?;
            self.sync_folder(names::OUTPUTS)?;
        } else if manifest.rolls.last().is_some_and(|roll| !roll.outputs.is_empty()) {
            self.sync_folder(names::OUTPUTS)?;
        }
        self.sync_folder(names::GENERATIONS)?;
        let pointer = self.path(names::POINTER);
        let renamed = self.files.rename(&self.path(names::NEXT_POINTER), &pointer);
        // A rename that reports failure may still have happened.
        if renamed.is_err() && self.pointer()? == Some(line.into()) {
            return Ok(());
        }
        renamed.or_cannot("replace", &pointer)
    }

    /// All that follows the commit of `current`. It may be done any number of times.
    fn finish(&self, current: &Manifest) -> Result<()> {
        self.remove_unkept(current)?;
        self.abridge_outdated(current)?;
        self.remove_plan_files(|id, _| plan_base(id) < Some(current.generation))?;
        if current.withdrawn().is_some() {
            self.remove(&names::withdrawal(current.generation))?;
            self.sync_folder(names::OUTPUTS)?;
        }
        Ok(())
    }
}

impl Transaction<'_> {
    /// The number that the new generation will have.
    pub fn generation(&self) -> u64 {
        self.files.generation
    }

    /// Makes `next` a generation that counts only once a later one is committed. Returns it, for the
    /// next to build on.
    pub fn stage(&mut self, action: Action, next: Manifest) -> Result<Manifest> {
        if self.staged.is_empty() {
            self.store.create_folder(names::OUTPUTS)?;
            self.store.sync_folder(names::DATA)?;
            write_file(self.store, &names::replay(self.generation()), "")?;
            self.store.sync_folder(names::OUTPUTS)?;
        }
        let next = self.numbered(action, next);
        if let Some(outdated) = self.staged.last_mut().filter(|_| next.is_later_supplement()) {
            outdated.abridge();
        }
        self.staged.push(next.clone());
        self.files.generation += 1;
        Ok(next)
    }

    fn numbered(&self, action: Action, next: Manifest) -> Manifest {
        Manifest {
            generation: self.generation(),
            time: self.store.files.now(),
            action,
            revision: None,
            ..next
        }
    }

    /// Drops an output, so that it is not published.
    pub fn withhold(&self, output: &OutputEntry) -> Result<()> {
        self.store.remove(&output.staged)
    }

    /// Makes `next` the current generation, publishes its outputs, and removes what is no longer
    /// kept. `Ok(Some(error))` means that the commit stands, but a later step failed.
    pub fn commit(self, action: Action, next: Manifest) -> Result<Option<Error>> {
        let next = self.numbered(action, next);
        self.switch(next)
    }

    /// Commits all the staged generations at once, as [`commit`](Self::commit) does one.
    pub fn commit_staged(mut self, revision: Revision) -> Result<Option<Error>> {
        let last = self.staged.pop().expect("a replay has rolls");
        self.switch(Manifest { revision: Some(revision), ..last })
    }

    fn switch(mut self, next: Manifest) -> Result<Option<Error>> {
        self.store.enter_commit()?;
        self.store.switch_to(&self.staged, &next)?;
        self.committed = true;
        let published =
            self.store.sync_folder(names::DATA).and_then(|()| self.store.publish(&next));
        Ok(published.and_then(|()| self.store.finish(&next)).err())
    }

    /// Ends without a new generation, finishing any clean-up that the last writer left.
    pub fn tidy(self) -> Option<Error> {
        self.store.finish(&self.base).err()
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.committed {
            return;
        }
        // The pointer is read again, in case it was switched after all. Whatever cannot be
        // removed now, the next writer removes.
        if let Ok(current) = self.store.current() {
            let _ = self.store.remove_uncommitted(Some(current.generation));
        }
        *lock(&self.store.gate.phase) = Phase::Idle;
    }
}
