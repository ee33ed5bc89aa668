//! What a pass decides about a record in its buffer.

use super::tier::Tier;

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
    pub(super) fn tier(self) -> Option<Tier> {
        match self {
            Self::Consulted(tier) | Self::Carried(tier) => Some(tier),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn is_stored(self) -> bool {
        self.tier().is_some()
    }
}

/// What an entry has to do with the order of arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ordinary,
    /// It has come too late to replace a `current` record, and is dropped like an unchanged one.
    Stale,
    /// It is unchanged, and its date must be remembered.
    Confirms,
    /// It is a stored confirmation. It counts as unchanged until a late record makes it a change.
    Recalled {
        is_carried: bool,
    },
}
