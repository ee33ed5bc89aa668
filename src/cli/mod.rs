//! The command line: flags in, text and an exit code out.

mod args;
mod care;
mod cluster;
mod examine;
mod explain;
mod files;
mod init;
mod layout;
mod manual;
mod pass;
mod progress;
mod render;
mod report;
mod repository;
mod supervise;
mod table;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::error::{Error, Result};
use crate::exit::Exits;
use crate::record::Output;
use crate::settings::Settings;
use args::{Cli, Command};
use progress::Bar;

/// How a command that did its work ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Done {
    Cleanly = 0,
    /// Something on standard error needs a look.
    ButLook = 4,
}

/// Runs the `keyroll` command with this process's arguments, and with `exits` at hand. A `main`
/// that calls this is keyroll with your Rust exits built in.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     keyroll::run_command_line(keyroll::exit::Exits::default())
/// }
/// ```
pub fn main(exits: Exits) -> ExitCode {
    let code = match run(Cli::parse(), exits) {
        Ok(done) => done as u8,
        // Whoever was reading has seen all that they wanted.
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            // Marked source lines bring their own heading.
            tell(&format!(
                "{}{error}",
                if matches!(error, Error::Source(_)) { "" } else { "error: " }
            ));
            error.exit_code()
        }
    };
    code.into()
}

fn run(cli: Cli, exits: Exits) -> Result<Done> {
    let bar = Bar::new();
    let mut settings = Settings { exits, progress: Some(bar.callback()), ..Settings::default() };
    settings.trace = Some(bar.writer());
    settings.threads = cli.threads.map_or(settings.threads, usize::from);
    let folder = &cli.directory;
    match cli.command {
        Command::Demo(args) => repository::demo(&args, settings),
        Command::Init(args) => init::init(folder, args, settings),
        Command::Check(args) => repository::check(folder, &args, settings),
        Command::Load(args) => repository::load(folder, args, settings),
        Command::Roll(args) => pass::roll(folder, args, settings),
        Command::Run(args) => pass::run(folder, args, settings),
        Command::Export(args) => repository::export(folder, args, settings),
        Command::Get(args) => repository::get(folder, &args, settings),
        Command::Status(args) => repository::status(folder, &args, settings),
        Command::Log(args) => care::log(folder, &args, settings),
        Command::Verify => care::verify(folder, settings),
        Command::Rollback(args) => care::rollback(folder, &args, settings),
        Command::Migrate(args) => care::migrate(folder, args, settings),
        Command::Test(args) => care::test(folder, &args, &settings),
        Command::Plan(args) => cluster::plan(folder, args, settings),
        Command::Work(args) => cluster::work(folder, &args, settings),
        Command::Commit(args) => cluster::commit(folder, args, settings),
        Command::Discard(args) => cluster::discard(folder, &args, settings),
        Command::Layout(args) => layout::layout(&args),
        Command::Decode(args) => files::decode(&args, &settings),
        Command::Encode(args) => files::encode(&args, &settings),
        Command::Show(args) => examine::show(&args),
        Command::Diff(args) => examine::diff(&args, &settings),
        Command::Sniff(args) => examine::sniff(&args),
        Command::Merge(args) => files::merge(args, &settings),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
    }
}

fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::System { cause, .. } if cause.kind() == ErrorKind::BrokenPipe)
}

/// Writes to standard output. Unlike `print!`, it does not panic when that fails.
fn print(text: &str) -> Result<Done> {
    Output::standard()?.finish_with(text).map(|()| Done::Cleanly)
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have only text keys") + "\n"
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Ends a command that did its work, with what the user should know about it.
fn tell_notes(notes: &[String]) -> Done {
    notes.iter().for_each(|note| tell(&format!("note: {note}")));
    Done::Cleanly
}

/// Ends a command whose work is committed. A failure from here on must not look like one before.
fn after_commit(failures: impl IntoIterator<Item = Option<Error>>) -> Done {
    let mut done = Done::Cleanly;
    for failure in failures.into_iter().flatten().filter(|failure| !is_closed_pipe(failure)) {
        tell(&format!("warning: the work is committed, but: {failure}"));
        done = Done::ButLook;
    }
    done
}
