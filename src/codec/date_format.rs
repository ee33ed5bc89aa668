//! The patterns in which dates are written, such as CCYYMMDD or MM/DD/YY.

use std::str::FromStr;

use jiff::civil::Date;

use super::number::{self, Digits};

/// The first year that YY stands for, unless the definition names another.
pub const USUAL_CENTURY_START: i16 = 1950;
const MAX_PARTS: usize = 12;
/// The characters that may stand between parts, each with its byte in every EBCDIC code page.
const SEPARATORS: [(u8, u8); 7] = [
    (b'-', 0x60),
    (b'/', 0x61),
    (b'.', 0x4B),
    (b' ', 0x40),
    (b':', 0x7A),
    (b',', 0x6B),
    (b'_', 0x6D),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Century,
    /// One digit that counts centuries from 1900.
    CenturyDigit,
    Year,
    Month,
    DayOfYear,
    Day,
    Separator(u8),
}

/// A longer spelling comes before its own beginning.
const SPELLINGS: [(&str, Part); 6] = [
    ("CC", Part::Century),
    ("C", Part::CenturyDigit),
    ("YY", Part::Year),
    ("MM", Part::Month),
    ("DDD", Part::DayOfYear),
    ("DD", Part::Day),
];

impl Part {
    fn digits(self) -> u32 {
        match self {
            Self::Separator(_) => 0,
            Self::CenturyDigit => 1,
            Self::DayOfYear => 3,
            _ => 2,
        }
    }

    fn len(self) -> usize {
        self.digits().max(1) as usize
    }

    fn value(self, date: Date) -> Option<u32> {
        let value = match self {
            Self::Century => date.year() / 100,
            Self::CenturyDigit => date.year() / 100 - 19,
            Self::Year => date.year() % 100,
            Self::Month => date.month().into(),
            Self::DayOfYear => date.day_of_year(),
            Self::Day => date.day().into(),
            Self::Separator(_) => 0,
        };
        u32::try_from(value).ok().filter(|&value| value < 10_u32.pow(self.digits()))
    }
}

