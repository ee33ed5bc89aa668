//! Writes and reads the files that hold the hashes of erased keys.

use super::entry::OutputEntry;
use super::{NewFiles, OutputWriter, Store, names};
use crate::error::Result;
use crate::merge::KeyHash;
use crate::record::Sink;

impl NewFiles<'_> {
    /// Writes `hashes` in their order. `name` tells the files of one generation apart.
    pub fn key_hashes(&self, name: &str, mut hashes: Vec<KeyHash>) -> Result<OutputEntry> {
        hashes.sort_unstable();
        let path = names::erased(name, self.generation);
        self.make_folder(names::ERASED)?;
        let mut writer = OutputWriter::new(self.store, path.clone(), path)?;
        writer.write(hashes.as_flattened())?;
        let entry = writer.finish()?;
        self.store.sync_folder(names::ERASED).map(|()| entry)
    }
}

impl Store {
    pub fn key_hashes(&self, entry: &OutputEntry) -> Result<Vec<KeyHash>> {
        Ok(self.open_output(entry)?.as_chunks().0.to_vec())
    }
}
