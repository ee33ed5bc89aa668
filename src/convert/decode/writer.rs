//! What each open format provides to the decoder.

use crate::convert::row::Row;
use crate::error::Result;
use crate::record::Sink;

/// One open format. Its piece is what one batch becomes.
pub trait Writer: Sync {
    type Piece: Default + Send;

    /// How much input makes a piece, and the memory that a thread then needs.
    fn batch_bytes(&self) -> (usize, usize);
    fn begin(&self, output: &mut dyn Sink) -> Result<()>;
    /// Adds a row: a record, or only `_bytes`. Returns how many cells were guarded.
    fn push(
        &self,
        row: Option<&mut Row>,
        extra: Option<&str>,
        piece: &mut Self::Piece,
    ) -> Result<u64, Problem>;
    /// Adds the row for the first of `records` by a `template`, if there is one and it can.
    fn push_quickly(&self, _records: &[u8], _room: &mut Vec<u8>, _: &mut Self::Piece) -> bool {
        false
    }

    /// The last work on a piece that can be done in parallel.
    fn seal(&self, _: &mut Self::Piece) -> Result<()> {
        Ok(())
    }
    /// Whether the piece should be written before it grows further.
    fn is_full(&self, _: &Self::Piece) -> bool {
        false
    }
    /// Writes a piece, and empties it.
    fn write(&self, piece: &mut Self::Piece, output: &mut dyn Sink) -> Result<()>;
    fn end(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }
}

/// Why a row cannot be written.
pub enum Problem {
    Record(String),
    #[cfg(feature = "parquet")]
    Failed(crate::error::Error),
}

/// Text formats take little input at a time, which keeps it in the processor's cache.
pub const TEXT_BATCH_BYTES: usize = 256 << 10;
pub const TEXT_PIECE_BYTES: usize = 2 << 20;
