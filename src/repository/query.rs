//! The jobs that only read: `export`, `get` and `status`. They take no lock.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::mpsc;

use jiff::civil::Date;
use serde::Serialize;

use super::{Repository, Running};
use crate::convert::Description;
use crate::convert::decode::{self, Decoder, Tally};
use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::files::convert::batches;
use crate::merge::{Input, Keep, Kind, Lane, Tier, records_of};
use crate::record::{Output, Scratch};

/// A request for an entity's records, in key order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Export {
    /// The entity's name.
    pub entity: String,
    /// Read this tier alone, as it is stored.
    pub tier: Option<Tier>,
    /// Give only the snapshot versions in force on this date.
    pub as_of: Option<Date>,
}

impl Export {
    /// An export of the whole entity.
    pub fn new(entity: impl Into<String>) -> Self {
        Self { entity: entity.into(), tier: None, as_of: None }
    }
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub generation: u64,
    pub last_roll: Option<Date>,
    /// The date that the calendar counts from: the last roll's, or a load's.
    pub date: Option<Date>,
    pub entities: BTreeMap<String, EntityStatus>,
    /// A roll that another process is making.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
}

#[derive(Debug, Serialize)]
pub struct EntityStatus {
    pub kind: Kind,
    pub record_length: usize,
    pub records: u64,
    pub tiers: BTreeMap<Tier, Vec<FileStatus>>,
}

#[derive(Debug, Serialize)]
pub struct FileStatus {
    pub path: String,
    /// The value of the `split_by` field, as in its name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub split: String,
    pub records: u64,
}

impl Repository {
    /// Writes the entity's records to `out`, back to back. After an error, `out` may have some.
    pub fn export(&self, request: &Export, mut out: impl Write + Send) -> Result<()> {
        let failed =
            |cause| Error::system(format!("cannot write the export of {}", request.entity), cause);
        self.export_with(request, |records| out.write_all(records).map_err(failed))?;
        out.flush().map_err(failed)
    }

    /// Hands `write` the entity's records, many at a time.
    pub(crate) fn export_with(
        &self,
        request: &Export,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let entity = self.definition.stored_entity(&request.entity)?;
        let rules = &entity.rules;
        let keep = match (request.as_of, request.tier) {
            (Some(date), _) if rules.kind == Kind::Snapshot => Keep::AsOf(date.into()),
            (Some(_), _) => {
                let reason = format!(
                    "`{}` is of kind {}, and only a snapshot entity has dated versions",
                    entity.name, rules.kind
                );
                return Err(Error::refused(reason, "leave --as-of out".to_owned()));
            }
            (None, Some(_)) => Keep::All,
            (None, None) => Keep::Live,
        };
        let (_, partitions) = self.read(|manifest| {
            let entries = manifest.entities[&entity.name].partitions();
            let wanted =
                entries.filter(|(tier, _)| request.tier.is_none_or(|wanted| wanted == *tier));
            self.store.open_partitions(wanted, rules)
        })?;
        let inputs =
            partitions.iter().map(|(tier, partition)| Input::Carried(*tier, partition)).collect();
        let lane = Lane { keep, ..Lane::new(rules, inputs) };
        self.pass(Scratch::system()).run(lane, write).map(drop)
    }

    /// Hands `visit` each record of the common key that `values` spell, entity by entity.
    pub(crate) fn get(
        &self,
        values: &[String],
        mut visit: impl FnMut(&Entity, Tier, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.require_entities()?;
        let entities = &self.definition.entities;
        let key = entities[0]
            .rules
            .key
            .parse_common(values)
            .map_err(|problem| Error::refused(problem, None))?;
        let (_, partitions) = self.read(|manifest| self.all_partitions(manifest))?;
        // Everything is found, and so checked, before anything is shown.
        let found = entities
            .iter()
            .map(|entity| records_of(&entity.rules, &partitions[&*entity.name], &key));
        let found = found.collect::<Result<Vec<_>>>()?;
        for (entity, records) in entities.iter().zip(found) {
            records.into_iter().try_for_each(|(tier, record)| visit(entity, tier, record))?;
        }
        Ok(())
    }

    pub(crate) fn status(&self) -> Result<Status> {
        // Opening the files finds any that is missing or has the wrong size.
        let (manifest, _) = self.read(|manifest| self.all_partitions(manifest))?;
        let entities = manifest.entities.into_iter().map(|(name, entity)| {
            let mut tiers = BTreeMap::from(Tier::ALL.map(|tier| (tier, Vec::new())));
            for (tier, entry) in entity.partitions() {
                tiers.entry(tier).or_default().push(FileStatus {
                    path: entry.path.clone(),
                    split: entry.split.clone(),
                    records: entry.records,
                });
            }
            let definition = &entity.definition;
            (
                name,
                EntityStatus {
                    kind: definition.kind,
                    record_length: definition.record_length,
                    records: entity.records(),
                    tiers,
                },
            )
        });
        Ok(Status {
            generation: manifest.generation,
            last_roll: manifest.date.filter(|_| !manifest.rolls.is_empty()),
            date: manifest.date,
            entities: entities.collect(),
            running: self.running(),
        })
    }
}

impl Repository {
    /// An export pushes records and a decoder pulls them, so the export gets a thread of its own.
    pub(crate) fn export_decoded(
        &self,
        request: &Export,
        description: &Description,
        options: &decode::Options,
        output: &mut Output,
        rejects: Option<&mut Output>,
    ) -> Result<Tally> {
        let (sender, receiver) = mpsc::sync_channel::<Result<Vec<u8>>>(2);
        let next_records = move |weight| {
            let mut records = Vec::new();
            while records.len() < weight
                && let Ok(more) = receiver.recv()
            {
                records.append(&mut more?);
            }
            Ok(records)
        };
        let next_batch = batches(description.framing.record_len, next_records);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                // If the decoder has stopped, nobody is left to tell.
                let send = |records: &[u8]| {
                    sender
                        .send(Ok(records.to_vec()))
                        .map_err(|_| Error::refused("the export was stopped", None))
                };
                if let Err(error) = self.export_with(request, send) {
                    let _ = sender.send(Err(error));
                }
            });
            let name = format!("the export of {}", request.entity);
            Decoder { description, options, name: &name, threads: self.settings.threads }
                .run(next_batch, output, rejects)
        })
    }
}
