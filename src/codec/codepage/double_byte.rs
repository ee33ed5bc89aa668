//! The double-byte characters of code pages 930 and 939.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::tables::UNMAPPED;

pub const SHIFT_OUT: u8 = 0x0E;
pub const SHIFT_IN: u8 = 0x0F;
const BYTES: RangeInclusive<u8> = 0x40..=0xFE;

/// A big-endian character for each pair of `BYTES`. `scripts/codepages.py` writes it from ICU.
static TABLE: &[u8] = include_bytes!("double_byte.bin");

pub fn character(pair: [u8; 2]) -> Option<char> {
    let [lead, trail] =
        pair.map(|byte| BYTES.contains(&byte).then(|| usize::from(byte - BYTES.start())));
    let code = u16::from_be_bytes(TABLE.as_chunks().0[lead? * BYTES.len() + trail?]);
    char::from_u32(code.into()).filter(|_| code != UNMAPPED)
}

pub fn pair(wanted: char) -> Option<[u8; 2]> {
    static PAIRS: LazyLock<HashMap<char, [u8; 2]>> = LazyLock::new(|| {
        let pairs = BYTES.flat_map(|lead| BYTES.map(move |trail| [lead, trail]));
        pairs.filter_map(|pair| Some((character(pair)?, pair))).collect()
    });
    PAIRS.get(&wanted).copied()
}

/// Text of single and double bytes. It may end before it shifts back, if it was cut to length.
pub fn decode_mixed(bytes: &[u8], single: impl Fn(u8) -> Option<char>) -> Option<String> {
    let mut text = String::new();
    let mut shifted = false;
    let mut bytes = bytes.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            SHIFT_OUT | SHIFT_IN => shifted = byte == SHIFT_OUT,
            _ if shifted => text.push(character([byte, bytes.next()?])?),
            _ => text.push(single(byte)?),
        }
    }
    Some(text)
}

/// The bytes, or the first character that has none.
pub fn encode_mixed(text: &str, single: impl Fn(char) -> Option<u8>) -> Result<Vec<u8>, char> {
    let mut bytes = Vec::new();
    let mut shifted = false;
    for character in text.chars() {
        let byte = single(character);
        if shifted != byte.is_none() {
            shifted = !shifted;
            bytes.push(if shifted { SHIFT_OUT } else { SHIFT_IN });
        }
        match byte {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(pair(character).ok_or(character)?),
        }
    }
    bytes.extend(shifted.then_some(SHIFT_IN));
    Ok(bytes)
}
