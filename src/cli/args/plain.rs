//! The flags of the commands on plain files.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::Args;

use super::choices::{choice, choice_of};
use super::file::{CopybookFlags, Described, FileFlags, SkipFlags, WriteFlags};
use super::open::{DecodeFlags, ReadFlags, ShapingFlags};
use super::values::{codepage, size};
use crate::cli::console::STANDARD;
use crate::{Format, MergeKind, OnInvalid, SortKeep, SqlDialect};

#[derive(Args)]
pub struct Layout {
    /// The copybook
    pub copybook: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print the statements that create the tables of `decode --into-tables`
    #[arg(long, value_name = "DATABASE", value_parser = choice::<SqlDialect>(), conflicts_with = "json")]
    pub sql: Option<SqlDialect>,
    /// With --sql: the REDEFINES branch or 01 for a type of record
    #[arg(long, value_name = "FIELD=VALUE:GROUP", requires = "sql")]
    pub when: Vec<String>,
    /// The code page of a copybook that is still in EBCDIC
    #[arg(long, value_name = "NAME", default_value = "037", value_parser = codepage)]
    pub codepage: String,
    #[command(flatten)]
    pub flags: CopybookFlags,
    #[command(flatten)]
    pub shaping: ShapingFlags,
}

#[derive(Args)]
pub struct Merge {
    /// Files in key order, oldest first; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The key's fields, in order; NAME:desc descends
    #[arg(long, value_name = "A,B", required = true)]
    pub key: Vec<String>,
    /// Which records of a key to keep
    #[arg(long, value_parser = choice::<MergeKind>(), default_value = "event")]
    pub kind: MergeKind,
    #[command(flatten)]
    pub condition: WhereFlag,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Sort {
    /// Files in any order; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The key's fields, in order; NAME:desc descends
    #[arg(long, value_name = "A,B", required = true)]
    pub key: Vec<String>,
    /// Keep one record of each key [default: all of them, in the order in which they came]
    #[arg(long, value_parser = choice::<SortKeep>())]
    pub keep: Option<SortKeep>,
    /// Which records of a key to keep, in the words of `merge`
    #[arg(long, value_parser = choice::<MergeKind>(), default_value = "event", conflicts_with = "keep")]
    pub kind: MergeKind,
    /// The most memory to take; the rest goes through scratch files in TMPDIR
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "2G")]
    pub memory: usize,
    #[command(flatten)]
    pub condition: WhereFlag,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Decode {
    /// Mainframe files of one layout, perhaps compressed with gzip or zstd; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The output's format [default: by its ending, else csv]
    #[arg(long, value_parser = choice::<Format>())]
    pub format: Option<Format>,
    #[command(flatten)]
    pub condition: WhereFlag,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub skip: SkipFlags,
    #[command(flatten)]
    pub decode: DecodeFlags,
}

#[derive(Args)]
pub struct Encode {
    /// CSV, JSON Lines or Parquet, perhaps compressed; - is standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub read: ReadFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Show {
    /// The mainframe file; - is standard input
    pub file: PathBuf,
    /// Start at this record, counting from 1
    #[arg(long, value_name = "N", default_value = "1")]
    pub from: NonZeroU64,
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Diff {
    /// The earlier file, in any order
    pub old: PathBuf,
    /// The later file
    pub new: PathBuf,
    /// The fields by which records are paired [default: by position]
    #[arg(long, value_name = "A,B")]
    pub key: Vec<String>,
    /// Fields or groups in which a difference does not count
    #[arg(long, value_name = "A,B")]
    pub ignore: Vec<String>,
    /// Write rows as `changes` does [default: by the output's ending, else text]
    #[arg(long, value_parser = choice_of([Format::Jsonl, Format::Csv, Format::Parquet]))]
    pub format: Option<Format>,
    /// What to do with a row that has an invalid field
    #[arg(long, value_name = "ACTION", value_parser = choice::<OnInvalid>(), default_value = "error")]
    pub on_invalid: OnInvalid,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Sniff {
    /// The file; - is standard input
    pub file: PathBuf,
    /// A copybook to hold against it, read with the flags below
    #[arg(long, value_name = "FILE")]
    pub copybook: Option<PathBuf>,
    /// Instead, say what each field holds, and propose --when and --as-date
    #[arg(long, requires = "copybook")]
    pub profile: bool,
    #[command(flatten)]
    pub file_flags: FileFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
    #[command(flatten)]
    pub copybook_flags: CopybookFlags,
}

#[derive(Args)]
pub struct WhereFlag {
    /// Only the records for which this holds, in the view language: '{AMOUNT} > 100'
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    pub condition: Option<String>,
}

#[derive(Args)]
pub struct OutputFlag {
    /// Write this file, whole or not at all, instead of standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    path: Option<PathBuf>,
}

impl OutputFlag {
    pub fn path(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(STANDARD))
    }
}
