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
}

impl Format {
    pub(crate) fn ending(self) -> &'static str {
        match self {
            Self::Raw => "dat",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
        }
    }

    /// The open format that the ending of `path` names.
    pub fn of(path: &Path) -> Option<Self> {
        match &*ending(path) {
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}
