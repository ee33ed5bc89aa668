//! Where a result goes: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::compression::{Compression, Compressor};
use super::system::{create_nameless, link, reserve};
use super::{BlockWriter, Deferred, Sink, is_standard_input, nothing_deferred};
use crate::error::{Error, IoContext, Result};

/// The endings of formats that keyroll does not write.
const FOREIGN_ENDINGS: [&str; 16] = [
    "7z", "arrow", "avro", "bz2", "duckdb", "feather", "lz4", "ods", "orc", "pdf", "sqlite", "xls",
    "xlsx", "xml", "xz", "zip",
];

/// The ending that says what `path` holds, in lower case: `csv` for `DAY.CSV.gz`.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz")
        .trim_end_matches(".zst")
        .rsplit_once('.')
        .map_or("", |(_, ending)| ending)
        .to_owned()
}

/// It may be a pipe, so it writes in order, and defers nothing.
impl Sink for Output {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        self.write(bytes).map(|()| nothing_deferred())
    }
}

pub struct Output {
    name: PathBuf,
    writer: BlockWriter,
    /// `None` for standard output, a device or a named pipe.
    pending: Option<Pending>,
    compressor: Option<Compressor>,
}

/// A file that takes `path` when it is finished. Until then it has no name, or else a temporary
/// one that is removed when it is dropped.
struct Pending {
    path: PathBuf,
    temporary: Option<TempPath>,
}

impl Output {
    pub fn standard() -> Result<Self> {
        let name = PathBuf::from("standard output");
        let file = io::stdout().as_fd().try_clone_to_owned().or_cannot("write", &name)?;
        Ok(Self { name, writer: BlockWriter::stream(file.into()), pending: None, compressor: None })
    }

    /// Opens `name`, or standard output for none or `-`. It refuses to replace any of `inputs`.
    pub fn create<P: AsRef<Path>>(name: Option<&Path>, inputs: &[P]) -> Result<Self> {
        let Some(name) = name.filter(|name| !is_standard_input(name)) else {
            return Self::standard();
        };
        if FOREIGN_ENDINGS.contains(&&*ending(name)) {
            let reason = format!("{} would not be what its ending says", name.display());
            return Err(Error::refused(
                reason,
                "keyroll writes .csv, .jsonl, .parquet and .arrows, and compresses to .gz and .zst"
                    .to_owned(),
            ));
        }
        let existing = fs::metadata(name).ok();
        let opened = match &existing {
            Some(existing) if !existing.is_file() || is_standard_stream(existing) => {
                File::options()
                    .append(true)
                    .open(name)
                    .map(|file| (BlockWriter::stream(file), None))
            }
            Some(existing) if inputs.iter().any(|input| is_same_file(input.as_ref(), existing)) => {
                let reason = format!("the output {} is also an input", name.display());
                return Err(Error::refused(reason, "write to another file".to_owned()));
            }
            _ => create_pending(name, existing.map_or(0o666, |existing| existing.mode() & 0o777)),
        };
        let compressor =
            Compression::of_name(name).map(Compressor::new).transpose().or_cannot("write", name)?;
        let (writer, pending) = opened.or_cannot("write", name)?;
        Ok(Self { name: name.into(), writer, pending, compressor })
    }

    /// Refuses a terminal, which binary data would garble.
    pub fn for_binary(self) -> Result<Self> {
        if self.writer.file().is_terminal() {
            let way_out = "redirect the output, or name a file with -o".to_owned();
            return Err(Error::refused("binary records are not written to a terminal", way_out));
        }
        Ok(self)
    }

    /// Says that exactly `len` more bytes will be written.
    pub fn expect_len(&self, len: u64) {
        if self.compressor.is_none() {
            reserve(self.writer.file(), len);
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.compressor {
            Some(compressor) => {
                compressor.compress(bytes).and_then(|ready| self.writer.write_all(&ready))
            }
            None => self.writer.write_all(bytes),
        };
        written.or_cannot("write", &self.name)
    }

    /// Syncs a file and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        if let Some(compressor) = self.compressor.take() {
            self.write(&compressor.finish().or_cannot("write", &self.name)?)?;
        }
        let Some(Pending { path, temporary }) = self.pending.take() else {
            return self.writer.flush().or_cannot("write", &self.name);
        };
        let rename = || {
            self.writer.sync()?;
            temporary
                .map_or_else(|| name_temporarily(self.writer.file(), &path), Ok)?
                .persist(&path)?;
            File::open(path.parent().unwrap_or(&path))?.sync_all()
        };
        rename().or_cannot("write", &self.name)
    }

    /// Makes or replaces the file at `path`, whole or not at all.
    pub fn save(path: &Path, text: &str) -> Result<()> {
        Self::create::<&Path>(Some(path), &[])?.finish_with(text)
    }

    /// Writes `text` as the whole of the output.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        self.write(text.as_bytes())?;
        self.finish()
    }
}

impl Drop for Output {
    /// After an error, a stream still gets the whole records that came before it.
    fn drop(&mut self) {
        let _ = self.writer.flush();
    }
}

fn create_pending(name: &Path, mode: u32) -> io::Result<(BlockWriter, Option<Pending>)> {
    // A link is followed, so that the file it points at is replaced and not the link.
    let path = fs::canonicalize(name).or_else(|_| std::path::absolute(name))?;
    // A way back out of a missing folder could lead to a file that must not be replaced, and that nothing has seen.
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    if missing.iter().all(|folder| folder.file_name().is_some()) {
        missing.first().map_or(Ok(()), fs::create_dir_all)?;
    }
    let create = |name: &Path| File::options().write(true).create_new(true).mode(mode).open(name);
    let (file, temporary) = match create_nameless(path.parent().unwrap_or(&path), mode) {
        Some(file) => (file, None),
        None => beside(&path, create).map(|(file, temporary)| (file, Some(temporary)))?,
    };
    Ok((BlockWriter::durable(file), Some(Pending { path, temporary })))
}

/// Has `make` use a fresh hidden name in the folder of `path`.
fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    Ok(tempfile::Builder::new()
        .prefix(".keyroll-")
        .make_in(path.parent().unwrap_or(path), make)?
        .into_parts())
}

fn name_temporarily(file: &File, path: &Path) -> io::Result<TempPath> {
    Ok(beside(path, |name| link(file, name))?.1)
}

/// A log that standard output or error is redirected to must be added to, not replaced.
fn is_standard_stream(output: &fs::Metadata) -> bool {
    ["/dev/stdout", "/dev/stderr"].iter().any(|stream| is_same_file(Path::new(stream), output))
}

fn is_same_file(input: &Path, output: &fs::Metadata) -> bool {
    let input = if is_standard_input(input) { Path::new("/dev/stdin") } else { input };
    fs::metadata(input)
        .is_ok_and(|input| (input.dev(), input.ino()) == (output.dev(), output.ino()))
}
