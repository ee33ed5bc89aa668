//! `encode`: CSV as people save it, and values that do not fit.

use insta::assert_snapshot;

use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::with_copybook(
        "01 R. 05 ITEM-NO PIC 99. 05 NAME PIC X(5). 05 NET-AMOUNT PIC S9(5)V99 COMP-3.",
    )
}

#[test]
fn every_ordinary_way_of_saving_one_table_gives_the_same_records() {
    let expected =
        [ebcdic("01Caf"), unhex("51 40 0123450C"), ebcdic("02a,\"b "), unhex("0000050D")].concat();
    let plain = "ITEM-NO,NAME,NET-AMOUNT\n1,Café,1234.5\n2,\"a,\"\"b\",-0.5\n";
    let texts = [
        plain.to_owned(),
        format!("\u{FEFF}{plain}"),
        plain.replace('\n', "\r\n") + "\x1A",
        plain.replace('\n', "\r"),
        plain.trim_end().to_owned(),
        plain.replace('é', "e\u{301}"),
        plain.replace("ITEM-NO,NAME,NET-AMOUNT", " item_no ,\"Name\",Net Amount"),
        plain.replace("ITEM-NO", "R.ITEM-NO").replace("NAME", "NAME OF R"),
        plain.replace('\n', ",,\n"),
        plain.replace(',', ", ").replace("a, ", "a,"),
        plain.replace("\n2", "\n\n,,\n  \nITEM-NO,NAME,NET-AMOUNT\n2"),
        format!("Items for March,,\nName\n\n{plain}"),
        plain.replace("1234.5", "\"1,234.50\"").replace("-0.5", "(0.50)"),
        "sep=;\nITEM-NO;NAME;NET-AMOUNT\n1;Café;1.234,50\n2;\"a,\"\"b\";-0,5\n".to_owned(),
        "NET-AMOUNT\tITEM-NO\tNAME\n1 234.50\t01\tCafé   \n.5-\t2.0\ta,\"b\n".to_owned(),
        "{\"ITEM-NO\":1,\"NAME\":\"Caf\\u00e9\",\"NET-AMOUNT\":1.2345e3}\r\n\r\n{\"net_amount\":\"-0.50\",\"NAME\":\"a,\\\"b\",\"ITEM-NO\":2}".to_owned(),
    ];
    let utf16 = |mark: &str, order: fn(u16) -> [u8; 2]| {
        format!("{mark}{plain}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let windows = plain.chars().map(|character| character as u8).collect();
    let encoded = [
        utf16("\u{FEFF}", u16::to_le_bytes),
        utf16("\u{FEFF}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
        windows,
    ];
    let sandbox = sandbox();
    for form in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let run = sandbox.convert("encode", &form);
        assert!(
            run.code == 0 && run.stdout == expected,
            "{}\n{}",
            String::from_utf8_lossy(&form),
            run.stderr
        );
    }
}

#[test]
fn what_does_not_fit_or_is_ambiguous_is_named_with_its_place() {
    let rows = [
        "100,a,0",
        "-1,a,0",
        "1,toolong,0",
        "1,€,0",
        "1,a,0.125",
        "1,a,1.23457E+11",
        "1,a,n/a",
        "1,a",
        "1,a,b,0",
        "1,\"a,0\n2,b,0",
    ];
    let csv = rows.map(|row| format!("ITEM-NO,NAME,NET-AMOUNT\n1,\"x\ny\",0\n\n{row}\n"));
    let files = [
        "ITEM-NO;NAME;NET-AMOUNT\n1;a;1.250\n",
        "ITEM-NO;NAME;NET-AMOUNT\n1;a;1,5\n2;a;1.5\n",
        "ITEM-NO,NAME,NET-AMOUNT\n1,a,1.250\n2,a,\"1,5\"\n",
        "ITEM-NO,NAMES,NET-AMOUNT\n",
        "ITEM-NO,NAME,name\n",
        "ITEM-NO,NAME\n",
        "1,a,0\n",
        "",
        "{\"ITEM-NO\":1,\"NAME\":true}",
        "{\"ITEM-NO\":1,\"ITEM-NO\":2}",
        "{}\n{\"ITEM-NO\":1,",
        "[\n{}\n]",
    ];
    let sandbox = sandbox();
    let refusal =
        |text: &[u8]| sandbox.write("in", text).fails(8, "encode in --copybook c.cpy -o out");
    let messages: String =
        csv.iter().map(String::as_str).chain(files).map(|text| refusal(text.as_bytes())).collect();
    assert_snapshot!(messages + &refusal(b"ITEM-NO,NAME,NET-AMOUNT\n1,\xC3\xA9,0\n2,\xE9,0\n"));
}

#[test]
fn flags_settle_what_the_file_leaves_open() {
    let encoded = |options: &str, text: &[u8]| {
        sandbox().convert(&format!("encode {options}"), text).exits(0).stdout
    };
    let record = |name: &str, amount: &str| [ebcdic("01"), unhex(name), unhex(amount)].concat();
    assert_eq!(
        encoded("--decimal comma", b"ITEM-NO;NAME;NET-AMOUNT\n1;;1.250\n"),
        record("4040404040", "0125000C")
    );
    assert_eq!(
        encoded("--allow-missing --ignore-unknown --delimiter :", b"ITEM-NO:NOTE\n1:x\n"),
        record("4040404040", "40404040")
    );
    assert_eq!(
        encoded("--codepage 1025 --encoding koi8-r", b"ITEM-NO,NAME,NET-AMOUNT\n1,\xE1,0\n"),
        record("B940404040", "0000000C")
    );
}

#[test]
fn a_table_and_its_size_must_agree() {
    let sandbox = Sandbox::with_copybook("01 R. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 2 DEPENDING N.");
    assert_eq!(sandbox.convert("encode", r#"{"T":["a"]}"#).exits(0).stdout, ebcdic("1a "));
    assert_eq!(sandbox.convert("encode", "N,T(1)\n2,a").exits(0).stdout, ebcdic("2a "));
    let wrong = ["N,T(1),T(2)\n1,a,b", "N\n3", r#"{"N":2,"T":["a"]}"#, r#"{"T":["a","b","c"]}"#];
    assert_snapshot!(wrong.map(|text| sandbox.convert("encode", text).exits(8).stderr).concat());
}

#[test]
fn the_first_branch_with_values_is_written_and_a_disagreement_is_counted() {
    let sandbox = Sandbox::with_copybook("01 R. 05 X PIC XX. 05 N REDEFINES X PIC 99.");
    let run = sandbox.convert("encode", "X,N\n,7\n08,8\nAB,9\n").exits(0);
    assert_eq!(run.stdout, ebcdic("0708AB"));
    assert!(run.stderr.contains("the first is N on line 4"), "{}", run.stderr);
}

#[test]
fn a_blank_record_is_not_taken_for_an_empty_row() {
    let (sandbox, file) = (sandbox(), [0x40; 22]);
    let decoded = sandbox.convert("decode", file).exits(0);
    assert_eq!(decoded.text(), "ITEM-NO,NAME,NET-AMOUNT\n\"\",,\n\"\",,\n");
    assert_eq!(sandbox.convert("encode", &decoded.stdout).stdout, file);
}

#[test]
fn quoted_line_ends_survive_the_cuts_between_chunks() {
    let (rows, record) =
        ("1,\"\n\"\"\r\n\",0\r\n", [ebcdic("01"), unhex("25 7F 0D 25 40 0000000C")].concat());
    let run = sandbox()
        .convert("encode", format!("ITEM-NO,NAME,NET-AMOUNT\r\n{}", rows.repeat(100_000)))
        .exits(0);
    assert!(run.stdout == record.repeat(100_000));
}

#[test]
fn a_longer_branch_that_agrees_is_not_cut() {
    let sandbox = Sandbox::with_copybook("01 H. 05 X PIC XX. 01 D. 05 Y PIC X(4). 05 Z PIC 9.");
    let run = sandbox.convert("encode", "X,Y,Z\nab,abcd,7\n").exits(0);
    assert_eq!((run.stdout, &*run.stderr), (ebcdic("abcd7"), ""));
}

#[test]
fn values_must_lie_in_the_branch_that_when_picks() {
    let sandbox = Sandbox::with_copybook("01 R. 05 T PIC X. 05 A PIC XX. 05 B REDEFINES A PIC 99.");
    let encode =
        |row: &str| sandbox.convert("encode --when T=A:A --when T=B:B", format!("T,A,B\n{row}\n"));
    assert_eq!(encode("B,xy,7").exits(0).stdout, ebcdic("B07"));
    for row in ["B,xy,", "A,,7", "Z,,7"] {
        assert!(encode(row).exits(8).stderr.contains("--when does not pick"), "{row}");
    }
}

#[test]
fn a_row_of_totals_is_pointed_out() {
    let run = sandbox().convert("encode", "ITEM-NO,NAME,NET-AMOUNT\n1,a,2\n,TOTAL,2\n").exits(0);
    assert!(run.stderr.contains("line 3 looks like a total"), "{}", run.stderr);
}

#[test]
fn a_null_in_a_binary_field_is_pointed_out() {
    let run = Sandbox::with_copybook("01 R. 05 K PIC X. 05 B PIC 9(4) COMP.")
        .convert("encode", "K,B\na,\n")
        .exits(0);
    assert_eq!(run.stdout, unhex("81 4040"));
    assert!(run.stderr.contains("1 null in binary"), "{}", run.stderr);
}
