//! Buffers for text, which are used again so that a record needs no allocation.

use std::cell::RefCell;

#[derive(Default)]
pub struct BufferPool(RefCell<Vec<Vec<u8>>>);

impl BufferPool {
    /// An empty buffer, for the caller to give back.
    #[inline]
    pub fn take(&self) -> Vec<u8> {
        self.0.borrow_mut().pop().unwrap_or_default()
    }

    #[inline]
    pub fn give_back(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        self.0.borrow_mut().push(buffer);
    }

    /// An empty buffer that gives itself back when it is dropped.
    #[inline]
    pub fn borrow(&self) -> BorrowedBuffer<'_> {
        BorrowedBuffer { bytes: self.take(), owner: self }
    }
}

pub struct BorrowedBuffer<'a> {
    pub bytes: Vec<u8>,
    owner: &'a BufferPool,
}

impl Drop for BorrowedBuffer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.owner.give_back(std::mem::take(&mut self.bytes));
    }
}
