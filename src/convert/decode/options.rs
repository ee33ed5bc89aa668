//! How to write an open format.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::Form;
use crate::convert::{Format, Table};
use crate::record::ending;

/// What a conversion to an open format does with a record that has an invalid field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnInvalid {
    /// Stop.
    #[default]
    Error,
    /// Write the field as null.
    Null,
    /// Leave the record out.
    Skip,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub format: Format,
    pub form: Form,
    /// Each row begins with its record's number.
    pub record_number: bool,
    /// The tables among which the fields are shared out, if they are.
    pub tables: Vec<Table>,
    pub lossless: bool,
    /// Text that would run as a formula is written as it is.
    pub exact: bool,
    pub on_invalid: OnInvalid,
    /// The most records to read.
    pub limit: Option<u64>,
    pub delimiter: u8,
    pub encoding: &'static Encoding,
}

impl Options {
    /// The defaults, for a file that is called `output`.
    pub fn new(format: Format, output: Option<&Path>) -> Self {
        let is_tabbed = output.is_some_and(|path| ending(path) == "tsv");
        Self {
            format,
            form: Form::Records,
            record_number: false,
            tables: Vec::new(),
            lossless: false,
            exact: false,
            on_invalid: OnInvalid::Error,
            limit: None,
            delimiter: if is_tabbed { b'\t' } else { b',' },
            encoding: UTF_8,
        }
    }
}
