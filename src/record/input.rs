//! A user's file, or standard input, read once. Gzip and zstd are undone on the way.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, ErrorKind, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::Mutex;

use super::Sample;
use super::checksum::Checksum;
use super::compression::Compression;
use crate::error::{DataError, Error, Result};
use crate::parallel::lock;
use crate::parallel::watch::reading;

const SAMPLE_BYTES: u64 = 128 << 10;

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn check_one_standard_input(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    if paths.into_iter().filter(|path| is_standard_input(path.as_ref())).count() > 1 {
        return Err(Error::refused("standard input can stand for only one file", None));
    }
    Ok(())
}

pub struct InputFile {
    name: String,
    /// Its first bytes, which are read ahead and delivered from here.
    sample: Sample,
    rest: Box<dyn Read + Send>,
    /// The file itself, if its bytes can be read in any order.
    regular: Option<Arc<Watched>>,
    read_len: u64,
    ended: bool,
    compression: Option<Compression>,
    checksum: Option<ReadChecksum>,
}

/// The checksum of the bytes that have been read from a file in order, after any compression is undone.
#[derive(Clone, Default)]
pub struct ReadChecksum(Arc<Mutex<Checksum>>);

impl ReadChecksum {
    /// A file that was read in any order is nothing but its `records`, so their checksum is its own.
    pub fn or(&self, records: Checksum) -> Checksum {
        Some(*lock(&self.0)).filter(|read| read.len > 0).unwrap_or(records)
    }
}

/// A regular file, which fails to read if it is changed meanwhile.
struct Watched {
    file: File,
    opened: Metadata,
    /// It is not zero for standard input that another program has already read from.
    start: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("the file changed while it was being read")]
struct Changed;

/// What a reader that makes text of another format says when it cannot.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

impl Watched {
    fn len(&self) -> u64 {
        self.opened.len().saturating_sub(self.start)
    }

    fn check_unchanged(&self) -> io::Result<()> {
        let state = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        if state(&self.file.metadata()?) != state(&self.opened) {
            return Err(io::Error::other(Changed));
        }
        Ok(())
    }
}

/// Reads a watched file from start to end.
struct InOrder {
    watched: Arc<Watched>,
    read_len: u64,
}

impl Read for InOrder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (&self.watched.file).read(buffer)?;
        self.read_len += len as u64;
        if len == 0 || self.read_len > self.watched.len() {
            self.watched.check_unchanged()?;
        }
        Ok(len)
    }
}

/// A regular file that any thread may read at any place.
pub struct RandomAccess {
    name: String,
    watched: Arc<Watched>,
}

impl RandomAccess {
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        let Watched { file, start, .. } = &*self.watched;
        reading(&self.name, || file.read_exact_at(buffer, start + offset)).map_err(|cause| {
            let has_shrunk = cause.kind() == ErrorKind::UnexpectedEof;
            failed(&self.name, if has_shrunk { io::Error::other(Changed) } else { cause })
        })
    }

    /// What was read counts only if this passes afterwards.
    pub fn check_unchanged(&self) -> Result<()> {
        self.watched.check_unchanged().map_err(|cause| failed(&self.name, cause))
    }
}

fn take_sample(rest: &mut dyn Read, file_len: Option<u64>) -> io::Result<Sample> {
    let mut bytes = Vec::new();
    let len = rest.take(SAMPLE_BYTES).read_to_end(&mut bytes)? as u64;
    Ok(Sample { bytes, file_len: if len < SAMPLE_BYTES { Some(len) } else { file_len } })
}

impl InputFile {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if is_standard_input(path) {
            ("standard input".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            let name = path.display().to_string();
            let file = reading(&name, || File::open(path));
            (name, file)
        };
        let start = || Self::start(name.clone(), file?, Compression::of_name(path));
        reading(&name, start).map_err(|cause| failed(&name, cause))
    }

