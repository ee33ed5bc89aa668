//! `run`: a roll's pass, for the sake of its views' outputs alone.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use crate::convert::encode;
use crate::definition::calendar::{Moves, check_year};
use crate::error::{Error, IoContext, Result};
use crate::merge::Tier;
use crate::record::Output;
use crate::repository::Repository;
use crate::repository::conform::conform;
use crate::store::Manifest;
use crate::update::{GivenFiles, Mode, PassOptions, Report, Request, Update, Updated};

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
    /// As for a [`Roll`](crate::Roll). The views see what the feeds would change.
    pub feeds: Vec<(String, PathBuf)>,
    /// The name and value of each `PARAM`.
    pub parameters: Vec<(String, String)>,
    /// Sort the feeds, stably, instead of requiring them in order.
    pub sort_feeds: bool,
    /// Views and common keys whose statements go to the `trace` of the settings.
    /// An empty text stands for all of them.
    pub trace: Vec<String>,
    /// How feeds in CSV or JSON Lines are read.
    pub encode: encode::EncodeOptions,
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
            encode: encode::EncodeOptions::default(),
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
        let Ok(published) = std::fs::canonicalize(self.store.published_folder()) else {
            return Ok(());
        };
        let Ok(resolved) = std::fs::canonicalize(folder) else { return Ok(()) };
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
        if request.out == Path::new("-") {
            let way_out = "name a folder; `keyroll query` prints the output of a view".to_owned();
            return Err(Error::refused(
                "a run may have many outputs, so they cannot go to standard output",
                way_out,
            ));
        }
        let feeds: Vec<_> = request.feeds.iter().map(|(_, path)| &**path).collect();
        self.run_into(request, &|path| {
            self.refuse_inside_store(path)?;
            std::fs::create_dir_all(&request.out).or_cannot("create", &request.out)?;
            self.output(Some(path), &feeds)
        })
    }

    /// Runs the views, with `create` making each output's file.
    pub(super) fn run_into(
        &self,
        request: &Run,
        create: &dyn Fn(&Path) -> Result<Output>,
    ) -> Result<Ran> {
        let definition = &self.definition;
        request.date.map_or(Ok(()), check_year)?;
        let mut options = PassOptions {
            date: Date::default(),
            feeds: request.feeds.clone(),
            sort_feeds: request.sort_feeds,
            is_supplement: false,
            allow_deletes: true,
            runs_usual_views: request.views.is_empty(),
            views: request.views.clone(),
            parameters: request.parameters.clone(),
            trace: request.trace.clone(),
            text: request.encode.clone(),
        };
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        self.refuse_published(&request.out)?;
        let plan = options.plan(definition)?;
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
            let others = view.uses.writes.iter().chain(&view.uses.looks_back_into);
            view.uses.needs().chain(others.copied()).any(is_stored)
        });
        let (manifest, partitions) = if needs_store || self.store.exists()? {
            self.read(|manifest| self.all_partitions(manifest))?
        } else {
            let manifest = conform(definition, &Manifest::default())?;
            let partitions = self.all_partitions(&manifest)?;
            (manifest, partitions)
        };
        let today = || jiff::ZonedDateTime::now().date();
        options.date = request.date.or(manifest.date).unwrap_or_else(today);
        let files = GivenFiles::open(definition, &options, &plan)?;
        let update = Request {
            definition,
            settings: &self.settings,
            store: &self.store,
            options: &options,
            plan: &plan,
            partitions: &partitions,
            erased: &self.erased_keys(&manifest)?,
            moves: Moves { target: Tier::Weekly, feeds: Tier::Weekly },
            mode: Mode::Folder { path: &request.out, create },
        };
        let Updated { mut report, outputs, received, .. } = Update::whole(&update, files)?;
        report
            .entities
            .retain(|name, counts| counts.inserted > 0 || report.feeds.contains_key(name));
        let notes = [&*received.notes, &outputs.notes].concat();
        outputs.finish().map(|_| Ran { report, notes })
    }
}
