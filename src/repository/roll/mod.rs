//! `roll`: one pass over every entity, committed as one generation.
//!
//! `repeat` decides whether the roll may run at all, and `feed` opens its inputs, which may need an
//! `intake`. `steps` goes through the views' plan, whose merge gives each entity an `update`: its
//! lane, new partitions and counts. `outputs` takes what the views write. `run` does the same work
//! and stores nothing, and `shard` spreads it over processes.

pub(super) mod repeat;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::Date;

use super::Partitions;
use super::Repository;
use super::conform::conform;
use crate::convert::encode;
use crate::definition::calendar::{Moves, check_year};
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::store::{Action, Manifest, RollEntry, Transaction, published};
use crate::update::Report;
use crate::update::feed::{self, Inputs, Received};
use crate::update::job::Job;
use crate::update::outputs::{Folder, Written};
use crate::view::Plan;

/// A request to roll one date's feeds into the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Roll {
    /// The business date.
    pub date: Date,
    /// Each feed's entity or `[file]`, and its path: records, or CSV or JSON Lines by its ending;
    /// `-` is standard input.
    pub feeds: Vec<(String, PathBuf)>,
    /// Move the feeds and all younger tiers into this tier now.
    pub into: Option<Tier>,
    /// Sort the feeds, stably, instead of requiring them in order.
    pub sort_feeds: bool,
    /// Count everything and store nothing.
    pub dry_run: bool,
    /// Add late feeds to a date that has been rolled.
    pub supplement: bool,
    /// Apply an event feed although it has been applied before.
    pub again: bool,
    /// Let a full feed delete more keys than `max_deletes`.
    pub allow_deletes: bool,
    /// ONDEMAND views to run as well as the usual ones.
    pub views: Vec<String>,
    /// The name and value of each `PARAM`.
    pub parameters: Vec<(String, String)>,
    /// Views and common keys whose statements go to the `trace` of the settings.
    /// An empty text stands for all of them.
    pub trace: Vec<String>,
    /// How feeds in CSV or JSON Lines are read.
    pub encode: encode::Options,
}

impl Roll {
    /// A roll with no feeds and no options.
    pub fn new(date: Date) -> Self {
        Self {
            date,
            feeds: Vec::new(),
            into: None,
            sort_feeds: false,
            dry_run: false,
            supplement: false,
            again: false,
            allow_deletes: false,
            views: Vec::new(),
            parameters: Vec::new(),
            trace: Vec::new(),
            encode: encode::Options::default(),
        }
    }

    /// Adds `file` to the feed of `entity`, or makes it the path of a `[file]`.
    #[must_use]
    pub fn feed(mut self, entity: impl Into<String>, file: impl Into<PathBuf>) -> Self {
        self.feeds.push((entity.into(), file.into()));
        self
    }

    /// As the `roll` command takes them.
    pub(super) fn arguments(&self) -> Vec<String> {
        let feeds =
            self.feeds.iter().map(|(name, path)| ("--feed", format!("{name}={}", path.display())));
        let parameters =
            self.parameters.iter().map(|(name, value)| ("--param", format!("{name}={value}")));
        let views = self.views.iter().map(|view| ("--view", view.clone()));
        let valued = [("--date", self.date.to_string())]
            .into_iter()
            .chain(feeds)
            .chain(self.into.map(|tier| ("--into", tier.to_string())))
            .chain(views)
            .chain(parameters);
        let switches = [
            ("--sort-feeds", self.sort_feeds),
            ("--supplement", self.supplement),
            ("--again", self.again),
            ("--allow-deletes", self.allow_deletes),
        ];
        let switches =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
        valued.flat_map(|(flag, value)| [flag.to_owned(), value]).chain(switches).collect()
    }
}

/// What a roll did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rolled {
    /// The control report.
    pub report: Report,
    /// This roll had been done before. Nothing was done now, and the report is that roll's.
    pub repeated: bool,
    /// What the user should know about how files were read and written.
    pub notes: Vec<String>,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}

impl Rolled {
    /// For a roll that had been done before.
    pub(super) fn before(report: Report, transaction: Option<Transaction>) -> Self {
        Self {
            report,
            repeated: true,
            notes: Vec::new(),
            aftermath: transaction.and_then(Transaction::tidy),
        }
    }
}

pub(super) enum Start<'a> {
    Repeat(Box<Report>),
    New(Plan, Inputs<'a>),
}

/// What a roll has come to, short of its commit.
pub(super) struct Conclusion {
    pub report: Report,
    pub written: Written,
    pub received: Received,
    pub arguments: Vec<String>,
    pub plan: Option<String>,
}

