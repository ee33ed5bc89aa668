//! The records and variables that statements work on.

use std::ops::Deref;
use std::sync::Arc;

use super::shared::Run;
use super::slot::Slot;
use crate::codec::Exact;
use crate::error::Hex;
use crate::view::Shape;
use crate::view::access::trim_end;
use crate::view::buffers::{BorrowedBuffer, BufferPool};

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

    /// A view's text as part of a message.
    pub fn printable(&self, text: &[u8]) -> String {
        let printable = self.run.program.catalog.codepage.printable(trim_end(text, self.space));
        printable.unwrap_or_else(|| Hex(text).to_string())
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
        match from.lent() {
            Some(record) => to.lend(record),
            None => to.copy(from.bytes()),
        }
    }

    /// The record in `slot`, if it outlives any change to the frame.
    #[inline(always)]
    pub fn lent(&self, slot: usize) -> Option<&'a [u8]> {
        self.slots[slot].lent()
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
