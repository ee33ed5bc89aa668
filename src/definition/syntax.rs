//! `keyroll.toml` as it is written.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::DeTable;

use super::mistake::{Section, has_setting, mistake};
use crate::codec::Floats;
use crate::copybook::{CopybookOptions, SourceFormat, Tables};
use crate::exit;
use crate::merge::{Duplicates, Kind};
use crate::record::Recfm;
use crate::source::{Diagnostic, SourceFile};

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default)]
    pub repository: RepositoryTable,
    #[serde(default)]
    pub entity: BTreeMap<Text, EntityTable>,
    #[serde(default)]
    pub family: BTreeMap<Text, FamilyTable>,
    #[serde(default)]
    pub file: BTreeMap<Text, FileTable>,
    #[serde(default)]
    pub output: BTreeMap<Text, OutputTable>,
    #[serde(default)]
    pub exit: BTreeMap<Text, ExitTable>,
    #[serde(default)]
    pub pipe: BTreeMap<Text, CarrierTable>,
    #[serde(default)]
    pub token: BTreeMap<Text, CarrierTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [repository] section")]
pub struct RepositoryTable {
    pub codepage: Option<Spanned<Scalar>>,
    pub common_key: Option<NonZeroUsize>,
    pub calendar: CalendarMode,
    pub week_starts: Option<Text>,
    pub year_starts: Option<Text>,
    pub month_ends: Option<Text>,
    pub century_starts: Option<Spanned<i16>>,
    pub keep: Option<usize>,
    pub keep_feeds: bool,
    pub max_gap_days: Option<u32>,
    pub views: Vec<Text>,
    /// The command is taken by [`Document::notify`]; this only checks its form.
    #[serde(rename = "notify")]
    _notify: Vec<String>,
    pub stall_seconds: Option<u64>,
    pub max_buffer_records: Option<NonZeroUsize>,
    pub max_summary_bytes: Option<usize>,
    pub max_lookup_bytes: Option<usize>,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CalendarMode {
    #[default]
    Auto,
    Manual,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [family.NAME] section")]
pub struct FamilyTable {
    pub common_key: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Raw,
    Csv,
    Jsonl,
    Parquet,
    Report,
    Html,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CarriageControl {
    Asa,
}

/// How a copybook is read.
pub struct Reading<'a> {
    pub lrecl: Option<&'a Spanned<usize>>,
    pub floats: Floats,
    /// The options, whose folders are still relative to the repository.
    pub options: CopybookOptions,
}

impl Reading<'_> {
    /// Whether every setting but `lrecl` has its default.
    pub fn is_usual(&self) -> bool {
        self.floats == Floats::default() && self.options == CopybookOptions::default()
    }
}

/// Declares a table that also has the settings of a [`Reading`]. serde's `flatten` would lose their
/// places in the file, and could not refuse unknown settings.
macro_rules! table_with_copybook {
    ($(#[$more:meta])* $name:ident, $expecting:literal, { $($fields:tt)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = $expecting)]
        $(#[$more])*
        pub struct $name {
            $($fields)*
            pub lrecl: Option<Spanned<usize>>,
            pub record: Option<String>,
            #[serde(default)]
            pub include: Vec<PathBuf>,
            #[serde(default)]
            pub replace: BTreeMap<String, String>,
            pub source_format: Option<SourceFormat>,
            #[serde(default)]
            pub decimal_point_is_comma: bool,
            #[serde(default)]
            pub tables: Tables,
            #[serde(default)]
            pub floats: Floats,
        }

        impl $name {
            pub fn reading(&self) -> Reading<'_> {
                let options = CopybookOptions {
                    include: self.include.clone(),
                    replace: self.replace.clone().into_iter().collect(),
                    record: self.record.clone(),
                    source_format: self.source_format,
                    decimal_point_is_comma: self.decimal_point_is_comma,
                    tables: self.tables,
                    ..CopybookOptions::default()
                };
                Reading { lrecl: self.lrecl.as_ref(), floats: self.floats, options }
            }
        }
    };
}

table_with_copybook!(EntityTable, "an [entity.NAME] section", {
    pub copybook: Text,
    pub kind: Spanned<Kind>,
    pub key: Spanned<Vec<Text>>,
    pub effective: Option<Text>,
    pub effective_format: Option<Text>,
    #[serde(default)]
    pub ignore: Vec<Text>,
    pub deleted: Option<MarkTable>,
    pub split_by: Option<Text>,
    pub retain: Option<Text>,
    pub retain_by: Option<Text>,
    pub retain_by_format: Option<Text>,
    pub hold: Option<Text>,
    pub family: Option<Text>,
    #[serde(default)]
    pub when: Vec<Text>,
    #[serde(default)]
    pub feed: FeedTable,
});

table_with_copybook!(FileTable, "a [file.NAME] section", {
    pub path: Option<PathBuf>,
    pub copybook: Text,
    #[serde(default)]
    pub key: Vec<Text>,
    pub effective: Option<Text>,
    pub until: Option<Text>,
    pub header: Option<ControlTable>,
    pub trailer: Option<ControlTable>,
    pub max_rejects: Option<Spanned<u64>>,
    pub effective_format: Option<Text>,
    #[serde(default)]
    pub recfm: Recfm,
    pub codepage: Option<Spanned<Scalar>>,
    #[serde(default)]
    pub when: Vec<Text>,
    pub encoding: Option<Text>,
    pub delimiter: Option<Text>,
    pub decimal: Option<Text>,
});

table_with_copybook!(CarrierTable, "a table with a `copybook`", {
    pub copybook: Text,
});

table_with_copybook!(OutputTable, "an [output.NAME] section", {
    pub format: Option<Spanned<OutputFormat>>,
    #[serde(default)]
    pub order: Vec<Text>,
    pub header: Option<ControlTable>,
    pub trailer: Option<ControlTable>,
    pub title: Option<Text>,
    #[serde(default)]
    pub breaks: Vec<Text>,
    #[serde(default)]
    pub totals: Vec<Text>,
    pub page_lines: Option<Spanned<usize>>,
    pub new_page: Option<Text>,
    pub carriage_control: Option<Spanned<CarriageControl>>,
    pub copybook: Option<Text>,
    #[serde(default)]
    pub key: Vec<Text>,
    #[serde(default)]
    pub recfm: Recfm,
    pub codepage: Option<Spanned<Scalar>>,
    #[serde(default)]
    pub exact: bool,
    #[serde(default)]
    pub when: Vec<Text>,
});

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { field = \"STATUS\", value = \"D\" }")]
pub struct MarkTable {
    pub field: Text,
    pub value: Spanned<Scalar>,
}

table_with_copybook!(#[derive(Default)] #[serde(default)] FeedTable, "an [entity.NAME.feed] section", {
    pub contents: Option<Spanned<Contents>>,
    pub max_deletes: Option<Spanned<Scalar>>,
    pub duplicates: Duplicates,
    pub stamp: Stamp,
    pub required: bool,
    pub sort: bool,
    pub copybook: Option<Text>,
    pub recfm: Recfm,
    pub codepage: Option<Spanned<Scalar>>,
    pub header: Option<ControlTable>,
    pub trailer: Option<ControlTable>,
    pub max_rejects: Option<Spanned<u64>>,
    pub check_numerics: Option<Spanned<Numerics>>,
    pub identify: Option<Text>,
    pub when: Vec<Text>,
    pub covers: Option<Text>,
    pub encoding: Option<Text>,
    pub delimiter: Option<Text>,
    pub decimal: Option<Text>,
});

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or a list of fields")]
pub enum Numerics {
    All(bool),
    Named(Vec<String>),
}

