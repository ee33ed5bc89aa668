//! The values of some slots and variables, kept to be put back.

use std::collections::VecDeque;

use super::frame::Frame;
use crate::codec::Exact;
use crate::view::program::Locals;

enum Kept<'a> {
    Missed,
    Lent(&'a [u8]),
    /// The record is the next so many of the copied bytes.
    Copied(usize),
}

/// A queue of snapshots.
#[derive(Default)]
pub struct Snapshots<'a> {
    records: VecDeque<Kept<'a>>,
    bytes: Vec<u8>,
    restored_bytes: usize,
    numbers: VecDeque<Exact>,
    texts: VecDeque<Vec<u8>>,
}

impl<'a> Snapshots<'a> {
    /// Adds a snapshot of `locals`. `borrow` gives a slot's record if that need not be copied.
    #[inline]
    pub fn take<'f>(
        &mut self,
        frame: &Frame<'f>,
        locals: &Locals,
        borrow: impl Fn(Option<&'f [u8]>) -> Option<&'a [u8]>,
    ) {
        for slot in locals.slots.iter().map(|&slot| &frame.slots[slot]) {
            self.records.push_back(match borrow(slot.lent()) {
                _ if !slot.found => Kept::Missed,
                Some(record) => Kept::Lent(record),
                None => {
                    self.bytes.extend_from_slice(slot.bytes());
                    Kept::Copied(slot.bytes().len())
                }
            });
        }
        locals.numbers.iter().for_each(|&at| self.numbers.push_back(frame.numbers[at]));
        locals.texts.iter().for_each(|&at| self.texts.push_back(frame.texts[at].clone()));
    }

    /// Puts back the oldest snapshot, which must be of `locals`.
    #[inline]
    pub fn restore<'f>(&mut self, frame: &mut Frame<'f>, locals: &Locals)
    where
        'a: 'f,
    {
        const SAME: &str = "the snapshot is of the same locals";
        for &slot in &locals.slots {
            match self.records.pop_front().expect(SAME) {
                Kept::Missed => frame.set_missed(slot),
                Kept::Lent(record) => frame.slots[slot].lend(record),
                Kept::Copied(len) => {
                    frame.slots[slot].copy(&self.bytes[self.restored_bytes..][..len]);
                    self.restored_bytes += len;
                }
            }
        }
        locals
            .numbers
            .iter()
            .for_each(|&at| frame.numbers[at] = self.numbers.pop_front().expect(SAME));
        locals.texts.iter().for_each(|&at| frame.texts[at] = self.texts.pop_front().expect(SAME));
    }

    pub fn copied_bytes(&self) -> usize {
        self.bytes.len()
    }
}
