//! Where a result goes: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use super::is_standard_input;
use super::system::{create_nameless, link, reserve, start_write_back};
use crate::error::{Error, IoContext, Result};

const WRITE_BACK_BYTES: u64 = 8 << 20;

/// The ending that says what `path` holds, in lower case: `csv` for `DAY.CSV.gz`.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, ending)| ending).to_owned()
}

/// A new file that will be synced, and so sends its bytes to the disk as they come.
pub struct WriteBehind {
    file: File,
    len: u64,
    started_len: u64,
}

impl WriteBehind {
    pub fn new(file: File) -> Self {
        Self { file, len: 0, started_len: 0 }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.len += bytes.len() as u64;
        let whole_steps = self.len / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
        if whole_steps > self.started_len {
            start_write_back(&self.file, self.started_len..whole_steps);
            self.started_len = whole_steps;
        }
        Ok(())
    }
}

pub struct Output {
    name: PathBuf,
    target: Target,
    /// For a name that ends in `.gz`. It compresses into memory, which is passed on.
    gzip: Option<GzEncoder<Vec<u8>>>,
}

enum Target {
    /// Standard output, a device or a named pipe.
    Stream(File),
    /// It takes `path` when it is finished. Until then it has no name, or else a temporary one
    /// that is removed when it is dropped.
    File { file: WriteBehind, temporary: Option<TempPath>, path: PathBuf },
}

impl Output {
    pub fn standard() -> Result<Self> {
        let name = PathBuf::from("standard output");
        let file = io::stdout().as_fd().try_clone_to_owned().or_cannot("write", &name)?;
        Ok(Self { name, target: Target::Stream(file.into()), gzip: None })
    }

    /// Opens `name`, or standard output for none or `-`. It refuses to replace any of `inputs`.
    pub fn create<P: AsRef<Path>>(name: Option<&Path>, inputs: &[P]) -> Result<Self> {
        let Some(name) = name.filter(|name| !is_standard_input(name)) else {
            return Self::standard();
        };
        let existing = fs::metadata(name).ok();
        let target = match &existing {
            Some(existing) if !existing.is_file() || is_standard_stream(existing) => {
                File::options().append(true).open(name).map(Target::Stream)
            }
            Some(existing) if inputs.iter().any(|input| is_same_file(input.as_ref(), existing)) => {
                let reason = format!("the output {} is also an input", name.display());
                return Err(Error::refused(reason, "write to another file".to_owned()));
            }
            _ => Target::file(name, existing.map_or(0o666, |existing| existing.mode() & 0o777)),
        };
        let gzip = name
            .extension()
            .is_some_and(|ending| ending == "gz")
            .then(|| GzEncoder::new(Vec::new(), Compression::fast()));
        Ok(Self { name: name.into(), target: target.or_cannot("write", name)?, gzip })
    }

    /// Refuses a terminal, which binary data would garble.
    pub fn for_binary(self) -> Result<Self> {
        if matches!(&self.target, Target::Stream(file) if file.is_terminal()) {
            let way_out = "redirect the output, or name a file with -o".to_owned();
            return Err(Error::refused("binary records are not written to a terminal", way_out));
        }
        Ok(self)
    }

    /// Says that exactly `len` more bytes will be written.
    pub fn expect_len(&self, len: u64) {
        match &self.target {
            _ if self.gzip.is_some() => {}
            Target::Stream(file) => reserve(file, len),
            Target::File { file, .. } => reserve(file.file(), len),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.gzip {
            Some(gzip) => gzip
                .write_all(bytes)
                .and_then(|()| self.target.write_all(&std::mem::take(gzip.get_mut()))),
            None => self.target.write_all(bytes),
        };
        written.or_cannot("write", &self.name)
    }

    /// Syncs a file and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        if let Some(gzip) = self.gzip.take() {
            self.write(&gzip.finish().or_cannot("write", &self.name)?)?;
        }
        let Target::File { file, temporary, path } = self.target else { return Ok(()) };
        let rename = || {
            file.file().sync_all()?;
            temporary.map_or_else(|| name_temporarily(file.file(), &path), Ok)?.persist(&path)?;
            File::open(path.parent().unwrap_or(&path))?.sync_all()
        };
        rename().or_cannot("write", &self.name)
    }

    /// Writes `text` as the whole of the output.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        self.write(text.as_bytes())?;
        self.finish()
    }
}

impl Target {
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Stream(file) => file.write_all(bytes),
            Self::File { file, .. } => file.write_all(bytes),
        }
    }

    fn file(name: &Path, mode: u32) -> io::Result<Self> {
        // A link is followed, so that the file it points at is replaced and not the link.
        let path = fs::canonicalize(name).or_else(|_| std::path::absolute(name))?;
        if let Some(file) = create_nameless(path.parent().unwrap_or(&path), mode) {
            return Ok(Self::File { file: WriteBehind::new(file), temporary: None, path });
        }
        let create =
            |name: &Path| File::options().write(true).create_new(true).mode(mode).open(name);
        let (file, temporary) = beside(&path, create)?;
        Ok(Self::File { file: WriteBehind::new(file), temporary: Some(temporary), path })
    }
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
