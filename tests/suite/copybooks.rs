//! Copybooks, through `layout`.

use insta::assert_snapshot;

use crate::bytes::ebcdic;
use crate::sandbox::{Sandbox, fixture};

/// Each item as `NAME offset+length`, then the record's length.
pub fn layout(source: impl AsRef<[u8]>) -> String {
    let json = Sandbox::new().write("c.cpy", source).ok("layout c.cpy --json").json();
    let item = |field: &serde_json::Value| {
        format!("{} {}+{}", field["name"].as_str().unwrap(), field["offset"], field["length"])
    };
    format!(
        "{} = {}",
        json["fields"].as_array().unwrap().iter().map(item).collect::<Vec<_>>().join(", "),
        json["length"]
    )
}

#[test]
fn a_copybook_as_it_comes_off_a_mainframe() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAIM.cpy", std::fs::read(fixture("copybooks/CLAIM.cpy")).unwrap());
    assert_snapshot!(sandbox.ok("layout CLAIM.cpy").text());
}

#[test]
fn layout_as_json() {
    let source = "01 R. 05 N PIC 9. 05 T OCCURS 1 TO 3 DEPENDING ON N. 10 A PIC S9V9 COMP-3. 10 B REDEFINES A PIC XX.";
    assert_snapshot!(Sandbox::new().write("c.cpy", source).ok("layout c.cpy --json").text());
}

