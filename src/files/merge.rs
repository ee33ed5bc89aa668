//! `merge`: the engine on plain files, with no repository.

use std::path::{Path, PathBuf};

use super::FileFormat;
use super::file_format::create_for_records;
use super::reorder::{Create, Reorder};
use crate::error::{Error, Result};
use crate::merge::{Input, Kind, Lane};
use crate::record::Output;
use crate::settings::Settings;

/// Which records of a key a merge keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeKind {
    /// All of them, the oldest file's first.
    Event,
    /// Only the last.
    Current,
}

/// A request to merge sorted files by key.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Merge {
    /// The files, oldest first, each in key order.
    pub files: Vec<PathBuf>,
    /// The fields of the key, in order. `NAME:desc` descends.
    pub key: Vec<String>,
    /// Which records of a key to keep.
    pub kind: MergeKind,
    /// The file to write.
    pub output: PathBuf,
    /// A condition in the view language. Only the records for which it holds are merged.
    pub condition: Option<String>,
}

impl Merge {
    /// A merge that keeps every record.
    pub fn new(
        files: &[impl AsRef<Path>],
        key: &[impl AsRef<str>],
        output: impl Into<PathBuf>,
    ) -> Self {
        Self {
            files: files.iter().map(|file| file.as_ref().into()).collect(),
            key: key.iter().map(|field| field.as_ref().into()).collect(),
            kind: MergeKind::Event,
            output: output.into(),
            condition: None,
        }
    }
}

/// What a merge or a sort met on its way.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Merged {
    /// What the user should know about how the files were read, and what was left out.
    pub notes: Vec<String>,
}

impl FileFormat {
    /// Merges `files`, oldest first, each of which is in the order of the fields in `key`.
    pub fn merge(
        &self,
        files: &[impl AsRef<Path>],
        key: &[&str],
        kind: MergeKind,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let request = Merge { kind, ..Merge::new(files, key, output.as_ref()) };
        self.merge_into(&request, settings, |path, inputs, _| Output::create(Some(path), inputs))
    }

    /// Merges files as `keyroll merge` does: it refuses to write binary records to a terminal, or
    /// under an ending such as `.csv`.
    pub fn merge_with(&self, request: &Merge, settings: &Settings) -> Result<Merged> {
        self.merge_into(request, settings, create_for_records).map(|notes| Merged { notes })
    }

    fn merge_into(
        &self,
        request: &Merge,
        settings: &Settings,
        create: Create,
    ) -> Result<Vec<String>> {
        let Merge { files, key, kind, output, condition } = request;
        if files.is_empty() || key.is_empty() {
            return Err(Error::refused("a merge needs at least one file and one key field", None));
        }
        let kind = if *kind == MergeKind::Event { Kind::Event } else { Kind::Current };
        let reorder = Reorder { files, key, kind, output, condition: condition.as_deref(), create };
        self.reorder(&reorder, settings, "a later one", |streams, rules, pass, sink| {
            let inputs =
                streams.iter().map(|&records| Input::Stream { records, unique: false }).collect();
            Ok(pass.run(Lane::new(rules, inputs), |records| sink.write(records))?.superseded)
        })
    }
}
