//! Bad data that a view meets. Nothing is committed, and the message names the line and the record.

use insta::assert_snapshot;

use super::{on_file, with_views};
use crate::bytes::ebcdic;

#[test]
fn a_value_that_cannot_be_had_or_kept_is_bad_data() {
    let statements = [
        "COLUMN A PIC 9 = {N} * 5",
        "COLUMN A PIC 9 = 1 - {N}",
        "COLUMN A PIC X = {T}",
        "COLUMN A PIC S9 = 1 / ({N} - 2)",
        "COLUMN A PIC 9 = {BAD}",
        "COLUMN A PIC 9 = NUMBER({T})",
        "COLUMN A PIC 9(8) = DATE(20260227 + {N})",
        "LET i = {N} + 1 COLUMN A PIC X = {E(i)}",
        "COLUMN A PIC X = SUBSTR({T}, 2 - {N}, 1)",
        "COLUMN A PIC 9(4) COMP-5 = {N} * 5000 COLUMN B PIC 9(4) COMP = {A}",
        "LOOKUP x IN in",
        "COLUMN G PIC X GROUP = \"g\" COLUMN A PIC 9 SUM = {N} + 4",
    ];
    let copybook = "01 R. 05 N PIC 9. 05 T PIC XX. 05 BAD PIC 9. 05 E PIC X OCCURS 2.";
    let fail = |statement| {
        let sandbox = on_file(
            copybook,
            ebcdic("11 1ab2ab ab"),
            &format!("VIEW v READS in\n{statement}\nENDVIEW"),
        );
        sandbox.fails(8, "run --out o")
    };
    assert_snapshot!(statements.map(fail).concat());
}

#[test]
fn a_fault_in_the_merge_names_the_stored_or_fed_record() {
    let bodies = [
        "READS transaction FROM ALL\nLOOKUP p IN policy ASOF {TXN-DATE} REQUIRED",
        "READS transaction FROM FEED\nLOOKUP s IN state KEY({COMPANY}) REQUIRED",
        "READS transaction FROM FEED\nRECORD balance\nWRITE(SOURCE=DATA, DEST=ENTITY={balance})",
        "READS transaction FROM FEED\nLOOKUP p IN policy ASOF {AMOUNT}",
        "READS transaction FROM FEED WRITE(SOURCE=INPUT, DEST=PIPE={p}) ENDVIEW VIEW reader READS p\nLET x = 1 / ({AMOUNT} - 60)",
    ];
    let fail = |body| {
        with_views(&format!("VIEW v {body}\nENDVIEW"), &[])
            .fails(8, "roll --date 2026-03-04 --feed transaction=files/daily.csv")
    };
    assert_snapshot!(bodies.map(fail).concat());
}

#[test]
fn a_reference_file_must_be_unambiguous_and_fit_its_memory() {
    let sandbox =
        with_views("VIEW v READS policy FROM ALL LOOKUP s IN state KEY({STATE}) ENDVIEW", &[]);
    sandbox.edit("files/state.csv", "NY,20260201", "NY,20200101");
    let duplicate = sandbox.fails(8, "run --out o");
    sandbox.edit("keyroll.toml", "[repository]", "[repository]\nmax_lookup_bytes = 100");
    assert_snapshot!(duplicate + &sandbox.fails(12, "run --out o"));
}

#[test]
fn a_built_feed_must_be_in_order_or_sorted() {
    let sandbox = super::examples();
    sandbox.write("mixed.txt", "PP004ATX\nPP002ANY\n");
    let roll = "roll --date 2026-03-04 --feed mixed=mixed.txt";
    assert_snapshot!(sandbox.fails(8, roll));
    sandbox.edit("keyroll.toml", "[entity.term]", "feed.sort = true\n[entity.term]");
    assert_eq!(
        sandbox.ok(&format!("{roll} --report -")).json()["feeds"]["policy"][0]["sorted"],
        true
    );
}

#[test]
fn inserts_count_against_the_buffers_limit() {
    let view = "VIEW v READS balance FROM ALL FOR EACH b IN book RECORD accrual FROM INPUT WRITE(DEST=ENTITY={accrual}) ENDFOR ENDVIEW";
    let sandbox = with_views(view, &[]);
    sandbox.edit("keyroll.toml", "[repository]", "[repository]\nmax_buffer_records = 4");
    assert!(
        sandbox.fails(12, "run --out o").contains("POLICY-NO \"P001\" has more than 4 records")
    );
    sandbox.edit("keyroll.toml", "records = 4", "records = 5").ok("run --out o");
}
