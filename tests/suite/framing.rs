//! Every way of telling records apart, read and written.

use insta::assert_snapshot;

use crate::bytes::unhex;
use crate::sandbox::Sandbox;

/// The records are `2ab` and `0`.
const COPYBOOK: &str = "01 R. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 3 DEPENDING N.";
const VALUES: &str = "N,T(1),T(2),T(3)\n2,a,b,\n0,,,\n";

#[test]
fn each_framing_is_written_as_its_rules_say_and_read_back() {
    let cases = [
        ("", "", "F2818240 F0404040"),
        ("--lrecl 5", "", "F281824040 F040404040"),
        ("--recfm v", "", "00070000 F28182 00050000 F0"),
        ("--recfm VB", "", "00100000 00070000 F28182 00050000 F0"),
        ("--recfm vb", "--blksize 12", "000B0000 00070000 F28182 00090000 00050000 F0"),
        ("--recfm vb", "--blksize 40000", "80000010 00070000 F28182 00050000 F0"),
        (
            "--recfm vbs",
            "--blksize 9",
            "00090000 00050100 F2 00090000 00050300 81 00090000 00050200 82 00090000 00050000 F0",
        ),
        ("--length-word little-endian", "", "07000000 F28182 05000000 F0"),
        ("--length-word second-halfword,excludes-itself", "", "00000003 F28182 00000001 F0"),
        ("--length-layout", "", "F28182 F0"),
        ("--length-field N+2", "", "F2818240 F040"),
        ("--length-when N=2:3 --length-when N=0:2", "", "F28182 F040"),
        ("--recfm text", "", "F28182 15 F0 15"),
        ("--recfm text --codepage ascii", "--line-end crlf", "326162 0D0A 30 0D0A"),
    ];
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    for (framing, writing, file) in cases {
        assert_eq!(
            sandbox.convert(&format!("encode {framing} {writing}"), VALUES).exits(0).stdout,
            unhex(file),
            "{framing} {writing}"
        );
        assert_eq!(
            sandbox.convert(&format!("decode {framing}"), unhex(file)).exits(0).text(),
            VALUES,
            "{framing}"
        );
        assert_eq!(
            sandbox.convert(&format!("decode {framing} --format jsonl"), []).exits(0).text(),
            ""
        );
    }
}

#[test]
fn what_is_not_data_is_skipped_and_kept_by_lossless() {
    let cases = [
        ("--skip-header 1 --skip-trailer 2", "C8C8C8C8 F2818240 F0404040 E3E3E3E3 E3E3E3E3"),
        (
            "--recfm vb --skip-header 1 --skip-trailer 1",
            "00100000 00050000 C8 00070000 F28182 000E0000 00050000 F0 00050000 E3",
        ),
        ("--recfm v --header-bytes 2 --trailer-bytes 3", "FFFF 00070000 F28182 00050000 F0 EEEEEE"),
        ("--recfm text --codepage ascii", "EFBBBF 326162 0D0A 30 0A 1A"),
        ("--recfm text --codepage ascii", "32616220 0A 30"),
    ];
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    for (options, file) in cases {
        assert_eq!(
            sandbox.convert(&format!("decode {options}"), unhex(file)).exits(0).text(),
            VALUES,
            "{options}"
        );
        let lossless =
            sandbox.convert(&format!("decode --lossless {options}"), unhex(file)).exits(0).stdout;
        assert_eq!(
            sandbox.convert(&format!("encode {options}"), lossless).exits(0).stdout,
            unhex(file),
            "{options}"
        );
    }
}

#[test]
fn short_records_have_nulls_and_long_ones_are_counted() {
    let sandbox = Sandbox::with_copybook("01 R. 05 A PIC XX. 05 N PIC 99.");
    let run = sandbox
        .convert("decode --recfm v --format jsonl", unhex("00050000 C1  00090000 C1C2F1F2C3"))
        .exits(0);
    assert_snapshot!(
        run.transcript()
            + &sandbox.convert("decode --recfm v", unhex("00070000 C1C2F1")).exits(8).stderr
    );
}

#[test]
fn gzip_is_read_by_its_contents_and_written_by_its_ending() {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    sandbox.convert("encode -o out.gz", VALUES).exits(0);
    let zipped = sandbox.read("out.gz");
    assert!(zipped.starts_with(b"\x1F\x8B"));
    assert_eq!(sandbox.convert("decode", &zipped).exits(0).text(), VALUES);
    assert!(
        sandbox
            .write("cut.gz", &zipped[..zipped.len() - 6])
            .fails(8, "decode cut.gz --copybook c.cpy")
            .contains("gzip")
    );
    assert_eq!(
        Sandbox::with_copybook("01 N PIC 9(9) COMP.").convert("decode", unhex("1F8B0800")).text(),
        "N\n529205248\n"
    );
}

#[test]
fn broken_framing_is_named_with_its_place() {
    let cases = [
        ("--recfm v", "00070000 F28182 0007"),
        ("--recfm v", "00070000 F28182 00070000 F281"),
        ("--recfm v", "00070000 F28182 00030000"),
        ("--recfm v", "07000000 F28182 05000000 F0"),
        ("--recfm v", "F28182 F0 F28182 F0"),
        ("--recfm vb", "00070000 F28182 00050000 F0"),
        ("--recfm v", "00100000 00070000 F28182 00050000 F0"),
        ("--recfm vb", "000B0000 00070000 F28182 000A0000 00070000 F28182"),
        ("--recfm vb", "00090000 00050100 F1 00090000 00050200 81"),
        ("--recfm vbs", "00090000 00050200 F0"),
        ("--recfm vbs", "00090000 00050100 F1"),
        ("--length-layout", "F28182 F9"),
        ("--length-when N=2:3", "F28182 F0"),
        ("--skip-header 1 --skip-trailer 1", "F0404040"),
    ];
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let refusal = |(options, file): (&str, &str)| {
        format!(
            "{options}: {file}\n{}\n",
            sandbox.convert(&format!("decode {options}"), unhex(file)).exits(8).stderr
        )
    };
    assert_snapshot!(cases.map(refusal).concat());
}

#[test]
fn small_binary_numbers_are_not_taken_for_length_words() {
    let sandbox =
        Sandbox::with_copybook("01 R. 05 A PIC 9(9) COMP. 05 B PIC 9(4) COMP. 05 C PIC 9(9) COMP.");
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let most = random.choice([5, 40, 60_000]).unwrap();
        let record = |_| {
            [
                &random.u32(..most).to_be_bytes()[..],
                &random.u16(..9).to_be_bytes(),
                &random.u32(..most).to_be_bytes(),
            ]
            .concat()
        };
        let file: Vec<_> = (0..[3, 12, 20_000][seed as usize % 3]).flat_map(record).collect();
        sandbox.convert("decode --limit 1", file).exits(0);
    }
}
