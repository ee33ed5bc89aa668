//! A translated value, with what is known about it. SAFR converts between text, numbers and dates without being
//! asked, and here each conversion is spelled out.

use super::dates;
use super::format::{Bounds, Format, Storage, ten_to};
use super::tables::Outcome;

#[derive(Clone)]
pub struct Operand {
    /// The expression in keyroll's language.
    pub text: String,
    pub kind: Kind,
    pub date: Option<&'static str>,
    pub origin: Origin,
    /// The lookups that must have found their records.
    pub needs: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Text of this length.
    Text(usize),
    Number(Bounds),
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    /// A field or a column of this type.
    Stored(Storage),
    /// A constant, as it reads without quotes.
    Literal(String),
    Calculation,
    Other,
}

impl Operand {
    pub fn new(text: String, kind: Kind) -> Self {
        Self { text, kind, date: None, origin: Origin::Other, needs: Vec::new() }
    }

    pub fn of_text(text: &str) -> Self {
        let literal = Self::new(
            format!("\"{}\"", text.replace('"', "\"\"")),
            Kind::Text(text.chars().count()),
        );
        Self { origin: Origin::Literal(text.to_owned()), ..literal }
    }

    pub fn of_number(digits: &str) -> Option<Self> {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let value = whole
            .parse::<i128>()
            .ok()
            .filter(|_| fraction.bytes().all(|digit| digit.is_ascii_digit()))?;
        let least = if digits.starts_with('-') { value.min(-1) } else { value };
        let bounds = Bounds { least, most: value, decimals: Some(fraction.len()) };
        let digits = digits.trim_start_matches('+').to_owned();
        Some(Self {
            origin: Origin::Literal(digits.clone()),
            ..Self::new(digits, Kind::Number(bounds))
        })
    }

    /// The value of the field, column or variable that `reference` reads.
    pub fn stored(reference: String, format: Format) -> Self {
        let (text, kind) = match format.storage {
            Storage::Text => (reference, Kind::Text(format.len)),
            Storage::Edited => (format!("NUMBER({reference})"), Kind::Number(format.bounds())),
            Storage::Masked => (
                format!("NUMBER(REPLACE({reference}, \",\", \"\"))"),
                Kind::Number(format.bounds()),
            ),
            _ => (reference, Kind::Number(format.bounds())),
        };
        Self {
            text,
            kind,
            date: format.date,
            origin: Origin::Stored(format.storage),
            needs: Vec::new(),
        }
    }

    /// Another expression of the same value, which needs the same lookups.
    pub fn with(&self, text: String, kind: Kind) -> Self {
        Self { needs: self.needs.clone(), ..Self::new(text, kind) }
    }

    pub fn literal(&self) -> Option<&str> {
        if let Origin::Literal(text) = &self.origin { Some(text) } else { None }
    }

    /// Whether it is a field or a column, read as it is.
    pub fn is_field(&self) -> bool {
        matches!(self.origin, Origin::Stored(_))
            && self.text.starts_with('{')
            && !self.text.starts_with("{prior-")
    }

    /// The pattern of a run's or a fiscal date, which SAFR takes for text.
    pub fn constant_date(&self) -> Option<&'static str> {
        self.date.filter(|_| self.origin == Origin::Other)
    }

    /// The value as a number. Text is taken to be digits.
    pub fn number(&self) -> Outcome<(String, Bounds)> {
        match (self.kind, self.literal().map(str::trim)) {
            (Kind::Number(bounds), _) => Ok((self.text.clone(), bounds)),
            (Kind::Text(_), Some(text)) => {
                let number = Self::of_number(if text.is_empty() { "0" } else { text });
                number
                    .ok_or_else(|| format!("the text {} is used as a number", self.text))?
                    .number()
            }
            (Kind::Text(_), None) if self.text.contains("X\"") && !self.text.contains('{') => {
                Err(format!("the bytes {} are used as a number", self.text))
            }
            (Kind::Text(len), None) => {
                Ok((format!("NUMBER({})", self.text), Bounds::of_digits(len, false, Some(0))))
            }
        }
    }

    /// The number with no more than `decimals`. A calculation rounds half to even, and a move half away from zero.
    pub fn rounded(&self, decimals: usize) -> Outcome<(String, Bounds)> {
        let (text, bounds) = self.number()?;
        if bounds.decimals.is_some_and(|own| own <= decimals) {
            return Ok((text, bounds));
        }
        let function = if self.origin == Origin::Calculation { "ROUNDEVEN" } else { "ROUNDED" };
        let least = if bounds.least < 0 { bounds.least.saturating_sub(1) } else { bounds.least };
        let bounds =
            Bounds { least, most: bounds.most.saturating_add(1), decimals: Some(decimals) };
        Ok((format!("{function}({text}, {decimals})"), bounds))
    }

    /// The last `len` digits of its whole part, with zeros before them and no sign.
    pub fn digits(&self, len: usize) -> Outcome<String> {
        let (mut text, bounds) = match self.origin {
            Origin::Stored(Storage::Edited) => (format!("TRUNC({})", self.text), self.number()?.1),
            _ => self.rounded(0)?,
        };
        if bounds.least < 0 {
            text = format!("ABS({text})");
        }
        if len < 38 && bounds.most.max(bounds.least.saturating_neg()) >= ten_to(len) {
            text = format!("MOD({text}, {})", ten_to(len));
        }
        Ok(format!("TEXT({text}, {len})"))
    }

    /// The text of its date, written as `pattern`.
    pub fn date_text(&self, pattern: &str) -> Outcome<Self> {
        let own = self.date.unwrap_or(pattern);
        let (text, literal) = match (self.kind, self.literal()) {
            (Kind::Number(_), Some(digits)) => (format!("\"{digits:0>0$}\"", own.len()), None),
            (Kind::Number(_), None) => (self.digits(own.len())?, None),
            (Kind::Text(len), _) if len > own.len() => {
                (format!("LEFT({}, {})", self.text, own.len()), None)
            }
            (Kind::Text(_), literal) => (self.text.clone(), literal),
        };
        Ok(self.with(dates::rearranged(&text, literal, own, pattern)?, Kind::Text(pattern.len())))
    }

    /// Its date as the number CCYYMMDD. A value with no date format is taken to be written so.
    pub fn day(&self) -> Outcome<String> {
        match (self.kind, self.date) {
            (_, None | Some(dates::PLAIN)) => Ok(self.number()?.0),
            _ => Ok(self.date_text(dates::PLAIN)?.number()?.0),
        }
    }
}
