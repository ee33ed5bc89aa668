//! Gives a stage's views their records: key by key in the merge, batch by batch in a scan.

use super::bulk::{BATCH_RECORDS, Columns, Recipe};
use super::exits::Subject;
use super::machine::Machine;
use super::origin::Whence;
use super::outside::Outside;
use super::stage::{Reader, Stage};
use crate::error::{DataError, Error, Hex, Result};
use crate::merge::{Held, List, Visitor, Walk};
use crate::record::{Gather, Origin, Rejection};
use crate::view::access::trim_end;
use crate::view::fault::{Fault, bad};
use crate::view::{Dataset, Root};

/// A larger key is not run in bulk, where each of its records would take memory in every column.
const MAX_KEY_RECORDS: usize = 16 * BATCH_RECORDS;

/// Records of a file, a pipe or an output.
#[derive(Default)]
pub struct Batch {
    /// How many batches come before it, and how many records.
    pub number: u64,
    pub first: u64,
    /// The record before its first, if there is one.
    pub prior: Vec<u8>,
    pub records: Vec<u8>,
}

/// The step's input record in hand, for the trace.
pub struct Reading {
    pub input: Dataset,
    pub name: String,
}

impl Stage<'_> {
    /// Runs the views on a batch of the step's input, which is `origin`.
    pub fn scan<'b>(&'b self, batch: &'b Batch, origin: &Origin, mut out: Gather) -> Result<()> {
        let (program, Root::Scan(input)) = (self.run.program, self.step.root) else {
            unreachable!("a merge is visited")
        };
        let (slot, prior_slot) = (program.catalog.number(input), program.prior_slot(input));
        let whence = |index: u64| Whence { place: Ok((origin, index)), slot, key: None };
        let (mut machine, mut prior, record_len) =
            (Machine::new(self, batch.number), &batch.prior[..], program.slots[slot].len());
        machine.traces_record =
            self.run.options.trace.as_ref().is_some_and(|trace| trace.shows(None));
        for (index, record) in (batch.first..).zip(batch.records.chunks_exact(record_len)) {
            machine.frame.slots[slot].lend(record);
            if !prior.is_empty() {
                machine.frame.slots[prior_slot].lend(prior);
            }
            prior = record;
            if machine.traces_record {
                machine.reading = Reading { input, name: whence(index).to_string() };
            }
            machine.subject = Subject::Record(index);
            for reader in &self.readers {
                machine
                    .run_team(reader.team, &mut out)
                    .map_err(|fault| self.failed(*fault, whence(index), &mut out))?;
                if let Some(rejection) = machine.rejection.take() {
                    self.emit_rejection(rejection, whence(index), record, &mut out)?;
                    break;
                }
            }
        }
        for (recipe, _) in &self.recipes {
            let mut columns = Columns::default();
            for (first, records) in (batch.first..)
                .step_by(BATCH_RECORDS)
                .zip(batch.records.chunks(BATCH_RECORDS * record_len))
            {
                columns.add_records(records.chunks_exact(record_len));
                let ran = machine.run_bulk(recipe, &mut columns, &mut out);
                ran.map_err(|(row, fault)| {
                    self.failed(*fault, whence(first + row as u64), &mut out)
                })?;
                columns.clear();
            }
        }
        machine.finish();
        Ok(())
    }

    #[cold]
    fn emit_rejection<'b>(
        &self,
        (reason, view): (Vec<u8>, usize),
        whence: Whence,
        record: &[u8],
        outside: &mut impl Outside<'b>,
    ) -> Result<()> {
        let (program, codepage) = (self.run.program, &self.run.program.catalog.codepage);
        let reason = codepage
            .printable(trim_end(&reason, codepage.space()))
            .unwrap_or_else(|| Hex(&reason).to_string());
        let error = whence.place.map_or_else(
            |name| DataError::new(name, &reason),
            |(origin, index)| origin.error(index, 0, &reason),
        );
        let rejection = Rejection {
            view: Some(program.views[view].name.clone()),
            ..Rejection::new(error, record)
        };
        outside.report_rejection(whence.slot, rejection)
    }

    /// Calls the source exits that add to buffers, if a feed has the current key.
    fn add_by_exits<'b>(
        &'b self,
        exits: &[usize],
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Some((entity, record)) = walk.fed() else { return Ok(()) };
        machine.frame.slots[entity].lend(record);
        machine.subject = Subject::Key(entity);
        let added = exits.iter().try_for_each(|&exit| machine.add_by(exit, walk));
        added.map_err(|fault| {
            self.failed(*fault, self.whence(entity, Held::Lent(record), record, walk), walk)
        })
    }

    /// The trace up to a fault is what explains it, so it is written out first.
    #[cold]
    pub(super) fn failed<'b>(
        &self,
        fault: Fault,
        whence: Whence,
        outside: &mut impl Outside<'b>,
    ) -> Error {
        if self.run.options.trace.is_some() {
            let _ = outside.flush();
        }
        fault.explain(self.run.program, whence)
    }

    /// Runs one team on `list`, its records of the current key.
    fn read_key<'b>(
        &'b self,
        reader: &Reader,
        list: &List<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Reader { team, slot, prior_slot, .. } = *reader;
        (machine.is_replay, machine.subject) = (team.is_replay, Subject::Key(slot));
        machine.traces_record = self
            .run
            .options
            .trace
            .as_ref()
            .is_some_and(|trace| !team.is_replay && trace.shows(Some(walk.key())));
        prior_slot.into_iter().for_each(|prior| machine.frame.forget(prior));
        for &held in &list.items {
            machine.frame.slots[slot].hold(held, || list.record(held));
            let whence = |walk: &Walk<'b, '_>| self.whence(slot, held, list.record(held), walk);
            if machine.traces_record {
                machine.reading = Reading { input: team.input, name: whence(walk).to_string() };
            }
            machine
                .run_team(team, walk)
                .map_err(|fault| self.failed(*fault, whence(walk), walk))?;
            if let Some(rejection) = machine.rejection.take() {
                let dropped = walk.reject(slot, held)?;
                if dropped.is_empty() {
                    let fault = bad(format!(
                        "`{}` can reject only a record that its feed brought: no implied deletion, and none that an insert has replaced",
                        self.run.program.views[rejection.1].name
                    ));
                    return Err(self.failed(*fault, whence(walk), walk));
                }
                for record in dropped.into_iter().filter_map(Held::lent).filter(|_| !team.is_replay)
                {
                    let whence = self.whence(slot, Held::Lent(record), record, walk);
                    self.emit_rejection(rejection.clone(), whence, record, walk)?;
                }
            }
            prior_slot.into_iter().for_each(|prior| machine.frame.copy_slot(prior, slot));
        }
        if !machine.deferred.is_empty() {
            machine.deferred.sort_by_key(|&(view, ..)| view);
            machine.deferred.drain(..).try_for_each(|(_, channel, record)| {
                walk.emit(channel, &machine.deferred_bytes[record])
            })?;
            machine.deferred_bytes.clear();
        }
        Ok(())
    }

    /// Runs a recipe on the keys that it has gathered.
    fn read_keys<'b>(
        &'b self,
        recipe: &'b Recipe,
        columns: &mut Columns<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        machine.is_replay = false;
        if columns.len() > 0
            && let Err((row, fault)) = machine.run_bulk(recipe, columns, walk)
        {
            let record = columns.input(row);
            return Err(self.failed(
                *fault,
                self.whence(recipe.slot, Held::Lent(record), record, walk),
                walk,
            ));
        }
        columns.clear();
        Ok(())
    }

    #[cold]
    fn whence<'b>(
        &self,
        entity: usize,
        held: Held<'b>,
        record: &[u8],
        walk: &Walk<'b, '_>,
    ) -> Whence<'b> {
        let facts = &self.run.program.catalog.entities[entity];
        let place = walk
            .locate(entity, held)
            .ok_or_else(|| format!("a record made for `{}` in this pass", facts.name));
        Whence { place, slot: entity, key: Some(facts.rules.key.show(record, true)) }
    }
}

