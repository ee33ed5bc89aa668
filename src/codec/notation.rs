//! Numbers as people and spreadsheets write them: `1,234.50`, `1.234,5`, `(12)`, `7-`.

use std::borrow::Cow;

use super::Decimal;
use crate::error::shortened;

/// The mark before the decimals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// As in `1,234.50`.
    Point,
    /// As in `1.234,50`.
    Comma,
}

impl std::str::FromStr for DecimalMark {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected \"point\" or \"comma\"".into()),
        }
    }
}

impl DecimalMark {
    fn of(mark: char) -> Self {
        if mark == '.' { Self::Point } else { Self::Comma }
    }

    fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    /// The separator that `text` must be using, if it could not be the other.
    pub(crate) fn shown_by(text: &str) -> Option<Self> {
        let text = text.trim_matches(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        let (whole, last) = text.rsplit_once(['.', ','])?;
        let mark = Self::of(text[whole.len()..].chars().next()?);
        let could_group = last.len() == 3 && last.bytes().all(|b| b.is_ascii_digit());
        let leading_group = (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && whole.bytes().all(|b| b.is_ascii_digit());
        if whole.contains(mark.mark()) {
            Some(mark.other())
        } else {
            (!could_group || !leading_group).then_some(mark)
        }
    }
}

/// What is known of how a file writes its numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// JSON's notation: a point, no grouping, and any exponent.
    Plain,
    Known(DecimalMark),
    /// A CSV file whose first rows did not tell. Its delimiter is a hint, if it can be trusted.
    Unknown {
        delimiter: Option<u8>,
    },
}

const GROUP_MARKS: [char; 6] = [' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '’'];

impl Notation {
    /// `text` as an exact number, for a field of `scale` decimals.
    #[inline(always)]
    pub fn decimal(self, text: &str, scale: i32) -> Result<Decimal, String> {
        let is_certain = |plain: &Decimal| match self {
            Self::Plain | Self::Known(DecimalMark::Point) => true,
            Self::Known(DecimalMark::Comma) => plain.scale == 0,
            // Only before three digits could a point be grouping thousands.
            Self::Unknown { .. } => plain.scale != 3,
        };
        parse_short(text).filter(is_certain).map_or_else(|| self.decimal_slowly(text, scale), Ok)
    }

    #[inline(never)]
    fn decimal_slowly(self, text: &str, scale: i32) -> Result<Decimal, String> {
        let plain = self.plain(text, scale)?;
        let (digits, exponent) = plain.split_once(['e', 'E']).unwrap_or((&plain, "0"));
        let exponent: i16 = exponent.parse().map_err(|_| not_a_number(text))?;
        let written_decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        if self != Self::Plain && exponent > 0 && exponent as usize > written_decimals {
            return Err(format!(
                "{text:?} has lost digits to scientific notation; format the column as a number and save it again"
            ));
        }
        let significant = if written_decimals > 1 { digits.trim_end_matches('0') } else { digits };
        let significant = if significant.ends_with('.') {
            &digits[..digits.len().min(significant.len() + 1)]
        } else {
            significant
        };
        let decimal: Decimal =
            significant.parse().map_err(|_| match significant.parse::<f64>() {
                Ok(value) if value.is_finite() => format!("{text:?} has more than 38 digits"),
                _ => not_a_number(text),
            })?;
        Ok(Decimal { scale: decimal.scale - i32::from(exponent), ..decimal })
    }

    pub fn float(self, text: &str) -> Result<f64, String> {
        self.plain(text, 3)?
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .ok_or_else(|| not_a_number(text))
    }

    /// `text` with a leading sign, a point and no grouping.
    fn plain(self, text: &str, scale: i32) -> Result<Cow<'_, str>, String> {
        if self == Self::Plain {
            return Ok(text.trim().into());
        }
        let trimmed = text.trim();
        let minus = ['-', '−'];
        let negative = (trimmed.strip_prefix(minus).or_else(|| trimmed.strip_suffix(minus)))
            .or_else(|| trimmed.strip_prefix('(')?.strip_suffix(')'));
        let body = negative.or_else(|| trimmed.strip_prefix('+')).unwrap_or(trimmed);
        let separator = self.separator(body, scale).ok_or_else(|| {
            format!("{text:?} could have decimals or thousands; say which with --decimal point or --decimal comma")
        })?;
        let (number, exponent) = body.split_at(body.find(['e', 'E']).unwrap_or(body.len()));
        let (whole, decimals) = number.split_once(separator.mark()).unwrap_or((number, ""));
        let groups: Vec<_> =
            whole.split(|c| c == separator.other().mark() || GROUP_MARKS.contains(&c)).collect();
        let grouped_well = match &groups[..] {
            [first, middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
            }
            _ => true,
        };
        let all_digits =
            groups.iter().chain([&decimals]).all(|part| part.bytes().all(|b| b.is_ascii_digit()));
        if !grouped_well || !all_digits {
            let other_way = DecimalMark::shown_by(body) == Some(separator.other())
                && Self::Known(separator.other()).plain(text, scale).is_ok();
            let hint =
                format!(" where `{}` comes before the decimals; see --decimal", separator.mark());
            return Err(not_a_number(text) + if other_way { &hint } else { "" });
        }
        Ok(format!(
            "{}{}.{decimals}{exponent}",
            if negative.is_some() { "-" } else { "" },
            groups.concat()
        )
        .into())
    }

    /// The decimal separator of `text`; `None` if it could be read either way.
    fn separator(self, text: &str, scale: i32) -> Option<DecimalMark> {
        let delimiter = match self {
            Self::Plain => return Some(DecimalMark::Point),
            Self::Known(separator) => return Some(separator),
            Self::Unknown { delimiter } => delimiter,
        };
        let Some(mark) = text.chars().find(|c| matches!(c, '.' | ',')) else {
            return Some(DecimalMark::Point);
        };
        // It has one mark before three digits. The delimiter and the field's decimals may settle it.
        DecimalMark::shown_by(text).or(match (delimiter.unwrap_or(0), mark, scale >= 3) {
            (b',', '.', _) | (b',', ',', false) | (b'\t' | b'|', '.', true) => {
                Some(DecimalMark::Point)
            }
            (b';', ',', true) => Some(DecimalMark::Comma),
            _ => None,
        })
    }
}

fn not_a_number(text: &str) -> String {
    format!("{:?} is not a number", shortened(text))
}

/// Parses the common case: perhaps a minus, then up to 18 digits with perhaps a point among them.
#[inline(always)]
fn parse_short(text: &str) -> Option<Decimal> {
    let body = text.strip_prefix('-').unwrap_or(text).as_bytes();
    if body.len() > 18 || !body.last()?.is_ascii_digit() {
        return None;
    }
    let mut units = 0_i64;
    let mut point = None;
    for (at, &byte) in body.iter().enumerate() {
        match byte {
            b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at + 1),
            _ => return None,
        }
    }
    let scale = point.map_or(0, |point| body.len() - point) as i32;
    Some(Decimal { units: if body.len() < text.len() { -units } else { units }.into(), scale })
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMAS: Notation = Notation::Unknown { delimiter: Some(b',') };
    const SEMICOLONS: Notation = Notation::Unknown { delimiter: Some(b';') };

