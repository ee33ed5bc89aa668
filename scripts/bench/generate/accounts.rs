//! Four tiers and a feed, in the layout of `ACCOUNT.cpy`.
//!
//! It prints, as JSON, what a roll of the feed must count, and writes `expected.dat`: every
//! snapshot version after that roll, in order. With a history factor, history gains that many
//! times its keys, and all other files stay the same.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

use crate::record::{Record, WORDS};

/// Each tier's name, the date of its versions, and its share of the keys in percent.
const TIERS: [(&str, u64, u32); 4] = [
    ("history", 20_241_231, 100),
    ("annual", 20_251_128, 40),
    ("monthly", 20_251_226, 15),
    ("weekly", 20_251_231, 5),
];
const ROLL_DATE: u64 = 20_260_102;
const UNCHANGED_PERCENT: u32 = 50;
/// Even accounts alternate between the first pair from version to version, and odd ones between the
/// second, so no two neighbours in `expected.dat` have the same state.
const STATES: [[&str; 2]; 2] = [["CA", "NY"], ["TX", "WA"]];

impl Record {
    /// Version `version` of account `number`, dated `date`.
    fn build(&mut self, number: u64, version: i16, date: u64) -> &[u8] {
        let mut random = Rng::with_seed(number);
        let [first, last, street, city, product] =
            [(); 5].map(|()| WORDS[random.usize(..WORDS.len())]);
        self.0.clear();
        self.text(2, &["AC"]);
        self.zoned(10, number);
        self.zoned(8, date);
        self.text(30, &[first, " ", last]);
        self.text(36, &[street, " Street", if random.u8(..4) == 0 { ", Unit 4" } else { "" }]);
        self.text(20, &[city, "ville"]);
        self.text(2, &[STATES[number as usize / 100 % 2][version as usize % 2]]);
        self.text(1, &["A"]);
        self.text(8, &[product]);
        self.text(24, &[if random.bool() { "Statement by post" } else { "" }]);
        self.zoned(5, random.u64(..100_000));
        self.zoned(8, 20_000_101 + 10_000 * random.u64(..24));
        self.zoned(4, random.u64(..2000));
        self.0.push(0xC5);
        for (len, limit) in
            [(7, 1_000_000_000), (6, 10_000_000), (5, 1_000_000), (5, 100_000), (4, 100_000)]
        {
            self.packed(len, random.i64(-limit / 10..limit));
        }
        self.0.extend(version.to_be_bytes());
        self.0.extend(random.u32(..1_000_000).to_be_bytes());
        self.0.extend(random.i64(0..1_000_000_000_000).to_be_bytes());
        &self.0
    }
}

pub fn write(folder: &str, keys: u64, feed_records: u64, factor: u64) -> io::Result<()> {
    let create =
        |name| File::create(Path::new(folder).join(format!("{name}.dat"))).map(BufWriter::new);
    let mut tiers = TIERS.iter().map(|(name, ..)| create(*name)).collect::<Result<Vec<_>, _>>()?;
    let (mut feed, mut expected) = (create("feed")?, create("expected")?);
    let (mut random, mut record) = (Rng::with_seed(1), Record::default());
    let (mut changed, mut unchanged) = (0, 0);
    for number in (0..keys).map(|key| 100 * key) {
        let mut version = 0;
        for (file, (_, date, percent)) in tiers.iter_mut().zip(TIERS) {
            if random.u32(..100) < percent {
                version += 1;
                file.write_all(record.build(number, version, date))?;
                expected.write_all(&record.0)?;
            }
        }
        if random.u64(..keys) < feed_records {
            let changes = random.u32(..100) >= UNCHANGED_PERCENT;
            feed.write_all(record.build(number, version + i16::from(changes), ROLL_DATE))?;
            *if changes { &mut changed } else { &mut unchanged } += 1;
            expected.write_all(if changes { &record.0 } else { &[] })?;
        }
        for dormant in number + 1..number + factor {
            tiers[0].write_all(record.build(dormant, 1, TIERS[0].1))?;
        }
    }
    tiers.iter_mut().chain([&mut feed, &mut expected]).try_for_each(Write::flush)?;
    println!(r#"{{"changed": {changed}, "unchanged": {unchanged}}}"#);
    Ok(())
}