impl Repository {
    /// Merges the feeds into the store, moves the tiers that are due, and commits.
    pub fn roll(&self, request: &Roll) -> Result<Rolled> {
        self.require_entities()?;
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        if request.dry_run {
            let (manifest, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
            return self.roll_from(request, manifest, partitions, None);
        }
        let transaction = self.store.begin()?;
        let manifest = conform(&self.definition, &transaction.base)?;
        let partitions = self.all_partitions(&manifest)?;
        self.roll_from(request, manifest, partitions, Some(transaction))
    }

    fn roll_from(
        &self,
        request: &Roll,
        mut manifest: Manifest,
        partitions: BTreeMap<&str, Partitions>,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        let (plan, mut inputs) = match self.start(request, &mut manifest)? {
            Start::Repeat(report) => return Ok(Rolled::before(*report, transaction)),
            Start::New(plan, inputs) => (plan, inputs),
        };
        let (files, moves) = (
            transaction.as_ref().map(|transaction| &transaction.files),
            self.moves(request, &manifest),
        );
        let folder = Folder::Published(published(request.date, manifest.rolls.len()), files);
        let job = Job {
            repository: self,
            request,
            plan: &plan,
            steps: 0..plan.steps.len(),
            moves,
            partitions: &partitions,
            files,
            folder,
        };
        let (report, written, received) = job.execute(&mut inputs, &mut manifest)?;
        // Clean-up cannot give back the space of a file that is still mapped.
        drop((job, inputs));
        drop(partitions);
        self.conclude(
            request,
            manifest,
            Conclusion { report, written, received, arguments: request.arguments(), plan: None },
            transaction,
        )
    }

    /// Leaves in `manifest` only the rolls of the request's date.
    pub(super) fn start(&self, request: &Roll, manifest: &mut Manifest) -> Result<Start<'_>> {
        check_year(request.date)?;
        let rolled_before = repeat::check_date(request, manifest)?;
        let plan = feed::plan(&self.definition, request, true)?;
        let mut inputs = Inputs::open(&self.definition, request, &plan)?;
        if rolled_before && !request.supplement {
            let hashes = inputs.hashes()?;
            let earlier = repeat::find(request, &hashes, manifest)?;
            return Ok(Start::Repeat(
                earlier.ok_or_else(|| repeat::other_feeds(request, &hashes, manifest))?.into(),
            ));
        } else if !rolled_before {
            inputs.check_required(request, &plan)?;
            manifest.rolls.clear();
        }
        Ok(Start::New(plan, inputs))
    }

    pub(super) fn moves(&self, request: &Roll, manifest: &Manifest) -> Moves {
        self.definition.calendar.moves(manifest.date, request.date, request.into)
    }

    pub(super) fn conclude(
        &self,
        request: &Roll,
        mut manifest: Manifest,
        conclusion: Conclusion,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        let Conclusion { report, written, received, arguments, plan } = conclusion;
        let (report, notes) = (
            Report { supplement: manifest.rolls.len(), ..report },
            [&*received.notes, &written.notes].concat(),
        );
        // A feed may be a pipe, so what it holds is known only now.
        if let Some(earlier) = repeat::find(request, &received.hashes, &manifest)? {
            return Ok(Rolled::before(earlier, transaction));
        }
        repeat::record_events(request, &received, &mut manifest)?;
        let Some(transaction) = transaction else {
            return Ok(Rolled { report, repeated: false, notes, aftermath: None });
        };
        self.advance(&mut manifest, request.date);
        manifest.rolls.push(RollEntry {
            arguments,
            plan,
            feeds: received.hashes,
            parameters: repeat::parameters(request),
            into: request.into,
            again: request.again,
            report: serde_json::to_value(&report).expect("a report has only text keys"),
            outputs: written.finish()?,
        });
        Ok(Rolled {
            report,
            repeated: false,
            notes,
            aftermath: transaction.commit(Action::Roll, manifest)?,
        })
    }

    /// Moves the manifest on to `date`, keeping the way back from the latest dates.
    fn advance(&self, manifest: &mut Manifest, date: Date) {
        manifest.date = Some(date);
        if manifest.rolls.is_empty() {
            manifest.restore_points.insert(date, manifest.generation);
        }
        while manifest.restore_points.len() > self.definition.keep {
            manifest.restore_points.pop_first();
        }
        manifest.oldest =
            manifest.restore_points.values().copied().min().unwrap_or(manifest.generation + 1);
    }
}
