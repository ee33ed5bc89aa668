//! A field of any class, to and from a value.

use std::io::Write;

use serde::Deserialize;

use super::number::{self, Digits};
use super::{CodePage, Decimal, Notation, edited, float};
use crate::copybook::{Class, Number};
use crate::error::{counted, shortened};

/// How COMP-1 and COMP-2 are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Floats {
    /// IBM's hexadecimal floating point
    #[default]
    Hex,
    /// IEEE 754, big-endian
    Ieee,
}

/// What a copybook does not say about its data.
#[derive(Debug, Clone, Default)]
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
                self.place(class, text, scratch, *justified, out)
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
            Class::Graphic { justified } => {
                let bytes =
                    self.codepage.encode_graphic(text.trim_end_matches([' ', '\u{3000}']))?;
                return self.place(class, text, &bytes, *justified, out);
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
        self.place(class, text, &bytes, matches!(inner, Class::Text { justified: true }), out)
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
    fn place(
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
            Class::Float => "a finite floating-point number".into(),
            Class::National(inner) => {
                format!("{} in UTF-16", if inner.is_text() { "text" } else { "a number" })
            }
            Class::Graphic { .. } => format!(
                "double-byte characters of code page 930, 939 or shift_jis; it is {}",
                self.codepage
            ),
        }
    }
}

fn point_offset(kind: &Number) -> usize {
    usize::from(kind.digits - kind.scale.unsigned_abs())
}

pub(super) fn too_long(text: &str, len: usize, room: usize) -> String {
    format!("{:?} takes {}, and the field has {room}", shortened(text), counted(len as u64, "byte"))
}

