//! Runs scenarios: `render` turns each step's result into text, and `compare` explains how that
//! differs from its snapshot.

use std::fs;
use std::path::Path;

use super::folder::{SCENARIOS, SNAPSHOTS, names_in};
use super::step::Step;
use super::{compare, render};
use crate::common::{IoContext, decode_text, suggest};
use crate::{Error, OutputFile, Repository, Result, Settings};

/// A request to run scenarios.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Test {
    /// The names of folders under `tests/`. The default is all of them.
    pub scenarios: Vec<String>,
    /// Accept the results as the new snapshots.
    pub update: bool,
}

impl Test {
    /// A test of every scenario, which changes no snapshot.
    pub fn new() -> Self {
        Self::default()
    }
}

/// How one scenario went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tested {
    /// The scenario's name.
    pub scenario: String,
    /// The snapshots that differ, or did until they were updated. It passes if there are none.
    pub differences: Vec<SnapshotDifference>,
    /// The steps that end in an error, as some are meant to.
    pub failing_steps: Vec<String>,
}

/// A snapshot that is not what its step gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SnapshotDifference {
    /// Its path, relative to the repository.
    pub path: String,
    /// Indented lines that say how it differs, field by field.
    pub explanation: String,
}

/// Runs scenarios of the repository in `folder`. Its own store is neither read nor changed.
pub fn test(folder: impl AsRef<Path>, request: &Test, settings: Settings) -> Result<Vec<Tested>> {
    let root = folder.as_ref();
    let scratch = tempfile::tempdir().or_cannot("create a folder in", &std::env::temp_dir())?;
    let store = scratch.path().join("store");
    let repository = Repository::open_scratch(root, &store, settings)?;
    let test_one = |scenario| {
        fs::create_dir(&store).or_cannot("create", &store)?;
        let tested = run(&repository, &store, scenario, request.update)?;
        fs::remove_dir_all(&store).or_cannot("remove", &store).map(|()| tested)
    };
    select(root, &request.scenarios)?.into_iter().map(test_one).collect()
}

/// The scenarios in `named`, or else all, in order.
fn select(root: &Path, named: &[String]) -> Result<Vec<String>> {
    // A path will do for a name.
    let named: Vec<_> = named
        .iter()
        .map(|name| name.trim_end_matches('/').rsplit('/').next().unwrap_or(name).to_owned())
        .collect();
    let mut all = names_in(&root.join(SCENARIOS), Path::is_dir)?;
    if let Some(name) = named.iter().find(|name| !all.contains(name)) {
        return Err(Error::refused(
            format!("{SCENARIOS}/ has no scenario `{name}`"),
            suggest(name, &all),
        ));
    } else if all.is_empty() {
        let way_out =
            format!("put a day's feeds in {SCENARIOS}/NAME/YYYY-MM-DD/, each as ENTITY.csv");
        return Err(Error::refused("there are no scenarios", way_out));
    }
    all.retain(|name| named.is_empty() || named.contains(name));
    Ok(all)
}

/// Runs one scenario on a `repository` whose folder `store` is empty.
fn run(repository: &Repository, store: &Path, scenario: String, update: bool) -> Result<Tested> {
    let folder = repository.folder().join(SCENARIOS).join(&scenario);
    repository.init()?;
    let mut tested = Tested { scenario, differences: Vec::new(), failing_steps: Vec::new() };
    let mut stale = names_in(&folder.join(SNAPSHOTS), |path| {
        path.extension().is_some_and(|ending| ending == "txt")
    })?;
    let mut results = Vec::new();
    for step in Step::all(&folder, repository)? {
        let outcome = match step.run(repository) {
            Err(error @ Error::System { .. }) => return Err(error),
            other => other,
        };
        tested.failing_steps.extend(outcome.is_err().then(|| step.name.clone()));
        let text = render::snapshot(repository, store, &outcome)?;
        let name = format!("{}.txt", step.name);
        stale.retain(|other| *other != name);
        results.push((name, Some(text.replace(&format!("{}/", folder.display()), ""))));
    }
    for (name, text) in results.into_iter().chain(stale.into_iter().map(|name| (name, None))) {
        let path = folder.join(SNAPSHOTS).join(&name);
        let stored = path.exists().then(|| fs::read(&path).or_cannot("read", &path)).transpose()?;
        let explanation = match (stored.map(|bytes| decode_text(&bytes)), &text) {
            (Some(stored), Some(text)) if stored.lines().eq(text.lines()) => continue,
            (Some(stored), Some(text)) => compare::differences(&stored, text),
            (None, _) => "  there was no snapshot\n".to_owned(),
            (_, None) => "  there is no such step\n".to_owned(),
        };
        tested.differences.push(SnapshotDifference {
            path: format!("{SCENARIOS}/{}/{SNAPSHOTS}/{name}", tested.scenario),
            explanation,
        });
        if update {
            accept(&path, text)?;
        }
    }
    Ok(tested)
}

/// Makes `text` the snapshot at `path`, or removes that if there is none.
fn accept(path: &Path, text: Option<String>) -> Result<()> {
    let Some(text) = text else { return fs::remove_file(path).or_cannot("remove", path) };
    path.parent().map_or(Ok(()), fs::create_dir_all).or_cannot("write", path)?;
    OutputFile::create(path, &[])?.finish_with(text)
}
