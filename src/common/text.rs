//! Reads a source file, in whatever encoding an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, WINDOWS_1252};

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
    text.unwrap_or_else(|| legacy_encoding(body).decode_without_bom_handling(body).0).into_owned()
}

/// Shift_JIS if `bytes` are valid in it and read as Japanese, else Windows-1252.
pub fn legacy_encoding(bytes: &[u8]) -> &'static Encoding {
    let whole_lines =
        &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(bytes.len())];
    let text = SHIFT_JIS
        .decode_without_bom_handling_and_without_replacement(whole_lines)
        .unwrap_or_default();
    let doubled =
        text.chars().zip(text.chars().skip(1)).any(|(a, b)| is_double_byte(a) && is_double_byte(b));
    if doubled { SHIFT_JIS } else { WINDOWS_1252 }
}

/// Whether this is a Japanese character that takes two bytes, and two columns.
pub fn is_double_byte(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9FFF}' | '\u{FF01}'..='\u{FF60}')
}
