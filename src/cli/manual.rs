//! Shell completions and man pages, made from the command definitions.

use std::fs;

use clap::{Command, CommandFactory};

use super::args::{self, Cli};
use super::console::{Done, print};
use crate::Result;
use crate::common::IoContext;

pub fn completions(args: &args::Completions) -> Result<Done> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "keyroll", &mut script);
    print(&String::from_utf8_lossy(&script))
}

pub fn man(args: &args::Man) -> Result<Done> {
    // The synopsis of `--help` names the flags' values, which clap_mangen's own leaves out.
    let mut built = Cli::command();
    built.build();
    let with_usage = |command: Command, built: &mut Command| {
        command.override_usage(built.render_usage().to_string().replacen("Usage: ", "", 1))
    };
    let command = with_usage(Cli::command().disable_help_subcommand(true), &mut built)
        .mut_subcommands(|command| {
            let built =
                built.find_subcommand_mut(command.get_name()).expect("it has the same commands");
            with_usage(command, built)
        });
    if let Some(folder) = &args.out {
        let written =
            fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
        return written.or_cannot("write", folder).map(|()| Done::Cleanly);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page).expect("memory takes any bytes");
    print(&String::from_utf8_lossy(&page))
}
