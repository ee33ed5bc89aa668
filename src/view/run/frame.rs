//! The records and variables that statements work on.

use std::ops::Deref;
use std::sync::Arc;

use super::shared::Run;
use crate::codec::Exact;
use crate::merge::Held;
use crate::view::Shape;
use crate::view::buffers::{BorrowedBuffer, BufferPool};

/// A record. It is only borrowed until something changes it.
pub struct Slot<'a> {
    lent: Option<&'a [u8]>,
    own: Vec<u8>,
    /// The length of the slot's shape. Compiled code relies on no record being shorter.
    least_len: usize,
    /// Where the record is, and whether that is in `own`, in a form that compiled code can read.
    address: usize,
    is_own: bool,
    /// Whether it holds a record. A miss reads as spaces and zeros.
    pub found: bool,
}

impl<'a> Slot<'a> {
    #[cfg(feature = "jit")]
    pub const ADDRESS_OFFSET: usize = std::mem::offset_of!(Self, address);
    #[cfg(feature = "jit")]
    pub const IS_OWN_OFFSET: usize = std::mem::offset_of!(Self, is_own);

    fn missed(blank: &'a [u8]) -> Self {
        let address = blank.as_ptr().expose_provenance();
        let least_len = blank.len();
        Self { lent: Some(blank), own: Vec::new(), least_len, address, is_own: false, found: false }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.lent.unwrap_or(&self.own)
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if let Some(record) = self.lent {
            self.copy(record);
        }
        &mut self.own
    }

    #[inline(always)]
    pub fn lend(&mut self, record: &'a [u8]) {
        assert!(record.len() >= self.least_len);
        self.lent = Some(record);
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

    #[inline(always)]
    fn use_own(&mut self) {
        assert!(self.own.len() >= self.least_len);
        self.lent = None;
        self.address = self.own.as_mut_ptr().expose_provenance();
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

pub struct Frame<'a> {
    pub run: &'a Run<'a>,
    pub slots: Vec<Slot<'a>>,
    pub numbers: Vec<Exact>,
    pub texts: Vec<Vec<u8>>,
    /// The space of the repository's code page.
    pub space: u8,
    pub buffers: BufferPool,
}

impl<'a> Frame<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let program = run.program;
        let empty = |shape: &'a Arc<Shape>| Slot::missed(&shape.initial);
        let spare = Slot::missed(&[]);
        Self {
            run,
            slots: program.slots.iter().map(empty).chain([spare]).collect(),
            numbers: vec![Exact::default(); program.numbers],
            texts: vec![Vec::new(); program.texts],
            space: program.catalog.codepage.space(),
            buffers: BufferPool::default(),
        }
    }

    /// A slot that no statement names.
    pub fn spare_slot(&self) -> usize {
        self.slots.len() - 1
    }

    /// Fills a slot with spaces and zeros.
    #[inline]
    pub fn start(&mut self, slot: usize) {
        self.slots[slot].lend(&self.run.program.slots[slot].initial);
    }

    #[inline]
    pub fn set_missed(&mut self, slot: usize) {
        self.start(slot);
        self.slots[slot].found = false;
    }

    #[inline]
    pub fn copy_slot(&mut self, to: usize, from: usize) {
        let [to, from] =
            self.slots.get_disjoint_mut([to, from]).expect("no slot is copied to itself");
        match from.lent {
            Some(record) => to.lend(record),
            None => to.copy(&from.own),
        }
    }

    /// The record in `slot`, if it outlives any change to the frame.
    #[inline(always)]
    pub fn lent(&self, slot: usize) -> Option<&'a [u8]> {
        self.slots[slot].lent
    }
}

/// The value of a text expression.
pub enum TextValue<'f> {
    Direct(&'f [u8]),
    Made(BorrowedBuffer<'f>),
}

impl Deref for TextValue<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Direct(bytes) => bytes,
            Self::Made(made) => &made.bytes,
        }
    }
}
