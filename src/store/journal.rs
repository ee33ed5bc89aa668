//! The journal: a small file for every generation, which outlives its manifest.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::open_file::write_file;
use super::{Action, Manifest, Store, names, sealed, unless_missing};
use crate::error::{Error, IoContext, Result};

#[derive(Serialize, Deserialize)]
pub struct JournalEntry {
    pub generation: u64,
    pub time: Timestamp,
    pub date: Option<Date>,
    pub action: Action,
    pub stored_records: u64,
    /// The control report, if it was a roll.
    pub report: Option<Value>,
}

impl JournalEntry {
    pub(super) fn of(manifest: &Manifest) -> Self {
        let roll = manifest.rolls.last().filter(|_| matches!(manifest.action, Action::Roll));
        Self {
            generation: manifest.generation,
            time: manifest.time,
            date: manifest.date,
            action: manifest.action.clone(),
            stored_records: manifest.entities.values().map(|entity| entity.records()).sum(),
            report: roll.map(|roll| roll.report.clone()),
        }
    }
}

impl Manifest {
    /// The first generation of which anything is known.
    pub fn first_known(&self) -> u64 {
        self.logged_from.unwrap_or(self.oldest)
    }
}

impl Store {
    /// The entry of a generation that `current` knows of. A store without a journal has its manifest.
    pub fn journal_entry(&self, current: &Manifest, generation: u64) -> Result<JournalEntry> {
        if current.logged_from.is_none() {
            return Ok(JournalEntry::of(&self.manifest(current, generation)?));
        }
        let name = names::journal_entry(generation);
        Ok(sealed::decode(&name, &self.needed(&name, |path| self.files.read(path))?)?.0)
    }

    /// The entries with which the journal of an older format's store begins, newest first. They go back as
    /// far as its manifests can be read.
    pub(super) fn first_entries(&self, current: &Manifest) -> Result<Vec<JournalEntry>> {
        let generations = (current.oldest..=current.generation).rev();
        let entries = generations.map(|generation| self.journal_entry(current, generation));
        entries.take_while(|entry| !matches!(entry, Err(Error::Data(_)))).collect()
    }

    pub(super) fn write_journal(&self, entries: &[JournalEntry]) -> Result<()> {
        for entry in entries {
            let name = names::journal_entry(entry.generation);
            self.remove(&name)?;
            write_file(self, &name, &sealed::encode(entry).0)?;
        }
        self.sync_folder(names::JOURNAL)
    }

    /// Removes the entries from generation `first` on.
    pub(super) fn cut_journal(&self, first: u64) -> Result<()> {
        let folder = self.path(names::JOURNAL);
        let files = unless_missing(self.files.list(&folder)).or_cannot("list", &folder)?;
        let generations =
            files.iter().flatten().filter_map(|name| name.strip_suffix(".json")?.parse().ok());
        for generation in generations.filter(|&generation: &u64| generation >= first) {
            self.remove(&names::journal_entry(generation))?;
        }
        self.sync_if_there(names::JOURNAL)
    }

    /// Replaces each entry that `redact` changes.
    pub(super) fn redact_journal(&self, current: &Manifest, redact: &Redact) -> Result<()> {
        for generation in current.first_known()..=current.generation {
            let Some(entry) = redacted(&self.journal_entry(current, generation)?, redact) else {
                continue;
            };
            let draft = names::draft(current.generation);
            write_file(self, &draft, &sealed::encode(&entry).0)?;
            let path = self.path(&names::journal_entry(generation));
            self.files.rename(&self.path(&draft), &path).or_cannot("replace", &path)?;
        }
        self.sync_folder(names::JOURNAL)
    }
}

/// Takes erased keys out of the texts that users have typed into a stored object.
pub type Redact<'a> = dyn Fn(&mut Value) + 'a;

/// `object` after `redact`, if that changes it.
pub fn redacted<T: Serialize + for<'de> Deserialize<'de>>(
    object: &T,
    redact: &Redact,
) -> Option<T> {
    let before = serde_json::to_value(object).expect("stored objects have only text keys");
    let mut after = before.clone();
    redact(&mut after);
    (after != before).then(|| T::deserialize(after).expect("only texts have changed"))
}
