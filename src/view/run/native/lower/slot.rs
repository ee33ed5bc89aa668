//! Reads and sets the slots, as the methods of [`Slot`] do.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{AliasRegion, InstBuilder, MemFlags, Type, Value};

use super::builder::{Lowering, Place};
use super::facts::Fact;
use crate::view::run::native::callbacks;
use crate::view::run::slot::Slot;

/// A longer record is left to the interpreter, which lends it until it is changed.
pub const MAX_COPIED_BYTES: usize = 1024;

fn flags() -> MemFlags {
    MemFlags::trusted().with_alias_region(Some(AliasRegion::Table))
}

impl Lowering<'_, '_> {
    fn member_offset(&self, slot: usize, member: usize) -> i32 {
        assert!(slot < self.stage.run.program.slots.len());
        Place::at(self.arguments.slots).plus(slot * size_of::<Slot>() + member).offset
    }

    fn slot_member(&mut self, slot: usize, member: usize, kind: Type) -> Value {
        let slots = self.arguments.slots;
        let offset = self.member_offset(slot, member);
        self.ins().load(kind, flags(), slots, offset)
    }

    fn set_slot_member(&mut self, slot: usize, member: usize, value: Value) {
        let slots = self.arguments.slots;
        let offset = self.member_offset(slot, member);
        self.ins().store(flags(), value, slots, offset);
    }

    pub fn flag(&mut self, is_set: bool) -> Value {
        self.ins().iconst(I8, i64::from(is_set))
    }

    pub fn is_found(&mut self, slot: usize) -> Value {
        self.slot_member(slot, offset_of!(Slot, found), I8)
    }

    pub fn set_found(&mut self, slot: usize, is_found: Value) {
        self.set_slot_member(slot, offset_of!(Slot, found), is_found);
    }

    pub fn record_len(&self, slot: usize) -> usize {
        self.stage.run.program.slots[slot].len()
    }

    /// The address of the slot's record of spaces and zeros.
    pub fn blank(&mut self, slot: usize) -> Value {
        self.address_of(self.stage.run.program.slots[slot].initial.as_ptr())
    }

    /// The address of the record that is in `slot` at this very point.
    pub fn present_address(&mut self, slot: usize) -> Value {
        self.slot_member(slot, offset_of!(Slot, address), I64)
    }

    /// The start of `len` bytes of the record that the current statement found in `slot`.
    pub fn record(&mut self, slot: usize, len: usize) -> Place {
        let readable = self.record_len(slot);
        assert!(len <= readable);
        let address = self.facts.get(&Fact::OwnAddress(slot));
        let address = address
            .unwrap_or_else(|| self.fact(Fact::Address(slot), |own| own.present_address(slot)));
        Place { readable, ..Place::at(address) }
    }

    /// Has `slot` borrow a record of its length that outlives the machine.
    pub fn lend(&mut self, slot: usize, address: Value, is_found: Value) {
        let len = self.count(self.record_len(slot));
        let is_own = self.flag(false);
        self.set_slot_member(slot, offset_of!(Slot, lent), address);
        self.set_slot_member(slot, offset_of!(Slot, lent) + size_of::<usize>(), len);
        self.set_slot_member(slot, offset_of!(Slot, address), address);
        self.set_slot_member(slot, offset_of!(Slot, is_own), is_own);
        self.set_found(slot, is_found);
    }

    pub fn set_missed(&mut self, slot: usize) {
        let blank = self.blank(slot);
        let is_found = self.flag(false);
        self.lend(slot, blank, is_found);
    }

    /// Gives `slot` its own copy of the record at `source`, and returns the address of that.
    pub fn copy_into(&mut self, slot: usize, source: Place) -> Value {
        let address = self.either(
            |own| {
                let address = own.slot_member(slot, offset_of!(Slot, own_address), I64);
                own.require(address);
                address
            },
            |own| own.call(callbacks::make_room, slot, &[]),
        );
        let yes = self.flag(true);
        self.set_slot_member(slot, offset_of!(Slot, address), address);
        self.set_slot_member(slot, offset_of!(Slot, is_own), yes);
        self.set_found(slot, yes);
        self.copy(Place::at(address), source, self.record_len(slot));
        address
    }

    /// Fills `slot` with a copy of another's record, or else with spaces and zeros. This has no checks.
    pub fn start(&mut self, slot: usize, from: Option<usize>) -> Option<()> {
        let len = self.record_len(slot);
        if len > MAX_COPIED_BYTES || from.is_some_and(|from| self.record_len(from) != len) {
            return None;
        }
        let source = match from {
            Some(from) => self.record(from, len),
            None => Place::at(self.blank(slot)),
        };
        let address = self.copy_into(slot, source);
        self.facts.forget_slots(|own| own == slot);
        self.facts.add(Fact::OwnAddress(slot), address);
        Some(())
    }

    /// Gives `slot` its own copy of its record, before the current statement.
    pub fn own(&mut self, slot: usize) {
        self.fact(Fact::OwnAddress(slot), |own| {
            own.facts.forget_slots(|known| known == slot);
            let [lent, owned] = own.blocks();
            own.builder.set_cold_block(lent);
            let is_own = own.slot_member(slot, offset_of!(Slot, is_own), I8);
            own.ins().brif(is_own, owned, &[], lent, &[]);
            own.builder.switch_to_block(lent);
            own.call(callbacks::own_slot, slot, &[]);
            own.jump_and_begin(owned, owned);
            own.present_address(slot)
        });
    }
}
