//! `roll --late`: goes back to before a date, and does its rolls and all later ones again. Each
//! makes a generation, as does each amendment among them, and they are committed together.

use std::collections::BTreeMap;

use super::files::ROLL_ANEW;
use super::redo::Redo;
use super::{Command, Roll, Rolled, dates};
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::repository::conform::conform;
use crate::repository::rollback::Undoing;
use crate::store::{Action, FileEntry, Manifest, OutputEntry, Revision, RollEntry, Transaction};
use crate::update::{Replay, Report};

impl Repository {
    pub(super) fn roll_late(&self, request: &Roll, mut transaction: Transaction) -> Result<Rolled> {
        let arguments = request.arguments();
        let late = self.late_files(request, &transaction.files)?;
        if let Some(revision) = &transaction.base.revision
            && revision.arguments == arguments
            && revision.files.iter().zip(&late).all(|(then, now)| then.is_read_like(now))
        {
            return Ok(Rolled::before(Report::of_json(&revision.report)?, Some(transaction)));
        }
        let files = late.iter().map(|file| FileEntry { copy: None, ..file.clone() }).collect();
        let other_way = dates::add_to_last(&transaction.base);
        let undoing =
            self.undoing(&transaction.base, request.date).map_err(|error| match error {
                Error::Refused { reason, way_out } => {
                    Error::refused(reason, format!("{}\n{other_way}", way_out.unwrap_or_default()))
                }
                other => other,
            })?;
        let restored = conform(&self.definition, &undoing.restored).map_err(|_| {
            let reason = format!("the records were migrated after {} was due", request.date);
            Error::refused(reason, format!("undo the dates with `keyroll rollback --before {}`, migrate, and roll them anew\nor {other_way}", request.date))
        })?;
        self.is_rolled(request, &restored)?;
        let Some(redos) = self.redos(request, &undoing, late)? else {
            return Ok(Rolled::before(
                Report::stored(&undoing.dates[0].rolls[0])?,
                Some(transaction),
            ));
        };
        // The latest date's file is named first, since the earlier dates cannot be mended without it.
        for redo in redos.iter().rev() {
            let uncopied = redo.recipe.files.iter().filter(|file| file.copy.is_none());
            uncopied
                .map(|file| self.place_of(file))
                .try_for_each(|place| place.map(drop))
                .map_err(|error| error.in_replay_of(redo.roll.date))?;
        }

        let mut manifest = transaction
            .stage(Action::Rollback { before: request.date, undone: undoing.undone() }, restored)?;
        let mut results = Vec::new();
        let mut outputs = Vec::new();
        for redo in &redos {
            let date = redo.roll.date;
            let result = self
                .redo(redo, &mut manifest, &transaction)
                .map_err(|error| self.changed_file(redo).unwrap_or(error));
            results.push(result.map_err(|error| error.in_replay_of(date))?);
            manifest = transaction.stage(Action::Roll, manifest)?;
            outputs.extend(manifest.rolls.last().into_iter().flat_map(|roll| roll.outputs.clone()));
            for entry in &redo.amendments {
                let action = self.amend_again(entry, &mut manifest, &transaction.files);
                manifest = transaction
                    .stage(action.map_err(|error| error.in_replay_of(date))?, manifest)?;
            }
        }

        let mut rolled = results.remove(0);
        let mut replay = compare_outputs(&undoing, &outputs, &transaction)?;
        replay.replaced = replaced_files(&undoing, &redos);
        replay.rolls = results.into_iter().map(|later| later.report).collect();
        if request.dry_run {
            replay
                .rolls
                .iter_mut()
                .chain([&mut rolled.report])
                .for_each(|report| report.generation = None);
        }
        let withdrawn = replay.withdrawn.clone();
        rolled.report.replay = Some(replay);
        if !request.dry_run {
            outputs.truncate(outputs.len() - manifest.outputs().count());
            let revision =
                Revision { arguments, files, report: rolled.report.to_json(), outputs, withdrawn };
            rolled.aftermath = transaction.commit_staged(revision)?;
        }
        Ok(rolled)
    }

    /// All the rolls from the request's date on, as they are to be; or `None` if they are so already.
    fn redos(
        &self,
        request: &Roll,
        undoing: &Undoing,
        late: Vec<FileEntry>,
    ) -> Result<Option<Vec<Redo>>> {
        let mut redos = Vec::new();
        for manifest in &undoing.dates {
            let date = manifest.date.expect("it has been rolled");
            for (count, entry) in (1..).zip(&manifest.rolls) {
                let amendments = manifest.amendments.iter().filter(|own| own.after_rolls == count);
                redos.push(Redo {
                    amendments: amendments.cloned().collect(),
                    ..self.redo_of(date, entry)?
                });
            }
        }
        let later = redos.split_off(redos.partition_point(|redo| redo.roll.date == request.date));
        if !self.add_late(&mut redos, request, late)? {
            return Ok(None);
        }
        redos.extend(later);
        for redo in &mut redos {
            redo.roll.again |= request.again;
            redo.recipe.allow_deletes |= request.allow_deletes;
        }
        Ok(Some(redos))
    }

