//! RECORD and SET: the records that a view builds.

use super::name::Reference;
use super::{Checker, next};
use crate::copybook::{Item, ItemId};
use crate::source::{Span, suggest};
use crate::view::binding::Binding;
use crate::view::field::Field;
use crate::view::program::{Action, Number, Outcome, Test, Text};
use crate::view::syntax::{Expression, Medium, Name, Order};

impl Checker<'_> {
    /// The position among `records` of the one in the layout of `name`.
    pub(super) fn record_of(&mut self, name: &Name) -> usize {
        if let Some(known) = self.records.iter().position(|(known, _)| name.is(known)) {
            return known;
        } else if self.records.len() == 1 {
            self.resets.push(Action::LetNumber(self.latest, Number::whole(0)));
        }
        let catalog = &self.program.catalog;
        let binding = match catalog.find(name).map(|found| {
            (catalog.describe(found), catalog.shape(found).cloned(), catalog.medium(found))
        }) {
            Some((label, Some(shape), _)) => Some(self.new_slot(&shape, label)),
            Some((label, None, medium)) => {
                let help = (medium == Some(Medium::Output))
                    .then(|| format!("give it one under [output.{}] in keyroll.toml", name.text));
                self.fail_with(
                    &name.span,
                    format!("{label} has no copybook, and no earlier view gives it a layout"),
                    help,
                )
            }
            None => {
                self.errors.push(catalog.unknown(name));
                None
            }
        };
        self.records.push((name.text.clone(), binding));
        self.records.len() - 1
    }

    pub(super) fn record(
        &mut self,
        layout: &Name,
        group: Option<&Name>,
        from: Option<&Name>,
    ) -> Option<Action> {
        let at = self.record_of(layout);
        self.data = [at].into();
        self.started_as = None;
        let source = from.map(|from| match self.alias(&from.text) {
            Some(binding) => binding,
            None if from.is("INPUT") => self.input.clone(),
            None => {
                let known = self.aliases.iter().map(|(alias, _)| &**alias).chain(["INPUT"]);
                let help = suggest(&from.text, known);
                self.fail_with(
                    &from.span,
                    "expected INPUT, or the name of a lookup before this",
                    help,
                )
            }
        });
        let record = self.records[at].1.clone()?;
        let initial = Action::Start { slot: record.slot, from: None };
        let filled = match from.zip(source) {
            None => group.map_or(Some(initial), |group| self.start_as(&record, group))?,
            Some((from, _)) if group.is_some() => {
                return self.fail_with(
                    &from.span,
                    "a record starts either AS a group or FROM another record",
                    "leave one out, and SET the fields",
                );
            }
            Some((from, source)) => {
                let source = source?;
                let moves = self.plan_moves(&source, &record, &from.span)?;
                let copied = self.lower_moves(moves, &source, &record);
                self.either(Test::Found(source.slot), copied, vec![initial])
            }
        };
        Some(Action::Block(self.steps([Action::LetNumber(self.latest, Number::whole(at)), filled])))
    }

    /// What `each` makes of the record that SET or SOURCE=DATA means. Where that depends on the
    /// way that the view took, all are checked, and one is picked as it runs.
    pub(super) fn with_data(
        &mut self,
        span: &Span,
        mut each: impl FnMut(&mut Self, Option<Binding>) -> Option<Action>,
    ) -> Option<Action> {
        let mut arms = Vec::new();
        for at in self.data.clone() {
            let action = match at {
                0 if self.syntax.columns.is_empty() => {
                    let (message, help) = match self.data.len() {
                        1 => (
                            "the view has no columns, and no RECORD comes before this",
                            "declare a COLUMN or start a RECORD; SOURCE=INPUT writes the input record",
                        ),
                        _ => (
                            "this can be reached before any RECORD, and the view has no columns",
                            "put it in the same IF as its RECORD",
                        ),
                    };
                    self.fail_with(span, message, help)
                }
                0 => self.check_columns_are_at_hand(span).and_then(|()| each(self, None)),
                _ => self.records[at].1.clone().and_then(|record| each(self, Some(record))),
            };
            let is_meant =
                Test::Numbers(Number::Variable(self.latest), Order::Equal, vec![Number::whole(at)]);
            arms.push(action.map(|action| (is_meant, action)));
        }
        let mut arms: Vec<_> = arms.into_iter().collect::<Option<_>>()?;
        if arms.len() == 1 {
            return arms.pop().map(|(_, action)| action);
        }
        self.show(Outcome::None);
        Some(Action::If(
            arms.into_iter().map(|(test, action)| self.arm(Some(test), vec![action])).collect(),
        ))
    }

    pub(super) fn set(&mut self, name: &Name, value: &Expression) -> Option<Action> {
        self.with_data(&name.span, |checker, record| {
            let Some(record) = record else {
                let column = checker.settable_column(name);
                return checker.store(column, value);
            };
            let reference = Reference::new(&name.text, &name.span);
            let field = checker.field_in(&record, &reference);
            let store = checker.store(field, value)?;
            let item = checker.item_in(&record, &reference)?;
            checker.warn_of_other_group(&record, item, &name.span);
            checker.with_resizing(store, &record, item, &name.span)
        })
    }

    /// Wraps `store`, which changes `counter`, so that the fields after the tables that depend on
    /// that item keep their values.
    fn with_resizing(
        &mut self,
        store: Action,
        record: &Binding,
        counter: ItemId,
        span: &Span,
    ) -> Option<Action> {
        let layout = record.layout();
        let depends = |item: &Item| {
            item.occurs.as_ref().is_some_and(|occurs| occurs.depending_on == Some(counter))
        };
        let mut before = Vec::new();
        let mut after = Vec::new();
        for (table, _) in layout
            .stored()
            .filter(|&(id, item)| depends(item) && layout.shares_bytes_by(id).is_some())
        {
            if layout.tables(table).len() > 1 {
                return self.fail(
                    span,
                    "this is the size of a table inside another, which views cannot resize",
                );
            }
            let old = next(&mut self.program.numbers);
            let new = self.report(span, record.size(table, &[]))?;
            let first = self.report(span, record.locate(table, &[]))?;
            before.push(Action::LetNumber(old, new.value.clone().into()));
            after.push(Action::Resize { first, old, new });
        }
        if before.is_empty() {
            return Some(store);
        }
        Some(Action::Block(self.steps(before.into_iter().chain([store]).chain(after))))
    }

    /// Starts `record` as one of its groups, with the values of that.
    fn start_as(&mut self, record: &Binding, group: &Name) -> Option<Action> {
        let (item, _) = self.errors.keep(
            record
                .layout()
                .lookup(&group.text)
                .map_err(|error| group.span.error(error.problem).help(error.help)),
        )?;
        self.started_as = Some((record.slot, item));
        let bytes = match record.shape.with_values(Some(item)) {
            Ok(bytes) => bytes,
            Err(problem) => return self.fail(&group.span, problem),
        };
        let whole = Field { offset: 0, len: bytes.len(), ..record.plain_field(item).as_bytes() };
        Some(Action::Block(self.steps([
            Action::Start { slot: record.slot, from: None },
            Action::SetText(whole, Text::Constant(bytes)),
        ])))
    }

    /// The record that a RECORD of this name has started. It is blank until then.
    pub(super) fn built_record(&mut self, name: &str) -> Option<Option<Binding>> {
        let (_, record) =
            self.records[1..].iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
        self.read_records.extend(record.as_ref().map(|record| record.slot));
        Some(record.clone())
    }

    /// The actions that clear those of `records` whose fields are read.
    pub(super) fn record_resets(&self, records: &[(String, Option<Binding>)]) -> Vec<Action> {
        let slots = records.iter().filter_map(|(_, record)| Some(record.as_ref()?.slot));
        slots
            .filter(|slot| self.read_records.contains(slot))
            .map(|slot| Action::Start { slot, from: None })
            .collect()
    }

    /// Reports that an AT block uses the columns of a summary, if it does.
    pub(super) fn check_columns_are_at_hand(&mut self, span: &Span) -> Option<()> {
        if self.is_in_at_block && self.syntax.is_summary() {
            let help = "have another view read the summary, and put the AT block there";
            return self.fail_with(
                span,
                "a summary's rows are finished after its AT blocks, which cannot use its columns",
                help,
            );
        }
        Some(())
    }
}
