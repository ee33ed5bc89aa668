//! Stores that other releases wrote.

use crate::sandbox::Sandbox;

/// `fixtures/store-1` must never be written anew: users have stores like it.
#[test]
fn a_store_of_format_1_opens_rolls_migrates_and_rolls_back() {
    let sandbox = Sandbox::with_fixture("store-1");
    let exports = || {
        ["account", "posting"].map(|name| sandbox.ok(&format!("export {name}")).text().to_owned())
    };
    let stored = ["120251230UKA220251230USA220260102UKA320260102USD", "1010102020303040"];
    assert_eq!(exports(), stored);
    sandbox.ok("verify");
    assert!(sandbox.ok("log").text().contains("roll of 2026-01-02"));
    assert!(
        sandbox
            .ok("roll --date 2026-01-02 --feed account=a2 --feed posting=p2")
            .stderr
            .contains("nothing was done")
    );
    assert!(
        sandbox.fails(12, "roll --date 2026-01-05 --feed posting=p2").contains("already applied")
    );

    sandbox.write("a", "100000000UKA300000000USA").ok("roll --date 2027-01-04 --feed account=a");
    assert_eq!(exports()[0], format!("{}320270104USA", stored[0]));
    sandbox.edit("POSTING.cpy", "999", "9(4)").ok("migrate");
    assert_eq!(exports()[1], "10010100202003030040");
    sandbox.edit("POSTING.cpy", "9(4)", "999").ok("rollback --before 2026-01-02");
    assert_eq!(exports(), ["120251230UKA220251230USA", "10102030"]);
}

#[test]
fn a_roll_of_format_1_is_replayed_from_its_arguments() {
    let sandbox = Sandbox::with_fixture("store-1");
    let late = "roll --date 2026-01-01 --late --feed posting=late";
    let feed = sandbox.write("late", "3001").read("p2");
    assert!(sandbox.write("p2", "2031").fails(12, late).contains("has other records than it had"));
    sandbox.write("p2", feed).ok(late);
    assert_eq!(sandbox.ok("export posting").text(), "10101020203030013040");
    sandbox.ok("verify");
}

/// `fixtures/store-2` must never be written anew either. It has a replay, copies of its feeds,
/// keyroll's own fields, and a confirmation.
#[test]
fn a_store_of_format_2_opens_replays_and_rolls_back() {
    let sandbox = Sandbox::with_fixture("store-2");
    let export = |what: &str| sandbox.ok(&format!("export {what}")).text().to_owned();
    sandbox.ok("verify");
    assert_eq!(export("account"), "1A20260302 1B20260304 2A20260302 2A20260304Y");
    assert_eq!(export("posting"), "101010202030");
    assert_eq!(export("rate"), "1A20260101");
    let stale = sandbox.write("p", "2030").fails(12, "roll --date 2026-03-05 --feed posting=p");
    assert!(stale.contains("already applied on 2026-03-04"));

    sandbox.write("r", "1B20260105").ok("roll --date 2026-03-02 --late --feed rate=r");
    assert_eq!(export("rate"), "1A202601011B202601051A20260109");
    assert_eq!(export("account --as-of 2026-03-04"), "1B");
    sandbox.ok("rollback --before 2026-03-03");
    assert_eq!(export("posting"), "1010");
}

#[test]
fn an_older_store_gets_a_journal_and_can_be_erased_from() {
    let sandbox = Sandbox::with_fixture("store-2");
    let before = sandbox.ok("log --all").text().to_owned();
    assert_eq!(sandbox.ok("changes rate --since 2025-12-31").text().lines().count(), 1);
    sandbox.ok("erase 2");
    assert!(sandbox.ok("log --all").text().ends_with(&before));
    sandbox.write("r", "1B20260105").ok("roll --date 2026-03-02 --late --feed rate=r");
    assert_eq!(sandbox.ok("export account").text(), "1A20260302 1B20260304 ");
    assert_eq!(sandbox.ok("export posting").text(), "10101020");
    sandbox.ok("verify");
}

/// `fixtures/store-3` must never be written anew either. It has a journal, an erased key of text and a
/// number, rewritten restore points, a sifted copy, and an amendment.
#[test]
fn a_store_of_format_3_opens_replays_and_keeps_its_erased_key_out() {
    let sandbox = Sandbox::with_fixture("store-3");
    sandbox.ok("verify");
    assert_eq!(sandbox.ok("export posting").text(), "AA110AA125CC330");
    assert_eq!(sandbox.ok("log --all --json").json().as_array().unwrap().len(), 5);
    let late = sandbox
        .write("p", "BB299BB399")
        .ok("roll --date 2026-03-02 --late --feed posting=p --report -");
    assert_eq!(late.json()["entities"]["posting"]["erased"], 1);
    assert_eq!(sandbox.ok("export posting").text(), "AA110AA125BB399CC330");
    sandbox.ok("rollback --before 2026-03-03");
    assert_eq!(sandbox.ok("export posting").text(), "AA110BB399");
}

#[test]
fn a_newer_format_is_refused_by_every_command() {
    let sandbox = Sandbox::with_fixture("store-1");
    let pointer = sandbox.text("data/CURRENT");
    let (path, _) = pointer.split_once(' ').unwrap();
    let body = "  \"format\": 4\n}\n";
    let checksum = crc_fast::crc64_nvme(body.as_bytes());
    sandbox.write(path, format!("{{\n  \"checksum\": \"{checksum:016x}\",\n{body}"));
    sandbox.write("data/CURRENT", format!("{path} {checksum:016x}\n"));
    for line in [
        "init",
        "check",
        "status",
        "log",
        "verify",
        "export account",
        "roll --date 2026-02-02",
        "rollback",
        "migrate",
    ] {
        assert!(sandbox.fails(12, line).contains("the store has format 4"), "{line}");
    }
}
