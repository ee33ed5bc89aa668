//! Field encodings written out from IBM's rules, sharing nothing with keyroll.

/// Code page 037 and 1047 agree on these characters.
pub fn ebcdic(text: &str) -> Vec<u8> {
    let byte = |character: u8| match character {
        b'0'..=b'9' => 0xF0 + (character - b'0'),
        b'A'..=b'I' => 0xC1 + (character - b'A'),
        b'J'..=b'R' => 0xD1 + (character - b'J'),
        b'S'..=b'Z' => 0xE2 + (character - b'S'),
        b'a'..=b'i' => 0x81 + (character - b'a'),
        b'j'..=b'r' => 0x91 + (character - b'j'),
        b's'..=b'z' => 0xA2 + (character - b's'),
        b' ' => 0x40,
        b'.' => 0x4B,
        b'<' => 0x4C,
        b'>' => 0x6E,
        b'(' => 0x4D,
        b')' => 0x5D,
        b'+' => 0x4E,
        b'$' => 0x5B,
        b'*' => 0x5C,
        b'-' => 0x60,
        b'/' => 0x61,
        b',' => 0x6B,
        b'#' => 0x7B,
        b'@' => 0x7C,
        b'\'' => 0x7D,
        b'=' => 0x7E,
        b'"' => 0x7F,
        other => panic!("no EBCDIC for {other}"),
    };
    text.bytes().map(byte).collect()
}

pub fn from_ebcdic(bytes: &[u8]) -> String {
    let known = || ('0'..='9').chain('A'..='Z').chain('a'..='z').chain([' ']);
    let character = |byte: &u8| known().find(|c| ebcdic(&c.to_string()) == [*byte]).unwrap_or('?');
    bytes.iter().map(character).collect()
}

pub fn sign(value: i64) -> u8 {
    if value < 0 { 0xD } else { 0xC }
}

pub fn zoned(value: i64, digits: usize, sign: u8) -> Vec<u8> {
    let mut bytes = ebcdic(&format!("{:0digits$}", value.abs()));
    bytes[digits - 1] = sign << 4 | bytes[digits - 1] & 0x0F;
    bytes
}

pub fn packed(value: i64, len: usize, sign: u8) -> Vec<u8> {
    unhex(&format!("{:0digits$}{sign:X}", value.abs(), digits = 2 * len - 1))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

pub fn unhex(text: &str) -> Vec<u8> {
    let digits = text.replace([' ', '\n'], "");
    (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap())
        .collect()
}
