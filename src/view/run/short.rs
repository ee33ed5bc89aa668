//! Arithmetic within a machine word, which serves most statements. It gives up, having changed
//! nothing, at anything unusual; the exact way then does the work, or finds the fault.

use super::frame::Frame;
use crate::codec::{Short, number};
use crate::view::field::{Coding, Field};
use crate::view::program::Number;
use crate::view::syntax::Operator;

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
        let Coding::Number(kind, digits) = &field.coding else { return None };
        if !field.shifts.is_empty() {
            return None;
        }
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
        let Coding::Number(kind, digits) = &field.coding else { return None };
        if !field.shifts.is_empty() {
            return None;
        }
        let units = self.short(number)?.cut_to(kind.scale.into())?.into();
        let out = &mut self.slots[field.slot].bytes_mut()[field.offset..field.offset + field.len];
        field.holds(kind, units).then(|| number::write(kind, units, *digits, out))
    }
}
