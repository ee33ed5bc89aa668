//! One entity's part in an update: its lane, the partitions that it writes, and its counts.

use super::{Counts, PassOptions};
use crate::definition::Entity;
use crate::definition::calendar::Moves;
use crate::error::{Error, Result, grouped};
use crate::merge::{
    Destination, Feed, FeedInput, Input, Keep, Kind, Lane, Partition, Slot, Tally, Tier, Tiers,
};
use crate::record::{Deferred, Records};
use crate::store::{NewFiles, PartitionEntry, TierWriter};
use crate::view::Demand;

pub struct EntityUpdate<'a> {
    entity: &'a Entity,
    partitions: &'a [(Tier, Partition<'a>)],
    moves: Moves,
    /// The writer of each [`Slot`].
    writers: [TierWriter<'a>; 2],
    /// A record of its feed was rejected, and may have been one of the keys that a full feed lacks.
    pub has_rejects: bool,
}

/// What one merge has for an entity, and asks of it.
pub struct LaneRequest<'l> {
    /// The files of its feed.
    pub files: Vec<&'l dyn Records>,
    /// Whether the entity has a feed. In a shard, `files` may have none of the records.
    pub is_fed: bool,
    pub demand: Demand,
    /// Whether this is the last merge. An earlier one carries nothing.
    pub stores: bool,
}

/// How many records an entity's feed had, before any view saw them.
#[derive(Clone, Copy)]
pub struct FeedCounts {
    pub records: u64,
    pub rejected: u64,
}

/// How an update changes one entity's tiers.
pub struct NewTiers {
    /// The tiers that are younger than this one have been emptied.
    pub target: Tier,
    /// The tiers that were written anew, with their files.
    pub written: Vec<(Tier, Vec<PartitionEntry>)>,
}

