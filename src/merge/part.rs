//! One input, within one range.

use super::buffer::Outcome;
use super::partition::Seeker;
use crate::record::Origin;

pub struct Part<'a> {
    /// The outcome that its records start with. The feed's are new until they are compared.
    pub outcome: Outcome,
    /// The input's records in the range. A searched input has all its records here, unchecked.
    pub records: &'a [u8],
    pub searched: Option<Seeker<'a>>,
    /// Whether two of its records may have one key.
    pub ties: bool,
    /// Whether its records are confirmations.
    pub confirms: bool,
    /// Whether the pass stops at each of its keys.
    pub stops: bool,
    pub origin: &'a Origin,
    /// How many of its records come before `records`.
    pub first: u64,
}
