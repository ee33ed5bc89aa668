//! Conditions, as branches.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::builder::{Lowering, refer_to};
use super::text::Span;
use crate::view::program::{Number, Test, Text};
use crate::view::run::native::callbacks;
use crate::view::syntax::{Order, Pattern};

fn signed(order: Order) -> IntCC {
    match order {
        Order::Equal => IntCC::Equal,
        Order::Unequal => IntCC::NotEqual,
        Order::Below => IntCC::SignedLessThan,
        Order::AtMost => IntCC::SignedLessThanOrEqual,
        Order::Above => IntCC::SignedGreaterThan,
        Order::AtLeast => IntCC::SignedGreaterThanOrEqual,
    }
}

impl<'a> Lowering<'_, 'a> {
    /// Goes on to `yes` or to `no`.
    pub fn branch_on(&mut self, test: &'a Test, yes: Block, no: Block) {
        match test {
            Test::Not(test) => self.branch_on(test, no, yes),
            Test::All(tests) | Test::Any(tests) => {
                let needs_all = matches!(test, Test::All(_));
                for test in tests {
                    let next = self.builder.create_block();
                    let (yes, no) = if needs_all { (next, no) } else { (yes, next) };
                    self.branch_on(test, yes, no);
                    self.builder.switch_to_block(next);
                }
                self.ins().jump(if needs_all { yes } else { no }, &[]);
            }
            _ => {
                let holds = self.plain_test(test).unwrap_or_else(|| {
                    let reference = refer_to(&mut self.references.tests, test);
                    self.ask(callbacks::test, reference, &[])
                });
                self.ins().brif(holds, yes, &[], no, &[]);
            }
        }
    }

    fn plain_test(&mut self, test: &'a Test) -> Option<Value> {
        match test {
            Test::Found(slot) => Some(self.is_found(*slot)),
            Test::Numbers(left, order, right) => self.compare_numbers(left, *order, right),
            Test::Texts(left, order, right) => {
                let left = self.text(left)?;
                self.any(right, |lowering, right| {
                    let right = lowering.text(right)?;
                    lowering.compare_texts(left, *order, right)
                })
            }
            Test::Matches(text, Pattern::BeginsWith, wanted @ Text::Constant(_)) => {
                let wanted = self.text(wanted)?;
                let start = self.text(text)?.part(0, wanted.most)?;
                self.compare_texts(start, Order::Equal, wanted)
            }
            _ => None,
        }
    }

    /// Whether any item holds. All are evaluated: one that is unusual only leads to the interpreter.
    fn any<T>(
        &mut self,
        items: &'a [T],
        mut holds: impl FnMut(&mut Self, &'a T) -> Option<Value>,
    ) -> Option<Value> {
        let each: Option<Vec<_>> = items.iter().map(|item| holds(self, item)).collect();
        each?.into_iter().reduce(|a, b| self.ins().bor(a, b))
    }

    fn compare_numbers(
        &mut self,
        left: &'a Number,
        order: Order,
        right: &'a [Number],
    ) -> Option<Value> {
        let left = self.number(left)?;
        self.any(right, |lowering, right| {
            let right = lowering.number(right)?;
            let [a, b] = lowering.aligned(left, right)?;
            Some(lowering.ins().icmp(signed(order), a, b))
        })
    }

    fn compare_texts(&mut self, left: Span, order: Order, right: Span) -> Option<Value> {
        let len = left.most.max(right.most);
        let pairs = self.words_of(left, len)?.into_iter().zip(self.words_of(right, len)?);
        // The first pair of words that differ decides, or else the last.
        let (a, b) = pairs.rev().reduce(|(later_a, later_b), (a, b)| {
            let is_same = self.ins().icmp(IntCC::Equal, a, b);
            (self.ins().select(is_same, later_a, a), self.ins().select(is_same, later_b, b))
        })?;
        Some(self.ins().icmp(signed(order).unsigned(), a, b))
    }
}
