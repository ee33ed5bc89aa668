//! `show`, `diff` and `sniff`, and the diagnosis that `sniff` shares with errors.

use insta::assert_snapshot;

use crate::bytes::{ebcdic, packed, unhex};
use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 K PIC X(4). 05 NAME PIC X(18). 05 OPENED PIC 9(8). 05 DUE PIC S9(5) COMP-3. 05 FILLER PIC X(2).";

fn record(key: &str, name: &str, due: i64) -> Vec<u8> {
    [ebcdic(&format!("{key:4}{name:18}20260301")), packed(due, 3, 0xC), ebcdic("  ")].concat()
}

fn records() -> Vec<Vec<u8>> {
    let names = ["Harbor Books", "Mill Garage", "Orchard Cycles", "Bridge Bakery"];
    (0..30)
        .map(|number| {
            record(&format!("A{number:03}"), names[number * 7 % 11 % 4], 1234 * number as i64)
        })
        .collect()
}

#[test]
fn show_gives_offsets_hex_and_values() {
    let mut file = records()[..3].concat();
    file[35 + 30] = 0xAB;
    assert_snapshot!(
        Sandbox::with_copybook(COPYBOOK).convert("show --from 2 --limit 1", file).exits(0).text()
    );
}

#[test]
fn diff_pairs_records_by_key_in_any_order() {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let mut resigned = record("D", "Dee", 4);
    (resigned[32], resigned[34]) = (0x4F, 0x00);
    sandbox.write(
        "old",
        [record("A", "Ann", 1), record("B", "Bo", 2), record("C", "Cy", 3), record("D", "Dee", 4)]
            .concat(),
    );
    sandbox.write(
        "new",
        [record("E", "Eve", 5), record("B", "Bob", 20), record("A", "Ann", 1), resigned].concat(),
    );
    assert_snapshot!(sandbox.run("diff old new --copybook c.cpy --key K").exits(4).text());
    assert_eq!(
        sandbox.ok("diff old old --copybook c.cpy").text(),
        "0 changed, 0 added, 0 removed, 4 the same\n"
    );
}

#[test]
fn sniff_tells_framings_and_code_pages_apart() {
    let each = |form: &dyn Fn(&[u8]) -> Vec<u8>| {
        records().iter().flat_map(|record| form(record)).collect::<Vec<_>>()
    };
    let variable = |record: &[u8]| [&unhex("00270000"), record].concat();
    let mut shuffled = records();
    shuffled
        .iter_mut()
        .zip(["1", "A", "a"].iter().flat_map(|first| [first; 10]))
        .for_each(|(record, first)| record[0] = ebcdic(first)[0]);
    let files = [
        ("fixed", records().concat()),
        ("variable", each(&variable)),
        ("blocked", each(&|record| [unhex("002B0000"), variable(record)].concat())),
        ("lines", b"first line\r\nand the second\r\n".to_vec()),
        (
            "german",
            each(&|record| {
                [&record[..4], &unhex("40 D4 D0 93 93 85 99 40 C7 99 6A A1 85 40")].concat()
            }),
        ),
        ("japanese", each(&|record| [&record[..22], &unhex("0E 4562 4566 0F 4040")].concat())),
        ("ascii-order", shuffled.concat()),
        ("empty", Vec::new()),
    ];
    let sandbox = Sandbox::new();
    assert_snapshot!(
        files
            .map(|(name, bytes)| sandbox
                .write(name, bytes)
                .ok(&format!("sniff {name}"))
                .transcript())
            .concat()
    );
}

#[test]
fn sniff_and_decode_name_the_same_cause_of_damage() {
    let (whole, sandbox) = (records().concat(), Sandbox::with_copybook(COPYBOOK));
    let each = |form: &dyn Fn(&[u8]) -> Vec<u8>| {
        records().iter().flat_map(|record| form(record)).collect::<Vec<_>>()
    };
    // What a transfer in text mode does to every byte.
    let translator = Sandbox::with_copybook("01 T PIC X.");
    let to_ascii = |bytes: &[u8]| {
        let lines = translator.convert("decode --format jsonl", bytes).stdout;
        let character = |line: &str| {
            serde_json::from_str::<serde_json::Value>(line).unwrap()["T"]
                .as_str()
                .unwrap()
                .chars()
                .next()
        };
        String::from_utf8(lines)
            .unwrap()
            .lines()
            .zip(bytes)
            .map(|(line, &byte)| character(line).map_or(byte / 2, |c| c as u8))
            .collect::<Vec<_>>()
    };
    let damaged = [
        ("translated", each(&|record| [to_ascii(record), b"\r\n".to_vec()].concat())),
        ("line-ends", each(&|record| [record, b"\n"].concat())),
        ("cut-off", whole[..1000].to_vec()),
        ("length-words", each(&|record| [&unhex("00270000"), record].concat())),
        ("longer", each(&|record| [record, &ebcdic("xy ")].concat())),
        ("field-moved", each(&|record| [&record[..22], &ebcdic("ab"), &record[22..33]].concat())),
        ("other-version", each(&|record| [&record[..18], &record[22..]].concat())),
        ("byte-lost", [&whole[..400], &whole[401..], &[0x40]].concat()),
        ("header", [ebcdic(&format!("{:35}", "HDR".repeat(11))), whole.clone()].concat()),
    ];
    let mut report = sandbox.write("sound", &whole).ok("sniff sound --copybook c.cpy").transcript();
    for (name, bytes) in damaged {
        let message =
            sandbox.write(name, bytes).fails(8, &format!("decode {name} --copybook c.cpy -o out"));
        let cause = message.split_once("help: ").unwrap_or_else(|| panic!("{message}")).1;
        assert!(
            sandbox
                .ok(&format!("sniff {name} --copybook c.cpy"))
                .text()
                .ends_with(&format!("likely cause: {cause}")),
            "{name}"
        );
        report += &format!("{name}: {cause}");
    }
    let varying = Sandbox::with_copybook(
        "01 R. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 3 DEPENDING N. 05 Z PIC 9.",
    );
    for (file, code) in [("2ab1031a23abc4", 8), ("2abx10xyz21abx3", 8), ("2ab 10   21a  3", 0)] {
        report += &varying.convert("decode", ebcdic(file)).exits(code).stderr;
    }
    assert_snapshot!(
        report
            + &Sandbox::with_copybook("01 N PIC 9(9).")
                .convert("decode", "123456789")
                .exits(8)
                .stderr
    );
}
