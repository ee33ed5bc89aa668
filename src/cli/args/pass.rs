//! The flags of the commands that make a pass, whole or in shards.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::choices::choice;
use super::open::{ColumnFlags, ReadFlags};
use super::plain::OutputFlag;
use super::values::{date, feed, parameter};
use crate::{Date, Format, Tier};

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
    /// Add feeds to the last date, as one more roll after those that it has had
    #[arg(long)]
    pub supplement: bool,
    /// Add feeds to an earlier date as if they had come in time, and replay the later dates
    #[arg(long, conflicts_with = "supplement")]
    pub late: bool,
    /// With --late, replace that date's feeds of the same names
    #[arg(long)]
    pub instead: bool,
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
    /// The run's date [default: that of the last roll or load, or else today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
    #[command(flatten)]
    pub pass: PassFlags,
}

#[derive(Args)]
pub struct Query {
    /// A file of views that write one output
    #[arg(required_unless_present = "text")]
    pub file: Option<PathBuf>,
    /// The views' text, in place of a file
    #[arg(short = 'e', long = "text", value_name = "TEXT", conflicts_with = "file")]
    pub text: Option<String>,
    /// The output's format [default: a table on a terminal, else by its ending, else csv]
    #[arg(long, value_parser = choice::<Format>())]
    pub format: Option<Format>,
    #[command(flatten)]
    pub output: OutputFlag,
    /// Leave CSV text that would run as a formula as it is
    #[arg(long)]
    pub exact: bool,
    /// The value of RUNDAY() [default: that of the last roll or load, or else today]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
    /// An entity's feed, in key order, or a [file]'s path
    #[arg(long = "feed", value_name = "NAME=FILE", value_parser = feed)]
    pub feeds: Vec<(String, PathBuf)>,
    /// Sort the feeds first, stably. Stored files are never sorted
    #[arg(long)]
    pub sort_feeds: bool,
    /// Give PARAM("NAME") a value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<(String, String)>,
    #[command(flatten)]
    pub columns: ColumnFlags,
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
    pub reporting: ReportFlags,
    #[command(flatten)]
    pub read: ReadFlags,
}

#[derive(Args)]
#[command(mut_arg("late", |flag| flag.hide(true)), mut_arg("instead", |flag| flag.hide(true)))]
#[command(mut_arg("dry_run", |flag| flag.hide(true)), mut_arg("trace", |flag| flag.hide(true)))]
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
    pub reporting: ReportFlags,
}

#[derive(Args)]
pub struct Discard {
    /// The file that `plan` wrote [default: all plans]
    pub plan: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReportFlags {
    /// Also write the report to this file: a web page if it ends in .html, else JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Add events to this file, a line of JSON for each
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}
