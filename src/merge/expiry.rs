//! Takes the records whose retention has ended out of what a merge writes into `history`.

use std::collections::HashSet;

use super::{Kind, Rules};
use crate::codec::{DateField, DayNumber};

/// Db2 and many programs write 0001-01-01 where they have no date.
const NO_DATE: DayNumber = DayNumber(1_01_01);

/// What leaves an entity's store in one pass.
#[derive(Debug, Clone)]
pub struct Expiry {
    /// What ended before this day expires.
    pub cut_off: DayNumber,
    /// The date by which a record is judged, unless it is a snapshot's version.
    pub field: DateField,
    /// The common keys that keep all their records.
    pub held: HashSet<Vec<u64>>,
}

/// An [`Expiry`] at work on one range.
pub(super) struct Expiring<'a> {
    expiry: &'a Expiry,
    rules: &'a Rules,
    /// A version that cannot be judged until the record after it is known.
    waiting: Vec<u8>,
    words: [Vec<u64>; 2],
    pub count: u64,
}

impl<'a> Expiring<'a> {
    pub fn new(expiry: &'a Expiry, rules: &'a Rules) -> Self {
        let words = [rules.key.blank_words(), rules.key.blank_words()];
        Self { expiry, rules, waiting: Vec::new(), words, count: 0 }
    }

    /// Moves to `expired` those of the range's next `records` that expire.
    pub fn sift(&mut self, records: &mut Vec<u8>, ends_range: bool, expired: &mut Vec<u8>) {
        let len = self.rules.record_len;
        records.splice(..0, self.waiting.drain(..));
        let is_snapshot = self.rules.kind == Kind::Snapshot;
        let end = records.len().saturating_sub(if is_snapshot && !ends_range { len } else { 0 });
        self.waiting.extend_from_slice(&records[end..]);
        let mut kept = 0;
        for start in (0..end).step_by(len) {
            let (record, later) = records[start..].split_at(len);
            let has_ended = if is_snapshot {
                self.has_ended(record, later.get(..len))
            } else {
                self.is_old(record)
            };
            if has_ended && !self.is_held(record) {
                expired.extend_from_slice(record);
                self.count += 1;
            } else {
                if kept < start {
                    records.copy_within(start..start + len, kept);
                }
                kept += len;
            }
        }
        records.truncate(kept);
    }

    /// Drops the confirmations that are dated before the cut-off. They are no stored records.
    pub fn sift_confirmations(&mut self, confirmations: &mut Vec<u8>) {
        let all = std::mem::take(confirmations);
        for record in all.chunks_exact(self.rules.record_len) {
            if !self.is_old(record) || self.is_held(record) {
                confirmations.extend_from_slice(record);
            }
        }
    }

    /// A date that cannot be read is never old, and nor is the one that stands for none.
    #[inline]
    fn is_old(&self, record: &[u8]) -> bool {
        self.expiry
            .field
            .read(record)
            .is_some_and(|date| NO_DATE < date && date < self.expiry.cut_off)
    }

    /// Whether a snapshot's version is a deletion from before the cut-off, or was replaced by then.
    #[inline]
    fn has_ended(&mut self, version: &[u8], next: Option<&[u8]>) -> bool {
        let Self { expiry: Expiry { cut_off, field, .. }, rules, .. } = *self;
        let is_replaced_by = |next: &[u8]| {
            let [own, other] = &mut self.words;
            rules.key.extract_fields(version, own);
            rules.key.extract_fields(next, other);
            let count = rules.key.field_words;
            own[..count].iter().eq(&other[..count])
                && field.read(next).is_some_and(|date| date <= *cut_off)
        };
        next.is_some_and(is_replaced_by) || rules.is_deletion(version) && self.is_old(version)
    }

    fn is_held(&mut self, record: &[u8]) -> bool {
        let held = &self.expiry.held;
        !held.is_empty() && held.contains(self.rules.key.common_of(record, &mut self.words[0]))
    }
}
