//! Puts a view's body together, in two parts.
//!
//! The *prelude* selects, looks up and computes. The *remainder* begins with the first statement that
//! uses a KEEP, writes or fails. AT blocks run between the two. In a view with run-wide state, only
//! the remainder needs the records in order.

use super::column_layout::ColumnLayout;
use super::{Checker, next};
use crate::view::program::{Action, Lifecycle, Locals, Remainder, Routine, Statement};
use crate::view::syntax::Medium;

/// How many things a view had declared at the end of its prelude.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub aliases: usize,
    pub variables: usize,
    pub columns: usize,
    records: usize,
    resets: usize,
    /// The number of its statements.
    pub statements: usize,
}

impl Checker<'_> {
    /// `head` is the site of the view's first line, and `counter` is its first counter.
    pub(super) fn whole_body(
        &mut self,
        head: usize,
        counter: usize,
        lifecycle: &mut Lifecycle,
    ) -> Vec<Statement> {
        let mut prelude = Vec::new();
        let mut remainder = Vec::new();
        let mut known = self.known(0);
        for (at, statement) in self.syntax.body.iter().enumerate() {
            let checked = self.statement(statement);
            if self.has_effect {
                remainder.extend(checked);
            } else {
                prelude.extend(checked);
                known = self.known(at + 1);
                self.uses_buffer = false;
            }
        }
        let [before, after] = self.at_blocks(known, lifecycle);
        self.site = head;
        let mut resets = std::mem::take(&mut self.resets);
        let mut later_resets = resets.split_off(known.resets);
        resets.extend(self.record_resets(&self.records[..known.records]));
        later_resets.extend(self.record_resets(&self.records[known.records..]));
        let parts = [self.steps(later_resets), before, remainder, after];
        let remainder = parts.into_iter().flatten().collect();
        let mut body = self.steps(resets);
        body.extend(prelude);
        lifecycle.is_split = self.can_wait(lifecycle);
        if lifecycle.is_split {
            let routine = Routine { counter: next(&mut self.program.counters), body: remainder };
            let rest = Remainder { routine, locals: self.locals(known), skipped: counter + 1 };
            body.push(self.step(Action::InOrder(rest.into())));
        } else {
            body.extend(remainder);
        }
        body
    }

    fn known(&self, statements: usize) -> Known {
        Known {
            aliases: self.aliases.len(),
            variables: self.variables.len(),
            columns: self.columns.as_ref().map_or(0, |columns| columns.declared),
            records: self.records.len(),
            resets: self.resets.len(),
            statements,
        }
    }

    /// Whether the view has run-wide state, and a remainder that can run once the pass has moved on.
    fn can_wait(&self, Lifecycle { state, key_start, key_end, .. }: &Lifecycle) -> bool {
        let mut used = self.uses.needs().chain(self.uses.writes.iter().copied());
        let has_token = used.any(|own| self.program.catalog.medium(own) == Some(Medium::Token));
        let needs_key = self.uses_buffer || key_start.is_some() || key_end.is_some();
        let is_bound =
            has_token || needs_key || self.last_reject.is_some() || !self.exits.is_empty();
        !(is_bound || state.slots.is_empty() && state.numbers.is_empty())
    }

    /// All that the prelude leaves for the remainder.
    fn locals(&self, known: Known) -> Locals {
        let named = self.aliases[..known.aliases].iter().chain(&self.records[..known.records]);
        let bindings = self.input.iter().chain(named.filter_map(|(_, binding)| binding.as_ref()));
        let mut locals =
            Locals { slots: bindings.map(|binding| binding.slot).collect(), ..Locals::default() };
        locals.slots.extend(self.columns.as_ref().map(ColumnLayout::slot));
        locals.slots.extend(self.uses_prior.then(|| self.program.prior_slot(self.uses.reads)));
        locals.numbers.extend((known.records > 1).then_some(self.latest));
        for (_, value) in &self.variables[..known.variables] {
            if let Some(value) = value {
                locals.add(value);
            }
        }
        locals
    }
}
