//! One code page's tables, and text through them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use encoding_rs::{EncoderResult, Encoding, SHIFT_JIS};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::double_byte::DoubleBytes;
use super::family::Family;
use super::tables::EBCDIC;
use crate::codec::number::Digits;
use crate::error::{counted, shortened};

/// A flag in `to_ascii` and `from_ascii`: the character is not ASCII, and needs the slow path.
const NOT_ASCII: u16 = 0x100;
/// A flag in `to_ascii`: the character may need quotes or an escape.
const NOT_PLAIN: u16 = 0x200;

/// Whether no open format needs to quote or escape `byte`.
pub fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b" .-+/&'()".contains(&byte)
}

/// A code page, such as `037`, `IBM-1047,swaplfnl` or `ascii`. Cloning it is cheap.
#[derive(Clone)]
pub struct CodePage(Arc<PageTables>);

struct PageTables {
    name: String,
    digits: Digits,
    /// The character for each byte that is one by itself.
    characters: [Option<char>; 256],
    bytes: HashMap<char, u8>,
    to_ascii: [u16; 256],
    from_ascii: [u16; 256],
    multi_byte: MultiByte,
}

/// How a page spells characters of more than one byte.
#[derive(Clone, Copy)]
pub(super) enum MultiByte {
    Never,
    /// In pairs between shift bytes, as EBCDIC does.
    Shifted(&'static DoubleBytes),
    /// As this encoding does.
    Open(&'static Encoding),
}

impl CodePage {
    /// The character of a byte in `one_way` is written as another byte.
    pub(super) fn new(
        name: String,
        digits: Digits,
        multi_byte: MultiByte,
        one_way: &[u8],
        character: impl Fn(u8) -> Option<char>,
    ) -> Self {
        let characters: [_; 256] = std::array::from_fn(|byte| character(byte as u8));
        let bytes: HashMap<_, _> = (0..=255)
            .filter(|byte| !one_way.contains(byte))
            .filter_map(|byte| Some((characters[usize::from(byte)]?, byte)))
            .collect();
        let flagged = |c: char| c as u16 | if is_plain(c as u8) { 0 } else { NOT_PLAIN };
        let to_ascii =
            characters.map(|character| character.filter(char::is_ascii).map_or(NOT_ASCII, flagged));
        let from_ascii = std::array::from_fn(|code| {
            bytes
                .get(&char::from(code as u8))
                .filter(|_| code < 0x80)
                .map_or(NOT_ASCII, |&byte| byte.into())
        });
        Self(Arc::new(PageTables {
            name,
            digits,
            characters,
            bytes,
            to_ascii,
            from_ascii,
            multi_byte,
        }))
    }

    /// The names of the EBCDIC pages.
    pub(crate) fn ebcdic_names() -> impl Iterator<Item = String> {
        EBCDIC.iter().map(|(number, _)| format!("{number:03}"))
    }

    /// The usual page of `family`. In it every byte is a character.
    pub(crate) fn usual(family: Family) -> Self {
        if family == Family::Ebcdic { "037" } else { "latin1" }.parse().expect("it is built in")
    }

    #[inline]
    pub(crate) fn digits(&self) -> Digits {
        self.0.digits
    }

    pub(crate) fn family(&self) -> Family {
        if self.0.digits == Digits::Ebcdic { Family::Ebcdic } else { Family::Ascii }
    }

    /// The byte of a space.
    #[inline]
    pub fn space(&self) -> u8 {
        if self.0.digits == Digits::Ebcdic { 0x40 } else { b' ' }
    }

    pub(crate) fn character(&self, byte: u8) -> Option<char> {
        self.0.characters[usize::from(byte)]
    }

    pub(crate) fn byte(&self, character: char) -> Option<u8> {
        self.0.bytes.get(&character).copied()
    }

    /// The character for each byte of a copybook in EBCDIC: this page's if it is of that family.
    pub(crate) fn for_source_text(&self) -> Vec<char> {
        let page = if self.family() == Family::Ebcdic { self.clone() } else { Self::default() };
        page.0.characters.iter().map(|character| character.unwrap_or(' ')).collect()
    }

    /// `bytes` without trailing spaces and low-values.
    #[inline(always)]
    pub(crate) fn trim<'a>(&self, mut bytes: &'a [u8]) -> &'a [u8] {
        // A space has one bit set, so clearing that bit leaves zero in just these two bytes.
        let other_bits = !u64::from_le_bytes([self.space(); 8]);
        while let Some((rest, last)) = bytes.split_last_chunk() {
            let padding = (u64::from_le_bytes(*last) & other_bits).leading_zeros() as usize / 8;
            if padding < 8 {
                return &bytes[..bytes.len() - padding];
            }
            bytes = rest;
        }
        &bytes[..bytes
            .iter()
            .rposition(|&byte| byte & other_bits as u8 != 0)
            .map_or(0, |last| last + 1)]
    }

