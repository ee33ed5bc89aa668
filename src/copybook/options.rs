//! How to read a copybook.

use std::path::PathBuf;

use serde::Deserialize;

/// The facts that a compiler would take from its options and from the program around a copybook.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    /// The folders that COPY searches, after the folder of the file that has the statement.
    pub include: Vec<PathBuf>,
    /// Pairs of old and new text, applied to the whole copybook as REPLACING would be.
    pub replace: Vec<(String, String)>,
    /// The 01 to keep, of several.
    pub record: Option<String>,
    pub format: Option<SourceFormat>,
    pub decimal_point_is_comma: bool,
    pub tables: Tables,
    /// The character for each byte of a copybook that is still in EBCDIC.
    pub ebcdic: Vec<char>,
}

/// What becomes of the fields after a DEPENDING ON table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tables {
    /// They follow its last entry, as with IBM
    #[default]
    Moving,
    /// They stay where they are: the table always takes its largest size
    Fixed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SourceFormat {
    /// Code in columns 8 to 72
    Fixed,
    /// Code from column 8 to the end of the line
    Wide,
    /// Code in any column
    Free,
}