    /// Does one roll on `manifest`, which it brings up to date.
    fn redo(
        &self,
        redo: &Redo,
        manifest: &mut Manifest,
        transaction: &Transaction,
    ) -> Result<Rolled> {
        let roll = &redo.request(manifest.rolls_of(redo.roll.date) > 0);
        let files = Some(&transaction.files);
        let started = self.open_roll(roll, &redo.recipe.files, files)?;
        let (updated, recipe) =
            self.update(roll, started, manifest, self.all_partitions(manifest)?, files)?;
        let hashes = &updated.received.hashes;
        let is_as_before = |(name, before): &(&String, &Vec<_>)| {
            hashes.get(*name).is_some_and(|now| now.starts_with(before))
        };
        if let Some((name, _)) = redo.expected.iter().find(|feed| !is_as_before(feed)) {
            let reason = format!("the feed of `{name}` has other records than it had");
            return Err(Error::refused(
                reason,
                format!("put its file back as it was, {ROLL_ANEW}"),
            ));
        } else if !recipe.delivered.starts_with(&redo.recipe.delivered) {
            let reason = "a source exit delivers other records than it did";
            return Err(Error::refused(
                reason,
                format!("have it deliver the same for each date, {ROLL_ANEW}"),
            ));
        }
        let command = Command { roll, arguments: roll.arguments(), recipe, plan_id: None };
        self.record(command, updated, manifest, files)
    }

    /// The refusal of a file that has changed, which is the likely cause of any error in its roll.
    fn changed_file(&self, redo: &Redo) -> Option<Error> {
        let has_changed = |file: &&FileEntry| {
            let now = self.reopen(file).and_then(|mut opened| opened.read_for_checksum());
            now.is_ok_and(|now| file.hash != Some(now.into()))
        };
        self.settings.check_interruption().ok()?;
        let mut uncopied =
            redo.recipe.files.iter().filter(|file| file.copy.is_none() && file.hash.is_some());
        uncopied.find(has_changed).map(|file| self.changed(file))
    }
}

/// The files that the undone rolls read, and that no roll reads any more.
fn replaced_files(undoing: &Undoing, redos: &[Redo]) -> Vec<String> {
    let recipes = undoing
        .dates
        .iter()
        .flat_map(|manifest| &manifest.rolls)
        .filter_map(|roll| roll.recipe.as_ref());
    let is_read = |old: &FileEntry| {
        redos.iter().flat_map(|redo| &redo.recipe.files).any(|file| file.is_same(old))
    };
    recipes
        .flat_map(|recipe| &recipe.files)
        .filter(|old| !is_read(old))
        .map(|old| old.shown.clone())
        .collect()
}

/// Says how the replay's `outputs` differ from those before, and withholds those that do not: their
/// users may have taken them away, and must not get them twice.
fn compare_outputs(
    undoing: &Undoing,
    outputs: &[OutputEntry],
    transaction: &Transaction,
) -> Result<Replay> {
    let before =
        undoing.dates.iter().flat_map(|manifest| &manifest.rolls).flat_map(|roll| &roll.outputs);
    let mut before: BTreeMap<_, _> =
        before.map(|output| (&output.path, (output.bytes, output.checksum.0))).collect();
    let mut replay = Replay::default();
    for output in outputs {
        if before.remove(&output.path) == Some((output.bytes, output.checksum.0)) {
            transaction.withhold(output)?;
        } else {
            replay.changed.push(output.path.clone());
        }
    }
    // A sifted copy has no bad records, so the rejects that its file had stay as they are.
    let has_sifted = |roll: &&RollEntry| {
        roll.recipe
            .iter()
            .flat_map(|recipe| &recipe.files)
            .any(|file| file.sifted.as_ref().is_some_and(|own| own.has_rejects))
    };
    let sifted = undoing.dates.iter().flat_map(|manifest| &manifest.rolls).filter(has_sifted);
    for output in
        sifted.flat_map(|roll| &roll.outputs).filter(|output| output.path.contains(".rejects."))
    {
        before.remove(&output.path);
    }
    replay.withdrawn = before.into_keys().cloned().collect();
    Ok(replay)
}
