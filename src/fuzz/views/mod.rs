//! Runs generated views over generated records, compiled and interpreted, and compares the two.

mod night;
mod records;
mod source;

use std::fs;
use std::path::Path;

use fastrand::Rng;
use jiff::civil::date;

use crate::error::Error;
use crate::merge::Tier;
use crate::repository::{Load, Repository, Run};
use crate::settings::Settings;
use crate::view::Compilation;
use records::{DATE_BYTES, Records};

const RECORDS: usize = 24;
const KEYS: usize = 4;
/// A run ends at its first bad record. It is tried again without that one, up to so many times.
const RETRIES: usize = 8;

/// The files and the counts of a run, or its error.
fn run(
    folder: &Path,
    is_night: bool,
    compilation: Compilation,
) -> Result<(Vec<Vec<u8>>, String), Error> {
    let settings = Settings { threads: 1, compilation, ..Settings::default() };
    let out = folder.join(format!("{compilation:?}"));
    let feeds = is_night.then(|| ("facts".into(), folder.join("facts"))).into_iter().collect();
    let request = Run { date: Some(date(2026, 3, 4)), feeds, ..Run::new(&out) };
    let report = Repository::open(folder, settings)?.run(&request)?.report;
    let mut paths: Vec<_> = fs::read_dir(&out).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    let files = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    Ok((files, format!("{:?}", (report.views, report.entities, report.pipes))))
}

/// Stores a few versions of some keys of the master, and one of some keys of the balance.
fn load_entities(repository: &Repository, folder: &Path, records: &Records, random: &mut Rng) {
    for (entity, most) in [("master", 4), ("balance", 1)] {
        let mut stored = Vec::new();
        for key in 0..KEYS {
            let count = random.usize(..=most);
            let mut versions: Vec<_> = (0..count).map(|_| records.record(random, key)).collect();
            versions.sort_by_key(|record| record[DATE_BYTES].to_vec());
            versions.dedup_by_key(|record| record[DATE_BYTES].to_vec());
            stored.extend(versions.concat());
        }
        fs::write(folder.join(entity), &stored).unwrap();
        if !stored.is_empty() {
            repository.load(&Load::new(entity, folder.join(entity), Tier::History)).unwrap();
        }
    }
}

/// The first eight bytes are the seed of the layout, the views and the records. The others are put
/// into the records, so many bytes apart. Returns how many records the views got through.
pub fn views(input: &[u8]) -> usize {
    let Some((seed, noise)) = input.split_first_chunk() else { return 0 };
    let random = &mut Rng::with_seed(u64::from_le_bytes(*seed));
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let records = Records::new(random);
    let is_night = random.u8(..3) == 0;
    let (view, facts) = if is_night {
        (night::views(random), night::entities(random))
    } else {
        let facts = "entity.unused = { copybook = 'c', kind = 'event', key = ['K'] }
            file.facts = { path = 'facts', copybook = 'c', max_rejects = 99 }";
        (source::view(random), facts.into())
    };
    let definition = format!(
        "repository = {{ codepage = '{}', views = ['v'] }}
        {facts}
        file.by-number = {{ path = 'rows', copybook = 'c', key = ['K'], effective = 'D0' }}
        file.by-text = {{ path = 'rows', copybook = 'c', key = ['J'] }}",
        records.codepage
    );
    write("keyroll.toml", definition.as_bytes());
    write("c", records.copybook.as_bytes());
    write("v", view.as_bytes());
    write("rows", &(0..KEYS - 1).flat_map(|key| records.record(random, key)).collect::<Vec<_>>());
    let mut facts: Vec<_> =
        (0..RECORDS).map(|at| records.record(random, at * KEYS / RECORDS)).collect();
    for (at, &[place, byte]) in noise.as_chunks().0.iter().enumerate() {
        let record = &mut facts[at % RECORDS];
        let place = usize::from(place) % record.len();
        record[place] = byte;
    }
    let repository = Repository::open(folder.path(), Settings::default())
        .and_then(|repository| repository.init().map(|_| repository))
        .unwrap_or_else(|error| panic!("{error}\n{view}"));
    if is_night {
        load_entities(&repository, folder.path(), &records, random);
    }
    for _ in 0..RETRIES {
        write("facts", &facts.concat());
        let [interpreted, compiled] =
            [Compilation::Never, Compilation::Always].map(|way| run(folder.path(), is_night, way));
        let [expected, found] = [&interpreted, &compiled].map(|result| format!("{result:02X?}"));
        assert_eq!(found, expected, "seed {seed:?}\n{definition}\n{}\n{view}", records.copybook);
        match interpreted {
            Ok(_) => return facts.len(),
            Err(Error::Data(error)) => match error.record.filter(|_| error.file.ends_with("facts"))
            {
                Some(record) => facts.remove(record as usize - 1),
                None => break,
            },
            Err(error) => panic!("{error}\n{view}"),
        };
    }
    0
}

#[test]
fn compiled_views_give_what_interpreted_ones_do_on_good_and_bad_data() {
    let seeds = std::env::var("KEYROLL_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let input = |seed: u64| {
        let mut noise = vec![0; 2 * (seed % 6) as usize];
        Rng::with_seed(seed).fill(&mut noise);
        [&seed.to_le_bytes(), &noise[..]].concat()
    };
    let records: usize = (0..seeds).map(|seed| views(&input(seed))).sum();
    println!("{records} records");
    assert!(records as u64 > 8 * seeds, "most views failed on most records: {records}");
}
