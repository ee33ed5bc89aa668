//! Writes one output into the store, where it waits for its generation's commit.

use std::sync::{Arc, Mutex};

use super::Store;
use super::entry::{self, OutputEntry};
use super::open_file::OpenFile;
use crate::error::Result;
use crate::parallel::{InOrder, lock};
use crate::record::{Checksum, Deferred, Sink};

pub struct OutputWriter {
    file: OpenFile,
    checksum: Arc<Mutex<RunningChecksum>>,
    /// How many writes have been placed.
    writes: usize,
    staged: String,
    path: String,
}

/// The checksum of an output so far. Each thread adds that of a write when it has finished it.
#[derive(Default)]
struct RunningChecksum {
    waiting: InOrder<Checksum>,
    so_far: Checksum,
}

impl OutputWriter {
    /// Creates `staged`, which will be published as `path`.
    pub(super) fn new(store: &Store, path: String, staged: String) -> Result<Self> {
        let file = OpenFile::create(store, &staged)?;
        Ok(Self { file, checksum: Arc::default(), writes: 0, staged, path })
    }

    pub fn finish(self) -> Result<OutputEntry> {
        let Self { mut file, checksum, writes, staged, path } = self;
        let RunningChecksum { waiting, so_far } = &*lock(&checksum);
        assert_eq!(waiting.due(), writes, "every placed write has been completed");
        file.sync()?;
        Ok(OutputEntry { path, staged, bytes: so_far.len, checksum: entry::Checksum(so_far.crc) })
    }
}

impl Sink for OutputWriter {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred> {
        let write_bytes = self.file.place(bytes)?;
        let running = Arc::clone(&self.checksum);
        let write = self.writes;
        self.writes += 1;
        Ok(Box::new(move |bytes| {
            let checksum = Checksum::of(bytes);
            write_bytes(bytes)?;
            let RunningChecksum { waiting, so_far } = &mut *lock(&running);
            waiting.add(write, checksum);
            while let Some(next) = waiting.pop() {
                so_far.append(next);
            }
            Ok(())
        }))
    }
}
