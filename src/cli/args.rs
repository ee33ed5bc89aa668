//! The commands and their flags. The doc comments are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;

use crate::codec::CodePage;
use crate::store::Tier;

/// Keeps mainframe master files up to date: merges sorted, copybook-described files by key in one
/// pass, and commits the result safely.
#[derive(Parser)]
#[command(
    name = "keyroll",
    version,
    max_term_width = 100,
    after_help = "\
Exit codes: 0 done; 2 bad command line; 4 done, but look; 8 bad data; 12 bad definition or refused \
request; 16 the system failed. After 8, 12 and 16 nothing is committed.

Example: keyroll demo insurer"
)]
pub struct Cli {
    /// The repository's folder
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        default_value = ".",
        help_heading = "General"
    )]
    pub directory: PathBuf,
    /// The most threads to use; it never changes a result [default: one for each processor]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub threads: Option<NonZeroUsize>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build a sample insurance repository, and roll it through a year end
    #[command(after_help = "Example: keyroll demo insurer")]
    Demo(Demo),
    /// Create the store, and a commented keyroll.toml if there is none
    #[command(after_help = "Example: keyroll -C books init")]
    Init,
    /// Check the definition and its copybooks, without reading data
    #[command(after_help = "Example: keyroll -C books check")]
    Check,
    /// Adopt a copy of a sorted file as one tier, before the first roll
    #[command(
        after_help = "Example: keyroll load policy POLICY.HIST --tier history --date 2025-12-31"
    )]
    Load(Load),
    /// Merge a day's feeds into the store, and print the control report
    #[command(after_help = "Example: keyroll roll --date 2026-01-02 --feed policy=POLICY.DAILY")]
    Roll(Roll),
    /// Write an entity's records in key order
    #[command(after_help = "Example: keyroll export policy --as-of 2025-12-31 -o year-end.dat")]
    Export(Export),
    /// Show every record of one common key
    #[command(after_help = "Example: keyroll get P0000017")]
    Get(Get),
    /// Show the generation, the last roll, and the records in each tier
    #[command(after_help = "Example: keyroll status --json")]
    Status(Status),
    /// Show a copybook's offsets, lengths and types
    #[command(after_help = "Example: keyroll layout POLICY.cpy")]
    Layout(Layout),
    /// Merge sorted files by key, without a repository
    #[command(
        after_help = "Example: keyroll merge old.dat new.dat --copybook POLICY.cpy --key POLICY-NO --kind current -o all.dat"
    )]
    Merge(Merge),
}

#[derive(Args)]
pub struct Demo {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct Load {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// Its records in key order; - is standard input
    pub file: PathBuf,
    /// The empty tier to fill: history, annual, monthly or weekly
    #[arg(long)]
    pub tier: Tier,
    /// The date that the file stands at, so that the first roll knows which tiers to move
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
}

#[derive(Args)]
pub struct Roll {
    /// The business date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Date,
    /// An entity's feed, in key order; - is standard input. Repeat it for each entity
    #[arg(long = "feed", value_name = "NAME=FILE", value_parser = feed)]
    pub feeds: Vec<(String, PathBuf)>,
    /// Move the feeds and all younger tiers into this tier now
    #[arg(long, value_name = "TIER")]
    pub into: Option<Tier>,
    /// Sort the feeds first, stably. Stored files are never sorted
    #[arg(long)]
    pub sort_feeds: bool,
    /// Print the report, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Add late feeds to the last date rolled
    #[arg(long)]
    pub supplement: bool,
    /// Apply an event feed although it has been applied before
    #[arg(long)]
    pub again: bool,
    /// Let a full feed delete more keys than its max_deletes
    #[arg(long)]
    pub allow_deletes: bool,
}

#[derive(Args)]
pub struct Export {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// Only this tier, as it is stored
    #[arg(long)]
    pub tier: Option<Tier>,
    /// Only the snapshot versions in force on this date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub as_of: Option<Date>,
    /// The form of the output
    #[arg(long, value_enum, default_value = "raw")]
    pub format: ExportFormat,
    #[command(flatten)]
    pub output: OutputFile,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    /// Fixed-length records, as stored
    Raw,
}

#[derive(Args)]
pub struct Get {
    /// One value for each field of the common key
    #[arg(value_name = "VALUE", required = true, allow_negative_numbers = true)]
    pub values: Vec<String>,
}

#[derive(Args)]
pub struct Status {
    /// Print JSON, with each tier's files
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Layout {
    /// The copybook
    pub copybook: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Merge {
    /// Files in key order, oldest first; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The copybook that describes them
    #[arg(long, value_name = "FILE")]
    pub copybook: PathBuf,
    /// The key's fields, in order
    #[arg(long, value_name = "A,B", required = true)]
    pub key: Vec<String>,
    /// Which records of a key to keep
    #[arg(long, value_enum, default_value = "event")]
    pub kind: MergeKind,
    /// The files' code page: 037, 1047 or ascii
    #[arg(long, value_name = "NAME", default_value = "037")]
    pub codepage: CodePage,
    /// The record length, if it is more than the copybook's
    #[arg(long, value_name = "BYTES")]
    pub lrecl: Option<usize>,
    #[command(flatten)]
    pub output: OutputFile,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MergeKind {
    /// All of them, the oldest file's first
    Event,
    /// Only the last
    Current,
}

#[derive(Args)]
pub struct OutputFile {
    /// Write this file, whole or not at all, instead of standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub path: Option<PathBuf>,
}

fn date(text: &str) -> Result<Date, String> {
    let shaped = text.len() == 10 && text.starts_with(|c: char| c.is_ascii_digit());
    let date = text.parse::<Date>().ok().filter(|date| shaped && date.year() > 0);
    date.ok_or_else(|| "expected a real date, as YYYY-MM-DD".into())
}

fn feed(text: &str) -> Result<(String, PathBuf), String> {
    let parts = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    parts
        .map(|(name, file)| (name.into(), file.into()))
        .ok_or_else(|| "expected NAME=FILE, such as policy=daily.dat".into())
}

/// Splits lists of field names at their commas, but not at those between subscripts.
pub fn field_names(lists: &[String]) -> Vec<String> {
    let mut in_subscripts = false;
    let mut is_separator = |character| {
        in_subscripts = character == '(' || in_subscripts && character != ')';
        character == ',' && !in_subscripts
    };
    let mut names = Vec::new();
    for list in lists {
        names.extend(list.split(&mut is_separator).map(|name| name.trim().to_owned()));
    }
    names
}
