//! The two faces of a stream of fixed-length records: how it is made, and how it is read.

use super::{Block, Origin};
use crate::error::Result;

/// Makes records a block at a time, in three steps. Only the middle one may be costly, because only
/// that one runs on several threads at once. A [`Reader`](super::Reader) calls them.
pub trait Supply: Sync {
    /// The stretch of the input from which one block is made.
    type Claim;
    /// What was met in making a block.
    type Receipt: Send;

    fn origin(&self) -> Origin;

    fn record_len(&self) -> usize;

    /// About how many bytes it will deliver in all, if that is known. Zero is exact.
    fn expected_len(&self) -> Option<u64>;

    /// Sets aside up to about `records` more records, or none at the end. Calls come one at a
    /// time. An input that can only be read in order may start to fill `block` here.
    fn claim(&self, records: usize, block: &mut Block) -> Result<Option<Self::Claim>>;

    /// Fills `block`. Calls come from any thread, in any order.
    fn fill(&self, claim: Self::Claim, block: &mut Block) -> Result<Self::Receipt>;

    /// Is called for each block in order, before its records are used.
    fn accept(&self, _: Self::Receipt) -> Result<()> {
        Ok(())
    }

    /// Is called after the last block has been accepted.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// Records of one length, read once.
pub trait Records: Sync {
    fn origin(&self) -> Origin;

    fn record_len(&self) -> usize;

    /// About how many bytes it will deliver in all, if that is known. Zero is exact.
    fn expected_len(&self) -> Option<u64>;

    /// Sets the size of the blocks to come, and says how many threads will read ahead.
    fn pace(&self, block_records: usize, threads: usize);

    /// Makes blocks ready before they are needed. Any thread may call this at any time.
    fn read_ahead(&self);

    /// The next block, which may be empty. After an error, every call gives that error.
    fn next_block(&self) -> Result<Option<Block>>;
}

impl<T: Records> Records for &T {
    fn origin(&self) -> Origin {
        T::origin(self)
    }

    fn record_len(&self) -> usize {
        T::record_len(self)
    }

    fn expected_len(&self) -> Option<u64> {
        T::expected_len(self)
    }

    fn pace(&self, block_records: usize, threads: usize) {
        T::pace(self, block_records, threads);
    }

    fn read_ahead(&self) {
        T::read_ahead(self);
    }

    fn next_block(&self) -> Result<Option<Block>> {
        T::next_block(self)
    }
}
