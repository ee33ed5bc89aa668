//! `decode`: the open formats, and what becomes of invalid data.

use insta::assert_snapshot;

use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

const ORDER: &str = "01 ORDER-REC.
   05 BUYER. 10 NAME PIC X(4). 10 FILLER PIC X.
   05 SELLER. 10 NAME PIC X(2).
   05 LINE-COUNT PIC 9.
   05 ORDER-LINE OCCURS 0 TO 2 DEPENDING ON LINE-COUNT.
      10 PRICE PIC S9(3)V99 COMP-3.
      10 TAG PIC X OCCURS 2.
   05 FILLER OCCURS 2. 10 FLAG PIC X.
   05 CODE-X PIC X(2).
   05 CODE-N REDEFINES CODE-X PIC 99.";

fn orders() -> Vec<u8> {
    let first =
        [ebcdic("A,\"b*Cd2"), unhex("01250D"), ebcdic("xy"), unhex("404040 0000"), ebcdic("YN07")];
    [first.concat(), ebcdic("Eve *  0N AB          ")].concat()
}

fn both_formats(sandbox: &Sandbox, options: &str, input: &[u8]) -> String {
    ["csv", "jsonl"]
        .map(|format| {
            sandbox
                .convert(&format!("decode --format {format} {options}"), input)
                .exits(0)
                .transcript()
        })
        .concat()
}

#[test]
fn groups_tables_fillers_and_redefinitions() {
    let sandbox = Sandbox::with_copybook(ORDER);
    assert_snapshot!(
        both_formats(&sandbox, "", &orders())
            + &both_formats(&sandbox, "--fields FLAG,SELLER --limit 1", &orders())
    );
}

#[test]
fn tables_nest_and_move_unless_they_are_fixed() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 N PIC 9. 05 T OCCURS 0 TO 2 DEPENDING N. 10 M PIC 9. 10 U PIC X OCCURS 0 TO 2 DEPENDING M. 05 Z PIC X.",
    );
    let expected = r#"{"N":2,"T":[{"M":1,"U":["a"]},{"M":0,"U":[]}],"Z":"z"}"#.to_owned() + "\n";
    for (options, record) in
        [("", "21a0z   "), ("--tables fixed", "21a 0  z"), ("--length-layout", "21a0z")]
    {
        assert_eq!(
            sandbox
                .convert(&format!("decode --format jsonl {options}"), ebcdic(record))
                .exits(0)
                .text(),
            expected
        );
        assert_eq!(
            sandbox.convert(&format!("encode {options}"), &expected).exits(0).stdout,
            ebcdic(record)
        );
    }
}

#[test]
fn when_picks_one_record_for_each_type() {
    let sandbox = Sandbox::with_copybook(
        "01 HEAD. 05 KIND PIC X. 05 TITLE PIC X(3). 01 ITEM. 05 KIND PIC X. 05 QTY PIC 9(3).",
    );
    let (rules, file) = ("--when KIND=H:HEAD --when KIND=I:ITEM", ebcdic("HTopI042"));
    assert_snapshot!(
        both_formats(&sandbox, "", &file)
            + &both_formats(&sandbox, rules, &file)
            + &sandbox
                .convert(&format!("decode {rules}"), ebcdic("HTopX042"))
                .exits(8)
                .transcript()
            + &sandbox
                .convert("decode --when KIND=X'C8':HEAD --when *:ITEM", ebcdic("HTopX042"))
                .exits(0)
                .transcript()
    );
    for (format, options) in [("csv", ""), ("jsonl", ""), ("csv", rules), ("jsonl", rules)] {
        let decoded = sandbox.convert(&format!("decode --format {format} {options}"), &file).stdout;
        assert_eq!(sandbox.convert("encode", decoded).exits(0).stdout, file, "{format} {options}");
    }
}

#[test]
fn invalid_data_stops_the_run_unless_it_is_allowed() {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 N PIC S9(3) COMP-3.");
    let file = unhex("C1123C C2FFFF C30000 C412AC C5999D");
    sandbox.write("in.dat", &file);
    let going_on = |action| {
        sandbox
            .convert(&format!("decode --on-invalid {action} --rejects bad.dat"), &file)
            .exits(4)
            .transcript()
    };
    assert_snapshot!(
        sandbox.fails(8, "decode in.dat --copybook c.cpy -o out.csv")
            + &going_on("null")
            + &going_on("skip")
    );
    assert_eq!(sandbox.read("bad.dat"), unhex("C2FFFF C412AC"));
    sandbox.fails(12, "decode in.dat --copybook c.cpy -o in.dat");
}

