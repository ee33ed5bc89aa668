//! `work`: the merge of one shard.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{ShardPlan, Worked};
use crate::error::{Error, Result};
use crate::record::Sink;
use crate::repository::Repository;
use crate::store::Manifest;
use crate::update::feed::Inputs;
use crate::update::job::Job;
use crate::update::outputs::Folder;
use crate::update::steps::StagedFeed;

/// A shard numbers its ranges from its own number times this, so that they order as their keys do.
const MAX_RANGES: u64 = 1 << 48;

impl Repository {
    /// False if the roll is committed already.
    pub(super) fn work_shard(&self, ticket: &ShardPlan, shard: usize) -> Result<bool> {
        if shard >= ticket.shards {
            return Err(Error::refused(
                format!("the plan's shards are 0 to {}", ticket.shards.saturating_sub(1)),
                None,
            ));
        }
        // A commit of this plan or of another roll may take the files away meanwhile.
        Ok(self
            .store
            .read(|current| match Self::committed(ticket, current) {
                Some(_) => Ok(false),
                None => self.merge_shard(ticket, shard, current).map(|()| true),
            })?
            .1)
    }

    fn merge_shard(&self, ticket: &ShardPlan, shard: usize, current: &Manifest) -> Result<()> {
        let (prepared, manifest, request, plan) = self.resume(ticket, current)?;
        let keys = [shard.checked_sub(1), Some(shard)]
            .map(|at| prepared.bounds.get(at?).map(Vec::as_slice));
        let mut partitions = self.all_partitions(&manifest)?;
        partitions.values_mut().flatten().try_for_each(|(_, partition)| partition.narrow(keys))?;
        let attempt = self.store.attempt(&ticket.id, &shard.to_string())?;
        let (files, merge, moves) =
            (&attempt.files, plan.last_merge(), self.moves(&request, &manifest));
        let job = Job {
            repository: self,
            request: &request,
            plan: &plan,
            steps: merge..merge + 1,
            moves,
            partitions: &partitions,
            files: Some(files),
            folder: Folder::Pieces(files),
        };
        let worked = job.with_steps(&mut Inputs::none(&self.definition), |mut steps| {
            for feed in &prepared.feeds {
                let rules = &self.definition.entities[feed.entity].rules;
                let mut partition = feed
                    .partition
                    .as_ref()
                    .map(|entry| self.store.open_partition(entry, rules))
                    .transpose()?;
                partition.iter_mut().try_for_each(|partition| partition.narrow(keys))?;
                steps.staged_feeds.push(StagedFeed {
                    entity: feed.entity,
                    origin: feed.origin.clone(),
                    partition,
                });
            }
            let program = &self.definition.views;
            let searched: Vec<_> = plan.steps[merge]
                .searched(program)
                .into_iter()
                .map(|dataset| program.channel(dataset))
                .collect();
            prepared
                .pieces
                .iter()
                .filter(|piece| searched.contains(&piece.channel))
                .try_for_each(|piece| steps.restore(piece))?;
            steps.restore_has_rejects(&prepared.has_rejects);
            steps.pass.first_range = shard as u64 * MAX_RANGES;
            let mut summaries = BTreeMap::new();
            steps.with_stage(merge, |steps, stage| {
                steps.merge(merge, &stage)?;
                stage.hand_over(|summary, row| match summaries.entry(summary) {
                    Entry::Occupied(file) => Sink::write(file.into_mut(), row),
                    Entry::Vacant(none) => {
                        none.insert(files.output(format!("summary-{summary}.dat"))?).write(row)
                    }
                })
            })?;
            let pieces = steps.save_channels()?;
            steps.close()?;
            Ok(Worked {
                summaries: summaries
                    .into_iter()
                    .map(|(summary, file)| Ok((summary, file.finish()?)))
                    .collect::<Result<_>>()?,
                tiers: steps
                    .updates
                    .into_iter()
                    .map(|update| update.hand_over())
                    .collect::<Result<_>>()?,
                totals: steps.totals,
                pieces,
            })
        })?;
        attempt.finish(&worked)
    }
}
