//! The list of commands, and the flags that all of them take.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::life::{Amend, Changes, Erase};
use super::pass::{Commit, Discard, Plan, Query, Roll, Run, Work};
use super::plain::{Decode, Diff, Encode, Layout, Merge, Show, Sniff, Sort};
use super::repository::{
    Check, Demo, Export, Get, Import, Init, Json, Load, Log, Migrate, Rollback, Test,
};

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
    /// Create the store, and a keyroll.toml: for your copybook, or else a commented one
    #[command(
        after_help = "Example: keyroll init --copybook POLICY.cpy --key POLICY-NO --kind snapshot"
    )]
    Init(Init),
    /// Make a repository of the views in a SAFR or GenevaERS Workbench export
    #[command(after_help = "Example: keyroll import views.xml --out books")]
    Import(Import),
    /// Check the definition, its copybooks and its views, without reading data
    #[command(after_help = "Example: keyroll check --explain")]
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
    /// Run a view that is not in the definition, print its rows, and store nothing
    #[command(after_help = "Example: keyroll query largest.view -o largest.csv")]
    Query(Query),
    /// Write an entity's records in key order
    #[command(after_help = "Example: keyroll export policy --as-of 2025-12-31 -o year-end.dat")]
    Export(Export),
    /// Write what has changed in an entity since a date, with each record before and after
    #[command(after_help = "Example: keyroll changes policy --since 2026-01-02 -o changes.jsonl")]
    Changes(Changes),
    /// Show every record of one common key
    #[command(after_help = "Example: keyroll get P0000017")]
    Get(Get),
    /// Show the generation, the last roll, and the records in each tier
    #[command(after_help = "Example: keyroll status --json")]
    Status(Json),
    /// Show each kept generation's date, feeds and counts, newest first
    #[command(after_help = "Example: keyroll log")]
    Log(Log),
    /// Check every stored file: checksums, order and counts
    #[command(after_help = "Example: keyroll verify")]
    Verify,
    /// Restore the state before a date's first roll, and withdraw the outputs since
    #[command(after_help = "Example: keyroll rollback --before 2026-02-03")]
    Rollback(Rollback),
    /// Correct stored records, events too, with a reason for the log
    #[command(
        after_help = "Example: keyroll amend transaction --remove wrong.csv --add right.csv --reason miskeyed"
    )]
    Amend(Amend),
    /// Remove common keys from all that the store keeps, and drop them from later feeds
    #[command(after_help = "Example: keyroll erase P0000017 --dry-run")]
    Erase(Erase),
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
    /// Sort files by key, without a repository
    #[command(
        after_help = "Example: keyroll sort day.dat --copybook TXN.cpy --key POLICY-NO,AMOUNT:desc -o sorted.dat"
    )]
    Sort(Sort),
    /// Convert a mainframe file to CSV, JSON Lines or Parquet
    #[command(
        after_help = "Example: keyroll decode POLICY.DAT --copybook POLICY.cpy -o policy.csv"
    )]
    Decode(Decode),
    /// Convert CSV, JSON Lines or Parquet to a mainframe file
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
    /// Print the completions for a shell
    #[command(after_help = "Example: keyroll completions bash")]
    Completions(Completions),
    /// Print the man page, or write one for every command
    #[command(after_help = "Example: keyroll man --out /usr/local/share/man/man1")]
    Man(Man),
}

#[derive(Args)]
pub struct Completions {
    /// The shell
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct Man {
    /// The folder for the pages
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_has_an_example_of_its_command_that_parses() {
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            let words = help.strip_prefix("Example: ").unwrap().split(' ');
            let matches = Cli::command().try_get_matches_from(words).unwrap();
            assert_eq!(matches.subcommand_name(), Some(command.get_name()));
        }
    }

    #[test]
    fn a_flag_takes_the_same_kind_of_value_everywhere() {
        let mut cli = Cli::command();
        let mut seen = HashMap::new();
        cli.build();
        for flag in cli.get_subcommands().flat_map(clap::Command::get_arguments) {
            assert!(flag.get_help().is_some(), "{flag}");
            // `plan` calls its output PLAN, as the commands that read it do.
            let Some(name) = flag.get_long().filter(|&name| name != "output") else { continue };
            let form = (flag.to_string(), flag.get_short());
            assert_eq!(*seen.entry(name).or_insert(form.clone()), form);
        }
    }
}
