//! A date in a record's field.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use jiff::civil::Date;

use super::CodePage;
use super::digits::from_zoned;
use super::number::{self, Digits};
use crate::copybook::{Class, Number, Storage};

/// A date as the number CCYYMMDD, which orders as dates do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayNumber(pub u32);

impl DayNumber {
    /// `digits`, if they are a real date.
    #[inline(always)]
    pub fn checked(digits: u32) -> Option<Self> {
        const DAYS: [u32; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let days = DAYS.get((digits / 100 % 100) as usize).copied().unwrap_or(0);
        let is_in_every_year =
            (1_0000..1_0000_0000).contains(&digits) && (digits % 100).wrapping_sub(1) < days;
        (is_in_every_year || DateFormat::Plain.date(digits).is_some()).then_some(Self(digits))
    }
}

impl From<Date> for DayNumber {
    fn from(date: Date) -> Self {
        Self(date.year().max(0) as u32 * 10_000 + date.month() as u32 * 100 + date.day() as u32)
    }
}

impl fmt::Display for DayNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.0 / 10_000, self.0 / 100 % 100, self.0 % 100)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateFormat {
    Plain,
    Dashed,
    /// The year, then the day of the year.
    Ordinal,
    /// One digit counts centuries from 1900.
    Century,
}

impl DateFormat {
    const ALL: [Self; 4] = [Self::Plain, Self::Dashed, Self::Ordinal, Self::Century];

    /// The date that `value` spells in this format's digits, if it is a real one.
    #[inline]
    pub fn date(self, value: u32) -> Option<Date> {
        let year = |year: u32| i16::try_from(year).ok().filter(|year| *year > 0);
        let calendar = |value: u32| {
            Date::new(year(value / 10_000)?, (value / 100 % 100) as i8, (value % 100) as i8).ok()
        };
        match self {
            Self::Plain | Self::Dashed => calendar(value),
            Self::Century => {
                calendar(value.checked_add(19_000_000).filter(|_| value < 10_000_000)?)
            }
            Self::Ordinal => Date::new(year(value / 1000)?, 1, 1)
                .ok()?
                .with()
                .day_of_year((value % 1000) as i16)
                .build()
                .ok(),
        }
    }

    /// The digits of a date that is held as characters.
    #[inline]
    pub fn read_text(self, bytes: &[u8], digits: Digits) -> Option<u32> {
        let part = |range: Range<usize>| number::read_digits(&bytes[range], digits.zero());
        let value = match self {
            _ if bytes.len() != self.pattern().len() => return None,
            Self::Dashed if [bytes[4], bytes[7]] != [digits.sign(true); 2] => return None,
            Self::Dashed => part(0..4)? * 10_000 + part(5..7)? * 100 + part(8..10)?,
            _ => part(0..bytes.len())?,
        };
        Some(value as u32)
    }

    pub fn pattern(self) -> &'static str {
        match self {
            Self::Plain => "CCYYMMDD",
            Self::Dashed => "CCYY-MM-DD",
            Self::Ordinal => "CCYYDDD",
            Self::Century => "CYYMMDD",
        }
    }
}

impl FromStr for DateFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pattern = text.to_ascii_uppercase().replace("YYYY", "CCYY");
        let found = Self::ALL.into_iter().find(|format| format.pattern() == pattern);
        found.ok_or_else(|| {
            format!("unknown date format; use {}", Self::ALL.map(Self::pattern).join(", "))
        })
    }
}

#[derive(Debug, Clone)]
pub struct DateField {
    pub name: String,
    pub bytes: Range<usize>,
    pub format: DateFormat,
    /// How the date is stored as a number; `None` if it is held as characters.
    number: Option<Number>,
    /// The field is CCYYMMDD with a digit in each byte, which has a fast path.
    is_eight_digits: bool,
    digits: Digits,
}

impl DateField {
    /// The date field at `bytes`. Without a `format`, the field's size decides it.
    pub fn new(
        name: String,
        bytes: Range<usize>,
        class: &Class,
        format: Option<DateFormat>,
        codepage: &CodePage,
    ) -> Result<Self, String> {
        let number = match class {
            Class::Number(number) if number.scale == 0 => Some(*number),
            Class::Group | Class::Text { .. } => None,
            _ => {
                return Err(format!(
                    "`{name}` is neither text nor a whole number, so it cannot hold a date"
                ));
            }
        };
        let size = number.map_or(bytes.len(), |number| number.digits.into());
        let format = match (format, size, number) {
            (Some(format), ..) => format,
            (None, 8, _) => DateFormat::Plain,
            (None, 10, None) => DateFormat::Dashed,
            _ => {
                return Err(format!(
                    "`{name}` has {size} positions, so its date format must be named in `effective_format`"
                ));
            }
        };
        let needed = format.pattern().len();
        if !number.map_or(size == needed, |_| size >= needed && format != DateFormat::Dashed) {
            return Err(format!("`{name}` cannot hold a date as {}", format.pattern()));
        }
        let is_eight_digits = format == DateFormat::Plain
            && (size, bytes.len()) == (8, 8)
            && number.is_none_or(|number| matches!(number.storage, Storage::Zoned(_)));
        Ok(Self { name, bytes, format, number, is_eight_digits, digits: codepage.digits() })
    }