impl Visitor for Stage<'_> {
    fn channels(&self) -> usize {
        self.run.program.channels()
    }

    /// An entity's slot, its lane and its position in the catalog are one number.
    fn visit<'b>(&'b self, walk: &mut Walk<'b, '_>) -> Result<()> {
        let (mut machine, mut list) = (Machine::new(self, walk.number), List::default());
        let mut batches: Vec<_> = self.recipes.iter().map(|_| Columns::default()).collect();
        let sources: Vec<_> = self.run.program.catalog.buffer_sources().collect();
        while walk.next_key()? {
            if !sources.is_empty() {
                self.add_by_exits(&sources, &mut machine, walk)?;
            }
            for reader in &self.readers {
                if walk.is_filled(reader.slot) {
                    walk.buffer(reader.slot)?.list(reader.selection, &[], &mut list);
                    self.read_key(reader, &list, &mut machine, walk)?;
                }
            }
            for ((recipe, readers), columns) in self.recipes.iter().zip(&mut batches) {
                if !walk.is_filled(recipe.slot) {
                    continue;
                }
                walk.buffer(recipe.slot)?.list(recipe.selection, &[], &mut list);
                if list.items.len() > MAX_KEY_RECORDS
                    || !list.items.is_empty() && !columns.add_key(recipe, &list, walk)?
                {
                    readers
                        .iter()
                        .try_for_each(|reader| self.read_key(reader, &list, &mut machine, walk))?;
                } else if columns.len() >= BATCH_RECORDS {
                    self.read_keys(recipe, columns, &mut machine, walk)?;
                }
            }
        }
        for ((recipe, _), columns) in self.recipes.iter().zip(&mut batches) {
            self.read_keys(recipe, columns, &mut machine, walk)?;
        }
        machine.finish();
        Ok(())
    }
}
