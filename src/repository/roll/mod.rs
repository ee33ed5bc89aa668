//! `roll`: one update of every entity, committed as one generation.
//!
//! `dates` decides whether the roll may run at all, `repeat` whether it has been done already, and
//! `applied` whether its events have. `start` opens its `files`, `update` makes the pass, and
//! `conclude` commits the result. A sharded roll starts and concludes in the same way. For a late
//! feed, `redo` changes the rolls that the store has had, and `replay` does them again.

mod applied;
mod conclude;
mod dates;
mod files;
mod redo;
pub(super) mod repeat;
mod replay;
mod request;
mod start;
mod update;

pub(super) use conclude::Command;
pub use request::{Roll, Rolled};
pub(super) use start::{Start, Started};

use std::collections::BTreeMap;

use super::conform::conform;
use super::{Partitions, Repository};
use crate::error::{Error, Result};
use crate::merge::Tier;
use crate::store::{Manifest, Transaction};

impl Repository {
    /// Merges the feeds into the store, moves the tiers that are due, and commits.
    pub fn roll(&self, roll: &Roll) -> Result<Rolled> {
        self.require_entities()?;
        if roll.instead && !roll.late {
            return Err(Error::refused(
                "--instead replaces the feeds of a date that has been rolled",
                "pass --late as well".to_owned(),
            ));
        } else if roll.late && roll.supplement {
            return Err(Error::refused(
                "--late and --supplement are two ways to add a feed",
                "leave --supplement out".to_owned(),
            ));
        }
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        if roll.dry_run && !roll.late {
            let (manifest, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
            return self.roll_from(roll, manifest, partitions, None);
        }
        let transaction = self.store.begin()?;
        let manifest = conform(&self.definition, &transaction.base)?;
        if roll.late && !manifest.rolls.is_empty() && manifest.date >= Some(roll.date) {
            return self.roll_late(roll, transaction);
        }
        let partitions = self.all_partitions(&manifest)?;
        self.roll_from(roll, manifest, partitions, Some(transaction).filter(|_| !roll.dry_run))
    }

    fn roll_from(
        &self,
        roll: &Roll,
        manifest: Manifest,
        partitions: BTreeMap<&str, Partitions>,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        let mut warnings = self.check_gap(roll, &manifest)?;
        if self.moves(roll, &manifest).target == Tier::History {
            warnings.extend(self.stray_holds(&partitions)?);
        }
        let new_files = transaction.as_ref().map(|transaction| &transaction.files);
        let started = match self.start(roll, &manifest, new_files)? {
            Start::Repeat(report) => return Ok(Rolled::before(*report, transaction)),
            Start::New(started) => *started,
        };
        let (updated, recipe) = self.update(roll, started, &manifest, partitions, new_files)?;
        let command = Command { roll, arguments: roll.arguments(), recipe, plan_id: None };
        Ok(Rolled { warnings, ..self.conclude(command, updated, manifest, transaction)? })
    }
}
