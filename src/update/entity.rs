//! One entity's part in a roll: its lane, the partitions that it writes, and its counts.

use super::feed;
use crate::definition::Entity;
use crate::definition::calendar::Moves;
use crate::error::{Error, Result, grouped};
use crate::merge::{Feed, FeedInput, Input, Keep, Kind, Lane, Partition, Slot, Tally, Tier, Tiers};
use crate::record::Records;
use crate::repository::Partitions;
use crate::repository::Roll;
use crate::store::{NewFiles, PartitionEntry, StoredEntity, TierWriter};
use crate::update::Counts;
use crate::view::Demand;

pub struct Update<'a> {
    entity: &'a Entity,
    partitions: &'a Partitions<'a>,
    moves: Moves,
    /// By slot.
    outputs: [TierWriter<'a>; 2],
    /// A reject may have been one of the keys that a full feed seems to lack.
    pub has_rejects: bool,
}

impl<'a> Update<'a> {
    pub fn new(
        entity: &'a Entity,
        partitions: &'a Partitions<'a>,
        moves: Moves,
        files: Option<&'a NewFiles<'a>>,
    ) -> Self {
        let output = |tier| TierWriter::new(files, &entity.name, tier, &entity.rules);
        Self {
            entity,
            partitions,
            moves,
            outputs: [moves.target, moves.feeds].map(output),
            has_rejects: false,
        }
    }

    pub fn name(&self) -> &'a str {
        &self.entity.name
    }

    fn has_records_to_move(&self) -> bool {
        self.partitions.iter().any(|(tier, _)| *tier > self.moves.target)
    }

    /// What the calendar's move will write anew.
    pub fn moving_bytes(&self) -> u64 {
        if !self.has_records_to_move() {
            return 0;
        }
        let moving = self.partitions.iter().filter(|(tier, _)| *tier >= self.moves.target);
        moving.map(|(_, partition)| partition.bytes()).sum()
    }

    fn rewrites(&self, receives: bool) -> bool {
        self.has_records_to_move() || receives && self.moves.feeds == self.moves.target
    }

    /// The partitions that a merge will go through, and not only search.
    pub fn scanned(
        &self,
        has_files: bool,
        demand: Demand,
    ) -> impl Iterator<Item = &'a Partition<'a>> {
        let (rewrites, is_full) =
            (self.rewrites(has_files || demand.takes_inserts), has_files && self.entity.feed.full);
        let is_scanned = move |tier| {
            is_full || rewrites && tier >= self.moves.target || demand.scanned.contains(tier)
        };
        self.partitions
            .iter()
            .filter(move |(tier, _)| is_scanned(*tier))
            .map(|(_, partition)| partition)
    }

    /// A shard's partitions, by slot.
    pub fn hand_over(self) -> Result<[Vec<PartitionEntry>; 2]> {
        let [merged, feed_only] = self.outputs;
        Ok([merged.finish()?, feed_only.finish()?])
    }

    pub fn take_over(&mut self, shard: usize, tiers: [Vec<PartitionEntry>; 2]) -> Result<()> {
        self.outputs
            .iter_mut()
            .zip(tiers)
            .try_for_each(|(writer, entries)| writer.adopt(shard, entries))
    }

    /// Unless the merge `stores`, nothing is carried. `is_fed` says that other shards have some of a feed.
    pub fn lane<'l>(
        &self,
        request: &Roll,
        files: &'l mut [Box<dyn Records + '_>],
        demand: Demand,
        (stores, is_fed): (bool, bool),
    ) -> Result<Lane<'l>>
    where
        'a: 'l,
    {
        let (rules, Moves { target, feeds }) = (&self.entity.rules, self.moves);
        let has_files = is_fed
            || files.iter().any(|file| self.entity.feed.full || file.expected_len() != Some(0));
        let receives = has_files || demand.takes_inserts;
        let rewrites = stores && self.rewrites(receives);
        let needs_all = demand.is_searched || receives && rules.kind.has_versions();
        let input = |&(tier, ref partition): &'a (Tier, _)| match rewrites && tier >= target {
            true => Some(Input::Carried(tier, partition)),
            false => (needs_all || demand.scanned.contains(tier))
                .then_some(Input::Consulted(tier, partition)),
        };
        let feed = receives
            .then(|| feed::rules(self.entity, request, has_files && !self.has_rejects))
            .transpose()?;
        Ok(Lane {
            rules,
            inputs: self.partitions.iter().filter_map(input).collect(),
            feed: feed.map(|rules| FeedInput {
                rules: Feed {
                    skips_unchanged: !demand.sees_all_fed && demand.scanned == Tiers::NONE,
                    ..rules
                },
                files: files.iter_mut().map(|file| &mut **file as _).collect(),
                slot: if feeds == target { Slot::Merged } else { Slot::FeedOnly },
            }),
            keep: if target == Tier::History { Keep::Live } else { Keep::All },
            stops: demand.scanned,
            looked_into: demand.is_searched || demand.takes_inserts,
        })
    }

    pub fn write(&mut self, slot: Slot, records: &[u8]) -> Result<()> {
        self.outputs[slot as usize].write(records)
    }

    /// Puts the new partitions in `stored`, and returns the counts if they balance.
    pub fn finish(
        self,
        mut tally: Tally,
        (fed, rejected): (u64, u64),
        allow_deletes: bool,
        stored: &mut StoredEntity,
    ) -> Result<Counts> {
        if !allow_deletes {
            self.check_deletes(&tally)?;
        }
        let Moves { target, feeds } = self.moves;
        let is_stored = self.entity.rules.kind != Kind::Virtual;
        let accepted =
            is_stored && tally.new + tally.changed + tally.deleted + tally.implied_deletes > 0;
        let received = [
            self.has_records_to_move() || accepted && feeds == target,
            accepted && feeds != target,
        ];
        if is_stored && !received[Slot::Merged as usize] {
            // The copy made in case the feed changed something is dropped, with what it left out.
            (tally.superseded, tally.purged) = (0, 0);
        }
        let Tally {
            inserted,
            new,
            changed,
            deleted,
            unchanged,
            duplicates,
            implied_deletes,
            superseded,
            purged,
            ..
        } = tally;
        let mut counts = Counts {
            opening: stored.records(),
            feed: fed,
            rejected: rejected + tally.rejected,
            deletes_suspended: self.has_rejects && self.entity.feed.full,
            inserted,
            new,
            changed,
            deleted,
            unchanged,
            duplicates,
            implied_deletes,
            superseded,
            purged,
            ..Counts::default()
        };
        stored.tiers.retain(|tier, _| *tier <= target);
        counts.tiers = Tier::ALL.map(|tier| (tier, stored.records_in(tier))).into();
        let outputs = self.outputs.into_iter().zip([target, feeds]).zip(received);
        for ((writer, tier), _) in outputs.filter(|(_, received)| *received) {
            counts.tiers.insert(tier, writer.records);
            counts.written.push(tier);
            stored.set_tier(tier, writer.finish()?);
        }
        counts.closing = counts.tiers.values().sum();
        if !counts.balance() {
            let fault = std::io::Error::other(format!("this is a fault in keyroll: {counts:?}"));
            return Err(Error::system(
                format!("the counts of `{}` do not balance", self.entity.name),
                fault,
            ));
        }
        Ok(counts)
    }

    fn check_deletes(&self, tally: &Tally) -> Result<()> {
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
