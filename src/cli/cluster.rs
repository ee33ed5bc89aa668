//! The commands of a sharded roll: `plan`, `work`, `commit` and `discard`.

use std::path::{Path, PathBuf};

use super::args::{self, ReportFlags};
use super::console::tell_warnings;
use super::console::{Done, STANDARD, json, print, tell, tell_notes};
use super::pass::{self, Supervised};
use super::supervise::part_of_roll;
use crate::common::{IoContext, counted};
use crate::{Planned, Repository, Result, Settings, ShardPlan};

/// The plan's own repository, unless -C or the current folder is one.
fn repository_of<'a>(plan: &'a ShardPlan, folder: &'a Path) -> &'a Path {
    if folder == "." && !Repository::is_in(folder) { &plan.repository } else { folder }
}

/// A path that `commit` will find from any folder.
fn absolute(path: PathBuf) -> Result<PathBuf> {
    if path == Path::new(STANDARD) {
        return Ok(path);
    }
    std::path::absolute(&path).or_cannot("write", &path)
}

pub fn plan(folder: &Path, args: args::Plan, settings: Settings) -> Result<Done> {
    let (request, reporting) = pass::request(args.roll);
    let log = reporting.log.clone();
    part_of_roll(folder, settings, request.date, log.as_deref(), |repository| {
        tell_warnings(repository.view_warnings());
        let output = repository.create_output(&args.output, &pass::paths(&request.feeds))?;
        let Planned { mut plan, notes, warnings, .. } =
            repository.plan(&request, args.shards.get())?;
        plan.report = reporting.report.map(absolute).transpose()?;
        plan.log = reporting.log.map(absolute).transpose()?;
        output.finish_with(json(&plan))?;
        tell(&match plan.repeats {
            Some(_) => format!(
                "note: {} has been rolled with these feeds, so the plan has nothing to do",
                plan.date
            ),
            None => format!("Planned {} as {}.", plan.date, counted(plan.shards as u64, "shard")),
        });
        tell_warnings(&warnings);
        Ok(tell_notes(&notes))
    })
}

pub fn work(folder: &Path, args: &args::Work, settings: Settings) -> Result<Done> {
    let plan = ShardPlan::read(&args.plan)?;
    let folder = repository_of(&plan, folder);
    let work = |repository: &Repository| repository.work(&plan, args.shard);
    if part_of_roll(folder, settings, plan.date, plan.log.as_deref(), work)? {
        print(&format!("Shard {} of {} is done.\n", args.shard, plan.date))
    } else {
        print(&format!("The roll of {} is committed already.\n", plan.date))
    }
}

pub fn commit(folder: &Path, args: args::Commit, settings: Settings) -> Result<Done> {
    let plan = ShardPlan::read(&args.plan)?;
    let supervised = Supervised {
        folder: repository_of(&plan, folder),
        settings,
        inputs: vec![&args.plan],
        reporting: ReportFlags {
            report: args.reporting.report.or(plan.report.clone()),
            log: args.reporting.log.or(plan.log.clone()),
        },
    };
    supervised.run(Some(plan.date), |repository, report_file| {
        let rolled = repository.commit(&plan)?;
        if rolled.repeated {
            tell("note: this roll is committed already, so nothing was done; this is its report");
        }
        pass::conclude(rolled, report_file)
    })
}

pub fn discard(folder: &Path, args: &args::Discard, settings: Settings) -> Result<Done> {
    let plan = args.plan.as_deref().map(ShardPlan::read).transpose()?;
    let folder = plan.as_ref().map_or(folder, |plan| repository_of(plan, folder));
    let count = Repository::open(folder, settings)?.discard(plan.as_ref())?;
    print(&format!("Discarded {}.\n", counted(count as u64, "plan")))
}
