//! Takes the records of erased keys out of the copies that the store keeps for replays.
//!
//! A file with a header, totals or a layout of its own would no longer pass its intake without them. So its
//! copy is replaced by a *sifted* one: the other records, as they left the intake.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::civil::Date;

use super::Erased;
use super::traces::Traces;
use crate::copybook::Layout;
use crate::error::{Error, Result};
use crate::ids::FamilyId;
use crate::merge::{ErasedKeys, Key, KeyField, KeyHash};
use crate::record::ScratchFile;
use crate::repository::conform::fingerprint;
use crate::repository::{Repository, Roll};
use crate::store::{AmendmentEntry, FileEntry, KeptRecords, Manifest, NewFiles, Recipe, Sifted};
use crate::update::{self, NamedFile, Received, Report};
use crate::view::Dataset;

struct Sifter<'a> {
    repository: &'a Repository,
    erased: &'a update::Erased,
    /// The maker of new copies. A dry run has none.
    keeper: Option<&'a NewFiles<'a>>,
    /// The number of the next new copy.
    number: usize,
    met: Met,
}

/// What the copies have turned out to hold.
#[derive(Default)]
pub(super) struct Met {
    /// The hashes of their erased keys.
    pub keys: HashSet<KeyHash>,
    /// The bytes of their rejects.
    pub rejects: Vec<u8>,
}

#[derive(PartialEq)]
enum Sifting {
    /// The copy has no erased key.
    Needless,
    Done,
    /// The keys of its records cannot be told.
    Impossible,
}

/// A key that the records of some file have, and those of its values that are erased.
type ErasedIn<'a> = (Key, &'a ErasedKeys);

impl<'a> Sifter<'a> {
    /// The erased keys that the records of `dataset` may have, if it is known where they have them.
    fn keys_of(&self, dataset: Dataset) -> Option<Vec<ErasedIn<'a>>> {
        let definition = &self.repository.definition;
        if definition.intake(dataset).identify.is_some() {
            return None;
        }
        let mut keys = Vec::new();
        for (family, erased) in self.erased.iter_enumerated() {
            let Some(erased) = erased.as_deref() else { continue };
            match dataset {
                Dataset::Entity(id) if definition.entities[id].family != family => {}
                Dataset::Entity(id) => {
                    keys.push((definition.entities[id].rules.key.clone(), erased))
                }
                _ => {
                    let shape = definition.taken_shape(dataset);
                    let fields = definition
                        .members(family)
                        .find_map(|entity| namesakes(&entity.rules.key, &shape.schema.layout))?;
                    keys.push((Key::alone(fields, shape.codepage().clone()), erased));
                }
            }
        }
        Some(keys)
    }

    /// Sifts the copy of a file that the roll of `date` read, if it has an erased key, or has rejects, whose keys
    /// cannot be trusted.
    fn sift(&mut self, file: &mut FileEntry, date: Date) -> Result<Sifting> {
        let dataset = self.repository.definition.fed(&file.name).ok();
        let Some((dataset, keys)) =
            dataset.and_then(|dataset| Some((dataset, self.keys_of(dataset)?)))
        else {
            return Ok(Sifting::Impossible);
        };
        if keys.is_empty() {
            return Ok(Sifting::Needless);
        }
        let has_rejects = match self.read(file, dataset, date, &keys, None) {
            Ok((0, has_rejects)) if !has_rejects || file.sifted.is_some() => {
                return Ok(Sifting::Needless);
            }
            Ok((_, has_rejects)) => has_rejects,
            // Today's definition cannot read it.
            Err(Error::Refused { .. } | Error::Data(_)) => return Ok(Sifting::Impossible),
            Err(other) => return Err(other),
        };
        let Some(keeper) = self.keeper else { return Ok(Sifting::Done) };
        let mut others = self.repository.store.scratch().create()?;
        self.read(file, dataset, date, &keys, Some(&mut others))?;
        let KeptRecords { copy, hash } = self.keep(keeper, &file.name, others.into_mapping()?)?;
        let layout = fingerprint(self.repository.definition.taken_shape(dataset));
        file.copy = Some(copy);
        file.sifted =
            Some(Sifted { hash, layout, has_rejects, is_from_text: file.layout.is_none() });
        Ok(Sifting::Done)
    }

    /// Takes a copy through its intake, and gives `others` the records that have none of the `keys`. Returns how
    /// many have one, and whether there are rejects.
    fn read(
        &mut self,
        file: &FileEntry,
        dataset: Dataset,
        date: Date,
        keys: &[ErasedIn],
        mut others: Option<&mut ScratchFile>,
    ) -> Result<(usize, bool)> {
        let Repository { definition, store, .. } = self.repository;
        let named = NamedFile::given(dataset, file.shown.as_ref(), &Default::default());
        let (mut given, _) = self.repository.open_known(named, file)?;
        let pass = self.repository.pass(store.scratch());
        let record_len = definition.taken_shape(dataset).len();
        let mut count = 0;
        let mut kept = Vec::new();
        let rejects =
            given.read_through(definition, &Roll::new(date).options(), &pass, |records| {
                store.check_interruption()?;
                kept.clear();
                count += self.sort_out(records, record_len, keys, &mut kept);
                others.as_mut().map_or(Ok(()), |others| others.append(&kept))
            })?;
        rejects.iter().for_each(|reject| self.met.rejects.extend(&reject.bytes));
        Ok((count, !rejects.is_empty() || file.sifted.as_ref().is_some_and(|own| own.has_rejects)))
    }

    /// Adds to `kept` the `records` that have none of the `keys`, and returns how many have one.
    fn sort_out(
        &mut self,
        records: &[u8],
        record_len: usize,
        keys: &[ErasedIn],
        kept: &mut Vec<u8>,
    ) -> usize {
        let mut tests: Vec<_> = keys.iter().map(|(key, erased)| erased.test(key)).collect();
        let mut count = 0;
        for record in records.chunks(record_len) {
            match tests.iter_mut().position(|is_erased| is_erased(record)).map(|at| &keys[at]) {
                Some((key, erased)) => {
                    self.met.keys.insert(erased.hash(key, &key.common_key(record)));
                    count += 1;
                }
                None => kept.extend_from_slice(record),
            }
        }
        count
    }

    fn keep(
        &mut self,
        keeper: &NewFiles,
        name: &str,
        records: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<KeptRecords> {
        self.number += 1;
        keeper.keep(name, self.number - 1, records, self.repository.threads())
    }

    /// Sifts the records of an amendment, or drops them if they are in an earlier layout. Returns how many
    /// copies it has written anew.
    fn sift_amendment(&mut self, entry: &mut AmendmentEntry) -> Result<u64> {
        let definition = &self.repository.definition;
        let entity = definition
            .entity(&entry.entity)
            .ok()
            .filter(|entity| fingerprint(&entity.shape) == entry.layout);
        let Some(entity) = entity else {
            entry.records = None;
            return Ok(0);
        };
        let Some(erased) = &self.erased[entity.family] else { return Ok(0) };
        let keys = [(entity.rules.key.clone(), &**erased)];
        let mut count = 0;
        for kept in entry.records.iter_mut().flatten() {
            let mut others = Vec::new();
            let records = self.repository.store.kept_records(kept)?;
            if self.sort_out(&records, entity.rules.record_len, &keys, &mut others) > 0 {
                count += 1;
                if let Some(keeper) = self.keeper {
                    *kept = self.keep(keeper, &entity.name, others)?;
                }
            }
        }
        Ok(count)
    }
}

