//! `commit`: adds the shards up, and does all that comes after the merge.

use super::ShardPlan;
use super::resume::Resumed;
use crate::error::{Error, Result};
use crate::repository::roll::Command;
use crate::repository::{Repository, Rolled};
use crate::store::published;
use crate::update::{Mode, Report, Request, Update, Worked};

const MAX_LISTED: usize = 20;

impl Repository {
    pub(super) fn join(&self, ticket: &ShardPlan) -> Result<Rolled> {
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        let transaction = self.store.begin()?;
        if let Some(roll) = Self::committed(ticket, &transaction.base) {
            return Ok(Rolled::before(
                Report::stored(&transaction.base.rolls[roll])?,
                Some(transaction),
            ));
        }
        let Resumed { prepared, manifest, roll, plan } = self.resume(ticket, &transaction.base)?;
        let shards = self.worked(ticket, prepared.shards())?;

        let partitions = self.all_partitions(&manifest)?;
        let request = Request {
            definition: &self.definition,
            settings: &self.settings,
            store: &self.store,
            options: &roll.options(),
            plan: &plan,
            partitions: &partitions,
            erased: &self.erased_keys(&manifest)?,
            moves: self.moves(&roll, &manifest),
            mode: Mode::Join {
                files: &transaction.files,
                folder: published(roll.date, manifest.rolls_of(roll.date)),
            },
        };
        let arguments = prepared.request.arguments.clone();
        let mut recipe = prepared.request.recipe.clone();
        for copy in recipe.files.iter_mut().filter_map(|file| file.copy.as_mut()) {
            transaction.files.adopt_copy(copy)?;
        }
        let updated = Update::join_shards(&request, prepared, shards)?;
        drop(partitions);
        let command = Command { roll: &roll, arguments, recipe, plan_id: Some(ticket.id.clone()) };
        self.conclude(command, updated, manifest, Some(transaction))
    }

    fn worked(&self, ticket: &ShardPlan, shards: usize) -> Result<Vec<Worked>> {
        let results = (0..shards)
            .map(|shard| self.store.plan_result(&ticket.id, &shard.to_string()))
            .collect::<Result<Vec<_>>>()?;
        let missing: Vec<_> = (0..shards)
            .filter(|&shard| results[shard].is_none())
            .map(|shard| shard.to_string())
            .collect();
        let Some(first) = missing.first() else {
            return Ok(results.into_iter().flatten().collect());
        };
        let more = if missing.len() > MAX_LISTED { ", ..." } else { "" };
        let reason = format!(
            "{} of the plan's {shards} shards are not done: {}{more}",
            missing.len(),
            missing[..missing.len().min(MAX_LISTED)].join(", ")
        );
        Err(Error::refused(
            reason,
            format!("run each, as with `keyroll work PLAN --shard {first}`"),
        ))
    }
}
