//! Layouts, tables, reference files and code pages, as views see them.

use super::{on_file, rows, with_views};
use crate::bytes::{ebcdic, packed, zoned};

#[test]
fn fields_move_by_name_into_an_initialised_record() {
    let copybook = "01 R. 05 A PIC S9(3). 05 T PIC XX OCCURS 2. 05 BLANKS PIC 99. 05 SAME PIC S9 COMP-3. 05 EXTRA PIC X.";
    let record = [zoned(-12, 3, 0xD), ebcdic("abcd  "), vec![0x1F], ebcdic("x")].concat();
    let sandbox = on_file(copybook, record, "VIEW v READS in ENDVIEW");
    sandbox.write("o.cpy", "01 O. 05 SAME PIC S9 COMP-3. 05 FILLER PIC 9. 05 NEW PIC 99. 05 T PIC X(3) OCCURS 3. 05 A PIC S9(3)V9 COMP-3. 05 BLANKS PIC 9.");
    sandbox.edit("keyroll.toml", "format = 'csv'", "copybook = 'o.cpy'").ok("run --out o");
    assert_eq!(
        sandbox.read("o/v.dat"),
        [vec![0x1F], ebcdic(" 00ab cd    "), packed(120, 3, 0xD), ebcdic(" ")].concat()
    );
}

#[test]
fn tables_are_walked_and_fields_after_them_follow_their_size() {
    let copybook = "01 R. 05 N PIC 9. 05 ROW OCCURS 0 TO 3 DEPENDING ON N. 10 CELL PIC X OCCURS 2. 05 TAIL PIC X. 05 TWIN PIC 9 OCCURS 3.";
    let view = r#"VIEW v READS in COLUMN ALL PIC X(20) LET s = ""
        FOR EACH r IN {ROW} FOR EACH c IN {r.CELL} LET s = {s} & {c} ENDFOR LET s = {s} & TEXT({TWIN(r)}) ENDFOR
        SET ALL = {s} & {TAIL} ENDVIEW"#;
    let sandbox = on_file(
        copybook,
        ebcdic(concat!("2abcdZ123  ", "0Y456      ", "3abcdefX789")),
        &view.replace("ALL", "SEEN"),
    );
    assert_eq!(rows(&sandbox, ""), ["ab1cd2Z", "Y", "ab7cd8ef9X"]);
    sandbox.write("v.view", "VIEW v READS in COLUMN C PIC X = {CELL(1, 1)} ENDVIEW");
    assert!(
        sandbox
            .fails(8, "run --out o")
            .contains("the subscript of ROW is 1, and must be from 1 to 0")
    );
}

#[test]
fn a_reference_row_is_in_force_from_its_date_until_its_end_or_its_successor() {
    let view = r#"VIEW v READS in COLUMN ONE PIC X COLUMN EVERY PIC X(3) LET all = ""
        LOOKUP r IN rate KEY(7.0) ASOF {DAY} SET ONE = {r.NAME}
        FOR EACH e IN rate ASOF {DAY} LET all = {all} & {e.NAME} ENDFOR SET EVERY = {all} ENDVIEW"#;
    let days = "20191231 20200101 20201231 20210101 20220101 20230101 00000000".replace(' ', "");
    let sandbox = on_file("01 DAY PIC 9(8).", ebcdic(&days), view);
    sandbox.write(
        "r.cpy",
        "01 R. 05 K PIC 9 COMP-3. 05 SINCE PIC X(10). 05 TILL PIC X(10). 05 NAME PIC X.",
    );
    sandbox.write("r.csv", "K,SINCE,TILL,NAME\n7,2023-01-01,,c\n8,2020-06-01,9999-12-31,z\n7,2020-01-01,2020-12-31,a\n7,2022-01-01,2099-01-01,b\n");
    let table = "[file.rate]\npath = 'r.csv'\ncopybook = 'r.cpy'\ncodepage = 'ascii'\nkey = ['K']\neffective = 'SINCE'\nuntil = 'TILL'\n[file.in]";
    sandbox.edit("keyroll.toml", "[file.in]", table);
    assert_eq!(rows(&sandbox, ""), ["\"\",", "a,a", "a,za", ",z", "b,zb", "c,cz", "\"\","]);
}

