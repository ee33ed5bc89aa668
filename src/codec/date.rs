//! A date in a record's field.

use std::fmt;
use std::ops::Range;

use jiff::civil::Date;

use super::CodePage;
use super::date_format::DateFormat;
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
        let is_leap_day =
            || digits % 10_000 == 229 && Date::new((digits / 10_000) as i16, 2, 29).is_ok();
        ((1_0000..1_0000_0000).contains(&digits)
            && ((digits % 100).wrapping_sub(1) < days || is_leap_day()))
        .then_some(Self(digits))
    }

    #[cfg(feature = "parquet")]
    pub fn date(self) -> Date {
        jiff::civil::date(
            (self.0 / 10_000) as i16,
            (self.0 / 100 % 100) as i8,
            (self.0 % 100) as i8,
        )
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
            (None, 8, _) => DateFormat::PLAIN,
            (None, 10, None) => DateFormat::DASHED,
            _ => {
                return Err(format!(
                    "`{name}` has {size} positions, so its date format must be named in `effective_format`"
                ));
            }
        };
        format.check_whole()?;
        let needed = format.len();
        if !number.map_or(size == needed, |_| size >= needed && !format.has_separators()) {
            return Err(format!("`{name}` cannot hold a date as {}", format.pattern()));
        }
        let is_eight_digits = format.is_plain()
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
        if self.format.is_plain() {
            DayNumber::checked(value)
        } else {
            self.format.date(value).map(DayNumber::from)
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
            || matches!(value, Some(0 | 99_999 | 999_999 | 9_999_999 | 99_999_999))
    }

    /// The field's bytes for `date`, if its format reaches that far.
    pub fn encode(&self, date: Date) -> Option<Vec<u8>> {
        let value =
            self.format.digits(date).filter(|&value| self.format.date(value) == Some(date))?;
        let Some(number) = &self.number else { return self.format.spell(date, self.digits) };
        let mut bytes = vec![0; self.bytes.len()];
        number::write(number, value.into(), self.digits, &mut bytes);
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
