//! The list of commands by task, and the way on from a flag that is missing.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, CommandFactory, FromArgMatches};

use super::commands::Cli;

const TASKS: [(&str, &[&str]); 7] = [
    ("Start", &["demo", "init", "import", "check", "load"]),
    ("Run the night", &["roll", "run"]),
    ("Read the master files", &["export", "changes", "get", "query", "status", "log"]),
    ("Correct and maintain", &["verify", "rollback", "amend", "erase", "migrate", "test"]),
    (
        "Convert and examine files, without a repository",
        &["decode", "encode", "layout", "sniff", "show", "diff", "sort", "merge"],
    ),
    ("Spread a roll over a cluster", &["plan", "work", "commit", "discard"]),
    ("Set up the shell", &["completions", "man"]),
];

fn grouped_by_task(cli: Command) -> Command {
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (task, names) in TASKS {
        template += &format!("\n{task}:\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            template += &format!(
                "  {:13}{}\n",
                command.get_name(),
                command.get_about().cloned().unwrap_or_default()
            );
        }
    }
    cli.help_template(template + "\n`keyroll COMMAND --help` has a command's flags and an example.\n\nOptions:\n{options}{after-help}")
}

/// Puts a command's example before its flags. It is part of the template so that it is never wrapped, and can be pasted.
fn with_example_first(command: Command) -> Command {
    let example = command.get_after_help().cloned().unwrap_or_default();
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{example}\n\n{{all-args}}"
    ))
}

/// Ends the process if the arguments are wrong, or ask for help.
pub fn parse(arguments: Vec<OsString>) -> Cli {
    let cli = grouped_by_task(Cli::command().mut_subcommands(with_example_first));
    let example = arguments
        .iter()
        .skip(1)
        .find_map(|word| cli.find_subcommand(word)?.get_after_help().cloned());
    cli.try_get_matches_from(arguments)
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .unwrap_or_else(|mut error| {
            let is_stray = |word: &ContextValue| !word.to_string().starts_with('-');
            let needs_example = match error.kind() {
                ErrorKind::MissingRequiredArgument => true,
                ErrorKind::UnknownArgument => {
                    error.get(ContextKind::InvalidArg).is_some_and(is_stray)
                }
                _ => false,
            };
            if let Some(example) = example.filter(|_| needs_example) {
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![example]));
            }
            error.exit()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_under_one_task() {
        let cli = Cli::command();
        let mut commands: Vec<_> = cli.get_subcommands().map(Command::get_name).collect();
        let mut listed = TASKS.map(|(_, names)| names).concat();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
