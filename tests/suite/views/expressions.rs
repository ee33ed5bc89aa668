//! Operators and functions, each against a value worked out by hand.

use super::{on_file, rows};
use crate::bytes::{ebcdic, packed, unhex};
use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R.
    05 NAME PIC X(8). 88 IS-SHORT VALUE 'Al' 'Bo'. 88 IS-EARLY VALUE 'A' THRU 'C'.
    05 AMOUNT PIC S9(5)V99 COMP-3. 88 IS-OWING VALUE -999 THRU -0.01. 88 IS-NIL VALUE ZERO.
    05 DAY-TEXT PIC X(10).
    05 PARTS REDEFINES DAY-TEXT. 10 YEAR PIC 9(4). 10 FILLER PIC X(6).
    05 EMPTY PIC 9(3). 88 IS-BLANK VALUE SPACES.
    05 LOW PIC X(2). 88 IS-LOW VALUE LOW-VALUES.
    05 PAIR OCCURS 2. 10 DIGIT PIC 9. 88 IS-ODD VALUE 1 3 5 7 9.
    05 SHOWN PIC Z9.99-.
    05 HALF COMP-1.
    05 WIDE PIC N(2).";

fn sandbox(view: &str) -> Sandbox {
    let record = [
        ebcdic("Bo Diddl"),
        packed(12345, 4, 0xD),
        ebcdic("2024-02-29   "),
        vec![0; 2],
        ebcdic("47 1.50-"),
        unhex("40800000 00480069"),
    ];
    on_file(COPYBOOK, record.concat(), view)
}

/// Each expression is stored in a column of `picture`.
fn check(picture: &str, cases: &[(&str, &str)]) {
    let column = |(at, (expression, _)): (usize, &(&str, &str))| {
        format!("COLUMN C{at} PIC {picture} = {expression}\n")
    };
    let columns: String = cases.iter().enumerate().map(column).collect();
    let sandbox = sandbox(&format!("VIEW v READS in {columns} LET who = PARAM(\"who\") ENDVIEW"));
    sandbox.edit("keyroll.toml", "output.v.format", "output.v.exact = true\noutput.v.format");
    let row = rows(&sandbox, "--date 2026-01-31 --param who=Ann").remove(0);
    let found: Vec<_> =
        cases.iter().map(|(expression, _)| *expression).zip(row.split(',')).collect();
    assert_eq!(found, cases);
}

#[test]
fn arithmetic_is_exact_and_storing_cuts_decimals() {
    check(
        "S9(9)V99",
        &[
            ("1 + 2 * 3 - -4", "11.00"),
            ("(1 + 2) * {AMOUNT}", "-370.35"),
            ("2 / 3", "0.66"),
            ("-2 / 3", "-0.66"),
            ("1 / 3 * 3", "0.99"),
            ("ROUNDED(1 / 3 * 3)", "1.00"),
            ("ROUNDED(-0.005)", "-0.01"),
            ("ROUNDED({AMOUNT}, 1)", "-123.50"),
            ("ROUNDED(1550, -2)", "1600.00"),
            ("ABS({AMOUNT})", "123.45"),
            ("MOD(-11, 5)", "4.00"),
            (
                "99999999999999999999 * 99999999999999999999 / 99999999999999999999 - 99999999999999999998",
                "1.00",
            ),
            ("NUMBER(\" -12.5 \")", "-12.50"),
            ("{SHOWN} + {HALF}", "-1.00"),
            ("{DIGIT(2)} * 10 + {DIGIT OF PAIR(1)} + {YEAR}", "2098.00"),
            ("NUMBER(\"12.5-\") + ZERO", "-12.50"),
            ("-0.001", "0.00"),
        ],
    );
    check("9V9(22)", &[("2 / 3", "0.6666666666666666666600")]);
}