    fn start(name: String, mut file: File, named: Option<Compression>) -> io::Result<Self> {
        let opened = file.metadata()?;
        let mut regular = None;
        let mut rest: Box<dyn Read + Send> = if opened.is_file() {
            let start = file.stream_position()?;
            let watched = regular.insert(Arc::new(Watched { file, opened, start }));
            Box::new(InOrder { watched: Arc::clone(watched), read_len: 0 })
        } else {
            Box::new(file)
        };
        let mut sample = take_sample(&mut rest, regular.as_ref().map(|watched| watched.len()))?;
        let compression = Compression::of_file(&sample.bytes, named);
        if let Some(compression) = compression {
            rest = compression.undo(Cursor::new(sample.bytes).chain(rest))?;
            sample = take_sample(&mut rest, None)?;
        }
        // Some special files report a length that is not that of their contents.
        regular = regular
            .filter(|watched| compression.is_none() && sample.file_len == Some(watched.len()));
        Ok(Self {
            name,
            ended: sample.is_whole(),
            sample,
            rest,
            regular,
            compression,
            read_len: 0,
            checksum: None,
        })
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let sample = Sample { file_len: Some(bytes.len() as u64), bytes };
        Self {
            name: "the sample".to_owned(),
            sample,
            rest: Box::new(io::empty()),
            regular: None,
            read_len: 0,
            ended: true,
            compression: None,
            checksum: None,
        }
    }

    /// A file of `len` bytes that keyroll has kept.
    pub fn from_copy(
        name: String,
        mut rest: Box<dyn Read + Send>,
        len: Option<u64>,
    ) -> Result<Self> {
        let sample = take_sample(&mut rest, len).map_err(|cause| failed(&name, cause))?;
        Ok(Self {
            name,
            ended: sample.is_whole(),
            sample,
            rest,
            regular: None,
            compression: None,
            read_len: 0,
            checksum: None,
        })
    }

    /// Starts a checksum, before anything is read.
    pub fn keep_checksum(&mut self) -> ReadChecksum {
        self.checksum.get_or_insert_default().clone()
    }

    /// Reads all that is left, and returns the checksum of the whole file.
    pub fn read_for_checksum(&mut self) -> Result<Checksum> {
        let checksum = self.keep_checksum();
        let mut buffer = vec![0; SAMPLE_BYTES as usize];
        while self.fill(&mut buffer)? > 0 {}
        Ok(checksum.or(Checksum::default()))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn rename(&mut self, name: String) {
        self.name = name;
    }

    /// The length of its contents, unless it is a long pipe or a long compressed file.
    pub fn len(&self) -> Option<u64> {
        self.sample.file_len
    }

    pub fn read_len(&self) -> u64 {
        self.read_len
    }

    /// The name of the compression that is undone, if there is one.
    pub fn compression(&self) -> Option<&'static str> {
        self.compression.map(Compression::name)
    }

    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// `None` for a pipe or a compressed file, which can only be read in order.
    pub fn random_access(&self) -> Option<RandomAccess> {
        Some(RandomAccess { name: self.name.clone(), watched: self.regular.clone()? })
    }

    /// Fills `buffer`, and returns less than its length only at the end of the file.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let sampled = self.sample.bytes.get(self.read_len as usize..).unwrap_or_default();
        let mut filled = sampled.len().min(buffer.len());
        buffer[..filled].copy_from_slice(&sampled[..filled]);
        while filled < buffer.len() && !self.ended {
            match reading(&self.name, || self.rest.read(&mut buffer[filled..])) {
                Ok(0) => self.ended = true,
                Ok(len) => filled += len,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(failed(&self.name, cause)),
            }
        }
        self.read_len += filled as u64;
        if let Some(ReadChecksum(so_far)) = &self.checksum {
            lock(so_far).append(Checksum::of(&buffer[..filled]));
        }
        Ok(filled)
    }
}

fn failed(name: &str, cause: io::Error) -> Error {
    match (cause.kind(), cause.raw_os_error()) {
        (ErrorKind::NotFound | ErrorKind::IsADirectory | ErrorKind::NotADirectory, _) => {
            Error::refused(format!("cannot read {name}: {cause}"), None)
        }
        (_, Some(_)) => Error::system(format!("cannot read {name}"), cause),
        _ if cause.get_ref().is_some_and(|cause| cause.is::<Changed>()) => {
            let help = "wait until whatever writes the file has finished, then run this again";
            DataError::new(name, cause.to_string()).help(help.to_owned()).into()
        }
        _ if cause.get_ref().is_some_and(|cause| cause.is::<Unreadable>()) => {
            DataError::new(name, cause.to_string()).into()
        }
        _ => {
            let help = "transfer the file again, in binary".to_owned();
            DataError::new(name, format!("the gzip or zstd data is damaged or cut off ({cause})"))
                .help(help)
                .into()
        }
    }
}