#[test]
fn every_ordinary_way_of_saving_one_copybook_reads_the_same() {
    let lines = ["01  R.", "    05  A  PIC X(3).", "    05  B  PIC S9(5)", "        COMP-3."];
    let each = |form: &dyn Fn(usize, &str) -> String| {
        lines.iter().enumerate().map(|(at, line)| form(at, line)).collect::<String>()
    };
    let plain = each(&|_, line| format!("       {line}\n"));
    let forms = [
        plain.clone(),
        plain.to_lowercase(),
        plain.replace('\n', "\r\n") + "\x1A",
        plain.replace('\n', "\r"),
        format!("\u{FEFF}{plain}"),
        plain.replace("       ", "\t"),
        plain.trim_end().trim_end_matches('.').to_owned(),
        plain.replace("  PIC", ", PIC"),
        plain.replace("X(3)", "X (3)"),
        format!("       FD  F RECORDING MODE F.\n{plain}"),
        format!("       FD  F RECORD CONTAINS\n           6 CHARACTERS\n{plain}"),
        format!("{plain}    *>     05  OLD  PIC X.\n"),
        format!("       EXEC SQL DECLARE T TABLE (A CHAR(3)) END-EXEC.\n{plain}"),
        each(&|_, line| format!("{line}\n")),
        each(&|_, line| format!("      {line}\n")),
        each(&|_, line| format!("{line} *> don't mind this\n* or this.\n")),
        each(&|at, line| format!("{at:06} {line}\n{at:06}\n{at:06}* it's a comment\n")),
        each(&|at, line| format!("{at:6} {line}\n")),
        each(&|at, line| format!("CHG{at:03} {line:65}AB{at:06}\n")),
        each(&|at, line| format!("{at:06} {line:>65}{at:08}\n")),
        each(&|_, line| format!("{:66}{line}\n", "")),
        each(&|at, line| {
            if at == 3 {
                format!("{at:06} {line:>90}\n")
            } else {
                format!("{at:06} {line:65}TAG{at}\n")
            }
        }),
    ];
    let utf16 =
        [0xFF, 0xFE].into_iter().chain(plain.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let latin = [b"      * caf\xE9\n", plain.as_bytes()].concat();
    let cards = each(&|at, line| format!("{at:06} {line:65}AB{at:06}"));
    let on_the_host = [
        ebcdic(&cards),
        lines.iter().flat_map(|line| [ebcdic(line), vec![0x15]].concat()).collect(),
    ];
    for form in forms
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, latin, cards.into_bytes()])
        .chain(on_the_host)
    {
        assert_eq!(
            layout(&form).to_uppercase(),
            "R 0+6, A 0+3, B 3+3 = 6",
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn sizes_follow_ibm() {
    let sizes = [
        ("9(4) COMP", 2),
        ("9(5) COMP", 4),
        ("S9(9) COMP-5", 4),
        ("9(10) BINARY", 8),
        ("S9(16)V99 COMP-4", 8),
        ("9(4) COMP-3", 3),
        ("S9(5) COMP-3", 3),
        ("S9(3) SIGN TRAILING SEPARATE", 4),
        ("999PP", 3),
        ("SVPP9(5) COMP-3", 3),
        ("$$,$$9.99CR", 11),
        ("ZZ9V99-", 6),
        ("XXBXX/XX", 8),
        ("N(3)", 6),
        ("9(3) USAGE NATIONAL", 6),
        ("G(4) DISPLAY-1", 8),
        ("+9.9(3)E+99", 10),
        ("S9(38)", 38),
    ];
    for (picture, len) in sizes {
        assert_eq!(
            layout(format!("01 A PIC {picture}.")),
            format!("A 0+{len} = {len}"),
            "{picture}"
        );
    }
}

#[test]
fn groups_tables_and_redefinitions_are_placed_as_ibm_does() {
    let cases = [
        ("05 A PIC X. 05 B PIC X.", "A 0+1, B 1+1 = 2"),
        ("77 X PIC X(20). 01 A PIC X(4) EXTERNAL. 77 Y PIC X.", "A 0+4 = 4"),
        (
            "01 R SYNC. 05 A PIC X. 05 B COMP-1. 05 C PIC X. 05 D COMP-2. 05 E PIC X. 05 F INDEX. 05 G POINTER.",
            "R 0+36, A 0+1, B 4+4, C 8+1, D 16+8, E 24+1, F 28+4, G 32+4 = 36",
        ),
        ("01 R GROUP-USAGE NATIONAL. 05 A PIC N. 05 B PIC 99.", "R 0+6, A 0+2, B 2+4 = 6"),
        ("01 A PIC X(4). 01 B PIC X(9).", "A 0+4, B 0+9 = 9"),
        ("01 R SIGN LEADING SEPARATE. 05 A PIC S9. 05 B PIC 9.", "R 0+3, A 0+2, B 2+1 = 3"),
        (
            "01 R. 05 A PIC X. 05 B REDEFINES A PIC XXX. 05 C PIC X.",
            "R 0+4, A 0+1, B 0+3, C 3+1 = 4",
        ),
        (
            "01 R. 05 OCCURS 2. 10 A PIC X OCCURS 3. 10 B PIC X. 05 C PIC X.",
            "R 0+9, FILLER 0+8, A 0+3, B 3+1, C 8+1 = 9",
        ),
        ("01 R. 05 A PIC X. 05 B PIC X. 66 C RENAMES A THRU B.", "R 0+2, A 0+1, B 1+1 = 2"),
        ("01 R SYNC. 05 A PIC X. 05 G. 10 B PIC 9(18) COMP.", "R 0+12, A 0+1, G 4+8, B 4+8 = 12"),
        (
            "01 R. 05 A PIC X. 05 T OCCURS 10. 10 B PIC X. 10 C PIC 9(6) COMP SYNC. 10 D PIC 9(3) COMP SYNC. 10 E PIC X(5).",
            "R 0+161, A 0+1, T 1+160, B 1+1, C 4+4, D 8+2, E 10+5 = 161",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(layout(source), expected);
    }
}

#[test]
fn all_mistakes_are_reported_at_once_with_their_lines() {
    let source = "       01  R.
           05  A  PIC X(3)
           05  B  PIC 9(3) COMP-33.
           05  C  PIC 9(39).
           05  D  REDEFINES A PIC X.
           05  E  OCCURS 1 TO 5 DEPENDING ON COUNTER PIC X.
           05  F.
           05  G  PIC X COMP-3.
           05  H  PIC X VALUE 'OPEN.
           05  I  PIC X(1000) OCCURS 999999999.
";
    assert_snapshot!(Sandbox::new().write("BAD.cpy", source).fails(12, "layout BAD.cpy"));
}

#[test]
fn copy_statements_nest_and_replace() {
    let sandbox = Sandbox::with_copybook(
        "01 :R:.
           COPY outer REPLACING ==:TAG:== BY ==WS== LEADING ==OLD== BY ==NEW== ==X(2)== BY ==X(5)==.
           COPY 'lib/INNER.CPY' REPLACING ==:P:== BY ==== TRAILING ==ID== BY ==NO== 'A' BY 'B'.",
    );
    sandbox.write(
        "OUTER",
        "000100     05 :TAG:-A PIC X(2).\n000200     COPY INNER REPLACING ==:P:== BY ==OLD==.\n",
    );
    sandbox.write("lib/inner.cpy", "05 :P:X-ID PIC 9 VALUE 'A'.");
    let fields =
        sandbox.ok("layout c.cpy --json -I lib --replace :R:=TOP").json()["fields"].clone();
    let summary = |field: &serde_json::Value| {
        format!("{} {}", field["path"].as_str().unwrap(), field["length"])
    };
    assert_eq!(
        fields.as_array().unwrap().iter().map(summary).collect::<Vec<_>>(),
        ["TOP 7", "TOP.WS-A 5", "TOP.NEWX-ID 1", "TOP.X-NO 1"]
    );
    assert_snapshot!(sandbox.fails(12, "layout c.cpy"));
}

#[test]
fn what_would_exhaust_memory_is_refused() {
    let refusal = |sandbox: &Sandbox, expected: &str| {
        let message = sandbox.fails(12, "decode c.cpy --copybook c.cpy");
        assert!(message.contains(expected), "{message}");
    };
    refusal(Sandbox::with_copybook("01 R. COPY a.").write("a", "COPY c."), "copies itself");
    let doubling = Sandbox::with_copybook("01 R. COPY m0.");
    let replacing = Sandbox::with_copybook("01 R. COPY m0.");
    for level in 0..30 {
        doubling.write(&format!("m{level}"), format!("COPY m{0}. COPY m{0}.", level + 1));
        replacing.write(
            &format!("m{level}"),
            format!("COPY m{} REPLACING A BY ==A A A A==.", level + 1),
        );
    }
    refusal(doubling.write("m30", "05 A PIC X."), "2000 times");
    refusal(replacing.write("m30", "05 A PIC X."), "too large");
    refusal(
        &Sandbox::with_copybook(
            "01 R. 05 T OCCURS 999999999. 10 U PIC X OCCURS 99999999999999999999999.",
        ),
        "past the limit",
    );
    refusal(
        &Sandbox::with_copybook("01 R. 05 T OCCURS 1000. 10 U PIC X OCCURS 1000."),
        "500,000 items",
    );
    refusal(&Sandbox::with_copybook(&" ".repeat(5 << 20)), "larger than 4 MiB");
}

#[test]
fn a_star_in_the_margin_before_an_entry_needs_the_source_format() {
    let sandbox = Sandbox::with_copybook(
        "       01  R.\n*          05  OLD PIC X.\n           05  K PIC XX.\n",
    );
    assert_snapshot!(sandbox.fails(12, "layout c.cpy"));
    assert_eq!(sandbox.ok("layout c.cpy --json --source-format fixed").json()["length"], 3);
    assert_eq!(sandbox.ok("layout c.cpy --json --source-format free").json()["length"], 2);
}

#[test]
fn one_record_can_be_picked_and_names_may_be_japanese() {
    let sandbox = Sandbox::new();
    sandbox.write("c.cpy", b"01 A PIC X. 77 N PIC 99.\n01 B. 05 \x93\xFA\x96\x7B PIC X(7).\n");
    assert_eq!(sandbox.ok("layout c.cpy --json --record b").json()["fields"][1]["name"], "日本");
    assert_eq!(sandbox.ok("layout c.cpy --json --record N").json()["length"], 2);
    assert!(sandbox.fails(12, "layout c.cpy --record OTHER").contains("its records are A, N, B"));
}

#[test]
fn what_other_compilers_and_precompilers_take_is_read() {
    let cases = [
        (
            "78 N VALUE 3. 78 M VALUE IS N * 2 + 1. 01 R. 05 A PIC X(N)9(M) OCCURS N. 78 S VALUE 'a'. 05 B PIC X VALUE S.",
            31,
        ),
        ("01 N CONSTANT AS 4. 78 UNUSED VALUE LENGTH OF R. 01 R PIC X(N).", 4),
        (
            "01 R. 05 A PIC U(3). 05 B PIC U BYTE-LENGTH 5 USAGE UTF-8. 05 C PIC 9(3) COMP-X. 05 D PIC 9(3) COMP-6.",
            21,
        ),
        (
            "REPLACE ==:N:== BY ==5==. 01 R. 05 A PIC X(:N:). REPLACE ==:N:== BY ==2==. 05 B PIC X(:N:). REPLACE OFF.",
            7,
        ),
        (
            "EXEC SQL INCLUDE SQLCA END-EXEC. 01 R. EXEC SQL INCLUDE PART END-EXEC.\n++INCLUDE PART\n05 C PIC X.",
            13,
        ),
        (
            "EXEC SQL DECLARE S.T TABLE\n( A CHAR(2) NOT NULL,\n B DECIMAL(5, 2)\n) END-EXEC.\n01 R. 10 A PIC XX.",
            2,
        ),
        ("01 R. 05 D PIC 9(6) DATE FORMAT IS YYXXXX.", 6),
        ("01 R. 05 A PIC X. 05 B PIC X OCCURS 1 TO 9 DEPENDING ON EIBCALEN.", 10),
    ];
    for (source, length) in cases {
        let sandbox = Sandbox::with_copybook(source);
        assert_eq!(
            sandbox.write("PART.cpy", "05 P PIC X(6).").ok("layout c.cpy --json").json()["length"],
            length,
            "{source}"
        );
    }
}

#[test]
fn an_error_names_the_flag_that_cures_it() {
    let cases = [
        ("01 'X'-REC. 05 'X'-NAME PIC X.", "--replace \"'X'=WS\""),
        ("01 R. 05 (TAG)-NAME PIC X.", "--replace \"(TAG)=WS\""),
        ("01 R PIC Z.ZZZ.ZZ9,99.", "--decimal-point-is-comma"),
        ("01 R. 05 B PIC X OCCURS 1 TO 9 DEPENDING ON EIBCALEN. 05 C PIC X.", "--tables fixed"),
    ];
    for (source, flag) in cases {
        let sandbox = Sandbox::with_copybook(source);
        let message = sandbox.fails(12, "layout c.cpy");
        assert!(message.contains(flag), "{message}");
        sandbox.shell(&format!("keyroll layout c.cpy {flag}")).exits(0);
    }
    let message = Sandbox::with_copybook("01 R.\n  05 A PIC 9 COMP-9.\n  05 BB PIC 9 COMP-9.\n")
        .fails(12, "layout c.cpy");
    assert!(message.contains("COMP-9") && !message.contains("column 7"), "{message}");
    Sandbox::with_copybook("78 N VALUE 1 + 2 * 3. 01 R PIC X(N).").fails(12, "layout c.cpy");
    assert!(Sandbox::new().fails(2, "decode d").contains("Example: keyroll decode"));
}

#[test]
fn a_utf8_field_keeps_its_bytes_in_any_code_page() {
    let sandbox = Sandbox::with_copybook("01 R. 05 T PIC U(2).");
    sandbox.write("t.csv", "T\né€\n").ok("encode t.csv --copybook c.cpy -o d");
    assert_eq!(sandbox.read("d"), b"\xC3\xA9\xE2\x82\xAC   ");
    assert_eq!(sandbox.ok("decode d --copybook c.cpy").text(), "T\né€\n");
    assert!(
        sandbox
            .write("t.csv", "T\nabc\n")
            .fails(8, "encode t.csv --copybook c.cpy -o d")
            .contains("2 characters")
    );
}
