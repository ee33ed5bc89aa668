//! KEEP, AT blocks, FAIL, paragraphs, records with values, and the functions that came with them.

use super::{on_file, rows, with_views};
use crate::bytes::ebcdic;

const COPYBOOK: &str = "01 R. 05 G PIC X. 05 N PIC 9.";
const TOTALS: &str = "VIEW v READS in
  KEEP total PIC 99
  KEEP groups PIC 9 = 5
  SKIPIF({N} = 0)
  COLUMN LINE PIC X(12)
  LET total = {total} + {N}
  AT START SET LINE = \"start \" & {G} PERFORM print ENDAT
  AT BREAK {G}
    SET LINE = {G} & TEXT({N}) & \" \" & TEXT({total}) PERFORM print
    LET total = 0 LET groups = {groups} + 1
  ENDAT
  AT END SET LINE = \"end \" & TEXT({groups}) PERFORM print ENDAT
  PARAGRAPH print WRITE(SOURCE=DATA) ENDPARAGRAPH
ENDVIEW";

#[test]
fn blocks_run_around_the_selected_records_and_on_an_empty_input() {
    let sandbox = on_file(COPYBOOK, ebcdic("Z0A1B0A2B4C0"), TOTALS);
    assert_eq!(rows(&sandbox, ""), ["start A", "A2 3", "B4 4", "end 7"]);
    assert_eq!(rows(sandbox.write("in.dat", ""), ""), ["start", "end 5"]);
}

#[test]
fn a_keep_that_overflows_and_fail_are_bad_data() {
    let sandbox = on_file(COPYBOOK, ebcdic(&"A9".repeat(12)), TOTALS);
    let message = sandbox.run("run --out o").exits(8).stderr;
    assert!(message.contains("record 12") && message.contains("total"), "{message}");
    sandbox.write("v.view", "VIEW v READS in AT END FAIL(\"last was \" & {G}) ENDAT ENDVIEW");
    assert!(sandbox.run("run --out o").exits(8).stderr.contains("last was A"));
    assert!(!sandbox.path("o/v.csv").exists());
}

#[test]
fn the_first_record_with_a_fault_is_named_whichever_view_meets_it() {
    let view = |name, bad| {
        format!("VIEW {name} READS in IF {{N}} = {bad} THEN FAIL(\"{name}\") ENDIF ENDVIEW ")
    };
    let sandbox = on_file(COPYBOOK, ebcdic("A1A2A3"), &(view("v", 3) + &view("w", 2)));
    for way in ["always", "never"].into_iter().skip(usize::from(cfg!(not(feature = "jit")))) {
        let message =
            sandbox.shell(&format!("KEYROLL_JIT={way} keyroll run --out o")).exits(8).stderr;
        assert!(message.contains("record 2"), "{message}");
    }
}

#[test]
fn a_record_starts_with_the_values_of_its_01() {
    let view = "VIEW v READS in
        RECORD lines AS HEAD WRITE(DEST=FILE={lines})
        RECORD lines AS DETAIL SET SHOWN = {lines.SHOWN} + {N} WRITE(DEST=FILE={lines}) WRITE(SOURCE=INPUT)
        ENDVIEW";
    let sandbox = on_file(COPYBOOK, ebcdic("A2"), view);
    let lines = "01 HEAD. 05 FILLER PIC X(3) VALUE 'No'. 05 FILLER PIC X(3) VALUE ALL '-'.
        01 DETAIL. 05 SHOWN PIC 99 VALUE 40. 05 FILLER PIC X VALUE QUOTE.";
    sandbox.write("l.cpy", lines).edit(
        "keyroll.toml",
        "[file",
        "output.lines.copybook = 'l.cpy'\n[file",
    );
    sandbox.ok("run --out o");
    assert_eq!(
        sandbox.read("o/lines.dat"),
        [ebcdic("No ---42"), vec![0x7F], ebcdic("   ")].concat()
    );
}

