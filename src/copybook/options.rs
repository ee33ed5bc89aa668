//! How to read a copybook.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The facts that a compiler would take from its options and from the program around a copybook.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct CopybookOptions {
    /// The folders that COPY searches, after the folder of the file that has the statement.
    pub include: Vec<PathBuf>,
    /// Pairs of old and new text, applied to the whole copybook as REPLACING would be.
    pub replace: Vec<(String, String)>,
    /// The 01 to keep, of several.
    pub record: Option<String>,
    /// Which columns hold code. The default is to work that out from the text.
    pub source_format: Option<SourceFormat>,
    /// In edited pictures, a comma is the decimal point.
    pub decimal_point_is_comma: bool,
    /// What becomes of the fields after a DEPENDING ON table.
    pub tables: Tables,
    /// The character for each byte of a copybook that is still in EBCDIC.
    pub(crate) ebcdic: Vec<char>,
    /// A certain misreading that a release has accepted is only a warning, so that its repositories still open.
    pub(crate) only_warns: bool,
}

/// What becomes of the fields after a DEPENDING ON table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Tables {
    /// The fields after a table follow its last entry, as with IBM.
    #[default]
    Moving,
    /// The fields after a table stay where they are: the table always takes its largest size.
    Fixed,
}

/// Which columns of a copybook's lines hold code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SourceFormat {
    /// Code in columns 8 to 72.
    Fixed,
    /// Code from column 8 to the end of the line.
    Wide,
    /// Code in any column.
    Free,
}
