//! Policies, their transactions, and states, in the layouts of `copybooks/`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

use crate::record::Record;

const STATES: u8 = 50;
const REGIONS: [&str; 7] = ["Central", "East", "Islands", "Midwest", "North", "South", "West"];
const PRODUCTS: [&str; 4] = ["AUTO", "BOAT", "HOME", "LIFE"];

fn state_code(state: u8) -> String {
    [b'A' + state / 10, b'K' + state % 10].map(char::from).iter().collect()
}

/// Dates of 2025, in order.
fn dates(random: &mut Rng, count: usize) -> Vec<u64> {
    let date = |_| 20_250_000 + 100 * random.u64(1..=12) + random.u64(1..=28);
    let mut dates: Vec<_> = (0..count).map(date).collect();
    dates.sort_unstable();
    dates
}

pub fn write(folder: &str, policies: u64, most_transactions: usize) -> io::Result<()> {
    let create = |name: &str| File::create(Path::new(folder).join(name)).map(BufWriter::new);
    let mut files = [create("state.dat")?, create("policy.dat")?, create("transaction.dat")?];
    let [states, versions, transactions] = &mut files;
    let (mut random, mut record) = (Rng::with_seed(2), Record::default());
    for state in 0..STATES {
        record.text(2, &[&state_code(state)]);
        record.text(8, &[REGIONS[usize::from(state) % REGIONS.len()]]);
        states.write_all(&std::mem::take(&mut record.0))?;
    }
    for number in (0..policies).map(|policy| format!("P{policy:07}")) {
        let (changes, count) = (random.usize(..=2), random.usize(1..=most_transactions));
        let mut effective = dates(&mut random, changes);
        effective.dedup();
        for date in std::iter::once(20_240_101).chain(effective) {
            record.0.clear();
            record.text(8, &[&number]);
            record.zoned(8, date);
            record.text(25, &["AHarbor Bakery"]);
            record.text(2, &[&state_code(random.u8(..STATES))]);
            record.text(4, &[PRODUCTS[random.usize(..PRODUCTS.len())]]);
            record.zoned(6, 220_000);
            record.text(27, &[]);
            versions.write_all(&record.0)?;
        }
        for date in dates(&mut random, count) {
            record.0.clear();
            record.text(8, &[&number]);
            record.zoned(8, date);
            record.text(3, &[if random.u8(..10) < 8 { "PRM" } else { "CLM" }]);
            record.packed(6, random.i64(-10_000..300_000));
            record.0.extend(random.u32(..1_000_000_000).to_be_bytes());
            record.text(11, &[]);
            transactions.write_all(&record.0)?;
        }
    }
    files.iter_mut().try_for_each(Write::flush)
}
