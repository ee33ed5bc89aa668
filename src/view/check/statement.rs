//! Blocks, conditions, variables, and storing a value.

use super::expression::Expected;

use super::{Checker, next};

use crate::source::Span;

use crate::view::field::Field;
use crate::view::program::{Action, Branch, Number, Outcome, Statement, Test, Text, Value};
use crate::view::syntax::{self, Expression, Name, StatementKind, each_statement};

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

    pub(super) fn statement(&mut self, statement: &syntax::Statement) -> Option<Statement> {
        let site = self.enter(&statement.span);
        if self.is_in_at_block
            && matches!(statement.kind, StatementKind::Select { .. } | StatementKind::Reject(_))
        {
            return self.fail_with(
                &statement.span,
                "an AT block has no record of its own to turn away",
                "use IF",
            );
        }
        let action = match &statement.kind {
            StatementKind::Perform { body, .. } => Action::Block(self.block(body)),
            StatementKind::Fail(reason) => {
                self.has_effect = true;
                Action::Fail(self.text(reason)?)
            }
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
            StatementKind::Record { layout, group, from } => {
                self.record(layout, group.as_ref(), from.as_ref())?
            }
            StatementKind::Set { field, value } => self.set(field, value)?,
            StatementKind::Let { variable, value } => self.assign(variable, value)?,
            StatementKind::Reject(reason) => {
                self.last_reject = Some(site);
                self.warn_of_late_rejection(&statement.span);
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

    pub(super) fn arm(&self, test: Option<Test>, actions: Vec<Action>) -> Branch {
        Branch { site: self.site, is_traced: false, test, body: self.steps(actions) }
    }

    fn assign(&mut self, name: &Name, expression: &Expression) -> Option<Action> {
        if let Some(keep) = self.use_keep(&name.text) {
            self.kept.changed.push(keep);
            let field = match self.variable(&name.text)? {
                Some(Value::Number(Number::Field(field)) | Value::Text(Text::Field(field))) => {
                    Some(*field)
                }
                _ => None,
            };
            return self.store(field, expression);
        }
        let value = self.value(expression);
        let variable = self.variable(&name.text).unwrap_or_else(|| {
            let variable = value
                .as_ref()
                .and_then(|value| self.declare_variable(name, value, &expression.span));
            self.variables.push((name.text.clone(), variable.clone()));
            self.unread.push(name.clone());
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

    pub(super) fn check_variable_name(&mut self, name: &Name) -> Option<()> {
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
        Some(())
    }

    fn declare_variable(&mut self, name: &Name, value: &Value, span: &Span) -> Option<Value> {
        self.check_variable_name(name)?;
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

    /// Checks `value` even if there is no field to take it.
    pub(super) fn store(&mut self, field: Option<Field>, value: &Expression) -> Option<Action> {
        let scale = |field: &Field| field.about.class.precision().map(|(_, scale)| scale.into());
        self.receiving_scale = field.as_ref().map_or(Some(0), scale);
        let action = match field.clone() {
            Some(field) if field.about.class.is_text() => {
                let text = self
                    .text(value)
                    .inspect(|text| self.warn_of_long_text(&field, text, &value.span));
                text.map(|text| Action::set_text(field, text))
            }
            Some(field) => {
                let number = self
                    .number(value)
                    .inspect(|number| self.warn_of_large_number(&field, number, &value.span));
                number.map(|number| Action::SetNumber(field, number))
            }
            None => self.value(value).and(None),
        };
        self.receiving_scale = None;
        self.show(Outcome::Stored(field?.value()));
        action
    }
}
