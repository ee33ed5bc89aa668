//! `roll`: one update of every entity, committed as one generation.
//!
//! `repeat` decides whether the roll may run at all, or has been done already. `start` opens its
//! inputs, and `conclude` commits what its update made. A sharded roll uses the same two.

mod conclude;
pub(super) mod repeat;
mod request;
mod start;

use std::collections::BTreeMap;

pub(super) use conclude::Command;
pub use request::{Roll, Rolled};
pub(super) use start::Start;

use super::conform::conform;
use super::{Partitions, Repository};
use crate::error::Result;
use crate::store::{Manifest, Transaction, published};
use crate::update::{Mode, Request, Update};

impl Repository {
    /// Merges the feeds into the store, moves the tiers that are due, and commits.
    pub fn roll(&self, roll: &Roll) -> Result<Rolled> {
        self.require_entities()?;
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        if roll.dry_run {
            let (manifest, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
            return self.roll_from(roll, manifest, partitions, None);
        }
        let transaction = self.store.begin()?;
        let manifest = conform(&self.definition, &transaction.base)?;
        let partitions = self.all_partitions(&manifest)?;
        self.roll_from(roll, manifest, partitions, Some(transaction))
    }

    fn roll_from(
        &self,
        roll: &Roll,
        mut manifest: Manifest,
        partitions: BTreeMap<&str, Partitions>,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        let (plan, files) = match self.start(roll, &mut manifest)? {
            Start::Repeat(report) => return Ok(Rolled::before(*report, transaction)),
            Start::New(plan, files) => (plan, files),
        };
        let folder = published(roll.date, manifest.rolls.len());
        let request = Request {
            definition: &self.definition,
            settings: &self.settings,
            store: &self.store,
            options: &roll.options(),
            plan: &plan,
            partitions: &partitions,
            moves: self.moves(roll, &manifest),
            mode: match &transaction {
                Some(transaction) => Mode::Commit { files: &transaction.files, folder },
                None => Mode::DryRun { folder },
            },
        };
        let updated = Update::whole(&request, files)?;
        // Clean-up cannot give back the space of a file that is still mapped.
        drop(partitions);
        let command = Command { roll, arguments: roll.arguments(), plan_id: None };
        self.conclude(command, updated, manifest, transaction)
    }
}
