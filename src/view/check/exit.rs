//! USEREXIT, lookups that an exit answers, and REJECT.

use super::{Checker, check_all};
use crate::exit;
use crate::ids::{EntityId, ExitId, FileId};
use crate::merge::{Kind, Tiers};
use crate::source::{Span, suggest};
use crate::view::binding::Binding;
use crate::view::catalog::Dataset;
use crate::view::program::{Action, ExitCall, Lookup, Search, Within};
use crate::view::syntax::{self, Expression, Name, Scope};

impl Checker<'_> {
    /// A call of exit number `exit`, whose answer goes into `slot`.
    fn exit_call(
        &mut self,
        exit: ExitId,
        parameter: Option<&str>,
        slot: usize,
        span: &Span,
    ) -> Option<Box<ExitCall>> {
        let declaration = &self.program.catalog.exits[exit];
        let parameter = parameter.unwrap_or(&declaration.parameter).to_owned();
        let is_at_hand = |&entity: &EntityId| {
            self.has_key
                && !self.is_finishing
                && self.uses.sees(Dataset::Entity(entity), &self.program.catalog)
        };
        if !declaration.reads.iter().chain(&declaration.entities).all(is_at_hand) {
            let message = format!(
                "the exit `{}` uses entities, and here there is no buffer",
                declaration.name
            );
            return self.fail(span, message);
        }
        self.exits.push(exit);
        Some(ExitCall { exit, view: self.program.views.next_key(), parameter, slot }.into())
    }

    pub(super) fn write_exit(
        &mut self,
        (name, parameter): &(Name, Option<String>),
        to: Dataset,
    ) -> Option<Box<ExitCall>> {
        let catalog = &self.program.catalog;
        let Some(exit) = catalog.exit(exit::Kind::Write, name) else {
            let known = catalog
                .exits
                .iter()
                .filter(|exit| exit.kind == exit::Kind::Write)
                .map(|exit| &exit.name);
            let help = suggest(&name.text, known)
                .unwrap_or(format!("declare it as [exit.{}], with kind = \"write\"", name.text));
            return self.fail_with(
                &name.span,
                format!("there is no write exit `{}`", name.text),
                &*help,
            );
        };
        let slot = self.new_slot(&catalog.shape(to)?.clone(), String::new()).slot;
        self.exit_call(exit, parameter.as_deref(), slot, &name.span)
    }

    /// Sets the key in a record of the exit's layout, and has the exit fill in the rest.
    pub(super) fn lookup_by_exit(
        &mut self,
        syntax: &syntax::Search,
        file: FileId,
        exit: ExitId,
        binding: &Binding,
        counter: usize,
        required: Option<String>,
    ) -> Option<Action> {
        let fields = self.program.catalog.files[file].keying.key.fields.clone();
        let (values, span) = syntax
            .key
            .as_ref()
            .map_or((&[][..], &syntax.source.span), |(values, span)| (values, span));
        if values.len() != fields.len() {
            let names: Vec<_> = fields.iter().map(|field| &*field.name).collect();
            return self
                .fail(span, format!("the key of {} is ({})", binding.label, names.join(", ")));
        }
        // The key is built apart, because it may come from the last answer.
        let question = self.new_slot(&binding.shape, binding.label.clone());
        let stores = values
            .iter()
            .zip(&fields)
            .map(|(value, key)| self.store(Some(question.plain_field(key.item)), value));
        let stores = check_all(stores);
        let as_of = syntax.as_of.as_ref().map(|date| self.date(date));
        let search = Search {
            slot: binding.slot,
            within: Within::Exit,
            key: Vec::new(),
            as_of: as_of.map_or(Some(None), |date| date.map(Some))?,
            counter,
        };
        let call = self.exit_call(exit, None, question.slot, &syntax.source.span)?;
        let start = Action::Start { slot: question.slot, from: None };
        Some(Action::Block(
            self.steps(
                [start]
                    .into_iter()
                    .chain(stores?)
                    .chain([Action::LookupByExit(call, Lookup { search, required }.into())]),
            ),
        ))
    }

    pub(super) fn reject(&mut self, reason: &Expression, span: &Span) -> Option<Action> {
        let reason = self.text(reason);
        match (self.uses.reads, self.kind(self.uses.reads), &self.syntax.scope) {
            (Dataset::File(_), ..)
            | (_, Some(Kind::Virtual), _)
            | (_, Some(_), Some((Scope::From { tiers: Tiers::NONE, .. }, _))) => {
                reason.map(Action::Reject)
            }
            _ => self.fail_with(
                span,
                "only a record that comes with this pass can be rejected",
                "read a file, or an entity FROM FEED",
            ),
        }
    }
}
