//! `test`: rolls users' scenarios in a scratch store, and holds each step against its snapshot.
//!
//! A scenario is a folder of `step`s. After each, `render` turns the report, the tiers and the
//! outputs into text, and `compare` explains how that differs from the snapshot.

mod compare;
mod render;
mod step;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::definition::{Definition, OutputOptions};
use crate::error::{Error, IoContext, Result};
use crate::record::Output;
use crate::repository::Repository;
use crate::settings::Settings;
use crate::source::{self, suggest};
use crate::store::Disk;
use step::Step;

const SCENARIOS: &str = "tests";
const SNAPSHOTS: &str = "snapshots";

pub struct Tested {
    pub scenario: String,
    /// Each snapshot that differs, by its path in the repository, and how.
    pub differences: Vec<(String, String)>,
    /// The steps that end in an error, as some are meant to.
    pub failing_steps: Vec<String>,
}

/// The names in `folder`, in order, without hidden ones.
fn names_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> Result<Vec<String>> {
    let Ok(true) = folder.try_exists() else { return Ok(Vec::new()) };
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .or_cannot("list", folder)?;
    let wanted = entries.iter().filter(|entry| is_wanted(&entry.path()));
    let mut names: Vec<_> =
        wanted.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

/// Runs the scenarios in `named`, or else all. With `update`, the snapshots take the results.
pub fn test(
    root: &Path,
    named: &[String],
    update: bool,
    settings: &Settings,
) -> Result<Vec<Tested>> {
    Definition::read(root)?;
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
    all.into_iter().map(|name| run(root, name, update, settings)).collect()
}

fn run(root: &Path, scenario: String, update: bool, settings: &Settings) -> Result<Tested> {
    let folder = root.join(SCENARIOS).join(&scenario);
    let scratch = tempfile::tempdir().or_cannot("create a folder in", &std::env::temp_dir())?;
    let mut definition = Definition::read(root)?;
    // Raw outputs can be shown field by field, whatever their format would have been.
    definition.outputs.fill(OutputOptions::default());
    let repository = Repository::of(definition, scratch.path(), settings.clone(), Arc::new(Disk));
    repository.init()?;
    let mut tested = Tested { scenario, differences: Vec::new(), failing_steps: Vec::new() };
    let mut stale = names_in(&folder.join(SNAPSHOTS), |path| {
        path.extension().is_some_and(|ending| ending == "txt")
    })?;
    let mut results = Vec::new();
    for step in Step::all(&folder, &repository.definition)? {
        let outcome = match step.run(&repository) {
            Err(error @ Error::System { .. }) => return Err(error),
            other => other,
        };
        tested.failing_steps.extend(outcome.is_err().then(|| step.name.clone()));
        let text = render::snapshot(&repository, scratch.path(), &outcome)?;
        let name = format!("{}.txt", step.name);
        stale.retain(|other| *other != name);
        results.push((name, Some(text.replace(&format!("{}/", folder.display()), ""))));
    }
    for (name, text) in results.into_iter().chain(stale.into_iter().map(|name| (name, None))) {
        let path = folder.join(SNAPSHOTS).join(&name);
        let stored = path.exists().then(|| fs::read(&path).or_cannot("read", &path)).transpose()?;
        let difference = match (stored.map(|bytes| source::decode(&bytes)), &text) {
            (Some(stored), Some(text)) if stored.lines().eq(text.lines()) => continue,
            (Some(stored), Some(text)) => compare::differences(&stored, text),
            (None, _) => "  there was no snapshot\n".to_owned(),
            (_, None) => "  there is no such step\n".to_owned(),
        };
        tested
            .differences
            .push((format!("{SCENARIOS}/{}/{SNAPSHOTS}/{name}", tested.scenario), difference));
        if update {
            accept(path, text)?;
        }
    }
    Ok(tested)
}

fn accept(path: PathBuf, text: Option<String>) -> Result<()> {
    let Some(text) = text else { return fs::remove_file(&path).or_cannot("remove", &path) };
    path.parent().map_or(Ok(()), fs::create_dir_all).or_cannot("write", &path)?;
    Output::save(&path, &text)
}