table_with_copybook!(ControlTable, "a table that describes a header or a trailer", {
    pub copybook: Text,
    pub mark: Option<MarkTable>,
    pub date: Option<Text>,
    pub date_format: Option<Text>,
    pub count: Option<Text>,
    #[serde(default)]
    pub count_includes_controls: bool,
    #[serde(default)]
    pub totals: BTreeMap<Text, Text>,
    #[serde(default)]
    pub when: BTreeMap<Text, Vec<MarkTable>>,
});

table_with_copybook!(ExitTable, "an [exit.NAME] section", {
    pub kind: Spanned<exit::Kind>,
    pub library: Option<PathBuf>,
    pub symbol: Option<Text>,
    #[serde(default)]
    pub parameter: String,
    #[serde(default)]
    pub threads: Threads,
    #[serde(default)]
    pub reads: Vec<Text>,
    #[serde(default)]
    pub entities: Vec<Text>,
    pub delivers: Option<Text>,
    pub max_repeats: Option<u32>,
    pub charset: Option<Charset>,
    pub copybook: Option<Text>,
    #[serde(default)]
    pub key: Vec<Text>,
});

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Threads {
    #[default]
    One,
    Many,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Charset {
    Ascii,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    Changes,
    Full,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stamp {
    #[default]
    Roll,
    Feed,
}

/// A value that may be written with or without quotes.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected text or a whole number")]
pub enum Scalar {
    Text(String),
    Number(i64),
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

/// The sections that a setting is most often put outside of.
const SECTIONS: [Section; 5] = [
    ("[repository]", has_setting::<RepositoryTable>),
    ("[entity.NAME]", has_setting::<EntityTable>),
    ("[entity.NAME.feed]", has_setting::<FeedTable>),
    ("[file.NAME]", has_setting::<FileTable>),
    ("[output.NAME]", has_setting::<OutputTable>),
];

/// The text of a definition, parsed as TOML.
pub struct Document<'a> {
    pub file: &'a Arc<SourceFile>,
    root: Spanned<DeTable<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(file: &'a Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let root = DeTable::parse(&file.text).map_err(|error| mistake(file, &error, &[]))?;
        Ok(Self { file, root })
    }

    pub fn tables(&self) -> Result<File, Diagnostic> {
        File::deserialize(self.root.clone().into_deserializer())
            .map_err(|error| mistake(self.file, &error, &SECTIONS))
    }

    /// The `notify` command, whatever else is wrong. It is empty if there is none.
    pub fn notify(&self) -> Vec<String> {
        self.value("repository", "notify").unwrap_or_default()
    }

    /// The value of `name` in the top-level `table`, if it is there and is a `T`.
    pub fn value<T: Deserialize<'a>>(&self, table: &str, name: &str) -> Option<T> {
        let value = self.root.get_ref().get(table)?.get_ref().get(name)?;
        T::deserialize(value.clone().into_deserializer()).ok()
    }
}
