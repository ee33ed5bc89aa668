//! Statements: each has code for its usual case, and a call of the interpreter for the rest.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

use super::builder::{Lowering, Place, refer_to};
use super::facts::{Fact, Facts};
use crate::view::field::Bounded;
use crate::view::program::{Action, Branch, Route, Statement};
use crate::view::run::native::callbacks;
use crate::view::run::native::code::STOPPED;
use crate::view::run::stage::Turns;

/// Whether the statement may end its view's work on the record.
fn may_stop(statement: &Statement) -> bool {
    let mut may_stop = false;
    Statement::each(std::slice::from_ref(statement), &mut |own| {
        may_stop |= matches!(
            own.action,
            Action::Select(_)
                | Action::Reject(_)
                | Action::LookupByExit(..)
                | Action::Write { exit: Some(_), .. }
        );
    });
    may_stop
}

impl<'a> Lowering<'_, 'a> {
    pub fn block(&mut self, block: &'a [Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, statement: &'a Statement) {
        let [prelude, usual, unusual, next] = self.blocks();
        let outer_unusual = std::mem::replace(&mut self.unusual, unusual);
        let outer_prelude = std::mem::replace(&mut self.prelude, prelude);
        self.jump_and_begin(prelude, usual);
        self.scratch_used = 0;
        let mut sought = None;
        let is_lowered = self.usual_case(statement, &mut sought).is_some();
        self.jump_and_begin(if is_lowered { next } else { unusual }, self.prelude);
        self.jump_and_begin(usual, unusual);
        if is_lowered {
            self.builder.set_cold_block(unusual);
        }
        self.forget_changes(&statement.action, is_lowered);
        // The statements of a block see to their own unusual cases.
        if !(is_lowered && matches!(statement.action, Action::Block(_) | Action::InOrder(_))) {
            self.interpret(statement);
        }
        self.jump_and_begin(next, next);
        if let Action::Lookup(lookup) = &statement.action
            && let Some(sought) = sought
        {
            self.remember_lookup(sought, lookup.search.slot);
        }
        self.unusual = outer_unusual;
        self.prelude = outer_prelude;
    }

    fn interpret(&mut self, statement: &'a Statement) {
        let reference = refer_to(&mut self.references.statements, statement);
        let status = self.call(callbacks::interpret, reference, &[]);
        if may_stop(statement) {
            let has_stopped = self.ins().icmp_imm(IntCC::Equal, status, STOPPED);
            self.stop_when(has_stopped, true);
        }
        self.leave_unless_continued(status);
    }

    /// Forgets what `action` may have changed, whether its code or the interpreter carried it out.
    fn forget_changes(&mut self, action: &Action, is_lowered: bool) {
        match *action {
            Action::SetNumber(ref to, _)
            | Action::SetText(ref to, _)
            | Action::Copy { ref to, .. } => {
                self.facts.forget_fields(to.slot);
            }
            Action::Select(_)
            | Action::Reject(_)
            | Action::Fail(_)
            | Action::LetNumber(..)
            | Action::LetText(..) => {}
            // Their code has seen to it.
            Action::If(_)
            | Action::Block(_)
            | Action::InOrder(_)
            | Action::Start { .. }
            | Action::Write { to: Route::Pipe(_), .. }
                if is_lowered => {}
            Action::Lookup(ref lookup) => self.facts.forget_slots(|own| own == lookup.search.slot),
            Action::Write {
                to: Route::Channel(_) | Route::Deferred { .. } | Route::Buffer(_),
                exit: None,
                ..
            } => {}
            Action::Start { slot, .. }
            | Action::SetMissed(slot)
            | Action::Write { slot, to: Route::Summary(_), exit: None, .. }
            | Action::Write { to: Route::Token(slot), exit: None, .. } => {
                self.facts.forget_slots(|own| own == slot);
            }
            _ => self.forget_records(),
        }
    }

    /// A LOOKUP says in `sought` how a later one may know it for the same.
    fn usual_case(&mut self, statement: &'a Statement, sought: &mut Option<Fact>) -> Option<()> {
        match &statement.action {
            Action::Select(test) => {
                let [skipped, selected] = self.blocks();
                self.branch_on(test, selected, skipped);
                self.builder.switch_to_block(skipped);
                let stopped = self.stop();
                self.jump_and_begin(stopped, selected);
            }
            Action::If(branches) => self.branches(branches),
            Action::Block(block) => self.block(block),
            Action::InOrder(rest) if self.stage.turns != Turns::ForRemainders => {
                self.block(&rest.routine.body)
            }
            Action::Entries { variable, count, body } => self.entries(*variable, count, body)?,
            Action::ForEach(search, body) => self.for_each(statement, search, body)?,
            Action::SetNumber(field, number) => self.set_number(field, number)?,
            Action::SetText(field, text) => self.set_text(field, text)?,
            Action::Copy { to, from } if to.len == from.len => self.copy_field(to, from)?,
            Action::LetNumber(variable, number) => self.let_number(*variable, number)?,
            Action::LetText(variable, text) => self.let_text(*variable, text)?,
            Action::Start { slot, from } => self.start(*slot, *from)?,
            Action::SetMissed(slot) => self.set_missed(*slot),
            Action::Lookup(lookup) => *sought = self.lookup(statement, lookup)?,
            &Action::Write { slot, to, counter, exit: None } => {
                self.write(statement, slot, to, counter)?
            }
            _ => return None,
        }
        Some(())
    }

    /// No branch has begun while tests are evaluated, so the interpreter can start the IF afresh.
    fn branches(&mut self, branches: &'a [Branch]) {
        let end = self.builder.create_block();
        let mut after_branches = Vec::<Facts>::new();
        for Branch { test, body, .. } in branches {
            let [taken, otherwise] = self.blocks();
            self.scratch_used = 0;
            match test {
                Some(test) => self.branch_on(test, taken, otherwise),
                None => _ = self.ins().jump(taken, &[]),
            }
            self.builder.switch_to_block(taken);
            let before = self.facts.clone();
            self.block(body);
            after_branches.push(std::mem::replace(&mut self.facts, before));
            self.jump_and_begin(end, otherwise);
        }
        self.jump_and_begin(end, end);
        after_branches.iter().for_each(|facts| self.facts.keep_common(facts));
    }

    fn entries(&mut self, variable: usize, count: &Bounded, body: &'a [Statement]) -> Option<()> {
        let count = self.bounded(count)?;
        let [check, run, done] = self.blocks();
        let before = self.builder.append_block_param(check, I64);
        let zero = self.word(0);
        self.ins().jump(check, &[zero.into()]);
        self.builder.switch_to_block(check);
        let has_more = self.ins().icmp(IntCC::SignedLessThan, before, count);
        self.ins().brif(has_more, run, &[], done, &[]);
        self.builder.switch_to_block(run);
        let entry = self.ins().iadd_imm(before, 1);
        self.set_variable(variable, entry, zero);
        self.loop_body(body);
        self.ins().jump(check, &[entry.into()]);
        self.builder.switch_to_block(done);
        Some(())
    }

    /// A block that may run any number of times.
    pub fn loop_body(&mut self, body: &'a [Statement]) {
        self.forget_records();
        let before = self.facts.clone();
        self.block(body);
        self.facts = before;
    }

    pub fn counter(&self, counter: usize) -> Place {
        assert!(counter < self.stage.run.program.counters);
        Place::at(self.arguments.counters).plus(counter * size_of::<u64>())
    }

    pub fn count_one(&mut self, counter: usize) {
        let one = self.word(1);
        self.increase(self.counter(counter), one);
    }
}
