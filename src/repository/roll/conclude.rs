//! Makes a generation of what a roll's update has made.

use jiff::civil::Date;

use super::repeat::Asked;
use super::{Roll, Rolled};
use crate::error::Result;
use crate::repository::Repository;
use crate::store::{Action, Manifest, NewFiles, Recipe, RollEntry, Transaction};
use crate::update::{Report, Updated};

/// What the manifest records of how a roll was asked for.
pub struct Command<'a> {
    pub roll: &'a Roll,
    pub arguments: Vec<String>,
    pub recipe: Recipe,
    /// The plan that it was, if it was sharded.
    pub plan_id: Option<String>,
}

impl Rolled {
    /// The result of a roll that had been done before.
    pub(in crate::repository) fn before(report: Report, transaction: Option<Transaction>) -> Self {
        let aftermath = transaction.and_then(Transaction::tidy);
        Self { repeated: true, aftermath, ..Self::new(report, Vec::new()) }
    }

    pub(super) fn new(report: Report, notes: Vec<String>) -> Self {
        Self { report, repeated: false, notes, warnings: Vec::new(), aftermath: None }
    }
}

impl Manifest {
    /// How many rolls `date` has had.
    pub(in crate::repository) fn rolls_of(&self, date: Date) -> usize {
        if self.date == Some(date) { self.rolls.len() } else { 0 }
    }
}

impl Repository {
    /// Commits the roll, unless it turns out to be a repeat. A dry run has no `transaction`.
    pub(in crate::repository) fn conclude(
        &self,
        command: Command,
        updated: Updated,
        mut manifest: Manifest,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        // A feed may be a pipe, so what it holds is known only now.
        let asked = Asked {
            roll: command.roll,
            hashes: &updated.received.hashes,
            files: &command.recipe.files,
        };
        if let Some(earlier) = asked.find(&manifest)? {
            return Ok(Rolled::before(earlier, transaction));
        }
        let rolled = self.record(
            command,
            updated,
            &mut manifest,
            transaction.as_ref().map(|transaction| &transaction.files),
        )?;
        let Some(transaction) = transaction else { return Ok(rolled) };
        Ok(Rolled { aftermath: transaction.commit(Action::Roll, manifest)?, ..rolled })
    }

    /// Brings `manifest` up to date with the roll. A dry run has no `files`.
    pub(super) fn record(
        &self,
        command: Command,
        updated: Updated,
        manifest: &mut Manifest,
        files: Option<&NewFiles>,
    ) -> Result<Rolled> {
        let Command { roll, arguments, mut recipe, plan_id } = command;
        let Updated { report, tiers, outputs, received } = updated;
        let report = Report { supplement: manifest.rolls_of(roll.date), ..report };
        let mut rolled = Rolled::new(report, [&*received.notes, &outputs.notes].concat());
        self.record_events(roll, &recipe.files, &received, manifest)?;
        let Some(files) = files else { return Ok(rolled) };
        self.keep_copies(&mut recipe, manifest, files)?;
        rolled.notes.extend(self.sift_new_copies(
            &mut recipe,
            &rolled.report,
            &received,
            manifest,
            files,
        )?);
        for (name, new_tiers) in tiers {
            new_tiers.put_in(manifest.entities.get_mut(&name).expect("the manifest conforms"));
        }
        self.advance(manifest, roll.date);
        manifest.rolls.push(RollEntry {
            arguments,
            plan: plan_id,
            feeds: received.hashes,
            parameters: roll.parameters_by_name(),
            into: roll.into,
            again: roll.again,
            report: rolled.report.to_json(),
            outputs: outputs.finish()?,
            recipe: Some(recipe),
        });
        Ok(rolled)
    }

    /// Moves the manifest on to `date`, keeping the way back from the latest dates.
    fn advance(&self, manifest: &mut Manifest, date: Date) {
        if manifest.rolls_of(date) == 0 {
            manifest.rolls.clear();
            manifest.amendments.clear();
            manifest.restore_points.insert(date, manifest.generation);
        }
        manifest.date = Some(date);
        while manifest.restore_points.len() > self.definition.keep {
            manifest.restore_points.pop_first();
        }
        manifest.oldest =
            manifest.restore_points.values().copied().min().unwrap_or(manifest.generation + 1);
    }
}
