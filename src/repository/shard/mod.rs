//! One roll in parts, for a cluster.
//!
//! `prepare` makes a plan, `work` merges one of its shards, and `join` commits them. The work itself
//! is an update's; here are the checks, the lock and the commit.

mod join;
mod plan_file;
mod prepare;
mod resume;
mod work;

pub use plan_file::{Planned, ShardPlan};

use super::{Repository, Roll, Rolled};
use crate::error::{Error, Result};
use crate::store::is_plan_file;

/// A plan's files are in no backup, and can be made again.
fn remediable(error: Error) -> Error {
    match error {
        Error::Data(error) if is_plan_file(&error.file) => {
            let help = "discard this plan, and make a new one; nothing stored is harmed";
            error.help(help.to_owned()).into()
        }
        other => other,
    }
}

impl Repository {
    /// Does all of a roll that comes before its merge, and cuts the common keys into `shards`
    /// ranges. It takes no lock, and commits nothing.
    pub fn plan(&self, request: &Roll, shards: usize) -> Result<Planned> {
        if shards == 0 {
            return Err(Error::refused("a plan needs at least one shard", None));
        }
        self.prepare(request, shards)
    }

    /// Merges one shard, counted from 0. Any process that sees the repository may do so, and more
    /// than once. The result is false if the roll is committed already.
    pub fn work(&self, plan: &ShardPlan, shard: usize) -> Result<bool> {
        self.work_shard(plan, shard).map_err(remediable)
    }

    /// Joins a plan's shards, does all that comes after the merge, and commits one generation.
    pub fn commit(&self, plan: &ShardPlan) -> Result<Rolled> {
        self.join(plan).map_err(remediable)
    }

    /// Removes one plan's files, or all plans'. Returns how many plans had any.
    pub fn discard(&self, plan: Option<&ShardPlan>) -> Result<usize> {
        let _not_during_a_commit = self.store.begin()?;
        let mut plans = self.store.plans()?;
        plans.retain(|id| plan.is_none_or(|plan| plan.id == *id));
        plans.iter().try_for_each(|id| self.store.remove_plan(id)).map(|()| plans.len())
    }
}
