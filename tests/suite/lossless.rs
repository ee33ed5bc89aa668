//! `--lossless`: any bytes come back, and an edited value still wins.

use fastrand::Rng;
use insta::assert_snapshot;

use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

#[test]
fn an_edited_value_wins_over_the_kept_bytes() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 A PIC S9(3) COMP-3. 05 PIC X. 05 BAD PIC 9. 05 T PIC X(3). 05 X PIC XX. 05 N REDEFINES X PIC 99.",
    );
    let file = unhex("123F 5C 81 C10000 F1F2");
    let decoded = sandbox.convert("decode --lossless", &file).exits(0);
    assert_snapshot!(decoded.transcript());
    let edited = |row: &str| {
        sandbox.convert("encode", decoded.text().replace("123,,A,12,12", row)).exits(0).stdout
    };
    assert_eq!(edited("123.0,,A,12,12"), file);
    assert_eq!(edited("-124,,A,12,12"), unhex("124D 5C 81 C10000 F1F2"));
    assert_eq!(edited(",7,AB,12,12"), unhex("4040 5C F7 C1C240 F1F2"));
    assert_eq!(edited("123,,A,zz,12"), unhex("123F 5C 81 C10000 A9A9"));
    assert_eq!(edited("123,,A,12,34"), unhex("123F 5C 81 C10000 F3F4"));
    assert!(
        sandbox
            .convert("encode", decoded.text().replace("123,,A,", "1234,,A,"))
            .exits(8)
            .stderr
            .contains("field A")
    );
}

#[test]
fn a_clean_record_needs_no_bytes() {
    let sandbox = Sandbox::with_copybook("01 R. 05 A PIC S99. 05 PIC X. 05 T PIC XX.");
    assert_eq!(
        sandbox.convert("decode --lossless --format jsonl", ebcdic("1B x ")).text(),
        "{\"A\":12,\"T\":\"x\",\"_bytes\":\"\"}\n"
    );
}

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "PIC X(3)", "PIC X(2) JUST", "PIC 99", "PIC S9V9", "PIC S9 LEADING SEPARATE", "PIC S99 COMP-3", "PIC 9 COMP-3",
    "PIC S9(4) COMP", "PIC 9PP", "COMP-1", "COMP-2", "PIC N", "PIC 9 NATIONAL", "PIC G", "PIC Z9-", "PIC $$9", "PIC S9.9",
];

/// Items at `level` and below: fields, fillers, groups, tables and redefinitions.
fn items(level: u8, names: &mut std::ops::RangeFrom<u32>, random: &mut Rng) -> String {
    let mut source = String::new();
    for _ in 0..random.u8(1..4) {
        let name = format!("F{}", names.next().unwrap());
        let (kind, field) =
            (random.u8(..if level < 20 { 9 } else { 4 }), random.choice(FIELDS).unwrap());
        let mut inner = || items(level + 5, names, random);
        source += &match kind {
            0 => format!("{level} FILLER {field}.\n"),
            1..4 => format!("{level} {name} {field}.\n"),
            4 => format!("{level} {name}.\n{}", inner()),
            5 => format!("{level} FILLER OCCURS 2.\n{}", inner()),
            6 => format!(
                "{level} {name}-N PIC 9.\n{level} {name} OCCURS 0 TO 2 DEPENDING ON {name}-N.\n{}",
                inner()
            ),
            7 => {
                format!("{level} {name} {field}.\n{level} {name}-R REDEFINES {name}.\n{}", inner())
            }
            _ => {
                format!("{level} {name}.\n{}{level} {name}-R REDEFINES {name} PIC X(4).\n", inner())
            }
        };
    }
    source
}

/// `records` in a variable format, cut into blocks and segments at random.
fn framed(records: Vec<Vec<u8>>, recfm: &str, random: &mut Rng) -> Vec<u8> {
    let word = |data: &[u8], segment: u8| {
        [&(data.len() as u16 + 4).to_be_bytes()[..], &[segment, 0], data].concat()
    };
    let mut segments = Vec::new();
    for record in records {
        let (first, last) = record.split_at(random.usize(..=record.len()));
        if recfm == "vbs" && random.bool() {
            segments.extend([word(first, 1), word(last, 2)])
        } else {
            segments.push(word(&record, 0))
        }
    }
    if recfm == "v" {
        segments.concat()
    } else {
        segments.chunks(random.usize(1..5)).flat_map(|block| word(&block.concat(), 0)).collect()
    }
}

