//! A level 88 as a test of its field.

use super::{Checker, check_all};
use crate::codec::{CodePage, Decimal, Exact};
use crate::copybook::{Condition, Literal};
use crate::error::unhex;
use crate::source::Span;
use crate::view::field::Field;
use crate::view::program::{Number, Test, Text};
use crate::view::syntax::Order;

impl Checker<'_> {
    pub(super) fn condition(
        &mut self,
        field: &Field,
        condition: &Condition,
        span: &Span,
    ) -> Option<Test> {
        let mut test = |order, literal: &Literal| {
            compare(field, order, literal, &self.program.catalog.codepage).map_or_else(
                |problem| {
                    self.fail(
                        span,
                        format!(
                            "the VALUE {literal} of `{}` cannot be used: {problem}",
                            condition.name
                        ),
                    )
                },
                Some,
            )
        };
        let ranges = condition.values.iter().map(|range| match &range.last {
            None => test(Order::Equal, &range.first),
            Some(last) => Some(Test::All(vec![
                test(Order::AtLeast, &range.first)?,
                test(Order::AtMost, last)?,
            ])),
        });
        let mut tests = check_all(ranges)?;
        if tests.len() == 1 { tests.pop() } else { Some(Test::Any(tests)) }
    }
}

/// Numbers compare by value. All else compares as bytes, in the field's own code page.
fn compare(
    field: &Field,
    order: Order,
    literal: &Literal,
    own_page: &CodePage,
) -> Result<Test, String> {
    let class = &field.about.class;
    let page = &field.about.dialect.codepage;
    let number = |value: Exact| {
        Ok(Test::Numbers(Number::Field(field.clone().into()), order, vec![Number::Constant(value)]))
    };
    let filled = |bytes: &[u8]| bytes.iter().copied().cycle().take(field.len).collect::<Vec<_>>();
    let encoded = |text: &str| {
        let mut bytes = Vec::new();
        page.encode(text, &mut bytes).map(|()| bytes)
    };
    let mut bytes = match literal {
        Literal::Zero if !class.is_text() => return number(Exact::default()),
        Literal::Number(text) if !class.is_text() => {
            return number(text.replace(',', ".").parse::<Decimal>()?.into());
        }
        Literal::Text(text) | Literal::Repeated(text) if class.is_wide() => {
            let constant = Text::Constant(own_page.encode_padded(text, 4 * text.len())?);
            return Ok(Test::Texts(Text::Field(field.clone().into()), order, vec![constant]));
        }
        Literal::Number(text) | Literal::Text(text) => encoded(text)?,
        Literal::Hex(digits) => unhex(digits).ok_or("expected pairs of hex digits")?,
        Literal::Repeated(text) => filled(&encoded(text)?),
        Literal::Zero => filled(&[page.digits().zero()]),
        Literal::LowValues => filled(&[0]),
        Literal::HighValues => filled(&[0xFF]),
    };
    bytes.resize(bytes.len().max(field.len), page.space());
    Ok(Test::Texts(field.raw(), order, vec![Text::Constant(bytes)]))
}
