//! What a pass did with an entity's records.

use super::outcome::{Outcome, Standing};
use std::ops::AddAssign;

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub inserted: u64,
    pub new: u64,
    pub changed: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub duplicates: u64,
    /// The duplicates that are older than what a `current` entity knows of their keys.
    pub stale: u64,
    /// The unchanged records that are kept as confirmations.
    pub confirmed: u64,
    pub rejected: u64,
    pub implied_deletes: u64,
    pub superseded: u64,
    pub purged: u64,
    /// Stored records whose retention has ended.
    pub expired: u64,
    /// Records of the feed that have an erased key.
    pub erased: u64,
    /// Keys that were live before the pass. It is complete only for a full feed.
    pub live_keys: u64,
}

impl Tally {
    /// Counts a record as it leaves the buffer.
    #[inline(always)]
    pub(super) fn count(&mut self, outcome: Outcome, standing: Standing) {
        match (outcome, standing) {
            (Outcome::Consulted(_) | Outcome::Carried(_), _)
            | (Outcome::Unchanged, Standing::Recalled { .. }) => return,
            (Outcome::New, _) => self.new += 1,
            (Outcome::Changed, _) => self.changed += 1,
            (Outcome::Deleted, _) => self.deleted += 1,
            (Outcome::Implied, _) => self.implied_deletes += 1,
            (Outcome::Unchanged, Standing::Stale) => self.duplicates += 1,
            (Outcome::Unchanged, _) => self.unchanged += 1,
        }
        match standing {
            Standing::Ordinary => {}
            Standing::Stale => self.stale += 1,
            Standing::Confirms => self.confirmed += 1,
            Standing::Recalled { .. } => self.inserted += 1,
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.inserted += other.inserted;
        self.rejected += other.rejected;
        self.stale += other.stale;
        self.confirmed += other.confirmed;
        self.new += other.new;
        self.changed += other.changed;
        self.deleted += other.deleted;
        self.unchanged += other.unchanged;
        self.duplicates += other.duplicates;
        self.implied_deletes += other.implied_deletes;
        self.superseded += other.superseded;
        self.purged += other.purged;
        self.expired += other.expired;
        self.erased += other.erased;
        self.live_keys += other.live_keys;
    }
}
