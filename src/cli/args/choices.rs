//! The words for the library's enums, and their help.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::{
    Controls, DecimalMark, EntityKind, Floats, Format, LineEnd, MergeKind, Names, OnInvalid, Recfm,
    SortKeep, SourceFormat, SqlDialect, Tables,
};

/// An enum that a flag takes as one of a few words.
pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    fn choices() -> Vec<(Self, PossibleValue)>;

    fn spelling(self) -> Option<PossibleValue> {
        Self::choices().into_iter().find(|(value, _)| *value == self).map(|(_, word)| word)
    }
}

/// The parser of a flag that takes any `T`.
pub fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    choice_of(T::choices().into_iter().map(|(value, _)| value))
}

/// The parser of a flag that takes one of `values`.
pub fn choice_of<T: Choice>(
    values: impl IntoIterator<Item = T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.into_iter().filter_map(T::spelling)).map(|given| {
        let found = T::choices().into_iter().find(|(_, word)| word.matches(&given, true));
        found.expect("clap has checked the word").0
    })
}

fn word(name: &'static str, help: &'static str) -> PossibleValue {
    PossibleValue::new(name).help(help)
}

impl Choice for Recfm {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::F, word("f", "Back to back, with nothing between").alias("fb")),
            (Self::V, word("v", "Each after a record descriptor word (RDW)")),
            (
                Self::Vb,
                word(
                    "vb",
                    "The same, in blocks that each start with a block descriptor word (BDW)",
                ),
            ),
            (Self::Vbs, word("vbs", "The same, but a record may span blocks")),
            (Self::Text, word("text", "Each on a line")),
        ]
    }
}

impl Choice for Controls {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Marked, word("marked", "Each is checked and left out if the file has its mark")),
            (Self::Required, word("required", "The file must have both, as a feed must")),
            (Self::None, word("none", "Every record is data")),
        ]
    }
}

impl Choice for LineEnd {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Lf, word("lf", "A line feed: 0A, or 25 in EBCDIC")),
            (Self::Crlf, word("crlf", "A carriage return before it")),
        ]
    }
}

impl Choice for MergeKind {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Event, word("event", "All of them, the oldest file's first")),
            (Self::Current, word("current", "Only the last")),
        ]
    }
}

impl Choice for SortKeep {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::First, word("first", "The one that came first")),
            (Self::Last, word("last", "The one that came last")),
        ]
    }
}

impl Choice for EntityKind {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Snapshot, word("snapshot", "Every version, each with its effective date")),
            (Self::Current, word("current", "The newest version")),
            (Self::Event, word("event", "Every record")),
        ]
    }
}

impl Choice for Format {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Raw, word("raw", "The records themselves")),
            (Self::Csv, word("csv", "A header, and a column for each elementary field")),
            (Self::Jsonl, word("jsonl", "A JSON object on each line")),
            (Self::Parquet, word("parquet", "Apache Parquet")),
            (Self::Arrow, word("arrow", "An Apache Arrow IPC stream")),
        ]
    }
}

impl Choice for OnInvalid {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Error, word("error", "Stop")),
            (Self::Null, word("null", "Write the field as null")),
            (Self::Skip, word("skip", "Leave the record out")),
        ]
    }
}

impl Choice for DecimalMark {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![(Self::Point, word("point", "1,234.50")), (Self::Comma, word("comma", "1.234,50"))]
    }
}

impl Choice for Floats {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Hex, word("hex", "IBM's hexadecimal floating point")),
            (Self::Ieee, word("ieee", "IEEE 754, big-endian")),
        ]
    }
}

impl Choice for SourceFormat {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Fixed, word("fixed", "Code in columns 8 to 72")),
            (Self::Wide, word("wide", "Code from column 8 to the end of the line")),
            (Self::Free, word("free", "Code in any column")),
        ]
    }
}

impl Choice for Tables {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (
                Self::Moving,
                word("moving", "The fields after a table follow its last entry, as with IBM"),
            ),
            (
                Self::Fixed,
                word(
                    "fixed",
                    "The fields after it stay where they are: the table always takes its largest size",
                ),
            ),
        ]
    }
}

impl Choice for Names {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![(Self::Copybook, word("copybook", "ACCT-ID")), (Self::Snake, word("snake", "acct_id"))]
    }
}

impl Choice for SqlDialect {
    fn choices() -> Vec<(Self, PossibleValue)> {
        vec![
            (Self::Postgres, word("postgres", "PostgreSQL")),
            (Self::Duckdb, word("duckdb", "DuckDB")),
            (Self::Snowflake, word("snowflake", "Snowflake")),
        ]
    }
}
