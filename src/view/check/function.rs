//! The built-in functions.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use std::sync::Arc;

use super::expression::Expected;
use super::name::Reference;
use super::{Checker, check_all};
use crate::codec::{DateFormat, Exact, Rounding};
use crate::copybook::Class;
use crate::source::suggest;
use crate::view::binding::Binding;
use crate::view::catalog::Dataset;
use crate::view::program::{Number, Parameter, Period, Test, Text, Value};
use crate::view::syntax::{Expression, ExpressionKind, Medium, Name};

#[derive(Clone, Copy)]
enum Function {
    Is(Property),
    IsNot(Property),
    Prior,
    Param,
    Text(TextFunction),
    /// TEXT, which makes text of a number.
    Spell,
    /// NUMBER, which makes a number of text.
    Parse,
    Abs,
    Mod,
    Rounded(Rounding),
    Date,
    RunDate(Period),
    Between(Period),
    Trunc,
    Extreme(Ordering),
    Power,
    Format,
    Length,
    Position,
    Replace,
    Add(Period),
    MonthEnd,
    Weekday,
    FiscalYear,
    FiscalMonth,
    DateText,
}

/// The property that an IS… function tests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Property {
    Found,
    Spaces,
    Numeric,
    Null,
}

/// A function from text and numbers to text.
#[derive(Clone, Copy)]
enum TextFunction {
    Substr,
    Left,
    Right,
    Trim,
    Repeat,
    Upper,
    Lower,
    Center,
}