/// The fields that have the names and the types of the common ones of `key`, if every record of `layout` has them.
fn namesakes(key: &Key, layout: &Layout) -> Option<Vec<KeyField>> {
    let namesake = |common: &KeyField| {
        let field = KeyField::named(layout, &common.name).ok()?;
        let is_in_branch = layout.lineage(field.item).any(|item| layout.is_branch(item));
        (!is_in_branch && field.number.is_some() == common.number.is_some()).then_some(field)
    };
    key.fields[..key.common_fields].iter().map(namesake).collect()
}

fn drop_copy(file: &mut FileEntry) {
    file.copy = None;
    file.sifted = None;
}

impl Repository {
    /// Takes one family's erased `keys` out of the copies of `states`, of which the current one is the first.
    pub(super) fn sift_kept_copies(
        &self,
        states: &mut [Manifest],
        family: FamilyId,
        keys: &ErasedKeys,
        traces: &Traces,
        keeper: Option<&NewFiles>,
        report: &mut Erased,
    ) -> Result<Met> {
        let families = self.definition.views.catalog.families.keys();
        let erased = &families.map(|own| (own == family).then(|| Arc::new(keys.clone()))).collect();
        let mut sifter =
            Sifter { repository: self, erased, keeper, number: 0, met: Met::default() };
        let current = states[0].clone();
        for state in states.iter_mut().filter(|state| state.can_be_undone(&current)) {
            let date = state.date.expect("it has been rolled");
            let recipes = state.rolls.iter_mut().filter_map(|roll| roll.recipe.as_mut());
            for file in
                recipes.flat_map(|recipe| &mut recipe.files).filter(|file| file.copy.is_some())
            {
                match sifter.sift(file, date)? {
                    Sifting::Done => report.rewritten_copies += 1,
                    Sifting::Impossible if traces.may_be_in_file(&mut self.reopen(file)?)? => {
                        drop_copy(file);
                        report.dropped_copies.push(file.shown.clone());
                    }
                    _ => {}
                }
            }
            for amendment in &mut state.amendments {
                report.rewritten_copies += sifter.sift_amendment(amendment)?;
            }
        }
        Ok(sifter.met)
    }

    /// Keeps the copies of a new roll's files from bringing erased keys into the store. Returns notes for the user.
    pub(in crate::repository) fn sift_new_copies(
        &self,
        recipe: &mut Recipe,
        report: &Report,
        received: &Received,
        manifest: &Manifest,
        keeper: &NewFiles,
    ) -> Result<Vec<String>> {
        if manifest.erasures.is_none() {
            return Ok(Vec::new());
        }
        let erased = &self.erased_keys(manifest)?;
        let mut sifter = Sifter {
            repository: self,
            erased,
            keeper: Some(keeper),
            number: recipe.files.len(),
            met: Met::default(),
        };
        let has_met_keys = |entity: &String| report.entities[entity].erased > 0;
        let mut notes = Vec::new();
        for file in recipe.files.iter_mut().filter(|file| file.copy.is_some()) {
            let dataset = self.definition.fed(&file.name)?;
            let is_identified = self.definition.intake(dataset).identify.is_some();
            let is_own_feed = matches!(dataset, Dataset::Entity(_));
            let is_suspect = !is_own_feed
                || is_identified
                || has_met_keys(&file.name)
                || report.rejects.contains_key(&file.name);
            let has_brought_keys = is_own_feed && has_met_keys(&file.name)
                || file.identifies_roll && received.made_for.iter().any(has_met_keys);
            if is_suspect
                && sifter.sift(file, report.date)? == Sifting::Impossible
                && has_brought_keys
            {
                drop_copy(file);
                notes.push(format!(
                    "no copy of {} is kept, because it may hold an erased key",
                    file.shown
                ));
            }
        }
        Ok(notes)
    }
}
