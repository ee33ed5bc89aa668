//! The number forms, functions and declared pipes that views from SAFR need.

use super::{on_file, rows};

#[test]
fn each_usage_writes_its_bytes_and_reads_them_back() {
    let cases: [(&str, &str, &[u8]); 8] = [
        ("S99 COMP-X", "-2", b"\xFE"),
        ("9(6) COMP-X", "65537", b"\x01\x00\x01"),
        ("9(4) COMP-6", "123", b"\x01\x23"),
        ("99V9 COMP-6", "12.3", b"\x01\x23"),
        ("S9(4) SORTABLE-BINARY", "2", b"\x80\x02"),
        ("S9(4) SORTABLE-BINARY", "-2", b"\x7F\xFE"),
        ("S999 SORTABLE-PACKED", "123", b"\xF1\x23"),
        ("S999 SORTABLE-PACKED", "-123", b"\x0E\xDC"),
    ];
    for (picture, value, bytes) in cases {
        let views = format!(
            "VIEW v READS in COLUMN T PIC X(9) = TEXT({{N}}) ENDVIEW VIEW raw READS in COLUMN N PIC {picture} = {value} ENDVIEW"
        );
        let sandbox = on_file(&format!("01 R. 05 N PIC {picture}."), bytes, &views);
        assert_eq!(rows(&sandbox, "")[0].trim_start_matches('\''), value, "{picture}");
        assert_eq!(sandbox.read("o/raw.dat"), bytes, "{picture}");
    }
}

#[test]
fn a_nibble_that_is_no_digit_is_bad_data() {
    for picture in ["9(4) COMP-6", "S999 SORTABLE-PACKED"] {
        let sandbox = on_file(
            &format!("01 R. 05 N PIC {picture}."),
            b"\xF1\x2C",
            "VIEW v READS in COLUMN M PIC 9999 = {N} + 1 ENDVIEW",
        );
        assert!(sandbox.fails(8, "run --out o").contains("not a valid number"));
    }
}

#[test]
fn rounding_to_even_centring_and_filling() {
    let cases = [
        ("TEXT(ROUNDEVEN(2.5, 0))", "2"),
        ("TEXT(ROUNDEVEN(3.5, 0))", "4"),
        ("TEXT(ROUNDEVEN(-0.125, 2))", "-0.12"),
        ("TEXT(ROUNDEVEN(0.1251, 2))", "0.13"),
        ("CENTER(\"ab \", 5)", " ab  "),
        ("CENTER(\" ab\", 7)", "   ab  "),
        ("FORMAT(12, \"ZZ9\", \"*\")", " 12"),
        ("FORMAT(1234, \"ZZ9\", \"*\")", "***"),
    ];
    for (expression, expected) in cases {
        let view =
            format!("VIEW v READS in COLUMN T PIC X(9) = \"<\" & {expression} & \">\" ENDVIEW");
        assert_eq!(rows(&on_file("01 R PIC X.", b"\x40", &view), ""), [format!("<{expected}>")]);
    }
}

#[test]
fn a_declared_pipe_takes_fields_by_name_or_bytes_as_they_are() {
    for (clause, expected) in [("", "2,1"), (", MOVE=NAMES", "2,1"), (", MOVE=BYTES", "1,2")] {
        let views = format!(
            "VIEW w READS in WRITE(SOURCE=INPUT, DEST=PIPE={{p}}{clause}) ENDVIEW VIEW v READS p WRITE(SOURCE=INPUT, DEST=FILE={{v}}) ENDVIEW"
        );
        let sandbox = on_file("01 R. 05 A PIC X. 05 B PIC X.", b"\xF1\xF2", &views);
        sandbox.write("p.cpy", "01 P. 05 B PIC X. 05 A PIC X.").edit(
            "keyroll.toml",
            "[file.in]",
            "[pipe.p]\ncopybook = 'p.cpy'\n[file.in]",
        );
        assert_eq!(rows(&sandbox, ""), [expected]);
    }
}