    fn thousandths(notation: Notation, text: &str, scale: i32) -> Result<i128, String> {
        Ok(notation.decimal(text, scale)?.units_at(3).unwrap())
    }

    #[test]
    fn usual_spellings_are_read() {
        let spellings = [
            "-1234.5",
            "-1,234.50",
            "-1.234,5",
            "1 234,50-",
            "(1'234.5)",
            "−1\u{A0}234,5",
            " -1234,500 ",
            "-1.2345E+3",
        ];
        for (text, notation) in
            spellings.iter().flat_map(|text| [(text, COMMAS), (text, SEMICOLONS)])
        {
            assert_eq!(thousandths(notation, text, 2), Ok(-1_234_500), "{text}");
        }
        for (text, units) in [
            ("+.5", 500),
            ("5.", 5000),
            (".00", 0),
            ("0,250", 250),
            ("12,34,567", 1_234_567_000),
            ("15e-3", 15),
        ] {
            assert_eq!(thousandths(COMMAS, text, 3), Ok(units), "{text}");
        }
        assert_eq!(thousandths(Notation::Plain, "1e3", 0), Ok(1_000_000));
    }

    #[test]
    fn one_mark_before_three_digits_is_read_only_when_something_settles_it() {
        assert_eq!(thousandths(COMMAS, "1.234", 2), Ok(1234));
        assert_eq!(thousandths(COMMAS, "1,234", 2), Ok(1_234_000));
        assert_eq!(thousandths(SEMICOLONS, "1,234", 3), Ok(1234));
        assert_eq!(thousandths(Notation::Known(DecimalMark::Comma), "1.234", 3), Ok(1_234_000));
        for (notation, text, scale) in
            [(COMMAS, "1,234", 3), (SEMICOLONS, "1.000", 2), (SEMICOLONS, "1,000", 0)]
        {
            assert!(
                thousandths(notation, text, scale).unwrap_err().contains("--decimal"),
                "{text}"
            );
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "-",
            ".",
            "1,2,3",
            "12 34",
            "1.2.3",
            "$5",
            "5%",
            "--5",
            "-+5",
            "1e",
            "NaN",
            "0x1F",
            "1.23457E+11",
        ] {
            assert!(COMMAS.decimal(text, 2).is_err(), "{text}");
        }
        assert!(
            Notation::Known(DecimalMark::Point)
                .decimal("12,5", 2)
                .unwrap_err()
                .contains("--decimal")
        );
        assert!(
            Notation::Known(DecimalMark::Comma)
                .decimal("12.5", 2)
                .unwrap_err()
                .contains("--decimal")
        );
    }
}
