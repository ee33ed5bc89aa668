//! Answers many lookups among many keys, without going over the keys for each.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Buffer, Held, Timeline, keys};
use crate::codec::DayNumber;

/// Fewer entries than this are simply scanned.
const MANY_ENTRIES: usize = 32;
/// A timeline costs about as much as so many scans, and any change of the buffer drops it.
const SCANS_BEFORE_TIMELINE: usize = 8;

impl<'a> Buffer<'a> {
    /// Of the versions in force on `date` among these entries, the one that took effect last.
    #[inline(never)]
    pub(super) fn latest_of_keys(
        &mut self,
        entries: Range<usize>,
        date: DayNumber,
    ) -> Option<Held<'a>> {
        let is_long = entries.len() >= MANY_ENTRIES;
        self.timelines.scans += usize::from(is_long);
        if !is_long || self.timelines.scans <= SCANS_BEFORE_TIMELINE {
            let in_force =
                keys(&self.entries[entries]).filter_map(|versions| self.in_force(versions, date));
            return in_force.max_by_key(|entry| entry.date).map(|entry| entry.held);
        }
        if !self.timelines.by_entries.contains_key(&entries) {
            let timeline = self.timeline(entries.clone());
            self.timelines.by_entries.insert(entries.clone(), timeline);
        }
        let timeline = &self.timelines.by_entries[&entries];
        let &(_, found) = timeline[..timeline.partition_point(|&(from, _)| from <= date)].last()?;
        Some(self.entries[found?].held)
    }

    fn timeline(&self, entries: Range<usize>) -> Timeline {
        // Each version ends what was in force for its key, and may put something else in force.
        let mut changes = Vec::new();
        let mut start = entries.start;
        for versions in keys(&self.entries[entries]) {
            let mut ended = None;
            for version in versions {
                let begun = self.in_force(versions, version.date).map(|entry| {
                    let offset = std::ptr::from_ref(entry).addr() - versions.as_ptr().addr();
                    (entry.date, start + offset / size_of_val(entry))
                });
                changes.push((version.date, std::mem::replace(&mut ended, begun), begun));
            }
            start += versions.len();
        }
        changes.sort_by_key(|&(date, ..)| date);
        let mut in_force = BTreeSet::new();
        let apply = |(date, ended, begun)| {
            if let Some(ended) = ended {
                in_force.remove(&ended);
            }
            in_force.extend(begun);
            (date, in_force.last().map(|&(_, at): &(DayNumber, usize)| at))
        };
        changes.into_iter().map(apply).collect()
    }
}
