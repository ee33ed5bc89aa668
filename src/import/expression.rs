//! Translates the values and the conditions of logic text.

use super::body::{Body, Found, Prior, all_found};
use super::dates;
use super::format::{Bounds, Storage};
use super::layout::Field;
use super::logic::{Condition, Expression, Reference};
use super::lookup::Arguments;
use super::operand::{Kind, Operand, Origin};
use super::tables::Outcome;
use crate::MAX_RECORD_BYTES;
use crate::common::shortened;

/// The field that an expression reads, with its record, and whether that is the prior one.
type Place<'t> = (Found<'t>, Field, bool);

fn whole_number(expression: Option<&Expression>) -> Outcome<i64> {
    match expression {
        None => Ok(0),
        Some(Expression::Number(digits)) => digits
            .parse::<i32>()
            .map(i64::from)
            .map_err(|_| format!("{digits} is no whole number that fits here")),
        Some(_) => Err("a function's position, length or count must be a number".into()),
    }
}

fn length(expression: &Expression) -> Outcome<usize> {
    let number = whole_number(Some(expression))?;
    usize::try_from(number)
        .ok()
        .filter(|len| (1..=MAX_RECORD_BYTES).contains(len))
        .ok_or_else(|| format!("{number} is no position or length"))
}

/// Whether it is a constant that a number can only be compared with by its bytes.
fn is_no_number(expression: &Expression) -> bool {
    match expression {
        Expression::Text(text) => Operand::of_number(text.trim()).is_none(),
        Expression::Call(name, _) => name == "ALL",
        _ => false,
    }
}

