//! The function that is being made, with its checks and its calls.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, SigRef, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};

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
    /// Where the current statement goes when a check fails.
    pub unusual: Block,
    /// The end of the function. It takes the status.
    pub exit: Block,
    /// How much of the scratch room the current statement has taken.
    pub scratch_used: usize,
    /// A slot that is known to have its own copy of its record.
    pub owned_slot: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Arguments {
    pub caller: Value,
    pub slots: Value,
    pub numbers: Value,
    pub counters: Value,
    pub scratch: Value,
}

/// An address, as a value and a constant.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Value,
    pub offset: i32,
}

impl Place {
    pub fn at(base: Value) -> Self {
        Self { base, offset: 0 }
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
        let (next, unusual) = (self.builder.create_block(), self.unusual);
        self.ins().brif(condition, next, &[], unusual, &[]);
        self.builder.switch_to_block(next);
    }

    /// Goes on only if `condition` is zero.
    pub fn forbid(&mut self, condition: Value) {
        let (next, unusual) = (self.builder.create_block(), self.unusual);
        self.ins().brif(condition, unusual, &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn require_that(&mut self, value: Value, comparison: IntCC, bound: i64) {
        let holds = self.ins().icmp_imm(comparison, value, bound);
        self.require(holds);
    }

    pub fn require_within(&mut self, value: Value, least: i64, most: i64) {
        let above = self.ins().iadd_imm(value, least.wrapping_neg());
        self.require_that(above, IntCC::UnsignedLessThanOrEqual, most.wrapping_sub(least));
    }

    /// Calls back with a constant, and with up to two values.
    pub fn call(&mut self, callback: Callback, first: usize, more: &[Value]) -> Value {
        let mut arguments = vec![self.arguments.caller, self.count(first)];
        arguments.extend(more);
        arguments.resize(4, self.word(0));
        self.call_address(self.callback_signature, callback as *const (), &arguments)
    }

    /// The same, for a callback that may have no value to give.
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
