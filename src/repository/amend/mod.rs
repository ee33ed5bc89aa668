//! `amend`: corrects an entity's stored records, as one generation.
//!
//! `correction` reads the records to remove and to add, and `edits` finds their places. The generation keeps
//! copies of them, so that a replay can make the amendment again.

mod correction;
mod edits;
mod request;

pub use request::{Amend, Amended};

use super::Repository;
use super::conform::{conform, fingerprint};
use crate::definition::Entity;
use crate::error::{Error, Result};
use crate::store::{Action, AmendmentEntry, Balance, Manifest, NewFiles, Transaction};
use correction::Correction;
use edits::Edits;

/// How many amendments of an entity are remembered, so that a repeat does nothing.
const REMEMBERED: usize = 1000;
const MAX_REASON_BYTES: usize = 1000;

impl Repository {
    /// Removes and adds stored records, events too. No view runs, and no record is stamped or compared.
    pub fn amend(&self, request: &Amend) -> Result<Amended> {
        let entity = self.definition.stored_entity(&request.entity)?;
        if request.reason.trim().is_empty() || request.reason.len() > MAX_REASON_BYTES {
            let way_out = format!("say why with --reason, in at most {MAX_REASON_BYTES} bytes");
            return Err(Error::refused("an amendment needs a reason for the log", way_out));
        }
        let (transaction, current) = self.begin_unless(request.dry_run)?;
        let mut next = conform(&self.definition, &current)?;
        let (correction, notes) = Correction::read(request, entity)?;
        let hash = correction.hash(&request.reason);
        let result = |generation, counts| Amended {
            entity: entity.name.clone(),
            generation,
            counts,
            repeated: false,
            notes,
            aftermath: None,
        };

        if let Some(&generation) = next.entities[&entity.name].amended.get(&hash)
            && !self.is_undone(entity, &correction, &next)
            && let Action::Amend { counts, .. } =
                self.store.journal_entry(&current, generation)?.action
        {
            return Ok(Amended {
                repeated: true,
                aftermath: transaction.and_then(Transaction::tidy),
                ..result(Some(generation), counts)
            });
        }
        let files = transaction.as_ref().map(|transaction| &transaction.files);
        let counts = self.correct(entity, &correction, &mut next, files)?;
        let Some(transaction) = transaction else { return Ok(result(None, counts)) };

        let keep =
            |number, records| transaction.files.keep(&entity.name, number, records, self.threads());
        let entry = AmendmentEntry {
            entity: entity.name.clone(),
            reason: request.reason.clone(),
            hash,
            after_rolls: next.rolls.len(),
            layout: fingerprint(&entity.shape),
            is_from_text: correction.is_from_text,
            records: Some([keep(0, correction.remove.records)?, keep(1, correction.add.records)?]),
        };
        let generation = transaction.generation();
        let action = record(entry, counts, &mut next, generation);
        Ok(Amended {
            aftermath: transaction.commit(action, next)?,
            ..result(Some(generation), counts)
        })
    }

    /// Whether a feed has brought back the records that a correction once removed. An event that is still
    /// there may be a second copy.
    fn is_undone(&self, entity: &Entity, correction: &Correction, manifest: &Manifest) -> bool {
        let Correction { remove, add, .. } = correction;
        entity.rules.kind.has_versions()
            && !remove.records.is_empty()
            && remove.records != add.records
            && Edits::plan(&self.store, entity, &manifest.entities[&entity.name], correction)
                .is_ok()
    }

    /// Makes an amendment again, on a `manifest` of a replay.
    pub(super) fn amend_again(
        &self,
        entry: &AmendmentEntry,
        manifest: &mut Manifest,
        files: &NewFiles,
    ) -> Result<Action> {
        let refusal = |why: String| {
            let reason = format!(
                "the amendment of `{}` for {:?} cannot be made again: {why}",
                entry.entity, entry.reason
            );
            Error::refused(reason, "undo the dates with `keyroll rollback --before DATE`, roll them anew, and amend what still needs it".to_owned())
        };
        let entity = self
            .definition
            .entity(&entry.entity)
            .ok()
            .filter(|entity| fingerprint(&entity.shape) == entry.layout);
        let (entity, [remove, add]) = entity
            .zip(entry.records.as_ref())
            .ok_or_else(|| refusal("its records have an earlier layout".into()))?;
        let correction = Correction::of_kept(
            self.store.kept_records(remove)?,
            self.store.kept_records(add)?,
            entry.is_from_text,
        );
        let counts =
            self.correct(entity, &correction, manifest, Some(files)).map_err(
                |error| match error {
                    Error::Data(error) if error.file.is_empty() => refusal(
                        error
                            .details
                            .iter()
                            .fold(error.problem.clone(), |text, (label, detail)| {
                                format!("{text}\n  {label}: {detail}")
                            }),
                    ),
                    other => other,
                },
            )?;
        let entry = AmendmentEntry { after_rolls: manifest.rolls.len(), ..entry.clone() };
        Ok(record(entry, counts, manifest, files.generation))
    }

    /// Makes the `correction` in `manifest`. A dry run has no `files`, and only counts.
    fn correct(
        &self,
        entity: &Entity,
        correction: &Correction,
        manifest: &mut Manifest,
        files: Option<&NewFiles>,
    ) -> Result<Balance> {
        if let Some(erased) = &self.erased_keys(manifest)?[entity.family] {
            correction.refuse_erased(entity, erased)?;
        }
        let stored = manifest.entities.get_mut(&entity.name).expect("the manifest conforms");
        let edits = Edits::plan(&self.store, entity, stored, correction)?;
        let counts = edits.counts;
        if let Some(files) = files {
            edits.write(stored, files, self.threads())?;
            assert_eq!(
                stored.records(),
                counts.closing,
                "only the named records have come and gone"
            );
        }
        Ok(counts)
    }
}

/// Notes in `manifest` that `generation` makes the amendment.
fn record(
    entry: AmendmentEntry,
    counts: Balance,
    manifest: &mut Manifest,
    generation: u64,
) -> Action {
    let amended =
        &mut manifest.entities.get_mut(&entry.entity).expect("the manifest conforms").amended;
    amended.insert(entry.hash.clone(), generation);
    let oldest = amended.values().copied().min().filter(|_| amended.len() > REMEMBERED);
    amended.retain(|_, own| Some(*own) != oldest);
    let action =
        Action::Amend { entity: entry.entity.clone(), reason: entry.reason.clone(), counts };
    manifest.amendments.push(entry);
    action
}
