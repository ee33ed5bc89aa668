//! A repository's `data/` folder: generations of files that never change, and one pointer.
//!
//! A [`Manifest`] lists a generation's partitions. Readers follow the pointer to it and take no
//! lock. The one writer holds a [`Transaction`], adds files, and switches the pointer last. Every
//! call to the disk goes through [`FileSystem`]. `docs/storage.md` describes the files.

mod action;
mod call_off;
mod cleanup;
mod copies;
mod entry;
mod erasures;
mod filesystem;
mod gate;
mod journal;
mod key_hashes;
mod manifest;
mod names;
mod new_files;
mod open_file;
mod output_writer;
mod outputs;
mod plans;
mod recipe;
mod sealed;
#[cfg(test)]
pub mod simulated;
mod splice;
mod tier_writer;
mod transaction;
mod writer;

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use action::{Action, Balance, UndoneRoll};
pub use entry::OutputEntry;
pub use erasures::{ErasedList, Erasures};
pub use filesystem::{Disk, FileSystem};
pub use journal::{JournalEntry, redacted};
pub use manifest::{
    LoadEntry, Manifest, PartitionEntry, Revision, RollEntry, SourceEntry, StoredDefinition,
    StoredEntity, with_tiers,
};
pub use names::published;
pub use new_files::NewFiles;
pub use output_writer::OutputWriter;
pub use plans::{is_plan_file, new_plan_id, plan_base};
pub use recipe::{AmendmentEntry, FileEntry, KeptRecords, Recipe, Sifted};
pub use splice::{Edit, Splicer, Target};
pub use tier_writer::{TierWriter, check_labels, label_of};
pub use transaction::Transaction;

use crate::error::{DataError, Error, IoContext, Result, counted, grouped};
use crate::merge::{Partition, PartitionFiles, Rules, Tier};
use crate::record::Scratch;

/// How often a reader starts again because rolls keep overtaking it.
const READ_ATTEMPTS: usize = 100;

pub struct Store {
    /// The repository's folder. Stored paths are relative to it.
    root: PathBuf,
    files: Arc<dyn FileSystem>,
    gate: gate::Gate,
}

impl Store {
    pub fn new(root: &Path, files: Arc<dyn FileSystem>, interrupted: Arc<AtomicBool>) -> Self {
        Self {
            root: root.to_owned(),
            files,
            gate: gate::Gate { phase: Default::default(), interrupted },
        }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// The folder that only keyroll may write in.
    pub fn folder(&self) -> PathBuf {
        self.path(names::DATA)
    }

    /// The folder in which outputs are published.
    pub fn published_folder(&self) -> PathBuf {
        self.path(names::PUBLISHED)
    }

    pub fn progress_path(&self) -> PathBuf {
        self.path(names::PROGRESS)
    }

    pub fn scratch(&self) -> Scratch {
        Scratch(self.folder())
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.pointer()?.is_some())
    }

    fn pointer(&self) -> Result<Option<Vec<u8>>> {
        self.read_if_there(names::POINTER)
    }

    fn read_if_there(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(name);
        unless_missing(self.files.read(&path)).or_cannot("read", &path)
    }

    /// The current generation's manifest.
    pub fn current(&self) -> Result<Manifest> {
        self.read(|_| Ok(())).map(|(manifest, ())| manifest)
    }

    /// The current generation's manifest, with whatever `open` opens of its files.
    ///
    /// Clean-up may remove a file before it is opened, but only once a newer generation is
    /// current, so the reader then starts again. A file that is open stays readable.
    pub fn read<T>(&self, open: impl Fn(&Manifest) -> Result<T>) -> Result<(Manifest, T)> {
        let mut attempts = 1..READ_ATTEMPTS;
        loop {
            let pointer = self.pointer()?;
            let result = self
                .follow(pointer.as_deref())
                .and_then(|manifest| Ok((open(&manifest)?, manifest)));
            if result.is_ok() || attempts.next().is_none() || self.pointer()? == pointer {
                return result.map(|(opened, manifest)| (manifest, opened));
            }
        }
    }

    fn follow(&self, pointer: Option<&[u8]>) -> Result<Manifest> {
        let Some(pointer) = pointer else { return Err(self.why_no_pointer()) };
        let bad_pointer = || self.bad_pointer("it does not name a manifest and its checksum");
        let generation = names::pointed_generation(pointer).ok_or_else(bad_pointer)?;
        let (manifest, checksum) = self.sealed_manifest(&names::manifest(generation))?;
        if pointer == names::pointer(generation, checksum).as_bytes() {
            Ok(manifest)
        } else {
            Err(bad_pointer())
        }
    }

