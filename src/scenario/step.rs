//! One dated folder of a scenario: files to load, and a roll.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::Date;
use serde::Deserialize;

use super::{SNAPSHOTS, names_in};
use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::repository::{Load, Repository, Roll};
use crate::source;
use crate::update::Report;

const FLAGS: &str = "roll.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Flags {
    into: Option<Tier>,
    sort_feeds: bool,
    supplement: bool,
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
    pub fn all(scenario: &Path, definition: &Definition) -> Result<Vec<Self>> {
        let mut names = names_in(scenario, Path::is_dir)?;
        names.retain(|name| name != SNAPSHOTS);
        if names.is_empty() {
            let way_out = "give it a folder YYYY-MM-DD for each roll".to_owned();
            return Err(Error::refused(format!("{} has no steps", scenario.display()), way_out));
        }
        names.into_iter().map(|name| Self::read(&scenario.join(&name), name, definition)).collect()
    }

    fn read(folder: &Path, name: String, definition: &Definition) -> Result<Self> {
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
        let Flags { into, sort_feeds, supplement, again, allow_deletes, views, params } =
            flags(&folder.join(FLAGS))?;
        let parameters = params.into_iter().collect();
        let mut roll = Roll {
            into,
            sort_feeds,
            supplement,
            again,
            allow_deletes,
            views,
            parameters,
            ..Roll::new(date)
        };
        let mut loads = Vec::new();
        for file in names_in(folder, Path::is_file)?.into_iter().filter(|file| file != FLAGS) {
            let (mut parts, path) = (file.split('.'), folder.join(&file));
            let fed = parts.next().unwrap_or_default();
            definition
                .fed(fed)
                .map_err(|error| Error::refused(format!("{}: {error}", path.display()), None))?;
            match parts.next().and_then(|part| part.parse().ok()) {
                Some(tier) => loads.push(Load { date: Some(date), ..Load::new(fed, path, tier) }),
                None => roll = roll.feed(fed, path),
            }
        }
        Ok(Self { name, loads, roll })
    }

    /// A step that only loads has no report.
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
    let text = source::decode(&source::read_bytes(path)?);
    toml::from_str(&text)
        .map_err(|error| Error::refused(format!("{}: {}", path.display(), error.message()), None))
}
