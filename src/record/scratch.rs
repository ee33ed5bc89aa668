//! Nameless temporary files, for what is too large to hold in memory. The system removes them
//! however the process ends.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::Mapping;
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
        Ok(ScratchFile { file, folder: self.0.clone(), len: 0 })
    }
}

pub struct ScratchFile {
    file: File,
    folder: PathBuf,
    len: u64,
}

impl ScratchFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.file.write_all(bytes).or_cannot("write a scratch file in", &self.folder)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file.read_exact_at(buffer, offset).or_cannot("read a scratch file in", &self.folder)
    }

    /// The file, to be read from its start.
    pub fn into_file(mut self) -> Result<File> {
        self.file.rewind().map(|()| self.file).or_cannot("read a scratch file in", &self.folder)
    }

    pub fn into_mapping(self) -> Result<Mapping> {
        Mapping::new(&self.file).or_cannot("map a scratch file in", &self.folder)
    }
}
