//! Makes the order of arrival irrelevant, for records that bring their own dates.
//!
//! A record that is dropped as unchanged still says that its values held on its date. It is kept
//! out of sight as a *confirmation*. When a late snapshot version comes to lie before one, the
//! confirmation becomes a version. In a `current` entity it only holds the latest known date, and so
//! does a deletion that has been purged.

use std::ops::Range;

use super::{Buffer, Entry, Held, Outcome, Standing};
use crate::codec::DayNumber;
use crate::merge::lane::Feed;
use crate::merge::rules::Kind;

impl<'a> Buffer<'a> {
    /// Whether the confirmation at `at` is a change from `previous`, which has just arrived.
    pub(super) fn is_contradicted(
        &self,
        at: usize,
        key: &Range<usize>,
        previous: Entry<'a>,
        feed: &Feed,
    ) -> bool {
        let entry = self.entries[at];
        let is_replaced =
            self.entries[at + 1..key.end].first().is_some_and(|next| next.date == entry.date);
        self.rules.kind == Kind::Snapshot
            && !feed.stamped
            && !is_replaced
            && !previous.outcome.is_stored()
            && !self.say_the_same(previous, entry, feed.is_from_text)
    }

    /// The standing of the fed entry at `at`, which has been compared with the version `in_force`.
    pub(super) fn standing_of(
        &self,
        at: usize,
        key: &Range<usize>,
        in_force: Option<Entry<'a>>,
        feed: &Feed,
    ) -> Standing {
        let entry = self.entries[at];
        let earlier = &self.entries[key.start..at];
        let is_unchanged = entry.outcome == Outcome::Unchanged;
        if self.rules.kind == Kind::Snapshot {
            let is_known = |known: &Entry<'a>| {
                known.date == entry.date
                    && (!known.is_recalled() || self.record(known.held) == self.record(entry.held))
            };
            let is_news = is_unchanged && !earlier.last().is_some_and(is_known);
            return if is_news { Standing::Confirms } else { Standing::Ordinary };
        }
        let confirmations = earlier.iter().filter(|known| known.is_recalled());
        let latest = confirmations.chain(&in_force).filter_map(|known| self.own_date(known)).max();
        let Some(date) = self.own_date(&entry) else { return Standing::Ordinary };
        // What a view inserts is made from today's record, and a full feed lists today's keys.
        let is_of_today = matches!(entry.held, Held::Own(_))
            || feed.full && in_force.is_none_or(|version| self.is_deletion(version));
        match (is_unchanged, Some(date).cmp(&latest)) {
            (true, order) if order.is_gt() => Standing::Confirms,
            (false, order) if order.is_lt() && !is_of_today => Standing::Stale,
            _ => Standing::Ordinary,
        }
    }

    /// The date in the record itself, which is no part of a `current` entity's key.
    pub(super) fn own_date(&self, entry: &Entry<'a>) -> Option<DayNumber> {
        self.rules.date_of(self.record(entry.held))
    }

    /// The first of the equal versions that lead up to the last of `versions`. Only that one would
    /// have been stored, had they all come in order.
    #[inline(never)]
    pub(super) fn first_of_equals<'e>(&self, versions: &'e [Entry<'a>]) -> Option<&'e Entry<'a>> {
        let mut latest_first =
            versions.iter().rev().filter(|own| own.outcome != Outcome::Unchanged);
        let mut first = latest_first.next()?;
        for earlier in latest_first {
            if earlier.date == first.date {
                continue;
            } else if !self.say_the_same(*earlier, *first, false) {
                break;
            }
            first = earlier;
        }
        Some(first)
    }
}
