//! Writes a file in whole blocks, which the kernel takes about a tenth faster than ragged pieces.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice};
use std::sync::Arc;

use super::system::start_write_back;

const BLOCK_BYTES: usize = 64 << 10;
const WRITE_BACK_BYTES: u64 = 8 << 20;

pub struct BlockWriter {
    file: Arc<File>,
    /// The start of a block whose end has not come yet.
    held: Vec<u8>,
    /// The position of `held` in the file. A stream has none.
    offset: Option<u64>,
}

/// Whole blocks that have their place in a file, and are still to be written.
pub struct PlacedBlocks {
    file: Arc<File>,
    offset: Option<u64>,
    /// Bytes that were held back from earlier writes, and come first.
    held: Vec<u8>,
    /// How many of the placed bytes follow them.
    len: usize,
}

impl BlockWriter {
    /// A writer for standard output, a pipe or a device, whose blocks must be written in order.
    pub fn stream(file: File) -> Self {
        Self { file: Arc::new(file), held: Vec::new(), offset: None }
    }

    /// A writer for a new file that will be synced. Its bytes go to the disk as they come.
    pub fn durable(file: File) -> Self {
        Self { offset: Some(0), ..Self::stream(file) }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Returns the blocks that `bytes` complete, and holds the rest back.
    pub fn place(&mut self, bytes: &[u8]) -> Option<PlacedBlocks> {
        let whole_len = (self.held.len() + bytes.len()) / BLOCK_BYTES * BLOCK_BYTES;
        let len = whole_len.saturating_sub(self.held.len());
        let placed = (whole_len > 0).then(|| self.place_held_and(len));
        self.held.extend_from_slice(&bytes[len..]);
        placed
    }

    fn place_held_and(&mut self, len: usize) -> PlacedBlocks {
        let held = std::mem::take(&mut self.held);
        let offset = self.offset;
        self.offset = offset.map(|offset| offset + (held.len() + len) as u64);
        PlacedBlocks { file: Arc::clone(&self.file), offset, held, len }
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.place(bytes).map_or(Ok(()), |blocks| blocks.write(bytes))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.place_held_and(0).write(&[])
    }

    /// Every block that was placed must have been written.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush().and_then(|()| self.file.sync_all())
    }
}

impl PlacedBlocks {
    /// `bytes` are those that were placed.
    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        let mut pieces = &mut [IoSlice::new(&self.held), IoSlice::new(&bytes[..self.len])][..];
        IoSlice::advance_slices(&mut pieces, 0);
        let mut written = 0;
        while !pieces.is_empty() {
            let result = match self.offset {
                Some(offset) => rustix::io::pwritev(&*self.file, pieces, offset + written),
                None => rustix::io::writev(&*self.file, pieces),
            };
            match result {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(len) => {
                    IoSlice::advance_slices(&mut pieces, len);
                    written += len as u64;
                }
                Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        if let Some(offset) = self.offset {
            let [start, end] =
                [offset, offset + written].map(|at| at / WRITE_BACK_BYTES * WRITE_BACK_BYTES);
            if start < end {
                start_write_back(&self.file, start..end);
            }
        }
        Ok(())
    }
}
