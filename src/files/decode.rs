//! `decode`: records to CSV, JSON Lines or Parquet.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decoding::{DecodeOptions, Decoded, Decoding, with_on_invalid};
use super::source::Source;
use super::{FileFormat, condition};
use crate::convert::diagnose::{self, Scope};
use crate::convert::{Format, Shaping, SqlDialect};
use crate::error::{Error, Result};
use crate::record::{Batch, Origin, Output, Part, check_one_standard_input};
use crate::settings::Settings;
use crate::view::Filter;

/// A request to convert a file of records to an open format.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decode {
    /// The file of records.
    pub file: PathBuf,
    /// Further files of the same kind, whose records follow.
    pub more_files: Vec<PathBuf>,
    /// The file to write.
    pub output: PathBuf,
    /// The output's format. The default is the one that its ending names, or else CSV.
    pub format: Option<Format>,
    /// How it is written.
    pub options: DecodeOptions,
    /// A condition in the view language. Only the records for which it holds are converted.
    pub condition: Option<String>,
}

impl Decode {
    /// A conversion of every field, which stops at an invalid one.
    pub fn new(file: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self {
            file: file.into(),
            more_files: Vec::new(),
            output: output.into(),
            format: None,
            options: DecodeOptions::default(),
            condition: None,
        }
    }
}

impl FileFormat {
    /// Converts `file` to JSON Lines or Parquet if `output` ends that way, and else to CSV.
    pub fn decode(
        &self,
        file: impl AsRef<Path>,
        output: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let decoded = self.decode_with(&Decode::new(file.as_ref(), output.as_ref()), settings)?;
        Ok([decoded.notes, decoded.warnings].concat())
    }

    /// Converts a file to an open format, with every option of `keyroll decode`.
    pub fn decode_with(&self, request: &Decode, settings: &Settings) -> Result<Decoded> {
        let (mut description, mut inputs) = self.describe()?;
        let files = [std::slice::from_ref(&request.file), &request.more_files].concat();
        check_one_standard_input(&files)?;
        inputs.extend_from_slice(&files);
        let path = &*request.output;
        let format = request.format.or(Format::of(path)).unwrap_or(Format::Csv);
        let filter = &condition::filter(request.condition.as_deref(), &description)?;
        if (filter.is_some() || files.len() > 1) && request.options.lossless {
            return Err(Error::refused(
                "--lossless keeps one whole file, so it cannot go with --where or with several files",
                None,
            ));
        }
        let mut decoding = Decoding::new(&request.options, format, Some(path), &mut description)?;
        let mut output = decoding.open_outputs(path, |path| Output::create(Some(path), &inputs))?;

        let open = |file: &PathBuf| Source::open_among(files.len(), file, description.clone());
        let mut sources = files.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut readers: VecDeque<_> = sources
            .iter_mut()
            .map(|source| {
                (
                    Arc::from(source.file.name()),
                    description.deframer(&mut source.file, request.options.lossless),
                )
            })
            .collect();
        let mut before = 0;
        let mut own_records = 0;
        let next_batch = move |batch: &mut Batch, weight| {
            settings.check_interruption()?;
            while let Some((name, deframer)) = readers.front_mut() {
                let more = deframer.next_batch(batch, weight)?;
                let (done, total) = deframer.progress();
                settings.report(done, total);
                if !more {
                    before += std::mem::take(&mut own_records);
                    readers.pop_front();
                    continue;
                }
                own_records = batch.frames.last().map_or(own_records, |frame| frame.index + 1);
                batch.file = Some((Arc::clone(name), before));
                let sifted = filter.iter().try_for_each(|filter| sift(filter, batch, name));
                return sifted
                    .map(|()| true)
                    .map_err(|error| request.options.shaping.without_values(error));
            }
            Ok(false)
        };
        let tally =
            decoding.run(&description, "", settings.bounded().threads, next_batch, &mut output);
        settings.report(0, Some(0));
        let tally = tally
            .map_err(|error| sources.iter().fold(error, |error, source| source.explain(error)))
            .map_err(with_on_invalid)?;

        let mut notes = Vec::new();
        for Source { file, notes: own, .. } in &mut sources {
            let cause = match &tally.first_invalid {
                _ if !own.is_empty() => None,
                Some(first) if first.file == file.name() => {
                    diagnose::cause(&description, file.sample(), &Scope::Flags)
                }
                _ => (tally.blanks > 0)
                    .then(|| diagnose::doubt(&description, file.sample()))
                    .flatten(),
            };
            notes.extend(
                own.drain(..).chain(cause.map(|cause| format!("{}: {cause}", file.name()))),
            );
        }
        let mut decoded = decoding.finish(tally, notes)?;
        decoded.notes.extend_from_slice(&description.schema.layout.warnings);
        decoded.warnings.extend(filter.iter().flat_map(Filter::warnings).cloned());
        output.finish().map(|()| decoded)
    }

    /// The statements that create the tables which [`DecodeOptions::into_tables`] writes.
    pub fn create_tables(&self, dialect: SqlDialect, shaping: &Shaping) -> Result<String> {
        let mut schema = self.describe()?.0.schema;
        shaping.apply(&mut schema)?;
        Ok(schema
            .tables()?
            .iter()
            .map(|table| dialect.create(table))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

/// Keeps the records for which `filter` holds. They are of the file `name`.
fn sift(filter: &Filter, batch: &mut Batch, name: &str) -> Result<()> {
    batch.frames.retain(|frame| frame.part == Part::Data);
    let records = batch.iter().map(|(frame, record)| (frame.index, record));
    let mut verdicts = filter.judge(records, &Origin::new(name.to_owned(), None))?.into_iter();
    batch.frames.retain(|_| verdicts.next() == Some(true));
    Ok(())
}