#[test]
fn any_bytes_under_any_copybook_come_back() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let names = &mut (0..);
        let mut source = format!("01 A.\n5 KIND PIC X.\n{}", items(5, names, random));
        let mut options = format!(
            "--codepage {}",
            random.choice(["037", "930", "1047,swaplfnl", "utf-8"]).unwrap()
        );
        if random.u8(..3) == 0 {
            source += &format!("01 B.\n{}", items(5, names, random));
            options += if random.bool() { " --when KIND=1:A --when KIND=2:B" } else { "" };
        }
        options += random.choice(["", "", " --tables fixed", " --floats ieee"]).unwrap();
        let sandbox = Sandbox::with_copybook(&source);
        let len = sandbox.ok("layout c.cpy --json").json()["length"].as_u64().unwrap() as usize;
        let recfm = random.choice(["f", "f", "v", "vb", "vbs"]).unwrap();
        let record = |_| {
            let likely = unhex(
                random
                    .choice([
                        "F0F1F2",
                        "F0F1F2C1D240",
                        "0040F1F21C0C",
                        "30313220",
                        "40",
                        "7E7D606B7F250D0E0F45",
                    ])
                    .unwrap(),
            );
            let len = if recfm == "f" { len } else { random.usize(..len + 3) };
            (0..len)
                .map(|_| {
                    if random.u8(..12) == 0 {
                        random.u8(..)
                    } else {
                        likely[random.usize(..likely.len())]
                    }
                })
                .collect()
        };
        let records: Vec<Vec<u8>> = (0..40).map(record).collect();
        let file = if recfm == "f" { records.concat() } else { framed(records, recfm, random) };
        for format in ["csv", "jsonl"] {
            let decoded = sandbox
                .convert(
                    &format!("decode --lossless --format {format} --recfm {recfm} {options}"),
                    &file,
                )
                .exits(0);
            let encoded =
                sandbox.convert(&format!("encode --recfm {recfm} {options}"), &decoded.stdout);
            assert!(
                encoded.stdout == file,
                "seed {seed}: {}\n{source}{}",
                encoded.line,
                encoded.stderr
            );
        }
    }
}

#[test]
fn a_record_of_any_one_byte_and_padding_is_no_empty_row() {
    let sandbox = Sandbox::with_copybook("01 T PIC X(4).");
    let each_byte = (0..=255).flat_map(|byte| [byte, 0x40, 0x40, 0x40]);
    let file: Vec<_> = each_byte.chain(unhex("0E40400F 400E0F40 000E0F40")).collect();
    for options in ["037", "930"].map(|page| format!("--codepage {page}")) {
        let decoded =
            sandbox.convert(&format!("decode --lossless {options}"), &file).exits(0).stdout;
        assert_eq!(sandbox.convert(&format!("encode {options}"), decoded).exits(0).stdout, file);
    }
}

#[test]
fn kept_bytes_move_with_their_fields_when_a_table_is_resized() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 N PIC 9. 05 T PIC S9 COMP-3 OCCURS 0 TO 3 DEPENDING N. 05 PIC XX. 05 Z PIC S9.",
    );
    let decoded = sandbox
        .convert("decode --recfm v --lossless --format jsonl", unhex("000A0000 F2 1F2F 7B7B F5"))
        .exits(0);
    let edited = |table: &str| {
        sandbox
            .convert("encode --recfm v", decoded.text().replace(r#"2,"T":[1,2]"#, table))
            .exits(0)
            .stdout
    };
    assert_eq!(edited(r#"1,"T":[1]"#), unhex("00090000 F1 1F 7B7B F5"));
    assert_eq!(edited(r#"3,"T":[1,2,3]"#), unhex("000B0000 F3 1F2F3C 7B7B F5"));
}

/// `--lossless` never takes the fast path, so its rows are the model for those that do.
#[test]
fn plain_rows_are_the_lossless_ones_without_their_bytes() {
    let sandbox = Sandbox::with_copybook(
        "01 R. 05 T PIC X(35). 05 G OCCURS 2. 10 Z PIC S9V99. 10 U PIC X. 05 P PIC S9(3) COMP-3. 05 B PIC S9(3)V9 COMP.",
    );
    let (random, mut file) = (&mut Rng::with_seed(1), Vec::new());
    // , ; " \ = + - @ ' and a space.
    let odd = unhex("6B 5E 7F E0 7E 4E 60 7C 7D 40");
    for _ in 0..3000 {
        let text = |random: &mut Rng, len: usize| {
            let mut bytes = vec![random.choice([0x40, 0x40, 0]).unwrap(); len];
            for byte in &mut bytes[..random.usize(..=len)] {
                let odd = *random.choice(&odd).unwrap();
                *byte = *[random.u8(..), odd, odd].get(random.usize(..40)).unwrap_or(&0xC1);
            }
            bytes
        };
        let sign = |random: &mut Rng| random.u8(0xA..=0xF);
        file.extend(text(random, 35));
        for _ in 0..2 {
            file.extend([0xF0, random.u8(0xF0..0xF2), sign(random) << 4 | random.u8(..2)]);
            file.extend(text(random, 1));
        }
        file.extend([random.u8(..3), random.u8(..10) << 4 | sign(random)]);
        file.extend(random.i16(-9999..9999).to_be_bytes());
    }
    let decode = |flags: &str| sandbox.convert(&format!("decode {flags}"), &file).exits(0);
    for (flags, last) in [("", ","), ("--delimiter ;", ";"), ("--format jsonl", ",\"_bytes\"")] {
        let (plain, lossless) = (decode(flags), decode(&format!("{flags} --lossless")));
        let (plain, lossless) = (plain.text().split('\n'), lossless.text().split('\n'));
        assert_eq!(plain.clone().count(), lossless.clone().count());
        for (plain, lossless) in plain.zip(lossless).filter(|(plain, lossless)| plain != lossless) {
            let (values, _) = lossless.rsplit_once(last).unwrap();
            assert_eq!(plain, values.to_owned() + if flags.contains("jsonl") { "}" } else { "" });
        }
    }
}
