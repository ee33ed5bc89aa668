//! Events in the shapes of `shapes.py`: `history.dat`, `feed.dat`, and the two merged as `expected.dat`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;

use crate::record::Record;

pub fn write(folder: &str, key: &str, record_len: usize, bytes: u64) -> io::Result<()> {
    let create = |name: &str| File::create(Path::new(folder).join(name)).map(BufWriter::new);
    let mut files = [create("history.dat")?, create("feed.dat")?, create("expected.dat")?];
    let (mut random, mut record, count) =
        (Rng::with_seed(3), Record::default(), bytes / record_len as u64);
    let hot = if key == "hot" { count / 2..count / 2 + count / 10 } else { 0..0 };
    for index in 0..count {
        let is_hot = hot.contains(&index);
        let number = if is_hot { hot.start } else { index };
        record.0.clear();
        match key {
            "packed" => record.packed(6, number as i64 - 1000),
            "composite" => {
                record.zoned(5, number / 10_000);
                record.zoned(2, number / 100 % 100);
                record.0.extend((number as i32 % 100 - 50).to_be_bytes());
            }
            _ => record.zoned(12, number),
        }
        record.0.extend(random.u64(..).to_be_bytes());
        record.0.resize(record_len, 0x40);
        // Of events with one key, the stored ones come first.
        let is_fed = if is_hot { index >= hot.end - count / 50 } else { random.u8(..5) == 0 };
        files[usize::from(is_fed)].write_all(&record.0)?;
        files[2].write_all(&record.0)?;
    }
    files.iter_mut().try_for_each(Write::flush)
}
