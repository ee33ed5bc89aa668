//! `merge`: the engine on plain files, with no repository.

use std::path::PathBuf;

use super::padded::{LENGTH_BYTES, split_length};
use super::source::Source;
use crate::convert::Description;
use crate::error::{Error, Result, counted};
use crate::merge::{Input, Key, KeyField, Kind, Lane, Rules};
use crate::record::{Framer, Output, Scratch, check_one_standard_input};
use crate::settings::Settings;

/// Which records of a key a merge keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum MergeKind {
    /// All of them, the oldest file's first
    Event,
    /// Only the last
    Current,
}

/// Rules for ordering plain files by `key`. With `with_lengths`, each record is followed by its
/// true length.
pub(crate) fn rules(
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
pub fn merge(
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
    if let (Kind::Event, false, Some(len)) =
        (kind, framed, sources.iter().map(|source| source.file.len()).sum())
    {
        output.expect_len(len);
    }
    let (mut framer, mut bytes) = (Framer::new(&description.framing), Vec::new());
    let write = |records: &[u8]| {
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
