//! The flags for CSV, JSON Lines and Parquet.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use encoding_rs::Encoding;

use crate::codec::Separator;
use crate::convert::decode::{self, OnInvalid};
use crate::convert::{Format, encode};

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct CsvFlags {
    /// CSV's delimiter: one character, or "tab" [default: a comma when writing; worked out when reading]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// CSV's encoding, such as windows-1252, shift_jis or utf-16 [default: UTF-8 when writing; worked
    /// out when reading]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// In CSV, neither add nor remove the ' that stops text from running as a formula
    #[arg(long)]
    exact: bool,
}

fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"'\r\n.-+".contains(&byte) => Ok(byte),
        _ => Err(
            "expected \"tab\", or one character that is not a quote and cannot be part of a number"
                .into(),
        ),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, String> {
    let known = Encoding::for_label_no_replacement(label.as_bytes())
        .filter(|encoding| encoding.name() != "ISO-2022-JP");
    known.ok_or_else(|| "expected a name such as utf-8, utf-16, windows-1252 or shift_jis".into())
}

fn input_format() -> impl TypedValueParser<Value = Format> {
    let formats = [Format::Raw, Format::Csv, Format::Jsonl];
    PossibleValuesParser::new(formats.iter().filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct ReadFlags {
    /// The input's format [default: by its ending]
    #[arg(long, value_parser = input_format())]
    format: Option<Format>,
    /// The mark before CSV's decimals [default: worked out]
    #[arg(long, value_name = "MARK", value_enum)]
    decimal: Option<Separator>,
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
    pub fn options(&self) -> encode::Options {
        let Self {
            format,
            decimal,
            allow_missing,
            ignore_unknown,
            csv: CsvFlags { delimiter, encoding, exact },
        } = *self;
        encode::Options {
            format,
            delimiter,
            decimal,
            encoding,
            exact,
            allow_missing,
            ignore_unknown,
            is_feed: false,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Open format")]
pub struct DecodeFlags {
    /// Only these fields or groups, in this order
    #[arg(long, value_name = "A,B", conflicts_with = "lossless")]
    pub fields: Vec<String>,
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Add a field, _bytes, with which encode gives back the very same file
    #[arg(long)]
    lossless: bool,
    /// What to do with a record that has an invalid field; going on makes the exit code 4
    #[arg(long, value_name = "ACTION", value_enum, default_value = "error")]
    on_invalid: OnInvalid,
    /// Keep the records that have an invalid field in this file, as they came
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,
    #[command(flatten)]
    csv: CsvFlags,
}

impl DecodeFlags {
    pub fn options(&self, format: Format, output: Option<&Path>) -> decode::Options {
        let usual = decode::Options::new(format, output);
        let Self {
            limit, lossless, on_invalid, csv: CsvFlags { delimiter, encoding, exact }, ..
        } = *self;
        decode::Options {
            format,
            lossless,
            exact,
            on_invalid,
            limit,
            delimiter: delimiter.unwrap_or(usual.delimiter),
            encoding: encoding.unwrap_or(usual.encoding),
        }
    }

    /// Whether any is given that means nothing for raw records.
    pub fn need_open_format(&self) -> bool {
        !self.fields.is_empty()
            || self.limit.is_some()
            || self.lossless
            || self.on_invalid != OnInvalid::Error
            || self.rejects.is_some()
    }
}