fn separator_byte(ascii: u8, digits: Digits) -> u8 {
    let ebcdic = SEPARATORS.iter().find(|(own, _)| *own == ascii && digits == Digits::Ebcdic);
    ebcdic.map_or(ascii, |&(_, byte)| byte)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DateFormat {
    parts: [Option<Part>; MAX_PARTS],
    century_starts: i16,
    /// Whether its digits are CCYYMMDD.
    is_plain: bool,
}

impl DateFormat {
    const PLAIN_PARTS: [Part; 4] = [Part::Century, Part::Year, Part::Month, Part::Day];
    pub const PLAIN: Self = Self::new(&Self::PLAIN_PARTS, true);
    pub const DASHED: Self = {
        let dash = Part::Separator(b'-');
        Self::new(&[Part::Century, Part::Year, dash, Part::Month, dash, Part::Day], true)
    };

    const fn new(given: &[Part], is_plain: bool) -> Self {
        let mut parts = [None; MAX_PARTS];
        let mut at = 0;
        while at < given.len() {
            parts[at] = Some(given[at]);
            at += 1;
        }
        Self { parts, century_starts: USUAL_CENTURY_START, is_plain }
    }

    #[must_use]
    pub fn with_century(self, century_starts: i16) -> Self {
        Self { century_starts, ..self }
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = Part> {
        self.parts.into_iter().flatten()
    }

    fn count(&self, wanted: &[Part]) -> usize {
        self.parts().filter(|part| wanted.contains(part)).count()
    }

    /// The number of its characters.
    pub fn len(&self) -> usize {
        self.parts().map(Part::len).sum()
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    pub fn has_separators(&self) -> bool {
        self.parts().any(|part| part.digits() == 0)
    }

    /// The first year that it can stand for, if it has no century.
    pub fn century_starts(&self) -> Option<i16> {
        (self.count(&[Part::Century, Part::CenturyDigit]) == 0).then_some(self.century_starts)
    }

    /// Checks that it says which day a date is, so that one can be read.
    pub fn check_whole(&self) -> Result<(), String> {
        let counts =
            [Part::Year, Part::Month, Part::Day, Part::DayOfYear].map(|part| self.count(&[part]));
        let has_one_century = self.count(&[Part::Century, Part::CenturyDigit]) <= 1;
        if has_one_century && matches!(counts, [1, 1, 1, 0] | [1, 0, 0, 1]) {
            return Ok(());
        }
        Err(format!(
            "a date cannot be read as {}; that takes YY, and either MM and DD or DDD, each once",
            self.pattern()
        ))
    }

    /// The date that `value` spells in this format's digits, if it is a real one.
    pub fn date(&self, mut value: u32) -> Option<Date> {
        let mut century = None;
        let mut day_of_year = None;
        let mut year = 0;
        let mut month = 1;
        let mut day = 1;
        for part in self.parts().rev() {
            let unit = 10_u32.pow(part.digits());
            let own = (value % unit) as i16;
            value /= unit;
            match part {
                Part::Century => century = Some(own),
                Part::CenturyDigit => century = Some(19 + own),
                Part::Year => year = own,
                Part::Month => month = own as i8,
                Part::DayOfYear => day_of_year = Some(own),
                Part::Day => day = own as i8,
                Part::Separator(_) => {}
            }
        }
        let in_window = self.century_starts + (year - self.century_starts).rem_euclid(100);
        let year = century.map_or(in_window, |century| 100 * century + year);
        let date = Date::new(year, month, day).ok().filter(|_| year > 0 && value == 0)?;
        day_of_year.map_or(Some(date), |day| date.with().day_of_year(day).build().ok())
    }

    /// The digits of a date that is held as characters.
    pub fn read_text(&self, mut bytes: &[u8], digits: Digits) -> Option<u32> {
        let mut value = 0;
        for part in self.parts() {
            let own = bytes.split_off(..part.len())?;
            if let Part::Separator(ascii) = part {
                (own[0] == separator_byte(ascii, digits)).then_some(())?;
            } else {
                value = value * 10_u32.pow(part.digits())
                    + number::read_digits(own, digits.zero())? as u32;
            }
        }
        bytes.is_empty().then_some(value)
    }

    /// The digits of `date` in a format that is [whole](Self::check_whole).
    pub fn digits(&self, date: Date) -> Option<u32> {
        self.parts()
            .try_fold(0, |value, part| Some(value * 10_u32.pow(part.digits()) + part.value(date)?))
    }

    /// The characters of `date`, if each part of it fits.
    pub fn spell(&self, date: Date, digits: Digits) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for part in self.parts() {
            if let Part::Separator(ascii) = part {
                bytes.push(separator_byte(ascii, digits));
            }
            let value = part.value(date)?;
            let digit = |place| digits.zero() | (value / 10_u32.pow(place) % 10) as u8;
            bytes.extend((0..part.digits()).rev().map(digit));
        }
        Some(bytes)
    }

    pub fn pattern(&self) -> String {
        let spelling = |part| match part {
            Part::Separator(ascii) => char::from(ascii).to_string(),
            _ => SPELLINGS.iter().filter(|(_, own)| *own == part).map(|(text, _)| *text).collect(),
        };
        self.parts().map(spelling).collect()
    }
}

impl FromStr for DateFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || {
            "unknown date format; use CC, YY, MM, DD and DDD, as in CCYYMMDD or MM/DD/YY".to_owned()
        };
        let pattern = text.to_ascii_uppercase().replace("YYYY", "CCYY");
        let mut rest = pattern.as_bytes();
        let mut parts = Vec::new();
        while let Some(&first) = rest.first() {
            let spelled =
                SPELLINGS.iter().find(|(spelling, _)| rest.starts_with(spelling.as_bytes()));
            let separator =
                SEPARATORS.iter().any(|&(own, _)| own == first).then_some(Part::Separator(first));
            let part = spelled.map(|&(_, part)| part).or(separator).ok_or_else(unknown)?;
            parts.push(part);
            rest = &rest[part.len()..];
        }
        if !(1..=MAX_PARTS).contains(&parts.len()) {
            return Err(unknown());
        }
        let is_plain = parts.iter().filter(|part| part.digits() > 0).eq(&Self::PLAIN_PARTS);
        Ok(Self::new(&parts, is_plain))
    }
}
