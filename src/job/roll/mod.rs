//! `roll`: one pass over every entity, committed as one generation.
//!
//! `repeat` decides whether the roll may run at all, `feed` opens its inputs, and `update` holds
//! one entity's lane, outputs and counts.

mod feed;
mod repeat;
mod update;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::Date;

use super::conform::conform;
use super::repository::Partitions;
use super::{Report, Repository};
use crate::convert::encode;
use crate::error::{Error, Result};
use crate::merge::{Pass, Tally};
use crate::record::Scratch;
use crate::store::{Manifest, RollEntry, Tier, Transaction};
use feed::Feeds;
use update::Update;

/// A request to roll one date's feeds into the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Roll {
    /// The business date.
    pub date: Date,
    /// Each feed's entity and file: records, or CSV or JSON Lines by its ending; `-` is standard input.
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
    pub(crate) text: encode::Options,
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
            text: encode::Options::default(),
        }
    }

    /// Adds `file` as the feed of `entity`.
    #[must_use]
    pub fn feed(mut self, entity: impl Into<String>, file: impl Into<PathBuf>) -> Self {
        self.feeds.push((entity.into(), file.into()));
        self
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
    /// What the user should know about how the feeds were read.
    pub notes: Vec<String>,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}

impl Repository {
    /// Merges the feeds into the store, moves the tiers that are due, and commits.
    pub fn roll(&self, request: &Roll) -> Result<Rolled> {
        self.require_entities()?;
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
        let repeated = |report, transaction: Option<Transaction>| {
            Ok(Rolled {
                report,
                repeated: true,
                notes: Vec::new(),
                aftermath: transaction.and_then(Transaction::tidy),
            })
        };
        let rolled_before = repeat::check_date(request, &manifest)?;
        let mut feeds = Feeds::open(&self.definition, request)?;
        if rolled_before && !request.supplement {
            let hashes = feeds.hashes()?;
            let earlier = repeat::find(request, &hashes, &manifest)?;
            return repeated(
                earlier.ok_or_else(|| repeat::other_feeds(request, &hashes, &manifest))?,
                transaction,
            );
        }
        if !rolled_before {
            feeds.check_required(&self.definition)?;
            manifest.rolls.clear();
        }

        feeds.check_code_pages(&partitions)?;

        let moves = self.definition.calendar.moves(manifest.date, request.date, request.into);
        let pass =
            self.pass(if request.dry_run { Scratch::system() } else { self.store.scratch() });
        let mut updates: Vec<_> = (self.definition.entities.iter())
            .map(|entity| {
                Update::new(entity, &partitions[&*entity.name], moves, transaction.as_ref())
            })
            .collect();
        let tallies = self
            .run_pass(request, &pass, &mut feeds, &mut updates)
            .map_err(|error| feeds.explain(error))?;

        // A feed may be a pipe, so what it holds is known only now.
        let hashes = feeds.hashes()?;
        if let Some(earlier) = repeat::find(request, &hashes, &manifest)? {
            return repeated(earlier, transaction);
        }
        repeat::record_events(request, &feeds, &hashes, &mut manifest)?;
        let mut report = Report {
            date: request.date,
            supplement: manifest.rolls.len(),
            generation: transaction.as_ref().map(Transaction::generation),
            moved_into: Some(moves.target).filter(|&target| target != Tier::Weekly),
            feeds_into: moves.feeds,
            feeds: feeds.reports(&hashes),
            entities: BTreeMap::new(),
        };
        for (update, tally) in updates.into_iter().zip(tallies) {
            let name = update.name();
            let stored = manifest.entities.get_mut(name).expect("the manifest conforms");
            let fed = report.feeds.get(name).map_or(0, |feed| feed.records);
            report
                .entities
                .insert(name.to_owned(), update.finish(tally, fed, request.allow_deletes, stored)?);
        }
        // Clean-up cannot give back the space of a file that is still mapped.
        drop(partitions);

        let Some(transaction) = transaction else {
            return Ok(Rolled { report, repeated: false, notes: feeds.notes(), aftermath: None });
        };
        let stored_report = serde_json::to_value(&report).expect("a report has only text keys");
        manifest.rolls.push(RollEntry {
            feeds: hashes,
            into: request.into,
            again: request.again,
            report: stored_report,
        });
        self.advance(&mut manifest, request.date, rolled_before);
        Ok(Rolled {
            report,
            repeated: false,
            notes: feeds.notes(),
            aftermath: transaction.commit(manifest)?,
        })
    }

    fn run_pass(
        &self,
        request: &Roll,
        pass: &Pass,
        feeds: &mut Feeds,
        updates: &mut [Update],
    ) -> Result<Vec<Tally>> {
        let mut prepared = feeds.prepare(request, pass, self.settings.sort_memory_bytes)?;
        let mut unclaimed: BTreeMap<_, _> =
            prepared.iter_mut().map(|(name, feed)| (*name, feed)).collect();
        let lanes =
            updates.iter().map(|update| update.lane(unclaimed.remove(update.name()))).collect();
        pass.run(lanes, |lane, slot, records| updates[lane].write(slot, records))
    }

    /// Moves the manifest on to `date`, keeping the way back from the latest dates.
    fn advance(&self, manifest: &mut Manifest, date: Date, rolled_before: bool) {
        manifest.date = Some(date);
        if !rolled_before {
            manifest.restore_points.insert(date, manifest.generation);
        }
        while manifest.restore_points.len() > self.definition.keep {
            manifest.restore_points.pop_first();
        }
    }
}
