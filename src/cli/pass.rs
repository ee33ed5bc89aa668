//! The commands that make a pass and print its control report: `roll` and `run`.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use super::report::{Pass, page, text};
use super::supervise::Supervisor;
use super::{Done, after_commit, args, is_closed_pipe, json, print, tell_notes};
use crate::error::{Error, Result};
use crate::record::{Output, ending, is_standard_input};
use crate::repository::{Ran, Repository, Roll, Rolled, Run};
use crate::settings::Settings;
use crate::update::Report;

/// The `--report` file. It is opened first, so that a bad path stops a roll and does not follow
/// its commit.
pub struct ReportFile<'a> {
    repository: &'a Repository,
    output: Option<Output>,
    is_html: bool,
    replaces_text: bool,
}

impl<'a> ReportFile<'a> {
    fn open(repository: &'a Repository, path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        Ok(Self {
            repository,
            output: path.map(|path| repository.output(Some(path), inputs)).transpose()?,
            is_html: path.is_some_and(is_html),
            replaces_text: path.is_some_and(is_standard_input),
        })
    }

    /// Writes the file and prints the text. Each is tried although the other fails.
    fn finish(self, report: &Report, pass: Pass) -> [Option<Error>; 2] {
        let contents =
            || if self.is_html { page(self.repository, report, pass) } else { json(report) };
        let written = self.output.and_then(|file| file.finish_with(&contents()).err());
        [written, (!self.replaces_text).then(|| print(&text(report, pass)).err()).flatten()]
    }
}

fn is_html(path: &Path) -> bool {
    matches!(&*ending(path), "html" | "htm")
}

fn first_error(failures: [Option<Error>; 2]) -> Result<Done> {
    failures
        .into_iter()
        .flatten()
        .find(|failure| !is_closed_pipe(failure))
        .map_or(Ok(Done::Cleanly), Err)
}

/// What a roll and a run both need of the command line.
pub struct Supervised<'a> {
    pub folder: &'a Path,
    pub settings: Settings,
    pub inputs: Vec<&'a Path>,
    pub report: Option<PathBuf>,
    pub log: Option<PathBuf>,
}

impl Supervised<'_> {
    /// Opens the repository, and has `work` make the pass and print its report. `date` is that of a
    /// roll that stores.
    pub fn run(
        mut self,
        date: Option<Date>,
        work: impl FnOnce(&Repository, ReportFile) -> Result<(Report, Done)>,
    ) -> Result<Done> {
        let (supervisor, watch) = (Supervisor::new(self.folder, date), self.settings.share_watch());
        let opened = Repository::open(self.folder, self.settings);
        let create = |path: &Path, others: &[&Path]| match &opened {
            Ok(repository) => repository.output(Some(path), others),
            Err(_) => Output::create(Some(path), others),
        };
        let inputs: Vec<_> = self.inputs.iter().copied().chain(self.log.as_deref()).collect();
        let start = || {
            if let Some(log) = &self.log {
                // It is added to, but must be no file that an output could not replace.
                create(log, &self.inputs).and_then(|_| supervisor.start_log(log))?;
            }
            let page = self.report.as_deref().filter(|path| is_html(path));
            page.map_or(Ok(()), |path| {
                create(path, &inputs).map(|page| supervisor.keep_for_failure(page))
            })
        };
        let ended = start().and(opened).and_then(|repository| {
            let report_file = ReportFile::open(&repository, self.report.as_deref(), &inputs)?;
            supervisor.watch(&repository, &watch, || work(&repository, report_file))
        });
        let (report, done) =
            ended.inspect_err(|error| _ = supervisor.end(error.exit_code(), Err(error)))?;
        let code = if report.needs_look() { Done::ButLook } else { done } as u8;
        Ok(if supervisor.end(code, Ok(&report)) == 0 { Done::Cleanly } else { Done::ButLook })
    }
}

/// With the paths of `--report` and `--log`.
pub fn request(args: args::Roll) -> (Roll, Option<PathBuf>, Option<PathBuf>) {
    let args::Roll { date, into, dry_run, supplement, again, allow_deletes, pass } = args;
    let args::PassFlags { feeds, sort_feeds, views, parameters, trace, told, read } = pass;
    (
        Roll {
            date,
            feeds,
            into,
            sort_feeds,
            dry_run,
            supplement,
            again,
            allow_deletes,
            views,
            parameters,
            trace,
            encode: read.options(),
        },
        told.report,
        told.log,
    )
}

pub fn paths(feeds: &[(String, PathBuf)]) -> Vec<&Path> {
    feeds.iter().map(|(_, path)| &**path).collect()
}

pub fn roll(folder: &Path, args: args::Roll, settings: Settings) -> Result<Done> {
    let (request, report, log) = request(args);
    let supervised = Supervised { folder, settings, inputs: paths(&request.feeds), report, log };
    supervised.run((!request.dry_run).then_some(request.date), |repository, report_file| {
        let rolled = repository.roll(&request)?;
        if rolled.repeated {
            tell_notes(&notes_on_repeat(&request, &rolled.report));
        }
        conclude(rolled, report_file)
    })
}

pub fn conclude(rolled: Rolled, report_file: ReportFile) -> Result<(Report, Done)> {
    let Rolled { report, notes, aftermath, .. } = rolled;
    tell_notes(&notes);
    let failures = report_file.finish(&report, Pass::Roll);
    let done = match report.generation {
        Some(_) => after_commit(failures.into_iter().chain([aftermath])),
        None => first_error(failures)?,
    };
    Ok((report, done))
}

fn notes_on_repeat(request: &Roll, report: &Report) -> Vec<String> {
    let mut notes = vec![format!(
        "{} has been rolled with these feeds, so nothing was done; this is that roll's report",
        request.date
    )];
    notes.extend(
        (request.supplement && !request.again)
            .then(|| "to apply them once more, pass --again".to_owned()),
    );
    let ran = |view: &&String| report.views.keys().any(|name| name.eq_ignore_ascii_case(view));
    let idle = request.views.iter().filter(|view| !ran(view));
    notes.extend(idle.map(|view| {
        format!("that roll did not run `{view}`; `keyroll run --view {view} --out DIR` runs it now")
    }));
    notes
}

pub fn run(folder: &Path, args: args::Run, settings: Settings) -> Result<Done> {
    let args::Run { date, out, pass } = args;
    let args::PassFlags { feeds, sort_feeds, views, parameters, trace, told, read } = pass;
    let request =
        Run { out, date, views, feeds, parameters, sort_feeds, trace, encode: read.options() };
    let supervised = Supervised {
        folder,
        settings,
        inputs: paths(&request.feeds),
        report: told.report,
        log: told.log,
    };
    supervised.run(None, |repository, report_file| {
        let Ran { report, notes } = repository.run(&request)?;
        tell_notes(&notes);
        first_error(report_file.finish(&report, Pass::Run)).map(|done| (report, done))
    })
}
