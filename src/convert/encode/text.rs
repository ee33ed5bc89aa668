//! A text file in any usual encoding, as UTF-8, in chunks of whole rows.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::divider::{Divider, is_outside};
use crate::error::{DataError, Error, Hex, Result};
use crate::record::InputFile;
use crate::source::legacy_encoding;

const READ_BYTES: usize = 256 << 10;
/// Room for a record of the greatest length, with all of it in `_bytes` as well.
const MAX_ROW_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Chunk {
    text: String,
    /// How much of it has been converted.
    used: usize,
    lines_before: u64,
}

impl Chunk {
    pub fn rest(&self) -> &str {
        &self.text[self.used..]
    }

    pub fn advance(&mut self, len: usize) {
        self.used += len;
    }

    /// The line of the first row at or after `offset` in the rest.
    pub fn line_at(&self, offset: usize) -> u64 {
        let row = self.rest()[offset..].trim_start_matches(['\r', '\n']);
        self.lines_before + line_ends(&self.text[..self.text.len() - row.len()]) + 1
    }
}

fn line_ends(text: &str) -> u64 {
    let count = |end| memchr::memchr_iter(end, text.as_bytes()).count() as u64;
    // Old Macintosh programs end lines with a carriage return alone.
    Some(count(b'\n')).filter(|&count| count > 0).unwrap_or_else(|| count(b'\r'))
}

pub struct TextInput<'a> {
    file: &'a mut InputFile,
    raw: Vec<u8>,
    /// `None` while everything so far is ASCII, which says nothing of the encoding.
    decoder: Option<Decoder>,
    guessed: bool,
    pending: String,
    lines_before: u64,
    ended: bool,
}

impl<'a> TextInput<'a> {
    pub fn open(file: &'a mut InputFile, encoding: Option<&'static Encoding>) -> Result<Self> {
        let start = &file.sample().bytes;
        let unmarked = match start[..] {
            [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
            _ => None,
        };
        let known = Encoding::for_bom(start).map(|(marked, _)| marked).or(encoding).or(unmarked);
        let decoder = known.map(Encoding::new_decoder_with_bom_removal);
        let mut input = Self {
            file,
            raw: vec![0; READ_BYTES],
            decoder,
            guessed: false,
            pending: String::new(),
            lines_before: 0,
            ended: false,
        };
        input.read_more()?;
        Ok(input)
    }

    pub fn name(&self) -> &str {
        self.file.name()
    }

    /// The text that has been read and not yet handed out.
    pub fn start(&self) -> &str {
        &self.pending
    }

    /// Reads on until there are `len` bytes of it, or no more.
    pub fn extend_start(&mut self, len: usize) -> Result<()> {
        while self.pending.len() < len && !self.ended {
            self.read_more()?;
        }
        Ok(())
    }

    /// The line in which `offset` of the start lies.
    pub fn line_at(&self, offset: usize) -> u64 {
        self.lines_before + line_ends(&self.pending[..offset]) + 1
    }

    pub fn skip(&mut self, len: usize) {
        self.lines_before += line_ends(&self.pending[..len]);
        self.pending.drain(..len);
    }

    pub fn report(&self, progress: &dyn Fn(u64, Option<u64>)) {
        progress(
            self.file.read_len(),
            if self.ended { Some(self.file.read_len()) } else { self.file.len() },
        );
    }

    /// A note on the encoding, if it had to be guessed.
    pub fn guess(&self) -> Option<String> {
        let encoding = self.decoder.as_ref().filter(|_| self.guessed)?.encoding().name();
        Some(format!("it is not UTF-8, so it was read as {encoding}; --encoding names another"))
    }

    fn error(&self, offset: usize, problem: String) -> DataError {
        DataError { line: Some(self.line_at(offset)), ..DataError::new(self.name(), problem) }
    }

    fn read_more(&mut self) -> Result<()> {
        let len = self.file.fill(&mut self.raw)?;
        self.ended = len < self.raw.len();
        let raw = &self.raw[..len];
        if self.decoder.is_none() && !raw.is_ascii() {
            let invalid =
                str::from_utf8(raw).is_err_and(|error| error.error_len().is_some() || self.ended);
            let legacy = legacy_encoding(raw);
            // Some valid UTF-8 among the rest makes it a mixture, which no encoding reads rightly.
            let mixed =
                legacy.is_single_byte() && raw.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
            self.guessed = invalid && !mixed;
            self.decoder =
                Some(if self.guessed { legacy } else { UTF_8 }.new_decoder_without_bom_handling());
        }
        let Some(decoder) = &mut self.decoder else {
            self.pending.push_str(str::from_utf8(raw).expect("it is ASCII"));
            return Ok(());
        };
        self.pending.reserve(decoder.max_utf8_buffer_length_without_replacement(len).unwrap_or(0));
        let (result, read) =
            decoder.decode_to_string_without_replacement(raw, &mut self.pending, self.ended);
        if let DecoderResult::Malformed(bad, after) = result {
            let (end, encoding) = (read.saturating_sub(after.into()), decoder.encoding().name());
            let error = self.error(self.pending.len(), format!("the text is not valid {encoding}"));
            let help =
                "if the whole file is in another encoding, name it with --encoding".to_owned();
            return Err(error
                .detail("found", Hex(&raw[end.saturating_sub(bad.into())..end]))
                .help(help)
                .into());
        }
        Ok(())
    }

    /// Replaces `chunk` with the next rows: of CSV if there is a `divider`, else lines.
    pub fn next_chunk(&mut self, chunk: &mut Chunk, divider: Option<Divider>) -> Result<bool> {
        self.extend_start(READ_BYTES)?;
        let len = loop {
            let (rows_end, open_quote) = last_row_end(self.pending.as_bytes(), divider);
            match open_quote {
                None if self.ended => break self.pending.trim_end_matches('\u{1A}').len(),
                _ if rows_end > 0 => break rows_end,
                _ if self.ended || self.pending.len() > MAX_ROW_BYTES => {
                    return Err(self.endless_row(open_quote));
                }
                _ => self.extend_start(2 * self.pending.len())?,
            }
        };
        std::mem::swap(&mut chunk.text, &mut self.pending);
        self.pending.clear();
        self.pending.push_str(&chunk.text[len..]);
        chunk.text.truncate(len);
        if let Some(divider) = divider.filter(|divider| divider.spaced) {
            chunk.text = divider.tighten(&chunk.text);
        }
        (chunk.used, chunk.lines_before) = (0, self.lines_before);
        self.lines_before += line_ends(&chunk.text);
        Ok(len > 0)
    }

    fn endless_row(&self, open_quote: Option<usize>) -> Error {
        match open_quote {
            Some(offset) => self.error(offset, "a quote opens here and is never closed".into()),
            None => self
                .error(0, format!("the row is longer than {} MiB, the limit", MAX_ROW_BYTES >> 20)),
        }
        .into()
    }
}

/// Where the last whole row of `text` ends, and where a quote opens that `text` does not close.
fn last_row_end(text: &[u8], divider: Option<Divider>) -> (usize, Option<usize>) {
    let quoted = divider.map(|divider| divider.quoted(text)).unwrap_or_default();
    let open_quote = quoted.last().filter(|span| span.end == usize::MAX).map(|span| span.start);
    // A carriage return at the very end may be half of a line end.
    let mut line_ends =
        memchr::memrchr2_iter(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text));
    (line_ends.find(|&at| is_outside(&quoted, at)).map_or(0, |at| at + 1), open_quote)
}
