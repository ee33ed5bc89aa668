//! What the code has in hand already, so that it reads each field and makes each lookup once.

use cranelift_codegen::ir::Value;

use crate::view::field::Coding;
use crate::view::program::Within;

/// Each fact takes a register or a place on the stack, so only the last used are kept.
const MAX_FACTS: usize = 48;

/// What a value is. A record is known by the value that is its address.
#[derive(Clone, PartialEq)]
pub enum Fact {
    /// The address of this slot's record, and the same if it is known to be the slot's own.
    Address(usize),
    OwnAddress(usize),
    /// The units of a field, or `UNUSUAL`.
    Number {
        record: Value,
        offset: i32,
        coding: Coding,
    },
    /// Up to eight bytes of text, made up with spaces.
    Word {
        record: Value,
        offset: i32,
        len: usize,
    },
    /// This number if it is a date, and else `UNUSUAL`.
    Date(Value),
    /// The address that a lookup gave, in records that do not change.
    Found {
        within: Within,
        key: Vec<Value>,
        date: Option<Value>,
    },
}

#[derive(Clone, Default)]
pub struct Facts(Vec<(Fact, Value)>);

impl Facts {
    pub fn get(&mut self, fact: &Fact) -> Option<Value> {
        let at = self.0.iter().position(|(own, _)| own == fact)?;
        self.0[at..].rotate_left(1);
        self.0.last().map(|&(_, value)| value)
    }

    pub fn add(&mut self, fact: Fact, value: Value) {
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push((fact, value));
    }

    pub fn has_value(&self, value: Value) -> bool {
        self.0.iter().any(|&(_, own)| own == value)
    }

    /// Forgets where the records of these slots are, which puts their fields out of reach too.
    pub fn forget_slots(&mut self, is_forgotten: impl Fn(usize) -> bool) {
        self.0.retain(|(fact, _)| {
            !matches!(*fact, Fact::Address(slot) | Fact::OwnAddress(slot) if is_forgotten(slot))
        });
    }

    /// Forgets the fields of a slot that has been stored into.
    pub fn forget_fields(&mut self, slot: usize) {
        let Some(changed) = self.get(&Fact::OwnAddress(slot)) else {
            return self.forget_slots(|own| own == slot);
        };
        self.0.retain(|(fact, _)| match *fact {
            Fact::Number { record, .. } | Fact::Word { record, .. } => record != changed,
            _ => true,
        });
    }

    /// Keeps what also holds on the `other` way to one place.
    pub fn keep_common(&mut self, other: &Self) {
        self.0.retain(|known| other.0.contains(known));
    }
}
