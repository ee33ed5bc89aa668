//! A field of any class, to and from a value.

use std::io::Write;

use serde::Deserialize;

use super::codepage::too_long;
use super::number::{self, Digits};
use super::{CodePage, Decimal, Notation, edited, float};
use crate::copybook::{Class, Number};
use crate::error::shortened;

/// How COMP-1 and COMP-2 are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Floats {
    /// IBM's hexadecimal floating point.
    #[default]
    Hex,
    /// IEEE 754, big-endian.
    Ieee,
}

/// The facts about data that a copybook leaves open: its code page and its floating point.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dialect {
    pub codepage: CodePage,
    pub floats: Floats,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    /// A numeric field of spaces or low-values.
    Null,
    /// Its characters were appended to the caller's buffer, as UTF-8. If they are `plain`, no
    /// format needs to quote or escape them.
    Text {
        plain: bool,
    },
    Number(Decimal),
    Single(f32),
    Double(f64),
}

impl Value {
    /// Appends a number as CSV and JSON write it.
    #[inline(always)]
    pub fn append_number(self, out: &mut Vec<u8>) {
        let written = match self {
            Self::Null | Self::Text { .. } => return,
            Self::Number(decimal) => return decimal.append(out),
            Self::Single(value) => write!(out, "{value:?}"),
            Self::Double(value) => write!(out, "{value:?}"),
        };
        written.expect("a vector takes any bytes");
    }
}

const NATIONAL_SPACE: [u8; 2] = [0x00, 0x20];

impl Dialect {
    /// The value in `bytes`, or `None` if they are invalid. Text is appended to `text`, without
    /// its trailing spaces and low-values.
    #[inline(always)]
    pub fn read(&self, class: &Class, bytes: &[u8], text: &mut Vec<u8>) -> Option<Value> {
        match class {
            Class::Text { .. } | Class::Group => self
                .codepage
                .decode(self.codepage.trim(bytes), text)
                .map(|plain| Value::Text { plain }),
            Class::Number(kind) => match number::read(kind, bytes, self.codepage.digits()) {
                Some(units) => Some(Value::Number(Decimal { units, scale: kind.scale.into() })),
                None => self.null(bytes),
            },
            _ => self.read_rare(class, bytes, text),
        }
    }

    fn null(&self, bytes: &[u8]) -> Option<Value> {
        [0, self.codepage.space()]
            .iter()
            .any(|blank| bytes.iter().all(|byte| byte == blank))
            .then_some(Value::Null)
    }

