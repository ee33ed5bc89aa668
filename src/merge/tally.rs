//! What a pass did with an entity's records.

use std::ops::AddAssign;

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub inserted: u64,
    pub new: u64,
    pub changed: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub duplicates: u64,
    pub rejected: u64,
    pub implied_deletes: u64,
    pub superseded: u64,
    pub purged: u64,
    /// Keys that were live before the pass. It is complete only for a full feed.
    pub live_keys: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.inserted += other.inserted;
        self.rejected += other.rejected;
        self.new += other.new;
        self.changed += other.changed;
        self.deleted += other.deleted;
        self.unchanged += other.unchanged;
        self.duplicates += other.duplicates;
        self.implied_deletes += other.implied_deletes;
        self.superseded += other.superseded;
        self.purged += other.purged;
        self.live_keys += other.live_keys;
    }
}
