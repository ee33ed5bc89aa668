//! Commits what a roll's update has made.

use jiff::civil::Date;

use super::{Roll, Rolled, repeat};
use crate::error::Result;
use crate::repository::Repository;
use crate::store::{Action, Manifest, RollEntry, Transaction};
use crate::update::{Report, Updated};

/// What the manifest records of how a roll was asked for.
pub struct Command<'a> {
    pub roll: &'a Roll,
    pub arguments: Vec<String>,
    /// The plan that it was, if it was sharded.
    pub plan_id: Option<String>,
}

impl Rolled {
    /// The result of a roll that had been done before.
    pub(in crate::repository) fn before(report: Report, transaction: Option<Transaction>) -> Self {
        let aftermath = transaction.and_then(Transaction::tidy);
        Self { report, repeated: true, notes: Vec::new(), aftermath }
    }
}

impl Repository {
    /// A dry run has no `transaction`.
    pub(in crate::repository) fn conclude(
        &self,
        command: Command,
        updated: Updated,
        mut manifest: Manifest,
        transaction: Option<Transaction>,
    ) -> Result<Rolled> {
        let Command { roll, arguments, plan_id } = command;
        let Updated { report, tiers, outputs, received } = updated;
        let report = Report { supplement: manifest.rolls.len(), ..report };
        let notes = [&*received.notes, &outputs.notes].concat();
        // A feed may be a pipe, so what it holds is known only now.
        if let Some(earlier) = repeat::find(roll, &received.hashes, &manifest)? {
            return Ok(Rolled::before(earlier, transaction));
        }
        repeat::record_events(roll, &received, &mut manifest)?;
        let Some(transaction) = transaction else {
            return Ok(Rolled { report, repeated: false, notes, aftermath: None });
        };
        for (name, new_tiers) in tiers {
            new_tiers.put_in(manifest.entities.get_mut(&name).expect("the manifest conforms"));
        }
        self.advance(&mut manifest, roll.date);
        manifest.rolls.push(RollEntry {
            arguments,
            plan: plan_id,
            feeds: received.hashes,
            parameters: repeat::parameters(roll),
            into: roll.into,
            again: roll.again,
            report: serde_json::to_value(&report).expect("a report has only text keys"),
            outputs: outputs.finish()?,
        });
        let aftermath = transaction.commit(Action::Roll, manifest)?;
        Ok(Rolled { report, repeated: false, notes, aftermath })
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
