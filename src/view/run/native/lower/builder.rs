//! The function that is being made, with its checks and its calls.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, SigRef, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};

use foldhash::HashMap;

use super::facts::{Fact, Facts};
use crate::view::run::native::callbacks::Callback;
use crate::view::run::native::code::{References, UNUSUAL};
use crate::view::run::native::scales::Scales;
use crate::view::run::stage::Stage;

pub struct Lowering<'f, 'a> {
    pub builder: FunctionBuilder<'f>,
    pub stage: &'a Stage<'a>,
    pub scales: &'a Scales,
    pub references: References<'a>,
    pub arguments: Arguments,
    /// The signatures of a callback, and of `memmove` and `memset`.
    pub callback_signature: SigRef,
    pub memory_signature: SigRef,
    /// Whether only inserts and tokens count.
    pub is_replay: bool,
    /// The slot of the fusion's input, which no statement changes.
    pub input: Option<usize>,
    /// How many more statements of pipes' readers may become part of the function.
    pub spare_statements: usize,
    /// Where the current statement goes when a check fails.
    pub unusual: Block,
    /// The empty block that ends the current statement's prelude. That runs before any of its checks,
    /// so what it works out is still in hand if the interpreter carries the statement out.
    pub prelude: Block,
    /// Where the current view goes when it stops, and what is known on all the ways there so far.
    pub stopped: Block,
    pub facts_when_stopped: Option<Facts>,
    /// The end of the function. It takes the status.
    pub exit: Block,
    /// How much of the scratch room the current statement has taken.
    pub scratch_used: usize,
    pub facts: Facts,
    /// The least and the most that a value can be, where that is known.
    pub ranges: HashMap<Value, (i64, i64)>,
}

#[derive(Clone, Copy)]
pub struct Arguments {
    pub caller: Value,
    pub slots: Value,
    pub numbers: Value,
    pub counters: Value,
    pub scratch: Value,
    pub shortcuts: Value,
    pub summaries: Value,
}

/// An address, as a value and a constant.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Value,
    pub offset: i32,
    /// How many bytes from `base` on are known to be readable.
    pub readable: usize,
}

impl Place {
    pub fn at(base: Value) -> Self {
        Self { base, offset: 0, readable: 0 }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + i32::try_from(bytes).expect("records are small"), ..self }
    }
}

/// A function that takes so many words, and gives one.
pub fn signature(words: usize, convention: CallConv) -> Signature {
    let word = AbiParam::new(I64);
    Signature { params: vec![word; words], returns: vec![word], call_conv: convention }
}

/// Adds `item` to a list of references, and returns its position.
pub fn refer_to<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

pub const fn power_of_ten(exponent: i32) -> i64 {
    10_i64.pow(exponent as u32)
}

impl<'f> Lowering<'f, '_> {
    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'f> {
        self.builder.ins()
    }

    pub fn word(&mut self, value: i64) -> Value {
        self.ins().iconst(I64, value)
    }

    pub fn count(&mut self, value: usize) -> Value {
        self.word(value as i64)
    }

    /// The address of something that outlives the code.
    pub fn address_of<T>(&mut self, pointer: *const T) -> Value {
        self.count(pointer.expose_provenance())
    }

    pub fn address(&mut self, place: Place) -> Value {
        self.ins().iadd_imm(place.base, i64::from(place.offset))
    }

    /// Goes on only if `condition` is not zero.
    pub fn require(&mut self, condition: Value) {
        let next = self.builder.create_block();
        let unusual = self.unusual;
        self.ins().brif(condition, next, &[], unusual, &[]);
        self.builder.switch_to_block(next);
    }

    /// Goes on only if `condition` is zero.
    pub fn forbid(&mut self, condition: Value) {
        let next = self.builder.create_block();
        let unusual = self.unusual;
        self.ins().brif(condition, unusual, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn require_that(&mut self, value: Value, comparison: IntCC, bound: i64) {
        let holds = self.ins().icmp_imm(comparison, value, bound);
        self.require(holds);
    }

    pub fn blocks<const N: usize>(&mut self) -> [Block; N] {
        [(); N].map(|()| self.builder.create_block())
    }

    /// Ends the current block with a jump to `to`, and goes on in `next`.
    pub fn jump_and_begin(&mut self, to: Block, next: Block) {
        self.ins().jump(to, &[]);
        self.builder.switch_to_block(next);
    }

    /// Makes `usual`, and `otherwise` for when a check in that fails. Each gives a word.
    pub fn either(
        &mut self,
        usual: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [failed, done] = self.blocks();
        self.builder.set_cold_block(failed);
        let result = self.builder.append_block_param(done, I64);
        let outer = std::mem::replace(&mut self.unusual, failed);
        let value = usual(self);
        self.unusual = outer;
        self.ins().jump(done, &[value.into()]);
        self.builder.switch_to_block(failed);
        let value = otherwise(self);
        self.ins().jump(done, &[value.into()]);
        self.builder.switch_to_block(done);
        result
    }

    /// The value of `fact`. If that is not in hand, `make` works it out in the prelude, from other
    /// facts and without checks.
    pub fn fact(&mut self, fact: Fact, make: impl FnOnce(&mut Self) -> Value) -> Value {
        self.facts.get(&fact).unwrap_or_else(|| {
            let [back, prelude] = self.blocks();
            self.jump_and_begin(back, self.prelude);
            let value = make(self);
            self.prelude = prelude;
            self.jump_and_begin(prelude, back);
            self.facts.add(fact, value);
            value
        })
    }

    /// The value of a fact whose `make` has checks.
    pub fn checked_fact(&mut self, fact: Fact, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let value = self.fact(fact, |own| own.either(make, |own| own.word(UNUSUAL)));
        self.require_that(value, IntCC::NotEqual, UNUSUAL);
        value
    }

    /// Calls back, and leaves with the status unless that says to continue.
    pub fn carry_out(&mut self, callback: Callback, reference: usize, more: &[Value]) {
        let status = self.call(callback, reference, more);
        self.leave_unless_continued(status);
    }

    pub fn leave_unless_continued(&mut self, status: Value) {
        let next = self.builder.create_block();
        let exit = self.exit;
        self.ins().brif(status, exit, &[status.into()], next, &[]);
        self.builder.switch_to_block(next);
    }

    /// The block that ends the current view's work on the record, for a jump from here.
    pub fn stop(&mut self) -> Block {
        match &mut self.facts_when_stopped {
            Some(facts) => facts.keep_common(&self.facts),
            none => *none = Some(self.facts.clone()),
        }
        self.stopped
    }

    /// Forgets the records that any statement may change.
    pub fn forget_records(&mut self) {
        let input = self.input;
        self.facts.forget_slots(|slot| Some(slot) != input);
    }

    /// Calls back with a constant, and with up to two values.
    pub fn call(&mut self, callback: Callback, first: usize, more: &[Value]) -> Value {
        let mut arguments = vec![self.arguments.caller, self.count(first)];
        arguments.extend(more);
        arguments.resize(4, self.word(0));
        self.call_address(self.callback_signature, callback as *const (), &arguments)
    }

    /// Calls a callback that may have no value to give.
    pub fn ask(&mut self, callback: Callback, first: usize, more: &[Value]) -> Value {
        let answer = self.call(callback, first, more);
        self.require_that(answer, IntCC::NotEqual, UNUSUAL);
        answer
    }

    pub fn call_address(&mut self, signature: SigRef, to: *const (), arguments: &[Value]) -> Value {
        let address = self.address_of(to);
        let call = self.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call)[0]
    }
}
