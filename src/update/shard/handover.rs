//! What the parts of a sharded update leave for each other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

use crate::error::Result;
use crate::ids::EntityId;
use crate::record::{Origin, Sink, Spool};
use crate::store::{OutputEntry, PartitionEntry};
use crate::update::channel::{OutputFile, record_len};
use crate::update::entity::FeedFacts;
use crate::update::totals::Totals;
use crate::update::{Received, Update};

/// What the steps before the merge leave.
#[derive(Serialize, Deserialize)]
pub struct Prepared<Asked> {
    /// The version of the keyroll that made it.
    pub version: String,
    /// The fingerprint of the definition, its copybooks and its views.
    pub fingerprint: String,
    /// Whatever the caller needs in order to make the same request again.
    pub request: Asked,
    pub received: Received,
    /// The first common key of each shard but the first.
    pub(super) bounds: Vec<Vec<u64>>,
    pub(super) feeds: Vec<StoredFeed>,
    pub(super) feed_facts: TiVec<EntityId, FeedFacts>,
    pub(super) totals: Totals,
    pub(super) pieces: Vec<Piece>,
}

/// What one shard leaves.
#[derive(Serialize, Deserialize)]
pub struct Worked {
    pub(super) totals: Totals,
    pub(super) pieces: Vec<Piece>,
    /// Each summary's rows so far, by its number.
    pub(super) summaries: BTreeMap<usize, OutputEntry>,
    /// The expired records of each entity that has a file for them.
    pub(super) expired: TiVec<EntityId, Option<OutputEntry>>,
    /// For each entity, the partitions of each of its slots.
    pub(super) tiers: TiVec<EntityId, Vec<Vec<PartitionEntry>>>,
}

/// One file of a feed, ready for the merge.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredFeed {
    pub entity: EntityId,
    pub origin: Origin,
    /// The file's records, or `None` if it is empty.
    pub partition: Option<PartitionEntry>,
}

/// Records of one channel.
#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub channel: usize,
    /// The origin of a plain file, which has no channel until it gets this piece.
    pub origin: Option<Origin>,
    pub file: OutputEntry,
}

impl<Asked> Prepared<Asked> {
    pub fn shards(&self) -> usize {
        self.bounds.len() + 1
    }

    /// The first common key of a shard, and that of the next. The first and last have no limit.
    pub fn keys_of(&self, shard: usize) -> [Option<&[u64]>; 2] {
        [shard.checked_sub(1), Some(shard)].map(|at| self.bounds.get(at?).map(Vec::as_slice))
    }
}

impl Update<'_> {
    /// Syncs what the channels have taken.
    pub(super) fn save_channels(&mut self) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for (channel, open) in self.results.channels.iter_mut().enumerate() {
            if let Some((_, OutputFile::Staged(file))) = open.file.take() {
                pieces.push(Piece { channel, origin: None, file: file.finish()? });
            }
        }
        Ok(pieces)
    }

    /// Takes up where the steps before the merge left off, with the channels that are `wanted`.
    pub(super) fn resume<Asked>(
        &mut self,
        prepared: &Prepared<Asked>,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<()> {
        for (entity, facts) in self.results.entities.iter_mut().zip(&prepared.feed_facts) {
            entity.feed_facts = facts.clone();
        }
        for piece in prepared.pieces.iter().filter(|piece| wanted(piece.channel)) {
            let channel = &mut self.results.channels[piece.channel];
            if let Some(origin) = &piece.origin {
                let program = &self.request.definition.views;
                let file = program.catalog.datasets().nth(piece.channel);
                let record_len = record_len(program, file.expect("each channel is a dataset's"));
                channel.spool = Some(Spool::new(origin.clone(), record_len, &self.pass.scratch)?);
            }
            channel.write(&self.request.store.open_output(&piece.file)?)?;
        }
        Ok(())
    }
}
