//! `migrate`: brings stored records into today's definition, as one generation.
//!
//! Every record is first moved for a trial, in `conversion`, to see whether it would lose anything
//! or change its place. Only then is each tier written anew.

mod conversion;

use std::collections::BTreeMap;

use super::Repository;
use super::conform::{conform, describe, differences};
use super::erase::check_key_kept;
use crate::definition::Entity;
use crate::error::{Error, Result, counted};
use crate::merge::CONFIRMATIONS_LABEL;
use crate::merge::{Input, Kind, Lane, Rules, Tier};
use crate::record::Scratch;
use crate::store::with_tiers;
use crate::store::{Action, PartitionEntry, StoredEntity, TierWriter, Transaction};
use conversion::{Conversion, Push};

/// A request to bring the stored records into a changed copybook or definition.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Migrate {
    /// Work out what would be done, and store nothing.
    pub dry_run: bool,
    /// Go on although fields that hold data are dropped or cut, or an entity is dropped.
    pub allow_loss: bool,
    /// The stored name and the new name of each field that has been renamed.
    pub renames: Vec<(String, String)>,
}

impl Migrate {
    /// A migration that renames nothing, and may lose nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

/// What a migration did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Migrated {
    /// The generation that it committed; `None` for a dry run, or if there are no changes.
    pub generation: Option<u64>,
    /// Each entity whose stored records did not match the definition.
    pub changes: Vec<EntityChange>,
    /// A failure after the commit.
    pub aftermath: Option<Error>,
}

/// What a migration does to one entity.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EntityChange {
    /// The entity's name.
    pub entity: String,
    /// The number of its stored records.
    pub records: u64,
    /// A sentence for each way in which its definition has changed.
    pub differences: Vec<String>,
    /// What is lost, with the number of records that lose it.
    pub losses: BTreeMap<String, u64>,
}

impl Repository {
    /// Brings the stored records into the definition that the repository was opened with, as one
    /// generation. Fields move by name.
    pub fn migrate(&self, request: &Migrate) -> Result<Migrated> {
        let (transaction, mut manifest) = self.begin_unless(request.dry_run)?;
        let mut changes = Vec::new();
        let mut conversions = Vec::new();
        for (name, stored) in manifest.entities.iter().filter(|(_, stored)| stored.records() > 0) {
            let mut change = EntityChange {
                entity: name.clone(),
                records: stored.records(),
                differences: Vec::new(),
                losses: BTreeMap::new(),
            };
            match self.definition.entities.iter().find(|entity| entity.name == *name) {
                Some(entity) if differences(&stored.definition, &describe(entity)).is_empty() => {
                    continue;
                }
                Some(entity) => {
                    let conversion = Conversion::new(
                        Entity::stored(name, &stored.definition)?,
                        entity,
                        &request.renames,
                    )?;
                    check_key_kept(&manifest, entity)?;
                    change.differences = conversion.differences();
                    let entries: Vec<_> = stored.partitions().collect();
                    change.losses = conversion
                        .trial(|write| self.merge_stored(&conversion.old.rules, &entries, write))?;
                    let confirmations: Vec<_> = with_tiers(&stored.confirmations).collect();
                    conversion.trial(|write| {
                        self.merge_stored(&conversion.old.rules, &confirmations, write)
                    })?;
                    conversions.push(conversion);
                }
                None => {
                    change.differences.push("it is no longer defined".into());
                    change.losses.insert("everything".into(), change.records);
                }
            }
            changes.push(change);
        }
        if changes.is_empty() {
            return Ok(Migrated {
                generation: None,
                changes,
                aftermath: transaction.and_then(Transaction::tidy),
            });
        }
        check_renames(request, &conversions)?;
        check_losses(request, &changes)?;
        let Some(transaction) = transaction else {
            return Ok(Migrated { generation: None, changes, aftermath: None });
        };
        let rewritten = conversions.iter().filter(|conversion| conversion.rewrites());
        self.store.check_room(
            rewritten
                .map(|Conversion { new, .. }| {
                    manifest.entities[&new.name].records() * new.shape.len() as u64
                })
                .sum(),
        )?;
        for conversion in &conversions {
            let stored =
                manifest.entities.get_mut(&conversion.new.name).expect("it was found there");
            if conversion.rewrites() {
                self.rewrite(conversion, stored, &transaction)?;
            }
            stored.definition = describe(conversion.new);
        }
        manifest
            .entities
            .retain(|name, _| self.definition.entities.iter().any(|entity| entity.name == *name));
        let action = Action::Migrate {
            entities: changes.iter().map(|change| change.entity.clone()).collect(),
        };
        let generation = Some(transaction.generation());
        Ok(Migrated {
            generation,
            changes,
            aftermath: transaction.commit(action, conform(&self.definition, &manifest)?)?,
        })
    }

