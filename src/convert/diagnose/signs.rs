//! Checks on a file's sample that are cheap, and sure enough to run before every job.

use std::fmt;

use super::scope::Cause;
use crate::codec::{CodePage, Family};
use crate::convert::Description;
use crate::convert::schema::{Cell, snake_case};
use crate::copybook::{Class, Storage};
use crate::record::Sample;
use crate::record::{Framing, Recfm};

/// Whether an EBCDIC file's records are in the order that their first bytes would have in ASCII,
/// and not in their own.
pub fn is_in_ascii_order(framing: &Framing, codepage: &CodePage, sample: &Sample) -> bool {
    let (batch, _) = sample.records(framing, None);
    let keys = |len: usize| batch.iter().map(move |(_, record)| &record[..len.min(record.len())]);
    let in_ascii =
        |key: &[u8]| key.iter().map(|&byte| codepage.character(byte)).collect::<Vec<_>>();
    let shows_it = |len| !keys(len).is_sorted() && keys(len).map(in_ascii).is_sorted();
    codepage.family() == Family::Ebcdic && batch.frames.len() > 2 && (1..=16).any(shows_it)
}

/// What is wrong and why, if a file is beyond doubt in another framing. Such a file may read
/// without an error: its length can be a multiple of the record's by chance.
pub fn misframed(description: &Description, sample: &Sample) -> Option<(String, Cause)> {
    let framing = &description.framing;
    if let Some(cause) = hidden_blocks(framing, sample) {
        return Some(("read as unblocked, each block would pass for a record".into(), cause));
    }
    let cause = (description.is_plain() && divides(framing, sample))
        .then(|| other_framing(description, sample))??;
    Some((
        format!("this is not a file of {}-byte records, back to back", framing.record_len),
        cause,
    ))
}

/// Whether a file that should be EBCDIC starts with the fields' names, as the header of a CSV file.
pub fn has_csv_header(description: &Description, sample: &Sample) -> bool {
    let schema = &description.schema;
    let first_line = sample.bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_ebcdic = schema.dialect.codepage.family() == Family::Ebcdic;
    let Some(line) = str::from_utf8(first_line).ok().filter(|_| is_ebcdic) else { return false };
    let cells: Vec<_> = line.split([',', ';', '\t', '|']).map(snake_case).collect();
    let names = schema.layout.items.iter().filter_map(|item| item.name.as_deref());
    names.filter(|name| cells.contains(&snake_case(name))).count() > 1
}

/// Whether the file's length is a multiple of the record's, or unknown.
fn divides(framing: &Framing, sample: &Sample) -> bool {
    sample.file_len.is_none_or(|len| len.is_multiple_of(framing.record_len as u64))
}

/// A fixed-length file's signs of line ends or length words. Unless its length is wrong too,
/// they must be more than binary fields could show by chance.
pub(super) fn other_framing(description: &Description, sample: &Sample) -> Option<Cause> {
    let Description { schema, framing, .. } = description;
    let record_len = framing.record_len;
    let could_be_right = divides(framing, sample);
    if let Some(len) = sample.line_end_after(record_len, if could_be_right { 3 } else { 1 }) {
        // A packed or binary field may hold the byte of a line end.
        let is_printable = |cell: &Cell| match schema.class(cell.item) {
            Class::Number(number) => matches!(number.storage, Storage::Zoned(_)),
            other => *other != Class::Float && !other.is_wide(),
        };
        let as_text = if schema.cells.iter().all(is_printable) { "--recfm text or " } else { "" };
        return Some(Cause::WithFlags(format!(
            "a line end follows each record, as after a transfer in text mode; transfer the file in binary, or read it with {as_text}--lrecl {}",
            record_len + len
        )));
    }
    let words = sample.length_words()?;
    let frames = sample.records(&words, None).0.frames;
    // A copybook may describe the length word itself, as its first field.
    let is_described = frames
        .iter()
        .all(|frame| (frame.offset as usize + frame.bytes.len()).is_multiple_of(record_len));
    // Any small binary fullword looks like one of the odd length words.
    let enough = if words.length_word.names().is_empty() { 3 } else { 50 };
    let is_telling = frames.len() >= enough
        && frames.iter().all(|frame| frame.bytes.len() <= 2 * record_len)
        && !is_described;
    (is_telling || !could_be_right)
        .then(|| Cause::WithFlags(format!("its records have length words; try {}", words.flags())))
}

/// Whether a file that is to be read as unblocked has blocks of several records. It would read
/// without an error, with each block taken for one record.
pub(super) fn hidden_blocks(framing: &Framing, sample: &Sample) -> Option<Cause> {
    let words = (framing.recfm == Recfm::V).then(|| sample.length_words()).flatten()?;
    let records = |framing| sample.records(framing, None).0.frames.len();
    let is_blocked = words.recfm != Recfm::V && words.length_word == framing.length_word;
    (is_blocked && (words.recfm == Recfm::Vbs || records(&words) > records(framing)))
        .then(|| Cause::WithFlags(format!("its records are in blocks; try {}", words.flags())))
}

/// A warning that data is not in its code page's family.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OtherFamily {
    /// What the data seems to be, and what the code page is.
    pub finding: String,
    /// The flag to try.
    pub advice: String,
}

impl fmt::Display for OtherFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.finding, self.advice)
    }
}

impl From<OtherFamily> for Cause {
    fn from(warning: OtherFamily) -> Self {
        Self::WithFlags(warning.to_string())
    }
}

/// A warning, if `bytes` are plainly not in the family of `codepage`.
pub fn other_family(codepage: &CodePage, bytes: &[u8]) -> Option<OtherFamily> {
    let family = Family::of(bytes).filter(|family| *family != codepage.family())?;
    let instead = if family == Family::Ascii { "ascii" } else { "037" };
    Some(OtherFamily {
        finding: format!("the data seems to be {family}, but the code page is {codepage}"),
        advice: format!("try --codepage {instead}"),
    })
}
