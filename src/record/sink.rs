//! Writing a file from several threads.
//!
//! A write has two halves. *Placing* gives the bytes their position in the file, so it happens in
//! order, and is quick. The rest is [`Deferred`]: checksums and copying, which any thread may do at
//! any time before the file is finished.

use crate::error::Result;

/// The rest of a write. It is called with the same bytes that were placed.
pub type Deferred = Box<dyn FnOnce(&[u8]) -> Result<()> + Send>;

/// The rest of a write that is complete already.
pub fn nothing_deferred() -> Deferred {
    Box::new(|_| Ok(()))
}

/// Takes a file's bytes, in order.
pub trait Sink: Send {
    fn place(&mut self, bytes: &[u8]) -> Result<Deferred>;

    /// Does both halves at once.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.place(bytes)?(bytes)
    }
}
