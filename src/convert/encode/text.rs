//! Reads a text file in any usual encoding, and hands it out as UTF-8, in chunks of whole rows.

use std::ops::{Deref, DerefMut};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::boundary::{BYTE_ORDER_MARK, first_rows_len, whole_rows_len};
use super::chunk::{Chunk, count_lines, invalid_text, invalid_utf8};
use super::divider::Divider;
use crate::codec::CodePage;
use crate::error::{DataError, Error, Result};
use crate::record::InputFile;
use crate::source::legacy_encoding;

const READ_BYTES: usize = 256 << 10;
/// Room for a record of the greatest length, with all of it in `_bytes` as well.
const MAX_ROW_BYTES: usize = 32 << 20;
/// The character with which DOS programs end a file.
const END_OF_FILE: u8 = 0x1A;

/// What is known of the file's encoding.
enum Decoding {
    /// Everything so far is ASCII, which says nothing of the encoding.
    Undecided,
    Utf8,
    Other {
        decoder: Decoder,
        is_guess: bool,
    },
}

/// The user's file, or the text that has been made of it.
pub enum Held<'a> {
    Lent(&'a mut InputFile),
    #[cfg(feature = "parquet")]
    Own(Box<InputFile>),
}

impl Deref for Held<'_> {
    type Target = InputFile;

    fn deref(&self) -> &InputFile {
        match self {
            Self::Lent(file) => file,
            #[cfg(feature = "parquet")]
            Self::Own(file) => file,
        }
    }
}

impl DerefMut for Held<'_> {
    fn deref_mut(&mut self) -> &mut InputFile {
        match self {
            Self::Lent(file) => file,
            #[cfg(feature = "parquet")]
            Self::Own(file) => file,
        }
    }
}

pub struct TextInput<'a> {
    file: Held<'a>,
    decoding: Decoding,
    /// The records' code page is a Western one, so the text is expected to be.
    is_western: bool,
    /// The text that has been read. Where it came from a UTF-8 file, it is unchecked.
    buffer: Vec<u8>,
    /// The length of the part of `buffer` that has been handed out.
    taken_len: usize,
    /// The length of the part of `buffer` that is known to be whole rows.
    rows_len: usize,
    /// The number of lines that have been handed out or skipped.
    lines_before: u64,
    ended: bool,
    /// The last byte that has been handed out.
    last_byte: Option<u8>,
}