    /// A pointer from a backup would be out of date, so the help gives the line to write instead.
    fn bad_pointer(&self, how: &str) -> Error {
        let generations =
            self.listing().unwrap_or_default().into_iter().map(|(_, generation)| generation);
        let intact = |generation| {
            let (manifest, checksum) = self.sealed_manifest(&names::manifest(generation)).ok()?;
            (!manifest.is_abridged).then(|| names::pointer(generation, checksum))
        };
        let newest = generations.collect::<BTreeSet<_>>().into_iter().rev().find_map(intact);
        let repair = newest.map(|line| format!(", or go on from the newest intact generation by making this the file's one line: {}", line.trim_end()));
        let help = format!("restore all of data/ from one backup{}", repair.unwrap_or_default());
        DataError::new(names::POINTER, format!("the pointer cannot be used: {how}"))
            .help(help)
            .into()
    }

    fn why_no_pointer(&self) -> Error {
        match self.has_history() {
            Ok(true) => self.bad_pointer("it is missing"),
            Ok(false) => Error::refused(
                format!("there is no store in {}", self.root.display()),
                "create one with `keyroll init`, or name another repository with -C".to_owned(),
            ),
            Err(error) => error,
        }
    }

    /// Whether anything was ever committed after `init`.
    fn has_history(&self) -> Result<bool> {
        Ok(self.listing()?.iter().any(|(_, generation)| *generation > 0))
    }

    /// Every file that keyroll made for some generation, with that generation.
    fn listing(&self) -> Result<Vec<(String, u64)>> {
        let mut found = Vec::new();
        for folder in names::FOLDERS {
            let path = self.path(folder);
            let names = unless_missing(self.files.list(&path))
                .or_cannot("list", &path)?
                .unwrap_or_default();
            let paths = names.into_iter().map(|name| format!("{folder}/{name}"));
            found.extend(paths.filter_map(|path| {
                names::generation_of(&path).map(|generation| (path, generation))
            }));
        }
        Ok(found)
    }

    /// The manifest of a generation that `current` keeps.
    pub fn manifest(&self, current: &Manifest, generation: u64) -> Result<Manifest> {
        Ok(self.sealed_manifest(&current.name_of_kept(generation))?.0)
    }

    fn sealed_manifest(&self, name: &str) -> Result<(Manifest, u64)> {
        sealed::decode(name, &self.needed(name, |path| self.files.read(path))?)
    }

    pub fn open_partitions<'a, 'e>(
        &self,
        entries: impl Iterator<Item = (Tier, &'e PartitionEntry)>,
        rules: &'a Rules,
    ) -> Result<Vec<(Tier, Partition<'a>)>> {
        let entries: Vec<_> = entries.collect();
        let mut opened = Vec::new();
        for chain in entries.chunk_by(|a, b| (a.0, &a.1.split) == (b.0, &b.1.split)) {
            for &(tier, entry) in chain {
                opened.push((tier, self.open_partition(entry, rules)?.one_of(chain.len())));
            }
        }
        if rules.split.is_some() && !rules.kind.has_versions() {
            // Labels order as text does, and not as their values do.
            let mut starts = BTreeMap::new();
            for (_, partition) in &opened {
                starts.insert(partition.label().to_owned(), partition.start()?.to_vec());
            }
            opened.sort_by_key(|(_, partition)| rules.split_value(&starts[partition.label()]));
        }
        Ok(opened)
    }

    pub fn open_partition<'a>(
        &self,
        entry: &PartitionEntry,
        rules: &'a Rules,
    ) -> Result<Partition<'a>> {
        let map = |name| self.needed(name, |path| self.files.map(path));
        let files = PartitionFiles {
            data: map(&entry.path)?,
            index: map(&entry.checksums)?,
            label: entry.split.clone(),
            data_name: entry.path.clone(),
            index_name: entry.checksums.clone(),
            records: entry.records,
            block_records: entry.block_records.get(),
            seal: entry.seal.0,
        };
        Partition::new(files, rules)
    }

    /// Refuses to start on `bytes` of new files that plainly cannot fit.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        let folder = self.path(names::PARTITIONS);
        let free = self.files.free_bytes(&folder).or_cannot("measure", &folder)?;
        if bytes <= free {
            return Ok(());
        }
        let problem =
            format!("about {} are needed, and {} are free", counted(bytes, "byte"), grouped(free));
        Err(Error::system(
            format!("there is no room in {}", folder.display()),
            io::Error::other(problem),
        ))
    }

    /// Opens a file that a generation lists, so that its absence is damage.
    fn needed<T>(&self, name: &str, open: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.path(name);
        let missing = || {
            DataError::new(name, "the file is missing").help("restore it from a backup".to_owned())
        };
        Ok(unless_missing(open(&path)).or_cannot("read", &path)?.ok_or_else(missing)?)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
