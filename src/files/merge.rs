//! `merge`: the engine on plain files, with no repository.

use std::path::{Path, PathBuf};

use super::FileFormat;
use super::file_format::create_for_records;
use super::padded::{LENGTH_BYTES, split_length};
use super::source::Source;
use crate::convert::Description;
use crate::error::{Error, Result, counted};
use crate::merge::{Input, Key, KeyField, Kind, Lane, Rules};
use crate::record::{Framer, Framing, Output, Scratch, check_one_standard_input};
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
    /// The fields of the key, in order.
    pub key: Vec<String>,
    /// Which records of a key to keep.
    pub kind: MergeKind,
    /// The file to write.
    pub output: PathBuf,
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
        }
    }
}

/// What a merge met on its way.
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
        create: fn(&Path, &[PathBuf], &Framing) -> Result<Output>,
    ) -> Result<Vec<String>> {
        let Merge { files, key, kind, output } = request;
        if files.is_empty() || key.is_empty() {
            return Err(Error::refused("a merge needs at least one file and one key field", None));
        }
        let (description, copybooks) = self.describe()?;
        let mut output = create(output, &[&files[..], &copybooks].concat(), &description.framing)?;
        let notes = merge(files, &description, key, *kind, &settings.bounded(), &mut output)?;
        output.finish().map(|()| notes)
    }
}

/// Rules for ordering plain files by `key`. With `with_lengths`, each record is followed by its
/// true length.
pub(super) fn rules(
    description: &Description,
    key: &[String],
    kind: Kind,
    with_lengths: bool,
) -> Result<Rules> {
    let schema = &description.schema;
    let field = |name: &String| {
        KeyField::new(&schema.layout, schema.layout.find(name)?)
            .map_err(|problem| Error::refused(problem, None))
    };
    let fields: Vec<_> = key.iter().map(field).collect::<Result<_>>()?;
    let record_len = description.framing.record_len;
    if let Some(field) = fields.iter().find(|field| field.bytes.end > record_len) {
        return Err(Error::refused(
            format!("`{}` lies beyond the records' {record_len} bytes", field.name),
            None,
        ));
    }
    let key = Key::alone(fields, schema.dialect.codepage.clone());
    Ok(Rules::new(kind, record_len + if with_lengths { LENGTH_BYTES } else { 0 }, key))
}

/// Merges `files`, oldest first, into `output` in their own framing. Returns notes for the user.
fn merge(
    files: &[PathBuf],
    description: &Description,
    key: &[String],
    kind: MergeKind,
    settings: &Settings,
    output: &mut Output,
) -> Result<Vec<String>> {
    let kind = if kind == MergeKind::Event { Kind::Event } else { Kind::Current };
    let framed = !description.is_plain();
    let rules = rules(description, key, kind, framed)?;
    check_one_standard_input(files)?;
    let mut sources = files
        .iter()
        .map(|path| Source::open(path, description.clone()))
        .collect::<Result<Vec<_>>>()?;
    if kind == Kind::Event
        && !framed
        && let Some(len) = sources.iter().map(|source| source.file.len()).sum()
    {
        output.expect_len(len);
    }
    let mut framer = Framer::new(&description.framing);
    let mut bytes = Vec::new();
    let write = |records: &[u8]| {
        settings.check_interruption()?;
        if !framed {
            return output.write(records);
        }
        bytes.clear();
        for record in records.chunks(rules.record_len).map(split_length) {
            Framer::check(&description.framing, record, "")
                .map_err(|problem| Error::refused(problem, None))?;
            framer.write(record, "", &mut bytes);
        }
        output.write(&bytes)
    };
    let run = |sources: &mut [Source]| {
        let streams: Vec<_> = sources.iter_mut().map(|source| source.records(framed)).collect();
        let inputs =
            streams.iter().map(|records| Input::Stream { records, unique: false }).collect();
        settings.pass(Scratch::system(), usize::MAX).run(Lane::new(&rules, inputs), write)
    };
    let superseded = run(&mut sources)
        .map_err(|error| sources.iter().fold(error, |error, source| source.explain(error)))?
        .superseded;
    bytes.clear();
    framer.finish(&mut bytes);
    output.write(&bytes)?;
    let gave_way = (superseded > 0).then(|| {
        format!("{} gave way to a later one with the same key", counted(superseded, "record"))
    });
    Ok(sources.into_iter().flat_map(|source| source.notes).chain(gave_way).collect())
}
