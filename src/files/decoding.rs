//! A conversion to an open format, with its options checked. `decode`, `export`, `changes` and `diff` share it.

use std::path::{Path, PathBuf};

use super::Prefetched;
use crate::convert::decode::{self, Dated, DecodeInput, Decoder, Form, OnInvalid, Tally};
use crate::convert::{Delimiter, Description, Encoding, Format, Shaping};
use crate::error::{DataError, Error, Result};
use crate::record::{Batch, Output, Sink, is_standard_input};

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
    /// How fields become columns.
    pub shaping: Shaping,
    /// Add a first column, `_record`, with the record's number from 1.
    pub record_number: bool,
    /// A folder that gets a file for each type of record and for each OCCURS table. The usual output gets nothing.
    pub into_tables: Option<PathBuf>,
}

impl DecodeOptions {
    /// Whether any option is set that means nothing for raw records.
    pub(crate) fn needs_open_format(&self) -> bool {
        !self.fields.is_empty()
            || self.limit.is_some()
            || self.lossless
            || self.on_invalid != OnInvalid::Error
            || self.rejects.is_some()
            || self.shaping != Shaping::default()
            || self.numbers_records()
    }

    fn numbers_records(&self) -> bool {
        self.record_number || self.into_tables.is_some()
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

pub struct Decoding {
    options: decode::Options,
    rejects_path: Option<PathBuf>,
    rejects: Option<Output>,
    table_paths: Vec<PathBuf>,
    table_outputs: Vec<Output>,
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
        if wanted.lossless && (wanted.shaping.changes_values() || wanted.numbers_records()) {
            return Err(Error::refused(
                "--lossless keeps every field as it is",
                "of the options that shape columns, use only --names".to_owned(),
            ));
        }
        // In CSV, blank text is an empty cell already.
        let blank_text_is_null = wanted.shaping.blank_text_is_null && format != Format::Csv;
        Shaping { blank_text_is_null, ..wanted.shaping.clone() }.apply(&mut description.schema)?;
        let mut tables = Vec::new();
        let mut table_paths = Vec::new();
        if let Some(folder) = &wanted.into_tables {
            tables = description.schema.tables()?;
            table_paths.extend(
                tables
                    .iter()
                    .map(|table| folder.join(format!("{}.{}", table.name, format.ending()))),
            );
        }
        let usual = decode::Options::new(format, output);
        let options = decode::Options {
            format,
            form: Form::Records,
            record_number: wanted.numbers_records(),
            tables,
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
        Ok(Self {
            options,
            rejects_path: wanted.rejects.clone(),
            rejects: None,
            table_paths,
            table_outputs: Vec::new(),
        })
    }

    /// The same conversion for rows of `form`.
    pub fn in_form(mut self, form: Form) -> Result<Self> {
        if form != Form::Records && (self.options.lossless || self.rejects_path.is_some()) {
            return Err(Error::refused(
                "--lossless and --rejects are for records, and these rows say more",
                None,
            ));
        } else if form != Form::Records && self.options.record_number {
            return Err(Error::refused(
                "--record-number and --into-tables are for records, and these rows say more",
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

    /// Starts the output at `path`, which it returns, and the other files.
    pub fn open_outputs(
        &mut self,
        path: &Path,
        create: impl Fn(&Path) -> Result<Output>,
    ) -> Result<Output> {
        let mut output = create(path)?;
        if matches!(self.options.format, Format::Parquet | Format::Arrow)
            && self.table_paths.is_empty()
        {
            output = output.for_binary()?;
        }
        self.open_others(create).map(|()| output)
    }

    /// Starts the files of the tables and of the rejects.
    pub fn open_others(&mut self, create: impl Fn(&Path) -> Result<Output>) -> Result<()> {
        self.table_outputs =
            self.table_paths.iter().map(|path| create(path)).collect::<Result<_>>()?;
        self.rejects = self.rejects_path.as_deref().map(create).transpose()?;
        Ok(())
    }

    /// Converts all batches. Messages call their source `name`.
    pub(super) fn run(
        &mut self,
        description: &Description,
        name: &str,
        threads: usize,
        mut next_batch: impl FnMut(&mut Batch, usize) -> Result<bool> + Send,
        output: &mut dyn Sink,
    ) -> Result<Tally> {
        let decoder = Decoder { description, options: &self.options, name, threads };
        decoder.run(
            DecodeInput::Batches(&mut next_batch),
            output,
            &mut self.table_outputs,
            self.rejects.as_mut(),
        )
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
        self.finish(tally.map_err(with_on_invalid)?, Vec::new())
    }

    /// Finishes the other files, and sums up.
    pub(super) fn finish(self, tally: Tally, notes: Vec<String>) -> Result<Decoded> {
        self.table_outputs.into_iter().chain(self.rejects).try_for_each(Output::finish)?;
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

/// Names the flag that goes on past an invalid field, unless `error` has better advice.
pub(super) fn with_on_invalid(mut error: Error) -> Error {
    if let Error::Data(data) = &mut error
        && data.field.is_some()
        && !data.is_in_view
    {
        let help = "--on-invalid null writes such a field as null, and --on-invalid skip leaves its record out";
        data.help.get_or_insert_with(|| help.to_owned());
    }
    error
}
