//! The same date twice, the same feed twice, two writers, and the rules of `init` and `load`.

use std::fs::File;

use insta::assert_snapshot;

use crate::ledger::{balances, ledger, postings};
use crate::sandbox::Sandbox;

const MONDAY: &str = "roll --date 2026-03-02";

fn rolled() -> (Sandbox, Vec<u8>) {
    let ledger = ledger();
    ledger.write("p", postings(&[(1, "AA", 1)])).write("late", postings(&[(1, "AA", 2)]));
    let report = ledger.ok(&format!("{MONDAY} --feed posting=p")).stdout;
    (ledger, report)
}

#[test]
fn the_same_date_and_feeds_repeat_the_report_and_do_nothing() {
    let (ledger, report) = rolled();
    let before = ledger.files(".");
    assert_eq!(ledger.ok(&format!("{MONDAY} --feed posting=p")).stdout, report);
    assert_eq!(
        ledger.pipe(&format!("{MONDAY} --feed posting=-"), &ledger.read("p")).exits(0).stdout,
        report
    );
    assert_eq!(ledger.files("."), before);
}

#[test]
fn each_refusal_gives_the_way_out() {
    let (ledger, _) = rolled();
    let refused = [
        "roll --date 2026-03-01",
        "roll --date 2026-03-02 --feed posting=late",
        "roll --date 2026-03-02 --feed posting=p --into history",
        "roll --date 2026-03-03 --feed posting=p",
        "roll --date 2026-03-03 --feed posting=late --supplement",
        "roll --date 2026-03-03 --feed postings=late",
        "roll --date 2026-03-03 --feed posting=late --feed posting=p",
        "roll --date 2026-03-03 --feed posting=absent",
        "load posting p --tier history",
        "export posting --as-of 2026-03-02",
        "get 1 2",
        "get x",
    ];
    assert_snapshot!(
        refused.map(|line| format!("$ keyroll {line}\n{}", ledger.fails(12, line))).join("\n")
    );
}

#[test]
fn manifests_grow_in_proportion_to_the_number_of_supplements() {
    let (ledger, _) = rolled();
    let [few, many] = [1..16, 16..61].map(|amounts| {
        for amount in amounts {
            ledger.write("more", postings(&[(2, "AA", amount)]));
            ledger.ok(&format!("{MONDAY} --supplement --feed posting=more"));
        }
        let files = ledger.files("data").into_iter();
        files
            .filter(|(name, _)| name.ends_with(".json"))
            .map(|(_, bytes)| bytes.len())
            .sum::<usize>()
    });
    assert!(few < many && many < 5 * few, "{few} and {many} bytes");
    ledger.ok("verify");
    ledger.write("more", postings(&[(2, "AA", 7)]));
    let again = ledger.ok(&format!("{MONDAY} --supplement --feed posting=more"));
    assert!(again.stderr.contains("nothing was done"));
}

#[test]
fn a_supplement_is_applied_once_however_often_it_is_run() {
    let (ledger, report) = rolled();
    let supplement = format!("{MONDAY} --supplement --feed posting=late");
    assert_eq!(ledger.ok(&supplement).stdout, ledger.ok(&supplement).stdout);
    assert_eq!(ledger.ok(&format!("{MONDAY} --feed posting=p")).stdout, report);
    for _ in 0..2 {
        ledger.ok(&format!("{supplement} --again"));
    }
    ledger.ok("roll --date 2026-03-03 --feed posting=p --again");
    assert_eq!(
        ledger.ok("export posting").stdout,
        postings(&[(1, "AA", 1), (1, "AA", 2), (1, "AA", 2), (1, "AA", 1)])
    );
}

#[test]
fn an_empty_event_feed_may_come_every_day() {
    let ledger = ledger();
    ledger.write("empty", "").ok(&format!("{MONDAY} --feed posting=empty"));
    assert_eq!(
        ledger.ok("roll --date 2026-03-03 --feed posting=empty --report -").json()["generation"],
        2
    );
}

