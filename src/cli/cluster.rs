//! The commands of a sharded roll: `plan`, `work`, `commit` and `discard`.

use std::path::{Path, PathBuf};

use super::pass::{self, Supervised};
use super::supervise::watched;
use super::{Done, args, json, print, tell, tell_notes};
use crate::error::{IoContext, Result, counted};
use crate::record::is_standard_input;
use crate::repository::{Planned, Repository, ShardPlan};
use crate::settings::Settings;

/// The plan's own repository, unless -C or the current folder is one.
fn repository_of<'a>(ticket: &'a ShardPlan, folder: &'a Path) -> &'a Path {
    if folder == "." && !Repository::is_in(folder) { &ticket.repository } else { folder }
}

pub fn plan(folder: &Path, args: args::Plan, settings: Settings) -> Result<Done> {
    let (request, report, log) = pass::request(args.roll);
    let absolute = |path: Option<PathBuf>| {
        path.map(|path| {
            if is_standard_input(&path) {
                Ok(path)
            } else {
                std::path::absolute(&path).or_cannot("write", &path)
            }
        })
        .transpose()
    };
    watched(folder, settings, |repository| {
        let output = repository.output(Some(&args.output), &pass::paths(&request.feeds))?;
        let Planned { plan: ticket, notes } = repository.plan(&request, args.shards.get())?;
        let ticket = ShardPlan { report: absolute(report)?, log: absolute(log)?, ..ticket };
        output.finish_with(&json(&ticket))?;
        tell(&match ticket.repeats {
            Some(_) => format!(
                "note: {} has been rolled with these feeds, so the plan has nothing to do",
                ticket.date
            ),
            None => {
                format!("Planned {} as {}.", ticket.date, counted(ticket.shards as u64, "shard"))
            }
        });
        Ok(tell_notes(&notes))
    })
}

pub fn work(folder: &Path, args: &args::Work, settings: Settings) -> Result<Done> {
    let ticket = ShardPlan::read(&args.plan)?;
    print(&match watched(repository_of(&ticket, folder), settings, |repository| {
        repository.work(&ticket, args.shard)
    })? {
        true => format!("Shard {} of {} is done.\n", args.shard, ticket.date),
        false => format!("The roll of {} is committed already.\n", ticket.date),
    })
}

pub fn commit(folder: &Path, args: args::Commit, settings: Settings) -> Result<Done> {
    let ticket = ShardPlan::read(&args.plan)?;
    let (report, log) =
        (args.told.report.or(ticket.report.clone()), args.told.log.or(ticket.log.clone()));
    let supervised = Supervised {
        folder: repository_of(&ticket, folder),
        settings,
        inputs: vec![&args.plan],
        report,
        log,
    };
    supervised.run(Some(ticket.date), |repository, report_file| {
        let rolled = repository.commit(&ticket)?;
        if rolled.repeated {
            tell("note: this roll is committed already, so nothing was done; this is its report");
        }
        pass::conclude(rolled, report_file)
    })
}

pub fn discard(folder: &Path, args: &args::Discard, settings: Settings) -> Result<Done> {
    let ticket = args.plan.as_deref().map(ShardPlan::read).transpose()?;
    let folder = ticket.as_ref().map_or(folder, |ticket| repository_of(ticket, folder));
    let count = Repository::open(folder, settings)?.discard(ticket.as_ref())?;
    print(&format!("Discarded {}.\n", counted(count as u64, "plan")))
}
