//! Gives each expression its type: a number, text or a condition.

use super::{Checker, check_all};
use crate::codec::Exact;
use crate::source::Span;
use crate::view::program::{Number, Test, Text, Value};
use crate::view::syntax::{Comparison, Expression, ExpressionKind};

/// The kind of value that a place in an expression takes.
#[derive(Clone, Copy)]
pub enum Expected {
    Number,
    Text,
    NumberOrText,
    FieldOrText,
    Date,
    Condition,
}

impl Expected {
    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Text => "text",
            Self::NumberOrText => "a number or text",
            Self::FieldOrText => "a field or text",
            Self::Date => "a date",
            Self::Condition => "a condition",
        }
    }
}

impl Checker<'_> {
    pub(super) fn value(&mut self, expression: &Expression) -> Option<Value> {
        let span = &expression.span;
        Some(match &expression.kind {
            ExpressionKind::Number(number) => Value::Number(Number::Constant(Exact::from(*number))),
            ExpressionKind::Text(text) => {
                self.warn_of_text(text, span);
                Value::Text(Text::Constant(self.encoded(text, span)?))
            }
            ExpressionKind::Hex(bytes) => Value::Text(Text::Constant(bytes.clone())),
            ExpressionKind::Reference(text) => self.reference(text, span)?,
            ExpressionKind::Call(name, arguments) => self.call(name, arguments)?,
            ExpressionKind::Negative(operand) => Value::Number(match self.number(operand)? {
                Number::Constant(constant) => Number::Constant(constant.negated()),
                other => Number::Negative(other.into()),
            }),
            ExpressionKind::Arithmetic(first, rest) => {
                let first = self.number(first);
                let rest = check_all(
                    rest.iter().map(|(operator, next)| Some((*operator, self.number(next)?))),
                );
                let number = Number::Arithmetic(first?.into(), rest?);
                self.warn_of_arithmetic(&number, expression);
                Value::Number(number)
            }
            ExpressionKind::Join(parts) => Value::Text(Text::Join(self.each(parts, Self::text)?)),
            ExpressionKind::Compare(left, comparison, right) => {
                Value::Test(self.comparison(left, *comparison, right)?)
            }
            ExpressionKind::Not(test) => Value::Test(Test::Not(self.test(test)?.into())),
            ExpressionKind::All(tests) => Value::Test(Test::All(self.each(tests, Self::test)?)),
            ExpressionKind::Any(tests) => Value::Test(Test::Any(self.each(tests, Self::test)?)),
            ExpressionKind::Broken => return None,
        })
    }

    pub(super) fn encoded(&mut self, text: &str, span: &Span) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.program.catalog.codepage.encode(text, &mut bytes) {
            Ok(()) => Some(bytes),
            Err(problem) => self.fail(span, problem),
        }
    }

    pub(super) fn each<T>(
        &mut self,
        all: &[Expression],
        check: fn(&mut Self, &Expression) -> Option<T>,
    ) -> Option<Vec<T>> {
        check_all(all.iter().map(|expression| check(self, expression)))
    }

    fn comparison(
        &mut self,
        left: &Expression,
        comparison: Comparison,
        right: &[Expression],
    ) -> Option<Test> {
        let order = match comparison {
            Comparison::Order(order) => order,
            Comparison::Pattern(pattern) => {
                let text = self.text(left);
                let wanted = self.text(&right[0]);
                self.warn_of_pattern(pattern, &right[0]);
                return Some(Test::Matches(text?, pattern, wanted?));
            }
        };
        match self.value(left) {
            Some(Value::Number(left)) => {
                Some(Test::Numbers(left, order, self.each(right, Self::number)?))
            }
            Some(Value::Text(left)) => {
                let texts = self.each(right, Self::text)?;
                self.warn_of_unequal_texts(&left, order, &texts, right);
                Some(Test::Texts(left, order, texts))
            }
            Some(test) => self.mismatch(&left.span, Expected::NumberOrText, &test),
            None => self.each(right, Self::value).and(None),
        }
    }

    pub(super) fn number(&mut self, expression: &Expression) -> Option<Number> {
        match self.value(expression)? {
            Value::Number(number) => Some(number),
            other => self.mismatch(&expression.span, Expected::Number, &other),
        }
    }

    pub(super) fn date(&mut self, expression: &Expression) -> Option<Number> {
        match self.value(expression)? {
            Value::Number(number) => Some(number),
            Value::Text(_) => self.fail_with(
                &expression.span,
                "a date is a number, CCYYMMDD, and this is text",
                "DATE(…) converts it",
            ),
            other => self.mismatch(&expression.span, Expected::Date, &other),
        }
    }

    pub(super) fn text(&mut self, expression: &Expression) -> Option<Text> {
        match self.value(expression)? {
            Value::Text(text) => Some(text),
            other => self.mismatch(&expression.span, Expected::Text, &other),
        }
    }

    pub(super) fn test(&mut self, expression: &Expression) -> Option<Test> {
        match self.value(expression)? {
            Value::Test(test) => Some(test),
            other => self.mismatch(&expression.span, Expected::Condition, &other),
        }
    }

    pub(super) fn mismatch<T>(
        &mut self,
        span: &Span,
        expected: Expected,
        found: &Value,
    ) -> Option<T> {
        let (found, help) = match (found, expected) {
            (Value::Number(_), Expected::Text) => ("a number", "TEXT(…) converts it"),
            (Value::Text(_), Expected::Number) => ("text", "NUMBER(…) converts it"),
            (Value::Number(_), _) => ("a number", "compare it with something"),
            (Value::Text(_), _) => ("text", "compare it with something"),
            (Value::Test(_), _) => ("a condition", "use it in IF, SELECTIF or SKIPIF"),
        };
        self.fail_with(span, format!("expected {}, and this is {found}", expected.name()), help)
    }
}
