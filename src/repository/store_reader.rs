//! A store, read by the definitions that its manifests keep.

use std::path::Path;
use std::sync::Arc;

use super::{LogEntry, Repository, Verified};
use crate::definition::Definition;
use crate::error::Result;
use crate::settings::Settings;
use crate::store::Disk;

/// A repository's store alone, for when its `keyroll.toml` or a copybook is wrong or lost.
pub struct StoreReader(Repository);

impl StoreReader {
    /// Opens the store of the repository in `folder`, and reads none of the user's files.
    pub fn open(folder: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        let folder = folder.as_ref();
        let no_entities = Definition::parse(folder, "")?;
        Ok(Self(Repository::of(no_entities, folder, settings, Arc::new(Disk))))
    }

    /// The same as [`Repository::verify`].
    pub fn verify(&self) -> Result<Verified> {
        self.0.verify()
    }

    /// The same as [`Repository::log`].
    pub fn log(&self) -> Result<Vec<LogEntry>> {
        self.0.log()
    }

    /// The same as [`Repository::log_all`].
    pub fn log_all(&self) -> Result<Vec<LogEntry>> {
        self.0.log_all()
    }
}
