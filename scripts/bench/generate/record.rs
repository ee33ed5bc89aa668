//! Fields in EBCDIC, from IBM's rules.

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
        _ => 0x40,
    }
}

#[derive(Default)]
pub struct Record(pub Vec<u8>);

impl Record {
    pub fn text(&mut self, len: usize, words: &[&str]) {
        let end = self.0.len() + len;
        words.iter().for_each(|word| self.0.extend(word.bytes().map(ebcdic)));
        self.0.resize(end, 0x40);
    }

    pub fn zoned(&mut self, digits: u32, value: u64) {
        self.0.extend((0..digits).rev().map(|place| 0xF0 | (value / 10_u64.pow(place) % 10) as u8));
    }

    pub fn packed(&mut self, len: u32, value: i64) {
        let digit = |place| (value.unsigned_abs() / 10_u64.pow(place) % 10) as u8;
        self.0.extend((1..len).rev().map(|pair| digit(2 * pair) << 4 | digit(2 * pair - 1)));
        self.0.push(digit(0) << 4 | if value < 0 { 0xD } else { 0xC });
    }
}
