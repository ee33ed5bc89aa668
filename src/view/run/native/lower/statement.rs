//! Statements: each has code for its usual case, and a call of the interpreter for the rest.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{Function, InstBuilder, UserFuncName, Value as Word};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::builder::{Arguments, Lowering, Place, refer_to, signature};
use super::digits::bounds;
use super::memory::MAX_INLINE_BYTES;
use crate::merge::Key;
use crate::view::field::{Bounded, Coding};
use crate::view::plan::Guard;
use crate::view::program::{Action, Branch, Lookup, Probe, Route, Statement, Value};
use crate::view::run::native::callbacks::{self, Callback};
use crate::view::run::native::code::{CONTINUED, References, STOPPED};
use crate::view::run::native::scales::Scales;
use crate::view::run::stage::Stage;
use crate::view::summary_cell::{TOTAL_BYTES, WORD_BYTES};
use crate::view::syntax::Role;

/// The function for `block`, and what it refers to.
pub fn lower<'a>(
    block: &'a [Statement],
    stage: &'a Stage<'a>,
    scales: &'a Scales,
    convention: CallConv,
) -> (Function, References<'a>) {
    let mut function =
        Function::with_name_signature(UserFuncName::default(), signature(5, convention));
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let [start, exit] = [(); 2].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(start);
    let status = builder.append_block_param(exit, I64);
    builder.switch_to_block(start);
    let &[caller, slots, numbers, counters, scratch] = builder.block_params(start) else {
        unreachable!("the signature has five parameters")
    };
    let mut lowering = Lowering {
        callback_signature: builder.import_signature(signature(4, convention)),
        memory_signature: builder.import_signature(signature(3, convention)),
        builder,
        stage,
        scales,
        references: References::default(),
        arguments: Arguments { caller, slots, numbers, counters, scratch },
        unusual: exit,
        exit,
        scratch_used: 0,
        owned_slot: None,
    };
    lowering.block(block);
    lowering.leave(CONTINUED);
    let Lowering { mut builder, references, .. } = lowering;
    builder.switch_to_block(exit);
    builder.ins().return_(&[status]);
    builder.seal_all_blocks();
    builder.finalize();
    (function, references)
}

