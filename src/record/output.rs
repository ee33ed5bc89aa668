//! Where a result goes: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::is_standard_input;
use super::system::{create_nameless, link, reserve, start_write_back};
use crate::error::{Error, IoContext, Result};

const WRITE_BACK_BYTES: u64 = 8 << 20;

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
        Ok(Self { name, target: Target::Stream(file.into()) })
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
        Ok(Self { name: name.into(), target: target.or_cannot("write", name)? })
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
            Target::Stream(file) => reserve(file, len),
            Target::File { file, .. } => reserve(file.file(), len),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.target {
            Target::Stream(file) => file.write_all(bytes),
            Target::File { file, .. } => file.write_all(bytes),
        };
        written.or_cannot("write", &self.name)
    }

    /// Syncs a file and gives it its name.
    pub fn finish(self) -> Result<()> {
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
