//! The values of expressions. Evaluating one changes nothing.

use std::cmp::Ordering;

use jiff::civil::Date;

use super::frame::{Frame, TextValue};
use super::{dates, pattern};
use crate::codec::{DateFormat, Exact, Notation, Rounding};
use crate::copybook::MAX_RECORD_BYTES;
use crate::error::{grouped, shortened};
use crate::view::access::{Slots, check_text_len, show_text, trim_end, trim_start, write_number};
use crate::view::fault::{FaultResult, bad_data, too_many_digits};
use crate::view::field::Coding;
use crate::view::program::{Number, Test, Text, Value};
use crate::view::syntax::{Operator, Order, Pattern};

impl Order {
    #[inline(always)]
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

fn divisor(value: Exact) -> FaultResult<Exact> {
    if value.is_zero() { Err(bad_data("division by zero")) } else { Ok(value) }
}

impl Frame<'_> {
    /// The value of `number`. This is inlined so that constants and variables take no call.
    #[inline(always)]
    pub fn number(&self, number: &Number) -> FaultResult<Exact> {
        match number {
            Number::Constant(constant) => Ok(*constant),
            Number::Variable(variable) => Ok(self.numbers[*variable]),
            _ => self.computed(number),
        }
    }

    fn computed(&self, number: &Number) -> FaultResult<Exact> {
        match number {
            Number::Field(field) => self.read_number(field),
            Number::Arithmetic(first, rest) => self.arithmetic(first, rest),
            _ => self.function(number),
        }
    }

    #[inline(never)]
    fn arithmetic(&self, first: &Number, rest: &[(Operator, Number)]) -> FaultResult<Exact> {
        rest.iter().try_fold(self.number(first)?, |result, (operator, next)| {
            let next = self.number(next)?;
            let result = match operator {
                Operator::Add => result.add(next),
                Operator::Subtract => result.add(next.negated()),
                Operator::Multiply => result.multiply(next),
                Operator::Divide => result.divide(divisor(next)?),
            };
            result.ok_or_else(too_many_digits)
        })
    }

    #[inline(never)]
    fn function(&self, number: &Number) -> FaultResult<Exact> {
        let pair = |[a, b]: &[Number; 2]| FaultResult::Ok((self.number(a)?, self.number(b)?));
        let codepage = &self.run.program.catalog.codepage;
        Ok(match number {
            Number::Negative(operand) => self.number(operand)?.negated(),
            Number::Abs(operand) => self.number(operand)?.abs(),
            Number::Mod(operands) => {
                let (dividend, modulus) = pair(operands)?;
                dividend.modulo(divisor(modulus)?).ok_or_else(too_many_digits)?
            }
            Number::Rounded(rounding, operands) => {
                let (value, decimals) = pair(operands)?;
                let scale = decimals.units_at(0).filter(|scale| scale.abs() <= 38);
                let scale = scale.ok_or_else(|| {
                    bad_data(format!("a number cannot be rounded to {decimals} decimals"))
                })?;
                value.rescaled(scale as i32, *rounding).ok_or_else(too_many_digits)?
            }
            Number::Extreme(side, all) => {
                let first = self.number(&all[0])?;
                all[1..].iter().try_fold(first, |best, next| {
                    let next = self.number(next)?;
                    let chosen = if next.compare(best) == *side { next } else { best };
                    chosen
                        .rescaled(best.scale.max(next.scale), Rounding::Cut)
                        .ok_or_else(too_many_digits)
                })?
            }
            Number::Power(operands) => {
                let (base, exponent) = pair(operands)?;
                let whole = exponent.units_at(0).and_then(|whole| i32::try_from(whole).ok());
                let whole = whole.ok_or_else(|| {
                    bad_data(format!(
                        "POWER takes a whole number of up to nine digits, and this is {}",
                        exponent.trimmed()
                    ))
                })?;
                if whole < 0 { divisor(base)? } else { base }
                    .power(whole)
                    .ok_or_else(too_many_digits)?
            }
            Number::Length(text) => Exact::new(self.text(text)?.len() as i128, 0),
            Number::Position(operands) => {
                let [part, whole] = &**operands;
                let bytes = self.text(part)?;
                let whole = self.text(whole)?;
                let sought = self.sought(part, &bytes);
                let found = memchr::memmem::find(&whole, sought).filter(|_| !sought.is_empty());
                Exact::new(found.map_or(0, |at| at as i128 + 1), 0)
            }
            Number::Moved(period, operands) => dates::number_of(dates::added(
                self.date(&operands[0])?,
                *period,
                self.number(&operands[1])?,
            )?),
            Number::MonthEnd(date) => dates::number_of(self.date(date)?.last_of_month()),
            Number::Weekday(date) => {
                Exact::new(self.date(date)?.weekday().to_monday_one_offset().into(), 0)
            }
            Number::FiscalYear(date) | Number::FiscalMonth(date) => {
                let fiscal = &self.run.program.catalog.fiscal;
                let month = fiscal.month(self.date(date)?).map_err(bad_data)?;
                let is_year = matches!(number, Number::FiscalYear(_));
                Exact::new(
                    if is_year { fiscal.year_of(month) } else { fiscal.place_of(month) }.into(),
                    0,
                )
            }
            Number::Parsed(text) => self.parsed(&self.text(text)?)?,
            Number::RunDate(period, count) => {
                dates::moved(self.run.options.date, *period, self.number(count)?)?
            }
            Number::Date(value, format) => dates::number_of(match &**value {
                Value::Text(text) => dates::from_text(&self.text(text)?, *format, codepage)?,
                Value::Number(number) => {
                    dates::from_number(self.number(number)?, format.unwrap_or(DateFormat::PLAIN))?
                }
                Value::Test(_) => unreachable!("a condition is no date"),
            }),
            Number::DateOfParts(parts) => {
                let [year, month, day] = parts.each_ref().map(|part| self.number(part));
                dates::number_of(dates::from_parts([year?, month?, day?])?)
            }
            Number::Between(period, operands) => {
                let (from, to) = pair(operands)?;
                let date = |value| dates::from_number(value, DateFormat::PLAIN);
                dates::between(*period, date(from)?, date(to)?)
            }
            Number::Constant(_)
            | Number::Variable(_)
            | Number::Field(_)
            | Number::Arithmetic(..) => self.number(number)?,
        })
    }

