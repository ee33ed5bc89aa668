//! The options that shape columns, flat tables, compression, and Parquet as an input.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

const FLAGS: &str = "--copybook c.cpy --codepage ascii";
const CARDS: &str =
    "01 CARD. 05 CARD-NO PIC X(8). 05 OPENED PIC 9(7). 05 SEEN-AT PIC X(22). 05 PAID PIC 9(3).";
const ORDERS: &str = "01 R. 05 KIND PIC X. 05 SUB PIC 9. 05 HEAD. 10 NAME PIC X(5).
    05 LINES REDEFINES HEAD. 10 N PIC 9. 10 ITEM OCCURS 0 TO 2 DEPENDING ON N. 15 CODE PIC X OCCURS 2.";
const ORDER_RULES: &str = "--when KIND=H:HEAD --when KIND=L:LINES";

/// Enough records for the fast path to take some, and the general one the last.
fn cards() -> Sandbox {
    let sandbox = Sandbox::with_copybook(CARDS);
    let records =
        "1234567820240602024-02-29-23.59.01.25100        0000000                      007";
    sandbox.write("d", records.repeat(2));
    sandbox
}

/// The rows of `cards` with these flags, whose second half must equal the first.
fn decoded(flags: &str) -> Vec<String> {
    let run = cards().ok(&format!("decode d {FLAGS} {flags}"));
    let lines: Vec<_> = run.text().lines().map(String::from).collect();
    let (rows, again) = lines.split_at(lines.len() - 2);
    assert!(rows.ends_with(again), "{lines:?}");
    rows.to_vec()
}

const DATES: &str = "--as-date OPENED=CCYYDDD --as-date *-AT=CCYY-MM-DD-HH.MI.SS.FF";

