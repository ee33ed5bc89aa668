//! What a manifest keeps of how a roll was asked for, so that the roll can be done again.

use serde::{Deserialize, Serialize};

use super::entry::OutputEntry;
use crate::record::ContentHash;

/// With a roll's parameters, `into` and `again`, this is all that decided its result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub files: Vec<FileEntry>,
    /// The views that were named.
    pub views: Vec<String>,
    pub sort_feeds: bool,
    pub allow_deletes: bool,
    /// The hash of what each source exit delivered.
    pub delivered: Vec<ContentHash>,
}

/// One of the user's files that a roll read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileEntry {
    /// Its entity or `[file]`.
    pub name: String,
    /// The file, as it was named.
    pub shown: String,
    /// It was named by `--feed`, and not by the definition.
    pub is_given: bool,
    /// False for a file that was only searched, at the path that the definition gives.
    pub identifies_roll: bool,
    /// Where it was: relative to the repository, if it lay inside. A pipe has no path.
    pub path: Option<String>,
    /// The hash of its bytes, once they have been read. No change of a copybook changes it.
    pub hash: Option<ContentHash>,
    /// The flags that say whether it is CSV or JSON Lines, and how that was read.
    pub flags: Vec<String>,
    /// A fingerprint of the layout of its records, unless it is CSV or JSON Lines.
    pub layout: Option<String>,
    /// Its compressed copy in the store.
    pub copy: Option<OutputEntry>,
    /// Present if the copy is not the file, but its records without those of erased keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sifted: Option<Sifted>,
}

/// A copy that holds a file's records as they left its intake.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sifted {
    pub hash: ContentHash,
    /// A fingerprint of the records' layout.
    pub layout: String,
    /// Whether the intake set records aside.
    pub has_rejects: bool,
    /// Whether the file was CSV or JSON Lines.
    pub is_from_text: bool,
}

/// An amendment, with all that a replay needs to make it again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AmendmentEntry {
    pub entity: String,
    pub reason: String,
    /// The hash by which a repeat is known.
    pub hash: ContentHash,
    /// How many rolls its date had had.
    pub after_rolls: usize,
    /// A fingerprint of the entity's layout.
    pub layout: String,
    /// Whether the records to remove were CSV or JSON Lines.
    pub is_from_text: bool,
    /// The records that it removed, and those that it added. An erasure drops any that it cannot read.
    pub records: Option<[KeptRecords; 2]>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptRecords {
    pub copy: OutputEntry,
    pub hash: ContentHash,
}

impl FileEntry {
    /// Whether reading `other` in its place would change nothing.
    pub fn is_read_like(&self, other: &Self) -> bool {
        self.is_same(other) && self.layout == other.layout
    }

    /// The hash of the bytes that reading it again must give.
    pub fn hash_to_read(&self) -> Option<&ContentHash> {
        self.sifted.as_ref().map(|sifted| &sifted.hash).or(self.hash.as_ref())
    }

    /// Takes the place of `same`, unless it has a copy. The result is true if that is a new one.
    pub fn follow(&mut self, same: &Self) -> bool {
        let has_moved = self.copy.is_none() && (self.path.is_none() || self.path != same.path);
        if has_moved {
            self.shown.clone_from(&same.shown);
            self.path.clone_from(&same.path);
            self.copy.clone_from(&same.copy);
            self.sifted.clone_from(&same.sifted);
        }
        has_moved
    }

    /// Whether both have the same bytes, and were read in the same way for the same purpose.
    pub fn is_same(&self, other: &Self) -> bool {
        self.hash.is_some()
            && (&self.name, &self.hash, &self.flags) == (&other.name, &other.hash, &other.flags)
    }
}
