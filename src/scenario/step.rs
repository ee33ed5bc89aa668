//! One dated folder of a scenario: files to load, and a roll.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::folder::{SNAPSHOTS, names_in};
use crate::common::{decode_text, read_source};
use crate::{Date, Error, Load, Report, Repository, Result, Roll, Tier};

const FLAGS: &str = "roll.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Flags {
    into: Option<Tier>,
    sort_feeds: bool,
    supplement: bool,
    /// The earlier date that the step's feeds are for.
    late: Option<Date>,
    instead: bool,
    again: bool,
    allow_deletes: bool,
    views: Vec<String>,
    params: BTreeMap<String, String>,
}

pub struct Step {
    pub name: String,
    loads: Vec<Load>,
    roll: Roll,
}

impl Step {
    pub fn all(scenario: &Path, repository: &Repository) -> Result<Vec<Self>> {
        let mut names = names_in(scenario, Path::is_dir)?;
        names.retain(|name| name != SNAPSHOTS);
        if names.is_empty() {
            let way_out = "give it a folder YYYY-MM-DD for each roll".to_owned();
            return Err(Error::refused(format!("{} has no steps", scenario.display()), way_out));
        }
        names.into_iter().map(|name| Self::read(&scenario.join(&name), name, repository)).collect()
    }

    fn read(folder: &Path, name: String, repository: &Repository) -> Result<Self> {
        let date = name.get(..10).and_then(|date| date.parse::<Date>().ok());
        let date = date.ok_or_else(|| {
            Error::refused(
                format!(
                    "the name of {} does not start with a date, as YYYY-MM-DD",
                    folder.display()
                ),
                None,
            )
        })?;
        let flags = flags(&folder.join(FLAGS))?;
        let mut roll = Roll::new(flags.late.unwrap_or(date));
        roll.late = flags.late.is_some();
        roll.instead = flags.instead;
        roll.into = flags.into;
        roll.sort_feeds = flags.sort_feeds;
        roll.supplement = flags.supplement;
        roll.again = flags.again;
        roll.allow_deletes = flags.allow_deletes;
        roll.views = flags.views;
        roll.parameters = flags.params.into_iter().collect();
        let mut loads = Vec::new();
        for file in names_in(folder, Path::is_file)?.into_iter().filter(|file| file != FLAGS) {
            let path = folder.join(&file);
            let mut parts = file.split('.');
            let fed = parts.next().unwrap_or_default();
            repository
                .feed_record_type(fed)
                .map_err(|error| Error::refused(format!("{}: {error}", path.display()), None))?;
            match parts.next().and_then(|part| part.parse().ok()) {
                Some(tier) => {
                    let mut load = Load::new(fed, path, tier);
                    load.date = Some(date);
                    loads.push(load);
                }
                None => roll = roll.feed(fed, path),
            }
        }
        Ok(Self { name, loads, roll })
    }

    /// Returns the report of its roll. A step that only loads has none.
    pub fn run(&self, repository: &Repository) -> Result<Option<Report>> {
        self.loads.iter().try_for_each(|load| repository.load(load).map(drop))?;
        let rolls = self.loads.is_empty() || !self.roll.feeds.is_empty();
        rolls.then(|| repository.roll(&self.roll).map(|rolled| rolled.report)).transpose()
    }
}

fn flags(path: &Path) -> Result<Flags> {
    if !path.exists() {
        return Ok(Flags::default());
    }
    let text = decode_text(&read_source(path)?);
    toml::from_str(&text)
        .map_err(|error| Error::refused(format!("{}: {}", path.display(), error.message()), None))
}
