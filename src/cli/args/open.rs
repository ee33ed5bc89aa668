//! The flags for CSV, JSON Lines and Parquet.

use std::path::PathBuf;

use clap::Args;

use super::choices::{choice, choice_of};
use super::values::field_names;
use crate::{
    DecimalMark, DecodeOptions, Delimiter, EncodeOptions, Encoding, Format, Names, OnInvalid,
    Shaping,
};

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
    #[arg(long, value_parser = choice_of([Format::Raw, Format::Csv, Format::Jsonl, Format::Parquet]))]
    format: Option<Format>,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    csv: CsvFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct ColumnFlags {
    /// The mark before CSV's decimals [default: worked out]
    #[arg(long, value_name = "MARK", value_parser = choice::<DecimalMark>())]
    decimal: Option<DecimalMark>,
    /// Leave a field blank if CSV has no column for it, or a feed's object no member
    #[arg(long)]
    allow_missing: bool,
    /// Pass over columns and JSON members that are not fields
    #[arg(long)]
    ignore_unknown: bool,
    /// This field is given as a date or a timestamp, and stored in this pattern; the name may have *
    #[arg(long, value_name = "FIELD=PATTERN")]
    as_date: Vec<String>,
}

impl ColumnFlags {
    pub fn options(&self) -> EncodeOptions {
        let mut options = EncodeOptions::default();
        options.decimal = self.decimal;
        options.as_date = self.as_date.clone();
        options.allow_missing = self.allow_missing;
        options.ignore_unknown = self.ignore_unknown;
        options
    }
}

impl ReadFlags {
    pub fn options(&self) -> EncodeOptions {
        let mut options = self.columns.options();
        options.format = self.format;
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
    /// Add a first column, _record, that counts the records from 1
    #[arg(long)]
    record_number: bool,
    /// Write a file into this folder for each type of record, and one for each OCCURS table
    #[arg(long, value_name = "DIR", conflicts_with = "path")]
    into_tables: Option<PathBuf>,
    #[command(flatten)]
    csv: CsvFlags,
    #[command(flatten)]
    shaping: ShapingFlags,
}

impl DecodeFlags {
    pub fn options(&self) -> DecodeOptions {
        let mut options = DecodeOptions::default();
        options.fields = field_names(&self.fields);
        options.limit = self.limit;
        options.record_number = self.record_number;
        options.into_tables = self.into_tables.clone();
        options.shaping = self.shaping.options();
        options.lossless = self.lossless;
        options.on_invalid = self.on_invalid;
        options.rejects = self.rejects.clone();
        options.delimiter = self.csv.delimiter;
        options.encoding = self.csv.encoding;
        options.exact = self.csv.exact;
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct ShapingFlags {
    /// How columns and tables are named
    #[arg(long, value_name = "STYLE", value_parser = choice::<Names>(), default_value = "copybook")]
    names: Names,
    /// Write this field as a date or a timestamp: OPENED=CCYYMMDD, '*-TS=CCYY-MM-DD HH:MI:SS.FFFFFF'
    #[arg(long, value_name = "FIELD=PATTERN")]
    as_date: Vec<String>,
    /// What blank text is written as
    #[arg(long, value_name = "AS", value_parser = ["empty", "null"], default_value = "empty")]
    blank_text: String,
    /// Leave these fields or groups out
    #[arg(long, value_name = "A,B")]
    exclude: Vec<String>,
    /// Write the bytes of these fields, in hex
    #[arg(long, value_name = "A,B")]
    hex: Vec<String>,
    /// Hide all but the last four characters of these fields
    #[arg(long, value_name = "A,B")]
    mask: Vec<String>,
    /// Replace these fields with a hash that still joins; its key is in KEYROLL_PSEUDONYM_KEY
    #[arg(long, value_name = "A,B")]
    pseudonym: Vec<String>,
    /// Read leading spaces in a zoned number as zeros
    #[arg(long)]
    spaces_as_zeros: bool,
}

impl ShapingFlags {
    pub fn options(&self) -> Shaping {
        let mut shaping = Shaping::default();
        shaping.names = self.names;
        shaping.as_date = self.as_date.clone();
        shaping.blank_text_is_null = self.blank_text == "null";
        shaping.exclude = field_names(&self.exclude);
        shaping.hex = field_names(&self.hex);
        shaping.mask = field_names(&self.mask);
        shaping.pseudonym = field_names(&self.pseudonym);
        shaping.spaces_as_zeros = self.spaces_as_zeros;
        shaping
    }
}