impl<'a> EntityUpdate<'a> {
    pub fn new(
        entity: &'a Entity,
        partitions: &'a [(Tier, Partition<'a>)],
        moves: Moves,
        files: Option<&'a NewFiles<'a>>,
    ) -> Self {
        let writer = |tier| TierWriter::new(files, &entity.name, tier, &entity.rules);
        let writers = [moves.target, moves.feeds].map(writer);
        Self { entity, partitions, moves, writers, has_rejects: false }
    }

    fn has_records_to_move(&self) -> bool {
        self.partitions.iter().any(|(tier, _)| *tier > self.moves.target)
    }

    /// How much the calendar's move will write anew.
    pub fn moving_bytes(&self) -> u64 {
        if !self.has_records_to_move() {
            return 0;
        }
        let moving = self.partitions.iter().filter(|(tier, _)| *tier >= self.moves.target);
        moving.map(|(_, partition)| partition.bytes()).sum()
    }

    pub fn lane<'l>(&self, options: &PassOptions, request: LaneRequest<'l>) -> Result<Lane<'l>>
    where
        'a: 'l,
    {
        let LaneRequest { files, is_fed, demand, stores } = request;
        let Moves { target, feeds } = self.moves;
        let rules = &self.entity.rules;
        let receives = is_fed || demand.takes_inserts;
        let rewrites = stores && (self.has_records_to_move() || receives && feeds == target);
        let needs_all_tiers = demand.is_searched || receives && rules.kind.has_versions();
        let input = |&(tier, ref partition): &'a (Tier, _)| {
            if rewrites && tier >= target {
                return Some(Input::Carried(tier, partition));
            }
            let is_needed = needs_all_tiers || demand.scanned.contains(tier);
            is_needed.then_some(Input::Consulted(tier, partition))
        };
        let feed = receives.then(|| options.feed_rules(self.entity)).transpose()?;
        Ok(Lane {
            rules,
            inputs: self.partitions.iter().filter_map(input).collect(),
            feed: feed.map(|feed| FeedInput {
                rules: Feed {
                    full: feed.full && is_fed && !self.has_rejects,
                    skips_unchanged: !demand.sees_all_fed && demand.scanned == Tiers::NONE,
                    ..feed
                },
                files,
                slot: if feeds == target { Slot::Merged } else { Slot::FeedOnly },
            }),
            keep: if target == Tier::History { Keep::Live } else { Keep::All },
            stops: demand.scanned,
            looked_into: demand.is_searched || demand.takes_inserts,
            destination: if stores { Destination::Tiers } else { Destination::Nowhere },
        })
    }

    pub fn place(&mut self, slot: Slot, records: &[u8]) -> Result<Deferred> {
        self.writers[slot as usize].place_group(records)
    }

    /// Finishes a shard's partitions, and returns those of each slot.
    pub fn hand_over(self) -> Result<[Vec<PartitionEntry>; 2]> {
        let [merged, feed_only] = self.writers;
        Ok([merged.finish()?, feed_only.finish()?])
    }

    /// Takes the partitions that a shard has handed over.
    pub fn take_over(&mut self, shard: usize, slots: [Vec<PartitionEntry>; 2]) -> Result<()> {
        let mut writers = self.writers.iter_mut().zip(slots);
        writers.try_for_each(|(writer, entries)| writer.adopt(shard, entries))
    }

    fn records_in(&self, wanted: Tier) -> u64 {
        let partitions = self.partitions.iter().filter(|(tier, _)| *tier == wanted);
        partitions.map(|(_, partition)| partition.records() as u64).sum()
    }

    /// Finishes the new partitions, and returns them with the counts, if those balance.
    pub fn finish(self, tally: Tally, feed: FeedCounts) -> Result<(Counts, NewTiers)> {
        let Moves { target, feeds } = self.moves;
        let is_stored = self.entity.rules.kind != Kind::Virtual;
        let has_accepted =
            is_stored && tally.new + tally.changed + tally.deleted + tally.implied_deletes > 0;
        let keeps_merged = self.has_records_to_move() || has_accepted && feeds == target;
        let keeps_feed_only = has_accepted && feeds != target;
        let staying = |tier| (tier, if tier <= target { self.records_in(tier) } else { 0 });
        let mut counts = Counts {
            opening: Tier::ALL.into_iter().map(|tier| self.records_in(tier)).sum(),
            feed: feed.records,
            rejected: feed.rejected + tally.rejected,
            deletes_suspended: self.has_rejects && self.entity.feed.full,
            inserted: tally.inserted,
            new: tally.new,
            changed: tally.changed,
            deleted: tally.deleted,
            unchanged: tally.unchanged,
            duplicates: tally.duplicates,
            implied_deletes: tally.implied_deletes,
            tiers: Tier::ALL.map(staying).into(),
            ..Counts::default()
        };
        // A copy that was made in case the feed changed something is dropped, with what it left out.
        if keeps_merged || !is_stored {
            counts.superseded = tally.superseded;
            counts.purged = tally.purged;
        }
        let mut written = Vec::new();
        let slots = [(target, keeps_merged), (feeds, keeps_feed_only)];
        for (writer, (tier, is_kept)) in self.writers.into_iter().zip(slots) {
            if is_kept {
                counts.tiers.insert(tier, writer.records);
                counts.written.push(tier);
                written.push((tier, writer.finish()?));
            }
        }
        counts.closing = counts.tiers.values().sum();
        if !counts.balance() {
            let fault = std::io::Error::other(format!("this is a fault in keyroll: {counts:?}"));
            return Err(Error::system(
                format!("the counts of `{}` do not balance", self.entity.name),
                fault,
            ));
        }
        Ok((counts, NewTiers { target, written }))
    }

    /// Refuses a full feed that lacks more keys than `max_deletes` allows.
    pub fn check_deletes(&self, tally: &Tally) -> Result<()> {
        let allowed = self.entity.feed.max_deletes.of(tally.live_keys);
        if tally.implied_deletes <= allowed {
            return Ok(());
        }
        let [deletes, live, allowed] =
            [tally.implied_deletes, tally.live_keys, allowed].map(grouped);
        let reason = format!(
            "the full feed of `{}` lacks {deletes} of the {live} live keys, and `max_deletes` allows {allowed}",
            self.entity.name
        );
        Err(Error::refused(
            reason,
            "check that the feed is complete; if it is, pass --allow-deletes".to_owned(),
        ))
    }
}
