//! What describes a plain file.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::codec::{CodePage, Dialect, Floats};
use crate::convert::{Description, Format, LengthRule, Schema};
use crate::copybook::{Copybook, CopybookOptions, MAX_RECORD_BYTES};
use crate::error::{Error, Result};
use crate::record::{Framing, LengthWord, LineEnd, Output, Recfm};

/// How a mainframe file is laid out: its copybook, and what a copybook does not say.
///
/// Each job writes its output whole or not at all, and returns notes for the user. An input may be
/// compressed with gzip or zstd, an output is if its name ends in `.gz` or `.zst`, and `-` is standard input or output.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileFormat {
    /// The copybook that describes the records.
    pub copybook: PathBuf,
    /// Such as `1140` or `ascii`. The default is `037`.
    pub codepage: String,
    /// How records are told apart. The default is [`Recfm::F`].
    pub recfm: Recfm,
    /// The record length, if it is not the copybook's.
    pub lrecl: Option<usize>,
    /// Rules of the form `FIELD=VALUE:GROUP`, which pick the branch for each type of record.
    pub when: Vec<String>,
    /// How many records at the start are not data.
    pub skip_header: u16,
    /// How many records at the end are not data.
    pub skip_trailer: u8,
    /// How many bytes come before the first record, up to [`MAX_RECORD_BYTES`].
    pub header_bytes: usize,
    /// How many bytes come after the last record, up to [`MAX_RECORD_BYTES`].
    pub trailer_bytes: usize,
    /// How the copybook is read.
    pub copybook_options: CopybookOptions,
    /// How COMP-1 and COMP-2 are stored.
    pub floats: Floats,
    /// How the length words of `V`, `Vb` and `Vbs` depart from IBM's.
    pub length_word: LengthWord,
    /// Where records end, if their lengths vary and they have no length words. It needs `F`.
    pub lengths: Option<Lengths>,
    /// The largest block to write, for `Vb` and `Vbs`: one of [`Self::BLKSIZES`]. The default is
    /// 27,998. Above 32,760, blocks get extended length words.
    pub blksize: Option<usize>,
    /// How lines are ended when `Text` is written. The default is LF in ASCII, and NL in EBCDIC.
    pub line_end: Option<LineEnd>,
}

/// What gives the length of a record that has no length word.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lengths {
    /// The field that holds it, as `NAME`; or as `NAME+4` if it holds four bytes less.
    Field(String),
    /// Rules of the form `FIELD=VALUE:BYTES`, one for each type of record.
    When(Vec<String>),
    /// The copybook: a record ends where its fields do, by DEPENDING ON and the `when` rules.
    Layout,
}

pub fn parse_codepage(name: &str) -> Result<CodePage> {
    name.parse().map_err(|problem: String| Error::refused(problem, None))
}

pub fn check_blksize(blksize: Option<usize>) -> Result<Option<usize>> {
    let Some(len) = blksize.filter(|len| !FileFormat::BLKSIZES.contains(len)) else {
        return Ok(blksize);
    };
    let (least, most) = FileFormat::BLKSIZES.into_inner();
    Err(Error::refused(format!("a block has from {least} to {most} bytes, not {len}"), None))
}

/// Starts a file of records that will not mislead: not under the ending of an open format, and not on a
/// terminal, unless the records are lines that it can show.
pub(super) fn create_for_records(
    path: &Path,
    inputs: &[PathBuf],
    framing: &Framing,
) -> Result<Output> {
    if framing.is_readable() {
        return Output::create(Some(path), inputs);
    }
    if Format::of(path).is_some() {
        let reason = format!(
            "the output is mainframe records, which {} would not lead anyone to expect",
            path.display()
        );
        let way_out = "give it another ending; `decode` writes the open formats".to_owned();
        return Err(Error::refused(reason, way_out));
    }
    Output::create(Some(path), inputs)?.for_binary()
}

pub fn read_copybook(
    path: &Path,
    reading: &CopybookOptions,
    codepage: &CodePage,
) -> Result<Copybook> {
    let options = CopybookOptions { ebcdic: codepage.for_source_text(), ..reading.clone() };
    Copybook::read(path, &path.display().to_string(), &options)
}

impl FileFormat {
    /// The sizes that a block may have.
    pub const BLKSIZES: RangeInclusive<usize> = 9..=16 << 20;

    /// Fixed-length records in code page 037.
    pub fn new(copybook: impl Into<PathBuf>) -> Self {
        Self {
            copybook: copybook.into(),
            codepage: "037".into(),
            recfm: Recfm::F,
            lrecl: None,
            when: Vec::new(),
            skip_header: 0,
            skip_trailer: 0,
            copybook_options: CopybookOptions::default(),
            floats: Floats::default(),
            length_word: LengthWord::default(),
            lengths: None,
            header_bytes: 0,
            trailer_bytes: 0,
            blksize: None,
            line_end: None,
        }
    }

    fn check_framing(&self) -> Result<()> {
        let has_length_words = !matches!(self.recfm, Recfm::F | Recfm::Text);
        let problem = if self.lengths.is_some() && self.recfm != Recfm::F
            || self.length_word != LengthWord::default() && !has_length_words
        {
            "--length-word needs --recfm v, vb or vbs, and the other --length flags need --recfm f"
                .to_owned()
        } else if self.lengths == Some(Lengths::When(Vec::new())) {
            "lengths by type of record need at least one rule".to_owned()
        } else if self.header_bytes.max(self.trailer_bytes) > MAX_RECORD_BYTES {
            format!(
                "at most {MAX_RECORD_BYTES} bytes before or after the records can be passed over"
            )
        } else {
            return Ok(());
        };
        Err(Error::refused(problem, None))
    }

    /// Checks the format and reads the copybook. Also returns the copybook's files, which no output
    /// may replace.
    pub(crate) fn describe(&self) -> Result<(Description, Vec<PathBuf>)> {
        self.check_framing()?;
        let block_bytes = check_blksize(self.blksize)?;
        let codepage = parse_codepage(&self.codepage)?;
        let Copybook { files, layout } =
            read_copybook(&self.copybook, &self.copybook_options, &codepage)?;
        let length_rule = match &self.lengths {
            Some(Lengths::Field(field)) => Some(LengthRule::field(field, &layout)?),
            Some(Lengths::When(codes)) => Some(LengthRule::codes(codes, &layout)?),
            Some(Lengths::Layout) => Some(LengthRule::Layout),
            None => None,
        };
        let varies = layout
            .items
            .iter()
            .any(|item| item.is_variable_table() || item.is_record() && item.redefines.is_some());
        let record_len = match self.lrecl {
            Some(len) if self.recfm != Recfm::F => layout.record_len(Some(len.max(layout.len))),
            // The longest record that the copybook allows need not be one that the file can hold.
            Some(len @ 1..) if len < layout.len && length_rule.is_none() && varies => Ok(len),
            lrecl => layout.record_len(lrecl),
        };
        let record_len = record_len.map_err(|problem| Error::refused(problem, None))?;
        let framing = Framing {
            length_word: self.length_word,
            skip_header: self.skip_header.into(),
            skip_trailer: self.skip_trailer.into(),
            header_bytes: self.header_bytes,
            trailer_bytes: self.trailer_bytes,
            block_bytes,
            line_end: self.line_end,
            ..Framing::new(self.recfm, record_len, &codepage)
        };
        let schema = Schema::new(layout, Dialect { codepage, floats: self.floats }, &self.when)?;
        let files = files.into_iter().map(|(path, _)| path).collect();
        Ok((Description { schema, framing, length_rule }, files))
    }
}