#[test]
fn a_lookup_may_use_an_earlier_one_and_a_key_too_long_misses() {
    let view = r#"VIEW v READS transaction FROM annual SELECTIF({TXN-DATE} = 20260220)
        LOOKUP p IN policy LOOKUP s IN state KEY({p.STATE}) LOOKUP long IN state KEY({p.STATE} & "X")
        LOOKUP t IN term KEY(1) LOOKUP half IN term KEY(1.5)
        COLUMN RATE PIC 9V999 = {s.TAX-RATE} + {long.TAX-RATE} COLUMN PREMIUM PIC 9(4) = {t.PREMIUM} + {half.PREMIUM} ENDVIEW"#;
    assert_eq!(rows(&with_views(view, &["v"]), ""), ["0.015,1200"]);
}

#[test]
fn an_output_can_have_another_code_page_and_framing() {
    let sandbox = on_file(
        "01 R. 05 T PIC XX. 05 N PIC S9. 05 P PIC 9 COMP-3.",
        [ebcdic("aB"), vec![0xD1, 0x2F]].concat(),
        "VIEW v READS in ENDVIEW",
    );
    sandbox
        .edit(
            "keyroll.toml",
            "output.v.format = 'csv'",
            "output.v = { codepage = 'ascii', recfm = 'v' }",
        )
        .ok("run --out o");
    assert_eq!(sandbox.read("o/v.dat"), b"\x00\x08\x00\x00aBJ\x2F");
    let decoded = sandbox.ok("decode o/v.dat --copybook o/v.cpy --codepage ascii --recfm v");
    assert_eq!(decoded.text(), "T,N,P\naB,-1,2\n");
}

#[test]
fn set_means_the_latest_record_executed() {
    let view = r#"VIEW v READS balance FROM ALL COLUMN POLICY-NO PIC X(4) = "cols"
        IF {PAID} < 0 THEN RECORD policy ELSEIF {PAID} > 100 THEN RECORD accrual FROM INPUT ENDIF
        IF {PAID} < 100 THEN SET POLICY-NO = "set" ENDIF
        WRITE(SOURCE=DATA) ENDVIEW"#;
    let sandbox = with_views(view, &["v"]);
    assert!(sandbox.fails(12, "check").contains("in another layout"));
    sandbox.edit("keyroll.toml", "[output.v]", "[output.v]\ncopybook = 'copybooks/POLICY.cpy'");
    assert_eq!(rows(&sandbox, ""), ["P001,0,,", "set,0,,", "set,0,,"]);
}

#[test]
fn a_summary_without_groups_has_one_row_even_of_nothing() {
    let view = "VIEW v READS in COLUMN N PIC 9 SUM = 1 COLUMN T PIC X MAX = {A} COLUMN M PIC 9 CALC = {N} + 1 ENDVIEW";
    assert_eq!(rows(&on_file("01 A PIC X.", "", view), ""), ["0,,1"]);
    assert_eq!(rows(&on_file("01 A PIC X.", ebcdic("a1Z"), view), ""), ["3,1,4"]);
}

#[test]
fn a_file_from_standard_input_can_be_read_in_two_phases() {
    let views = "VIEW total READS in COLUMN N PIC 99 SUM = {A} ENDVIEW
        VIEW v READS in LOOKUP t IN total COLUMN SHARE PIC 9V99 = {A} / {t.N} COLUMN BEFORE PIC 9 = PRIOR({A}) ENDVIEW";
    let sandbox = on_file("01 A PIC 9.", "", views);
    sandbox.pipe("run --out o --feed in=-", &ebcdic("136")).exits(0);
    assert_eq!(sandbox.text("o/v.csv"), "SHARE,BEFORE\n0.10,0\n0.30,1\n0.60,3\n");
}

#[test]
fn views_are_read_as_editors_save_them() {
    let view = "\u{FEFF}' é\r\nView v\r\n\tReads IN ' the file\r\nColumn A Pic X. = {a}\r\nEndView\r\n\u{1A}";
    let utf16: Vec<_> = view.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [view.as_bytes(), &utf16] {
        assert_eq!(rows(on_file("01 A PIC X.", ebcdic("q"), "").write("v.view", bytes), ""), ["q"]);
    }
}