    /// Appends `bytes` to `out` as UTF-8, and says whether all of it [is plain](is_plain). `None`,
    /// with `out` as it was, if they are not valid text.
    #[inline(always)]
    pub(crate) fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) -> Option<bool> {
        let start = out.len();
        let flags = translate(&self.0.to_ascii, bytes, out);
        if flags & NOT_ASCII == 0 {
            return Some(flags & NOT_PLAIN == 0);
        }
        out.truncate(start);
        // Shift bytes can hide padding from `trim`.
        out.extend_from_slice(self.decode_slowly(bytes)?.trim_end_matches([' ', '\0']).as_bytes());
        Some(false)
    }

    #[inline(never)]
    fn decode_slowly(&self, bytes: &[u8]) -> Option<String> {
        match self.0.multi_byte {
            MultiByte::Never => bytes.iter().map(|&byte| self.character(byte)).collect(),
            MultiByte::Shifted(set) => set.decode_mixed(bytes, |byte| self.character(byte)),
            MultiByte::Open(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
        }
    }

    /// The text, if all of it is printable.
    pub(crate) fn printable(&self, bytes: &[u8]) -> Option<String> {
        self.decode_slowly(bytes).filter(|text| !text.contains(char::is_control))
    }

    /// Appends `text` to `out` in this code page.
    #[inline]
    pub(crate) fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let start = out.len();
        if translate(&self.0.from_ascii, text.as_bytes(), out) & NOT_ASCII == 0 {
            return Ok(());
        }
        out.truncate(start);
        // Some systems save an accent apart from its letter; code pages have them only together.
        let composed = |lacking| {
            if is_nfc(text) {
                Err(lacking)
            } else {
                self.encode_slowly(&text.nfc().collect::<String>())
            }
        };
        out.extend(
            self.encode_slowly(text).or_else(composed).map_err(|lacking| self.lacks(lacking))?,
        );
        Ok(())
    }

    fn encode_slowly(&self, text: &str) -> Result<Vec<u8>, char> {
        match self.0.multi_byte {
            MultiByte::Never => {
                text.chars().map(|character| self.byte(character).ok_or(character)).collect()
            }
            MultiByte::Shifted(set) => set.encode_mixed(text, |character| self.byte(character)),
            MultiByte::Open(encoding) => encode_open(encoding, text),
        }
    }

    fn lacks(&self, character: char) -> String {
        format!("code page {self} has no {character:?} (U+{:04X})", u32::from(character))
    }

    /// The text of a PIC G field, which has only double-byte characters and no shift bytes.
    pub(in crate::codec) fn decode_graphic(&self, bytes: &[u8]) -> Option<String> {
        let mut pairs = bytes.as_chunks::<2>().0;
        while let Some((_, rest)) = pairs
            .split_last()
            .filter(|(last, _)| [[0; 2], [self.space(); 2], self.graphic_space()].contains(last))
        {
            pairs = rest;
        }
        match self.0.multi_byte {
            _ if pairs.is_empty() => Some(String::new()),
            MultiByte::Never => None,
            MultiByte::Shifted(set) => pairs.iter().map(|&pair| set.text(pair)).collect(),
            MultiByte::Open(_) => self.decode_slowly(pairs.as_flattened()),
        }
    }

    pub(in crate::codec) fn encode_graphic(&self, mut text: &str) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        while let Some(character) = text.chars().next() {
            let (first, rest) = text.split_at(character.len_utf8());
            let taken = match self.0.multi_byte {
                _ if character == ' ' => Some((self.graphic_space(), rest)),
                MultiByte::Never => None,
                MultiByte::Shifted(set) => set.take_pair(text),
                MultiByte::Open(encoding) => encode_open(encoding, first)
                    .ok()
                    .and_then(|pair| Some((pair.try_into().ok()?, rest))),
            };
            let pair;
            (pair, text) = taken.ok_or_else(|| self.lacks(character) + " of two bytes")?;
            bytes.extend(pair);
        }
        Ok(bytes)
    }

    pub(in crate::codec) fn graphic_space(&self) -> [u8; 2] {
        if matches!(self.0.multi_byte, MultiByte::Open(encoding) if encoding == SHIFT_JIS) {
            [0x81, 0x40]
        } else {
            [self.space(); 2]
        }
    }

    /// `text` in this code page, padded with spaces to `len` bytes.
    pub(crate) fn encode_padded(&self, text: &str, len: usize) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        self.encode(text.trim_end_matches(' '), &mut bytes)?;
        if bytes.len() > len {
            return Err(too_long(text, bytes.len(), len));
        }
        bytes.resize(len, self.space());
        Ok(bytes)
    }
}

/// The message for `text` that takes `len` bytes, in a field of `room`.
pub fn too_long(text: &str, len: usize, room: usize) -> String {
    format!("{:?} takes {}, and the field has {room}", shortened(text), counted(len as u64, "byte"))
}

/// Appends each byte's entry in `table`, and returns all their flags.
#[inline(always)]
fn translate(table: &[u16; 256], bytes: &[u8], out: &mut Vec<u8>) -> u16 {
    let mut seen = 0;
    let start = out.len();
    out.extend_from_slice(bytes);
    for byte in &mut out[start..] {
        let entry = table[usize::from(*byte)];
        seen |= entry;
        *byte = entry as u8;
    }
    seen
}

/// `text` in an open-systems encoding, or the first character that it lacks.
pub fn encode_open(encoding: &'static Encoding, text: &str) -> Result<Vec<u8>, char> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::with_capacity(
        encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(0),
    );
    match encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true).0 {
        EncoderResult::Unmappable(character) => Err(character),
        _ => Ok(bytes),
    }
}

impl Default for CodePage {
    fn default() -> Self {
        Self::usual(Family::Ebcdic)
    }
}

impl PartialEq for CodePage {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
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
