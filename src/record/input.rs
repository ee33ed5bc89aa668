//! A user's file, or standard input, read once from start to end.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crc_fast::{CrcAlgorithm, Digest};
use serde::{Deserialize, Serialize};

use crate::error::{DataError, Error, Result};

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn check_one_standard_input(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    if paths.into_iter().filter(|path| is_standard_input(path.as_ref())).count() > 1 {
        return Err(Error::refused("standard input can stand for only one file", None));
    }
    Ok(())
}

/// Tells one file's contents from another's: `crc64nvme:CHECKSUM:LENGTH`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ContentHash(pub String);

pub struct InputFile {
    name: String,
    file: File,
    /// How a regular file stood when it was opened. A pipe has nothing to compare with.
    opened: Option<Opened>,
    read_len: u64,
    ended: bool,
    digest: Option<Digest>,
}

struct Opened {
    metadata: Metadata,
    /// Not zero for standard input that another program has already read from.
    start: u64,
}

impl InputFile {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if is_standard_input(path) {
            ("standard input".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (path.display().to_string(), File::open(path))
        };
        let opened = file.and_then(|mut file| {
            let metadata = file.metadata()?;
            if metadata.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let start = metadata.is_file().then(|| file.stream_position()).transpose()?;
            Ok((file, start.map(|start| Opened { metadata, start })))
        });
        match opened {
            Ok((file, opened)) => {
                Ok(Self { name, file, opened, read_len: 0, ended: false, digest: None })
            }
            Err(cause) => Err(match cause.kind() {
                io::ErrorKind::NotFound
                | io::ErrorKind::IsADirectory
                | io::ErrorKind::NotADirectory => {
                    Error::refused(format!("cannot read {name}: {cause}"), None)
                }
                _ => Error::system(format!("cannot read {name}"), cause),
            }),
        }
    }

    /// Hashes the bytes as they are read, so that the hash is of exactly what was used.
    pub fn hashed(self) -> Self {
        Self { digest: Some(Digest::new(CrcAlgorithm::Crc64Nvme)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's length, unless it is a pipe.
    pub fn len(&self) -> Option<u64> {
        self.opened.as_ref().map(|opened| opened.metadata.len().saturating_sub(opened.start))
    }

    pub fn read_len(&self) -> u64 {
        self.read_len
    }

    /// Up to `len` bytes from the start of a regular file, for a diagnosis.
    pub fn sample(&self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        let read = self
            .opened
            .as_ref()
            .and_then(|opened| self.file.read_at(&mut bytes, opened.start).ok());
        bytes.truncate(read.unwrap_or(0));
        bytes
    }

    /// Fills `buffer`, and returns less than its length only at the end of the file.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && !self.ended {
            match self.file.read(&mut buffer[filled..]) {
                Ok(0) => self.ended = true,
                Ok(len) => filled += len,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.failed(cause)),
            }
        }
        self.read_len += filled as u64;
        if let Some(digest) = &mut self.digest {
            digest.update(&buffer[..filled]);
        }
        if self.ended || self.len().is_some_and(|len| self.read_len > len) {
            self.check_unchanged()?;
        }
        Ok(filled)
    }

    /// Reads whatever is left, and returns the hash of the whole file.
    pub fn finish_hash(&mut self) -> Result<ContentHash> {
        let mut buffer = vec![0; 1 << 16];
        while !self.ended {
            self.fill(&mut buffer)?;
        }
        let checksum = self.digest.as_ref().expect("the file is hashed").finalize();
        Ok(ContentHash(format!("crc64nvme:{checksum:016x}:{}", self.read_len)))
    }

    fn check_unchanged(&self) -> Result<()> {
        let Some(Opened { metadata: before, .. }) = &self.opened else { return Ok(()) };
        let now = self.file.metadata().map_err(|cause| self.failed(cause))?;
        let state = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        if state(before) == state(&now) && self.len() == Some(self.read_len) {
            return Ok(());
        }
        let help =
            "wait until whatever writes the file has finished, then run this again".to_owned();
        Err(DataError::new(&self.name, "the file changed while it was being read")
            .help(help)
            .into())
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::system(format!("cannot read {}", self.name), cause)
    }
}