    fn date(&self, number: &Number) -> FaultResult<Date> {
        dates::from_number(self.number(number)?, DateFormat::PLAIN)
    }

    /// The `bytes` of a text that is searched for. A field's padding is no part of it, but a literal's
    /// spaces are.
    pub(super) fn sought<'t>(&self, text: &Text, bytes: &'t [u8]) -> &'t [u8] {
        if matches!(text, Text::Field(_) | Text::Variable(_)) {
            trim_end(bytes, self.space)
        } else {
            bytes
        }
    }

    fn parsed(&self, text: &[u8]) -> FaultResult<Exact> {
        let codepage = &self.run.program.catalog.codepage;
        let mut characters = self.buffers.borrow();
        let text = trim_start(trim_end(text, self.space), self.space);
        let parsed = codepage.decode(text, &mut characters.bytes).and_then(|_| {
            if characters.bytes.last().is_some_and(|last| b"+-".contains(last)) {
                characters.bytes.rotate_right(1);
            }
            let digits = str::from_utf8(&characters.bytes)
                .ok()
                .filter(|digits| !digits.contains(['e', 'E']))?;
            Notation::Plain.decimal(digits, 0).ok()
        });
        parsed.map(Exact::from).ok_or_else(|| {
            bad_data(format!("{} is not a number", shortened(&show_text(text, codepage))))
        })
    }

    /// A position or a length.
    fn whole_number(&self, number: &Number, least: usize, what: &str) -> FaultResult<usize> {
        let value = self.number(number)?;
        let whole = value.units_at(0).and_then(|whole| usize::try_from(whole).ok());
        whole.filter(|whole| (least..=MAX_RECORD_BYTES).contains(whole)).ok_or_else(|| {
            bad_data(format!(
                "{what} is {value}, and must be a whole number from {least} to {}",
                grouped(MAX_RECORD_BYTES as u64)
            ))
        })
    }

    #[inline(always)]
    pub fn text<'f>(&'f self, text: &'f Text) -> FaultResult<TextValue<'f>> {
        Ok(TextValue::Direct(match text {
            Text::Constant(constant) => constant,
            Text::Field(field) if !matches!(field.coding, Coding::Rare) => self.bytes(field)?,
            Text::Variable(variable) => &self.texts[*variable],
            Text::Parameter(parameter) => &self.run.parameters[*parameter],
            _ => return self.made(text),
        }))
    }

    #[inline(never)]
    fn made(&self, text: &Text) -> FaultResult<TextValue<'_>> {
        let mut made = self.buffers.borrow();
        self.append(text, &mut made.bytes).map(|()| TextValue::Made(made))
    }

    pub fn append(&self, text: &Text, out: &mut Vec<u8>) -> FaultResult<()> {
        let start = out.len();
        let space = self.space;
        match text {
            Text::Field(field) if matches!(field.coding, Coding::Rare) => {
                self.append_rare_text(field, out)?
            }
            Text::Constant(_) | Text::Field(_) | Text::Variable(_) | Text::Parameter(_) => {
                out.extend_from_slice(&self.text(text)?);
            }
            Text::Join(parts) => parts.iter().try_for_each(|part| self.append(part, out))?,
            Text::Part(whole, first, len) => {
                let whole = self.text(whole)?;
                let first = self.whole_number(first, 1, "the start")?;
                let rest = whole.get(first - 1..).unwrap_or_default();
                let len = len
                    .as_ref()
                    .map_or(Ok(rest.len()), |len| self.whole_number(len, 0, "the length"))?;
                out.extend_from_slice(&rest[..len.min(rest.len())]);
                out.resize(start + len, space);
            }
            Text::Right(whole, len) => {
                let whole = self.text(whole)?;
                let len = self.whole_number(len, 0, "the length")?;
                out.resize(start + len.saturating_sub(whole.len()), space);
                out.extend_from_slice(&whole[whole.len().saturating_sub(len)..]);
            }
            Text::Trim(whole) => {
                out.extend_from_slice(trim_start(trim_end(&self.text(whole)?, space), space))
            }
            Text::Repeat(part, times) => {
                let part = self.text(part)?;
                let times = self.whole_number(times, 0, "the count")?;
                let len = (part.len() * times).min(MAX_RECORD_BYTES + 1);
                out.extend(part.iter().cycle().take(len));
            }
            Text::Formatted(number, field, filling) => {
                out.resize(start + field.len, space);
                match (write_number(field, self.number(number)?, &mut out[start..]), filling) {
                    (Err(_), Some(filling)) => {
                        let filling = self.text(filling)?;
                        out.truncate(start);
                        out.extend(filling.iter().cycle().take(field.len));
                    }
                    (written, _) => written?,
                }
            }
            Text::Centered(whole, len) => {
                let whole = self.text(whole)?;
                let inner = trim_end(&whole, space);
                let len = self.whole_number(len, 0, "the length")?.max(inner.len());
                out.resize(start + (len - inner.len()) / 2, space);
                out.extend_from_slice(inner);
                out.resize(start + len, space);
            }
            Text::Dated(date, format) => {
                let date = self.date(date)?;
                let spelled = format.spell(date, self.codepage().digits());
                out.extend(spelled.ok_or_else(|| {
                    bad_data(format!("{date} cannot be written as {}", format.pattern()))
                })?)
            }
            Text::Upper(text) => self.append_cased(&self.text(text)?, char::to_uppercase, out)?,
            Text::Lower(text) => self.append_cased(&self.text(text)?, char::to_lowercase, out)?,
            Text::Replaced(operands) => self.append_replaced(operands, out)?,
            Text::Spelled(operands) => self.spell(
                self.number(&operands[0])?,
                self.whole_number(&operands[1], 0, "the count of digits")?,
                out,
            )?,
        }
        check_text_len(out)
    }

    fn spell(&self, value: Exact, least_digits: usize, out: &mut Vec<u8>) -> FaultResult<()> {
        let mut spelled = self.buffers.borrow();
        value.append(&mut spelled.bytes);
        let sign = usize::from(value.units < 0);
        let digits = spelled.bytes[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        spelled
            .bytes
            .splice(sign..sign, std::iter::repeat_n(b'0', least_digits.saturating_sub(digits)));
        self.run
            .program
            .catalog
            .codepage
            .encode(&String::from_utf8_lossy(&spelled.bytes), out)
            .map_err(bad_data)
    }

    pub fn test(&self, test: &Test) -> FaultResult<bool> {
        Ok(match test {
            Test::Numbers(left, order, right) => {
                let left = self.number(left)?;
                any(right, |right| Ok(order.holds(left.compare(self.number(right)?))))?
            }
            Test::Texts(left, order, right) => {
                let left = self.text(left)?;
                any(right, |right| {
                    Ok(order.holds(pattern::compare(&left, &self.text(right)?, self.space)))
                })?
            }
            Test::Matches(text, pattern, wanted) => self.matches(text, *pattern, wanted)?,
            Test::Found(slot) => self.slots[*slot].found,
            Test::Filled(text, low, high) => {
                self.text(text)?.iter().all(|byte| (low..=high).contains(&byte))
            }
            Test::Valid(field) => self.read_rare_number(field, self.bytes(field)?).is_some(),
            Test::Not(test) => !self.test(test)?,
            Test::All(tests) => !any(tests, |test| Ok(!self.test(test)?))?,
            Test::Any(tests) => any(tests, |test| self.test(test))?,
        })
    }

    #[inline(never)]
    fn matches(&self, text: &Text, pattern: Pattern, wanted: &Text) -> FaultResult<bool> {
        let text = self.text(text)?;
        let bytes = self.text(wanted)?;
        let bytes = self.sought(wanted, &bytes);
        Ok(pattern::matches(&text, pattern, bytes, &self.run.program.catalog.codepage))
    }
}

/// Whether any item holds. It stops at the first that does, so a later one may rest on the earlier
/// ones having failed.
#[inline(always)]
fn any<T>(items: &[T], mut holds: impl FnMut(&T) -> FaultResult<bool>) -> FaultResult<bool> {
    for item in items {
        if holds(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}
