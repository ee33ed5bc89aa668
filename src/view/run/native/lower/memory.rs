//! Finds fields in their slots, and loads and stores exactly their bytes.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I64};
use cranelift_codegen::ir::{AliasRegion, InstBuilder, MemFlags, Type, Value};

use super::builder::{Lowering, Place};
use crate::view::field::{Bounded, Count, Field};

use crate::view::run::native::code::SCRATCH_BYTES;

/// Longer runs of bytes are copied and filled by the C library.
pub const MAX_INLINE_BYTES: usize = 192;

/// For records, the scratch room, numbers and counters, which may have any alignment.
pub fn data() -> MemFlags {
    MemFlags::new().with_notrap().with_alias_region(Some(AliasRegion::Heap))
}

/// The types and offsets that cover `len` bytes, widest first. They do not overlap, because a load
/// from two recent stores would have to wait for both.
fn pieces(len: usize) -> impl Iterator<Item = (Type, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let width = 1 << (len - end).min(16).checked_ilog2()?;
        end += width;
        let integer = || Type::int_with_byte_size(width as u16).expect("it is a power of two");
        Some((if width == 16 { I8X16 } else { integer() }, end - width))
    })
}

impl Lowering<'_, '_> {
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
        place.readable = 0;
        Some(place)
    }

    /// The place of `field` in its slot's own copy of the record.
    pub fn place_to_change(&mut self, field: &Field) -> Option<Place> {
        self.own(field.slot);
        self.place(field)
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

    /// Adds `amount` to the word at `place`.
    pub fn increase(&mut self, place: Place, amount: Value) {
        let before = self.load(I64, place);
        let after = self.ins().iadd(before, amount);
        self.store(after, place);
    }

    /// The entry of a table of bytes or of pairs of bytes.
    pub fn table_entry<T>(&mut self, table: &'static [T], at: Value) -> Value {
        let start = self.address_of(table.as_ptr());
        let address = self.multiply_and_add(at, size_of::<T>() as i64, start);
        let kind = Type::int_with_byte_size(size_of::<T>() as u16).expect("it is an integer");
        let entry = self.ins().load(kind, MemFlags::trusted().with_readonly(), address, 0);
        self.ins().uextend(I64, entry)
    }

    /// Up to eight bytes as a word, with the last byte lowest.
    pub fn load_word(&mut self, place: Place, len: usize) -> Value {
        if len.count_ones() > 1
            && let Some(last_start) = place.readable.checked_sub(8)
        {
            let start = place.offset.min(last_start as i32);
            let around = self.load_word(Place { offset: start, ..place }, 8);
            let word = self.ins().ishl_imm(around, i64::from(8 * (place.offset - start)));
            return self.ins().ushr_imm(word, 64 - 8 * len as i64);
        }
        pieces(len).fold(self.word(0), |word, (kind, offset)| {
            let piece = self.load(kind, place.plus(offset));
            let piece = if kind == I8 { piece } else { self.ins().bswap(piece) };
            let piece = if kind == I64 { piece } else { self.ins().uextend(I64, piece) };
            let piece =
                self.ins().ishl_imm(piece, 8 * (len - offset - kind.bytes() as usize) as i64);
            self.ins().bor(word, piece)
        })
    }

    /// Stores the lowest `len` bytes of a word, with the lowest last.
    pub fn store_word(&mut self, word: Value, place: Place, len: usize) {
        if len == 0 {
            return;
        }
        let raised = self.ins().ishl_imm(word, 64 - 8 * len as i64);
        let in_order = if len == 1 { word } else { self.ins().bswap(raised) };
        for (kind, offset) in pieces(len) {
            let piece = self.ins().ushr_imm(in_order, 8 * offset as i64);
            let piece = if kind == I64 { piece } else { self.ins().ireduce(kind, piece) };
            self.store(piece, place.plus(offset));
        }
    }

    /// Copies bytes that may overlap.
    pub fn copy(&mut self, to: Place, from: Place, len: usize) {
        if len > MAX_INLINE_BYTES {
            let len = self.count(len);
            return self.copy_some(to, from, len);
        }
        let loaded: Vec<_> =
            pieces(len).map(|(kind, at)| (self.load(kind, from.plus(at)), at)).collect();
        loaded.into_iter().for_each(|(value, at)| self.store(value, to.plus(at)));
    }

    /// A word that is zero if the two records have the same bytes in all of `parts`.
    pub fn difference(&mut self, a: Place, b: Place, parts: &[Range<usize>]) -> Value {
        let mut difference = self.word(0);
        for part in parts {
            for start in part.clone().step_by(8) {
                let [a, b] =
                    [a, b].map(|own| self.load_word(own.plus(start), (part.end - start).min(8)));
                let differs = self.ins().bxor(a, b);
                difference = self.ins().bor(difference, differs);
            }
        }
        difference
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
        for start in (0..len).step_by(8) {
            for (kind, at) in pieces((len - start).min(8)) {
                let bytes = u64::from_ne_bytes([byte; 8]) >> (64 - kind.bits());
                let piece = self.ins().iconst(kind, bytes as i64);
                self.store(piece, to.plus(start + at));
            }
        }
    }

    pub fn fill_some(&mut self, to: Place, byte: u8, len: Value) {
        let arguments = [self.address(to), self.word(byte.into()), len];
        self.call_address(self.memory_signature, libc::memset as *const (), &arguments);
    }
}
