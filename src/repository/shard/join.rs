//! `commit`: adds the shards up, and does all that comes after the merge.

use super::{ShardPlan, Worked};
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::repository::roll::{Conclusion, Rolled, repeat};
use crate::store::published;
use crate::update::Report;
use crate::update::feed::Inputs;
use crate::update::job::Job;
use crate::update::outputs::Folder;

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
        let (prepared, mut manifest, request, plan) = self.resume(ticket, &transaction.base)?;
        let shards = self.worked(ticket, prepared.bounds.len() + 1)?;
        if !repeat::check_date(&request, &manifest)? {
            manifest.rolls.clear();
        }
        let (partitions, merge, files) =
            (self.all_partitions(&manifest)?, plan.last_merge(), Some(&transaction.files));
        let folder = Folder::Published(published(request.date, manifest.rolls.len()), files);
        let moves = self.moves(&request, &manifest);
        let job = Job {
            repository: self,
            request: &request,
            plan: &plan,
            steps: merge..plan.steps.len(),
            moves,
            partitions: &partitions,
            files,
            folder,
        };
        let (report, written) =
            job.with_steps(&mut Inputs::none(&self.definition), |mut steps| {
                steps.totals = prepared.totals;
                steps.restore_has_rejects(&prepared.has_rejects);
                prepared.pieces.iter().try_for_each(|piece| steps.restore(piece))?;
                steps.with_stage(merge, |steps, stage| {
                    for (shard, Worked { totals, pieces, summaries, tiers }) in
                        shards.into_iter().enumerate()
                    {
                        steps.totals.add(&self.definition, totals)?;
                        pieces.iter().try_for_each(|piece| steps.restore(piece))?;
                        summaries.iter().try_for_each(|(&summary, file)| {
                            stage.take_over(summary, &self.store.open_output(file)?)
                        })?;
                        steps
                            .updates
                            .iter_mut()
                            .zip(tiers)
                            .try_for_each(|(update, tiers)| update.take_over(shard, tiers))?;
                    }
                    steps.finish_stage(stage)
                })?;
                steps.run(merge + 1..plan.steps.len())?;
                job.report(steps, &prepared.received, &mut manifest)
            })?;
        drop(job);
        drop(partitions);
        let conclusion = Conclusion {
            report,
            written,
            received: prepared.received,
            arguments: prepared.request.arguments,
            plan: Some(ticket.id.clone()),
        };
        self.conclude(&request, manifest, conclusion, Some(transaction))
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
