//! Fields in EBCDIC, from IBM's rules.

pub const BLANK: u8 = 0x40;
pub const WORDS: [&str; 8] =
    ["Ash", "Birch", "Cedar", "Harbor", "Meadow", "Orchard", "Riverside", "Stone"];

fn ebcdic(character: u8) -> u8 {
    let letter = |offset: u8| match offset {
        0..9 => 0x01 + offset,
        9..18 => 0x11 + offset - 9,
        _ => 0x22 + offset - 18,
    };
    match character {
        b'0'..=b'9' => 0xF0 | character,
        b'A'..=b'Z' => 0xC0 + letter(character - b'A'),
        b'a'..=b'z' => 0x80 + letter(character - b'a'),
        b',' => 0x6B,
        _ => BLANK,
    }
}

#[derive(Default)]
pub struct Record(pub Vec<u8>);

impl Record {
    pub fn text(&mut self, len: usize, words: &[&str]) {
        let end = self.0.len() + len;
        words.iter().for_each(|word| self.0.extend(word.bytes().map(ebcdic)));
        self.0.resize(end, BLANK);
    }

    pub fn zoned(&mut self, digits: usize, mut value: u64) {
        for byte in self.append(digits).iter_mut().rev() {
            *byte = 0xF0 | take_digit(&mut value);
        }
    }

    pub fn signed_zoned(&mut self, digits: usize, value: i64) {
        let mut rest = value.unsigned_abs();
        let last = sign(value) << 4 | take_digit(&mut rest);
        self.zoned(digits - 1, rest);
        self.0.push(last);
    }

    pub fn packed(&mut self, len: usize, value: i64) {
        let mut rest = value.unsigned_abs();
        let last = take_digit(&mut rest) << 4 | sign(value);
        for byte in self.append(len - 1).iter_mut().rev() {
            let low = take_digit(&mut rest);
            *byte = take_digit(&mut rest) << 4 | low;
        }
        self.0.push(last);
    }

    fn append(&mut self, len: usize) -> &mut [u8] {
        let start = self.0.len();
        self.0.resize(start + len, 0);
        &mut self.0[start..]
    }
}

/// Removes the lowest decimal digit, and returns it.
fn take_digit(value: &mut u64) -> u8 {
    let digit = *value % 10;
    *value /= 10;
    digit as u8
}

fn sign(value: i64) -> u8 {
    if value < 0 { 0xD } else { 0xC }
}
