//! The jobs on plain files.

use std::sync::atomic::Ordering;

use keyroll::{
    Decode, Delimiter, Diff, Encode, Encoding, Error, FileFormat, Lengths, Merge, OnInvalid, Recfm,
    Settings,
};

use super::refusal;
use crate::sandbox::Sandbox;

fn ascii_file() -> (Sandbox, FileFormat) {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 05 N PIC 9.");
    sandbox.write("in.dat", "a1b2").write("in.csv", "K,N\na,1\nb,2\n");
    let mut format = FileFormat::new(sandbox.path("c.cpy"));
    format.codepage = "ascii".into();
    (sandbox, format)
}

#[test]
fn a_format_that_no_flags_could_describe_is_refused() {
    type Spoil = fn(&mut FileFormat);
    let cases: [(Spoil, &str); 9] = [
        (|format| format.blksize = Some(8), "a block has from 9 to"),
        (|format| format.blksize = Some(usize::MAX), "a block has from 9 to"),
        (|format| format.header_bytes = usize::MAX, "at most 1048576 bytes"),
        (|format| format.trailer_bytes = usize::MAX, "at most 1048576 bytes"),
        (|format| format.lrecl = Some(0), "shorter than the copybook"),
        (|format| format.lrecl = Some(usize::MAX), "at most 1048576 bytes"),
        (|format| format.lengths = Some(Lengths::When(Vec::new())), "at least one rule"),
        (|format| format.length_word.little_endian = true, "needs --recfm v"),
        (|format| format.codepage = "nonesuch".into(), "code page"),
    ];
    let (sandbox, sound) = ascii_file();
    let request = Encode::new(sandbox.path("in.csv"), sandbox.path("out.dat"));
    for (spoil, expected) in cases {
        let mut format = sound.clone();
        spoil(&mut format);
        let reason = refusal(format.encode_with(&request, &Settings::default()));
        assert!(reason.contains(expected), "{reason}");
    }
    assert!(!request.output.exists());
    assert!(["", "7", "\"", ";;", "é"].iter().all(|text| text.parse::<Delimiter>().is_err()));
    assert!("ebcdic".parse::<Encoding>().is_err());
}

#[test]
fn the_smallest_block_holds_one_byte_of_a_spanned_record() {
    let (sandbox, mut format) = ascii_file();
    format.recfm = Recfm::Vbs;
    format.blksize = Some(9);
    format.encode(sandbox.path("in.csv"), sandbox.path("out.dat"), &Settings::default()).unwrap();
    let block = |segment, byte| [0, 9, 0, 0, 0, 5, segment, 0, byte];
    let blocks = [block(1, b'a'), block(2, b'1'), block(1, b'b'), block(2, b'2')];
    assert_eq!(sandbox.read("out.dat"), blocks.concat());
}

#[test]
fn a_decoding_takes_its_options_and_counts_what_is_invalid() {
    let (sandbox, format) = ascii_file();
    sandbox.write("in.dat", "a1b?c3");
    let mut request = Decode::new(sandbox.path("in.dat"), sandbox.path("out.txt"));
    request.options.fields = vec!["N".into(), "K".into()];
    request.options.delimiter = Some(";".parse().unwrap());
    request.options.on_invalid = OnInvalid::Skip;
    request.options.rejects = Some(sandbox.path("rejects"));
    let decoded = format.decode_with(&request, &Settings::default()).unwrap();
    assert_eq!(sandbox.text("out.txt"), "N;K\n1;a\n3;c\n");
    assert_eq!(sandbox.text("rejects"), "b?");
    assert_eq!((decoded.invalid, decoded.first_invalid.unwrap().record), (1, Some(2)));

    request.options.lossless = true;
    let reason = refusal(format.decode_with(&request, &Settings::default()));
    assert_eq!(reason, "a lossless conversion has every field");
}

#[test]
fn an_error_of_the_visitor_ends_a_comparison() {
    let (sandbox, format) = ascii_file();
    sandbox.write("new.dat", "a7b8");
    let mut visits = 0;
    let request = Diff::new(sandbox.path("in.dat"), sandbox.path("new.dat"));
    let ended = format.diff(&request, &Settings::default(), |_| {
        visits += 1;
        Err(Error::refused("one is enough", None))
    });
    assert_eq!((&*refusal(ended), visits), ("one is enough", 1));
}

#[test]
fn an_interrupted_job_leaves_no_output() {
    let (sandbox, format) = ascii_file();
    let settings = Settings::default();
    settings.interrupted.store(true, Ordering::SeqCst);
    let [records, csv, out] = ["in.dat", "in.csv", "out"].map(|name| sandbox.path(name));
    let results = [
        format.decode(&records, &out, &settings).map(drop),
        format.encode(&csv, &out, &settings).map(drop),
        format.merge_with(&Merge::new(&[&records], &["K"], &out), &settings).map(drop),
        format.diff(&Diff::new(&records, &records), &settings, |_| Ok(())).map(drop),
    ];
    for result in results {
        assert!(result.unwrap_err().to_string().starts_with("interrupted"));
    }
    assert!(!out.exists());
}
