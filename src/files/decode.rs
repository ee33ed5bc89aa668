//! `decode`: records to CSV, JSON Lines or Parquet.

use std::path::{Path, PathBuf};

use super::source::Source;
use super::{FileFormat, Prefetched, condition};
use crate::convert::decode::{self, Dated, DecodeInput, Decoder, Form, OnInvalid, Tally};
use crate::convert::diagnose::{self, Scope};
use crate::convert::{Delimiter, Description, Encoding, Format};
use crate::error::{DataError, Error, Result};
use crate::record::{Batch, Output, Sink, is_standard_input};
use crate::record::{Origin, Part};
use crate::settings::Settings;
use crate::view::Filter;

/// How records are written as CSV, JSON Lines or Parquet.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DecodeOptions {
    /// Write only these fields or groups, in this order. The default is all of them.
    pub fields: Vec<String>,
    /// Stop after this many records.
    pub limit: Option<u64>,
    /// Add a field, `_bytes`, with which encoding gives back the very same file. It needs all fields.
    pub lossless: bool,
    /// What to do with a record that has an invalid field.
    pub on_invalid: OnInvalid,
    /// A file that takes the records that have an invalid field, as they came.
    pub rejects: Option<PathBuf>,
    /// CSV's delimiter. The default is a comma, or a tab if the output ends in `.tsv`.
    pub delimiter: Option<Delimiter>,
    /// CSV's encoding. The default is UTF-8, which the other formats always have.
    pub encoding: Option<Encoding>,
    /// In CSV, write text unchanged, even where a spreadsheet would run it as a formula.
    pub exact: bool,
}

impl DecodeOptions {
    /// Whether any option is set that means nothing for raw records.
    pub(crate) fn needs_open_format(&self) -> bool {
        !self.fields.is_empty()
            || self.limit.is_some()
            || self.lossless
            || self.on_invalid != OnInvalid::Error
            || self.rejects.is_some()
    }
}

/// A request to convert a file of records to an open format.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decode {
    /// The file of records.
    pub file: PathBuf,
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
            output: output.into(),
            format: None,
            options: DecodeOptions::default(),
            condition: None,
        }
    }
}

/// What a conversion to an open format met on its way.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Decoded {
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// How the output differs from the records, apart from invalid data.
    pub warnings: Vec<String>,
    /// The number of records that have an invalid field.
    pub invalid: u64,
    /// The first of those fields.
    pub first_invalid: Option<DataError>,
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
        inputs.push(request.file.clone());
        let path = &*request.output;
        let format = request.format.or(Format::of(path)).unwrap_or(Format::Csv);
        let filter = &condition::filter(request.condition.as_deref(), &description)?;
        if filter.is_some() && request.options.lossless {
            return Err(Error::refused(
                "--lossless keeps the whole file, so it cannot go with --where",
                None,
            ));
        }
        let mut decoding = Decoding::new(&request.options, format, Some(path), &mut description)?;
        let mut output = decoding.open_outputs(path, |path| Output::create(Some(path), &inputs))?;

        let mut source = Source::open(&request.file, description.clone())?;
        let name = source.file.name().to_owned();
        let mut deframer = description.deframer(&mut source.file, request.options.lossless);
        let origin = Origin::new(name.clone(), None);
        let next_batch = move |batch: &mut Batch, weight| {
            settings.check_interruption()?;
            let more = deframer.next_batch(batch, weight);
            let (done, total) = deframer.progress();
            settings.report(done, total);
            if let Some(filter) = filter.as_ref().filter(|_| more.is_ok()) {
                batch.frames.retain(|frame| frame.part == Part::Data);
                let records = batch.iter().map(|(frame, record)| (frame.index, record));
                let mut verdicts = filter.judge(records, &origin)?.into_iter();
                batch.frames.retain(|_| verdicts.next() == Some(true));
            }
            more
        };
        let threads = settings.bounded().threads;
        let tally = decoding.run(&description, &name, threads, next_batch, &mut output);
        settings.report(0, Some(0));
        let tally = tally.map_err(|error| source.explain(error))?;

        if tally.blanks + tally.invalid > 0 && source.notes.is_empty() {
            let sample = source.file.sample();
            let cause = if tally.invalid > 0 {
                diagnose::cause(&description, sample, Scope::File)
            } else {
                diagnose::doubt(&description, sample)
            };
            source.notes.extend(cause.map(|cause| format!("{name}: {cause}")));
        }
        let mut decoded = decoding.finish(tally, source.notes)?;
        decoded.warnings.extend(filter.iter().flat_map(Filter::warnings).cloned());
        output.finish().map(|()| decoded)
    }
}

