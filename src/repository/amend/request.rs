//! A request for an amendment, and its result.

use std::path::PathBuf;

use serde::Serialize;

use crate::convert::encode::EncodeOptions;
use crate::error::Error;
use crate::store::Balance;

/// A request to correct stored records. Its files are as `export` writes them: records, or CSV or JSON Lines by
/// their endings. They may be in any order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Amend {
    /// The entity's name.
    pub entity: String,
    /// The records to remove. Each must be stored.
    pub remove: Option<PathBuf>,
    /// The records to add.
    pub add: Option<PathBuf>,
    /// Why, for the log.
    pub reason: String,
    /// Work out what would be done, and store nothing.
    pub dry_run: bool,
    /// How files in CSV or JSON Lines are read.
    pub encode: EncodeOptions,
}

impl Amend {
    /// An amendment that has no files yet.
    pub fn new(entity: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            entity: entity.into(),
            remove: None,
            add: None,
            reason: reason.into(),
            dry_run: false,
            encode: EncodeOptions::default(),
        }
    }
}

/// What an amendment did. As JSON it is what `keyroll amend --json` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Amended {
    /// The entity's name.
    pub entity: String,
    /// The generation that it committed, now or before; `None` for a dry run.
    pub generation: Option<u64>,
    /// The entity's counts.
    pub counts: Balance,
    /// These records had been amended for this reason before, so nothing was done now.
    pub repeated: bool,
    /// What the user should know about how the files were read.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// A failure after the commit.
    #[serde(skip)]
    pub aftermath: Option<Error>,
}
