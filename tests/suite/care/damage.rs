//! A damaged store is named, and never gives a wrong result.

use insta::assert_snapshot;
use keyroll::{Date, Export, Repository, Roll, Settings};

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

const DATA: &str = "data/partitions/item.history.000001.dat";
const RECORD_LEN: usize = 2000;

fn records(keys: impl IntoIterator<Item = usize>) -> Vec<u8> {
    keys.into_iter().flat_map(|key| ebcdic(&format!("{key:03}{:1997}", "same"))).collect()
}

/// Eight blocks of two records, with the even keys from 0 to 30.
fn store() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("I.cpy", "01 I. 05 K PIC X(3). 05 REST PIC X(1997).");
    sandbox
        .write("keyroll.toml", "[entity.item]\ncopybook = 'I.cpy'\nkind = 'current'\nkey = ['K']");
    sandbox.write("old", records((0..32).step_by(2))).ok("init");
    sandbox.ok("load item old --tier history --date 2025-12-30");
    sandbox
}

fn flipped(bytes: &[u8], at: usize, bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 1 << bit;
    bytes
}

#[test]
fn no_flipped_bit_survives_an_export() {
    let sandbox = store();
    let repository = Repository::open(sandbox.path(""), Settings::default()).unwrap();
    for (name, bytes) in
        sandbox.files("data").into_iter().filter(|(name, _)| !name.starts_with("data/log"))
    {
        for at in (0..bytes.len()).step_by(if name == DATA { 199 } else { 1 }) {
            sandbox.write(&name, flipped(&bytes, at, at % 8));
            let error = repository.export(&Export::new("item"), std::io::sink()).expect_err(&name);
            assert_eq!(error.exit_code(), 8, "{name} at {at}: {error}");
            assert!(
                error.to_string().starts_with(&name) || name == "data/CURRENT",
                "{name} at {at}: {error}"
            );
        }
        sandbox.write(&name, bytes);
    }
}

/// A search reads little, so it may not meet the damage. It must never be misled by it.
#[test]
fn a_search_fails_or_is_right() {
    let sandbox = store();
    let repository = Repository::open(sandbox.path(""), Settings::default()).unwrap();
    let mut roll = Roll::new(Date::constant(2025, 12, 31)).feed("item", sandbox.path("feed"));
    roll.dry_run = true;
    let (mut noticed, mut unnoticed) = (0, 0);
    for (name, bytes) in sandbox.files("data/partitions") {
        let key_bytes = |at: &usize| name != DATA || at % RECORD_LEN < 4;
        for (at, bit) in
            (0..bytes.len()).filter(key_bytes).flat_map(|at| [0, 1, 7].map(|bit| (at, bit)))
        {
            sandbox.write(&name, flipped(&bytes, at, bit));
            for key in 0..32 {
                sandbox.write("feed", records([key]));
                match repository.roll(&roll).map(|rolled| rolled.report.entities["item"].clone()) {
                    Ok(counts) => {
                        assert_eq!(
                            (counts.new, counts.unchanged),
                            (key as u64 % 2, 1 - key as u64 % 2),
                            "{name} at {at}, key {key}"
                        );
                        unnoticed += 1;
                    }
                    Err(error) => {
                        assert!(error.to_string().starts_with(&name), "{error}");
                        noticed += 1;
                    }
                }
            }
        }
        sandbox.write(&name, bytes);
    }
    assert!(0 < noticed && noticed < unnoticed, "a search should read some blocks, and not most");
}

#[test]
fn damage_is_not_carried_into_a_new_partition() {
    let sandbox = store();
    let bytes = sandbox.read(DATA);
    sandbox.write("feed", records([1])).write(DATA, flipped(&bytes, 9 * RECORD_LEN, 0));
    sandbox.ok("roll --date 2025-12-31 --feed item=feed");
    let year_end = || sandbox.fails(8, "roll --date 2026-01-02");
    let mut messages = year_end();
    sandbox.write(DATA, &bytes[..RECORD_LEN]);
    messages += &year_end();
    std::fs::remove_file(sandbox.path(DATA)).unwrap();
    assert_snapshot!(messages + &year_end());
}

#[test]
fn verify_names_any_file_that_is_flipped_cut_or_missing() {
    let sandbox = super::books(super::PLAIN, "");
    [(2, "01a"), (3, "02b"), (9, "01c")]
        .into_iter()
        .for_each(|(day, records)| super::roll(&sandbox, day, records));
    let mut files = sandbox.files("data");
    files.retain(|_, bytes| !bytes.is_empty());
    assert_eq!(
        files.len(),
        17,
        "the pointer, four manifests, four entries of the journal, and four partitions with their sums"
    );
    for (name, bytes) in &files {
        let flips = [0, bytes.len() / 2, bytes.len() - 1].map(|at| Some(flipped(bytes, at, 0)));
        for damaged in flips.into_iter().chain([Some(bytes[1..].to_vec()), Some(Vec::new()), None])
        {
            match damaged {
                Some(damaged) => _ = sandbox.write(name, damaged),
                None => std::fs::remove_file(sandbox.path(name)).unwrap(),
            }
            let message = sandbox.fails(8, "verify");
            assert!(message.starts_with(&format!("error: {name}")), "{name}: {message}");
        }
        sandbox.write(name, bytes);
    }
    assert!(sandbox.ok("verify").text().ends_with("4 manifests, 4 partitions, 6 records.\n"));
    files
        .keys()
        .filter(|name| name.ends_with(".dat"))
        .for_each(|name| _ = sandbox.write(name, "x"));
    assert_eq!(sandbox.fails(8, "verify").matches("error: ").count(), 4);
}
