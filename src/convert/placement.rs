//! Where the items of one record lie.

/// The offset of a slot that the record does not have.
pub const ABSENT: u32 = u32::MAX;
/// The offset of a slot after a table of unknown size. It is past the end of any record, so
/// what lies there is null.
pub const UNKNOWN: u32 = u32::MAX - 1;

/// The offsets of one record's slots.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// The offset of each slot.
    pub offsets: Vec<u32>,
    /// For each item, the slot of its latest occurrence: the one that a later table depends on.
    pub latest: Vec<usize>,
    /// The size of each DEPENDING ON table, in the order in which they were met.
    pub sizes: Vec<usize>,
    /// Where the last item ends.
    pub len: usize,
}

impl Placement {
    #[inline]
    pub fn offset(&self, slot: usize) -> Option<usize> {
        Some(self.offsets[slot]).filter(|&offset| offset != ABSENT).map(|offset| offset as usize)
    }
}
