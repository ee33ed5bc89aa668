//! A new file of the store, while it is written.

use std::path::Path;
use std::sync::Arc;

use super::Store;
use super::filesystem::NewFile;
use crate::error::{IoContext, Result};
use crate::parallel::lock;
use crate::record::{Deferred, Sink, nothing_deferred};

pub(super) struct OpenFile {
    path: Arc<Path>,
    file: Box<dyn NewFile>,
}

impl OpenFile {
    pub fn create(store: &Store, name: &str) -> Result<Self> {
        let path = store.path(name);
        let _not_called_off = lock(&store.gate.phase);
        Ok(Self { file: store.files.create(&path).or_cannot("create", &path)?, path: path.into() })
    }

    pub fn sync(&mut self) -> Result<()> {
        self.file.sync().or_cannot("sync", &self.path)
    }
}

impl Sink for OpenFile {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        let Some(blocks) = self.file.append(bytes).or_cannot("write", &self.path)? else {
            return Ok(nothing_deferred());
        };
        let path = Arc::clone(&self.path);
        Ok(Box::new(move |bytes| blocks.write(bytes).or_cannot("write", &path)))
    }
}

/// Writes and syncs a small file.
pub(super) fn write_file(store: &Store, name: &str, text: &str) -> Result<()> {
    let mut file = OpenFile::create(store, name)?;
    file.write(text.as_bytes())?;
    file.sync()
}
