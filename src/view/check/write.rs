//! WRITE: which record goes where, and in which layout.

use super::{Checker, SummaryTarget, next};
use crate::source::Span;
use crate::view::binding::Binding;
use crate::view::catalog::{Dataset, EntityFacts};
use crate::view::program::WriteSite;
use crate::view::program::{Action, Route, Text};
use crate::view::syntax::{Medium, Role, Write, WriteSource};

impl Checker<'_> {
    pub(super) fn write(&mut self, write: &Write, span: &Span) -> Option<Action> {
        let to = self.program.catalog.find_in(write.to, &write.name);
        self.has_effect = true;
        if self.is_in_at_block && write.to == Medium::Token {
            return self.fail_with(
                span,
                "a token goes with an input record, and an AT block has none",
                "write to a pipe",
            );
        } else if to.is_some_and(|to| self.uses.sees(to, &self.program.catalog)) {
            self.use_buffer(span)?;
        } else if let Some(to @ Dataset::Entity(entity)) = to {
            let EntityFacts { name, has_full_feed, .. } = &self.program.catalog.entities[entity];
            let help = format!(
                "write to a virtual entity of the family of `{name}`, and have a view that reads it look `{name}` up and write to that"
            );
            if *has_full_feed && self.uses.has_buffer() {
                let message = format!(
                    "this would join the full feed of `{name}`, which deletes every key that it lacks"
                );
                return self.fail_with(span, message, &*help);
            } else if self.uses.looks_back_into.contains(&to) {
                self.warn(span, "a LOOKUP with BEFORE never sees this write, so of two changes to one key only one can last", &*help);
            }
        }
        let each = |checker: &mut Self, record: Option<Binding>| match record {
            Some(record) => checker.write_record(&record, to?, write, span),
            None => checker.write_columns(to?, write, span),
        };
        match write.source {
            WriteSource::Input => each(self, self.input.clone()),
            WriteSource::Columns => each(self, None),
            WriteSource::Data => self.with_data(span, each),
        }
    }

    fn write_columns(&mut self, to: Dataset, write: &Write, span: &Span) -> Option<Action> {
        self.writes_columns = true;
        let columns = self.columns.clone()?;
        let Some(row) = columns.row else {
            return self.write_record(&columns.record, to, write, span);
        };
        let (Dataset::Destination(output), Some(Medium::Output)) =
            (to, self.program.catalog.medium(to))
        else {
            let help = "write it to an output, and have another view read that";
            return self.fail_with(
                span,
                "a summary is finished only when its input ends, so it can go only to an output",
                help,
            );
        };
        let exit =
            write.exit.as_ref().map(|(name, parameter)| (name.text.clone(), parameter.clone()));
        let target = SummaryTarget { output: to, exit };
        let known = self.summaries.iter().find(|(known, _)| *known == target);
        let summary = if let Some(&(_, summary)) = known {
            summary
        } else {
            let key = &mut self.program.catalog.destinations[output].key;
            if key.is_empty() {
                let groups =
                    self.syntax.columns.iter().filter(|column| column.role == Some(Role::Group));
                key.extend(groups.map(|column| column.name.clone()));
            }
            self.is_finishing = true;
            let write =
                self.write_record(&columns.record, to, write, span).map(|action| self.step(action));
            let summary = self.summary(write);
            self.is_finishing = false;
            let number = self.program.summaries.len();
            self.program.summaries.push(summary?);
            self.summaries.push((target, number));
            number
        };
        Some(Action::Write {
            slot: row.slot,
            to: Route::Summary(summary),
            counter: self.write_counter(to),
            exit: None,
        })
    }

    fn write_counter(&mut self, to: Dataset) -> usize {
        let counter = next(&mut self.program.counters);
        self.program.write_sites.insert(counter, WriteSite { site: self.site, to });
        counter
    }

    fn write_record(
        &mut self,
        record: &Binding,
        to: Dataset,
        write: &Write,
        span: &Span,
    ) -> Option<Action> {
        if write.moves_bytes {
            self.check_own_layout(to, span)?;
        }
        self.settle_layout(record, to, span)?;
        let route = self.route(to);
        let counter = self.write_counter(to);
        self.writes.push((to, counter));
        let exit =
            write.exit.as_ref().map_or(Some(None), |exit| self.write_exit(exit, to).map(Some))?;
        let shape = self.program.catalog.shape(to)?.clone();
        if shape.is_same(&record.shape) {
            return Some(Action::Write { slot: record.slot, to: route, counter, exit });
        }
        let converted = self.new_slot(&shape, self.program.catalog.describe(to));
        let mut actions = if write.moves_bytes {
            let len = record.shape.len().min(shape.len());
            vec![Action::SetText(
                converted.bytes(shape.len()),
                Text::Field(record.bytes(len).into()),
            )]
        } else {
            let moves = self.plan_moves(record, &converted, span)?;
            if let Dataset::Entity(entity) = to {
                let key = &self.program.catalog.entities[entity].rules.key;
                self.report(span, moves.check_key(key, record, &converted))?;
            }
            self.lower_moves(moves, record, &converted)
        };
        actions.push(Action::Write { slot: converted.slot, to: route, counter, exit });
        Some(Action::Block(self.steps(actions)))
    }

    /// Refuses MOVE=BYTES into a destination that would take its layout from a writer.
    fn check_own_layout(&mut self, to: Dataset, span: &Span) -> Option<()> {
        let catalog = &self.program.catalog;
        match to {
            Dataset::Destination(id) if !catalog.destinations[id].has_copybook => {
                let help =
                    format!("give it a copybook under [{}.{}]", catalog.kind(to), catalog.name(to));
                self.fail_with(
                    span,
                    format!("{} has no layout of its own for these bytes", catalog.describe(to)),
                    &*help,
                )
            }
            _ => Some(()),
        }
    }

    /// Gives a destination without a copybook the layout of the first record written to it, and
    /// checks later ones against that.
    fn settle_layout(&mut self, record: &Binding, to: Dataset, span: &Span) -> Option<()> {
        let Dataset::Destination(id) = to else { return Some(()) };
        let destination = &mut self.program.catalog.destinations[id];
        let shape = destination.shape.get_or_insert_with(|| match &destination.codepage {
            Some(codepage) => record.shape.in_page(codepage),
            None => record.shape.clone(),
        });
        if destination.has_copybook || shape.has_layout_of(&record.shape) {
            return Some(());
        }
        let help = match destination.medium {
            Medium::Output => format!(
                "write to another output, or give it a copybook under [output.{}], into which fields move by name",
                destination.name.text
            ),
            _ => "give its writers the same columns, or the same RECORD".to_owned(),
        };
        let message = format!(
            "{} is written elsewhere in another layout than that of {}",
            self.program.catalog.describe(to),
            record.label
        );
        self.fail_with(span, message, &*help)
    }

    fn route(&self, to: Dataset) -> Route {
        let channel = self.program.channel(to);
        match (to, self.program.catalog.medium(to)) {
            (Dataset::Entity(entity), _) if self.uses.sees(to, &self.program.catalog) => {
                Route::Buffer(entity)
            }
            (_, Some(Medium::Pipe)) => Route::Pipe(to),
            (_, Some(Medium::Token)) => Route::Token(self.program.catalog.number(to)),
            _ => {
                let mut earlier = self
                    .all
                    .iter()
                    .map(|(_, uses)| uses)
                    .take_while(|uses| !std::ptr::eq(*uses, self.uses));
                let is_shared =
                    earlier.any(|uses| uses.group == self.uses.group && uses.writes.contains(&to));
                if is_shared && self.has_key && !self.is_finishing {
                    return Route::Deferred { channel, view: self.program.views.next_key() };
                }
                Route::Channel(channel)
            }
        }
    }
}
