//! `rollback`: an earlier generation's contents, as a new generation.

use std::collections::HashSet;

use jiff::civil::Date;

use super::Repository;
use super::conform::conform;
use crate::error::{Error, Result};
use crate::store::{Action, Manifest, UndoneRoll};

/// A request to undo rolls.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rollback {
    /// The first date to undo. The default is the last roll's.
    pub before: Option<Date>,
    /// Work out what would be done, and store nothing.
    pub dry_run: bool,
}

impl Rollback {
    /// A rollback of the last date.
    pub fn new() -> Self {
        Self::default()
    }
}

/// What a rollback did.
#[derive(Debug)]
#[non_exhaustive]
pub struct RolledBack {
    /// The first date that was undone.
    pub before: Date,
    /// The generation that it committed; `None` for a dry run.
    pub generation: Option<u64>,
    /// The rolls that were undone, oldest first.
    pub undone: Vec<UndoneRoll>,
    /// The entity and the reason of each amendment that was undone with them.
    pub undone_amendments: Vec<(String, String)>,
    /// This rollback had been done before, so nothing more was undone.
    pub repeated: bool,
    /// The restored records were stored under an earlier definition, and must be migrated before
    /// the next roll.
    pub needs_migration: bool,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}

impl Repository {
    /// Restores the state before a date's first roll, as a new generation, and withdraws the
    /// outputs since.
    pub fn rollback(&self, request: &Rollback) -> Result<RolledBack> {
        let (transaction, current) = self.begin_unless(request.dry_run)?;
        let result = |before, undone, restored: &Manifest, generation| RolledBack {
            before,
            generation,
            undone,
            undone_amendments: Vec::new(),
            repeated: false,
            needs_migration: conform(&self.definition, restored).is_err(),
            aftermath: None,
        };
        // Without a date, only an unfinished rollback can be known for the same request.
        if let Action::Rollback { before, undone } = &current.action
            && request.before.map_or(self.store.is_withdrawing(&current)?, |date| date == *before)
        {
            let done = result(*before, undone.clone(), &current, Some(current.generation));
            let aftermath = transaction.and_then(|transaction| transaction.tidy());
            return Ok(RolledBack { repeated: true, aftermath, ..done });
        }
        let Some(last) = current.date.filter(|_| !current.rolls.is_empty()) else {
            return Err(Error::refused("there is no roll to undo", None));
        };
        let before = request.before.unwrap_or(last);
        let undoing = self.undoing(&current, before)?;
        let undone = undoing.undone();
        let amendments = undoing.dates.iter().flat_map(|manifest| &manifest.amendments);
        let undone_amendments =
            amendments.map(|own| (own.entity.clone(), own.reason.clone())).collect();
        let restored = undoing.restored;
        let in_use: HashSet<_> = current.files().collect();
        let verified = self.verify_files(&restored, |path| !in_use.contains(path))?;
        if let Some(damage) = verified.damage.into_iter().next() {
            return Err(damage);
        }
        let generation = transaction.as_ref().map(|transaction| transaction.generation());
        let done = RolledBack {
            undone_amendments,
            ..result(before, undone.clone(), &restored, generation)
        };
        let Some(transaction) = transaction else { return Ok(done) };
        let aftermath = transaction.commit(Action::Rollback { before, undone }, restored)?;
        Ok(RolledBack { aftermath, ..done })
    }

    /// What it takes to go back to before the first roll from `before` on.
    pub(super) fn undoing(&self, current: &Manifest, before: Date) -> Result<Undoing> {
        const KEEP: &str = "`keep` under [repository] sets how many dates can be undone";
        let points = current.restore_points.range(before..);
        let mut manifests = points
            .map(|(_, &generation)| self.store.manifest(current, generation))
            .collect::<Result<Vec<_>>>()?;
        manifests.push(current.clone());
        let mut restored = manifests.remove(0);
        let is_too_new = !restored.rolls.is_empty() && restored.date >= Some(before);
        if is_too_new || manifests.is_empty() {
            let reason = if is_too_new {
                format!("the state before {before} is no longer kept")
            } else {
                format!("nothing has been rolled on or after {before}")
            };
            let dates: Vec<_> = current.restore_points.keys().map(Date::to_string).collect();
            let way_out = if dates.is_empty() {
                KEEP.to_owned()
            } else {
                format!("these dates can be undone: {}\n{KEEP}", dates.join(", "))
            };
            return Err(Error::refused(reason, way_out));
        }
        restored.restore_points = current.restore_points.clone();
        restored.restore_points.retain(|&date, _| date < before);
        restored.oldest = current.oldest;
        restored.erasures.clone_from(&current.erasures);
        Ok(Undoing { restored, dates: manifests })
    }
}

pub(super) struct Undoing {
    /// The state to go back to.
    pub restored: Manifest,
    /// The last generation of each date that is undone, oldest first.
    pub dates: Vec<Manifest>,
}

impl Undoing {
    pub fn undone(&self) -> Vec<UndoneRoll> {
        let undone =
            self.dates.iter().flat_map(|manifest| &manifest.rolls).map(|roll| UndoneRoll {
                arguments: roll.arguments.clone(),
                outputs: roll.outputs.iter().map(|output| output.path.clone()).collect(),
            });
        undone.collect()
    }
}
