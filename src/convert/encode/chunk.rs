//! Whole rows of a text file, on their way from the reader to a converting thread.

use super::divider::Divider;
use crate::error::{DataError, Hex, Result};

/// Whole rows, in what should be UTF-8. The thread that converts them checks that.
#[derive(Debug, Default)]
pub struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) lines_before: u64,
    /// What to say of the encoding, if it had to be guessed.
    pub(super) note_on_encoding: Option<String>,
}

/// A chunk's checked text, and how far it has been converted.
pub struct Rows {
    text: String,
    converted_len: usize,
    lines_before: u64,
    pub note_on_encoding: Option<String>,
}

impl Rows {
    /// Checks a chunk of the file named `file`. A CSV file has a `divider`.
    pub fn new(chunk: Chunk, divider: Option<Divider>, file: &str) -> Result<Self> {
        let Chunk { bytes, lines_before, note_on_encoding } = chunk;
        let mut text = String::from_utf8(bytes).map_err(|error| {
            invalid_utf8(file, lines_before, error.as_bytes(), error.utf8_error())
        })?;
        if let Some(divider) = divider.filter(|divider| divider.spaced) {
            text = divider.tighten(&text);
        }
        Ok(Self { text, converted_len: 0, lines_before, note_on_encoding })
    }

    /// The text that is still to be converted.
    pub fn rest(&self) -> &str {
        &self.text[self.converted_len..]
    }

    pub fn advance(&mut self, len: usize) {
        self.converted_len += len;
    }

    /// The line of the first row at or after `offset` in [`Self::rest`].
    pub fn line_at(&self, offset: usize) -> u64 {
        let row = self.rest()[offset..].trim_start_matches(['\r', '\n']);
        self.lines_before + count_lines(&self.text.as_bytes()[..self.text.len() - row.len()]) + 1
    }
}

/// The number of lines that end in `text`.
pub fn count_lines(text: &[u8]) -> u64 {
    let count = |end| memchr::memchr_iter(end, text).count() as u64;
    match count(b'\n') {
        // Old Macintosh programs end lines with a carriage return alone.
        0 => count(b'\r'),
        lines => lines,
    }
}

/// The error for the place in `text` that `error` points to.
pub fn invalid_utf8(
    file: &str,
    lines_before: u64,
    text: &[u8],
    error: std::str::Utf8Error,
) -> DataError {
    let (valid, rest) = text.split_at(error.valid_up_to());
    let found = &rest[..error.error_len().unwrap_or(rest.len())];
    invalid_text(file, lines_before + count_lines(valid) + 1, "UTF-8", found)
}

/// The error for bytes that mean nothing in the file's encoding.
pub fn invalid_text(file: &str, line: u64, encoding: &str, found: &[u8]) -> DataError {
    let problem = format!("the text is not valid {encoding}");
    DataError { line: Some(line), ..DataError::new(file, problem) }
        .detail("found", Hex(found))
        .help("if the whole file is in another encoding, name it with --encoding".to_owned())
}
