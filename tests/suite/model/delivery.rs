//! The forms in which a made-up feed is delivered: with control records, bad records, a layout of
//! its own, or length words.

use fastrand::Rng;
use keyroll::Date;

use crate::bytes::{ebcdic, packed};

const HEADER: &str = "01 H. 05 TYP PIC X. 05 MADE PIC 9(8).";
const TRAILER: &str = "01 T. 05 TYP PIC X. 05 N PIC 999. 05 DAYS PIC S9(11) COMP-3.";
/// The fields of the feed's own layout that come before its key.
const OWN_FIELDS: &str =
    "01 S. 05 EXTRA PIC XX. 05 NOISE PIC X. 05 PAYLOAD PIC X. 05 MARK PIC X. 05 DAY PIC 9(8).\n";
const DATE_BYTES: usize = 8;

#[derive(Debug, Default)]
pub struct Delivery {
    has_controls: bool,
    has_bad_records: bool,
    has_length_words: bool,
    pub has_own_layout: bool,
}

/// A feed's file, and what is known about it.
#[derive(Default)]
pub struct Delivered {
    pub bytes: Vec<u8>,
    /// The number in the file of each good record.
    pub numbers: Vec<u64>,
    /// The numbers of the bad records, and those records as they are framed.
    pub bad_numbers: Vec<u64>,
    pub bad_bytes: Vec<u8>,
}

impl Delivery {
    pub fn new(random: &mut Rng) -> Self {
        if random.bool() {
            return Self::default();
        }
        Self {
            has_controls: random.bool(),
            has_bad_records: random.bool(),
            has_length_words: random.u8(..3) == 0,
            has_own_layout: random.bool(),
        }
    }

    /// Each copybook's name and text. `keys` declares the entity's key fields.
    pub fn copybooks(entity: &str, keys: &str) -> [(String, String); 3] {
        [
            ("header.cpy".into(), HEADER.into()),
            ("trailer.cpy".into(), TRAILER.into()),
            (format!("{entity}-sent.cpy"), format!("{OWN_FIELDS}{keys}")),
        ]
    }

    /// Its lines of the entity's table.
    pub fn settings(&self, entity: &str) -> String {
        let controls = "feed.header = { copybook = 'header.cpy', mark = { field = 'TYP', value = 'H' }, date = 'MADE' }
feed.trailer = { copybook = 'trailer.cpy', mark = { field = 'TYP', value = 'T' }, count = 'N', totals = { DAYS = 'DAY' } }";
        let lines = [
            (self.has_controls, controls.into()),
            (self.has_bad_records, "feed.check_numerics = true\nfeed.max_rejects = 999".into()),
            (self.has_length_words, "feed.recfm = 'v'".into()),
            (self.has_own_layout, format!("feed.copybook = '{entity}-sent.cpy'")),
        ];
        lines.into_iter().filter(|(wanted, _)| *wanted).map(|(_, line)| line + "\n").collect()
    }

    /// A stored record as the feed has it. Its key fields take its last `key_len` bytes.
    fn as_sent(&self, stored: &[u8], key_len: usize) -> Vec<u8> {
        if !self.has_own_layout {
            return stored.to_vec();
        }
        let (date, rest) = stored.split_at(DATE_BYTES);
        [&ebcdic("XY"), &[rest[2], rest[1], rest[0]][..], date, &stored[stored.len() - key_len..]]
            .concat()
    }

    fn framed(&self, record: &[u8], record_len: usize) -> Vec<u8> {
        if self.has_length_words {
            return [&(record.len() as u16 + 4).to_be_bytes()[..], &[0, 0], record].concat();
        }
        [record, &vec![0x40; record_len - record.len()]].concat()
    }

    /// The file that delivers `records`. `sample` is any record of their entity.
    pub fn file(
        &self,
        records: &[&[u8]],
        sample: &[u8],
        key_len: usize,
        date: Date,
        random: &mut Rng,
    ) -> Delivered {
        let undated = [&[0x40; DATE_BYTES], &sample[DATE_BYTES..]].concat();
        let bad = self.as_sent(&undated, key_len);
        let framed = |record: &[u8]| self.framed(record, bad.len());
        let bad_share =
            if self.has_bad_records { random.choice([0.0, 0.1, 0.6]).unwrap() } else { 0.0 };
        let mut file = Delivered::default();
        let mut numbers = 1 + u64::from(self.has_controls)..;
        for record in records.iter().map(Some).chain([None]) {
            while random.f64() < bad_share {
                file.bytes.extend(framed(&bad));
                file.bad_bytes.extend(framed(&bad));
                file.bad_numbers.extend(numbers.next());
            }
            if let Some(record) = record {
                file.bytes.extend(framed(&self.as_sent(record, key_len)));
                file.numbers.extend(numbers.next());
            }
        }
        if self.has_controls {
            let day = |record: &&[u8]| {
                record[..DATE_BYTES].iter().fold(0, |day, digit| 10 * day + i64::from(digit & 0x0F))
            };
            let header = ebcdic(&format!("H{}", date.to_string().replace('-', "")));
            let count = ebcdic(&format!("T{:03}", records.len() + file.bad_numbers.len()));
            let trailer = [count, packed(records.iter().map(day).sum(), 6, 0xC)].concat();
            file.bytes = [framed(&header), file.bytes, framed(&trailer)].concat();
        }
        file
    }
}
