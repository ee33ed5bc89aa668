//! What compiled views use in place of a lookup or an insert, where the whole key is the common key.

use super::{Buffer, Entry, Held, Outcome};
use crate::codec::DayNumber;
use crate::merge::Feed;

/// The record that was inserted last. Another insert comes to no more than copying its bytes here,
/// all but the effective date, if it has the same bytes in its key and its deletion mark, and if it
/// differs from the `stored` record in a byte that is compared.
pub struct Live<'b> {
    pub record: &'b mut [u8],
    pub stored: Option<&'b [u8]>,
}

impl<'a> Buffer<'a> {
    /// The versions by date, unless there are more than `most`. A deletion has no record. The last
    /// on or before a date is what [`latest`](Self::latest) finds.
    #[inline(always)]
    pub fn versions(
        &self,
        most: usize,
    ) -> Option<impl Iterator<Item = (DayNumber, Option<Held<'a>>)>> {
        let version = |(at, entry): (usize, &Entry)| {
            (entry.date, self.last_live(&self.entries[..=at]).map(|live| live.held))
        };
        (self.entries.len() <= most).then(|| self.entries.iter().enumerate().map(version))
    }

    #[inline]
    pub(in crate::merge) fn live(&mut self, feed: &Feed) -> Option<Live<'_>> {
        let rules = self.rules;
        let (last, earlier) = self.entries.split_last()?;
        let Held::Own(start) = last.held else { return None };
        let is_judged_by_bytes = !rules.is_dated_by_feed
            && feed.stamped == rules.effective.is_some()
            && rules.likeness.as_ref().is_none_or(|own| !own.applies(feed.is_from_text));
        if !(is_judged_by_bytes && matches!(last.outcome, Outcome::New | Outcome::Changed)) {
            return None;
        }
        let stored = earlier.iter().rfind(|entry| entry.outcome.is_stored());
        Some(Live {
            record: &mut self.own[start..][..rules.record_len],
            stored: stored.and_then(|entry| entry.held.lent()),
        })
    }
}
