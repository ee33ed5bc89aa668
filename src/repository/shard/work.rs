//! `work`: the merge of one shard.

use super::ShardPlan;
use super::resume::Resumed;
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::store::Manifest;
use crate::update::{Mode, Request, Update};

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
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        let Resumed { prepared, manifest, roll, plan } = self.resume(ticket, current)?;
        let keys = prepared.keys_of(shard);
        let mut partitions = self.all_partitions(&manifest)?;
        partitions.values_mut().flatten().try_for_each(|(_, partition)| partition.narrow(keys))?;
        let attempt = self.store.attempt(&ticket.id, &shard.to_string())?;
        let request = Request {
            definition: &self.definition,
            settings: &self.settings,
            store: &self.store,
            options: &roll.options(),
            plan: &plan,
            partitions: &partitions,
            erased: &self.erased_keys(&manifest)?,
            moves: self.moves(&roll, &manifest),
            mode: Mode::Shard { files: &attempt.files, number: shard },
        };
        let worked = Update::merge_shard(&request, &prepared, keys)?;
        attempt.finish(&worked)
    }
}
