//! One entity's records for one common key.
//!
//! Each [`Entry`] refers to a record and has an [`Outcome`]. `apply` gives the feed's and the inserted
//! records theirs, and `read` answers what a view may see. `confirm` makes the order in which
//! dated records arrive irrelevant. `crowd` and `timeline` keep a key with very many records cheap.

mod apply;
mod confirm;
mod crowd;
#[cfg(feature = "jit")]
mod live;
mod read;
mod timeline;

pub use super::outcome::{Outcome, Standing};
pub use apply::Conflict;
#[cfg(feature = "jit")]
pub use live::Live;
pub use read::{List, Selection};

use std::ops::Range;

use foldhash::HashMap;

use super::{Rules, Tally};
use crate::codec::DayNumber;

/// Where a record's bytes are.
#[derive(Debug, Clone, Copy)]
pub enum Held<'a> {
    /// The bytes are in an input.
    Lent(&'a [u8]),
    /// The bytes were made during the pass, and lie at this offset in their holder's memory.
    Own(usize),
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
    pub standing: Standing,
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn new(held: Held<'a>, date: DayNumber, outcome: Outcome, starts_key: bool) -> Self {
        Self { held, date, outcome, starts_key, standing: Standing::Ordinary }
    }

    #[inline]
    pub fn is_recalled(&self) -> bool {
        matches!(self.standing, Standing::Recalled { .. })
    }

    /// The record came with this pass.
    #[inline]
    pub fn is_fed(&self) -> bool {
        !self.outcome.is_stored() && !self.is_recalled()
    }
}

/// From each date on, the position of the entry that a lookup finds.
type Timeline = Vec<(DayNumber, Option<usize>)>;

/// What lookups among many keys have worked out, since the buffer last changed.
#[derive(Default)]
struct Timelines {
    scans: usize,
    by_entries: HashMap<Range<usize>, Timeline>,
}

impl Timelines {
    #[inline]
    fn clear(&mut self) {
        if self.scans > 0 {
            *self = Self::default();
        }
    }
}

pub struct Buffer<'a> {
    rules: &'a Rules,
    /// The records, in key order. Those of one key go by date, then oldest input first.
    pub(super) entries: Vec<Entry<'a>>,
    /// The entries that are set aside. A key in `entries` takes the place of the same key here.
    aside: Vec<Entry<'a>>,
    /// The positions in `entries` that rejects have emptied.
    gap: Range<usize>,
    timelines: Timelines,
    own: Vec<u8>,
    /// Inserted events wait at the end, out of order, until something reads them.
    unordered: bool,
    /// Whether some of its keys have been searched for. Inserted events then go to their places at once.
    is_searched: bool,
    /// Events with one key may not yet be in the order of their `split_by` values.
    pub(super) has_mixed_values: bool,
    /// Room for two keys.
    words: [Vec<u64>; 2],
    pub(super) tally: Tally,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            entries: Vec::new(),
            aside: Vec::new(),
            gap: 0..0,
            timelines: Timelines::default(),
            own: Vec::new(),
            unordered: false,
            is_searched: false,
            has_mixed_values: false,
            words: [rules.key.blank_words(), rules.key.blank_words()],
            tally: Tally::default(),
        }
    }

    #[inline]
    pub fn record(&self, held: Held<'a>) -> &[u8] {
        held.within(&self.own, self.rules.record_len)
    }

    /// The entries of each key in turn.
    pub(super) fn keys(&self) -> impl Iterator<Item = &[Entry<'a>]> {
        keys(&self.entries)
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.own.clear();
        self.is_searched = false;
        self.timelines.clear();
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
