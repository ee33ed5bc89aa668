//! One entity's part in an update: its lane, the partitions that it writes, and its counts.

use std::sync::Arc;

use super::channel::OutputFile;
use super::outputs::open_expired;
use super::{Counts, PassOptions, Request};
use crate::definition::Entity;
use crate::definition::calendar::Moves;
use crate::error::{Error, Result, grouped};
use crate::merge::{Coverage, CoveredValues, ErasedKeys, Expiry};
use crate::merge::{
    Destination, Feed, FeedInput, Input, Keep, Kind, Lane, Partition, Slot, Tally, Tier, Tiers,
};
use crate::record::{Deferred, Records, Sink};
use crate::store::StoredEntity;
use crate::store::{PartitionEntry, TierWriter};
use crate::view::Demand;
use serde::{Deserialize, Serialize};

pub struct EntityUpdate<'a> {
    entity: &'a Entity,
    partitions: &'a [(Tier, Partition<'a>)],
    moves: Moves,
    /// The writer of each [`Slot`] that is stored.
    writers: [TierWriter<'a>; 4],
    erased: Option<Arc<ErasedKeys>>,
    /// The path and the file of the expired records, if this update lets any expire.
    pub expired: Option<(String, OutputFile)>,
    pub feed_facts: FeedFacts,
}

/// What must be known of an entity's whole feed, and of its holds, before any key is merged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FeedFacts {
    /// A record was rejected on its way, and may have been one of the keys that a full feed lacks.
    pub has_rejects: bool,
    /// All its files are CSV or JSON Lines.
    pub is_from_text: bool,
    /// Its values in the field that `covers` names.
    pub covered: CoveredValues,
    /// The common keys in the entity's `hold` file, if this update lets records expire.
    pub held: Vec<Vec<u64>>,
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
    target: Tier,
    /// The tiers that were written anew, with their files.
    written: Vec<(Tier, Vec<PartitionEntry>)>,
    /// The files of those tiers' confirmations.
    confirmations: Vec<(Tier, Vec<PartitionEntry>)>,
}

impl NewTiers {
    pub fn put_in(self, stored: &mut StoredEntity) {
        stored.tiers.retain(|tier, _| *tier <= self.target);
        stored.confirmations.retain(|tier, _| *tier <= self.target);
        for (tier, entries) in self.written {
            stored.set_tier(tier, entries);
        }
        for (tier, entries) in self.confirmations {
            stored.set_confirmations(tier, entries);
        }
    }
}

impl<'a> EntityUpdate<'a> {
    pub fn new(request: &Request<'a>, entity: &'a Entity) -> Result<Self> {
        let Entity { name, rules, .. } = entity;
        let partitions = &request.partitions[&**name];
        let moves = request.moves;
        let files = request.new_files();
        let of_records = partitions.iter().filter(|(_, partition)| !partition.confirms());
        let labels =
            || of_records.clone().map(|(_, partition)| partition.label().to_owned()).collect();
        let writers = [
            TierWriter::new(files, name, moves.target, rules, labels()),
            TierWriter::new(files, name, moves.feeds, rules, labels()),
            TierWriter::of_confirmations(files, name, moves.target, rules),
            TierWriter::of_confirmations(files, name, moves.feeds, rules),
        ];
        Ok(Self {
            entity,
            partitions,
            moves,
            writers,
            erased: request.erased[entity.family].clone(),
            expired: open_expired(request, entity)?,
            feed_facts: FeedFacts::default(),
        })
    }

    fn has_records_to_move(&self) -> bool {
        let is_moved = |tier: Tier| tier > self.moves.target || self.entity.expires_in(self.moves);
        self.partitions.iter().any(|&(tier, _)| is_moved(tier))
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
            let is_needed = if partition.confirms() {
                receives
            } else {
                needs_all_tiers || demand.scanned.contains(tier)
            };
            is_needed.then_some(Input::Consulted(tier, partition))
        };
        let feed = receives.then(|| options.feed_rules(self.entity)).transpose()?;
        let retention =
            self.entity.retention.as_ref().filter(|_| stores && self.entity.expires_in(self.moves));
        Ok(Lane {
            rules,
            inputs: self.partitions.iter().filter_map(input).collect(),
            feed: feed.map(|feed| FeedInput {
                rules: Feed {
                    full: feed.full && is_fed && !self.feed_facts.has_rejects,
                    coverage: self
                        .entity
                        .feed
                        .covers
                        .clone()
                        .map(|field| Coverage { field, values: self.feed_facts.covered.clone() }),
                    is_from_text: self.feed_facts.is_from_text,
                    erased: self.erased.clone(),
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
            expiry: retention.map(|retention| Expiry {
                cut_off: retention.cut_off(options.date),
                field: retention.field.clone(),
                held: self.feed_facts.held.iter().cloned().collect(),
            }),
        })
    }

    pub fn place(&mut self, slot: Slot, records: &[u8]) -> Result<Deferred> {
        match (slot, &mut self.expired) {
            (Slot::Expired, Some((_, file))) => file.place(records),
            _ => self.writers[slot as usize].place_group(records),
        }
    }

    /// Finishes a shard's partitions, and returns those of each slot.
    pub fn hand_over(self) -> Result<Vec<Vec<PartitionEntry>>> {
        self.writers.into_iter().map(TierWriter::finish).collect()
    }

    /// Takes the partitions that a shard has handed over.
    pub fn take_over(&mut self, shard: usize, slots: Vec<Vec<PartitionEntry>>) -> Result<()> {
        let mut writers = self.writers.iter_mut().zip(slots);
        writers.try_for_each(|(writer, entries)| writer.adopt(shard, entries))
    }

    fn records_in(&self, wanted: Tier) -> u64 {
        let partitions = self
            .partitions
            .iter()
            .filter(|(tier, partition)| *tier == wanted && !partition.confirms());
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
            deletes_suspended: self.feed_facts.has_rejects && self.entity.feed.full,
            inserted: tally.inserted,
            new: tally.new,
            changed: tally.changed,
            deleted: tally.deleted,
            unchanged: tally.unchanged,
            duplicates: tally.duplicates,
            stale: tally.stale,
            erased: tally.erased,
            implied_deletes: tally.implied_deletes,
            tiers: Tier::ALL.map(staying).into(),
            ..Counts::default()
        };
        // A copy that was made in case the feed changed something is dropped, with what it left out.
        if keeps_merged || !is_stored {
            counts.superseded = tally.superseded;
            counts.purged = tally.purged + tally.expired;
            counts.expired = tally.expired;
        }
        let mut written = Vec::new();
        let mut confirmations = Vec::new();
        let [merged, feed_only, merged_confirmations, feed_only_confirmations] = self.writers;
        let slots = [
            (target, keeps_merged, merged, merged_confirmations),
            (feeds, keeps_feed_only, feed_only, feed_only_confirmations),
        ];
        let fed_slot = if feeds == target { Slot::Merged } else { Slot::FeedOnly };
        for (slot, (tier, is_kept, writer, confirming)) in Slot::ALL.into_iter().zip(slots) {
            if is_kept || slot == fed_slot && tally.confirmed > 0 {
                confirmations.push((tier, confirming.finish()?));
            }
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
        Ok((counts, NewTiers { target, written, confirmations }))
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
