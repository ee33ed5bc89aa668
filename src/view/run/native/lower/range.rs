//! What is known of a number's size when compiling, and the checks that this spares.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value};

use super::builder::Lowering;
use crate::view::syntax::Operator;

impl Lowering<'_, '_> {
    /// The value of a constant.
    pub fn known(&self, value: Value) -> Option<i64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(value).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }

    /// The least and the most that `value` can be.
    pub fn range(&self, value: Value) -> (i64, i64) {
        let constant = self.known(value).map(|constant| (constant, constant));
        constant.or_else(|| self.ranges.get(&value).copied()).unwrap_or((i64::MIN, i64::MAX))
    }

    pub fn require_within(&mut self, value: Value, least: i64, most: i64) {
        let (own_least, own_most) = self.range(value);
        if own_least < least || own_most > most {
            let above = self.ins().iadd_imm(value, least.wrapping_neg());
            self.require_that(above, IntCC::UnsignedLessThanOrEqual, most.wrapping_sub(least));
        }
    }

    /// A sum, a difference or a product, which is checked if it might not fit a word.
    pub fn combine(&mut self, a: Value, operator: Operator, b: Value) -> Value {
        let [[a_least, a_most], [b_least, b_most]] =
            [a, b].map(|value| <[i64; 2]>::from(self.range(value)));
        let corners = [(a_least, b_least), (a_least, b_most), (a_most, b_least), (a_most, b_most)];
        let corners = corners.map(|(a, b)| match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            _ => a.checked_mul(b),
        });
        // `None` is the least of all.
        let Some((least, most)) =
            corners.iter().min().copied().flatten().zip(corners.iter().max().copied().flatten())
        else {
            let (result, overflows) = match operator {
                Operator::Add => self.ins().sadd_overflow(a, b),
                Operator::Subtract => self.ins().ssub_overflow(a, b),
                _ => self.ins().smul_overflow(a, b),
            };
            self.forbid(overflows);
            return result;
        };
        let result = match operator {
            Operator::Add => self.ins().iadd(a, b),
            Operator::Subtract => self.ins().isub(a, b),
            _ => self.ins().imul(a, b),
        };
        self.ranges.insert(result, (least, most));
        result
    }

    /// The quotient of a number that is not negative and is at most `most`.
    pub fn divided(&mut self, value: Value, divisor: u64, most: u64) -> Value {
        // A reciprocal that is rounded up is exact while the error that it adds is below one unit.
        let reciprocal = (u64::MAX / divisor).wrapping_add(1);
        let error = reciprocal.wrapping_mul(divisor);
        if divisor.is_power_of_two() || most.checked_mul(error).is_none() {
            return self.ins().udiv_imm(value, divisor as i64);
        }
        let reciprocal = self.word(reciprocal as i64);
        self.ins().umulhi(value, reciprocal)
    }

    /// The quotient and the remainder.
    pub fn split(&mut self, value: Value, divisor: i64, most: i64) -> [Value; 2] {
        let quotient = self.divided(value, divisor as u64, most as u64);
        [quotient, self.multiply_and_add(quotient, -divisor, value)]
    }

    pub fn multiply_and_add(&mut self, value: Value, factor: i64, addend: Value) -> Value {
        let product = self.ins().imul_imm(value, factor);
        self.ins().iadd(product, addend)
    }
}
