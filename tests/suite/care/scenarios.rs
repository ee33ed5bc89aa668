//! `test`, and the project's own fixtures in its rendering.

use insta::assert_snapshot;

use super::books;
use crate::bytes::packed;
use crate::sandbox::Sandbox;

#[test]
fn the_demo_passes_its_scenarios_and_a_change_shows_field_by_field() {
    let sandbox = Sandbox::new();
    sandbox.ok("demo .");
    let store = sandbox.files("data");
    assert_eq!(sandbox.ok("test --threads 3").text(), "late-and-bad-feeds: ok\nyear-end: ok\n");
    sandbox.edit("views/post.view", "{bal.PAID} + {AMOUNT}", "{bal.PAID} + {AMOUNT} * 2");
    sandbox.edit("tests/year-end/2025-12-31/policy.csv", ",CA,", ",TX,");
    let before = sandbox.files("tests");
    assert_snapshot!(sandbox.run("test year-end").exits(4).transcript());
    assert!(sandbox.files("tests") == before);
    sandbox.ok("test --update");
    sandbox.ok("test");
    assert!(sandbox.files("data") == store);
}

#[test]
fn a_snapshot_tells_every_byte_and_may_be_saved_by_any_editor() {
    let sandbox = books(
        "01 A. 05 K PIC S9 COMP-3. 05 V PIC XX. 05 FILLER PIC X. 05 N PIC 9.",
        "feed.max_rejects = 1",
    );
    let records = [
        (packed(1, 1, 0xC), "a  1"),
        (packed(2, 1, 0xF), "a\0*x"),
        (vec![0xAA], "bad "),
        (packed(3, 1, 0xC), "\"\t  "),
    ];
    let feed = records.map(|(key, rest)| [key, rest.into()].concat()).concat();
    sandbox.write("tests/s/2026-03-02/a.dat", feed).write("tests/s/snapshots/2026-01-01.txt", "");
    assert!(sandbox.run("test").exits(4).text().contains("there is no such step"));
    sandbox.ok("test --update");
    let (path, text) = sandbox.files("tests/s/snapshots").pop_first().unwrap();
    let text = String::from_utf8(text).unwrap();
    assert_snapshot!(text);
    sandbox.write(&path, format!("\u{FEFF}{}", text.replace('\n', "\r\n"))).ok("test");
    assert!(sandbox.fails(12, "test t").contains("no scenario `t`"));
    assert!(
        sandbox.write("tests/s/2026-03-02/b.csv", "").fails(12, "test").contains("no entity `b`")
    );
}

#[test]
fn the_ledger_rolls_through_a_year_end() {
    let sandbox = Sandbox::with_fixture("ledger");
    sandbox.ok("test --update");
    let snapshots = sandbox.files("tests/year-end/snapshots").into_values();
    assert_snapshot!(
        snapshots.map(|text| String::from_utf8(text).unwrap()).collect::<Vec<_>>().join("\n")
    );
}
