//! A healthy file gets no diagnosis, and a damaged or foreign one gets its own, by name and on standard input.

use crate::sandbox::Sandbox;

const COPYBOOK: &str = "01 R. 05 KIND PIC X. 05 ID PIC 9(4). 05 BODY. 10 NAME PIC X(15). 05 SUMS REDEFINES BODY. 10 PAID PIC 9(15).";
const RULES: &str = "--when KIND=N:BODY --when KIND=P:SUMS";

/// 201 records, each a payment if `is_payment` holds for its number.
fn records(is_payment: fn(usize) -> bool) -> Vec<u8> {
    let record = |id: usize| {
        if is_payment(id) {
            format!("P{id:04}{:015}", id * 37)
        } else {
            format!("N{id:04}CUSTOMER {id:<6}")
        }
    };
    (0..201).map(record).collect::<String>().into_bytes()
}

/// What `command` says about `bytes`, which must be the same if they come through a pipe.
fn said(command: &str, bytes: &[u8], flags: &str) -> String {
    let sandbox = Sandbox::with_copybook(COPYBOOK);
    let line = format!("--copybook c.cpy --codepage ascii {flags}");
    let script = |start: &str, file: &str| format!("{start} keyroll {command} {file} {line} 2>&1");
    let by_name = sandbox
        .write("THE-FILE", bytes)
        .shell(&script("", "THE-FILE"))
        .text()
        .replace("THE-FILE", "standard input");
    assert_eq!(sandbox.shell(&script("cat THE-FILE |", "-")).text(), by_name);
    by_name
}

#[test]
fn healthy_files_get_no_diagnosis() {
    let kinds: [fn(usize) -> bool; 4] = [|_| false, |_| true, |id| id % 2 == 1, |id| id >= 50];
    for bytes in kinds.map(records) {
        let lines = bytes.chunks(20).flat_map(|record| [record, b"\r\n"].concat()).collect();
        let with_words =
            bytes.chunks(20).flat_map(|record| [b"\0\x18\0\0", record].concat()).collect();
        let compressed = zstd::encode_all(&bytes[..], 1).unwrap();
        for (bytes, framing) in
            [(bytes, ""), (compressed, ""), (lines, "--recfm text"), (with_words, "--recfm v")]
        {
            let flags = format!("{RULES} {framing}");
            assert_eq!(said("decode -o out.csv", &bytes, &flags), "");
            let findings = said("sniff", &bytes, &flags);
            assert!(
                findings.ends_with("copybook: fits all 201 records\n")
                    && !findings.contains("damage"),
                "{findings}"
            );
        }
    }
}

#[test]
fn each_damaged_or_foreign_file_gets_its_own_cause() {
    let good = records(|id| id >= 50);
    let compressed = zstd::encode_all(&good[..], 1).unwrap();
    let after = |mark: &[u8]| [mark, &good[mark.len()..]].concat();
    let cases: [(Vec<u8>, &str, &str); 9] = [
        (good[..good.len() - 3].to_vec(), RULES, "cut short"),
        ([&good[..1000], &good[1003..]].concat(), RULES, "bytes were lost"),
        (good.clone(), "--when KIND=N:BODY", "no --when names this type"),
        (good.chunks(20).flat_map(|record| [record, b"\n"].concat()).collect(), RULES, "text mode"),
        (compressed[..compressed.len() - 9].to_vec(), RULES, "zstd data is damaged or cut off"),
        (after(b"PAR1\x15"), RULES, "a Parquet file"),
        (after(b"PK\x03\x04"), RULES, "a zip file"),
        (after(b"BZh91AY&SY"), RULES, "a bzip2 file"),
        (after(b"\x60\xE0\xC9\xD5\xD4\xD9\xF0\xF1"), RULES, "XMIT"),
    ];
    for (bytes, flags, cause) in &cases {
        let message = said("decode -o out.csv", bytes, flags);
        let found: Vec<_> = cases
            .iter()
            .map(|(.., any)| any)
            .filter(|any| message.contains(**any) && (*any == cause || !any.contains("--when")))
            .collect();
        assert_eq!(found, [cause], "{message}");
        assert!(message.len() < 600, "{message}");
    }
    let no_date = said("decode -o out.csv", &good, &format!("{RULES} --as-date NAME=CCYYMMDD"));
    assert!(!no_date.replace("help: --on-invalid", "").contains("help"), "{no_date}");
    assert!(said("encode -o out", &after(b"PAR1\x15"), "").contains("not a whole Parquet file"));
}

#[test]
fn a_record_that_z_os_would_not_take_gets_a_note() {
    let notes = |len: usize| {
        Sandbox::with_copybook(&format!("01 T PIC X({len})."))
            .write("t.csv", "T\na\n")
            .ok("encode t.csv --copybook c.cpy -o o")
            .transcript()
    };
    assert!(notes(32_761).contains("more than z/OS takes") && !notes(32_760).contains("z/OS"));
}

#[test]
fn a_formula_behind_a_tab_is_guarded_and_a_first_entry_may_redefine() {
    let sandbox = Sandbox::with_copybook("05 OWN REDEFINES PROGRAMS. 10 T PIC X(3).");
    assert_eq!(
        sandbox.write("d", "\t=1\tab").ok("decode d --copybook c.cpy --codepage ascii").text(),
        "T\n'\t=1\n\tab\n"
    );
}