#[test]
fn each_function_gives_its_value() {
    let cases = [
        ("TEXT(TRUNC(-2.789, 1))", "-2.7"),
        ("TEXT(LEAST(3, -1, 2)) & TEXT(GREATEST(3, 7))", "-17"),
        ("TEXT(TRUNC(POWER(0.5, -60), 6))", "1152921504606846976.000000"),
        ("TEXT(POWER(1.1, 2)) & TEXT(POWER(5, 0))", "1.211"),
        ("TEXT(ROUNDED(1000 * POWER(1 + 0.05 / 12, 360), 2))", "4467.74"),
        ("FORMAT(-1234.5, \"ZZ,ZZ9.99-\")", "\" 1,234.50-\""),
        ("UPPER(\"aé\") & LOWER(\"BÜ\") & TEXT(LENGTH(\"ab \"))", "AÉbü3"),
        ("TEXT(POSITION(\"b\", \"abb\")) & TEXT(POSITION(\"x\", \"abb\"))", "20"),
        ("REPLACE(\"a-b-c\", \"-\", \"::\")", "a::b::c"),
        ("TEXT(ADDDAYS(2024-02-28, 2))", "20240301"),
        ("TEXT(ADDMONTHS(2026-01-31, -2))", "20251130"),
        ("TEXT(MONTHEND(2024-02-03)) & TEXT(WEEKDAY(2026-03-01))", "202402297"),
        (
            "DATETEXT(2026-02-03, \"MM/DD/CCYY\") & DATETEXT(2026-02-03, \"YYDDD\")",
            "02/03/202626034",
        ),
        (
            "TEXT(DATE(\"31.12.49\", \"DD.MM.YY\")) & TEXT(DATE(500101, \"YYMMDD\"))",
            "2049123119500101",
        ),
    ];
    let writes = cases.map(|(value, _)| format!("SET T = {value} WRITE(SOURCE=DATA)\n")).concat();
    let sandbox = on_file(
        COPYBOOK,
        ebcdic("A1"),
        &format!("VIEW v READS in COLUMN T PIC X(30)\n{writes}ENDVIEW"),
    );
    sandbox.edit("keyroll.toml", "[file", "output.v.exact = true\n[file");
    assert_eq!(rows(&sandbox, ""), cases.map(|(_, expected)| expected));
    sandbox.edit("keyroll.toml", "[file", "repository.century_starts = 1900\n[file");
    assert_eq!(rows(&sandbox, "").last().unwrap(), "1949123119500101");
}

#[test]
fn the_words_of_these_statements_may_still_be_names() {
    let view = "VIEW v READS in LET keep = {N} LET at = 1 LOOKUP before IN in KEY(\"A\")
        COLUMN ORDER PIC 9 = {keep} + {at} COLUMN PERFORM PIC X = {before.G} COLUMN FAIL PIC X ENDVIEW";
    let sandbox = on_file(COPYBOOK, ebcdic("A1"), view);
    sandbox.edit("keyroll.toml", "path =", "key = ['G']\npath =");
    assert_eq!(rows(&sandbox, ""), ["2,A,"]);
}

#[test]
fn plan_refuses_a_view_that_runs_in_order_and_its_advice_works() {
    let numbering = "KEEP n PIC 99 LET n = {n} + 1 COLUMN PLACE PIC 99 = {n} ENDVIEW";
    let sandbox = with_views(&format!("VIEW v READS policy FROM ALL {numbering}"), &["v"]);
    let plan = "plan --date 2026-03-04 --shards 2 -o plan";
    let expected = rows(&sandbox, "");
    assert!(sandbox.run(plan).exits(12).stderr.contains("write to a pipe"));
    let piped = "VIEW w READS policy FROM ALL WRITE(SOURCE=INPUT, DEST=PIPE={p}) ENDVIEW";
    sandbox.write("v.view", format!("{piped} VIEW v READS p {numbering}"));
    for line in [plan, "work plan --shard 1", "work plan --shard 0", "commit plan"] {
        sandbox.ok(line);
    }
    assert!(expected.len() > 2);
    assert_eq!(sandbox.text("out/2026-03-04/v.csv").lines().skip(1).collect::<Vec<_>>(), expected);
}
