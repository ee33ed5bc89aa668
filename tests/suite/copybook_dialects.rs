//! The forms that other compilers, precompilers and librarians add to a copybook.

use crate::bytes::unhex;
use crate::copybooks::layout;
use crate::sandbox::Sandbox;

fn refusal(source: &str) -> String {
    Sandbox::with_copybook(source).fails(12, "layout c.cpy")
}

fn warning(source: &str) -> String {
    Sandbox::with_copybook(source).ok("layout c.cpy").stderr
}

#[test]
fn a_picture_of_xs_counts_the_bytes_of_a_binary_number() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 A PIC X COMP-X. 05 B PIC XXX COMP-5. 05 C PIC X(8) COMP-N. 05 D PIC S9(4) COMP-6.",
    );
    let record = unhex("FF 010000 FFFFFFFFFFFFFFFF 01234D");
    let decoded = sandbox.convert("decode", &record).exits(0);
    assert_eq!(decoded.text(), "A,B,C,D\n255,65536,18446744073709551615,-1234\n");
    assert_eq!(sandbox.convert("encode", decoded.stdout).exits(0).stdout, record);
    for len in 1..=8 {
        let source = format!("01 A PIC X({len}) COMP-X.");
        let decoded = Sandbox::with_copybook(&source).convert("decode", vec![0xFF; len]).exits(0);
        assert_eq!(decoded.text(), format!("A\n{}\n", u64::MAX >> (64 - 8 * len)));
    }
}

#[test]
fn a_constant_may_be_an_expression_on_which_compilers_agree() {
    let values = [
        ("(2 + 3) * 4", 20),
        ("(4)", 4),
        ("H\"10\"", 16),
        ("2 ** 3 + 1", 9),
        ("M*2", 6),
        ("1 + (M * 2)", 7),
    ];
    for (value, len) in values {
        let source = format!("78 M VALUE 3. 78 N VALUE {value}. 01 A PIC X(N).");
        assert_eq!(layout(source), format!("A 0+{len} = {len}"));
    }
    assert_eq!(layout("78 X VALUE 4. 01 A PIC X OCCURS X."), "A 0+4 = 4");
}

#[test]
fn any_other_constant_is_given_with_replace() {
    for source in [
        "78 N VALUE 2 + 3 * 4. 01 A PIC X(N).",
        "78 N VALUE LENGTH OF B. 01 A PIC X OCCURS N.",
        "01 A PIC X(N).",
    ] {
        assert!(refusal(source).contains("--replace N=NUMBER"), "{}", refusal(source));
        let cured = Sandbox::with_copybook(source).ok("layout c.cpy --json --replace N=14");
        assert_eq!(cured.json()["length"], 14);
    }
}

#[test]
fn sql_types_take_the_storage_that_db2_gives_them() {
    let source = "EXEC SQL DECLARE T TABLE -- the customer's copy
        ( L CLOB(1M) ) END-EXEC.
        01 R. 10 L USAGE SQL TYPE IS CLOB-LOCATOR. 10 I USAGE IS SQL TYPE IS ROWID.
        10 V SQL TYPE IS VARBINARY(20). 10 B SQL TYPE IS BINARY (8). 10 C SQL TYPE IS CLOB(1K).";
    assert_eq!(
        layout(source),
        "R 0+1104, L 0+4, I 4+42, I-LEN 4+2, I-TEXT 6+40, V 46+22, V-LEN 46+2, V-TEXT 48+20, B 68+8, \
         C 76+1028, C-LENGTH 76+4, C-DATA 80+1024 = 1104"
    );
    let lost_end = "01 R. 05 A PIC X. EXEC SQL BEGIN DECLARE SECTION 05 Q PIC X. EXEC SQL END DECLARE SECTION END-EXEC.";
    assert!(refusal(lost_end).contains("found `EXEC`"));
}

#[test]
fn a_librarians_statement_includes_its_member_from_any_column() {
    for statement in ["-INC ADDR", "++INCLUDE ADDR    (THE ADDRESS)", "       ++INCLUDE ADDR"] {
        let source =
            format!("000100 01 R.\n000200    05 A PIC X.\n{statement}\n000300    05 Z PIC X.\n");
        let sandbox = Sandbox::with_copybook(&source);
        sandbox.write("ADDR", "           05 STREET PIC X(10).\n");
        assert_eq!(sandbox.ok("layout c.cpy --json").json()["length"], 12, "{statement}");
    }
}

