//! Nameless temporary files, for what is too large to hold in memory. The system removes them
//! however the process ends.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Deferred, Mapping, Sink};
use crate::error::{IoContext, Result};

/// The folder whose disk holds scratch files.
#[derive(Debug, Clone)]
pub struct Scratch(pub PathBuf);

impl Scratch {
    /// `TMPDIR`, for jobs that have no store to write in.
    pub fn system() -> Self {
        Self(std::env::temp_dir())
    }

    pub fn create(&self) -> Result<ScratchFile> {
        let file = tempfile::tempfile_in(&self.0).or_cannot("create a scratch file in", &self.0)?;
        Ok(ScratchFile { file: Arc::new(file), folder: self.0.as_path().into(), len: 0 })
    }
}

/// A clone shares the file, and is for reading.
#[derive(Clone)]
pub struct ScratchFile {
    file: Arc<File>,
    folder: Arc<Path>,
    len: u64,
}

impl ScratchFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(buffer, offset).or_cannot("read a scratch file in", &self.folder)
    }

    pub fn into_mapping(self) -> Result<Mapping> {
        Mapping::new(&self.file).or_cannot("map a scratch file in", &self.folder)
    }
}

impl Sink for ScratchFile {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        let Self { file, folder, len: offset } = self.clone();
        self.len += bytes.len() as u64;
        Ok(Box::new(move |bytes| {
            file.write_all_at(bytes, offset).or_cannot("write a scratch file in", &folder)
        }))
    }
}