impl<'a> TextInput<'a> {
    pub fn open(
        file: Held<'a>,
        encoding: Option<&'static Encoding>,
        codepage: &CodePage,
    ) -> Result<Self> {
        let start = &file.sample().bytes;
        let unmarked = match start[..] {
            [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
            _ => None,
        };
        let has_utf8_mark = start.starts_with(BYTE_ORDER_MARK);
        let known = Encoding::for_bom(start).map(|(marked, _)| marked).or(encoding).or(unmarked);
        let decoding = match known {
            None => Decoding::Undecided,
            Some(known) if known == UTF_8 => Decoding::Utf8,
            Some(known) => {
                Decoding::Other { decoder: known.new_decoder_with_bom_removal(), is_guess: false }
            }
        };
        let mut input = Self {
            file,
            decoding,
            is_western: (0..=u8::MAX).any(|byte| codepage.character(byte) == Some('è')),
            buffer: Vec::new(),
            taken_len: 0,
            rows_len: 0,
            lines_before: 0,
            ended: false,
            last_byte: None,
        };
        input.read_more()?;
        if has_utf8_mark {
            input.skip(BYTE_ORDER_MARK.len());
        }
        input.check_utf8()?;
        Ok(input)
    }

    pub fn name(&self) -> &str {
        self.file.name()
    }

    /// The text that has been read, for use before the first chunk is taken.
    pub fn start(&self) -> &str {
        let valid_len = Encoding::utf8_valid_up_to(&self.buffer);
        str::from_utf8(&self.buffer[..valid_len]).expect("this much is valid")
    }

    /// Reads on until [`Self::start`] has `len` bytes, or the file ends.
    pub fn extend_start(&mut self, len: usize) -> Result<()> {
        self.fill_to(len)?;
        self.check_utf8()
    }

    /// The line in which `offset` of [`Self::start`] lies.
    pub fn line_at(&self, offset: usize) -> u64 {
        self.lines_before + count_lines(&self.buffer[..offset]) + 1
    }

    /// Drops the first `len` bytes of [`Self::start`].
    pub fn skip(&mut self, len: usize) {
        self.lines_before += count_lines(&self.buffer[..len]);
        self.buffer.drain(..len);
    }

    /// Tells `progress` the bytes read and the bytes in all.
    pub fn report(&self, progress: &dyn Fn(u64, Option<u64>)) {
        progress(
            self.file.read_len(),
            if self.ended { Some(self.file.read_len()) } else { self.file.len() },
        );
    }

    /// A note on the encoding, if it had to be guessed.
    pub fn note_on_encoding(&self) -> Option<String> {
        let Decoding::Other { decoder, is_guess: true } = &self.decoding else { return None };
        let encoding = decoder.encoding().name();
        Some(format!("it is not UTF-8, so it was read as {encoding}; --encoding names another"))
    }

    /// A note for CSV that may stop in the middle of its last value.
    pub fn note_on_end(&self) -> Option<String> {
        self.last_byte.filter(|byte| !b"\r\n\"".contains(byte))?;
        Some(format!(
            "line {}, the last, has no line end; check that the file is not cut off",
            self.lines_before + 1
        ))
    }

    /// The next rows, about `most_rows` at most: of CSV if there is a `divider`, else lines.
    pub fn next_chunk(
        &mut self,
        most_rows: usize,
        divider: Option<Divider>,
    ) -> Result<Option<Chunk>> {
        if self.taken_len == self.rows_len {
            self.buffer.drain(..self.taken_len);
            self.taken_len = 0;
            self.rows_len = 0;
            self.rows_len = self.read_rows(divider)?;
        }
        let rows = &self.buffer[self.taken_len..self.rows_len];
        let len = first_rows_len(rows, most_rows, divider);
        if len == 0 {
            return Ok(None);
        }
        let bytes = if len == self.rows_len {
            // The chunk takes the buffer, so that only the last row's beginning is copied.
            self.rows_len = 0;
            let rest = self.buffer.split_off(len);
            std::mem::replace(&mut self.buffer, rest)
        } else {
            self.taken_len += len;
            rows[..len].to_vec()
        };
        self.last_byte = bytes.last().copied();
        let lines_before = self.lines_before;
        self.lines_before += count_lines(&bytes);
        Ok(Some(Chunk { bytes, lines_before, note_on_encoding: self.note_on_encoding() }))
    }

    /// Reads until the buffer has whole rows, and returns their length: zero at the file's end.
    fn read_rows(&mut self, divider: Option<Divider>) -> Result<usize> {
        self.fill_to(READ_BYTES)?;
        loop {
            let text = &self.buffer[..];
            let open_quote = || divider?.open_quote(text);
            if self.ended && open_quote().is_none() {
                return Ok(text
                    .iter()
                    .rposition(|&byte| byte != END_OF_FILE)
                    .map_or(0, |at| at + 1));
            }
            let len = whole_rows_len(text, divider);
            if len > 0 {
                return Ok(len);
            }
            if self.ended || text.len() > MAX_ROW_BYTES {
                self.check_utf8()?;
                return Err(self.endless_row(open_quote()));
            }
            self.fill_to(2 * text.len())?;
        }
    }

    fn endless_row(&self, open_quote: Option<usize>) -> Error {
        let problem = match open_quote {
            Some(_) => "a quote opens here and is never closed".to_owned(),
            None => format!("the row is longer than {} MiB, the limit", MAX_ROW_BYTES >> 20),
        };
        let line = Some(self.line_at(open_quote.unwrap_or(0)));
        DataError { line, ..DataError::new(self.name(), problem) }.into()
    }

    /// Checks the buffer, whose last character may be incomplete if the file goes on.
    fn check_utf8(&self) -> Result<()> {
        match str::from_utf8(&self.buffer) {
            Err(error) if error.error_len().is_some() || self.ended => {
                Err(invalid_utf8(self.name(), self.lines_before, &self.buffer, error).into())
            }
            _ => Ok(()),
        }
    }

    fn fill_to(&mut self, len: usize) -> Result<()> {
        while self.buffer.len() < len && !self.ended {
            self.read_more()?;
        }
        Ok(())
    }

    fn read_more(&mut self) -> Result<()> {
        let start = self.buffer.len();
        self.buffer.resize(start + READ_BYTES, 0);
        let len = self.file.fill(&mut self.buffer[start..])?;
        self.buffer.truncate(start + len);
        self.ended = len < READ_BYTES;
        if matches!(self.decoding, Decoding::Undecided)
            && Encoding::ascii_valid_up_to(&self.buffer[start..]) < len
        {
            self.decoding = guess_decoding(&self.buffer[start..], self.ended, self.is_western);
        }
        let Decoding::Other { decoder, .. } = &mut self.decoding else { return Ok(()) };
        let raw = self.buffer.split_off(start);
        let room = decoder.max_utf8_buffer_length_without_replacement(len).unwrap_or(0);
        self.buffer.resize(start + room, 0);
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(&raw, &mut self.buffer[start..], self.ended);
        self.buffer.truncate(start + written);
        if let DecoderResult::Malformed(bad_len, read_after) = result {
            let encoding = decoder.encoding().name();
            let end = read.saturating_sub(read_after.into());
            let found = &raw[end.saturating_sub(bad_len.into())..end];
            let line = self.line_at(self.buffer.len());
            return Err(invalid_text(self.name(), line, encoding, found).into());
        }
        Ok(())
    }
}

/// Decides the encoding from `raw`, the first block of the file that is not all ASCII.
fn guess_decoding(raw: &[u8], is_last: bool, is_western: bool) -> Decoding {
    let is_invalid = str::from_utf8(raw).is_err_and(|error| error.error_len().is_some() || is_last);
    let legacy = legacy_encoding(raw, is_western);
    // Some valid UTF-8 among the rest makes it a mixture, which no encoding reads rightly.
    let is_mixed =
        legacy.is_single_byte() && raw.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    if is_invalid && !is_mixed {
        Decoding::Other { decoder: legacy.new_decoder_without_bom_handling(), is_guess: true }
    } else {
        Decoding::Utf8
    }
}
