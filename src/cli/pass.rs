//! The commands that make a pass and print its control report: `roll` and `run`.

use std::path::{Path, PathBuf};

use super::{Done, after_commit, args, json, print, render, tell, tell_notes};
use crate::error::{Error, Result};
use crate::job::{Report, Repository, Roll, Run, Settings};
use crate::record::{Output, is_standard_input};

/// The `--report` file. It is opened first, so that a bad path stops a roll and does not follow
/// its commit.
struct ReportFile {
    output: Option<Output>,
    replaces_text: bool,
}

impl ReportFile {
    fn open(
        repository: &Repository,
        path: Option<&Path>,
        feeds: &[(String, PathBuf)],
    ) -> Result<Self> {
        if path.and_then(Path::extension).is_some_and(|ending| ending.eq_ignore_ascii_case("html"))
        {
            return Err(Error::refused(
                "the report file is JSON, not HTML",
                "give it another ending".to_owned(),
            ));
        }
        let inputs: Vec<_> = feeds.iter().map(|(_, path)| &**path).collect();
        let output = path.map(|path| repository.output(Some(path), &inputs)).transpose()?;
        Ok(Self { output, replaces_text: path.is_some_and(is_standard_input) })
    }

    /// Writes the file and prints `text`. Each is tried although the other fails.
    fn finish(self, report: &Report, text: &str) -> [Option<Error>; 2] {
        let written = self.output.and_then(|file| file.finish_with(&json(report)).err());
        [written, (!self.replaces_text).then(|| print(text).err()).flatten()]
    }
}

fn first_error(failures: [Option<Error>; 2]) -> Result<Done> {
    failures.into_iter().flatten().next().map_or(Ok(Done::Cleanly), Err)
}

pub fn roll(folder: &Path, args: args::Roll, settings: Settings) -> Result<Done> {
    let args::Roll { date, into, dry_run, supplement, again, allow_deletes, pass } = args;
    let args::PassFlags { feeds, sort_feeds, views, parameters, trace, report, read } = pass;
    let request = Roll {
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
        text: read.options(),
    };
    let repository = Repository::open(folder, settings)?;
    let report_file = ReportFile::open(&repository, report.as_deref(), &request.feeds)?;
    let rolled = repository.roll(&request)?;
    tell_notes(&rolled.notes);
    if rolled.repeated {
        tell(&format!(
            "note: {date} has been rolled with these feeds, so nothing was done; this is that roll's report"
        ));
        if supplement && !again {
            tell("note: to apply them once more, pass --again");
        }
        let ran =
            |view: &String| rolled.report.views.keys().any(|name| name.eq_ignore_ascii_case(view));
        if let Some(view) = request.views.iter().find(|view| !ran(view)) {
            tell(&format!(
                "note: that roll did not run `{view}`; `keyroll run --view {view} --out DIR` runs it now"
            ));
        }
    }
    let failures = report_file.finish(&rolled.report, &render::roll(&rolled.report));
    if dry_run {
        first_error(failures)
    } else {
        Ok(after_commit(failures.into_iter().chain([rolled.aftermath])))
    }
}

pub fn run(folder: &Path, args: args::Run, settings: Settings) -> Result<Done> {
    let args::Run { date, out, pass } = args;
    let args::PassFlags { feeds, sort_feeds, views, parameters, trace, report, read } = pass;
    let request =
        Run { out, date, views, feeds, parameters, sort_feeds, trace, text: read.options() };
    let repository = Repository::open(folder, settings)?;
    let report_file = ReportFile::open(&repository, report.as_deref(), &request.feeds)?;
    let ran = repository.run(&request)?;
    tell_notes(&ran.notes);
    first_error(report_file.finish(&ran.report, &render::run(&ran.report)))
}
