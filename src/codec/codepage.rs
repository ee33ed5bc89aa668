//! Code pages: bytes to characters and back.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::number::Digits;
use super::tables::{EBCDIC, UNMAPPED};
use crate::error::counted;

/// A code page, such as `037`, `IBM-1047` or `ascii`. Cloning it is cheap.
#[derive(Clone)]
pub struct CodePage(Arc<Tables>);

struct Tables {
    name: String,
    digits: Digits,
    characters: [Option<char>; 256],
    bytes: HashMap<char, u8>,
}

impl CodePage {
    fn new(name: String, digits: Digits, character: impl Fn(u8) -> Option<char>) -> Self {
        let characters = std::array::from_fn(|byte| character(byte as u8));
        let bytes = (0..=255).filter_map(|byte| Some((character(byte)?, byte))).collect();
        Self(Arc::new(Tables { name, digits, characters, bytes }))
    }

    pub(crate) fn digits(&self) -> Digits {
        self.0.digits
    }

    pub(crate) fn is_ebcdic(&self) -> bool {
        self.0.digits == Digits::Ebcdic
    }

    pub(crate) fn space(&self) -> u8 {
        if self.is_ebcdic() { 0x40 } else { b' ' }
    }

    pub(crate) fn character(&self, byte: u8) -> Option<char> {
        self.0.characters[usize::from(byte)]
    }

    pub(crate) fn byte(&self, character: char) -> Option<u8> {
        self.0.bytes.get(&character).copied()
    }

    /// The text, if every byte is a printable character.
    pub(crate) fn printable(&self, bytes: &[u8]) -> Option<String> {
        bytes.iter().map(|&byte| self.character(byte).filter(|c| !c.is_control())).collect()
    }

    /// `bytes` without trailing spaces and low-values.
    pub(crate) fn trim<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let kept = bytes.iter().rposition(|&byte| byte != self.space() && byte != 0);
        &bytes[..kept.map_or(0, |last| last + 1)]
    }

    /// `text` in this code page, padded with spaces to `len` bytes.
    pub(crate) fn encode_padded(&self, text: &str, len: usize) -> Result<Vec<u8>, String> {
        let encode = |c| self.byte(c).ok_or_else(|| format!("code page {self} has no {c:?}"));
        let mut bytes =
            text.trim_end_matches(' ').chars().map(encode).collect::<Result<Vec<_>, _>>()?;
        if bytes.len() > len {
            return Err(format!(
                "{text:?} is longer than the field, which has {}",
                counted(len as u64, "byte")
            ));
        }
        bytes.resize(len, self.space());
        Ok(bytes)
    }
}

impl Default for CodePage {
    fn default() -> Self {
        "037".parse().expect("037 is built in")
    }
}

impl FromStr for CodePage {
    type Err = String;

    fn from_str(spelling: &str) -> Result<Self, String> {
        let name = spelling.to_ascii_lowercase().replace(['-', '_', ' '], "");
        if matches!(&*name, "ascii" | "usascii") {
            let character = |byte: u8| byte.is_ascii().then_some(char::from(byte));
            return Ok(Self::new("ascii".into(), Digits::Ascii, character));
        }
        let prefixes = ["ibm", "cp", "ccsid", "ebcdic"];
        let number = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        let Some((number, table)) = EBCDIC.iter().find(|(known, _)| number.parse() == Ok(*known))
        else {
            let known: Vec<_> = EBCDIC.iter().map(|(number, _)| format!("{number:03}")).collect();
            return Err(format!("unknown code page; use one of {} or ascii", known.join(", ")));
        };
        let character = |byte: u8| {
            let code = table[usize::from(byte)];
            char::from_u32(code.into()).filter(|_| code != UNMAPPED)
        };
        Ok(Self::new(format!("{number:03}"), Digits::Ebcdic, character))
    }
}

impl fmt::Display for CodePage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name)
    }
}

impl fmt::Debug for CodePage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CodePage({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_037_and_1047_differ_in_six_bytes() {
        let (us, open): (CodePage, CodePage) =
            ("cp037".parse().unwrap(), "IBM-1047".parse().unwrap());
        let differing: Vec<u8> =
            (0..=255).filter(|&byte| us.character(byte) != open.character(byte)).collect();
        assert_eq!(differing, [0x5F, 0xAD, 0xB0, 0xBA, 0xBB, 0xBD]);
        assert_eq!(us.encode_padded("[a1", 4).unwrap(), [0xBA, 0x81, 0xF1, 0x40]);
        assert_eq!(open.encode_padded("[a1", 4).unwrap(), [0xAD, 0x81, 0xF1, 0x40]);
    }

    #[test]
    fn text_that_does_not_fit_or_map_is_an_error() {
        let page = CodePage::default();
        assert_eq!(page.encode_padded("€", 1).unwrap_err(), "code page 037 has no '€'");
        assert!(page.encode_padded("AB", 1).unwrap_err().contains("longer"));
    }
}