#[test]
fn dates_are_numbers() {
    check(
        "S9(8)",
        &[
            ("RUNDAY()", "20260131"),
            ("RUNDAY(-31)", "20251231"),
            ("RUNMONTH", "202601"),
            ("RUNMONTH(-1)", "202512"),
            ("RUNYEAR(1)", "2027"),
            ("2025-12-31", "20251231"),
            ("DATE({DAY-TEXT})", "20240229"),
            ("DATE(\"20240301\", CCYYMMDD)", "20240301"),
            ("DATE(2024060, \"CCYYDDD\")", "20240229"),
            ("DATE(1240229, CYYMMDD)", "20240229"),
            ("DATE({YEAR}, 12, 31)", "20241231"),
            ("DAYSBETWEEN(20240228, 20240301)", "2"),
            ("DAYSBETWEEN(20250101, 20240101)", "-366"),
            ("MONTHSBETWEEN(20240115, 20240314)", "1"),
            ("MONTHSBETWEEN(20240315, 20240115)", "-2"),
            ("YEARSBETWEEN(20000229, 20250228)", "24"),
            ("YEARSBETWEEN(20000229, 20250301)", "25"),
        ],
    );
}

#[test]
fn text_is_cut_joined_and_padded() {
    check(
        "X(14)",
        &[
            ("{NAME} & \"|\"", "Bo Diddl|"),
            ("SUBSTR({NAME}, 4, 3)", "Did"),
            ("SUBSTR({NAME}, 7)", "dl"),
            ("SUBSTR({NAME}, 8, 3) & \"|\"", "l  |"),
            ("LEFT({NAME}, 2) & RIGHT({NAME}, 2)", "Bodl"),
            ("TRIM(\"  a b \") & \"|\"", "a b|"),
            ("REPEAT(\"ab\", 3)", "ababab"),
            ("TEXT({AMOUNT})", "-123.45"),
            ("TEXT(-7, 3)", "-007"),
            ("X\"C1C2\"", "AB"),
            ("{PARTS}", "2024-02-29"),
            ("{WIDE}", "Hi"),
            ("PARAM(\"WHO\") & PARAM(\"other\", \"!\")", "Ann!"),
            ("\"fits once cut       \"", "fits once cut"),
        ],
    );
    check("IS X(4) JUST RIGHT", &[("\"ab  \"", "  ab")]);
    check("N(3)", &[("LEFT({NAME}, 2)", "Bo")]);
}

#[test]
fn conditions_hold_or_not() {
    let holding = [
        "\"a\" < \"A\" AND \"Z\" < \"0\"",
        "\"ab\" = \"ab   \"",
        "\"ab\" > \"ab\" & X\"00\"",
        "1.50 = 1.5 AND 1 <> 2 AND 2 >= 2 AND NOT 2 <= 1",
        "1 = 2 AND 1 = 2 OR 1 = 1",
        "1 = 1 OR 1 / 0 = 1",
        "{AMOUNT} IN (1, -123.45) AND {NAME} NOT IN (\"Bo\")",
        "{NAME} BEGINS_WITH \"Bo \" AND \"abc  \" ENDS_WITH \"bc\" AND {NAME} CONTAINS \"idd\"",
        "{NAME} LIKE \"B_ %d%l\" AND {NAME} NOT LIKE \"%d\" AND \"aab\" LIKE \"%ab%\"",
        "{IS-OWING} AND NOT {IS-NIL} AND {IS-EARLY} AND NOT {IS-SHORT}",
        "{IS-BLANK} AND {IS-LOW} AND {IS-ODD(2)} AND NOT {IS-ODD(1)}",
        "ISSPACES({EMPTY}) AND ISNOTNUMERIC({EMPTY}) AND ISNOTNULL({EMPTY})",
        "ISNULL({LOW}) AND ISNOTSPACES({LOW}) AND ISNUMERIC({AMOUNT})",
        "ISNUMERIC(\"007\") AND ISNOTNUMERIC(\"7 \") AND ISNOTNUMERIC(\"\")",
    ];
    let test = |condition| {
        format!("IF {condition} THEN SET C = \"y\" ELSE SET C = \"n\" ENDIF WRITE(SOURCE=DATA)\n")
    };
    let tests: String = holding
        .iter()
        .flat_map(|condition| [test(condition.to_string()), test(format!("NOT ({condition})"))])
        .collect();
    let found = rows(&sandbox(&format!("view v reads IN column C pic x {tests} endview")), "");
    assert_eq!(found.concat(), "yn".repeat(holding.len()));
}