#[test]
fn conditional_entries_are_never_laid_out_in_silence() {
    for [start, otherwise, end] in [
        ["      $IF BIG DEFINED", "      $ELSE", "      $END"],
        ["       >>IF BIG IS DEFINED", "       >> ELSE", "       >>END-IF"],
    ] {
        let source = |first: &str, second: &str| {
            let head = "       01 R.\n           05 K PIC X.";
            format!(
                "{head}\n{start}\n           {first}\n{otherwise}\n           {second}\n{end}\n"
            )
        };
        assert!(
            refusal(&source("05 A PIC X(8).", "05 A PIC X(4)."))
                .contains("no branch can be chosen")
        );
        assert!(
            refusal(&source("78 N VALUE 8.", "78 N VALUE 4.")).contains("no branch can be chosen")
        );
        assert!(warning(&source("05 A PIC X(8).", "")).contains("the entries under it are read"));
        assert_eq!(warning(&source("88 Y VALUE 'Y'.", "88 Y VALUE 'J'.")), "");
    }
}

#[test]
fn a_picture_for_a_decimal_comma_is_never_misread_in_silence() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 A PIC ZZZ.ZZ9,99.");
    let decode = "decode --codepage ascii";
    let message = sandbox.convert(decode, "K  1.234,56").exits(12).stderr;
    assert!(message.contains("--decimal-point-is-comma"), "{message}");
    let cured = sandbox.convert(&format!("{decode} --decimal-point-is-comma"), "K  1.234,56");
    assert_eq!(cured.exits(0).text(), "K,A\nK,1234.56\n");
    // A repository that a release has made of this copybook must still open.
    sandbox.write("keyroll.toml", "entity.r = { copybook = 'c.cpy', kind = 'event', key = ['K'] }");
    for command in ["init", "check"] {
        assert!(sandbox.ok(command).stderr.contains("`decimal_point_is_comma`"));
    }
    sandbox.write("master", "K  1.234,56").ok("load r master --tier history --codepage ascii");
    let stored = sandbox.ok("export r").stdout;
    sandbox.edit("keyroll.toml", "kind =", "decimal_point_is_comma = true, kind =").ok("migrate");
    assert_eq!(sandbox.ok("export r").stdout, stored);
    assert_eq!(sandbox.ok("export r --format csv").text(), "K,A\nK,1234.56\n");
    for picture in ["ZZ9,99", "9.999,99"] {
        assert!(warning(&format!("01 A PIC {picture}.")).contains("--decimal-point-is-comma"));
    }
    for picture in ["ZZZ,ZZ9", "Z,ZZ,ZZ9.99-", "$$,$$9.99CR", "ZZ,ZZZ.ZZ", "99/99/99"] {
        assert_eq!(warning(&format!("01 A PIC {picture}.")), "");
    }
}

#[test]
fn a_counter_may_be_qualified_by_the_programs_own_record() {
    let table = "05 ITEM-CNT PIC 9. 05 T PIC X OCCURS 1 TO 5 DEPENDING ON";
    let sandbox = Sandbox::with_copybook(&format!("{table} ITEM-CNT OF WS-R."));
    let decoded = sandbox.convert("decode --codepage ascii", "2ABxyz").exits(0);
    assert!(decoded.text().ends_with("\n2,A,B,,,\n") && decoded.stderr.is_empty());

    let sandbox = Sandbox::with_copybook(&format!("{table} ITEM-COUNT."));
    let note = sandbox.convert("decode --codepage ascii", "2ABxyz").exits(0).stderr;
    assert!(note.contains("has no `ITEM-COUNT`") && note.contains("`ITEM-CNT`"), "{note}");
    assert_eq!(sandbox.ok("layout c.cpy --tables fixed").stderr, "");
}

#[test]
fn a_placeholder_is_replaced_in_names_and_not_in_values() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 'X'-STATE PIC X. 88 'X'-GONE VALUE 'X'. 05 U PIC U(2) VALUE U'ab'.",
    );
    let fields = sandbox.ok("layout c.cpy --json --replace 'X'=WS").json()["fields"].clone();
    assert_eq!((&fields[1]["name"], &fields[2]["length"]), (&"WS-STATE".into(), &8.into()));
}
