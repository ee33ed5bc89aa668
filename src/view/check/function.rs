//! The built-in functions.

use std::ops::RangeInclusive;

use super::name::Reference;
use super::{Checker, check_all};
use crate::codec::Exact;
use crate::copybook::Class;
use crate::source::suggest;
use crate::view::catalog::Dataset;
use crate::view::program::{Number, Parameter, Period, Test, Text, Value};
use crate::view::syntax::{Expression, ExpressionKind, Medium, Name};

/// Each with how it is written, and how many arguments it takes.
const FUNCTIONS: &[(&str, &str, RangeInclusive<usize>)] = &[
    ("ISFOUND", "{lookup}", 1..=1),
    ("ISNOTFOUND", "{lookup}", 1..=1),
    ("ISSPACES", "{field}", 1..=1),
    ("ISNOTSPACES", "{field}", 1..=1),
    ("ISNUMERIC", "{field}", 1..=1),
    ("ISNOTNUMERIC", "{field}", 1..=1),
    ("ISNULL", "{field}", 1..=1),
    ("ISNOTNULL", "{field}", 1..=1),
    ("PRIOR", "{field}", 1..=1),
    ("SUBSTR", "text, start[, length]", 2..=3),
    ("LEFT", "text, length", 2..=2),
    ("RIGHT", "text, length", 2..=2),
    ("TRIM", "text", 1..=1),
    ("REPEAT", "text, times", 2..=2),
    ("ABS", "number", 1..=1),
    ("MOD", "number, divisor", 2..=2),
    ("ROUNDED", "number[, decimals]", 1..=2),
    ("NUMBER", "text", 1..=1),
    ("TEXT", "number[, digits]", 1..=2),
    ("RUNDAY", "[days]", 0..=1),
    ("RUNMONTH", "[months]", 0..=1),
    ("RUNYEAR", "[years]", 0..=1),
    ("DATE", "value[, format]) or DATE(year, month, day", 1..=3),
    ("DAYSBETWEEN", "from, to", 2..=2),
    ("MONTHSBETWEEN", "from, to", 2..=2),
    ("YEARSBETWEEN", "from, to", 2..=2),
    ("PARAM", "\"name\"[, \"default\"]", 1..=2),
];

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expression]) -> Option<Value> {
        let Some(&(function, usage, ref counts)) =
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
            return self.fail(&name.span, format!("write this as {function}({usage})"));
        } else if let Some(what) = function.strip_prefix("ISNOT") {
            return Some(Value::Test(Test::Not(self.is(what, &arguments[0])?.into())));
        } else if let Some(what) = function.strip_prefix("IS") {
            return self.is(what, &arguments[0]).map(Value::Test);
        }
        match function {
            "PRIOR" => self.prior(&arguments[0]),
            "PARAM" => self.parameter(arguments).map(Value::Text),
            "SUBSTR" | "LEFT" | "RIGHT" | "TRIM" | "REPEAT" => {
                self.text_function(function, arguments).map(Value::Text)
            }
            "TEXT" => Some(Value::Text(Text::Spelled(self.numbers(arguments, Self::number)?))),
            _ => self.number_function(function, name, arguments).map(Value::Number),
        }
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

    /// With zeros for those that are left out.
    fn numbers<const N: usize>(
        &mut self,
        arguments: &[Expression],
        check: fn(&mut Self, &Expression) -> Option<Number>,
    ) -> Option<Box<[Number; N]>> {
        let mut numbers = check_all(arguments.iter().map(|argument| check(self, argument)))?;
        numbers.resize(N, Number::whole(0));
        numbers.try_into().ok()
    }

    fn text_function(&mut self, function: &str, arguments: &[Expression]) -> Option<Text> {
        let (text, numbers) =
            (self.text(&arguments[0]), self.numbers::<2>(&arguments[1..], Self::number));
        let (text, [first, second]) = (Box::new(text?), (*numbers?).map(Box::new));
        Some(match function {
            "SUBSTR" => Text::Part(text, first, (arguments.len() == 3).then_some(second)),
            "LEFT" => Text::Part(text, Number::whole(1).into(), Some(first)),
            "RIGHT" => Text::Right(text, first),
            "REPEAT" => Text::Repeat(text, first),
            _ => Text::Trim(text),
        })
    }

    fn number_function(
        &mut self,
        function: &str,
        name: &Name,
        arguments: &[Expression],
    ) -> Option<Number> {
        let periods = [("DAY", Period::Day), ("MONTH", Period::Month), ("YEAR", Period::Year)];
        let period =
            periods.into_iter().find(|(word, _)| function.contains(word)).map(|(_, period)| period);
        Some(match (function, arguments, period) {
            ("ABS", [number], _) => Number::Abs(self.number(number)?.into()),
            ("MOD", ..) => Number::Mod(self.numbers(arguments, Self::number)?),
            ("ROUNDED", [number], _) => {
                let number = self.number(number);
                let Some(scale) = self.receiving_scale else {
                    let message = "no field receives this, so say how many decimals to keep";
                    return self.fail_with(&name.span, message, "write ROUNDED(…, 2)");
                };
                Number::Rounded([number?, Number::Constant(Exact::new(scale.into(), 0))].into())
            }
            ("ROUNDED", ..) => Number::Rounded(self.numbers(arguments, Self::number)?),
            ("NUMBER", [text], _) => Number::Parsed(self.text(text)?.into()),
            (_, [_, _], Some(period)) => {
                Number::Between(period, self.numbers(arguments, Self::date)?)
            }
            (_, _, Some(period)) => {
                let [count] = *self.numbers(arguments, Self::number)?;
                Number::RunDate(period, count.into())
            }
            (_, [_, _, _], _) => Number::DateOfParts(self.numbers(arguments, Self::number)?),
            _ => self.converted_date(&arguments[0], arguments.get(1))?,
        })
    }

    fn converted_date(&mut self, date: &Expression, format: Option<&Expression>) -> Option<Number> {
        let value = self.value(date);
        let format = match format
            .map(|format| (format, format.span.text().trim_matches('"').parse()))
        {
            Some((format, Err::<_, String>(problem))) => return self.fail(&format.span, problem),
            other => other.and_then(|(_, parsed)| parsed.ok()),
        };
        match value? {
            test @ Value::Test(_) => self.mismatch(&date.span, "a number or text", &test),
            value => Some(Number::Date(value.into(), format)),
        }
    }

    /// `what` is FOUND, SPACES, NUMERIC or NULL.
    fn is(&mut self, what: &str, argument: &Expression) -> Option<Test> {
        if what == "FOUND" {
            return self.is_found(argument);
        }
        let own_page = self.program.catalog.codepage.clone();
        let (text, page) = match self.value(argument)? {
            Value::Number(Number::Field(field)) if what == "NUMERIC" => {
                return Some(Test::Valid(field));
            }
            Value::Number(_) if what == "NUMERIC" => return Some(Test::All(Vec::new())),
            Value::Text(Text::Field(field))
                if what != "NULL"
                    && matches!(field.about.class, Class::National(_) | Class::Graphic { .. }) =>
            {
                (Text::Field(field), own_page)
            }
            Value::Number(Number::Field(field)) | Value::Text(Text::Field(field)) => {
                (field.raw(), field.about.dialect.codepage.clone())
            }
            Value::Text(text) => (text, own_page),
            other => return self.mismatch(&argument.span, "a field or text", &other),
        };
        let (spaces, zero) =
            (Test::Filled(text.clone(), page.space(), page.space()), page.digits().zero());
        Some(match what {
            "SPACES" => spaces,
            "NULL" => Test::Filled(text, 0, 0),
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
        let (span, reads) = (&argument.span, self.uses.reads);
        let (ExpressionKind::Reference(text), Some(mut prior), false) =
            (&argument.kind, self.input.clone(), self.is_finishing)
        else {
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
        (prior.slot, self.uses_prior) = (self.program.prior_slot(reads), true);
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
