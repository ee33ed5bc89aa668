//! The commands and their flags. The doc comments are the help text.

mod file;
mod open;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;

pub use open::DecodeFlags;

use crate::codec::CodePage;
use crate::convert::Format;
use crate::merge::Tier;
use crate::record::Recfm;
use file::{CopybookFlags, Described, FileFlags, SkipFlags, WriteFlags};
use open::ReadFlags;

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
    /// Check the definition, its copybooks and its views, without reading data
    #[command(after_help = "Example: keyroll -C books check --explain")]
    Check(Check),
    /// Adopt a copy of a sorted file as one tier, before the first roll
    #[command(
        after_help = "Example: keyroll load policy POLICY.HIST --tier history --date 2025-12-31"
    )]
    Load(Load),
    /// Merge a day's feeds into the store, and print the control report
    #[command(after_help = "Example: keyroll roll --date 2026-01-02 --feed policy=POLICY.DAILY")]
    Roll(Roll),
    /// Run views, write their outputs into a folder, and store nothing
    #[command(after_help = "Example: keyroll run --view premiums --out reports")]
    Run(Run),
    /// Write an entity's records in key order
    #[command(after_help = "Example: keyroll export policy --as-of 2025-12-31 -o year-end.dat")]
    Export(Export),
    /// Show every record of one common key
    #[command(after_help = "Example: keyroll get P0000017")]
    Get(Get),
    /// Show the generation, the last roll, and the records in each tier
    #[command(after_help = "Example: keyroll status --json")]
    Status(Json),
    /// Show each kept generation's date, feeds and counts, newest first
    #[command(after_help = "Example: keyroll log")]
    Log(Json),
    /// Check every stored file: checksums, order and counts
    #[command(after_help = "Example: keyroll verify")]
    Verify,
    /// Restore the state before a date's first roll, and withdraw the outputs since
    #[command(after_help = "Example: keyroll rollback --before 2026-02-03")]
    Rollback(Rollback),
    /// Bring the stored records into a changed copybook or definition
    #[command(after_help = "Example: keyroll migrate --rename HOLDER=INSURED --dry-run")]
    Migrate(Migrate),
    /// Roll the scenarios under tests/ in a scratch store, and compare with their snapshots
    #[command(after_help = "Example: keyroll test year-end --update")]
    Test(Test),
    /// Cut a roll into shards, for a cluster
    #[command(
        after_help = "Example: keyroll plan --date 2026-01-02 --feed policy=POLICY.DAILY --shards 8 -o night.plan"
    )]
    Plan(Plan),
    /// Do one shard of a plan, on any host that sees the repository
    #[command(after_help = "Example: keyroll work night.plan --shard 0")]
    Work(Work),
    /// Join a plan's shards, commit them as one generation, and print the control report
    #[command(after_help = "Example: keyroll commit night.plan")]
    Commit(Commit),
    /// Remove the files of an abandoned plan
    #[command(after_help = "Example: keyroll discard night.plan")]
    Discard(Discard),
    /// Show a copybook's offsets, lengths and types
    #[command(after_help = "Example: keyroll layout POLICY.cpy")]
    Layout(Layout),
    /// Merge sorted files by key, without a repository
    #[command(
        after_help = "Example: keyroll merge old.dat new.dat --copybook POLICY.cpy --key POLICY-NO --kind current -o all.dat"
    )]
    Merge(Merge),
    /// Convert a mainframe file to CSV, JSON Lines or Parquet
    #[command(
        after_help = "Example: keyroll decode POLICY.DAT --copybook POLICY.cpy -o policy.csv"
    )]
    Decode(Decode),
    /// Convert CSV or JSON Lines to a mainframe file
    #[command(
        after_help = "Example: keyroll encode policy.csv --copybook POLICY.cpy -o POLICY.DAT"
    )]
    Encode(Encode),
    /// Show records field by field, with offsets and hex
    #[command(
        after_help = "Example: keyroll show POLICY.DAT --copybook POLICY.cpy --from 17 --limit 1"
    )]
    Show(Show),
    /// Show which fields differ between two files; exit code 4 if any do
    #[command(
        after_help = "Example: keyroll diff old.dat new.dat --copybook POLICY.cpy --key POLICY-NO"
    )]
    Diff(Diff),
    /// Guess a file's framing and code page, and see whether a copybook fits it
    #[command(after_help = "Example: keyroll sniff POLICY.DAT --copybook POLICY.cpy")]
    Sniff(Sniff),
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
    /// How the file's records are told apart; short ones are padded with spaces
    #[arg(long, value_enum, default_value = "f", ignore_case = true)]
    pub recfm: Recfm,
    #[command(flatten)]
    pub read: ReadFlags,
}

#[derive(Args)]
pub struct Roll {
    /// The business date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Date,
    /// Move the feeds and all younger tiers into this tier now
    #[arg(long, value_name = "TIER")]
    pub into: Option<Tier>,
    /// Print the report, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Add late feeds to the last date rolled
    #[arg(long)]
    pub supplement: bool,
    /// Apply an event feed although it has been applied before
    #[arg(long)]
    pub again: bool,
    /// Let a full feed delete more keys than its max_deletes
    #[arg(long)]
    pub allow_deletes: bool,
    #[command(flatten)]
    pub pass: PassFlags,
}

