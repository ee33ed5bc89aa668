//! The formats that records can be written in.

use std::path::Path;

use crate::record::ending;

/// The form in which records are written or read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// The records themselves.
    Raw,
    /// A header, and a column for each elementary field.
    Csv,
    /// A JSON object on each line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// An Apache Arrow IPC stream, which is written and not read.
    Arrow,
}

impl Format {
    pub(crate) fn ending(self) -> &'static str {
        match self {
            Self::Raw => "dat",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
            Self::Arrow => "arrows",
        }
    }

    /// The open format that the ending of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match &*ending(path) {
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "parquet" => Some(Self::Parquet),
            "arrows" => Some(Self::Arrow),
            _ => None,
        }
    }
}
