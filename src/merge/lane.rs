//! What a job asks of a pass for one entity.

use std::sync::Arc;

use super::coverage::Coverage;
use super::partition::Partition;
use super::{Duplicates, ErasedKeys, Expiry, Rules, Tier, Tiers};
use crate::codec::DayNumber;
use crate::record::Records;

pub struct Lane<'a> {
    pub rules: &'a Rules,
    /// The inputs, oldest first: the consulted ones, then the carried ones. Partitions of
    /// confirmations come before all others.
    pub inputs: Vec<Input<'a>>,
    /// The feed. A lane that takes inserts must have one, even if it has no files.
    pub feed: Option<FeedInput<'a>>,
    pub keep: Keep,
    /// The pass stops at every key of these tiers, as well as at the feed's.
    pub stops: Tiers,
    /// The visitor may ask for its buffer at other lanes' stops.
    pub looked_into: bool,
    pub destination: Destination,
    /// What leaves the merged output for [`Slot::Expired`].
    pub expiry: Option<Expiry>,
}

impl<'a> Lane<'a> {
    /// A lane that only merges its inputs.
    pub fn new(rules: &'a Rules, inputs: Vec<Input<'a>>) -> Self {
        Self {
            rules,
            inputs,
            feed: None,
            keep: Keep::All,
            stops: Tiers::NONE,
            looked_into: false,
            destination: Destination::Stream,
            expiry: None,
        }
    }

    /// A lane that only shows `partitions` to a visitor, at each key of the tiers in `stops`.
    pub fn for_visitor(
        rules: &'a Rules,
        partitions: impl IntoIterator<Item = &'a (Tier, Partition<'a>)>,
        stops: Tiers,
    ) -> Self {
        let inputs =
            partitions.into_iter().map(|(tier, partition)| Input::Consulted(*tier, partition));
        Self {
            stops,
            looked_into: true,
            destination: Destination::Nowhere,
            ..Self::new(rules, inputs.collect())
        }
    }

    /// Whether the pass stops at every key of every tier.
    pub(super) fn always_stops(&self) -> bool {
        matches!(self.keep, Keep::AsOf(_)) || self.feed.as_ref().is_some_and(|feed| feed.rules.full)
    }

    /// The partitions that a pass is sure to go through, and not only search.
    pub fn scanned(&self) -> impl Iterator<Item = &'a Partition<'a>> {
        self.inputs.iter().filter_map(|input| match *input {
            Input::Carried(_, partition) => Some(partition),
            Input::Consulted(tier, partition) => {
                (self.always_stops() || self.stops.contains(tier)).then_some(partition)
            }
            Input::Stream { .. } => None,
        })
    }
}

pub enum Input<'a> {
    /// A partition that is written to the merged output.
    Carried(Tier, &'a Partition<'a>),
    /// A partition that is compared with the feed or shown to a visitor, and left where it is.
    Consulted(Tier, &'a Partition<'a>),
    /// A user's file, which is carried. With `unique`, two records with one key are an error.
    Stream { records: &'a dyn Records, unique: bool },
}

/// How a feed is applied.
#[derive(Debug, Clone)]
pub struct Feed {
    pub date: DayNumber,
    /// The roll's date as the effective field holds it; empty if the entity has no such field.
    pub date_bytes: Vec<u8>,
    /// The records get the roll's date, and do not carry dates of their own.
    pub stamped: bool,
    pub full: bool,
    /// The keys that a full feed may delete, unless it may delete any.
    pub coverage: Option<Coverage>,
    /// All of it was CSV or JSON Lines, which have no FILLER and no choice of signs.
    pub is_from_text: bool,
    pub duplicates: Duplicates,
    /// The visitor needs no stop for the sake of a record that changes nothing.
    pub skips_unchanged: bool,
    /// The keys whose records are dropped before the pass stops for them.
    pub erased: Option<Arc<ErasedKeys>>,
}

impl Feed {
    /// Whether two records with one key are an error.
    pub fn is_unique(&self, rules: &Rules) -> bool {
        rules.kind.has_versions() && self.duplicates == Duplicates::Error
    }
}

pub struct FeedInput<'a> {
    pub rules: Feed,
    /// The feed's files, each in key order. Of two records with one key, the later file's arrives
    /// later.
    pub files: Vec<&'a dyn Records>,
    /// Where the accepted records go.
    pub slot: Slot,
}

/// Where a lane's merged records go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// The records leave in key order.
    Stream,
    /// The records leave in a group for each value of `split_by`, as the files of a tier take them.
    Tiers,
    /// The records are dropped, because the merge is for its visitor alone.
    Nowhere,
}

/// Which of the merged records are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    All,
    /// All but a `current` entity's deletions, for an output that nothing older lies behind.
    Live,
    /// The version of each key that is in force on a date, unless it is a deletion.
    AsOf(DayNumber),
}

/// A lane's outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Merged,
    /// The feed alone, on a day when the older tiers move on without it.
    FeedOnly,
    /// The confirmations that go with each of those two.
    MergedConfirmations,
    FeedOnlyConfirmations,
    /// The records whose retention has ended.
    Expired,
}

impl Slot {
    pub const ALL: [Self; 5] = [
        Self::Merged,
        Self::FeedOnly,
        Self::MergedConfirmations,
        Self::FeedOnlyConfirmations,
        Self::Expired,
    ];

    /// The slot for the confirmations that go with this one.
    pub fn confirmations(self) -> Self {
        match self {
            Self::Merged | Self::MergedConfirmations => Self::MergedConfirmations,
            Self::FeedOnly | Self::FeedOnlyConfirmations => Self::FeedOnlyConfirmations,
            Self::Expired => unreachable!("nothing confirms what has expired"),
        }
    }
}