#[test]
fn each_option_shapes_its_columns() {
    assert_eq!(
        decoded(&format!("--names snake {DATES} --mask card_no --hex PAID")),
        [
            "card_no,opened,seen_at,paid",
            "****5678,2024-02-29,2024-02-29 23:59:01.25,313030",
            ",,,303037"
        ]
    );
    assert_eq!(
        decoded("--format jsonl --blank-text null --exclude SEEN-AT,PAID --as-date OPENED=CCYYDDD"),
        [r#"{"CARD-NO":"12345678","OPENED":"2024-02-29"}"#, r#"{"CARD-NO":null,"OPENED":null}"#]
    );
}

#[test]
fn a_pseudonym_is_the_values_hmac_and_needs_a_key() {
    // The second case of RFC 4231.
    let sandbox = Sandbox::with_copybook("01 T PIC X(30).");
    sandbox.write("d", "what do ya want for nothing?  ");
    let line = format!("decode d {FLAGS} --pseudonym T");
    assert!(sandbox.fails(12, &line).contains("KEYROLL_PSEUDONYM_KEY"));
    assert_eq!(
        sandbox.shell(&format!("KEYROLL_PSEUDONYM_KEY=Jefe keyroll {line}")).text(),
        "T\n5BDCC146BF60754E6A042426089575C7\n"
    );
}

#[test]
fn a_mask_is_refused_if_another_branch_would_show_the_bytes() {
    let sandbox =
        Sandbox::with_copybook("01 R. 05 PAN PIC X(6). 05 DIGITS REDEFINES PAN PIC 9(6).");
    let line = format!("decode d {FLAGS} --mask PAN");
    assert!(sandbox.write("d", "123456").fails(12, &line).contains("add --exclude DIGITS"));
    assert_eq!(sandbox.ok(&format!("{line} --exclude DIGITS")).text(), "PAN\n**3456\n");
    sandbox.edit("c.cpy", "PIC 9(6)", "PIC 9(2)").fails(12, &format!("{line},DIGITS"));
}

#[test]
fn dates_and_snake_case_go_back_to_the_same_bytes_from_every_format() {
    let sandbox = cards();
    for file in ["t.csv", "t.jsonl.zst", "new/folder/t.parquet", "t.csv.gz"] {
        sandbox.ok(&format!("decode d {FLAGS} --names snake {DATES} -o {file}"));
        sandbox.ok(&format!("encode {file} {FLAGS} {DATES} -o again.zst"));
        assert!(sandbox.read("again.zst").starts_with(b"\x28\xB5\x2F\xFD"));
        sandbox.ok(&format!("diff d again.zst {FLAGS}"));
    }
}

#[test]
fn what_is_no_date_or_would_be_cut_is_bad_data() {
    let sandbox = cards();
    let messages = [
        sandbox.fails(8, &format!("decode d {FLAGS} --as-date CARD-NO=CCYYMMDD")),
        sandbox.fails(12, &format!("decode d {FLAGS} --as-date PAID=CCYYMMDD")),
        sandbox.fails(12, &format!("decode d {FLAGS} --as-date SEEN-AT=CCYYMMDDHHMM")),
        sandbox
            .write("t.csv", "OPENED\n2024-02-29 12:00\n")
            .fails(8, &format!("encode t.csv {FLAGS} {DATES} --allow-missing -o o")),
        sandbox.fails(12, &format!("decode d {FLAGS} -o t.xlsx")),
    ];
    assert_snapshot!(messages.concat());
}

#[test]
fn records_are_numbered_through_several_files_and_an_error_names_its_own() {
    let sandbox = Sandbox::with_copybook("01 N PIC 999.");
    sandbox.write("a", "001".repeat(20)).write("b", "002 42");
    let line = format!("decode a b {FLAGS} --record-number");
    assert!(sandbox.fails(8, &line).contains("error: b, record 2"));
    let run = sandbox.ok(&format!("{line} --spaces-as-zeros"));
    assert!(
        run.text().starts_with("_record,N\n1,1\n2,1\n")
            && run.text().ends_with("20,1\n21,2\n22,42\n")
    );
    assert!(
        sandbox
            .ok(&format!("decode a {FLAGS} --record-number --format jsonl"))
            .text()
            .starts_with("{\"_record\":1,\"N\":1}\n")
    );
}

#[test]
fn each_type_of_record_and_each_occurs_is_a_table() {
    let sandbox = Sandbox::with_copybook(ORDERS);
    sandbox.write("d", "H1Acme L12abcdL20    L11ef  ");
    sandbox.ok(&format!("decode d {FLAGS} {ORDER_RULES} --into-tables t"));
    let tables: Vec<_> = sandbox
        .files("t")
        .into_iter()
        .map(|(name, text)| format!("{name}\n{}", String::from_utf8(text).unwrap()))
        .collect();
    assert_eq!(
        tables,
        [
            "t/HEAD.csv\n_record,KIND,SUB,NAME\n1,H,1,Acme\n",
            "t/LINES.ITEM.CODE.csv\n_record,_index_1,_index,CODE\n2,1,1,a\n2,1,2,b\n2,2,1,c\n2,2,2,d\n4,1,1,e\n4,1,2,f\n",
            "t/LINES.csv\n_record,KIND,SUB,N\n2,L,1,2\n3,L,2,0\n4,L,1,1\n",
        ]
    );
    assert_snapshot!(
        sandbox.ok(&format!("layout c.cpy {ORDER_RULES} --names snake --sql postgres")).text()
    );
    sandbox
        .write("d", "H1Acme L1x    ")
        .fails(8, &format!("decode d {FLAGS} {ORDER_RULES} --into-tables none"));
    assert!(sandbox.files("none").is_empty());
    let partly = sandbox
        .run(&format!("decode d {FLAGS} --when KIND=H:HEAD --into-tables t --on-invalid null"));
    assert!(
        partly
            .exits(4)
            .transcript()
            .contains("1 record of a type that no --when names went into no table")
    );
}

#[test]
fn a_rule_may_test_several_fields() {
    let sandbox = Sandbox::with_copybook(ORDERS);
    sandbox.write("d", "L11ef  L2Acme ");
    let flags = format!("{FLAGS} --when 'KIND=L and SUB=1:LINES' --when '*:HEAD'");
    let run = sandbox.shell(&format!(
        "keyroll decode d {flags} -o t.csv && keyroll encode t.csv {flags} | cmp - d && cat t.csv"
    ));
    assert!(run.text().ends_with("\nL,1,,1,e,f,,\nL,2,Acme,,,,,\n"), "{}", run.transcript());
}

#[test]
fn a_profile_proposes_flags_that_work() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 KIND PIC X. 05 DUE PIC 9(8). 05 WHO. 10 NAME PIC X(3). 05 SUMS REDEFINES WHO. 10 PAID PIC 999.",
    );
    sandbox.write("d", "N20260131AnnP20260228009P00000000100N20260131   ");
    let run = sandbox.ok(&format!("sniff d {FLAGS} --profile"));
    assert_snapshot!(run.text());
    let flags: String = run.text().lines().filter(|line| line.starts_with("  --")).collect();
    assert!(
        sandbox
            .shell(&format!("keyroll decode d {FLAGS} {flags}"))
            .text()
            .contains("\nN,2026-01-31,Ann,\nP,2026-02-28,,9\n")
    );
}

#[test]
fn a_feed_may_be_parquet_and_an_export_may_be_tables() {
    let sandbox = cards();
    sandbox.ok(&format!("decode d {FLAGS} --limit 1 {DATES} -o feed.parquet"));
    sandbox.ok("init --copybook c.cpy --key CARD-NO --kind current");
    sandbox.ok(&format!("roll --date 2026-01-02 --feed c=feed.parquet {DATES}"));
    sandbox.ok("export c --into-tables t --mask CARD-NO");
    assert_eq!(
        sandbox.text("t/CARD.csv"),
        "_record,CARD-NO,OPENED,SEEN-AT,PAID\n1,****5678,2024060,2024-02-29-23.59.01.25,100\n"
    );
}