/// A conversion to an open format, with its options checked. `decode` and `export` share it.
pub struct Decoding {
    options: decode::Options,
    rejects_path: Option<PathBuf>,
    rejects: Option<Output>,
}

impl Decoding {
    /// Checks the options for the file `output`, and narrows `description` to the wanted fields.
    pub fn new(
        wanted: &DecodeOptions,
        format: Format,
        output: Option<&Path>,
        description: &mut Description,
    ) -> Result<Self> {
        if !wanted.fields.is_empty() {
            if wanted.lossless {
                return Err(Error::refused("a lossless conversion has every field", None));
            }
            description.schema.select(&wanted.fields)?;
        }
        let usual = decode::Options::new(format, output);
        let options = decode::Options {
            format,
            form: Form::Records,
            lossless: wanted.lossless,
            exact: wanted.exact,
            on_invalid: wanted.on_invalid,
            limit: wanted.limit,
            delimiter: wanted.delimiter.map_or(usual.delimiter, Delimiter::byte),
            encoding: wanted.encoding.map_or(usual.encoding, Encoding::inner),
        };
        if format != Format::Csv && options.encoding != encoding_rs::UTF_8 {
            let reason = "--encoding is for CSV; the other formats are always UTF-8";
            return Err(Error::refused(reason, None));
        }
        if wanted.rejects.as_deref().zip(output).is_some_and(|(a, b)| resolved(a) == resolved(b)) {
            return Err(Error::refused("--rejects names the output itself", None));
        }
        Ok(Self { options, rejects_path: wanted.rejects.clone(), rejects: None })
    }

    /// The same conversion for rows of `form`.
    pub fn in_form(mut self, form: Form) -> Result<Self> {
        if form != Form::Records && (self.options.lossless || self.rejects_path.is_some()) {
            return Err(Error::refused(
                "--lossless and --rejects are for records, and these rows say more",
                None,
            ));
        } else if form != Form::Records && self.options.format == Format::Raw {
            return Err(Error::refused(
                "these rows say more than raw records can",
                "pass --format csv, jsonl or parquet".to_owned(),
            ));
        }
        self.options.form = form;
        Ok(self)
    }

    /// Starts the output at `path`, which it returns, and the file of rejects.
    pub fn open_outputs(
        &mut self,
        path: &Path,
        create: impl Fn(&Path) -> Result<Output>,
    ) -> Result<Output> {
        let mut output = create(path)?;
        if self.options.format == Format::Parquet {
            output = output.for_binary()?;
        }
        self.open_rejects(create).map(|()| output)
    }

    pub fn open_rejects(&mut self, create: impl Fn(&Path) -> Result<Output>) -> Result<()> {
        self.rejects = self.rejects_path.as_deref().map(create).transpose()?;
        Ok(())
    }

    /// Converts all batches. Messages call their source `name`.
    fn run(
        &mut self,
        description: &Description,
        name: &str,
        threads: usize,
        mut next_batch: impl FnMut(&mut Batch, usize) -> Result<bool> + Send,
        output: &mut dyn Sink,
    ) -> Result<Tally> {
        let decoder = Decoder { description, options: &self.options, name, threads };
        decoder.run(DecodeInput::Batches(&mut next_batch), output, self.rejects.as_mut())
    }

    /// Converts `blocks` of whole rows, none of them empty, and sums up.
    pub fn run_blocks(
        mut self,
        description: &Description,
        name: &str,
        threads: usize,
        mut blocks: Prefetched<Vec<u8>>,
        output: &mut dyn Sink,
    ) -> Result<Decoded> {
        let are_records = self.options.form == Form::Records;
        let mut first = 0;
        let next_batch = |batch: &mut Batch, weight| {
            batch.clear();
            while batch.bytes.len() < weight
                && let Some(more) = blocks.next()
            {
                batch.bytes.append(&mut more?);
            }
            if are_records {
                batch.frame_all(description.framing.record_len, first);
            } else {
                Dated::frame_all(batch, first);
            }
            first += batch.frames.len() as u64;
            Ok(!batch.frames.is_empty())
        };
        let tally = self.run(description, name, threads, next_batch, output);
        blocks.stop();
        self.finish(tally?, Vec::new())
    }

    /// Finishes the file of rejects, and sums up.
    fn finish(self, tally: Tally, notes: Vec<String>) -> Result<Decoded> {
        if let Some(rejects) = self.rejects {
            rejects.finish()?;
        }
        Ok(Decoded {
            notes,
            warnings: tally.warnings(&self.options),
            invalid: tally.invalid,
            first_invalid: tally.first_invalid,
        })
    }
}

fn resolved(path: &Path) -> Option<PathBuf> {
    if is_standard_input(path) { Some(path.to_owned()) } else { std::path::absolute(path).ok() }
}