#[test]
fn a_second_writer_is_turned_away_and_readers_are_not() {
    let (ledger, _) = rolled();
    let lock = File::open(ledger.path("data/LOCK")).unwrap();
    lock.lock().unwrap();
    assert_snapshot!(ledger.fails(16, "roll --date 2026-03-03"));
    assert_eq!(ledger.ok("export posting").stdout, ledger.read("p"));
    ledger.ok("roll --date 2026-03-03 --dry-run");
}

#[test]
fn only_init_creates_a_store_and_it_never_replaces_one() {
    let ledger = Sandbox::with_fixture("ledger");
    ledger.ok("check");
    for line in
        ["status", "export posting", "get 1", MONDAY, "load posting keyroll.toml --tier history"]
    {
        assert!(ledger.fails(12, line).contains("keyroll init"));
    }
    let (ledger, _) = rolled();
    let before = ledger.files(".");
    ledger.ok("init");
    assert_eq!(ledger.files("."), before);
    std::fs::remove_file(ledger.path("data/CURRENT")).unwrap();
    assert!(ledger.fails(8, "init").contains("the pointer cannot be used: it is missing"));
}

#[test]
fn load_fills_a_tier_once_and_dates_it() {
    let ledger = ledger();
    ledger.write("one", balances(&[(1, 1, "A")])).write("two", balances(&[(2, 2, "A")]));
    for _ in 0..2 {
        ledger.ok("load balance one --tier weekly --date 2026-02-27");
    }
    assert!(ledger.fails(12, "load balance two --tier weekly").contains("already holds 1 record"));
    assert!(ledger.fails(12, "roll --date 2026-02-26").contains("the date of the loaded files"));
    ledger.ok("load balance one --tier weekly --date 2062-02-27");
    ledger.ok("load balance one --tier weekly --date 2026-02-27");
    ledger.ok(MONDAY);
    assert_eq!(ledger.ok("export balance --tier annual").stdout, ledger.read("one"));
}

#[test]
fn the_first_feed_sent_again_undoes_a_wrong_supplement() {
    let ledger = ledger();
    ledger.write("right", balances(&[(1, 1, "A")])).write("wrong", balances(&[(1, 2, "A")]));
    for options in [
        "--feed balance=right",
        "--supplement --feed balance=wrong",
        "--supplement --feed balance=right",
    ] {
        ledger.ok(&format!("{MONDAY} {options}"));
    }
    assert_eq!(ledger.ok("export balance").stdout, ledger.read("right"));
}

#[test]
fn a_pointer_from_a_backup_is_refused_and_the_help_repairs_it() {
    let (ledger, _) = rolled();
    let old_pointer = ledger.read("data/CURRENT");
    ledger.ok("roll --date 2026-03-03 --feed posting=late");
    let message = ledger.write("data/CURRENT", old_pointer).fails(8, "roll --date 2026-03-04");
    ledger
        .write("data/CURRENT", message.split_once("one line: ").unwrap().1)
        .ok("roll --date 2026-03-04");
    assert_eq!(
        ledger.ok("export posting").stdout,
        [ledger.read("p"), ledger.read("late")].concat()
    );
}

#[test]
fn a_feed_is_known_by_its_records_and_not_by_its_form() {
    let (ledger, report) = rolled();
    ledger.write("p.csv", "BOOK;AMOUNT;ACCOUNT-NO\r\nAA;1.000;1\r\n");
    assert_eq!(ledger.ok(&format!("{MONDAY} --feed posting=p.csv --decimal point")).stdout, report);
    assert!(
        ledger
            .fails(12, &format!("{MONDAY} --feed posting=p.csv --decimal comma"))
            .contains("other feeds")
    );
    assert!(
        ledger
            .fails(12, "roll --date 2026-03-03 --feed posting=p.csv --decimal point")
            .contains("already applied")
    );
}