impl<'a> Lowering<'_, 'a> {
    fn leave(&mut self, status: i64) {
        let (status, exit) = (self.word(status), self.exit);
        self.ins().jump(exit, &[status.into()]);
    }

    /// Calls back, and leaves with the status unless that says to continue.
    fn carry_out(&mut self, callback: Callback, reference: usize, more: &[Word]) {
        let status = self.call(callback, reference, more);
        let (next, exit) = (self.builder.create_block(), self.exit);
        self.ins().brif(status, exit, &[status.into()], next, &[]);
        self.builder.switch_to_block(next);
    }

    fn block(&mut self, block: &'a [Statement]) {
        self.owned_slot = None;
        block.iter().for_each(|statement| self.statement(statement));
        self.owned_slot = None;
    }

    fn statement(&mut self, statement: &'a Statement) {
        let [unusual, next] = [(); 2].map(|()| self.builder.create_block());
        let outer = std::mem::replace(&mut self.unusual, unusual);
        self.scratch_used = 0;
        let is_lowered = self.usual_case(statement).is_some();
        if is_lowered {
            self.ins().jump(next, &[]);
            self.builder.set_cold_block(unusual);
        } else {
            self.ins().jump(unusual, &[]);
        }
        self.builder.switch_to_block(unusual);
        let reference = refer_to(&mut self.references.statements, statement);
        self.carry_out(callbacks::interpret, reference, &[]);
        self.ins().jump(next, &[]);
        self.builder.switch_to_block(next);
        self.unusual = outer;
        self.owned_slot = match &statement.action {
            Action::SetNumber(to, _) | Action::SetText(to, _) | Action::Copy { to, .. } => {
                Some(to.slot)
            }
            // Its code has no checks, so the interpreter never lends the record instead.
            Action::Start { slot, .. } if is_lowered => Some(*slot),
            Action::LetNumber(..) | Action::LetText(..) => self.owned_slot,
            _ => None,
        };
    }

    fn usual_case(&mut self, statement: &'a Statement) -> Option<()> {
        match &statement.action {
            Action::Select(test) => {
                let [selected, skipped] = [(); 2].map(|()| self.builder.create_block());
                self.branch_on(test, selected, skipped);
                self.builder.switch_to_block(skipped);
                self.leave(STOPPED);
                self.builder.switch_to_block(selected);
            }
            Action::If(branches) => self.branches(branches),
            Action::Block(block) => self.block(block),
            Action::Entries { variable, count, body } => self.entries(*variable, count, body)?,
            Action::SetNumber(field, number) => self.set_number(field, number)?,
            Action::SetText(field, text) => self.set_text(field, text)?,
            Action::Copy { to, from } if to.len == from.len => {
                let target = self.place_to_change(to)?;
                let source = self.place(from)?;
                self.copy(target, source, to.len);
            }
            Action::LetNumber(variable, number) => self.let_number(*variable, number)?,
            Action::LetText(variable, text) => self.let_text(*variable, text)?,
            Action::Start { slot, from } => self.start(*slot, *from)?,
            Action::Lookup(lookup) => self.lookup(statement, lookup)?,
            Action::Write { slot, to: Route::Summary(summary), counter, exit: None } => {
                self.add_to_summary(*slot, *summary, *counter)?;
            }
            Action::Write {
                slot,
                to: to @ (Route::Channel(_) | Route::Buffer(_)),
                counter,
                exit: None,
            } if self.stage.guards[*counter] == Guard::None => {
                self.count_one(*counter);
                let reference = refer_to(&mut self.references.writes, (statement, *to));
                let slot = self.count(*slot);
                self.carry_out(callbacks::send, reference, &[slot]);
            }
            _ => return None,
        }
        Some(())
    }

    /// Copies a short record at once, since it is about to be changed. A long one is only lent.
    fn start(&mut self, slot: usize, from: Option<usize>) -> Option<()> {
        let shapes = &self.stage.run.program.slots;
        let len = shapes[slot].len();
        if len > MAX_INLINE_BYTES || from.is_some_and(|from| shapes[from].len() != len) {
            return None;
        }
        self.own(slot);
        let source = match from {
            Some(from) => self.record(from, len),
            None => Place::at(self.address_of(shapes[slot].initial.as_ptr())),
        };
        let target = self.record(slot, len);
        self.copy(target, source, len);
        Some(())
    }

    /// No branch has begun while tests are evaluated, so the interpreter can start the IF afresh.
    fn branches(&mut self, branches: &'a [Branch]) {
        let end = self.builder.create_block();
        for Branch { test, body, .. } in branches {
            let [taken, otherwise] = [(); 2].map(|()| self.builder.create_block());
            self.scratch_used = 0;
            match test {
                Some(test) => self.branch_on(test, taken, otherwise),
                None => _ = self.ins().jump(taken, &[]),
            }
            self.builder.switch_to_block(taken);
            self.block(body);
            self.ins().jump(end, &[]);
            self.builder.switch_to_block(otherwise);
        }
        self.ins().jump(end, &[]);
        self.builder.switch_to_block(end);
    }

    fn entries(&mut self, variable: usize, count: &Bounded, body: &'a [Statement]) -> Option<()> {
        let count = self.bounded(count)?;
        let [check, run, done] = [(); 3].map(|()| self.builder.create_block());
        let before = self.builder.append_block_param(check, I64);
        let zero = self.word(0);
        self.ins().jump(check, &[zero.into()]);
        self.builder.switch_to_block(check);
        let has_more = self.ins().icmp(IntCC::SignedLessThan, before, count);
        self.ins().brif(has_more, run, &[], done, &[]);
        self.builder.switch_to_block(run);
        let entry = self.ins().iadd_imm(before, 1);
        self.set_variable(variable, entry, zero);
        self.block(body);
        self.ins().jump(check, &[entry.into()]);
        self.builder.switch_to_block(done);
        Some(())
    }

    fn lookup(&mut self, statement: &'a Statement, lookup: &'a Lookup) -> Option<()> {
        let search = &lookup.search;
        let mut words = Vec::new();
        for probe in &search.key {
            words.extend(self.probe(probe, self.stage.run.program.searched_key(search))?);
        }
        let date = match &search.as_of {
            Some(date) => self.number(date)?.whole()?,
            None => self.word(0),
        };
        // The words are all in hand, so the key may go where the texts that made it were.
        self.scratch_used = 0;
        let key = self.take_scratch(WORD_BYTES * words.len())?;
        for (at, &word) in words.iter().enumerate() {
            self.store_word(word, key.plus(WORD_BYTES * at), WORD_BYTES);
        }
        let reference = refer_to(&mut self.references.lookups, (statement, lookup));
        let len = self.count(WORD_BYTES * words.len());
        self.carry_out(callbacks::look_up, reference, &[len, date]);
        Some(())
    }

    /// The words of one field of a key.
    fn probe(&mut self, Probe { at, field, value }: &'a Probe, key: &Key) -> Option<Vec<Word>> {
        match (value, &field.coding) {
            (Value::Text(text), Coding::Text { justified: false }) => {
                let text = self.text(text).filter(|text| text.most <= field.len)?;
                self.words_of(text, field.len)
            }
            (Value::Number(number), Coding::Number(kind, _))
                if key.words_of(at + 1) == key.words_of(*at) + 1 =>
            {
                let number = self.number(number)?;
                let units = self.raised(number.units, i32::from(kind.scale) - number.scale)?;
                let (least, most) = bounds(kind, u128::MAX);
                self.require_within(units, least, most);
                Some(vec![self.ins().bxor_imm(units, i64::MIN)])
            }
            _ => None,
        }
    }

    /// Adds the record in `slot` to a row that the summary already has.
    fn add_to_summary(&mut self, slot: usize, number: usize, counter: usize) -> Option<()> {
        let summary = &self.stage.run.program.summaries[number];
        if summary.places.is_some() || self.stage.guards[counter] != Guard::None {
            return None;
        }
        let row = Place::at(self.ask(callbacks::summary_row, number, &[]));
        let record = self.record(slot, summary.row_len);
        for (role, cell) in &summary.cells {
            assert!(cell.end <= summary.row_len);
            match role {
                Role::Sum => self.add_total(row.plus(cell.start), record.plus(cell.start)),
                Role::Min => self.keep_if(IntCC::UnsignedLessThan, row, record, cell),
                Role::Max => self.keep_if(IntCC::UnsignedGreaterThan, row, record, cell),
                _ => unreachable!("a summary with FIRST or LAST has places"),
            }
        }
        self.count_one(counter);
        Some(())
    }

    fn count_one(&mut self, counter: usize) {
        assert!(counter < self.stage.run.program.counters);
        let place = Place::at(self.arguments.counters).plus(counter * size_of::<u64>());
        let written = self.load(I64, place);
        let written = self.ins().iadd_imm(written, 1);
        self.store(written, place);
    }

    fn add_total(&mut self, total: Place, addend: Place) {
        const HALF: usize = TOTAL_BYTES / 2;
        let [low, high, low_addend, high_addend] =
            [total, total.plus(HALF), addend, addend.plus(HALF)]
                .map(|place| self.load(I128, place));
        let (low, carries) = self.ins().uadd_overflow(low, low_addend);
        let carry = self.ins().uextend(I128, carries);
        let high = self.ins().iadd(high, high_addend);
        let high = self.ins().iadd(high, carry);
        self.store(low, total);
        self.store(high, total.plus(HALF));
    }

    /// Copies a cell from `record` to `row`, if its bytes compare so with those that are there.
    fn keep_if(&mut self, comparison: IntCC, row: Place, record: Place, cell: &Range<usize>) {
        let [replace, done] = [(); 2].map(|()| self.builder.create_block());
        for start in cell.clone().step_by(WORD_BYTES) {
            let len = (cell.end - start).min(WORD_BYTES);
            let [own, new] = [row, record].map(|place| self.load_word(place.plus(start), len));
            let [differs, same] = [(); 2].map(|()| self.builder.create_block());
            let is_same = self.ins().icmp(IntCC::Equal, new, own);
            self.ins().brif(is_same, same, &[], differs, &[]);
            self.builder.switch_to_block(differs);
            let replaces = self.ins().icmp(comparison, new, own);
            self.ins().brif(replaces, replace, &[], done, &[]);
            self.builder.switch_to_block(same);
        }
        self.ins().jump(done, &[]);
        self.builder.switch_to_block(replace);
        self.copy(row.plus(cell.start), record.plus(cell.start), cell.len());
        self.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }
}
