//! One entity's records for one common key.
//!
//! Each [`Entry`] refers to a record and has an [`Outcome`]. `apply` gives the feed's and the inserted
//! records theirs, and `read` answers what a view may see.

mod apply;
mod read;

pub use apply::Conflict;
pub use read::{List, Selection};

use super::{Rules, Tally, Tier};
use crate::codec::DayNumber;

/// Where a record's bytes are.
#[derive(Debug, Clone, Copy)]
pub enum Held<'a> {
    /// The bytes are in an input.
    Lent(&'a [u8]),
    /// The bytes were made during the pass, and lie at this offset in their holder's memory.
    Own(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The record stays where it is stored.
    Consulted(Tier),
    /// The record moves to the merged output.
    Carried(Tier),
    New,
    Changed,
    Deleted,
    /// A deletion made for a key that a full feed lacks.
    Implied,
    /// The record will be dropped. It waits here because an insert may yet make it a change.
    Unchanged,
}

impl Outcome {
    #[inline]
    fn tier(self) -> Option<Tier> {
        match self {
            Self::Consulted(tier) | Self::Carried(tier) => Some(tier),
            _ => None,
        }
    }

    /// The record came with this pass.
    #[inline]
    fn is_fed(self) -> bool {
        self.tier().is_none()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub held: Held<'a>,
    /// A snapshot's effective date. Other kinds have one version, so it is the same for all.
    pub date: DayNumber,
    pub outcome: Outcome,
    /// Whether this is the first version of its key. It means nothing for events and virtual
    /// records.
    pub starts_key: bool,
}

pub struct Buffer<'a> {
    rules: &'a Rules,
    /// The records, in key order. Those of one key go by date, then oldest input first.
    pub(super) entries: Vec<Entry<'a>>,
    own: Vec<u8>,
    /// Inserted events wait at the end, out of order, until something reads them.
    unordered: bool,
    /// Room for two keys.
    words: [Vec<u64>; 2],
    pub(super) tally: Tally,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            entries: Vec::new(),
            own: Vec::new(),
            unordered: false,
            words: [rules.key.blank_words(), rules.key.blank_words()],
            tally: Tally::default(),
        }
    }

    #[inline]
    pub fn record(&self, held: Held<'a>) -> &[u8] {
        held.within(&self.own, self.rules.record_len)
    }

    /// Whether all its records lie in the inputs, so that none was made during the pass.
    #[inline]
    pub fn is_lent(&self) -> bool {
        self.own.is_empty()
    }

    /// The entries of each key in turn.
    pub(super) fn keys(&self) -> impl Iterator<Item = &[Entry<'a>]> {
        keys(&self.entries)
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.own.clear();
    }
}

impl<'a> Held<'a> {
    #[inline]
    pub fn lent(self) -> Option<&'a [u8]> {
        if let Self::Lent(record) = self { Some(record) } else { None }
    }

    #[inline]
    fn within<'s>(self, own: &'s [u8], record_len: usize) -> &'s [u8]
    where
        'a: 's,
    {
        match self {
            Self::Lent(record) => record,
            Self::Own(start) => &own[start..start + record_len],
        }
    }
}

fn keys<'e, 'a>(entries: &'e [Entry<'a>]) -> impl DoubleEndedIterator<Item = &'e [Entry<'a>]> {
    entries.chunk_by(|_, next| !next.starts_key)
}
