//! The patterns of dates that may have a time of day, such as CCYY-MM-DD-HH.MI.SS.FFFFFF.

use std::str::FromStr;

use jiff::civil::{DateTime, Time};

use super::date_format::DateFormat;
use super::number::Digits;
use super::{Decimal, Value};

/// The digits of a second's fraction that a timestamp keeps.
const FRACTION_DIGITS: usize = 6;
const TIME_PARTS: [&str; 3] = ["HH", "MI", "SS"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MomentFormat {
    date: DateFormat,
    /// What follows the date. It is empty if there is no time.
    time: String,
    /// Where the hour, the minute and the second are in `time`.
    places: [Option<usize>; 3],
    /// Where the fraction is in `time`.
    fraction: std::ops::Range<usize>,
}

impl FromStr for MomentFormat {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let pattern = pattern.to_ascii_uppercase();
        let date = pattern.split("HH").next().unwrap_or_default();
        let date = date.trim_end_matches(|own| !"CYMD".contains(own));
        let time = pattern[date.len()..].to_owned();
        let date: DateFormat = date.parse()?;
        date.check_whole()?;
        let start = time.find('F').unwrap_or_default();
        let fraction = start..time.rfind('F').map_or(0, |last| last + 1);
        let rest = TIME_PARTS
            .iter()
            .fold(time.replacen(&"F".repeat(fraction.len()), "", 1), |rest, part| {
                rest.replacen(part, "", 1)
            });
        if fraction.len() > FRACTION_DIGITS || rest.contains(|own| !"T-/.:, _".contains(own)) {
            return Err(format!(
                "a time is written with HH, MI, SS and up to {FRACTION_DIGITS} of F, not as {time}"
            ));
        }
        Ok(Self { date, places: TIME_PARTS.map(|part| time.find(part)), fraction, time })
    }
}

fn number(digits: &[u8]) -> Option<i32> {
    digits.iter().try_fold(0, |value, digit| {
        digit.is_ascii_digit().then(|| 10 * value + i32::from(digit - b'0'))
    })
}

fn put_digits(mut value: i32, out: &mut [u8]) {
    for digit in out.iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
}

impl MomentFormat {
    /// The number of its characters.
    pub fn len(&self) -> usize {
        self.date.len() + self.time.len()
    }

    pub fn has_time(&self) -> bool {
        !self.time.is_empty()
    }

    pub fn has_separators(&self) -> bool {
        self.date.has_separators() || self.time.contains(|own| !"HMISF".contains(own))
    }

    /// The moment that ASCII `text` spells, if it is a real one.
    fn read(&self, text: &[u8]) -> Option<DateTime> {
        let (date, time) = text.split_at_checked(text.len().checked_sub(self.time.len())?)?;
        let date = self.date.date(self.date.read_text(date, Digits::Ascii)?)?;
        if !self.time.bytes().zip(time).all(|(own, &byte)| own == byte || b"HMISF".contains(&own)) {
            return None;
        }
        let [hour, minute, second] =
            self.places.map(|place| place.map_or(Some(0), |at| number(&time[at..at + 2])));
        let nanoseconds =
            number(&time[self.fraction.clone()])? * 10_i32.pow(9 - self.fraction.len() as u32);
        Some(
            date.to_datetime(
                Time::new(hour? as i8, minute? as i8, second? as i8, nanoseconds).ok()?,
            ),
        )
    }

    /// The moment in a field that has this `value`, and this `text` if it is text. It is `None` if
    /// the field is invalid, and `Some(None)` if it has only blanks, zeros and separators.
    #[inline]
    pub fn read_field(&self, value: Value, text: &[u8]) -> Option<Option<DateTime>> {
        let moment = match value {
            Value::Null | Value::Number(Decimal { units: 0, .. }) => return Some(None),
            Value::Number(Decimal { units, .. }) if self.has_time() => {
                self.read(format!("{units:0width$}", width = self.len()).as_bytes())
            }
            Value::Number(Decimal { units, .. }) => {
                self.date.date(units.try_into().ok()?).map(DateTime::from)
            }
            _ => self.read(text),
        };
        let is_blank = || {
            matches!(value, Value::Text { .. }) && text.iter().all(|byte| b"0 -/.:".contains(byte))
        };
        (moment.is_some() || is_blank()).then_some(moment)
    }

    /// The text of `moment`, unless that would read back as another.
    pub fn spell(&self, moment: DateTime) -> Option<String> {
        let mut time = self.time.clone().into_bytes();
        for (place, value) in
            self.places.into_iter().zip([moment.hour(), moment.minute(), moment.second()])
        {
            if let Some(at) = place {
                put_digits(value.into(), &mut time[at..at + 2]);
            }
        }
        put_digits(self.fraction_of(moment), &mut time[self.fraction.clone()]);
        let text = [self.date.spell(moment.date(), Digits::Ascii)?, time].concat();
        String::from_utf8(text).ok().filter(|text| self.read(text.as_bytes()) == Some(moment))
    }

    fn fraction_of(&self, moment: DateTime) -> i32 {
        moment.subsec_nanosecond() / 10_i32.pow(9 - self.fraction.len() as u32)
    }

    /// Appends `moment` as SQL writes it, with as much of its time as this pattern has.
    pub fn append_iso(&self, moment: DateTime, out: &mut Vec<u8>) {
        let mut text = *b"0000-00-00 00:00:00.000000";
        put_digits(moment.year().into(), &mut text[..4]);
        let parts = [moment.month(), moment.day(), moment.hour(), moment.minute(), moment.second()];
        for (at, value) in (5..).step_by(3).zip(parts) {
            put_digits(value.into(), &mut text[at..at + 2]);
        }
        put_digits(self.fraction_of(moment), &mut text[20..20 + self.fraction.len()]);
        let len = match self.fraction.len() {
            0 if self.has_time() => 19,
            0 => 10,
            digits => 20 + digits,
        };
        out.extend_from_slice(&text[..len]);
    }
}
