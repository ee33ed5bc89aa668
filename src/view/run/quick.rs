//! The quick ways to do what most statements do: arithmetic within a machine word, and adding to a
//! summary's existing row. Each gives up, having changed nothing, at anything unusual; the general
//! way then does the work, or finds the fault.

use super::frame::Frame;
use super::summary::Accumulator;
use super::summary_cell::{ordered, read_ordered, read_total, write_total};
use crate::codec::{Short, Wide, load_word, number};
use crate::view::program::{Coding, Field, Number, Shortcut, Summary};
use crate::view::syntax::{Operator, Role};

impl Frame<'_> {
    #[inline(always)]
    pub fn short(&self, number: &Number) -> Option<Short> {
        match number {
            Number::Field(field) => self.short_field(field),
            Number::Constant(constant) => constant.short(),
            _ => self.short_computed(number),
        }
    }

    #[inline(always)]
    fn short_field(&self, field: &Field) -> Option<Short> {
        let (Coding::Number(kind, digits), true) = (&field.coding, field.shifts.is_empty()) else {
            return None;
        };
        let bytes = &self.slots[field.slot].bytes()[field.offset..field.offset + field.len];
        Some(Short { units: number::read_short(kind, bytes, *digits)?, scale: kind.scale.into() })
    }

    fn short_computed(&self, number: &Number) -> Option<Short> {
        match number {
            Number::Variable(variable) => self.numbers[*variable].short(),
            Number::Negative(operand) => self.short(operand)?.negated(),
            Number::Rounded(operands) => {
                self.short(&operands[0])?.rounded(self.short(&operands[1])?)
            }
            Number::Arithmetic(first, rest) => {
                rest.iter().try_fold(self.short(first)?, |result, (operator, next)| {
                    let next = self.short(next)?;
                    match operator {
                        Operator::Add => result.add(next),
                        Operator::Subtract => result.add(next.negated()?),
                        Operator::Multiply => result.multiply(next),
                        Operator::Divide => None,
                    }
                })
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn store_short(&mut self, field: &Field, number: &Number) -> Option<()> {
        let (Coding::Number(kind, digits), true) = (&field.coding, field.shifts.is_empty()) else {
            return None;
        };
        let units = self.short(number)?.cut_to(kind.scale.into())?.into();
        let out = &mut self.slots[field.slot].bytes_mut()[field.offset..field.offset + field.len];
        number::fits(kind, units).then(|| number::write(kind, units, *digits, out))
    }

    /// One to eight bytes of a record.
    #[inline(always)]
    pub fn word(&self, slot: usize, offset: usize, len: usize) -> u64 {
        let record = &self.slots[slot].bytes()[offset..];
        match record.first_chunk() {
            Some(word) => u64::from_be_bytes(*word) & u64::MAX << (64 - 8 * len),
            None => load_word(&record[..len]) << (64 - 8 * len),
        }
    }

    /// Adds a record to the row of its group, without building a row of its own.
    #[inline(always)]
    pub fn add_quickly(
        &self,
        shortcut: &Shortcut,
        summary: &Summary,
        accumulator: &mut Accumulator,
    ) -> Option<()> {
        let (mut key, mut values) = ([0; Shortcut::MAX_PARTS], [0; Shortcut::MAX_PARTS]);
        for (word, part) in key.iter_mut().zip(&shortcut.key) {
            *word = self.word(part.slot, part.offset, part.len) | part.padding;
        }
        for (units, value) in values.iter_mut().zip(&shortcut.values) {
            *units = self
                .short(&value.number)?
                .cut_to(value.scale)
                .filter(|units| value.range.contains(units))?;
        }
        let row = accumulator.find(&key[..shortcut.key.len()])?;
        for (&units, (role, cell)) in values.iter().zip(&summary.cells) {
            let cell = &mut row[cell.start..];
            match role {
                Role::Sum => write_total(read_total(cell) + Wide::from(units), cell),
                _ if (i128::from(units) < read_ordered(cell)) == (*role == Role::Min) => {
                    cell[..size_of::<i128>()].copy_from_slice(&ordered(units.into()));
                }
                _ => {}
            }
        }
        Some(())
    }
}
