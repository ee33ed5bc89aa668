//! The double-byte characters of the EBCDIC pages for Japanese, Korean and Chinese.

use std::collections::HashMap;
use std::io::read_to_string;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use flate2::read::GzDecoder;

pub const SHIFT_OUT: u8 = 0x0E;
pub const SHIFT_IN: u8 = 0x0F;
const BYTES: RangeInclusive<u8> = 0x40..=0xFE;

/// One set of double-byte characters. A few pairs stand for two characters of Unicode.
pub struct DoubleBytes {
    pub pages: &'static [u16],
    /// The table as `scripts/codepages.py` writes it from ICU.
    compressed: &'static [u8],
    table: OnceLock<Table>,
}

struct Table {
    /// The text of each pair of `BYTES`, which is empty if there is none.
    texts: Vec<Box<str>>,
    pairs: HashMap<Box<str>, [u8; 2]>,
}

pub static SETS: [DoubleBytes; 7] = [
    DoubleBytes::new(&[930, 939], include_bytes!("930.txt.gz")),
    DoubleBytes::new(&[933], include_bytes!("933.txt.gz")),
    DoubleBytes::new(&[935], include_bytes!("935.txt.gz")),
    DoubleBytes::new(&[937], include_bytes!("937.txt.gz")),
    DoubleBytes::new(&[1364], include_bytes!("1364.txt.gz")),
    DoubleBytes::new(&[1388], include_bytes!("1388.txt.gz")),
    DoubleBytes::new(&[1390, 1399], include_bytes!("1390.txt.gz")),
];

impl DoubleBytes {
    const fn new(pages: &'static [u16], compressed: &'static [u8]) -> Self {
        Self { pages, compressed, table: OnceLock::new() }
    }

    pub fn of(page: u16) -> Option<&'static Self> {
        SETS.iter().find(|set| set.pages.contains(&page))
    }

    fn table(&self) -> &Table {
        self.table.get_or_init(|| {
            let text = read_to_string(GzDecoder::new(self.compressed)).expect("it is built in");
            let pairs = BYTES.flat_map(|lead| BYTES.map(move |trail| [lead, trail]));
            let written = text
                .lines()
                .zip(pairs)
                .filter(|(line, _)| !line.is_empty() && !line.starts_with('<'));
            Table {
                texts: text.lines().map(|line| line.trim_start_matches('<').into()).collect(),
                pairs: written.map(|(line, pair)| (line.into(), pair)).collect(),
            }
        })
    }

    pub fn text(&self, pair: [u8; 2]) -> Option<&str> {
        let [lead, trail] =
            pair.map(|byte| BYTES.contains(&byte).then(|| usize::from(byte - BYTES.start())));
        Some(&*self.table().texts[lead? * BYTES.len() + trail?]).filter(|text| !text.is_empty())
    }

    /// The pair for the start of `text`, and the text after that.
    pub fn take_pair<'t>(&self, text: &'t str) -> Option<([u8; 2], &'t str)> {
        let mut ends = text.char_indices().map(|(at, character)| at + character.len_utf8());
        let (one, two) = (ends.next(), ends.next());
        two.into_iter()
            .chain(one)
            .find_map(|end| Some((*self.table().pairs.get(&text[..end])?, &text[end..])))
    }

    /// Text of single and double bytes. It may end before it shifts back, if it was cut to length.
    pub fn decode_mixed(
        &self,
        bytes: &[u8],
        single: impl Fn(u8) -> Option<char>,
    ) -> Option<String> {
        let mut text = String::new();
        let mut shifted = false;
        let mut bytes = bytes.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                SHIFT_OUT | SHIFT_IN => shifted = byte == SHIFT_OUT,
                _ if shifted => text.push_str(self.text([byte, bytes.next()?])?),
                _ => text.push(single(byte)?),
            }
        }
        Some(text)
    }

    /// The bytes, or the first character that has none.
    pub fn encode_mixed(
        &self,
        mut text: &str,
        single: impl Fn(char) -> Option<u8>,
    ) -> Result<Vec<u8>, char> {
        let mut bytes = Vec::new();
        let mut shifted = false;
        while let Some(character) = text.chars().next() {
            let byte = single(character);
            if shifted != byte.is_none() {
                shifted = !shifted;
                bytes.push(if shifted { SHIFT_OUT } else { SHIFT_IN });
            }
            if let Some(byte) = byte {
                bytes.push(byte);
                text = &text[character.len_utf8()..];
            } else {
                let pair;
                (pair, text) = self.take_pair(text).ok_or(character)?;
                bytes.extend(pair);
            }
        }
        bytes.extend(shifted.then_some(SHIFT_IN));
        Ok(bytes)
    }
}
