//! The flags for CSV, JSON Lines and Parquet.

use std::path::PathBuf;

use clap::Args;

use super::choices::{choice, choice_of};
use super::values::field_names;
use crate::{DecimalMark, DecodeOptions, Delimiter, EncodeOptions, Encoding, Format, OnInvalid};

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct CsvFlags {
    /// CSV's delimiter: one character, or "tab" [default: a comma when writing; worked out when reading]
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<Delimiter>,
    /// CSV's encoding, such as windows-1252, shift_jis or utf-16 [default: UTF-8 when writing; worked
    /// out when reading]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// In CSV, neither add nor remove the ' that stops text from running as a formula
    #[arg(long)]
    exact: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct ReadFlags {
    /// The input's format [default: by its ending]
    #[arg(long, value_parser = choice_of([Format::Raw, Format::Csv, Format::Jsonl]))]
    format: Option<Format>,
    /// The mark before CSV's decimals [default: worked out]
    #[arg(long, value_name = "MARK", value_parser = choice::<DecimalMark>())]
    decimal: Option<DecimalMark>,
    /// Leave a field blank if CSV has no column for it, or a feed's object no key
    #[arg(long)]
    allow_missing: bool,
    /// Pass over columns and keys that are not fields
    #[arg(long)]
    ignore_unknown: bool,
    #[command(flatten)]
    csv: CsvFlags,
}

impl ReadFlags {
    pub fn options(&self) -> EncodeOptions {
        let mut options = EncodeOptions::default();
        options.format = self.format;
        options.decimal = self.decimal;
        options.allow_missing = self.allow_missing;
        options.ignore_unknown = self.ignore_unknown;
        options.delimiter = self.csv.delimiter;
        options.encoding = self.csv.encoding;
        options.exact = self.csv.exact;
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct DecodeFlags {
    /// Only these fields or groups, in this order
    #[arg(long, value_name = "A,B", conflicts_with = "lossless")]
    fields: Vec<String>,
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Add a field, _bytes, with which encode gives back the very same file
    #[arg(long)]
    lossless: bool,
    /// What to do with a record that has an invalid field; going on makes the exit code 4
    #[arg(long, value_name = "ACTION", value_parser = choice::<OnInvalid>(), default_value = "error")]
    on_invalid: OnInvalid,
    /// Keep the records that have an invalid field in this file, as they came
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    #[command(flatten)]
    csv: CsvFlags,
}

impl DecodeFlags {
    pub fn options(&self) -> DecodeOptions {
        let mut options = DecodeOptions::default();
        options.fields = field_names(&self.fields);
        options.limit = self.limit;
        options.lossless = self.lossless;
        options.on_invalid = self.on_invalid;
        options.rejects = self.rejects.clone();
        options.delimiter = self.csv.delimiter;
        options.encoding = self.csv.encoding;
        options.exact = self.csv.exact;
        options
    }
}
