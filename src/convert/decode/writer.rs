//! What each open format provides to the decoder.

use super::form::Entry;
use crate::error::Result;
use crate::record::Sink;

/// One open format.
pub trait Writer: Sync {
    /// The output for one batch of records.
    type Piece: Default + Send;

    /// The bytes of input that make a piece.
    fn batch_bytes(&self) -> usize;
    /// The memory that one thread needs for a piece.
    fn thread_bytes(&self) -> usize;
    /// The further memory that one thread needs for the columns' own buffers.
    fn column_bytes(&self) -> usize {
        0
    }
    /// Writes what comes before the first row.
    fn begin(&self, output: &mut dyn Sink) -> Result<()>;
    /// Adds a row, which has an entry for each column of the form. Returns how many cells were guarded.
    fn push(&self, entries: &mut [Entry], piece: &mut Self::Piece) -> Result<u64, WriteError>;

    /// Adds the row for the first of `records` by a `template`, if there is one and it can. Any number comes first.
    fn push_by_template(
        &self,
        _records: &[u8],
        _number: Option<u64>,
        _room: &mut Vec<u8>,
        _: &mut Self::Piece,
    ) -> bool {
        false
    }

    /// Does the last work on a piece that can be done in parallel.
    fn seal(&self, _: &mut Self::Piece) -> Result<()> {
        Ok(())
    }
    /// Whether the piece should be written before it grows further.
    fn is_full(&self, _: &Self::Piece) -> bool {
        false
    }
    /// Empties the next piece into `bytes`, which must be empty, as the file is to have it.
    fn take_bytes(&self, piece: &mut Self::Piece, bytes: &mut Vec<u8>) -> Result<()>;
    fn end(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }
}

/// Why a row cannot be written.
pub enum WriteError {
    Record(String),
    #[cfg(feature = "parquet")]
    Failed(crate::error::Error),
}

/// The batch size of text formats, which is small enough to stay in the processor's cache.
pub const TEXT_BATCH_BYTES: usize = 256 << 10;
pub const TEXT_PIECE_BYTES: usize = 2 << 20;
