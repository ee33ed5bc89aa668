//! The commands that make a pass and print its control report: `roll` and `run`.

use std::path::{Path, PathBuf};

use super::args::{self, ReportFlags};
use super::console::tell_warnings;
use super::console::{Done, STANDARD, after_commit, is_closed_pipe, json, print, tell_notes};
use super::report::{Pass, page, text};
use super::supervise::Supervisor;
use crate::{
    Date, Error, Opened, OutputFile, Ran, Report, Repository, Result, Roll, Rolled, Run, Settings,
};

/// The `--report` file. It is opened first, so that a bad path stops a roll and does not follow
/// its commit.
pub struct ReportFile<'a> {
    repository: &'a Repository,
    output: Option<OutputFile>,
    is_html: bool,
    replaces_text: bool,
}

impl<'a> ReportFile<'a> {
    fn open(repository: &'a Repository, path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        Ok(Self {
            repository,
            output: path.map(|path| repository.create_output(path, inputs)).transpose()?,
            is_html: path.is_some_and(is_html),
            replaces_text: path.is_some_and(|path| path == STANDARD),
        })
    }

    /// Writes the file and prints the text. Each is tried although the other fails.
    fn finish(self, report: &Report, pass: Pass) -> [Option<Error>; 2] {
        let contents =
            || if self.is_html { page(self.repository, report, pass) } else { json(report) };
        let written = self.output.and_then(|file| file.finish_with(contents()).err());
        [written, (!self.replaces_text).then(|| print(&text(report, pass)).err()).flatten()]
    }
}

fn is_html(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".html", ".htm"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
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
    pub reporting: ReportFlags,
}

impl Supervised<'_> {
    /// Opens the repository, and has `work` make the pass and print its report. `date` is that of a
    /// roll that stores.
    pub fn run(
        self,
        date: Option<Date>,
        work: impl FnOnce(&Repository, ReportFile) -> Result<(Report, Done)>,
    ) -> Result<Done> {
        let Opened { repository: opened, notify, .. } =
            Repository::open_with_notify(self.folder, self.settings);
        let supervisor = Supervisor::new(self.folder, date, notify);
        let create = |path: &Path, others: &[&Path]| match &opened {
            Ok(repository) => repository.create_output(path, others),
            Err(_) => OutputFile::create(path, others),
        };
        let ReportFlags { report: report_path, log } = &self.reporting;
        let inputs: Vec<_> = self.inputs.iter().copied().chain(log.as_deref()).collect();
        let start = || {
            if let Some(log) = log {
                // It is added to, but must be no file that an output could not replace.
                create(log, &self.inputs)?;
                supervisor.start_log(log)?;
            }
            if let Some(path) = report_path.as_deref().filter(|path| is_html(path)) {
                supervisor.keep_for_failure(create(path, &inputs)?);
            }
            Ok(())
        };
        let ended = start().and(opened).and_then(|repository| {
            tell_warnings(repository.view_warnings());
            let report_file = ReportFile::open(&repository, report_path.as_deref(), &inputs)?;
            supervisor.watch(&repository, || work(&repository, report_file))
        });
        let (report, done) =
            ended.inspect_err(|error| _ = supervisor.end(error.exit_code(), Err(error)))?;
        let code = if report.needs_look() { Done::ButLook } else { done } as u8;
        Ok(if supervisor.end(code, Ok(&report)) == 0 { Done::Cleanly } else { Done::ButLook })
    }
}

pub fn request(args: args::Roll) -> (Roll, ReportFlags) {
    let mut roll = Roll::new(args.date);
    roll.into = args.into;
    roll.dry_run = args.dry_run;
    roll.supplement = args.supplement;
    roll.late = args.late;
    roll.instead = args.instead;
    roll.again = args.again;
    roll.allow_deletes = args.allow_deletes;
    roll.feeds = args.pass.feeds;
    roll.sort_feeds = args.pass.sort_feeds;
    roll.views = args.pass.views;
    roll.parameters = args.pass.parameters;
    roll.trace = args.pass.trace;
    roll.encode = args.pass.read.options();
    (roll, args.pass.reporting)
}

pub fn paths(feeds: &[(String, PathBuf)]) -> Vec<&Path> {
    feeds.iter().map(|(_, path)| &**path).collect()
}

pub fn roll(folder: &Path, args: args::Roll, settings: Settings) -> Result<Done> {
    let (request, reporting) = request(args);
    let supervised = Supervised { folder, settings, inputs: paths(&request.feeds), reporting };
    supervised.run((!request.dry_run).then_some(request.date), |repository, report_file| {
        let rolled = repository.roll(&request)?;
        if rolled.repeated {
            tell_notes(&notes_on_repeat(&request));
        }
        conclude(rolled, report_file)
    })
}

pub fn conclude(rolled: Rolled, report_file: ReportFile) -> Result<(Report, Done)> {
    let Rolled { report, notes, warnings, aftermath, .. } = rolled;
    tell_notes(&notes);
    tell_warnings(&warnings);
    let failures = report_file.finish(&report, Pass::Roll);
    let done = match report.generation {
        Some(_) => after_commit(failures.into_iter().chain([aftermath])),
        None => first_error(failures)?,
    };
    Ok((report, done))
}

fn notes_on_repeat(request: &Roll) -> Vec<String> {
    let mut notes = vec![format!(
        "{} has been rolled with these feeds, so nothing was done; this is that roll's report",
        request.date
    )];
    notes.extend(
        ((request.supplement || request.late && !request.instead) && !request.again)
            .then(|| "to apply them once more, pass --again".to_owned()),
    );

    notes
}

pub fn run(folder: &Path, args: args::Run, settings: Settings) -> Result<Done> {
    let mut request = Run::new(args.out);
    request.date = args.date;
    request.feeds = args.pass.feeds;
    request.sort_feeds = args.pass.sort_feeds;
    request.views = args.pass.views;
    request.parameters = args.pass.parameters;
    request.trace = args.pass.trace;
    request.encode = args.pass.read.options();
    let reporting = args.pass.reporting;
    let supervised = Supervised { folder, settings, inputs: paths(&request.feeds), reporting };
    supervised.run(None, |repository, report_file| {
        let Ran { report, notes, .. } = repository.run(&request)?;
        tell_notes(&notes);
        first_error(report_file.finish(&report, Pass::Run)).map(|done| (report, done))
    })
}
