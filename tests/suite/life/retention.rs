use insta::assert_snapshot;

use super::{exported, insurer, roll, spaced};
use crate::sandbox::Sandbox;

/// A roll of 2027-01-04 has its cut-off on 2020-01-04.
fn aged() -> Sandbox {
    let retain = "retain = '7 years'\nhold = 'holds.txt'";
    let sandbox = insurer("", retain, &format!("{retain}\nretain_by = 'PAID'"));
    let policies = "P120100101Aa P120200104Ab P120210101Ac P220100101Aa P220200105Ab P320100101Aa P320200103Da P420100101Aa P420110101Db";
    let payments = "P12020010310 P12020010411 P2________12 P22019023013 P20001010114 P42001010115";
    roll(&sandbox, "2026-12-30", policies, payments);
    sandbox.write("holds.txt", "\u{FEFF}ID\r\n P4 \r\n\r\n");
    sandbox
}

#[test]
fn a_year_end_lets_go_what_ended_before_the_cut_off_unless_it_is_held_or_undated() {
    let sandbox = aged();
    let before = exported(&sandbox, "policy --as-of 2020-01-04");
    let dry = sandbox.ok("roll --date 2027-01-04 --dry-run --report -").json();
    assert_eq!(dry["entities"]["policy"]["expired"], 3);
    assert!(!sandbox.path("out").exists());

    assert_snapshot!(sandbox.ok("roll --date 2027-01-04").transcript());
    assert_eq!(
        spaced(&sandbox.read("out/2027-01-04/policy.expired.dat")),
        "P120100101Aa P320100101Aa P320200103Da"
    );
    assert_eq!(spaced(&sandbox.read("out/2027-01-04/payment.expired.dat")), "P12020010310");
    assert_eq!(exported(&sandbox, "policy --as-of 2020-01-04"), before);
    assert_eq!(
        exported(&sandbox, "payment"),
        "P12020010411 P2________12 P22019023013 P20001010114 P42001010115"
    );
    assert!(sandbox.ok("log").text().contains("policy: 3 records expired"));
    sandbox.ok("decode out/2027-01-04/policy.expired.dat --copybook out/2027-01-04/policy.expired.cpy --codepage ascii");

    // With nothing to move, a released hold still takes effect.
    sandbox.write("holds.txt", "").ok("roll --date 2027-01-04 --supplement --into history");
    assert_eq!(exported(&sandbox, "policy"), "P120200104Ab P120210101Ac P220100101Aa P220200105Ab");
    sandbox.ok("rollback");
    assert!(
        exported(&sandbox, "policy").starts_with("P120100101Aa") && sandbox.files("out").is_empty()
    );
}

#[test]
fn a_hold_file_that_cannot_be_read_stops_only_what_needs_it() {
    let sandbox = aged();
    std::fs::remove_file(sandbox.path("holds.txt")).unwrap();
    sandbox.ok("roll --date 2026-12-31");
    let mut messages = sandbox.fails(12, "roll --date 2027-01-04") + &sandbox.fails(12, "check");
    messages += &sandbox.write("holds.txt", "P4\nP400\n").fails(8, "roll --date 2027-01-04");
    messages += &sandbox.write("holds.txt", "P4\nP9\n").ok("check").stderr;
    assert_snapshot!(messages);
}

#[test]
fn a_wrong_retention_is_refused_with_its_line() {
    let sandbox = insurer("", "# policy", "# payment");
    let original = sandbox.text("keyroll.toml");
    let mistakes = [
        ("# policy", "retain = '7'"),
        ("# policy", "retain = '0 days'"),
        ("# policy", "retain = '3 hours'"),
        ("# policy", "retain = '1 year'\nretain_by = 'SINCE'"),
        ("# policy", "hold = 'holds.txt'"),
        ("# payment", "retain = '1 year'"),
        ("# payment", "retain = '1 year'\nretain_by = 'AMOUNT'"),
    ];
    assert_snapshot!(
        mistakes
            .map(|(mark, lines)| sandbox
                .write("keyroll.toml", original.replace(mark, lines))
                .fails(12, "check"))
            .concat()
    );
}

#[test]
fn a_scenario_has_the_expired_records_in_its_snapshot() {
    let sandbox = Sandbox::new();
    sandbox.ok("demo .");
    sandbox.edit(
        "keyroll.toml",
        "[entity.transaction]",
        "[entity.transaction]\nretain = '1 day'\nretain_by = 'TXN-DATE'",
    );
    sandbox.ok("test --update");
    assert!(
        sandbox
            .files("tests")
            .values()
            .any(|text| String::from_utf8_lossy(text).contains("transaction.expired"))
    );
    sandbox.ok("test");
}
