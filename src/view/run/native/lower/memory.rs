//! Finds fields in their slots, and loads and stores exactly their bytes.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I64};
use cranelift_codegen::ir::{AliasRegion, InstBuilder, MemFlags, Type, Value};

use super::builder::{Lowering, Place};
use crate::view::field::{Bounded, Count, Field};
use crate::view::run::frame::Slot;
use crate::view::run::native::callbacks;
use crate::view::run::native::code::SCRATCH_BYTES;

/// Longer runs of bytes are copied and filled by the C library.
pub const MAX_INLINE_BYTES: usize = 128;

/// For records, the scratch room, numbers and counters, which may have any alignment.
pub fn data() -> MemFlags {
    MemFlags::new().with_notrap().with_alias_region(Some(AliasRegion::Heap))
}

/// For the slots themselves, which only callbacks change.
fn slot_table() -> MemFlags {
    MemFlags::trusted().with_alias_region(Some(AliasRegion::Table))
}

/// The widest type of at most `len` bytes, and the offsets at which it covers them all. The last
/// may overlap the one before it.
fn pieces(len: usize) -> (Type, Vec<usize>) {
    let width = 1 << len.min(16).ilog2();
    let integer = || Type::int_with_byte_size(width as u16).expect("it is a power of two");
    let offsets = (0..len).step_by(width).map(|offset| offset.min(len - width));
    (if width == 16 { I8X16 } else { integer() }, offsets.collect())
}

impl Lowering<'_, '_> {
    fn slot_member(&mut self, slot: usize, member: usize, kind: Type) -> Value {
        assert!(slot < self.stage.run.program.slots.len());
        let place = Place::at(self.arguments.slots).plus(slot * size_of::<Slot>() + member);
        self.ins().load(kind, slot_table(), place.base, place.offset)
    }

    pub fn is_found(&mut self, slot: usize) -> Value {
        self.slot_member(slot, offset_of!(Slot, found), I8)
    }

    /// The start of `len` bytes of the record in `slot`.
    pub fn record(&mut self, slot: usize, len: usize) -> Place {
        assert!(len <= self.stage.run.program.slots[slot].len());
        Place::at(self.slot_member(slot, Slot::ADDRESS_OFFSET, I64))
    }

    pub fn place(&mut self, field: &Field) -> Option<Place> {
        let spare = self.stage.run.program.slots[field.slot].len();
        let spare = spare.checked_sub(field.offset + field.len)?;
        let mut place = self.record(field.slot, field.offset + field.len).plus(field.offset);
        if field.shifts.is_empty() {
            return Some(place);
        }
        let mut shifted = self.word(0);
        for shift in &field.shifts {
            let steps = self.bounded(&shift.steps)?;
            let steps = self.ins().iadd_imm(steps, -(shift.steps.least as i64));
            let bytes = self.ins().imul_imm(steps, shift.stride as i64);
            shifted = self.ins().iadd(shifted, bytes);
        }
        self.require_within(shifted, 0, spare as i64);
        place.base = self.ins().iadd(place.base, shifted);
        Some(place)
    }

    /// The place of `field` in its slot's own copy of the record.
    pub fn place_to_change(&mut self, field: &Field) -> Option<Place> {
        self.own(field.slot);
        self.place(field)
    }

    /// Gives `slot` its own copy of its record.
    pub fn own(&mut self, slot: usize) {
        if self.owned_slot != Some(slot) {
            let [lent, owned] = [(); 2].map(|()| self.builder.create_block());
            self.builder.set_cold_block(lent);
            let is_own = self.slot_member(slot, Slot::IS_OWN_OFFSET, I8);
            self.ins().brif(is_own, owned, &[], lent, &[]);
            self.builder.switch_to_block(lent);
            self.call(callbacks::own_slot, slot, &[]);
            self.ins().jump(owned, &[]);
            self.builder.switch_to_block(owned);
        }
    }