/// Each function's name and meaning, how its arguments are written, and how many it takes.
const FUNCTIONS: &[(&str, Function, &str, RangeInclusive<usize>)] = &[
    ("ISFOUND", Function::Is(Property::Found), "{lookup}", 1..=1),
    ("ISNOTFOUND", Function::IsNot(Property::Found), "{lookup}", 1..=1),
    ("ISSPACES", Function::Is(Property::Spaces), "{field}", 1..=1),
    ("ISNOTSPACES", Function::IsNot(Property::Spaces), "{field}", 1..=1),
    ("ISNUMERIC", Function::Is(Property::Numeric), "{field}", 1..=1),
    ("ISNOTNUMERIC", Function::IsNot(Property::Numeric), "{field}", 1..=1),
    ("ISNULL", Function::Is(Property::Null), "{field}", 1..=1),
    ("ISNOTNULL", Function::IsNot(Property::Null), "{field}", 1..=1),
    ("PRIOR", Function::Prior, "{field}", 1..=1),
    ("SUBSTR", Function::Text(TextFunction::Substr), "text, start[, length]", 2..=3),
    ("LEFT", Function::Text(TextFunction::Left), "text, length", 2..=2),
    ("RIGHT", Function::Text(TextFunction::Right), "text, length", 2..=2),
    ("TRIM", Function::Text(TextFunction::Trim), "text", 1..=1),
    ("REPEAT", Function::Text(TextFunction::Repeat), "text, times", 2..=2),
    ("ABS", Function::Abs, "number", 1..=1),
    ("MOD", Function::Mod, "number, divisor", 2..=2),
    ("ROUNDED", Function::Rounded(Rounding::HalfAwayFromZero), "number[, decimals]", 1..=2),
    ("ROUNDEVEN", Function::Rounded(Rounding::HalfToEven), "number[, decimals]", 1..=2),
    ("CENTER", Function::Text(TextFunction::Center), "text, length", 2..=2),
    ("NUMBER", Function::Parse, "text", 1..=1),
    ("TEXT", Function::Spell, "number[, digits]", 1..=2),
    ("RUNDAY", Function::RunDate(Period::Day), "[days]", 0..=1),
    ("RUNMONTH", Function::RunDate(Period::Month), "[months]", 0..=1),
    ("RUNYEAR", Function::RunDate(Period::Year), "[years]", 0..=1),
    ("DATE", Function::Date, "value[, format]) or DATE(year, month, day", 1..=3),
    ("DAYSBETWEEN", Function::Between(Period::Day), "from, to", 2..=2),
    ("MONTHSBETWEEN", Function::Between(Period::Month), "from, to", 2..=2),
    ("YEARSBETWEEN", Function::Between(Period::Year), "from, to", 2..=2),
    ("TRUNC", Function::Trunc, "number[, decimals]", 1..=2),
    ("LEAST", Function::Extreme(Ordering::Less), "number, number, …", 2..=usize::MAX),
    ("GREATEST", Function::Extreme(Ordering::Greater), "number, number, …", 2..=usize::MAX),
    ("POWER", Function::Power, "number, whole number", 2..=2),
    ("FORMAT", Function::Format, "number, \"ZZ,ZZ9.99-\"[, \"*\"]", 2..=3),
    ("LENGTH", Function::Length, "text", 1..=1),
    ("UPPER", Function::Text(TextFunction::Upper), "text", 1..=1),
    ("LOWER", Function::Text(TextFunction::Lower), "text", 1..=1),
    ("POSITION", Function::Position, "part, text", 2..=2),
    ("REPLACE", Function::Replace, "text, old, new", 3..=3),
    ("ADDDAYS", Function::Add(Period::Day), "date, days", 2..=2),
    ("ADDMONTHS", Function::Add(Period::Month), "date, months", 2..=2),
    ("MONTHEND", Function::MonthEnd, "date", 1..=1),
    ("WEEKDAY", Function::Weekday, "date", 1..=1),
    ("FISCALYEAR", Function::FiscalYear, "date", 1..=1),
    ("FISCALMONTH", Function::FiscalMonth, "date", 1..=1),
    ("DATETEXT", Function::DateText, "date, \"MM/DD/CCYY\"", 2..=2),
    ("PARAM", Function::Param, "\"name\"[, \"default\"]", 1..=2),
];

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expression]) -> Option<Value> {
        let Some(&(spelling, function, usage, ref counts)) =
            FUNCTIONS.iter().find(|(known, ..)| name.is(known))
        else {
            return match &*name.text.to_ascii_uppercase() {
                "SPACE" | "SPACES" if arguments.is_empty() => {
                    Some(Value::Text(Text::Constant(Vec::new())))
                }
                "ZERO" | "ZEROS" | "ZEROES" if arguments.is_empty() => {
                    Some(Value::Number(Number::whole(0)))
                }
                _ => self.unknown_word(name, arguments),
            };
        };
        if !counts.contains(&arguments.len()) {
            return self.fail(&name.span, format!("write this as {spelling}({usage})"));
        }
        Some(match function {
            Function::Is(property) => Value::Test(self.test_property(property, &arguments[0])?),
            Function::IsNot(property) => {
                Value::Test(Test::Not(self.test_property(property, &arguments[0])?.into()))
            }
            Function::Prior => self.prior(&arguments[0])?,
            Function::Param => Value::Text(self.parameter(arguments)?),
            Function::Text(function) => Value::Text(self.text_function(function, arguments)?),
            Function::Spell => Value::Text(Text::Spelled(self.numbers(arguments, Self::number)?)),
            Function::Parse => Value::Number(Number::Parsed(self.text(&arguments[0])?.into())),
            Function::Abs => Value::Number(Number::Abs(self.number(&arguments[0])?.into())),
            Function::Mod => Value::Number(Number::Mod(self.numbers(arguments, Self::number)?)),
            Function::Rounded(rounding) => Value::Number(self.rounded(name, rounding, arguments)?),
            Function::Date if arguments.len() == 3 => {
                Value::Number(Number::DateOfParts(self.numbers(arguments, Self::number)?))
            }
            Function::Date => Value::Number(self.converted_date(&arguments[0], arguments.get(1))?),
            Function::RunDate(period) => {
                let [count] = *self.numbers(arguments, Self::number)?;
                Value::Number(Number::RunDate(period, count.into()))
            }
            Function::Between(period) => {
                Value::Number(Number::Between(period, self.numbers(arguments, Self::date)?))
            }
            Function::Trunc => Value::Number(Number::Rounded(
                Rounding::Cut,
                self.numbers(arguments, Self::number)?,
            )),
            Function::Extreme(side) => {
                Value::Number(Number::Extreme(side, self.each(arguments, Self::number)?))
            }
            Function::Power => Value::Number(Number::Power(self.numbers(arguments, Self::number)?)),
            Function::Format => Value::Text(self.formatted(arguments)?),
            Function::Length => Value::Number(Number::Length(self.text(&arguments[0])?.into())),
            Function::Position => {
                Value::Number(Number::Position(self.each(arguments, Self::text)?.try_into().ok()?))
            }
            Function::Replace => {
                Value::Text(Text::Replaced(self.each(arguments, Self::text)?.try_into().ok()?))
            }
            Function::Add(period) => {
                let date = self.date(&arguments[0]);
                let count = self.number(&arguments[1]);
                Value::Number(Number::Moved(period, [date?, count?].into()))
            }
            Function::MonthEnd => Value::Number(Number::MonthEnd(self.date(&arguments[0])?.into())),
            Function::Weekday => Value::Number(Number::Weekday(self.date(&arguments[0])?.into())),
            Function::FiscalYear => {
                Value::Number(Number::FiscalYear(self.date(&arguments[0])?.into()))
            }
            Function::FiscalMonth => {
                Value::Number(Number::FiscalMonth(self.date(&arguments[0])?.into()))
            }
            Function::DateText => {
                let date = self.date(&arguments[0]);
                let format = self.date_format(&arguments[1]);
                Value::Text(Text::Dated(date?.into(), format?))
            }
        })
    }

    fn unknown_word<T>(&mut self, name: &Name, arguments: &[Expression]) -> Option<T> {
        let text = &name.text;
        if self.is_input_field(text)
            || self.variable(text).is_some()
            || self.column_so_far(text).is_some()
        {
            return self.fail_with(
                &name.span,
                "a field or a variable is read in braces",
                &*format!("write {{{text}}}"),
            );
        }
        let quotes = arguments
            .is_empty()
            .then(|| "a field is written in braces, and text in double quotes".into());
        let help = suggest(text, FUNCTIONS.iter().map(|(known, ..)| known)).or(quotes);
        self.fail_with(&name.span, format!("there is no function `{text}`"), help)
    }

    /// The arguments as numbers, with zeros for those that are left out.
    fn numbers<const N: usize>(
        &mut self,
        arguments: &[Expression],
        check: fn(&mut Self, &Expression) -> Option<Number>,
    ) -> Option<Box<[Number; N]>> {
        let mut numbers = check_all(arguments.iter().map(|argument| check(self, argument)))?;
        numbers.resize(N, Number::whole(0));
        numbers.try_into().ok()
    }

    fn text_function(&mut self, function: TextFunction, arguments: &[Expression]) -> Option<Text> {
        let text = self.text(&arguments[0]);
        let numbers = self.numbers::<2>(&arguments[1..], Self::number);
        let text = Box::new(text?);
        let [first, second] = (*numbers?).map(Box::new);
        Some(match function {
            TextFunction::Substr => {
                Text::Part(text, first, (arguments.len() == 3).then_some(second))
            }
            TextFunction::Left => Text::Part(text, Number::whole(1).into(), Some(first)),
            TextFunction::Right => Text::Right(text, first),
            TextFunction::Repeat => Text::Repeat(text, first),
            TextFunction::Center => Text::Centered(text, first),
            TextFunction::Trim => Text::Trim(text),
            TextFunction::Upper => Text::Upper(text),
            TextFunction::Lower => Text::Lower(text),
        })
    }

    fn rounded(
        &mut self,
        name: &Name,
        rounding: Rounding,
        arguments: &[Expression],
    ) -> Option<Number> {
        let [number] = arguments else {
            return Some(Number::Rounded(rounding, self.numbers(arguments, Self::number)?));
        };
        let number = self.number(number);
        let Some(scale) = self.receiving_scale else {
            let message = "no field receives this, so say how many decimals to keep";
            return self.fail_with(
                &name.span,
                message,
                &*format!("write {}(…, 2)", name.text.to_uppercase()),
            );
        };
        Some(Number::Rounded(
            rounding,
            [number?, Number::Constant(Exact::new(scale.into(), 0))].into(),
        ))
    }

    fn formatted(&mut self, arguments: &[Expression]) -> Option<Text> {
        let number = self.number(&arguments[0]);
        let picture = &arguments[1];
        let filling = arguments
            .get(2)
            .map_or(Some(None), |text| self.text(text).map(|text| Some(text.into())));
        let help = "write an edited picture in double quotes, such as \"ZZ,ZZ9.99-\"";
        let text = match &picture.kind {
            ExpressionKind::Text(text) if !text.contains(char::is_whitespace) => text,
            _ => return self.fail_with(&picture.span, "expected a picture", help),
        };
        let shape = self.parse_shape(&format!("01 FORMAT-RESULT PIC {text}."), &picture.span)?;
        let mut field = Binding::new(0, &shape, String::new(), shape.codepage()).plain_field(0);
        let is_shown = matches!(
            field.about.class,
            Class::Edited(_) | Class::Pointed(..) | Class::Scientific(_)
        );
        if !is_shown && !matches!(field.about.class, Class::Number(kind) if !kind.signed) {
            return self.fail_with(&picture.span, "this picture does not show a number", help);
        }
        Arc::make_mut(&mut field.about).name = format!("\"{text}\"");
        Some(Text::Formatted(number?.into(), field.into(), filling?))
    }

    fn date_format(&mut self, format: &Expression) -> Option<DateFormat> {
        match format.span.text().trim_matches('"').parse::<DateFormat>() {
            Ok(parsed) => Some(parsed.with_century(self.program.catalog.century_starts)),
            Err(problem) => self.fail(&format.span, problem),
        }
    }

    fn converted_date(&mut self, date: &Expression, format: Option<&Expression>) -> Option<Number> {
        let value = self.value(date);
        let format = match format {
            Some(written) => {
                let format = self.date_format(written)?;
                self.errors
                    .keep(format.check_whole().map_err(|problem| written.span.error(problem)))?;
                Some(format)
            }
            None => None,
        };
        match value? {
            test @ Value::Test(_) => self.mismatch(&date.span, Expected::NumberOrText, &test),
            value => Some(Number::Date(value.into(), format)),
        }
    }

    fn test_property(&mut self, property: Property, argument: &Expression) -> Option<Test> {
        if property == Property::Found {
            return self.is_found(argument);
        }
        let own_page = self.program.catalog.codepage.clone();
        let (text, page) = match self.value(argument)? {
            Value::Number(Number::Field(field)) if property == Property::Numeric => {
                return Some(Test::Valid(field));
            }
            Value::Number(_) if property == Property::Numeric => {
                return Some(Test::All(Vec::new()));
            }
            Value::Text(Text::Field(field))
                if property != Property::Null && field.about.class.is_wide() =>
            {
                (Text::Field(field), own_page)
            }
            Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)) => {
                (field.raw(), field.about.dialect.codepage.clone())
            }
            Value::Text(text) => (text, own_page),
            other => return self.mismatch(&argument.span, Expected::FieldOrText, &other),
        };
        let spaces = Test::Filled(text.clone(), page.space(), page.space());
        let zero = page.digits().zero();
        Some(match property {
            Property::Spaces => spaces,
            Property::Null => Test::Filled(text, 0, 0),
            _ => Test::All(vec![Test::Filled(text, zero, zero + 9), Test::Not(spaces.into())]),
        })
    }

    fn is_found(&mut self, argument: &Expression) -> Option<Test> {
        let name =
            argument.span.text().trim_matches(['{', '}']).split('.').next().unwrap_or_default();
        match self.alias(name).filter(|_| !self.is_finishing) {
            Some(binding) => Some(Test::Found(binding?.slot)),
            None => {
                let help = suggest(name, self.aliases.iter().map(|(alias, _)| alias));
                self.fail_with(
                    &argument.span,
                    format!("no LOOKUP before this is named `{name}`"),
                    help,
                )
            }
        }
    }

    fn prior(&mut self, argument: &Expression) -> Option<Value> {
        let span = &argument.span;
        let reads = self.uses.reads;
        if self.is_in_at_block {
            return self.fail_with(
                span,
                "an AT block has no prior record",
                "its fields are those of the last record already",
            );
        }
        let input = self.input.clone().filter(|_| !self.is_finishing);
        let (ExpressionKind::Reference(text), Some(mut prior)) = (&argument.kind, input) else {
            return self.fail(span, "PRIOR takes a field of the input record");
        };
        if text.split_once('.').is_some_and(|(first, _)| self.alias(first).is_some()) {
            return self.fail(span, "PRIOR takes a field of the input record, not of a lookup");
        } else if matches!(reads, Dataset::Destination(_))
            && self.program.catalog.medium(reads) != Some(Medium::Output)
        {
            let message = format!("{} keeps no earlier record for PRIOR to read", prior.label);
            return self.fail_with(span, message, "write the records to an output, and read that");
        }
        prior.slot = self.program.prior_slot(reads);
        self.uses_prior = true;
        prior.label = format!("the prior record of {}", prior.label);
        let value = self.value_in(&prior, &Reference::new(text, span))?;
        self.note_read(&format!("PRIOR({text})"), &value);
        Some(value)
    }

    fn parameter(&mut self, arguments: &[Expression]) -> Option<Text> {
        let literal = |argument: &Expression| match &argument.kind {
            ExpressionKind::Text(text) => Some(text.clone()),
            _ => self.fail(&argument.span, "expected text in double quotes"),
        };
        let texts = check_all(arguments.iter().map(literal))?;
        let default = match texts.get(1) {
            Some(text) => Some(self.encoded(text, &arguments[1].span)?),
            None => None,
        };
        self.parameters.push(self.program.parameters.len());
        self.program.parameters.push(Parameter { name: texts[0].clone(), default });
        let text = Text::Parameter(self.program.parameters.len() - 1);
        self.note_read(&format!("PARAM({})", texts[0]), &Value::Text(text.clone()));
        Some(text)
    }
}
