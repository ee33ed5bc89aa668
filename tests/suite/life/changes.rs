use insta::assert_snapshot;

use super::{exported, insurer, roll, write_records};
use crate::sandbox::Sandbox;

fn rolled() -> Sandbox {
    let sandbox = insurer("keep = 2", "", "");
    roll(&sandbox, "2026-02-26", "P120260101Aa P220260101A=", "P12026022610");
    roll(&sandbox, "2026-02-27", "P120260227Ab P220260227Da", "P12026022720");
    roll(&sandbox, "2026-03-02", "P220260302Ac P320260302Aa", "P22026030230");
    sandbox
}

#[test]
fn spans_and_changes_are_rows_in_each_format() {
    let sandbox = rolled();
    let lines = [
        "export policy --spans",
        "export policy --spans --format jsonl --fields ID --where {STATE}=\"A\"AND{PLAN}=\"a\"",
        "changes policy --since 2026-01-01",
        "changes policy --since 2026-01-01 --until 2026-02-27 --format csv",
        "changes payment --since 2026-02-26",
        "changes policy --since 2026-03-02 --format csv",
    ];
    assert_snapshot!(lines.map(|line| sandbox.ok(line).transcript()).concat());
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_has_dates_flags_records_and_lists() {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let sandbox = rolled();
    let rows = |line: &str| {
        sandbox.ok(&format!("{line} --fields PLAN -o rows.parquet"));
        let reader =
            SerializedFileReader::new(std::fs::File::open(sandbox.path("rows.parquet")).unwrap())
                .unwrap();
        reader
            .get_row_iter(None)
            .unwrap()
            .take(2)
            .map(|row| row.unwrap().to_string())
            .collect::<Vec<_>>()
    };
    let spans = [
        r#"{PLAN: "a", valid_from: 2026-01-01, valid_to: 2026-02-27, is_current: false}"#,
        r#"{PLAN: "b", valid_from: 2026-02-27, valid_to: null, is_current: true}"#,
    ];
    assert_eq!(rows("export policy --spans"), spans);
    let changes = [
        r#"{op: "update", date: 2026-02-27, before: {PLAN: "a"}, after: {PLAN: "b"}, changed: ["PLAN"]}"#,
        r#"{op: "delete", date: 2026-02-27, before: {PLAN: "="}, after: null, changed: []}"#,
    ];
    assert_eq!(rows("changes policy --since 2026-01-01"), changes);
}

#[test]
fn the_past_is_read_as_far_as_it_is_kept() {
    let sandbox = rolled();
    assert_eq!(exported(&sandbox, "payment --known-on 2026-02-26"), "P12026022610");
    assert_eq!(
        exported(&sandbox, "policy --known-on 2026-03-01 --as-of 2026-03-02"),
        "P120260227Ab"
    );
    assert_eq!(
        sandbox.ok("get P3 --known-on 2026-02-27").stderr,
        "note: no records have this key\n"
    );
    let refused = [
        "export payment --known-on 2026-02-25",
        "changes payment --since 2026-02-25",
        "changes policy --since 2026-02-25 --until 2026-02-24",
        "export payment --spans",
        "export policy --spans --format raw",
    ];
    let mut messages = refused.map(|line| sandbox.fails(12, line)).concat();
    sandbox.edit("payment.cpy", "PIC 99", "PIC 999").ok("migrate");
    messages += &sandbox.fails(12, "export payment --known-on 2026-02-27");
    assert_snapshot!(messages);
    assert_eq!(exported(&sandbox, "policy --known-on 2026-02-26"), "P120260101Aa P220260101A=");
}

#[test]
fn changes_do_not_read_the_history_that_has_not_changed() {
    let sandbox = insurer("", "", "");
    let history: String = (1000..2026).map(|year| format!("A1{year}0101A{}", year % 2)).collect();
    sandbox.write("old", history).ok("load policy old --tier history --date 2026-03-01");
    roll(&sandbox, "2026-03-02", "P120260302Aa", "");
    let path = "data/partitions/policy.history.000001.dat";
    sandbox.write(path, [b"X", &sandbox.read(path)[1..]].concat());
    assert_eq!(sandbox.ok("changes policy --since 2026-03-01").text().lines().count(), 1);
    sandbox.fails(8, "changes policy --since 1999-12-31");
}

#[test]
fn diff_writes_the_same_rows_and_passes_over_ignored_fields() {
    let sandbox = insurer("", "", "");
    write_records(&sandbox, "old", "P120260101Aa P220260101Aa P320260101Aa");
    write_records(&sandbox, "new", "P420260202Aa P220260202Ab P120260202Aa");
    let diff = |flags: &str| {
        sandbox.run(&format!("diff old new --copybook policy.cpy --codepage ascii {flags}"))
    };
    let lines = [
        "--key ID --ignore SINCE",
        "--key ID --ignore SINCE --format jsonl",
        "--key ID --format csv",
    ];
    assert_snapshot!(lines.map(|flags| diff(flags).exits(4).transcript()).concat());
    assert_eq!(diff("--ignore P --format jsonl").exits(0).text(), "");
    assert!(diff("--ignore SINSE").exits(12).stderr.contains("SINCE"));
}