    /// A subscript, or the size of a table.
    pub fn bounded(&mut self, Bounded { value, least, most, .. }: &Bounded) -> Option<Value> {
        let value = self.whole_count(value)?;
        let most = self.whole_count(most)?;
        self.require_that(value, IntCC::SignedGreaterThanOrEqual, *least as i64);
        let is_within = self.ins().icmp(IntCC::SignedLessThanOrEqual, value, most);
        self.require(is_within);
        Some(value)
    }

    fn whole_count(&mut self, count: &Count) -> Option<Value> {
        match count {
            Count::Constant(constant) => Some(self.count(*constant)),
            Count::Variable(variable) => self.variable(*variable).whole(),
            Count::Field(field) => self.field_number(field)?.whole(),
        }
    }

    /// Takes `len` bytes of the scratch room, until the end of the statement.
    pub fn take_scratch(&mut self, len: usize) -> Option<Place> {
        let start = self.scratch_used;
        self.scratch_used = Some(start + len).filter(|&end| end <= SCRATCH_BYTES)?;
        Some(Place::at(self.arguments.scratch).plus(start))
    }

    pub fn load(&mut self, kind: Type, place: Place) -> Value {
        self.ins().load(kind, data(), place.base, place.offset)
    }

    pub fn store(&mut self, value: Value, place: Place) {
        self.ins().store(data(), value, place.base, place.offset);
    }

    /// Up to eight bytes as a word, with the last byte lowest.
    pub fn load_word(&mut self, place: Place, len: usize) -> Value {
        let mut word = self.word(0);
        if len == 0 {
            return word;
        }
        let (kind, offsets) = pieces(len);
        for offset in offsets {
            let piece = self.load(kind, place.plus(offset));
            let piece = if kind == I8 { piece } else { self.ins().bswap(piece) };
            let piece = if kind == I64 { piece } else { self.ins().uextend(I64, piece) };
            let piece =
                self.ins().ishl_imm(piece, 8 * (len - offset - kind.bytes() as usize) as i64);
            word = self.ins().bor(word, piece);
        }
        word
    }

    /// Stores the lowest `len` bytes of a word, with the lowest last.
    pub fn store_word(&mut self, word: Value, place: Place, len: usize) {
        let (kind, offsets) = pieces(len);
        for offset in offsets {
            let piece =
                self.ins().ushr_imm(word, 8 * (len - offset - kind.bytes() as usize) as i64);
            let piece = if kind == I64 { piece } else { self.ins().ireduce(kind, piece) };
            let piece = if kind == I8 { piece } else { self.ins().bswap(piece) };
            self.store(piece, place.plus(offset));
        }
    }

    /// Copies bytes that may overlap.
    pub fn copy(&mut self, to: Place, from: Place, len: usize) {
        if len > MAX_INLINE_BYTES {
            let len = self.count(len);
            self.copy_some(to, from, len);
        } else if len > 0 {
            let (kind, offsets) = pieces(len);
            let values: Vec<_> = offsets.iter().map(|&at| self.load(kind, from.plus(at))).collect();
            values.into_iter().zip(offsets).for_each(|(value, at)| self.store(value, to.plus(at)));
        }
    }

    pub fn copy_some(&mut self, to: Place, from: Place, len: Value) {
        let arguments = [self.address(to), self.address(from), len];
        self.call_address(self.memory_signature, libc::memmove as *const (), &arguments);
    }

    pub fn space(&self) -> u8 {
        self.stage.run.program.catalog.codepage.space()
    }

    pub fn fill(&mut self, to: Place, byte: u8, len: usize) {
        if len > MAX_INLINE_BYTES {
            let len = self.count(len);
            return self.fill_some(to, byte, len);
        }
        let word = self.word(i64::from_be_bytes([byte; 8]));
        for start in (0..len).step_by(8) {
            self.store_word(word, to.plus(start), (len - start).min(8));
        }
    }

    pub fn fill_some(&mut self, to: Place, byte: u8, len: Value) {
        let arguments = [self.address(to), self.word(byte.into()), len];
        self.call_address(self.memory_signature, libc::memset as *const (), &arguments);
    }
}