#[test]
fn threads_change_neither_the_output_nor_the_error() {
    let sandbox = Sandbox::with_copybook("01 N PIC 9(7).");
    let mut file: Vec<_> =
        (0..100_000).flat_map(|number| ebcdic(&format!("{number:07}"))).collect();
    let expected: String = std::iter::once("N\n".to_owned())
        .chain((0..100_000).map(|number| format!("{number}\n")))
        .collect();
    for threads in [1, 4] {
        assert!(sandbox.convert(&format!("decode --threads {threads}"), &file).text() == expected);
        assert!(sandbox.convert(&format!("encode --threads {threads}"), &expected).stdout == file);
    }
    (file[7 * 60_000], file[7 * 70_000]) = (0, 0);
    for threads in [1, 4] {
        assert!(
            sandbox
                .convert(&format!("decode --threads {threads}"), &file)
                .exits(8)
                .stderr
                .contains("record 60001,")
        );
        let bad = expected.replace("\n60000\n", "\nx\n").replace("\n99000\n", "\ny\n");
        assert!(
            sandbox
                .convert(&format!("encode --threads {threads}"), bad)
                .exits(8)
                .stderr
                .contains("line 60002,")
        );
    }
}

#[test]
fn text_that_would_run_as_a_formula_is_guarded_and_comes_back() {
    let sandbox = Sandbox::with_copybook("01 T PIC X(12).");
    let texts = [
        "=1+1",
        "@SUM(A1)",
        "+A1",
        "-2+3",
        "'=x",
        "''-y",
        "-12.5",
        "+1 (555) 01",
        "-",
        "-1E5",
        "'quoted",
        "a=b",
    ];
    let file: Vec<_> = texts.iter().flat_map(|text| ebcdic(&format!("{text:12}"))).collect();
    let run = sandbox.convert("decode", &file).exits(0);
    let guarded = texts
        .iter()
        .enumerate()
        .map(|(at, text)| format!("{}{text}\n", if at < 6 { "'" } else { "" }));
    assert_eq!(run.text(), format!("T\n{}", guarded.collect::<String>()));
    assert!(run.stderr.starts_with("warning: 6 text cells"));
    assert_eq!(sandbox.convert("encode", &run.stdout).stdout, file);
    let exact = sandbox.convert("decode --exact", &file);
    assert_eq!(exact.text(), format!("T\n{}\n", texts.join("\n")));
    assert_eq!(sandbox.convert("encode --exact", &exact.stdout).stdout, file);
}

#[test]
fn csv_can_be_written_in_other_encodings_but_never_with_a_substitute() {
    let sandbox = Sandbox::with_copybook("01 T PIC X.");
    assert_eq!(sandbox.convert("decode --encoding windows-1252", [0x51]).stdout, b"T\n\xE9\n");
    assert_eq!(
        sandbox.convert("decode --encoding utf-16", [0x51]).stdout,
        b"\xFF\xFET\0\n\0\xE9\0\n\0"
    );
    assert!(
        sandbox
            .convert("decode --encoding shift_jis", [0x51])
            .exits(8)
            .stderr
            .contains("Shift_JIS has no 'é'")
    );
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_has_decimals_structs_and_lists() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    let sandbox = Sandbox::with_copybook(ORDER);
    let read = |input: &[u8]| {
        sandbox.convert("decode -o out.parquet", input).exits(0);
        SerializedFileReader::new(std::fs::File::open(sandbox.path("out.parquet")).unwrap())
            .unwrap()
    };
    let (file, mut text) = (read(&orders()), Vec::new());
    parquet::schema::printer::print_schema(&mut text, file.metadata().file_metadata().schema());
    text.extend(file.into_iter().flat_map(|row| format!("{}\n", row.unwrap()).into_bytes()));
    assert_snapshot!(String::from_utf8(text).unwrap());
    assert_eq!(read(&[]).metadata().file_metadata().num_rows(), 0);
    let long = read(&orders().repeat(120_000));
    assert_eq!((long.metadata().file_metadata().num_rows(), long.num_row_groups()), (240_000, 2));
}

#[test]
fn what_follows_a_table_of_invalid_size_is_null() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 N PIC 9. 05 T PIC X OCCURS 1 TO 3 DEPENDING N. 05 Z PIC X.",
    );
    let run = sandbox.convert("decode --on-invalid null --format jsonl", ebcdic("4abcz")).exits(4);
    assert_eq!(run.text(), "{\"N\":null,\"T\":[],\"Z\":null}\n");
}
