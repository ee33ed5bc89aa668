//! Memory for records that are read together. It is used again and again.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::parallel::lock;

const PAGE_BYTES: usize = 4096;

/// The memory of blocks that have been dropped.
#[derive(Default, Clone)]
pub struct BlockPool(Arc<Mutex<Vec<Vec<u8>>>>);

impl BlockPool {
    pub fn empty_block(&self) -> Block {
        Block { memory: lock(&self.0).pop().unwrap_or_default(), filled: 0..0, pool: self.clone() }
    }
}

/// Records of one length, back to back.
pub struct Block {
    memory: Vec<u8>,
    filled: Range<usize>,
    pool: BlockPool,
}

impl Block {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.filled.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.filled.clone()]
    }

    /// Empties the block, and returns room for `len` bytes that lie at `offset` in a file.
    ///
    /// The bytes get the place in their page that they have in the file. The kernel's copy is
    /// several times slower at some other distances.
    pub fn room_for_reading(&mut self, offset: u64, len: usize) -> &mut [u8] {
        if self.memory.len() < len + PAGE_BYTES {
            self.memory = vec![0; len + PAGE_BYTES];
        }
        let start = (offset as usize).wrapping_sub(self.memory.as_ptr().addr()) % PAGE_BYTES;
        self.filled = start..start;
        self.room(len)
    }

    /// The next `len` bytes of memory, with any contents. [`keep`](Self::keep) adds them.
    #[inline]
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        let end = self.filled.end + len;
        if self.memory.len() < end {
            self.memory.resize(end, 0);
        }
        &mut self.memory[self.filled.end..end]
    }

    #[inline]
    pub fn keep(&mut self, len: usize) {
        self.filled.end += len;
    }

    #[inline]
    pub fn push(&mut self, records: &[u8]) {
        self.room(records.len()).copy_from_slice(records);
        self.keep(records.len());
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.pool.0).push(std::mem::take(&mut self.memory));
    }
}
