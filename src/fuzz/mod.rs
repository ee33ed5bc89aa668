//! The fuzz targets, for `scripts/fuzz`. No input may make them panic. The tests run them on
//! every input in `fixtures/fuzz`.

mod views;

pub use views::views;

use std::path::Path;

use crate::codec::{CodePage, Dialect};
use crate::convert::diagnose::{self, Scope};
use crate::convert::{Description, Schema, inspect};
use crate::copybook::{Copybook, CopybookOptions};
use crate::record::{Batch, Deframer, Framer, Framing, InputFile, LengthWord, Part, Recfm};
use crate::source::{self, SourceFile};

/// Parses a copybook, and reads its own bytes with it. Errors must be displayable.
pub fn copybook(input: &[u8]) {
    let source = SourceFile::new("fuzz.cpy", source::decode(input));
    let parsed =
        Copybook::parse(Path::new("/nonexistent/fuzz.cpy"), source, &CopybookOptions::default());
    match parsed.and_then(|copybook| Schema::new(copybook.layout, Dialect::default(), &[])) {
        Ok(schema) if schema.layout.len < 2000 => {
            assert!(
                inspect(&schema, input)
                    .iter()
                    .all(|field| field.offset + field.bytes.len() <= input.len())
            );
            let framing = Framing::new(Recfm::F, schema.layout.len, &schema.dialect.codepage);
            let sample =
                InputFile::from_bytes(input[..input.len().min(200)].to_vec()).sample().clone();
            diagnose::cause(
                &Description { schema, framing, length_rule: None },
                &sample,
                &Scope::Flags,
            );
        }
        Ok(_) => {}
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// The first two bytes choose a framing. What it can read of the rest, it must write back the same.
pub fn framing(input: &[u8]) {
    static PAGES: std::sync::LazyLock<[CodePage; 2]> = std::sync::LazyLock::new(|| {
        ["037", "ascii"].map(|name| name.parse().expect("it is built in"))
    });
    let Some((&[kind, extras], bytes)) = input.split_first_chunk() else { return };
    let kind = usize::from(kind);
    let extra = |shift: u8| usize::from(extras >> shift & 1);
    let recfm = [Recfm::F, Recfm::V, Recfm::Vb, Recfm::Vbs, Recfm::Text][kind % 5];
    let framing = Framing {
        length_word: LengthWord::all().nth(kind / 5 % 8).unwrap_or_default(),
        skip_header: extra(0),
        skip_trailer: 2 * extra(1),
        header_bytes: 3 * extra(2),
        trailer_bytes: 2 * extra(3),
        ..Framing::new(recfm, 5, &PAGES[extra(4)])
    };
    let mut file = InputFile::from_bytes(bytes.to_vec());
    let mut deframer = Deframer::new(&mut file, &framing, None, true);
    let mut framer = Framer::new(&framing);
    let mut batch = Batch::default();
    let mut written = Vec::new();
    loop {
        match deframer.next_batch(&mut batch, 100 * extra(5)) {
            Ok(true) => framer.write_batch(&batch, &mut written),
            Ok(false) => break,
            Err(_) => return,
        }
        let records = batch.iter().filter(|(frame, _)| frame.part != Part::Loose);
        for (frame, record) in records {
            assert_eq!(Framer::check(&framing, record, &frame.note), Ok(()));
        }
    }
    framer.finish(&mut written);
    assert_eq!(written, bytes);
}

#[test]
fn the_inputs_that_the_fuzzer_starts_from_or_has_found_pass() {
    let targets = [
        ("copybook", copybook as fn(&[u8])),
        ("framing", framing),
        ("views", |input| _ = views(input)),
    ];
    for (name, target) in targets {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/fuzz").join(name);
        let inputs = std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
        assert!(inputs.map(|input| target(&input)).count() > 1);
    }
}
