//! Picks the command, and turns its result into an exit code.

use std::ffi::OsString;
use std::process::ExitCode;

use super::args::{self, Cli, Command};
use super::console::{Done, is_closed_pipe, tell};
use super::progress::Bar;
use super::supervise::without_panic;
use super::{
    care, cluster, examine, files, import, init, layout, life, manual, pass, query, repository,
};
use crate::catch_system_failures;
use crate::exit::Exits;
use crate::{Compilation, Error, Result, Settings};

/// Runs the `keyroll` command with this process's arguments, and with `exits` at hand. A `main`
/// that calls this is keyroll with your Rust exits built in.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     keyroll::run_command_line(keyroll::exit::Exits::default())
/// }
/// ```
pub fn main(exits: Exits) -> ExitCode {
    run_arguments(std::env::args_os(), exits).into()
}

/// Runs the command line with other `arguments`, of which the first is the program's name. Returns the exit code. Like the
/// command, it takes over the process's signals, and ends the process at a wrong flag.
pub fn run_arguments(arguments: impl IntoIterator<Item = OsString>, exits: Exits) -> u8 {
    catch_system_failures();
    match without_panic(|| run(args::parse(arguments.into_iter().collect()), exits)) {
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
    }
}

fn compilation() -> Result<Compilation> {
    match &*std::env::var_os("KEYROLL_JIT").unwrap_or_default().to_string_lossy() {
        "" => Ok(Compilation::WhenWorthwhile),
        "always" => Ok(Compilation::Always),
        "never" => Ok(Compilation::Never),
        other => Err(Error::refused(
            format!("KEYROLL_JIT is {other:?}"),
            "set it to `always` or `never`, or unset it".to_owned(),
        )),
    }
}

fn run(cli: Cli, exits: Exits) -> Result<Done> {
    let bar = Bar::new();
    let mut settings = Settings::default();
    settings.exits = exits;
    settings.compilation = compilation()?;
    bar.attach(&mut settings);
    settings.threads = cli.threads.map_or(settings.threads, usize::from);
    let folder = &cli.directory;
    match cli.command {
        Command::Demo(args) => repository::demo(&args, settings),
        Command::Init(args) => init::init(folder, args, settings),
        Command::Import(args) => import::import(args, &settings),
        Command::Check(args) => repository::check(folder, &args, settings),
        Command::Load(args) => repository::load(folder, &args, settings),
        Command::Roll(args) => pass::roll(folder, args, settings),
        Command::Run(args) => pass::run(folder, args, settings),
        Command::Query(args) => query::query(folder, args, settings),
        Command::Export(args) => repository::export(folder, args, settings),
        Command::Changes(args) => life::changes(folder, args, settings),
        Command::Amend(args) => life::amend(folder, args, settings),
        Command::Erase(args) => life::erase(folder, args, settings),
        Command::Get(args) => repository::get(folder, &args, settings),
        Command::Status(args) => repository::status(folder, &args, settings),
        Command::Log(args) => care::log(folder, &args, settings),
        Command::Verify => care::verify(folder, settings),
        Command::Rollback(args) => care::rollback(folder, &args, settings),
        Command::Migrate(args) => care::migrate(folder, args, settings),
        Command::Test(args) => care::test(folder, args, settings),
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
        Command::Merge(args) => files::merge(&args, &settings),
        Command::Sort(args) => files::sort(&args, &settings),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
    }
}
