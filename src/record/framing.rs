//! How a file's records are told apart.

use serde::{Deserialize, Serialize};

use super::LengthWord;
use crate::codec::{CodePage, Family};

/// How a file's records are told apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Recfm {
    /// Back to back, with nothing between.
    #[default]
    #[serde(alias = "fb")]
    F,
    /// Each after a record descriptor word (RDW).
    V,
    /// Records with RDWs, in blocks that each start with a block descriptor word (BDW).
    Vb,
    /// Records with RDWs in blocks, where a record may span blocks.
    Vbs,
    /// Each on a line.
    Text,
}

/// How a line of text ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineEnd {
    /// A line feed: 0A, or 25 in EBCDIC.
    Lf,
    /// A carriage return before it.
    Crlf,
}

#[derive(Debug, Clone)]
pub struct Framing {
    pub recfm: Recfm,
    /// The length of each record in format F. Shorter lines of text are padded to it.
    pub record_len: usize,
    pub family: Family,
    pub length_word: LengthWord,
    /// Records at each end that are not data.
    pub skip_header: usize,
    pub skip_trailer: usize,
    /// Bytes at each end that lie outside the records.
    pub header_bytes: usize,
    pub trailer_bytes: usize,
    /// The largest block to write. `None` is the usual size, or one record if that is more.
    pub block_bytes: Option<usize>,
    /// `None` writes LF in ASCII, and NL in EBCDIC.
    pub line_end: Option<LineEnd>,
}

pub(super) const CARRIAGE_RETURN: u8 = 0x0D;

impl Framing {
    pub fn new(recfm: Recfm, record_len: usize, codepage: &CodePage) -> Self {
        Self {
            recfm,
            record_len,
            family: codepage.family(),
            length_word: LengthWord::default(),
            skip_header: 0,
            skip_trailer: 0,
            header_bytes: 0,
            trailer_bytes: 0,
            block_bytes: None,
            line_end: None,
        }
    }

    /// The file is records of one length and nothing else.
    pub fn is_plain(&self) -> bool {
        self.recfm == Recfm::F
            && self.skip_header + self.skip_trailer + self.header_bytes + self.trailer_bytes == 0
    }

    /// A terminal can show it.
    pub fn is_readable(&self) -> bool {
        self.recfm == Recfm::Text && self.family == Family::Ascii
    }

    pub fn space(&self) -> u8 {
        if self.family == Family::Ebcdic { 0x40 } else { b' ' }
    }

    /// Where the first line of `bytes` ends.
    pub(super) fn find_line_end(&self, bytes: &[u8]) -> Option<usize> {
        match self.family {
            Family::Ebcdic => memchr::memchr2(0x15, 0x25, bytes),
            Family::Ascii => memchr::memchr(b'\n', bytes),
        }
    }

    pub(super) fn line_end_bytes(&self) -> &'static [u8] {
        match (self.family, self.line_end) {
            (Family::Ascii, Some(LineEnd::Crlf)) => b"\r\n",
            (Family::Ascii, _) => b"\n",
            (Family::Ebcdic, Some(LineEnd::Crlf)) => b"\x0D\x25",
            (Family::Ebcdic, Some(LineEnd::Lf)) => b"\x25",
            (Family::Ebcdic, None) => b"\x15",
        }
    }
}
