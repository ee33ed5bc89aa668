//! What describes a plain file, and the library's jobs on such files.

use std::path::{Path, PathBuf};

use super::{MergeKind, convert, merge};
use crate::codec::{CodePage, Dialect, Floats};
use crate::convert::{Description, Format, LengthRule, Schema, decode, encode};
use crate::copybook::{self, Copybook};
use crate::error::{Error, Result};
use crate::record::{Framing, LengthWord, Output, Recfm};
use crate::settings::Settings;

/// How a mainframe file is laid out: its copybook, and what a copybook does not say.
///
/// Each job writes its output whole or not at all, and returns notes for the user.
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
    pub(crate) reading: copybook::Options,
    pub(crate) floats: Floats,
    pub(crate) length_word: LengthWord,
    pub(crate) lengths: Option<Lengths>,
    pub(crate) header_bytes: usize,
    pub(crate) trailer_bytes: usize,
}

/// Where records without length words end, as the user spelled it.
#[derive(Debug, Clone)]
pub enum Lengths {
    Field(String),
    Codes(Vec<String>),
    Layout,
}

pub fn read_copybook(
    path: &Path,
    reading: &copybook::Options,
    codepage: &CodePage,
) -> Result<Copybook> {
    let options = copybook::Options { ebcdic: codepage.for_source_text(), ..reading.clone() };
    Copybook::read(path, &path.display().to_string(), &options)
}

impl FileFormat {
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
            reading: copybook::Options::default(),
            floats: Floats::default(),
            length_word: LengthWord::default(),
            lengths: None,
            header_bytes: 0,
            trailer_bytes: 0,
        }
    }

    /// Converts `file` to JSON Lines or Parquet if `output` ends that way, and else to CSV.
    pub fn decode(
        &self,
        file: impl AsRef<Path>,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let (file, path) = (file.as_ref(), output.as_ref());
        let options = decode::Options::new(Format::of(path).unwrap_or(Format::Csv), Some(path));
        self.write(&[file.into()], path, |description, output| {
            let (tally, notes) =
                convert::decode(file, description, &options, settings, output, None)?;
            Ok([notes, tally.warnings(&options)].concat())
        })
    }

    /// Converts `file`, which is CSV or JSON Lines, to records.
    pub fn encode(
        &self,
        file: impl AsRef<Path>,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let file = file.as_ref();
        self.write(&[file.into()], output.as_ref(), |description, output| {
            convert::encode(file, description, encode::Options::default(), settings, output)
        })
    }

    /// Merges `files`, oldest first, each of which is in the order of the fields in `key`.
    pub fn merge(
        &self,
        files: &[impl AsRef<Path>],
        key: &[&str],
        kind: MergeKind,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let files: Vec<PathBuf> = files.iter().map(|file| file.as_ref().into()).collect();
        let key: Vec<_> = key.iter().map(|&field| field.to_owned()).collect();
        if files.is_empty() || key.is_empty() {
            return Err(Error::refused("a merge needs at least one file and one key field", None));
        }
        self.write(&files, output.as_ref(), |description, output| {
            merge::merge(&files, description, &key, kind, settings, output)
        })
    }

    fn write(
        &self,
        inputs: &[PathBuf],
        output: &Path,
        job: impl FnOnce(&Description, &mut Output) -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        let (description, copybooks) = self.describe()?;
        let mut output = Output::create(Some(output), &[inputs, &copybooks].concat())?;
        let notes = job(&description, &mut output)?;
        output.finish().map(|()| notes)
    }

    /// Also returns the copybook's files, which no output may replace.
    pub(crate) fn describe(&self) -> Result<(Description, Vec<PathBuf>)> {
        let refused = |problem: String| Error::refused(problem, None);
        let codepage: CodePage = self.codepage.parse().map_err(refused)?;
        let Copybook { files, layout } = read_copybook(&self.copybook, &self.reading, &codepage)?;
        let length_rule = match &self.lengths {
            Some(Lengths::Field(field)) => Some(LengthRule::field(field, &layout)?),
            Some(Lengths::Codes(codes)) => Some(LengthRule::codes(codes, &layout)?),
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
        let framing = Framing {
            length_word: self.length_word,
            skip_header: self.skip_header.into(),
            skip_trailer: self.skip_trailer.into(),
            header_bytes: self.header_bytes,
            trailer_bytes: self.trailer_bytes,
            ..Framing::new(self.recfm, record_len.map_err(refused)?, &codepage)
        };
        let schema = Schema::new(layout, Dialect { codepage, floats: self.floats }, &self.when)?;
        let files = files.into_iter().map(|(path, _)| path).collect();
        Ok((Description { schema, framing, length_rule }, files))
    }
}
