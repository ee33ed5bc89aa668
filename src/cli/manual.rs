//! Shell completions and man pages, made from the command definitions.

use std::fs;

use clap::CommandFactory;

use super::args::{self, Cli};
use super::{Done, print};
use crate::error::{IoContext, Result};

pub fn completions(args: &args::Completions) -> Result<Done> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "keyroll", &mut script);
    print(&String::from_utf8_lossy(&script))
}

pub fn man(args: &args::Man) -> Result<Done> {
    let command = Cli::command().disable_help_subcommand(true);
    if let Some(folder) = &args.out {
        let written =
            fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
        return written.or_cannot("write", folder).map(|()| Done::Cleanly);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command).render(&mut page).expect("memory takes any bytes");
    print(&String::from_utf8_lossy(&page))
}
