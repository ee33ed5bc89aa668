//! The delimiter and the encoding of a CSV file, checked.

use std::str::FromStr;

/// The character between CSV's cells. It is parsed from that character, or from `tab`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiter(u8);

impl Delimiter {
    pub(crate) fn byte(self) -> u8 {
        self.0
    }
}

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\"'\r\n.-+".contains(&byte) => Ok(Self(byte)),
            _ => Err(
                "expected \"tab\", or one character that is not a quote and cannot be part of a number"
                    .into(),
            ),
        }
    }
}

/// The encoding of a CSV file. It is parsed from a name such as `utf-8`, `utf-16`, `windows-1252`
/// or `shift_jis`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    pub(crate) fn inner(self) -> &'static encoding_rs::Encoding {
        self.0
    }
}

impl FromStr for Encoding {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes())
            .filter(|encoding| encoding.name() != "ISO-2022-JP");
        let expected = "expected a name such as utf-8, utf-16, windows-1252 or shift_jis";
        known.map(Self).ok_or_else(|| expected.into())
    }
}
