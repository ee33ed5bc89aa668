//! `run`: a roll's pass, for the sake of its views' outputs alone.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use super::Roll;
use crate::convert::encode;
use crate::definition::calendar::{Moves, check_year};
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::repository::Repository;
use crate::repository::conform::conform;
use crate::store::Manifest;
use crate::update::Report;
use crate::update::feed::{self, Inputs};
use crate::update::job::Job;
use crate::update::outputs::Folder;

/// A request to run views, and store nothing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Run {
    /// The folder for the outputs.
    pub out: PathBuf,
    /// The run's date. The default is the date that the store stands at, or else today.
    pub date: Option<Date>,
    /// The views to run, with the writers that they need. The default is all but the ONDEMAND ones.
    pub views: Vec<String>,
    /// As for a [`Roll`]. The views see what the feeds would change.
    pub feeds: Vec<(String, PathBuf)>,
    /// The name and value of each `PARAM`.
    pub parameters: Vec<(String, String)>,
    /// Sort the feeds, stably, instead of requiring them in order.
    pub sort_feeds: bool,
    /// Views and common keys whose statements go to the `trace` of the settings.
    /// An empty text stands for all of them.
    pub trace: Vec<String>,
    /// How feeds in CSV or JSON Lines are read.
    pub encode: encode::Options,
}

impl Run {
    /// A run of the usual views, with no feeds.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            date: None,
            views: Vec::new(),
            feeds: Vec::new(),
            parameters: Vec::new(),
            sort_feeds: false,
            trace: Vec::new(),
            encode: encode::Options::default(),
        }
    }
}

/// What a run did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ran {
    /// The control report. Its entities are those that took a feed or inserts.
    pub report: Report,
    /// What the user should know about how files were read and written.
    pub notes: Vec<String>,
}

impl Repository {
    fn refuse_published(&self, folder: &Path) -> Result<()> {
        let [published, resolved] =
            [&self.store.published_folder(), folder].map(std::fs::canonicalize);
        let (Ok(published), Ok(resolved)) = (published, resolved) else { return Ok(()) };
        let first =
            resolved.strip_prefix(published).ok().and_then(|rest| rest.iter().next()?.to_str());
        if first.is_some_and(|name| name.parse::<Date>().is_ok()) {
            let reason = format!("{} holds the outputs of a committed roll", folder.display());
            return Err(Error::refused(reason, "name another folder".to_owned()));
        }
        Ok(())
    }

    /// Runs views over the store and any feeds, and writes their outputs into a folder.
    pub fn run(&self, request: &Run) -> Result<Ran> {
        let (definition, Run { out, date, views, feeds, parameters, sort_feeds, trace, encode }) =
            (&self.definition, request.clone());
        let mut roll = Roll {
            feeds,
            views,
            parameters,
            sort_feeds,
            trace,
            encode,
            dry_run: true,
            allow_deletes: true,
            ..Roll::new(Date::default())
        };
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        date.map_or(Ok(()), check_year)?;
        self.refuse_published(&out)?;
        let plan = feed::plan(definition, &roll, roll.views.is_empty())?;
        if !plan.runs.contains(&true) {
            let way_out = match definition.views.views.first() {
                Some(view) => format!(
                    "name one, as in --view {}; a file's reader also needs its file",
                    view.name
                ),
                None => "list view files as `views` under [repository] in keyroll.toml".to_owned(),
            };
            return Err(Error::refused("there is no view to run", way_out));
        }
        let is_stored = |dataset| definition.views.catalog.is_stored(dataset);
        let mut running = definition.views.views.iter().zip(&plan.runs).filter(|(_, runs)| **runs);
        let needs_store = running.any(|(view, _)| {
            view.uses.needs().chain(view.uses.writes.iter().copied()).any(is_stored)
        });
        let (mut manifest, partitions) = if needs_store || self.store.exists()? {
            self.read(|manifest| self.all_partitions(manifest))?
        } else {
            let manifest = conform(definition, &Manifest::default())?;
            let partitions = self.all_partitions(&manifest)?;
            (manifest, partitions)
        };
        roll.date = date.or(manifest.date).unwrap_or_else(|| jiff::ZonedDateTime::now().date());
        let mut inputs = Inputs::open(definition, &roll, &plan)?;
        let folder = Folder::Plain(&out, Inputs::paths(definition, &roll));
        let moves = Moves { target: Tier::Weekly, feeds: Tier::Weekly };
        let job = Job {
            repository: self,
            request: &roll,
            plan: &plan,
            steps: 0..plan.steps.len(),
            moves,
            partitions: &partitions,
            files: None,
            folder,
        };
        let (mut report, written, received) = job.execute(&mut inputs, &mut manifest)?;
        report
            .entities
            .retain(|name, counts| counts.inserted > 0 || report.feeds.contains_key(name));
        let notes = [received.notes, written.notes.clone()].concat();
        written.finish().map(|_| Ran { report, notes })
    }
}
