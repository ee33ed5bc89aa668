//! A request for an erasure, and its result.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::definition::{TypedKey, read_keys};
use crate::error::{Error, Result};
use crate::ids::FamilyId;
use crate::merge::Key;
use crate::store::Balance;

/// A request to erase common keys, or to let erased ones in again.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Erase {
    /// One value for each field of the common key, and so on for any further keys.
    pub values: Vec<String>,
    /// A text file with a key on each line, and commas between its fields.
    pub keys: Option<PathBuf>,
    /// The keys' family. The default is the only one, or else the entities that name none.
    pub family: Option<String>,
    /// Let feeds bring the keys again. That restores no record.
    pub lift: bool,
    /// Work out what would be done, and store nothing.
    pub dry_run: bool,
}

impl Erase {
    /// An erasure of the keys that have these `values`.
    pub fn new(values: &[impl AsRef<str>]) -> Self {
        Self {
            values: values.iter().map(|value| value.as_ref().to_owned()).collect(),
            ..Self::default()
        }
    }

    /// Its keys in order, each once.
    pub(super) fn typed_keys(&self, key: &Key) -> Result<Vec<TypedKey>> {
        let typed =
            self.values.chunks(key.common_fields).map(|values| TypedKey::new(values.to_vec(), key));
        let mut keys = typed
            .collect::<Result<Vec<_>, _>>()
            .map_err(|problem| Error::refused(problem, None))?;
        if let Some(path) = &self.keys {
            keys.extend(read_keys(path, &path.display().to_string(), key)?);
        }
        if keys.is_empty() {
            return Err(Error::refused(
                "no key is named",
                "give its value, or a file of keys with --keys".to_owned(),
            ));
        }
        keys.sort_by(|a, b| a.words.cmp(&b.words));
        keys.dedup_by(|a, b| a.words == b.words);
        Ok(keys)
    }
}

/// What an erasure did. As JSON it is what `keyroll erase --json` prints.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// The generation that it committed; `None` for a dry run or a repeat.
    pub generation: Option<u64>,
    /// How many keys it erased, or lifted.
    pub keys: u64,
    /// How many more were so already.
    pub already: u64,
    /// All were so already, and nothing was done now.
    pub repeated: bool,
    /// The counts of each entity of the family.
    pub entities: BTreeMap<String, Balance>,
    /// How many files of records it wrote anew, those of restore points among them.
    pub rewritten_partitions: u64,
    /// How many kept copies of feeds and amendments it wrote anew.
    pub rewritten_copies: u64,
    /// The files whose copies it dropped, because it could not tell their records' keys. A replay needs the
    /// files themselves.
    pub dropped_copies: Vec<String>,
    /// The files under `out/` that may hold one of the keys. It has not touched them.
    pub outputs: Vec<String>,
    /// A failure after the commit.
    #[serde(skip)]
    pub aftermath: Option<Error>,
}

/// The keys of one request.
pub(super) struct Asked<'a> {
    pub family: FamilyId,
    pub key: &'a Key,
    pub keys: Vec<TypedKey>,
}