    #[inline(never)]
    fn read_rare(&self, class: &Class, bytes: &[u8], text: &mut Vec<u8>) -> Option<Value> {
        let characters = match class {
            Class::Float => return self.read_float(bytes),
            Class::Pointed(kind, point) => {
                let mut digits = bytes.to_vec();
                let mark = self.codepage.character(digits.remove(point_offset(kind)));
                let value = (mark == Some(*point))
                    .then(|| self.read(&Class::Number(*kind), &digits, text))
                    .flatten();
                return value.filter(|value| *value != Value::Null).or_else(|| self.null(bytes));
            }
            Class::Graphic { .. } => {
                self.codepage.decode_graphic(bytes).filter(|_| bytes.len().is_multiple_of(2))
            }
            Class::Utf8 { .. } => String::from_utf8(bytes.to_vec()).ok(),
            Class::National(_) => {
                let units = bytes.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair));
                char::decode_utf16(units)
                    .collect::<Result<_, _>>()
                    .ok()
                    .filter(|_| bytes.len().is_multiple_of(2))
            }
            _ => bytes.iter().map(|&byte| self.codepage.character(byte)).collect(),
        };
        let class = if let Class::National(inner) = class { inner } else { class };
        if class.is_text() {
            text.extend_from_slice(characters?.trim_end_matches([' ', '\0']).as_bytes());
            return Some(Value::Text { plain: false });
        }
        let characters = characters.unwrap_or_default();
        let exact = |units, scale: i8| Value::Number(Decimal { units, scale: scale.into() });
        let value = match class {
            Class::Edited(picture) if characters.chars().count() == picture.symbols.len() => {
                edited::read(picture, &characters).map(|units| exact(units, picture.scale))
            }
            Class::Scientific(form) => {
                edited::read_scientific(form, &characters).map(Value::Double)
            }
            Class::Number(kind) if characters.len() == kind.byte_len() => {
                number::read(kind, characters.as_bytes(), Digits::Ascii)
                    .map(|units| exact(units, kind.scale))
            }
            _ => None,
        };
        let blank = !characters.is_empty() && characters.bytes().all(|byte| byte == b' ');
        value.or(blank.then_some(Value::Null)).or_else(|| self.null(bytes))
    }

    fn read_float(&self, bytes: &[u8]) -> Option<Value> {
        match (self.floats, bytes.try_into()) {
            (Floats::Hex, _) => Some(Value::Double(float::read(bytes))),
            (Floats::Ieee, Ok(four)) => {
                Some(f32::from_be_bytes(four)).filter(|value| value.is_finite()).map(Value::Single)
            }
            (Floats::Ieee, _) => Some(f64::from_be_bytes(bytes.try_into().ok()?))
                .filter(|value| value.is_finite())
                .map(Value::Double),
        }
    }

    /// Writes the value that `text` spells over all of `out`. Nothing is ever cut to fit, and only
    /// floating point rounds. `scratch` is any buffer.
    #[inline(always)]
    pub fn write(
        &self,
        class: &Class,
        text: &str,
        notation: Notation,
        out: &mut [u8],
        scratch: &mut Vec<u8>,
    ) -> Result<(), String> {
        match class {
            Class::Number(kind) => write_number(kind, text, notation, self.codepage.digits(), out),
            Class::Text { justified } => {
                scratch.clear();
                self.codepage.encode(text.trim_end_matches(' '), scratch)?;
                self.pad(class, text, scratch, *justified, out)
            }
            _ => self.write_rare(class, text, notation, out),
        }
    }

    #[inline(never)]
    fn write_rare(
        &self,
        class: &Class,
        text: &str,
        notation: Notation,
        out: &mut [u8],
    ) -> Result<(), String> {
        let unfit = || format!("{} is out of the field's range", shortened(text.trim()));
        let inner = if let Class::National(inner) = class { inner } else { class };
        let characters = match inner {
            Class::Float => {
                return self
                    .write_float(notation.float(text)?, out)
                    .then_some(())
                    .ok_or_else(unfit);
            }
            Class::Pointed(kind, point) => {
                write_number(kind, text, notation, self.codepage.digits(), &mut out[1..])?;
                out[0] =
                    self.codepage.byte(*point).expect("every code page has a period and a comma");
                out[..=point_offset(kind)].rotate_left(1);
                return Ok(());
            }
            Class::Utf8 { characters, justified } => {
                let text = text.trim_end_matches(' ');
                if text.chars().count() > *characters {
                    return Err(format!(
                        "{:?} has more than the field's {characters} characters",
                        shortened(text)
                    ));
                }
                return self.pad(class, text, text.as_bytes(), *justified, out);
            }
            Class::Graphic { justified } => {
                let bytes =
                    self.codepage.encode_graphic(text.trim_end_matches([' ', '\u{3000}']))?;
                return self.pad(class, text, &bytes, *justified, out);
            }
            Class::Edited(picture) => {
                edited::write(picture, units(text, notation, picture.scale)?).ok_or_else(unfit)?
            }
            Class::Scientific(form) => {
                edited::write_scientific(form, notation.float(text)?).ok_or_else(unfit)?
            }
            Class::Number(kind) => {
                let mut narrow = vec![0; kind.byte_len()];
                write_number(kind, text, notation, Digits::Ascii, &mut narrow)?;
                narrow.into_iter().map(char::from).collect()
            }
            _ => text.trim_end_matches(' ').to_owned(),
        };
        let mut bytes = Vec::new();
        match class {
            Class::National(_) => {
                bytes.extend(characters.encode_utf16().flat_map(u16::to_be_bytes))
            }
            _ => self.codepage.encode(&characters, &mut bytes)?,
        }
        self.pad(class, text, &bytes, matches!(inner, Class::Text { justified: true }), out)
    }

    fn write_float(&self, value: f64, out: &mut [u8]) -> bool {
        match (self.floats, out.len()) {
            (Floats::Hex, _) => return float::write(value, out),
            (Floats::Ieee, 4)
                if !(value as f32).is_finite() || value as f32 == 0.0 && value != 0.0 =>
            {
                return false;
            }
            (Floats::Ieee, 4) => out.copy_from_slice(&(value as f32).to_be_bytes()),
            (Floats::Ieee, _) => out.copy_from_slice(&value.to_be_bytes()),
        }
        true
    }

    /// Puts `bytes` at one end of `out`, and spaces in the rest.
    #[inline(always)]
    fn pad(
        &self,
        class: &Class,
        text: &str,
        bytes: &[u8],
        justified: bool,
        out: &mut [u8],
    ) -> Result<(), String> {
        let spare = out
            .len()
            .checked_sub(bytes.len())
            .ok_or_else(|| too_long(text, bytes.len(), out.len()))?;
        self.blank(class, out);
        out[if justified { spare } else { 0 }..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// Fills `out` with the spaces of its class.
    #[inline]
    pub fn blank(&self, class: &Class, out: &mut [u8]) {
        match class {
            Class::National(_) => out.as_chunks_mut().0.fill(NATIONAL_SPACE),
            Class::Graphic { .. } => out.as_chunks_mut().0.fill(self.codepage.graphic_space()),
            Class::Utf8 { .. } => out.fill(b' '),
            _ => out.fill(self.codepage.space()),
        }
    }

    /// What valid bytes look like, for error messages.
    pub fn expectation(&self, class: &Class) -> String {
        match class {
            Class::Number(kind) => number::expectation(kind, self.codepage.digits()),
            Class::Group | Class::Text { .. } => format!("text in code page {}", self.codepage),
            Class::Pointed(..) | Class::Edited(_) | Class::Scientific(_) => {
                "a number laid out as its picture says".into()
            }
            Class::Utf8 { .. } => "text in UTF-8".into(),
            Class::Float => "a finite floating-point number".into(),
            Class::National(inner) => {
                format!("{} in UTF-16", if inner.is_text() { "text" } else { "a number" })
            }
            Class::Graphic { .. } => format!(
                "double-byte characters of a code page such as 930, 937 or shift_jis; it is {}",
                self.codepage
            ),
        }
    }
}

fn point_offset(kind: &Number) -> usize {
    usize::from(kind.digits - kind.scale.unsigned_abs())
}

#[inline(always)]
fn units(text: &str, notation: Notation, scale: i8) -> Result<i128, String> {
    let decimal = notation.decimal(text, scale.into())?;
    let scale = i32::from(scale);
    decimal.units_at(scale).ok_or_else(|| {
        let text = shortened(text.trim());
        match scale {
            _ if decimal.scale <= scale => format!("{text} has too many digits for the field"),
            0.. => format!("{text} has more decimals than the field's {scale}"),
            _ => format!("{text} is not a multiple of 1{}", "0".repeat(-scale as usize)),
        }
    })
}

#[inline(always)]
fn write_number(
    kind: &Number,
    text: &str,
    notation: Notation,
    digits: Digits,
    out: &mut [u8],
) -> Result<(), String> {
    let units = units(text, notation, kind.scale)?;
    if !number::fits(kind, units) {
        let why = if units < 0 && !kind.signed {
            "is negative, and the field has no sign"
        } else {
            "has too many digits for the field"
        };
        return Err(format!("{} {why}", shortened(text.trim())));
    }
    number::write(kind, units, digits, out);
    Ok(())
}

#[cfg(test)]
mod tests;