    /// Hands `write` every record of `entries` in key order, even those that others have replaced.
    fn merge_stored(
        &self,
        rules: &Rules,
        entries: &[(Tier, &PartitionEntry)],
        write: Push,
    ) -> Result<()> {
        let mut rules = rules.clone();
        if rules.kind.has_versions() {
            rules.split = None;
        }
        rules.kind = Kind::Event;
        // Without their label, confirmations are merged like any other records.
        let plain = |&(tier, entry): &(Tier, &PartitionEntry)| {
            (
                tier,
                PartitionEntry {
                    split: entry.split.replace(CONFIRMATIONS_LABEL, ""),
                    ..entry.clone()
                },
            )
        };
        let entries: Vec<_> = entries.iter().map(plain).collect();
        let partitions = self
            .store
            .open_partitions(entries.iter().map(|(tier, entry)| (*tier, entry)), &rules)?;
        let inputs =
            partitions.iter().map(|(tier, partition)| Input::Carried(*tier, partition)).collect();
        let write =
            |records: &[u8]| self.settings.check_interruption().and_then(|()| write(records));
        self.pass(Scratch::system()).run(Lane::new(&rules, inputs), write).map(drop)
    }

    fn rewrite(
        &self,
        conversion: &Conversion,
        stored: &mut StoredEntity,
        transaction: &Transaction,
    ) -> Result<()> {
        let Conversion { old, new, .. } = conversion;
        let files = Some(&transaction.files);
        let write_anew = |tier, entries: Vec<PartitionEntry>, mut writer: TierWriter| {
            let entries: Vec<_> = entries.iter().map(|entry| (tier, entry)).collect();
            conversion.convert(
                |write| self.merge_stored(&old.rules, &entries, write),
                |_, moved| writer.write(moved),
            )?;
            let stored_records = entries.iter().map(|(_, entry)| entry.records).sum::<u64>();
            assert_eq!(writer.records, stored_records, "every record moves");
            writer.finish()
        };
        for (tier, entries) in std::mem::take(&mut stored.tiers) {
            let writer = TierWriter::new(files, &new.name, tier, &new.rules, stored.labels());
            stored.set_tier(tier, write_anew(tier, entries, writer)?);
        }
        for (tier, entries) in std::mem::take(&mut stored.confirmations) {
            let writer = TierWriter::of_confirmations(files, &new.name, tier, &new.rules);
            stored.set_confirmations(tier, write_anew(tier, entries, writer)?);
        }
        Ok(())
    }
}

fn check_renames(request: &Migrate, conversions: &[Conversion]) -> Result<()> {
    let is_used = |rename| conversions.iter().any(|conversion| conversion.renames.contains(rename));
    request.renames.iter().find(|rename| !is_used(rename)).map_or(Ok(()), |(old, new)| {
        Err(Error::refused(
            format!("no entity has lost a field `{old}` and gained one `{new}`"),
            None,
        ))
    })
}

fn check_losses(request: &Migrate, changes: &[EntityChange]) -> Result<()> {
    let losses = changes.iter().flat_map(|change| {
        change.losses.iter().map(|(what, &count)| {
            format!("\n  {} of `{}` would lose {what}", counted(count, "record"), change.entity)
        })
    });
    match losses.collect::<String>() {
        listed if listed.is_empty() || request.allow_loss => Ok(()),
        listed => Err(Error::refused(
            format!("the migration would lose data:{listed}"),
            "if a field has only a new name, pass --rename OLD=NEW; to go on, pass --allow-loss"
                .to_owned(),
        )),
    }
}
