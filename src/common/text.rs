//! Reads a source file, in whatever encoding an editor saved it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Reads a source file whole, refusing one past the size limit.
pub fn read_source(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| {
            Error::refused(format!("cannot read {}: {cause}", path.display()), None)
        })?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        let reason =
            format!("{} is larger than {limit} MiB, the limit for source text", path.display());
        return Err(Error::refused(reason, "check that this is not a data file".to_owned()));
    }
    Ok(bytes)
}

/// Decodes text as editors save it: by its byte-order mark, else as UTF-8, else by a guess.
pub fn decode_text(bytes: &[u8]) -> String {
    let (encoding, mark_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let body = &bytes[mark_len..];
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.unwrap_or_else(|| legacy_encoding(body, false).decode_without_bom_handling(body).0)
        .into_owned()
}

/// The likeliest encoding of text that is not UTF-8. If it `is_western`, Windows-1252 wins where a
/// few letters leave a doubt.
pub fn legacy_encoding(bytes: &[u8], is_western: bool) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, false);
    detector.guess(is_western.then_some(b"fr"), Utf8Detection::Deny)
}

/// Whether this is a Japanese character that takes two bytes, and two columns.
pub fn is_double_byte(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9FFF}' | '\u{FF01}'..='\u{FF60}')
}
