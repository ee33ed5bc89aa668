//! The whole function: a fusion's views one after another, with their counts.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, UserFuncName, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use foldhash::HashMap;

use super::builder::{Arguments, Lowering, signature};
use super::facts::Facts;
use crate::view::program::{Action, Statement, Test};
use crate::view::run::fusion::{Fusion, MAX_FUSION_STATEMENTS, Member};
use crate::view::run::native::callbacks;
use crate::view::run::native::code::{CONTINUED, References, STOPPED};
use crate::view::run::native::scales::Scales;
use crate::view::run::stage::Stage;

/// What one function does.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    Fusion(&'a Fusion<'a>),
    LoopBody(&'a [Statement]),
}

/// The function for `unit`, and what it refers to.
pub fn lower<'a>(
    unit: Unit<'a>,
    is_replay: bool,
    stage: &'a Stage<'a>,
    scales: &'a Scales,
    convention: CallConv,
) -> (Function, References<'a>) {
    let mut function =
        Function::with_name_signature(UserFuncName::default(), signature(7, convention));
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let [start, stopped, exit] = [(); 3].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(start);
    let status = builder.append_block_param(exit, I64);
    builder.switch_to_block(start);
    let &[caller, slots, numbers, counters, scratch, shortcuts, summaries] =
        builder.block_params(start)
    else {
        unreachable!("the signature has seven parameters")
    };
    let mut lowering = Lowering {
        callback_signature: builder.import_signature(signature(4, convention)),
        memory_signature: builder.import_signature(signature(3, convention)),
        builder,
        stage,
        scales,
        references: References::default(),
        arguments: Arguments { caller, slots, numbers, counters, scratch, shortcuts, summaries },
        is_replay,
        input: None,
        spare_statements: MAX_FUSION_STATEMENTS,
        unusual: exit,
        prelude: exit,
        stopped,
        facts_when_stopped: None,
        exit,
        scratch_used: 0,
        facts: Facts::default(),
        ranges: HashMap::default(),
    };
    match unit {
        Unit::Fusion(fusion) => {
            lowering.input = Some(fusion.input);
            lowering.spare_statements = MAX_FUSION_STATEMENTS.saturating_sub(fusion.statements);
            lowering.fusion(fusion);
        }
        Unit::LoopBody(block) => lowering.block(block),
    }
    lowering.leave(CONTINUED);
    lowering.builder.switch_to_block(stopped);
    lowering.leave(STOPPED);
    let Lowering { mut builder, references, .. } = lowering;
    builder.switch_to_block(exit);
    builder.ins().return_(&[status]);
    builder.seal_all_blocks();
    builder.finalize();
    (function, references)
}

/// The view's first statement as written, with its test, if that is a SELECTIF or a SKIPIF. All that
/// comes before it only clears what is the view's own.
fn selection<'a>(member: &Member<'a>) -> Option<(&'a Statement, &'a Test)> {
    let is_written = |own: &&Statement| own.is_traced || matches!(own.action, Action::If(_));
    let first = member.body.iter().find(is_written).filter(|_| member.token.is_none())?;
    if let Action::Select(test) = &first.action { Some((first, test)) } else { None }
}

impl<'a> Lowering<'_, 'a> {
    fn leave(&mut self, status: i64) {
        let status = self.word(status);
        let exit = self.exit;
        self.ins().jump(exit, &[status.into()]);
    }

    pub fn fusion(&mut self, fusion: &'a Fusion<'a>) {
        for &token in &fusion.tokens {
            let no = self.flag(false);
            self.set_found(token, no);
        }
        let views = &self.stage.run.program.views;
        // A token may be written between two tests of it.
        let shared_test = |member: &Member<'a>| {
            let may_share = fusion.tokens.is_empty() && views[member.id].exits.is_empty();
            selection(member).filter(|_| may_share).map(|(_, test)| test)
        };
        for members in fusion
            .members
            .chunk_by(|a, b| shared_test(a).is_some_and(|test| shared_test(b) == Some(test)))
        {
            match members {
                [member] => self.member(member),
                _ => self.members_with_one_selection(members),
            }
        }
    }

    /// Selects once for them all. What one of them reads after that is then in hand for the next.
    fn members_with_one_selection(&mut self, members: &'a [Member<'a>]) {
        let select = |member| selection(member).expect("it has a selection").0;
        let selected = |own: &mut Self| {
            own.statement(select(&members[0]));
            members.iter().for_each(|member| own.view(member, Some(select(member))));
        };
        self.until_stopped(selected, |own| {
            for member in members {
                own.count_one(member.counter);
                own.count_one(member.counter + 1);
            }
        });
    }

    fn member(&mut self, member: &'a Member<'a>) {
        let run = |own: &mut Self| {
            if let Some(token) = member.token {
                let is_found = own.is_found(token);
                own.stop_when(is_found, false);
            }
            if !own.stage.run.program.views[member.id].exits.is_empty() {
                let is_disabled = own.call(callbacks::is_disabled, member.id.into(), &[]);
                own.stop_when(is_disabled, true);
            }
            own.view(member, None);
        };
        self.until_stopped(run, |_| {});
    }

    /// Runs and counts a view, but for a statement that is `done` already.
    fn view(&mut self, member: &'a Member<'a>, done: Option<&Statement>) {
        self.count_one(member.counter);
        let is_due = |own: &&Statement| done.is_none_or(|done| !std::ptr::eq(*own, done));
        let body =
            |own: &mut Self| member.body.iter().filter(is_due).for_each(|next| own.statement(next));
        self.until_stopped(body, |own| {
            own.count_one(member.counter + 1);
            if own.stage.run.program.views[member.id].rejects() {
                let has_rejected = own.call(callbacks::has_rejected, member.id.into(), &[]);
                let [rejected, skipped] = own.blocks();
                own.ins().brif(has_rejected, rejected, &[], skipped, &[]);
                own.builder.switch_to_block(rejected);
                own.leave(CONTINUED);
                own.builder.switch_to_block(skipped);
            }
        });
    }

    /// Makes `body`, and what is done in place of its rest if it stops.
    fn until_stopped(&mut self, body: impl FnOnce(&mut Self), instead: impl FnOnce(&mut Self)) {
        let [stopped, end] = self.blocks();
        let outer = std::mem::replace(&mut self.stopped, stopped);
        let outer_facts = self.facts_when_stopped.take();
        body(self);
        self.stopped = outer;
        if let Some(facts) = std::mem::replace(&mut self.facts_when_stopped, outer_facts) {
            self.jump_and_begin(end, stopped);
            instead(self);
            self.jump_and_begin(end, end);
            self.facts.keep_common(&facts);
        }
    }

    /// Stops the view if the truth of `condition` is `stops`.
    pub fn stop_when(&mut self, condition: Value, stops: bool) {
        let stopped = self.stop();
        let next = self.builder.create_block();
        let (yes, no) = if stops { (stopped, next) } else { (next, stopped) };
        self.ins().brif(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(next);
    }
}
