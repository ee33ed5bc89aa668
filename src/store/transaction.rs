//! The one writer: take the lock, add files, switch the pointer.

use std::io::ErrorKind;

use super::filesystem::Lock;
use super::gate::Phase;
use super::journal::{JournalEntry, Redact};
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
    /// The restore points as an erasure has rewritten them.
    pub editions: Vec<Manifest>,
    /// What an erasure does to the journal, once it is committed.
    pub redact: Option<&'a Redact<'a>>,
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
        let first = Manifest { time: self.files.now(), logged_from: Some(0), ..first };
        self.switch_to(&[], &[JournalEntry::of(&first)], &first)?;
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
            editions: Vec::new(),
            redact: None,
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
    ///
    /// `earlier` are the manifests of staged generations, or of rewritten restore points.
    fn switch_to(
        &self,
        earlier: &[Manifest],
        entries: &[JournalEntry],
        manifest: &Manifest,
    ) -> Result<()> {
        let (text, checksum) = sealed::encode(manifest);
        let line = names::pointer(manifest.generation, checksum);
        self.create_folder(names::JOURNAL)?;
        write_file(self, names::NEXT_POINTER, &line)?;
        self.sync_folder(names::DATA)?;
        write_file(self, &names::manifest(manifest.generation), &text)?;
        for own in
            earlier.iter().filter(|own| manifest.restorable().any(|kept| kept == own.generation))
        {
            write_file(self, &manifest.name_of_kept(own.generation), &sealed::encode(own).0)?;
        }
        self.write_journal(entries)?;
        self.sync_folder(names::PARTITIONS)?;
        if earlier.iter().chain([manifest]).any(|own| own.copies(manifest).next().is_some()) {
            self.sync_folder(names::FEEDS)?;
        }
        if manifest.withdrawn().is_some() {
            self.create_folder(names::OUTPUTS)?;
            self.sync_folder(names::DATA)?;
            write_file(self, &names::withdrawal(manifest.generation), "")?;
            self.sync_folder(names::OUTPUTS)?;
        } else if manifest.rolls.last().is_some_and(|roll| !roll.outputs.is_empty()) {
            // A backup may have left the folder out while it was empty.
            self.sync_if_there(names::OUTPUTS)?;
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
    fn finish(&self, current: &Manifest, redact: Option<&Redact>) -> Result<()> {
        self.remove_unkept(current)?;
        self.remove_plan_files(|id, _| plan_base(id) < Some(current.generation))?;
        if let Some(redact) = redact {
            self.redact_journal(current, redact)?;
            // What has been erased must not come back with a power failure.
            let mut folders = names::FOLDERS.into_iter().chain([names::PLANS]);
            folders.try_for_each(|folder| self.sync_if_there(folder))?;
        }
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

    fn switch(mut self, mut next: Manifest) -> Result<Option<Error>> {
        let mut entries = match self.base.logged_from {
            Some(_) => Vec::new(),
            None => self.store.first_entries(&self.base)?,
        };
        entries.extend(self.staged.iter().chain([&next]).map(JournalEntry::of));
        next.logged_from =
            self.base.logged_from.or(entries.iter().map(|entry| entry.generation).min());
        self.staged.append(&mut self.editions);

        self.store.enter_commit()?;
        self.store.switch_to(&self.staged, &entries, &next)?;
        self.committed = true;
        let published =
            self.store.sync_folder(names::DATA).and_then(|()| self.store.publish(&next));
        Ok(published.and_then(|()| self.store.finish(&next, self.redact)).err())
    }

    /// Ends without a new generation, finishing any clean-up that the last writer left.
    pub fn tidy(self) -> Option<Error> {
        self.store.finish(&self.base, self.redact).err()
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
