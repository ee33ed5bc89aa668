//! KEEP: variables that are fields of a record which outlives the input's.

use std::sync::Arc;

use super::{Checker, next};
use crate::view::field::{Field, FieldDetails};
use crate::view::program::{Action, Lifecycle, Routine, Statement};
use crate::view::syntax::Keep;

impl Checker<'_> {
    /// Declares the KEEPs, and returns a lifecycle that gives them their first values. No field can be
    /// read yet.
    pub(super) fn declare_keeps(&mut self) -> Lifecycle {
        let mut lifecycle = Lifecycle::default();
        let (per_key, run_wide): (Vec<_>, Vec<_>) =
            self.syntax.keeps.iter().partition(|keep| keep.is_per_key);
        if let Some(keep) = per_key.first().filter(|_| !self.uses.has_buffer()) {
            let message =
                format!("{} has no common key", self.program.catalog.describe(self.uses.input));
            self.fail_with::<()>(
                &keep.span,
                message,
                "leave PER KEY out, and set it anew in an AT BREAK",
            );
        }
        let site = self.site;
        if let Some((slot, body)) = self.declare_together(&per_key) {
            self.kept.per_key = Some(slot);
            lifecycle.key_start = Some(Routine { counter: next(&mut self.program.counters), body });
        }
        if let Some((slot, body)) = self.declare_together(&run_wide) {
            lifecycle.state.slots.push(slot);
            lifecycle.start = body;
        }
        self.site = site;
        lifecycle
    }

    /// Returns the slot of a record with `keeps`, and the statements that start it.
    fn declare_together(&mut self, keeps: &[&Keep]) -> Option<(usize, Vec<Statement>)> {
        let sentence = |at, keep: &Keep| {
            format!("05 K{at} {}.\n", keep.clauses.join(" ").trim_end_matches('.'))
        };
        let mut sentences = Some(String::new());
        for (at, keep) in keeps.iter().enumerate() {
            let is_sound = self.parse_shape(&sentence(at, keep), &keep.clauses_span).is_some();
            sentences = sentences.filter(|_| is_sound).map(|text| text + &sentence(at, keep));
        }
        let span = &keeps.first()?.span;
        let Some(shape) =
            sentences.and_then(|text| self.parse_shape(&format!("01 KEPT.\n{text}"), span))
        else {
            self.variables.extend(keeps.iter().map(|keep| (keep.name.text.clone(), None)));
            return None;
        };
        let record = self.new_slot(&shape, format!("the view `{}`", self.syntax.name.text));
        let mut body = vec![self.step(Action::Start { slot: record.slot, from: None })];
        let mut variables = Vec::new();
        for (item, keep) in (1..).zip(keeps) {
            let field = record.plain_field(item);
            let about =
                FieldDetails { name: keep.name.text.clone(), ..FieldDetails::clone(&field.about) };
            let field = Field { about: Arc::new(about), ..field };
            self.enter(&keep.span);
            let first =
                keep.first.as_ref().and_then(|first| self.store(Some(field.clone()), first));
            body.extend(first.map(|action| self.step(action)));
            variables.push((keep.name.text.clone(), Some(field.value())));
        }
        self.variables.extend(variables);
        Some((record.slot, body))
    }

    pub(super) fn check_keep_names(&mut self) {
        let keeps = &self.syntax.keeps;
        for (at, Keep { name, .. }) in keeps.iter().enumerate() {
            if keeps[..at].iter().any(|earlier| earlier.name.is(&name.text)) {
                self.fail::<()>(&name.span, "another KEEP has this name");
            }
            self.check_variable_name(name);
        }
        self.has_effect = false;
    }

    /// The position of the KEEP of this name, whose use is noted.
    pub(super) fn use_keep(&mut self, name: &str) -> Option<usize> {
        let at = self.syntax.keeps.iter().position(|keep| keep.name.is(name.trim()))?;
        self.has_effect = true;
        Some(at)
    }
}
