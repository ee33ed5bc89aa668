use insta::assert_snapshot;

use super::{exported, insurer, roll, write_records};
use crate::sandbox::Sandbox;

fn rolled() -> Sandbox {
    let sandbox = insurer("", "", "split_by = 'AMOUNT'");
    roll(
        &sandbox,
        "2026-02-27",
        "P120260101Aa P220260101Aa",
        "P12026022710 P12026022710 P22026022720",
    );
    roll(&sandbox, "2026-03-02", "P120260301Ab", "P12026030230");
    sandbox
}

#[test]
fn an_export_edited_as_csv_changes_a_key_once() {
    let sandbox = rolled();
    sandbox.shell("keyroll export payment --where '{ID} = \"P2\"' -o old.csv; sed s/P2/P0/ old.csv > new.csv").exits(0);
    let amend = "amend payment --remove old.csv --add new.csv --reason miskeyed";
    let before = sandbox.files("data");
    let dry = sandbox.ok(&format!("{amend} --dry-run")).transcript();
    assert!(before == sandbox.files("data"));
    assert_snapshot!(dry + &sandbox.ok(amend).transcript() + &sandbox.ok(amend).transcript());
    assert_eq!(
        exported(&sandbox, "payment --tier annual"),
        "P02026022720 P12026022710 P12026022710"
    );
    assert!(
        sandbox
            .ok("log")
            .text()
            .starts_with("Generation 3: amendment of payment, 1 removed and 1 added: miskeyed\n")
    );
    sandbox.ok("verify");
    assert!(sandbox.ok("rollback").text().ends_with("undone with them:\n  payment: miskeyed\n"));
}

#[test]
fn one_of_two_equal_events_goes_and_a_repeat_leaves_the_other() {
    let sandbox = rolled();
    write_records(&sandbox, "old", "P12026022710");
    write_records(&sandbox, "new", "P32026022799 P12026022711");
    for _ in 0..2 {
        sandbox.ok("amend payment --remove old --add new --reason twice");
    }
    assert_eq!(
        exported(&sandbox, "payment"),
        "P12026022710 P12026022711 P12026030230 P22026022720 P32026022799"
    );
    sandbox.ok("amend payment --remove old --reason other");
    assert!(exported(&sandbox, "payment").starts_with("P12026022711"));
    sandbox.ok("verify");
}

#[test]
fn a_record_that_cannot_go_or_come_is_named_and_nothing_changes() {
    let sandbox = rolled();
    sandbox.ok("erase P2");
    let cases = [
        ("--remove", "P120260101Aa P120260301Ax"),
        ("--remove", "P120260101Aa P120260101Aa"),
        ("--add", "P120260301Ax"),
        ("--add", "P320260301Ax P320260301Ay"),
        ("--add", "P320260231Ax"),
        ("--add", "P220260301Ax"),
        ("--add", "P320260301"),
    ];
    let refused = |(flag, records)| {
        write_records(&sandbox, "f", records).fails(8, &format!("amend policy {flag} f --reason r"))
    };
    assert_snapshot!(
        cases.map(refused).concat()
            + &sandbox.write("f", "").fails(12, "amend policy --add f --reason r")
    );
}

#[test]
fn a_replay_keeps_an_amendment_or_refuses() {
    let sandbox = rolled();
    write_records(&sandbox, "old", "P12026030230");
    write_records(&sandbox, "new", "P12026030231")
        .ok("amend payment --remove old --add new --reason miskeyed");
    std::fs::remove_file(sandbox.path("new")).unwrap();
    write_records(&sandbox, "late", "P32026022740")
        .ok("roll --date 2026-02-27 --late --feed payment=late");
    assert_eq!(
        exported(&sandbox, "payment"),
        "P12026022710 P12026022710 P12026030231 P22026022720 P32026022740"
    );
    write_records(&sandbox, "other", "P12026030250");
    assert_snapshot!(
        sandbox.fails(12, "roll --date 2026-03-02 --late --instead --feed payment=other")
    );
    sandbox.ok("rollback --before 2026-03-02");
    sandbox.ok("roll --date 2026-03-02 --feed payment=other");
}

#[test]
fn the_whole_log_outlives_the_kept_generations() {
    let sandbox = insurer("keep = 1", "", "");
    for day in 2..6 {
        roll(&sandbox, &format!("2026-03-0{day}"), "", &format!("P12026030{day}10"));
    }
    let generations = |line| {
        sandbox
            .ok(line)
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["generation"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(generations("log --json"), [4, 3]);
    assert_eq!(generations("log --all --json"), [4, 3, 2, 1, 0]);
    assert!(
        sandbox.ok("log --all").text().contains("feed payment: 1 record from payment-2026-03-02")
    );
}

#[test]
fn a_version_that_a_feed_has_brought_back_is_removed_again() {
    let sandbox = rolled();
    for date in ["2026-03-03", "2026-03-04"] {
        roll(&sandbox, date, "P320260301Ax", "");
        write_records(&sandbox, "old", "P320260301Ax").ok("amend policy --remove old --reason fix");
        assert!(!exported(&sandbox, "policy").contains("P3"));
    }
}
