//! A few records and their targets, which stay in the processor's cache while all moves are made.
//!
//! Making one move for all of them, and then the next, takes its checks and choices out of the loop.

use std::ops::Range;

/// The most records in a tile, so that a [`RecordSet`] has a bit for each.
pub const MAX_RECORDS: usize = RecordSet::BITS as usize;
/// The bytes of sources and targets that a tile aims at.
const TILE_BYTES: usize = 24 << 10;

/// A set of a tile's records, with the first in the lowest bit.
pub type RecordSet = u64;

/// The number of records of these lengths that make a tile.
pub fn records_per_tile(source_len: usize, target_len: usize) -> usize {
    (TILE_BYTES / (source_len + target_len)).clamp(1, MAX_RECORDS)
}

/// From one to [`MAX_RECORDS`] records.
pub struct Tile<'a> {
    pub sources: &'a [u8],
    pub source_len: usize,
    pub targets: &'a mut [u8],
    pub target_len: usize,
}

impl Tile<'_> {
    /// Hands `visit` the index of each record, the record and its target.
    #[inline(always)]
    pub fn each(&mut self, mut visit: impl FnMut(usize, &[u8], &mut [u8])) {
        let sources = self.sources.chunks_exact(self.source_len);
        let targets = self.targets.chunks_exact_mut(self.target_len);
        for (index, (source, target)) in sources.zip(targets).enumerate() {
            visit(index, source, target);
        }
    }

    pub fn pair(&mut self, index: usize) -> (&[u8], &mut [u8]) {
        let source = &self.sources[index * self.source_len..][..self.source_len];
        (source, &mut self.targets[index * self.target_len..][..self.target_len])
    }

    /// Runs `work` on the bytes `from` of each record and the bytes `to` of its target. Returns the
    /// records for which it gave up.
    #[inline(always)]
    pub fn try_each(
        &mut self,
        from: &Range<usize>,
        to: &Range<usize>,
        work: impl Fn(&[u8], &mut [u8]) -> Option<()>,
    ) -> RecordSet {
        let mut left = 0;
        self.each(|index, source, target| {
            if work(&source[from.clone()], &mut target[to.clone()]).is_none() {
                left |= 1 << index;
            }
        });
        left
    }
}
