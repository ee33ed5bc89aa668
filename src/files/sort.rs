//! `sort`: plain files into key order, with no repository.

use std::path::{Path, PathBuf};

use super::file_format::create_for_records;
use super::reorder::Reorder;
use super::{FileFormat, Merged};
use crate::error::{Error, Result};
use crate::merge::{self, Kind, Ties};
use crate::settings::Settings;

/// The one record of each key that a sort keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKeep {
    /// The one that came first.
    First,
    /// The one that came last.
    Last,
}

/// A request to sort files by key. Records with one key stay in the order in which they came.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sort {
    /// The files, in any order of keys.
    pub files: Vec<PathBuf>,
    /// The fields of the key, in order. `NAME:desc` descends.
    pub key: Vec<String>,
    /// Which record of a key to keep. The default is all of them.
    pub keep: Option<SortKeep>,
    /// The file to write.
    pub output: PathBuf,
    /// A condition in the view language. Only the records for which it holds are sorted.
    pub condition: Option<String>,
    /// The most memory to take. What does not fit goes through scratch files in `TMPDIR`.
    pub memory_bytes: usize,
}

impl Sort {
    /// A sort that keeps every record, in up to 2 GiB of memory.
    pub fn new(
        files: &[impl AsRef<Path>],
        key: &[impl AsRef<str>],
        output: impl Into<PathBuf>,
    ) -> Self {
        Self {
            files: files.iter().map(|file| file.as_ref().into()).collect(),
            key: key.iter().map(|field| field.as_ref().into()).collect(),
            keep: None,
            output: output.into(),
            condition: None,
            memory_bytes: 2 << 30,
        }
    }
}

impl FileFormat {
    /// Sorts files as `keyroll sort` does.
    pub fn sort(&self, request: &Sort, settings: &Settings) -> Result<Merged> {
        let Sort { files, key, keep, output, condition, memory_bytes } = request;
        if files.is_empty() || key.is_empty() {
            return Err(Error::refused("a sort needs at least one file and one key field", None));
        }
        let (ties, kind, another) = match keep {
            None => (Ties::KeepAll, Kind::Event, ""),
            Some(SortKeep::First) => (Ties::KeepFirst, Kind::Current, "an earlier one"),
            Some(SortKeep::Last) => (Ties::KeepLast, Kind::Current, "a later one"),
        };
        let reorder = Reorder {
            files,
            key,
            kind,
            output,
            condition: condition.as_deref(),
            create: create_for_records,
        };
        let notes = self.reorder(&reorder, settings, another, |streams, rules, pass, sink| {
            merge::Sort { rules, ties, memory_bytes: *memory_bytes, pass }.to_sink(streams, sink)
        })?;
        Ok(Merged { notes })
    }
}