impl<'t> Body<'_, 't> {
    fn path_of(&mut self, path: &str, reference: &Reference) -> Outcome<Found<'t>> {
        let date = reference.date.as_deref().map(|date| self.value(date)).transpose()?;
        let symbols =
            reference.symbols.iter().map(|(name, value)| Ok((name.clone(), self.value(value)?)));
        let symbols = symbols.collect::<Outcome<_>>()?;
        self.follow_path(path, &Arguments { date, symbols })
    }

    fn place(&mut self, expression: &Expression) -> Outcome<Option<Place<'t>>> {
        Ok(match expression {
            Expression::Field(reference) => {
                let (found, name) = match reference.name.split_once('.') {
                    Some((path, name)) => (self.path_of(path.trim(), reference)?, name.trim()),
                    None => (self.source()?, &*reference.name),
                };
                let field = self.field_named(&found, name)?;
                Some((found, field, false))
            }
            Expression::Call(name, arguments) if matches!(&**name, "PRIOR" | "CURRENT") => {
                let place =
                    arguments.first().map(|argument| self.place(argument)).transpose()?.flatten();
                let (found, field, _) = place
                    .filter(|(found, ..)| found.lookups.is_empty())
                    .ok_or(format!("{name} takes a field of the source record"))?;
                Some((found, field, name == "PRIOR"))
            }
            Expression::Cast(Some(storage), inner) => self
                .place(inner)?
                .map(|(found, field, is_prior)| (found, field.cast(*storage), is_prior)),
            _ => None,
        })
    }

    fn read_place(&mut self, (found, field, is_prior): &Place<'t>) -> Outcome<Operand> {
        if !is_prior {
            return self.read(found, field);
        }
        let name = self.name_of(found, field)?;
        if self.priors.iter().all(|prior| prior.field != name) {
            self.priors.push(Prior { field: name.clone(), picture: field.format.picture()? });
        }
        Ok(Operand::stored(format!("{{prior-{name}}}"), field.format))
    }

    pub fn value(&mut self, expression: &Expression) -> Outcome<Operand> {
        if let Some(place) = self.place(expression)? {
            return self.read_place(&place);
        }
        Ok(match expression {
            Expression::Number(digits) => Operand::of_number(digits)
                .ok_or_else(|| format!("{} has too many digits", shortened(digits)))?,
            Expression::Text(text) => match text.strip_prefix("\\X").or(text.strip_prefix("\\x")) {
                Some(hex) => Operand::new(format!("X\"{hex}\""), Kind::Text(hex.len() / 2)),
                None => Operand::of_text(text),
            },
            Expression::Column(number) => {
                let column = number.checked_sub(1).and_then(|at| self.columns.get(at));
                column.cloned().ok_or_else(|| format!("COL.{number} has no value here"))?
            }
            Expression::Cast(None, inner) => Operand { date: None, ..self.value(inner)? },
            Expression::Cast(Some(storage), inner) => cast(self.value(inner)?, *storage)?,
            Expression::Call(name, arguments) => self.call(name, arguments)?,
            Expression::Negated(inner) => {
                let inner = self.value(inner)?;
                let (text, bounds) = inner.number()?;
                Operand {
                    origin: Origin::Calculation,
                    ..inner.with(
                        format!("-({text})"),
                        Kind::Number(Bounds { decimals: bounds.decimals, ..Bounds::ANY }),
                    )
                }
            }
            Expression::Parenthesised(inner) => match self.value(inner)? {
                chain if matches!(**inner, Expression::Chain(..)) => {
                    Operand { text: format!("({})", chain.text), ..chain }
                }
                single => single,
            },
            Expression::Chain(first, rest) if rest.iter().all(|(operator, _)| operator == "&") => {
                let parts = [&**first].into_iter().chain(rest.iter().map(|(_, part)| part));
                let parts = parts.map(|part| self.bytes(part)).collect::<Outcome<Vec<_>>>()?;
                let texts: Vec<_> = parts.iter().map(|(part, _)| &*part.text).collect();
                let needs = parts.iter().flat_map(|(part, _)| part.needs.clone()).collect();
                Operand {
                    needs,
                    ..Operand::new(
                        texts.join(" & "),
                        Kind::Text(parts.iter().map(|(_, len)| len).sum()),
                    )
                }
            }
            Expression::Chain(first, rest) => self.arithmetic(first, rest)?,
            Expression::Word(word) => return Err(format!("`{}` is no value", shortened(word))),
            Expression::Field(_) => unreachable!("a field has a place"),
        })
    }

    /// A value as text, with its length. That of a number is its stored bytes.
    fn bytes(&mut self, expression: &Expression) -> Outcome<(Operand, usize)> {
        let operand = match self.place(expression)? {
            Some((found, field, is_prior)) => {
                self.read_place(&(found, field.cast(Storage::Text), is_prior))?
            }
            None => cast(self.value(expression)?, Storage::Text)?,
        };
        let Kind::Text(len) = operand.kind else { unreachable!("it has been cast") };
        Ok((operand, len))
    }

    fn arithmetic(
        &mut self,
        first: &Expression,
        rest: &[(String, Expression)],
    ) -> Outcome<Operand> {
        let first = self.value(first)?;
        let (mut text, Bounds { mut decimals, least, .. }) = first.number()?;
        let mut needs = first.needs;
        let mut may_be_negative = least < 0;
        for (operator, next) in rest {
            let next = self.value(next)?;
            let (next_text, bounds) = next.number()?;
            decimals = decimals.zip(bounds.decimals).and_then(|(so_far, own)| match &**operator {
                "*" => Some(so_far + own),
                "/" => None,
                _ => Some(so_far.max(own)),
            });
            may_be_negative |= operator == "-" || bounds.least < 0;
            text += &format!(" {operator} {next_text}");
            needs.extend(next.needs);
        }
        let bounds = Bounds {
            least: if may_be_negative { Bounds::ANY.least } else { 0 },
            decimals,
            ..Bounds::ANY
        };
        Ok(Operand {
            origin: Origin::Calculation,
            needs,
            ..Operand::new(text, Kind::Number(bounds))
        })
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Outcome<Operand> {
        Ok(match (name, arguments) {
            ("SUBSTR", [whole, start, len]) => {
                let ((whole, _), start, len) = (self.bytes(whole)?, length(start)?, length(len)?);
                whole.with(format!("SUBSTR({}, {start}, {len})", whole.text), Kind::Text(len))
            }
            ("LEFT" | "RIGHT" | "SUBSTR", [whole, len]) => {
                let ((whole, _), len) = (self.bytes(whole)?, length(len)?);
                whole.with(
                    format!("{}({}, {len})", name.replace("SUBSTR", "LEFT"), whole.text),
                    Kind::Text(len),
                )
            }
            ("REPEAT", [part, times]) => {
                let ((part, len), times) = (self.bytes(part)?, length(times)?);
                part.with(format!("REPEAT({}, {times})", part.text), Kind::Text(len * times))
            }
            ("DATE", [date, Expression::Word(format)]) => {
                let date_format = dates::named(format)
                    .ok_or_else(|| format!("{} is no date format", shortened(format)))?;
                Operand { date: Some(date_format), ..self.value(date)? }
            }
            ("BATCHDATE", [] | [_]) => self.moved_date("RUNDAY", whole_number(arguments.first())?),
            (
                "RUNDAY" | "RUNMONTH" | "RUNYEAR" | "FISCALDAY" | "FISCALMONTH" | "FISCALYEAR",
                [] | [_],
            ) => self.moved_date(name, whole_number(arguments.first())?),
            ("DAYSBETWEEN" | "MONTHSBETWEEN" | "YEARSBETWEEN", [from, to]) => {
                let [from, to] = [self.value(from)?, self.value(to)?];
                let part = |date: &Operand, part| {
                    Operand { date: date.date.or(Some(dates::PLAIN)), ..date.clone() }
                        .date_text(part)?
                        .number()
                        .map(|(text, _)| text)
                };
                let difference = |name| {
                    Ok::<_, String>(format!("{} - {}", part(&to, name)?, part(&from, name)?))
                };
                let text = match name {
                    "DAYSBETWEEN" => format!("DAYSBETWEEN({}, {})", from.day()?, to.day()?),
                    "MONTHSBETWEEN" => {
                        format!("(({}) * 12 + {})", difference("CCYY")?, difference("MM")?)
                    }
                    _ => format!("({})", difference("CCYY")?),
                };
                let difference =
                    Operand::new(text, Kind::Number(Bounds::of_digits(7, true, Some(0))));
                Operand {
                    origin: Origin::Calculation,
                    needs: [from.needs, to.needs].concat(),
                    ..difference
                }
            }
            ("ALL", _) => {
                return Err("ALL needs a field or a column to take its length from".into());
            }
            _ => {
                return Err(format!(
                    "the function {} is not translated with these arguments",
                    shortened(name)
                ));
            }
        })
    }

    /// The run's date or the fiscal one, moved by `count` days, months or years.
    fn moved_date(&mut self, name: &str, count: i64) -> Operand {
        let (pattern, fiscal) = match name.trim_start_matches("RUN").trim_start_matches("FISCAL") {
            "DAY" if count == 0 => (dates::PLAIN, "{fiscal-date}".to_owned()),
            "DAY" => (dates::PLAIN, format!("ADDDAYS({{fiscal-date}}, {count})")),
            "MONTH" => ("CCYYMM", format!("TRUNC(ADDMONTHS({{fiscal-date}}, {count}) / 100)")),
            _ => ("CCYY", format!("(TRUNC({{fiscal-date}} / 10000) + {count})")),
        };
        let is_fiscal = name.starts_with("FISCAL");
        if is_fiscal && !std::mem::replace(&mut self.has_fiscal_date, true) {
            let given = "PARAM(\"fiscal-date\", \"\")";
            self.line_before("LET fiscal-date = RUNDAY(0)".into());
            self.line_before(format!(
                "IF {given} <> SPACES THEN LET fiscal-date = DATE({given}) ENDIF"
            ));
        }
        let text = if is_fiscal { fiscal } else { format!("{name}({count})") };
        Operand {
            date: Some(pattern),
            ..Operand::new(text, Kind::Number(Bounds::of_digits(pattern.len(), false, Some(0))))
        }
    }

    /// A value that meets text of `len` bytes, which ALL is repeated to fill.
    pub fn value_for(&mut self, expression: &Expression, len: usize) -> Outcome<Operand> {
        match expression {
            Expression::Call(name, arguments) if name == "ALL" && arguments.len() == 1 => {
                let (part, own) = self.bytes(&arguments[0])?;
                let times = len.div_ceil(own.max(1));
                let text = format!("REPEAT({}, {times})", part.text);
                Ok(part.with(
                    if times * own > len { format!("LEFT({text}, {len})") } else { text },
                    Kind::Text(len),
                ))
            }
            other => self.value(other),
        }
    }

    /// A test whose lookup has found nothing does not hold, even under NOT.
    pub fn condition(&mut self, condition: &Condition) -> Outcome<String> {
        let (test, needs) = self.unguarded(condition)?;
        Ok(if needs.is_empty() { test } else { format!("{} AND {test}", all_found(&needs)) })
    }

    fn unguarded(&mut self, condition: &Condition) -> Outcome<(String, Vec<String>)> {
        Ok(match condition {
            Condition::Compare(left, operator, right)
                if operator.starts_with(char::is_alphabetic) =>
            {
                let ((whole, _), (part, len)) = (self.bytes(left)?, self.bytes(right)?);
                let test = match &**operator {
                    "BEGINS_WITH" => format!("LEFT({}, {len}) = {}", whole.text, part.text),
                    "ENDS_WITH" => format!("RIGHT({}, {len}) = {}", whole.text, part.text),
                    // A field is sought without its last spaces, unless they are asked for.
                    _ if matches!(part.origin, Origin::Stored(_)) && len > 1 => {
                        format!("{} CONTAINS LEFT({}, {len})", whole.text, part.text)
                    }
                    _ => format!("{} CONTAINS {}", whole.text, part.text),
                };
                (test, [whole.needs, part.needs].concat())
            }
            Condition::Compare(left, operator, right) => {
                let left =
                    if is_no_number(right) { self.bytes(left)?.0 } else { self.value(left)? };
                let right =
                    self.value_for(right, if let Kind::Text(len) = left.kind { len } else { 1 })?;
                let [a, b] = comparable(&left, &right)?;
                (format!("{a} {operator} {b}"), [left.needs, right.needs].concat())
            }
            Condition::Is(name, argument) => self.property(name, argument)?,
            Condition::Not(inner) => {
                self.unguarded(inner).map(|(test, needs)| (format!("NOT {test}"), needs))?
            }
            Condition::Parenthesised(inner) => {
                let (test, needs) = self.unguarded(inner)?;
                let is_single = matches!(**inner, Condition::Compare(..) | Condition::Is(..));
                (if is_single { test } else { format!("({test})") }, needs)
            }
            Condition::Joined(word, parts) => {
                let parts =
                    parts.iter().map(|part| self.condition(part)).collect::<Outcome<Vec<_>>>()?;
                (parts.join(&format!(" {word} ")), Vec::new())
            }
        })
    }

    fn property(&mut self, name: &str, argument: &Expression) -> Outcome<(String, Vec<String>)> {
        let is_negated = name.starts_with("ISNOT");
        match (name.trim_start_matches("ISNOT").trim_start_matches("IS"), argument) {
            ("FOUND", Expression::Field(reference)) => {
                let path = reference.name.split('.').next().unwrap_or_default();
                let lookups = self.path_of(path.trim(), reference)?.lookups;
                Ok((
                    match &lookups[..] {
                        [only] => format!("{name}({{{only}}})"),
                        all => {
                            format!("{}({})", if is_negated { "NOT " } else { "" }, all_found(all))
                        }
                    },
                    Vec::new(),
                ))
            }
            (property @ ("SPACES" | "NULL" | "NUMERIC"), _) => {
                let is_of_number =
                    |place: &Place| property == "NUMERIC" && !place.1.format.is_text() && !place.2;
                let (text, needs) = match self.place(argument)?.filter(is_of_number) {
                    Some((found, field, _)) => {
                        let name = self.name_of(&found, &field)?;
                        (
                            format!(
                                "{{{}{name}}}",
                                found
                                    .lookups
                                    .last()
                                    .map_or(String::new(), |lookup| format!("{lookup}."))
                            ),
                            found.lookups,
                        )
                    }
                    None => {
                        self.bytes(argument).map(|(operand, _)| (operand.text, operand.needs))?
                    }
                };
                Ok((format!("{name}({text})"), needs))
            }
            _ => Err(format!("the test {} is not translated with this argument", shortened(name))),
        }
    }
}

