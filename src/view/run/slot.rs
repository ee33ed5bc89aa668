//! One of the records that statements work on.

use crate::merge::Held;

/// A record. It is only borrowed until something changes it. Compiled code reads and sets the
/// members that are not private.
pub struct Slot<'a> {
    /// The record, unless that is in `own`.
    pub(super) lent: &'a [u8],
    own: Vec<u8>,
    /// The length of the slot's shape. Compiled code relies on no record being shorter.
    least_len: usize,
    /// Where the record is.
    pub(super) address: usize,
    /// Where `own` is if it has the length of the shape, and else 0.
    pub(super) own_address: usize,
    pub(super) is_own: bool,
    /// Whether it holds a record. A miss reads as spaces and zeros.
    pub found: bool,
}

impl<'a> Slot<'a> {
    pub fn missed(blank: &'a [u8]) -> Self {
        Self {
            lent: blank,
            own: Vec::new(),
            least_len: blank.len(),
            address: blank.as_ptr().expose_provenance(),
            own_address: 0,
            is_own: false,
            found: false,
        }
    }

    /// The record, if it outlives any change to the slot.
    #[inline(always)]
    pub fn lent(&self) -> Option<&'a [u8]> {
        (!self.is_own).then_some(self.lent)
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.lent().unwrap_or(&self.own)
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if let Some(record) = self.lent() {
            self.copy(record);
        }
        &mut self.own
    }

    #[inline(always)]
    pub fn lend(&mut self, record: &'a [u8]) {
        assert!(record.len() >= self.least_len);
        self.lent = record;
        self.address = record.as_ptr().expose_provenance();
        self.is_own = false;
        self.found = true;
    }

    #[inline]
    pub fn copy(&mut self, record: &[u8]) {
        self.own.clear();
        self.own.extend_from_slice(record);
        self.use_own();
    }

    /// Takes `record`, and leaves a buffer in its place.
    #[inline]
    pub fn exchange(&mut self, record: &mut Vec<u8>) {
        std::mem::swap(&mut self.own, record);
        self.use_own();
    }

    /// Gives it a record of its own, with any bytes.
    #[cfg(feature = "jit")]
    pub fn make_room(&mut self) {
        self.own.resize(self.least_len, 0);
        self.use_own();
    }

    #[inline(always)]
    fn use_own(&mut self) {
        assert!(self.own.len() >= self.least_len);
        self.address = self.own.as_mut_ptr().expose_provenance();
        self.own_address = if self.own.len() == self.least_len { self.address } else { 0 };
        self.is_own = true;
        self.found = true;
    }

    /// Takes a record of a buffer, whose bytes `resolve` finds if they cannot be borrowed.
    #[inline(always)]
    pub fn hold<'h>(&mut self, held: Held<'a>, resolve: impl FnOnce() -> &'h [u8]) {
        match held {
            Held::Lent(record) => self.lend(record),
            Held::Own(_) => self.copy(resolve()),
        }
    }
}
