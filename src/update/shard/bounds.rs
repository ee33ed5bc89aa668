//! Cuts the common keys into shards that have about equal work.

use super::handover::StoredFeed;
use crate::error::Result;
use crate::update::Update;
use crate::update::entity::LaneRequest;

/// The more keys are sampled, the more even the shards.
const SAMPLES_A_SHARD: u128 = 200;
/// A fed byte costs about this many stored ones.
const FEED_WEIGHT: u64 = 2;

impl Update<'_> {
    /// Returns the first common key of each shard but the first.
    pub(super) fn cut(&self, feeds: &[StoredFeed], shards: usize) -> Result<Vec<Vec<u64>>> {
        let request = self.request;
        let merge = &request.plan.steps[request.plan.last_merge()];
        let mut fed = Vec::new();
        for StoredFeed { entity, partition, .. } in feeds {
            if let Some(entry) = partition {
                let rules = &request.definition.entities[*entity].rules;
                fed.push(request.store.open_partition(entry, rules)?);
            }
        }
        let mut weighted: Vec<_> =
            fed.iter().map(|feed| (feed, FEED_WEIGHT * feed.bytes())).collect();
        for (id, entity) in self.results.entities.iter_enumerated() {
            let lane = LaneRequest {
                files: Vec::new(),
                is_fed: feeds.iter().any(|feed| feed.entity == id && feed.partition.is_some()),
                demand: merge.demand(&request.definition.views, id),
                stores: true,
            };
            let lane = entity.lane(request.options, lane)?;
            weighted.extend(lane.scanned().map(|partition| (partition, partition.bytes())));
        }
        let total: u128 = weighted.iter().map(|(_, weight)| u128::from(*weight)).sum();
        let mut samples = Vec::new();
        for (partition, weight) in weighted {
            let count = (u128::from(weight) * SAMPLES_A_SHARD * shards as u128).div_ceil(total);
            let keys = partition.sample_keys(count as usize)?;
            let share = u128::from(weight) / keys.len() as u128;
            samples.extend(keys.into_iter().map(|key| (key, share)));
        }
        samples.sort();
        let mut bounds = Vec::new();
        let mut so_far = 0;
        for (key, weight) in &samples {
            let shards_before = (so_far * shards as u128 / total) as usize;
            bounds.resize(bounds.len().max(shards_before), key.clone());
            so_far += weight;
        }
        bounds.resize(shards - 1, samples.pop().map(|(key, _)| key).unwrap_or_default());
        Ok(bounds)
    }
}