/// A value that is no field, as another type. Only text and digits have bytes that are known.
fn cast(value: Operand, storage: Storage) -> Outcome<Operand> {
    match (value.kind, &value.origin, storage) {
        (Kind::Text(_), _, Storage::Text) => Ok(value),
        (_, Origin::Stored(own), _) if *own == storage => Ok(value),
        (Kind::Text(_), _, Storage::Zoned | Storage::Edited) => {
            value.number().map(|(text, bounds)| value.with(text, Kind::Number(bounds)))
        }
        (Kind::Number(_), Origin::Literal(digits), Storage::Text) => Ok(Operand::of_text(digits)),
        (
            Kind::Number(Bounds { least: 0, most, decimals: Some(0) }),
            Origin::Stored(Storage::Zoned) | Origin::Other,
            Storage::Text,
        ) => {
            let len = most.to_string().len();
            Ok(value.with(value.digits(len)?, Kind::Text(len)))
        }
        _ => Err(format!(
            "the bytes of {} are not translated as {}",
            shortened(&value.text),
            storage.cast_name()
        )),
    }
}

/// Two values as they are compared: as dates if both are, as text if both are, and else as numbers.
fn comparable(left: &Operand, right: &Operand) -> Outcome<[String; 2]> {
    let are_alike = matches!(
        (left.kind, right.kind),
        (Kind::Text(_), Kind::Text(_)) | (Kind::Number(_), Kind::Number(_))
    );
    if let Some((a, b)) = left.date.zip(right.date) {
        let pattern = dates::shared(a, b);
        if pattern.is_empty() {
            return Err(format!("a date as {a} is compared with one as {b}"));
        } else if a != pattern || b != pattern || !are_alike {
            return Ok([left.date_text(&pattern)?.text, right.date_text(&pattern)?.text]);
        }
    }
    if let Some(pattern) = left.constant_date().or(right.constant_date()).filter(|_| !are_alike) {
        return Ok([left.date_text(pattern)?.text, right.date_text(pattern)?.text]);
    }
    Ok(if are_alike {
        [left.text.clone(), right.text.clone()]
    } else {
        [left.number()?.0, right.number()?.0]
    })
}