/// A trace makes every view take the general path.
#[test]
fn a_report_in_bulk_gives_what_it_gives_record_by_record() {
    let view = r#"VIEW v READS transaction FROM ALL
        LOOKUP p IN policy ASOF {TXN-DATE} LOOKUP b IN balance LOOKUP s IN state KEY({p.STATE}) ASOF {TXN-DATE}
        SKIPIF({AMOUNT} = 7 OR ISFOUND({b}) AND NOT {IS-PREMIUM})
        COLUMN STATE PIC X(9) GROUP = {p.STATE} COLUMN TAX PIC S9(9)V9(5) SUM = {AMOUNT} * {s.TAX-RATE} - {b.PAID}
        COLUMN LEAST PIC S9(3)V99 MIN = {AMOUNT} ENDVIEW"#;
    let sandbox = with_views(view, &["v"]);
    let row = |n: u32| {
        format!(
            "P00{},20260{}1{},A,{},{}\n",
            n / 600,
            1 + n / 300 % 2,
            n / 30 % 10,
            ["PRM", "FEE"][n as usize % 2],
            n % 11
        )
    };
    sandbox.write(
        "f.csv",
        "POLICY-NO,TXN-DATE,COMPANY,TXN-TYPE,AMOUNT\n".to_owned()
            + &(0..3000).map(row).collect::<String>(),
    );
    let run = |flags: &str| {
        let run = sandbox.run(&format!("run --out o --feed transaction=f.csv {flags}"));
        (run.code, run.stdout, run.stderr, sandbox.text("o/v.csv"))
    };
    let whole = run("");
    assert_eq!((whole.0, whole.3.lines().count()), (0, 4));
    assert_eq!(whole, run("--trace key=none"));
    for (old, new) in [
        ("S9(3)V99 MIN", "S9V99 MIN"),
        ("IN balance", "IN balance REQUIRED"),
        ("policy ASOF {TXN-DATE}", "policy ASOF 5"),
    ] {
        sandbox.write("v.view", view.replace(old, new));
        assert_eq!(run("").0, 8);
        assert_eq!(run(""), run("--trace key=none"));
    }
}

#[test]
fn setting_a_tables_size_moves_the_fields_after_it() {
    let copybook = "01 R. 05 N PIC 9. 05 E PIC X OCCURS 0 TO 3 DEPENDING ON N. 05 TAIL PIC XX.";
    let view = "VIEW v READS in RECORD in FROM INPUT SET N = 3 - {N} WRITE(SOURCE=DATA) ENDVIEW";
    let sandbox = on_file(copybook, ebcdic("2abYZ 1aYZ  "), view);
    sandbox.edit("keyroll.toml", "'csv'", "'raw'").ok("run --out o");
    assert_eq!(sandbox.read("o/v.dat"), ebcdic("1aYZ  2a YZ "));
}

#[test]
fn having_guards_a_calculation_and_fillers_separate_columns() {
    let view = r#"VIEW v READS in COLUMN N PIC 9 SUM = 1 COLUMN FILLER PIC X CALC = "/" COLUMN FILLER PIC X CALC = SPACES
        COLUMN MEAN PIC 9 CALC = {TOTAL} / {N} COLUMN TOTAL PIC 9 SUM = {A} HAVING({MEAN} > 1) HAVING({N} > 0) ENDVIEW"#;
    for (records, row) in [("", ""), ("11", ""), ("24", "2/ 36")] {
        let sandbox = on_file("01 A PIC 9.", ebcdic(records), view);
        sandbox.edit("keyroll.toml", "'csv'", "'raw'").ok("run --out o");
        assert_eq!(sandbox.read("o/v.dat"), ebcdic(row));
    }
}

#[test]
fn keyroll_jit_changes_no_result_and_a_very_long_view_is_interpreted() {
    let terms = vec!["{A}"; 8000].join(" + ");
    let view = format!("VIEW v READS in COLUMN N PIC 9(9) = {terms} ENDVIEW");
    for view in [&*view, "VIEW v READS in COLUMN N PIC 9(9) = {A} * 8000 ENDVIEW"] {
        let sandbox = on_file("01 A PIC 99.", ebcdic("12"), view);
        for way in ["always", "never"] {
            sandbox.shell(&format!("KEYROLL_JIT={way} keyroll run --out {way}")).exits(0);
            assert_eq!(sandbox.text(&format!("{way}/v.csv")).lines().last(), Some("96000"));
        }
        let refused = sandbox.shell("KEYROLL_JIT=yes keyroll run --out o").exits(12);
        assert!(refused.transcript().contains("set it to `always` or `never`"));
    }
}
