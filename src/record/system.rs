//! The calls into the operating system that the standard library lacks.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::path::Path;

use memmap2::{Advice, Mmap};
use rustix::fs::{AtFlags, CWD};

/// One of keyroll's own files, mapped for reading.
pub struct Mapping(Mmap);

impl Mapping {
    /// Maps `file`, which must be finished: a partition, a checksum file or a scratch file.
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: keyroll never changes or shortens these files once they are written, and
        // removing one leaves its mapping intact.
        unsafe { Mmap::map(file) }.map(Self)
    }

    #[cfg(test)]
    pub fn of_bytes(bytes: &[u8]) -> io::Result<Self> {
        let mut memory = memmap2::MmapMut::map_anon(bytes.len())?;
        memory.copy_from_slice(bytes);
        memory.make_read_only().map(Self)
    }

    /// Stops read-ahead, which would make a search of a cold file read most of it.
    pub fn expect_searches(&self) {
        // Advice that is not taken costs only time.
        let _ = self.0.advise(Advice::Random);
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Starts writing `bytes` of `file` to disk without waiting, so that the final sync finds little
/// left to do. It promises nothing: any failure shows in that sync.
pub fn start_write_back(file: &File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        let start = bytes.start as _;
        let len = (bytes.end - bytes.start) as _;
        // SAFETY: the call takes no pointers, and the descriptor is open while `file` is borrowed.
        unsafe { libc::sync_file_range(file.as_raw_fd(), start, len, libc::SYNC_FILE_RANGE_WRITE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, bytes);
}

/// Sets disk space aside for `len` more bytes of `file`, which makes writing them cheaper. Where
/// that is not possible, they are written all the same.
pub fn reserve(file: &File, len: u64) {
    #[cfg(target_os = "linux")]
    if let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) {
        let _ =
            rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, metadata.len(), len);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, len);
}

/// A file in `folder` that vanishes, however the process ends, unless it is given a [`link`].
/// `None` where the system has no such files.
pub fn create_nameless(folder: &Path, mode: u32) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;
        let file =
            File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder);
        file.ok().filter(|file| Path::new(&descriptor_path(file)).exists())
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (folder, mode);
        None
    }
}

pub fn link(file: &File, name: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