    /// The date in `record`, if it is a real one.
    #[inline(always)]
    pub fn read(&self, record: &[u8]) -> Option<DayNumber> {
        let bytes = &record[self.bytes.clone()];
        let plain = bytes.first_chunk::<8>().filter(|_| self.is_eight_digits);
        match plain.and_then(|digits| from_zoned(digits, self.digits.zero())) {
            Some(value) => DayNumber::checked(value as u32),
            None => self.read_any(bytes),
        }
    }

    fn read_any(&self, bytes: &[u8]) -> Option<DayNumber> {
        let value = match &self.number {
            Some(number) => u32::try_from(number::read_any(number, bytes, self.digits)?).ok()?,
            None => self.format.read_text(bytes, self.digits)?,
        };
        match self.format {
            DateFormat::Plain | DateFormat::Dashed => DayNumber::checked(value),
            format => format.date(value).map(DayNumber::from),
        }
    }

    /// Whether `record` has what programs write for "no end": blanks, zeros, nines or high-values.
    pub fn is_open(&self, record: &[u8]) -> bool {
        let bytes = &record[self.bytes.clone()];
        let space = if self.digits == Digits::Ebcdic { 0x40 } else { b' ' };
        let value = match &self.number {
            Some(number) => number::read(number, bytes, self.digits),
            None => self.format.read_text(bytes, self.digits).map(i128::from),
        };
        [0, space, 0xFF].iter().any(|filler| bytes.iter().all(|byte| byte == filler))
            || matches!(value, Some(0 | 9_999_999 | 99_999_999))
    }

    /// The field's bytes for `date`, if its format reaches that far.
    pub fn encode(&self, date: Date) -> Option<Vec<u8>> {
        let DayNumber(plain) = date.into();
        let value = match self.format {
            _ if date.year() < 1 => return None,
            DateFormat::Plain | DateFormat::Dashed => plain,
            DateFormat::Ordinal => plain / 10_000 * 1000 + date.day_of_year() as u32,
            DateFormat::Century => {
                plain.checked_sub(19_000_000).filter(|value| *value < 10_000_000)?
            }
        };
        let mut bytes = vec![0; self.bytes.len()];
        if let Some(number) = &self.number {
            number::write(number, value.into(), self.digits, &mut bytes);
            return Some(bytes);
        }
        let mut rest = value;
        for (byte, symbol) in bytes.iter_mut().zip(self.format.pattern().bytes()).rev() {
            if symbol == b'-' {
                *byte = self.digits.sign(true);
            } else {
                *byte = self.digits.zero() | (rest % 10) as u8;
                rest /= 10;
            }
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::copybook::layout_of;

    fn field(clauses: &str, format: Option<&str>) -> Result<DateField, String> {
        let layout = layout_of(&format!("01 D PIC {clauses}."));
        let format = format.map(|format| format.parse().unwrap());
        DateField::new("D".into(), 0..layout.len, &layout[0].class, format, &CodePage::default())
    }

    #[test]
    fn a_leap_day_is_written_and_read_in_every_format() {
        let cases: &[(&str, Option<&str>, &[u8])] = &[
            ("9(8)", None, b"\xF2\xF0\xF2\xF4\xF0\xF2\xF2\xF9"),
            ("X(8)", None, b"\xF2\xF0\xF2\xF4\xF0\xF2\xF2\xF9"),
            ("X(10)", None, b"\xF2\xF0\xF2\xF4\x60\xF0\xF2\x60\xF2\xF9"),
            ("S9(8) COMP-3", None, b"\x02\x02\x40\x22\x9C"),
            ("9(8) COMP", None, &20_240_229_u32.to_be_bytes()),
            ("9(7) COMP-3", Some("CCYYDDD"), b"\x20\x24\x06\x0F"),
            ("X(7)", Some("CYYMMDD"), b"\xF1\xF2\xF4\xF0\xF2\xF2\xF9"),
        ];
        for &(clauses, format, bytes) in cases {
            let field = field(clauses, format).unwrap();
            assert_eq!(field.encode(jiff::civil::date(2024, 2, 29)).unwrap(), bytes, "{clauses}");
            assert_eq!(field.read(bytes), Some(DayNumber(20_240_229)), "{clauses}");
        }
    }

    #[test]
    fn impossible_dates_are_invalid() {
        let plain = field("9(8) COMP", None).unwrap();
        let ordinal = field("9(7) COMP", Some("CCYYDDD")).unwrap();
        for value in [0_u32, 101, 20_230_229, 20_231_301, 99_999_999, u32::MAX] {
            assert_eq!(plain.read(&value.to_be_bytes()), None, "{value}");
        }
        assert_eq!(ordinal.read(&2_023_366_u32.to_be_bytes()), None);
        assert_eq!(
            field("9(7)", Some("CYYMMDD")).unwrap().encode(jiff::civil::date(1899, 12, 31)),
            None
        );
    }

    #[test]
    fn a_field_of_the_wrong_size_is_refused() {
        assert!(field("9(7)", None).unwrap_err().contains("effective_format"));
        assert!(field("9(6)", Some("CCYYMMDD")).unwrap_err().contains("cannot hold"));
    }
}