#[derive(Args)]
pub struct Run {
    /// The folder for the outputs
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The run's date [default: the date that the store stands at, or else today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
    #[command(flatten)]
    pub pass: PassFlags,
}

#[derive(Args)]
pub struct PassFlags {
    /// An entity's feed, in key order, or a [file]'s path: records, .csv or .jsonl; - is standard input
    #[arg(long = "feed", value_name = "NAME=FILE", value_parser = feed)]
    pub feeds: Vec<(String, PathBuf)>,
    /// Sort the feeds first, stably. Stored files are never sorted
    #[arg(long)]
    pub sort_feeds: bool,
    /// Run this view and the writers that it needs: on a roll as well as the usual ones, on a run instead
    #[arg(long = "view", value_name = "NAME")]
    pub views: Vec<String>,
    /// Give PARAM("NAME") a value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<(String, String)>,
    /// Show each statement with its values, on standard error: of one view, of one common key, or of all
    #[arg(long, value_name = "VIEW|KEY", num_args = 0..=1, default_missing_value = "")]
    pub trace: Vec<String>,
    #[command(flatten)]
    pub told: ReportFlags,
    #[command(flatten)]
    pub read: ReadFlags,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub roll: Roll,
    /// How many ranges of common keys to cut
    #[arg(long, value_name = "N")]
    pub shards: NonZeroUsize,
    /// The file that names the plan to `work` and `commit`
    #[arg(short, long, value_name = "PLAN")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Work {
    /// The file that `plan` wrote
    pub plan: PathBuf,
    /// Its number, from 0
    #[arg(long, value_name = "I")]
    pub shard: usize,
}

#[derive(Args)]
pub struct Commit {
    /// The file that `plan` wrote
    pub plan: PathBuf,
    #[command(flatten)]
    pub told: ReportFlags,
}

#[derive(Args)]
pub struct Discard {
    /// The file that `plan` wrote [default: all plans]
    pub plan: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReportFlags {
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Add events to this file, a line of JSON for each
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    /// Show the phases of a roll, the views' order, and which tiers are scanned or only searched
    #[arg(long)]
    pub explain: bool,
    /// Explain a roll that also runs this view
    #[arg(long = "view", value_name = "NAME", requires = "explain")]
    pub views: Vec<String>,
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
    /// The output's format [default: by its ending, else raw]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    #[command(flatten)]
    pub output: OutputFile,
    /// How raw records are told apart
    #[arg(long, value_enum, default_value = "f", ignore_case = true)]
    pub recfm: Recfm,
    /// Pick the REDEFINES branch or 01 for a type of record; *:GROUP takes all other types
    #[arg(long, value_name = "FIELD=VALUE:GROUP")]
    pub when: Vec<String>,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub decode: DecodeFlags,
}

#[derive(Args)]
pub struct Get {
    /// One value for each field of the common key
    #[arg(value_name = "VALUE", required = true, allow_negative_numbers = true)]
    pub values: Vec<String>,
}

#[derive(Args)]
pub struct Json {
    /// Print JSON, with more detail
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Rollback {
    /// Undo this date and all later ones [default: the last roll's date]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub before: Option<Date>,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Migrate {
    /// A field that has a new name
    #[arg(long = "rename", value_name = "OLD=NEW", value_parser = parameter)]
    pub renames: Vec<(String, String)>,
    /// Go on although fields that hold data are dropped or cut, or an entity is dropped
    #[arg(long)]
    pub allow_loss: bool,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Test {
    /// Folders under tests/ [default: all]
    #[arg(value_name = "SCENARIO")]
    pub scenarios: Vec<String>,
    /// Accept the results as the new snapshots
    #[arg(long)]
    pub update: bool,
}

#[derive(Args)]
pub struct Layout {
    /// The copybook
    pub copybook: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The code page of a copybook that is still in EBCDIC
    #[arg(long, value_name = "NAME", default_value = "037")]
    pub codepage: CodePage,
    #[command(flatten)]
    pub flags: CopybookFlags,
}

#[derive(Args)]
pub struct Merge {
    /// Files in key order, oldest first; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The key's fields, in order
    #[arg(long, value_name = "A,B", required = true)]
    pub key: Vec<String>,
    /// Which records of a key to keep
    #[arg(long, value_enum, default_value = "event")]
    pub kind: MergeKind,
    #[command(flatten)]
    pub output: OutputFile,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub write: WriteFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
}

#[derive(Args)]
pub struct Decode {
    /// The mainframe file, perhaps gzipped; - is standard input
    pub file: PathBuf,
    /// The output's format [default: by its ending, else csv]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    #[command(flatten)]
    pub output: OutputFile,
    #[command(flatten)]
    pub described: Described,
    #[command(flatten)]
    pub skip: SkipFlags,
    #[command(flatten)]
    pub decode: DecodeFlags,
}

#[derive(Args)]
pub struct Encode {
    /// CSV or JSON Lines, perhaps gzipped; - is standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub output: OutputFile,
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
    #[command(flatten)]
    pub file_flags: FileFlags,
    #[command(flatten)]
    pub skip: SkipFlags,
    #[command(flatten)]
    pub copybook_flags: CopybookFlags,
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

fn parameter(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "expected NAME=VALUE".into())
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
