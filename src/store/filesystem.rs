//! The seam between the store and the disk. Tests put a simulated one in its place.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use jiff::Timestamp;

use crate::record::{BlockWriter, Mapping, PlacedBlocks};

pub trait FileSystem: Send + Sync {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    fn map(&self, path: &Path) -> io::Result<Mapping>;
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    /// Fails if the file exists: no file is ever written twice.
    fn create(&self, path: &Path) -> io::Result<Box<dyn NewFile>>;
    /// Succeeds if the folder exists.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives a file a second name.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Removes a folder, which must be empty.
    fn remove_folder(&self, folder: &Path) -> io::Result<()>;
    fn free_bytes(&self, folder: &Path) -> io::Result<u64>;
    /// The time to put in a manifest.
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
    /// Makes the folder's entries durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    /// Fails with `WouldBlock` if another holds the lock.
    fn lock(&self, path: &Path) -> io::Result<Lock>;
}

pub trait NewFile: Send {
    /// Returns what the caller must still write of `bytes` before the sync, if anything.
    fn append(&mut self, bytes: &[u8]) -> io::Result<Option<PlacedBlocks>>;
    /// Makes the contents durable, but not the file's entry in its folder.
    fn sync(&mut self) -> io::Result<()>;
}

/// A lock, which is held until it is dropped, or the process ends.
pub type Lock = Box<dyn Send + Sync>;

struct Locked(File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a child process, between fork and exec, shares the file.
        let _ = self.0.unlock();
    }
}

pub struct Disk;

impl FileSystem for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn map(&self, path: &Path) -> io::Result<Mapping> {
        Mapping::new(&File::open(path)?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn NewFile>> {
        Ok(Box::new(BlockWriter::durable(File::create_new(path)?)))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        fs::remove_dir(folder)
    }

    fn free_bytes(&self, folder: &Path) -> io::Result<u64> {
        // Some file systems cannot tell, or report no size at all.
        let known = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0);
        Ok(known.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize)))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.try_lock()?;
        Ok(Box::new(Locked(file)))
    }
}

impl NewFile for BlockWriter {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Option<PlacedBlocks>> {
        Ok(self.place(bytes))
    }

    fn sync(&mut self) -> io::Result<()> {
        BlockWriter::sync(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_although_another_handle_shares_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let shared = file.as_file().try_clone().unwrap();
        shared.try_lock().unwrap();
        let lock = Locked(shared);
        assert!(Disk.lock(file.path()).is_err());
        drop(lock);
        assert!(Disk.lock(file.path()).is_ok());
    }
}
