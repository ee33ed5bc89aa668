//! Where the items of one record lie.

pub const ABSENT: u32 = u32::MAX;
/// After a table of unknown size. It is past the end of any record, so what lies there is null.
pub const UNKNOWN: u32 = u32::MAX - 1;

#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// By slot.
    pub offsets: Vec<u32>,
    /// By item: the slot of its latest occurrence, which is the one that a later table depends on.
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
