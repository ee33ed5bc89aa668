//! Blocks, conditions, variables, and the records that SET changes.

use super::expression::Expected;
use super::name::Reference;
use super::{Checker, next};
use crate::copybook::{Item, ItemId};
use crate::source::{Span, suggest};
use crate::view::binding::Binding;
use crate::view::field::Field;
use crate::view::program::{Action, Branch, Number, Outcome, Statement, Test, Text, Value};
use crate::view::syntax::{self, Expression, Medium, Name, Order, StatementKind, each_statement};

impl Checker<'_> {
    pub(super) fn block(&mut self, body: &[syntax::Statement]) -> Vec<Statement> {
        body.iter().filter_map(|statement| self.statement(statement)).collect()
    }

    fn inner_block(&mut self, body: &[syntax::Statement]) -> Vec<Statement> {
        self.depth += 1;
        let block = self.block(body);
        self.depth -= 1;
        block
    }

    /// A block that may run any number of times, so its last RECORD may come before its start.
    pub(super) fn loop_body(&mut self, body: &[syntax::Statement]) -> Vec<Statement> {
        each_statement(body, &mut |statement| {
            if let StatementKind::Record { layout, .. } = &statement.kind {
                let record = self.record_of(layout);
                self.data.insert(record);
            }
        });
        let before = self.data.clone();
        let earlier_reject = self.last_reject;
        let block = self.inner_block(body);
        if self.last_reject != earlier_reject {
            // The REJECT of a later turn may follow anything in the loop.
            self.last_reject = Some(self.program.sites.len());
        }
        self.data = before;
        block
    }

    fn statement(&mut self, statement: &syntax::Statement) -> Option<Statement> {
        let site = self.enter(&statement.span);
        let action = match &statement.kind {
            StatementKind::Select { keeps, condition } => {
                let test = self.test(condition)?;
                self.show(Outcome::Condition(test.clone()));
                Action::Select(if *keeps { test } else { Test::Not(test.into()) })
            }
            StatementKind::If { branches, otherwise } => {
                return Some(Statement {
                    site,
                    is_traced: false,
                    action: self.conditional(branches, otherwise)?,
                });
            }
            StatementKind::Lookup { search, required } => self.lookup(search, *required)?,
            StatementKind::ForEach { search, body } => self.for_each(search, body)?,
            StatementKind::Column(column) => self.column(*column)?,
            StatementKind::Record { layout, from } => self.record(layout, from.as_ref())?,
            StatementKind::Set { field, value } => self.set(field, value)?,
            StatementKind::Let { variable, value } => self.assign(variable, value)?,
            StatementKind::Reject(reason) => {
                self.last_reject = Some(site);
                self.reject(reason, &statement.span)?
            }
            StatementKind::Write(write) => self.write(write, &statement.span)?,
        };
        Some(Statement { site, is_traced: true, action })
    }

    fn conditional(
        &mut self,
        branches: &[syntax::Branch],
        otherwise: &[syntax::Statement],
    ) -> Option<Action> {
        let before = self.data.clone();
        let mut after = Vec::new();
        let mut checked = Vec::new();
        let tested = branches.iter().map(|branch| (Some(branch), &*branch.body));
        for (branch, body) in tested.chain([(None, otherwise)]) {
            let site = branch.map_or(self.site, |branch| self.enter(&branch.span));
            let test = branch.and_then(|branch| self.test(&branch.condition));
            if let Some(test) = &test {
                self.show(Outcome::Condition(test.clone()));
            }
            self.data.clone_from(&before);
            checked.push(Branch {
                site,
                is_traced: test.is_some(),
                test,
                body: self.inner_block(body),
            });
            after.extend(&self.data);
        }
        self.data = after.into_iter().collect();
        Some(Action::If(checked))
    }

    /// An untraced IF that runs `then` if `test` holds, and else `otherwise`.
    pub(super) fn either(&self, test: Test, then: Vec<Action>, otherwise: Vec<Action>) -> Action {
        Action::If(vec![self.arm(Some(test), then), self.arm(None, otherwise)])
    }

    fn arm(&self, test: Option<Test>, actions: Vec<Action>) -> Branch {
        Branch { site: self.site, is_traced: false, test, body: self.steps(actions) }
    }

    fn assign(&mut self, name: &Name, expression: &Expression) -> Option<Action> {
        let value = self.value(expression);
        let variable = self.variable(&name.text).unwrap_or_else(|| {
            let variable = value
                .as_ref()
                .and_then(|value| self.declare_variable(name, value, &expression.span));
            self.variables.push((name.text.clone(), variable.clone()));
            variable
        })?;
        self.show(Outcome::Stored(variable.clone()));
        match (variable, value?) {
            (Value::Number(Number::Variable(at)), Value::Number(number)) => {
                Some(Action::LetNumber(at, number))
            }
            (Value::Text(Text::Variable(at)), Value::Text(text)) => Some(Action::LetText(at, text)),
            (Value::Number(_), other) => self.mismatch(&expression.span, Expected::Number, &other),
            (_, other) => self.mismatch(&expression.span, Expected::Text, &other),
        }
    }

    fn declare_variable(&mut self, name: &Name, value: &Value, span: &Span) -> Option<Value> {
        let is_column = self.syntax.columns.iter().any(|column| column.name.is(&name.text));
        if is_column || self.is_input_field(&name.text) || self.alias(&name.text).is_some() {
            let message = format!(
                "`{}` is a field, a column or a lookup already, which a variable may not hide",
                name.text
            );
            return self.fail_with(
                &name.span,
                message,
                is_column.then(|| "SET changes a column".to_owned()),
            );
        }
        let (variable, reset) = match value {
            Value::Number(_) => {
                let at = next(&mut self.program.numbers);
                (Value::Number(Number::Variable(at)), Action::LetNumber(at, Number::whole(0)))
            }
            Value::Text(_) => {
                let at = next(&mut self.program.texts);
                (Value::Text(Text::Variable(at)), Action::LetText(at, Text::Constant(Vec::new())))
            }
            Value::Test(_) => return self.mismatch(span, Expected::NumberOrText, value),
        };
        // Outside any block, this first LET always runs before the variable is read.
        self.resets.extend((self.depth > 0).then_some(reset));
        Some(variable)
    }

    /// The position among `records` of the one in the layout of `name`.
    fn record_of(&mut self, name: &Name) -> usize {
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

    fn record(&mut self, layout: &Name, from: Option<&Name>) -> Option<Action> {
        let at = self.record_of(layout);
        self.data = [at].into();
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
            None => initial,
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
                0 => each(self, None),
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

    fn set(&mut self, name: &Name, value: &Expression) -> Option<Action> {
        self.with_data(&name.span, |checker, record| {
            let Some(record) = record else {
                let column = checker.settable_column(name);
                return checker.store(column, value);
            };
            let reference = Reference::new(&name.text, &name.span);
            let field = checker.field_in(&record, &reference);
            let store = checker.store(field, value)?;
            let item = checker.item_in(&record, &reference)?;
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

    /// Checks `value` even if there is no field to take it.
    pub(super) fn store(&mut self, field: Option<Field>, value: &Expression) -> Option<Action> {
        let scale = |field: &Field| field.about.class.precision().map(|(_, scale)| scale.into());
        self.receiving_scale = field.as_ref().map_or(Some(0), scale);
        let action = match field.clone() {
            Some(field) if field.about.class.is_text() => {
                self.text(value).map(|text| Action::set_text(field, text))
            }
            Some(field) => self.number(value).map(|number| Action::SetNumber(field, number)),
            None => self.value(value).and(None),
        };
        self.receiving_scale = None;
        self.show(Outcome::Stored(field?.value()));
        action
    }
}
