//! Writes a file in whole blocks, which the kernel takes about a tenth faster than ragged pieces.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};

use super::system::start_write_back;

const BLOCK_BYTES: usize = 64 << 10;
const WRITE_BACK_BYTES: u64 = 8 << 20;

pub struct BlockWriter {
    file: File,
    /// The start of a block.
    held: Vec<u8>,
    written_len: u64,
    /// For a file that will be synced: how much of it is already on its way to the disk.
    started_len: Option<u64>,
}

impl BlockWriter {
    pub fn new(file: File) -> Self {
        Self { file, held: Vec::new(), written_len: 0, started_len: None }
    }

    /// For a new file that will be synced. Its bytes go to the disk as they come.
    pub fn durable(file: File) -> Self {
        Self { started_len: Some(0), ..Self::new(file) }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let whole_len = (self.held.len() + bytes.len()) / BLOCK_BYTES * BLOCK_BYTES;
        let (now, later) = bytes.split_at(whole_len.saturating_sub(self.held.len()));
        if whole_len > 0 {
            self.write_held_and(now)?;
        }
        self.held.extend_from_slice(later);
        let whole_steps = self.written_len / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
        if let Some(started_len) = self.started_len.filter(|&started_len| started_len < whole_steps)
        {
            start_write_back(&self.file, started_len..whole_steps);
            self.started_len = Some(whole_steps);
        }
        Ok(())
    }

    fn write_held_and(&mut self, bytes: &[u8]) -> io::Result<()> {
        // Taken out, so that nothing is written twice after a failure.
        let mut held = std::mem::take(&mut self.held);
        let mut pieces = &mut [IoSlice::new(&held), IoSlice::new(bytes)][..];
        IoSlice::advance_slices(&mut pieces, 0);
        while !pieces.is_empty() {
            match self.file.write_vectored(pieces) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(len) => IoSlice::advance_slices(&mut pieces, len),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.written_len += (held.len() + bytes.len()) as u64;
        held.clear();
        self.held = held;
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.write_held_and(&[])
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.flush().and_then(|()| self.file.sync_all())
    }
}
