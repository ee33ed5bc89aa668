//! Keeps a record from being both posted and rejected.
//!
//! From the first posting that a REJECT may follow, the record's postings are held back until the
//! views have finished with it. A view that looks into an entity must see what was written there,
//! so that much is posted at once, and the record can no longer be rejected.

use std::ops::Range;

use crate::ids::EntityId;
use crate::view::plan::Guard;
use crate::view::program::Route;

pub struct HeldWrite {
    pub to: Route,
    pub counter: usize,
    /// The record's place in the postings' `bytes`.
    pub bytes: Range<usize>,
}

/// What has been written on account of the current input record.
#[derive(Default)]
pub struct Postings {
    pub held: Vec<HeldWrite>,
    pub bytes: Vec<u8>,
    is_holding: bool,
    /// Whether something was posted that cannot be taken back.
    pub has_posted: bool,
}

impl Postings {
    /// Whether a posting must wait.
    pub fn must_hold(&mut self, guard: Guard) -> bool {
        self.is_holding |= guard == Guard::PostsEarly;
        self.has_posted |= !self.is_holding;
        self.is_holding
    }

    pub fn hold(&mut self, record: &[u8], to: Route, counter: usize) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record);
        self.held.push(HeldWrite { to, counter, bytes: start..self.bytes.len() });
    }

    /// Takes out the inserts into `entity`, or all held writes.
    pub fn take(&mut self, entity: Option<EntityId>) -> Vec<HeldWrite> {
        let is_wanted = |write: &mut HeldWrite| {
            entity.is_none_or(|entity| matches!(write.to, Route::Buffer(own) if own == entity))
        };
        self.held.extract_if(.., is_wanted).collect()
    }

    #[inline(always)]
    pub fn is_untouched(&self) -> bool {
        !self.is_holding && !self.has_posted
    }

    pub fn clear(&mut self) {
        self.held.clear();
        self.bytes.clear();
        self.is_holding = false;
        self.has_posted = false;
    }
}