#[inline(always)]
fn units(text: &str, notation: Notation, scale: i8) -> Result<i128, String> {
    let (decimal, scale) = (notation.decimal(text, scale.into())?, i32::from(scale));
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
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::copybook::layout_of;

    struct Field(Dialect, Class, usize);

    fn field(clauses: &str, codepage: &str, floats: Floats) -> Field {
        let layout = layout_of(&format!("01 F {clauses} ."));
        Field(
            Dialect { codepage: codepage.parse().unwrap(), floats },
            layout[0].class.clone(),
            layout.len,
        )
    }

    impl Field {
        fn write(&self, text: &str) -> Result<Vec<u8>, String> {
            let mut bytes = vec![0xEE; self.2];
            self.0
                .write(&self.1, text, Notation::Plain, &mut bytes, &mut Vec::new())
                .map(|()| bytes)
        }

        fn read(&self, bytes: &[u8]) -> Option<String> {
            let mut text = Vec::new();
            self.0.read(&self.1, bytes, &mut text)?.append_number(&mut text);
            Some(String::from_utf8(text).unwrap())
        }

        #[track_caller]
        fn holds(&self, text: &str, bytes: &[u8]) {
            assert_eq!(self.write(text).unwrap(), bytes, "{text} as {:?}", self.1);
            assert_eq!(self.read(bytes).as_deref(), Some(text), "{:?}", self.1);
        }
    }

    #[test]
    fn edited_pictures_follow_the_editing_rules() {
        let cases = [
            ("ZZ,ZZ9.99", "1234.50", " 1,234.50"),
            ("ZZ,ZZ9.99", "0.05", "     0.05"),
            ("ZZZ.ZZ", "0.05", "   .05"),
            ("ZZZ.ZZ", "0.00", "      "),
            ("**,***.**", "0.00", "******.**"),
            ("$**,**9.99", "12.00", "$****12.00"),
            ("$$,$$9.99CR", "-123.45", "  $123.45CR"),
            ("$$,$$9.99DB", "1234.00", "$1,234.00  "),
            ("$$$$.99", "0.12", "   $.12"),
            ("+++,++9", "-1234", " -1,234"),
            ("+++,++9", "123", "   +123"),
            ("----9", "12", "   12"),
            ("--.--", "-0.01", " -.01"),
            ("+9(3)", "-7", "-007"),
            ("Z(3)VZZ-", "-0.07", "   07-"),
            ("99/99B00", "1231", "12/31 00"),
            ("ZZ9PP", "1200", " 12"),
            ("999 BLANK WHEN ZERO", "0", "   "),
            ("S99.99", "-12.31", "12.3J"),
            ("+9.99E+99", "-0.00125", "-1.25E-03"),
            ("-99V9E-99", "1250.0", " 125E 02"),
        ];
        for (picture, value, shown) in cases {
            field(&format!("PIC {picture}"), "ascii", Floats::Hex).holds(value, shown.as_bytes());
        }
    }

    #[test]
    fn a_character_out_of_place_spoils_an_edited_number() {
        let field = field("PIC Z,ZZ9.99CR", "ascii", Floats::Hex);
        for shown in
            ["1, 34.00  ", "   12,00  ", "   12.00C ", "  -12.00  ", "   1 .00  ", "  A12.00  "]
        {
            assert_eq!(field.read(shown.as_bytes()), None, "{shown}");
        }
        assert_eq!(field.read(b"0,012.00CR").as_deref(), Some("-12.00"));
        assert_eq!(field.read(&[b' '; 10]).as_deref(), Some(""));
    }

    #[test]
    fn floats_are_hexadecimal_unless_ieee_is_asked_for() {
        let hex = |usage| field(usage, "037", Floats::Hex);
        hex("COMP-1").holds("4.5", b"\x41\x48\x00\x00");
        hex("COMP-1").holds("-3.75", b"\xC1\x3C\x00\x00");
        hex("COMP-1").holds("0.0", &[0; 4]);
        hex("COMP-2").holds("0.03125", b"\x3F\x80\0\0\0\0\0\0");
        assert_eq!(hex("COMP-1").write("0.1").unwrap(), b"\x40\x19\x99\x9A");
        assert_eq!(hex("COMP-1").write("15.9999999").unwrap(), b"\x42\x10\x00\x00");
        assert!(hex("COMP-2").write("1e76").is_err() && hex("COMP-1").write("1e-100").is_err());
        field("COMP-1", "037", Floats::Ieee).holds("4.5", b"\x40\x90\x00\x00");
        assert_eq!(field("COMP-2", "037", Floats::Ieee).read(&[0xFF; 8]), None);
    }

    #[test]
    fn wide_and_justified_fields_are_padded_with_their_own_spaces() {
        let holds = |clauses, codepage, text, bytes| {
            field(clauses, codepage, Floats::Hex).holds(text, bytes)
        };
        holds("PIC N(3)", "037", "é日", b"\x00\xE9\x65\xE5\x00\x20");
        holds("PIC N(2)", "037", "😀", b"\xD8\x3D\xDE\x00");
        holds("PIC S9V9 NATIONAL LEADING SEPARATE", "037", "-1.5", b"\x00-\x001\x005");
        holds("PIC Z9 NATIONAL", "037", "7", b"\x00 \x007");
        holds("PIC G(3) DISPLAY-1", "930", "日本", b"\x45\x62\x45\x66\x40\x40");
        holds("PIC X(3) JUST", "037", " AB", b"\x40\xC1\xC2");
        holds("POINTER", "037", "4294967295", &[0xFF; 4]);
        holds("PIC SVPP9(5) COMP-3", "037", "0.0006547", b"\x06\x54\x7C");
        holds("PIC 999PP", "037", "12300", b"\xF1\xF2\xF3");
        holds("PIC S99", "ascii,microfocus", "-15", b"1u");
        assert_eq!(
            field("PIC X(3) JUST", "037", Floats::Hex).write("AB").unwrap(),
            b"\x40\xC1\xC2"
        );
        assert_eq!(field("PIC N", "037", Floats::Hex).read(b"\xD8\x3D"), None);
    }

    proptest! {
        #[test]
        fn edited_numbers_survive_a_round_trip(
            picture in prop::sample::select(&["ZZ,ZZZ.ZZ-", "$$$,$$9.99CR", "+++,+++.++", "-**,***.99", "+Z(5)VZZ", "99B999.99DB"][..]),
            units in (0..8_u32).prop_flat_map(|digits| -(10_i128.pow(digits)) + 1..10_i128.pow(digits)),
        ) {
            let (field, text) = (field(&format!("PIC {picture}"), "037", Floats::Hex), Decimal { units, scale: 2 }.to_string());
            prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
        }

        #[test]
        fn normalised_floats_survive_a_round_trip(head: u8, fraction in 0x10_0000_u32..0x100_0000, ieee: bool) {
            let field = field("COMP-1", "037", if ieee { Floats::Ieee } else { Floats::Hex });
            let bytes = (u32::from(head) << 24 | fraction).to_be_bytes();
            if let Some(text) = field.read(&bytes) {
                prop_assert_eq!(field.write(&text).unwrap(), bytes);
            }
        }

        #[test]
        fn doubles_survive_a_round_trip(mantissa in -1.0..1.0_f64, exponent in -60..70_i32) {
            let (field, text) = (field("COMP-2", "037", Floats::Hex), format!("{:?}", mantissa * 10_f64.powi(exponent)));
            prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
        }

        #[test]
        fn text_survives_a_round_trip(
            (clauses, codepage) in prop::sample::select(&[("PIC X(40)", "930"), ("PIC X(40)", "939"), ("PIC X(40)", "shift_jis"), ("PIC X(40)", "utf-8"), ("PIC N(9)", "037")][..]),
            text in "[A-Z 0-9あ-ん日本語ｱ-ﾝ]{0,8}[A語]",
        ) {
            let field = field(clauses, codepage, Floats::Hex);
            prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
        }
    }
}
