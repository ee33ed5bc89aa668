//! The flags of the commands that correct and erase stored records, and tell what has changed.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::choices::choice_of;
use super::open::{DecodeFlags, ReadFlags};
use super::plain::OutputFlag;
use super::values::date;
use crate::{Date, Format};

#[derive(Args)]
#[command(group = ArgGroup::new("named").args(["values", "keys"]).required(true).multiple(true))]
pub struct Erase {
    /// One value for each field of the common key, and so on for further keys
    #[arg(value_name = "VALUE", allow_negative_numbers = true)]
    pub values: Vec<String>,
    /// A text file with a key on each line, and commas between its fields
    #[arg(long, value_name = "FILE")]
    pub keys: Option<PathBuf>,
    /// The keys' family [default: the only one, or else the entities that name none]
    #[arg(long, value_name = "NAME")]
    pub family: Option<String>,
    /// Let feeds bring these erased keys again; it restores no record
    #[arg(long)]
    pub lift: bool,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("files").args(["remove", "add"]).required(true).multiple(true))]
pub struct Amend {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// The records to remove, as `export` writes them; each must be stored
    #[arg(long, value_name = "FILE")]
    pub remove: Option<PathBuf>,
    /// The records to add, in the same form
    #[arg(long, value_name = "FILE")]
    pub add: Option<PathBuf>,
    /// Why, for the log
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// Show what would be done, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadFlags,
}

#[derive(Args)]
#[command(mut_arg("lossless", |flag| flag.hide(true)), mut_arg("rejects", |flag| flag.hide(true)))]
pub struct Changes {
    /// The entity's name in keyroll.toml
    pub entity: String,
    /// Only changes after this date: a snapshot's effective date, or else a kept roll date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub since: Date,
    /// Only changes up to and including this date
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub until: Option<Date>,
    /// The output's format [default: by its ending, else jsonl]
    #[arg(long, value_parser = choice_of([Format::Jsonl, Format::Csv, Format::Parquet, Format::Arrow]))]
    pub format: Option<Format>,
    #[command(flatten)]
    pub output: OutputFlag,
    #[command(flatten)]
    pub decode: DecodeFlags,
}
