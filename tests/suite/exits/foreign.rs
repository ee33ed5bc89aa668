//! Exits in C and COBOL.

use super::{ROLL, THROUGH_X, compile, exported, with_c, with_exit};
use crate::bytes::{ebcdic, from_ebcdic};
use crate::bytes::{packed, zoned};
use crate::sandbox::Sandbox;

#[test]
fn the_c_examples_deliver_unbundle_look_up_and_repeat() {
    let sandbox = Sandbox::with_code("exits");
    compile(&sandbox, "cc -Wall -Wextra -Werror -shared -fPIC -o exits.so exits.c");
    sandbox.write("p", ebcdic("001A250B000A007002B100        ")).ok("init");
    insta::assert_snapshot!(sandbox.ok(ROLL).transcript());
    assert_eq!(exported(&sandbox, "account"), "001A002A");
    assert_eq!(exported(&sandbox, "posting"), "001A250001B000001A007002B100");
    let rows = |name| {
        let text = sandbox.text(&format!("out/2026-03-02/{name}.csv"));
        text.lines().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(rows("uses"), "1,A,2 1,B,1 1,A,2 2,B,1");
    assert_eq!(rows("plan"), "1,A,100 1,A,100 1,A,50 1,A,7 2,B,100");
    assert!(sandbox.ok(ROLL).stderr.contains("nothing was done"));
}

#[test]
#[ignore = "needs GnuCOBOL"]
fn the_cobol_example_keeps_its_state_and_inserts() {
    let table =
        "[exit.x]\nkind = 'write'\nlibrary = 'fee.so'\nsymbol = 'FEE'\nentities = ['posting']\n";
    let sandbox = with_exit(&format!("{table}threads = 'many'"), THROUGH_X);
    compile(&sandbox, "cobc -m -std=ibm -o fee.so fee.cob");
    assert!(sandbox.fails(12, ROLL).contains("not thread-safe"));
    sandbox.edit("keyroll.toml", "'many'", "'one'").ok(ROLL);
    assert_eq!(exported(&sandbox, "posting"), "001A010001B020001F005002A030");
    sandbox.edit("fee.cob", "ADD 1 TO SEEN", "STOP RUN");
    compile(&sandbox, "cobc -m -o fee.so fee.cob");
    let message =
        sandbox.write("p", ebcdic("003A001")).run(&ROLL.replace("-02", "-03")).exits(16).stderr;
    assert!(message.contains("tried to end the process"), "{message}");
}

#[test]
fn what_an_exit_gives_back_is_checked() {
    let insert =
        |entity, record, len| format!("c->insert(c, \"{entity}\", (void *)\"{record}\", {len})");
    let cases = [
        (16, "return 3".to_owned()),
        (16, "strcpy(c->message, \"no rate\"); return 16".into()),
        (16, "return 4".into()),
        (16, "c->record_len = 6".into()),
        (16, "c->record_len = 8".into()),
        (16, "c->record = 0".into()),
        (16, insert("posting", "", 0)),
        (16, insert("account", "abc", 3)),
        (8, insert("account", r"\xF0\xF0\xF9\xC1", 4)),
        (8, insert("account", "abcd", 4)),
    ];
    let messages = cases.map(|(code, body)| {
        let sandbox = with_c(&body, "entities = ['account']\nmax_repeats = 5");
        format!("{body}\n{}", sandbox.fails(code, ROLL))
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_library_that_is_no_exit_is_refused() {
    let sandbox = with_c("", "");
    sandbox.edit("x.c", "= KEYROLL_ABI", "= 2");
    compile(&sandbox, "cc -shared -fPIC -o x.so x.c");
    assert!(sandbox.fails(16, ROLL).contains("built for ABI 2"));
    assert!(
        sandbox
            .edit("keyroll.toml", "library", "symbol = 'y'\nlibrary")
            .fails(12, ROLL)
            .contains("symbol: y")
    );
    assert!(
        sandbox.edit("keyroll.toml", "x.so", "y.so").fails(12, ROLL).contains("cannot be loaded")
    );
}

#[test]
fn code_12_disables_the_view_and_the_roll_goes_on() {
    let sandbox = with_c("if (c->record[3] == 0xC2) { strcpy(c->message, \"B\"); return 12; }", "");
    let run = sandbox.run(ROLL).exits(4);
    assert!(run.text().contains("The view v did not finish: the exit `x` disabled it: B."));
    assert_eq!(from_ebcdic(&sandbox.read("out/2026-03-02/v.dat")), "001A010");
    assert_eq!(exported(&sandbox, "posting"), "001A010001B020002A030");
}

#[test]
fn inserts_by_exits_count_in_the_cycle_check() {
    let sandbox = with_c("", "entities = ['account']");
    let back = "\nVIEW w READS account FROM FEED RECORD posting FROM INPUT WRITE(SOURCE=DATA, DEST=ENTITY={posting}) ENDVIEW";
    let message = sandbox.write("exits.view", [THROUGH_X, back].concat()).fails(12, "check");
    assert!(
        message.contains("cycle") && message.contains("`v`") && message.contains("`w`"),
        "{message}"
    );
}

#[test]
fn what_get_gives_is_a_copy_and_a_spoilt_number_is_the_exits_failure() {
    let scribble = "const unsigned char *r; int32_t n; if (!c->get(c, \"posting\", 0, &r, &n)) memset((void *)r, 0, n)";
    let sandbox = with_c(scribble, "reads = ['posting']");
    sandbox.ok(ROLL);
    assert_eq!(exported(&sandbox, "posting"), "001A010001B020002A030");
    let message = with_c("c->record[6] = 0x70", "").fails(16, ROLL);
    assert!(message.contains("the exit `x`") && message.contains("AMOUNT"), "{message}");
}

#[test]
fn a_library_with_an_unresolved_symbol_is_refused_before_it_is_called() {
    let sandbox = with_c("extern int unlinked(void); unlinked()", "");
    assert!(sandbox.ok("check").stderr.contains("unlinked"));
    assert!(sandbox.fails(12, ROLL).contains("unlinked"));
}

/// The program is compiled with the flags that the manual gives.
#[test]
#[ignore = "needs GnuCOBOL"]
fn a_cobol_exit_in_ascii_needs_no_care_for_any_field() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/exits.md")).unwrap();
    let command = manual.split('`').find(|code| code.starts_with("cobc ")).unwrap();
    let table = "[exit.x]\nkind = 'write'\nlibrary = 'x.so'\nsymbol = 'ADD-FEE'\ncharset = 'ascii'";
    let sandbox = with_exit(table, THROUGH_X);
    let copybook = "01 POSTING.\n05 ACCOUNT-NO PIC 999.\n05 SMALL PIC S99 COMP.\n05 WORD PIC XX.\n05 OWED PIC S999.\n05 FEE PIC S999 COMP-3.\n";
    let program = "IDENTIFICATION DIVISION.\nPROGRAM-ID. ADD-FEE.\nDATA DIVISION.\nLINKAGE SECTION.
COPY KEYROLL.\nCOPY POSTING.\nPROCEDURE DIVISION USING KEYROLL-CALL.\nSET KEYROLL-THIS-ABI TO TRUE
IF KEYROLL-CALLING\nSET ADDRESS OF POSTING TO KEYROLL-RECORD\nIF WORD = 'ab' MOVE 'OK' TO WORD END-IF
ADD SMALL FEE TO OWED\nEND-IF\nMOVE 0 TO RETURN-CODE\nGOBACK.\n";
    let in_columns =
        |text: &str| text.lines().map(|line| format!("           {line}\n")).collect::<String>();
    sandbox.write("POSTING.cpy", in_columns(copybook)).write("x.cob", in_columns(program));
    compile(&sandbox, &format!("{command} -o x.so x.cob"));
    let record = |word, owed| {
        [ebcdic("001"), vec![0, 3], ebcdic(word), zoned(owed, 3, 0xD), packed(4, 2, 0xC)].concat()
    };
    sandbox.write("p", record("ab", -128)).ok(ROLL);
    assert_eq!(sandbox.read("out/2026-03-02/v.dat"), record("OK", -121));
}

#[test]
fn check_warns_of_numbers_that_gnucobol_stores_in_another_way() {
    let sandbox = with_c("", "charset = 'ascii'");
    assert_eq!(sandbox.ok("check").stderr, "");
    sandbox.write(
        "POSTING.cpy",
        sandbox.text("POSTING.cpy") + "           05  TALLY PIC S9(4) COMP-5.\n",
    );
    assert!(sandbox.ok("check").stderr.contains("TALLY of `posting` is COMP-1, COMP-2 or COMP-5"));
}
