//! Gives a stage's views their records: key by key in the merge, batch by batch in a scan.

use super::bulk::{BATCH_RECORDS, BulkPlan, ColumnBatch};
use crate::error::DataError;

use super::machine::{ExitSubject, Machine, TracedInput, ViewRejection};
use super::origin::{Position, RecordOrigin};
use super::outside::Outside;
use super::stage::{GroupReader, Stage};
use crate::error::{Error, Hex, Result};
use crate::ids::{EntityId, ExitId};
use crate::merge::{Held, List, Visitor, Walk};
use crate::record::{Gather, Origin, Rejection};
use crate::view::Root;
use crate::view::access::trim_end;
use crate::view::fault::{Fault, bad_data};

/// The most records of one key that run in bulk, where each takes memory in every column.
const MAX_KEY_RECORDS: usize = 16 * BATCH_RECORDS;

const USUAL_KEY_RECORDS: usize = 64;

/// Records of a file, a pipe or an output.
pub struct Batch<'a> {
    /// The number of batches before it.
    pub number: u64,
    /// The number of records before it.
    pub first: u64,
    /// The record before its first, if there is one.
    pub prior: &'a [u8],
    pub records: &'a [u8],
    /// The indexes of the input's records that earlier steps have rejected, in rising order.
    pub rejected: &'a [u64],
}

impl<'a> Batch<'a> {
    /// Its stretches of at most `most` records that are not rejected, each with its first index.
    fn stretches(&self, record_len: usize, most: usize) -> impl Iterator<Item = (u64, &'a [u8])> {
        let end = self.first + (self.records.len() / record_len) as u64;
        let before = |index| self.rejected.partition_point(|&rejected| rejected < index);
        let gaps = &self.rejected[before(self.first)..before(end)];
        let starts = std::iter::once(self.first).chain(gaps.iter().map(|gap| gap + 1));
        let offset = move |index: u64| (index - self.first) as usize * record_len;
        starts.zip(gaps.iter().copied().chain([end])).flat_map(move |(start, end)| {
            (start..)
                .step_by(most)
                .zip(self.records[offset(start)..offset(end)].chunks(most * record_len))
        })
    }
}

impl Stage<'_> {
    /// Runs the views on a batch of the step's input, which comes from `file`.
    pub fn scan<'b>(&'b self, batch: &Batch<'b>, file: &Origin, mut out: Gather) -> Result<()> {
        let program = self.run.program;
        let Root::Scan(input) = self.step.root else { unreachable!("a merge is visited") };
        let slot = program.catalog.number(input);
        let prior_slot = program.prior_slot(input);
        let origin = |index: u64| RecordOrigin {
            position: Position::InFile { file, index },
            slot: Some(slot),
            key: None,
        };
        let mut machine = Machine::new(self, batch.number);
        let mut prior = batch.prior;
        let record_len = program.slots[slot].len();
        machine.traces_record =
            self.run.options.trace.as_ref().is_some_and(|trace| trace.shows(None));
        for (index, record) in (batch.first..).zip(batch.records.chunks_exact(record_len)) {
            machine.frame.slots[slot].lend(record);
            if !prior.is_empty() {
                machine.frame.slots[prior_slot].lend(prior);
            }
            prior = record;
            if batch.rejected.binary_search(&index).is_ok() {
                continue;
            }
            if machine.traces_record {
                machine.reading = TracedInput { input, name: origin(index).to_string() };
            }
            machine.subject = ExitSubject::Record(index);
            for reader in &self.readers {
                machine
                    .run_group(&reader.team, &mut out)
                    .map_err(|fault| self.failed(*fault, origin(index), &mut out))?;
                if let Some(rejection) = machine.rejection.take() {
                    if machine.withdraw_record()
                        || self.run.plan.earlier_poster(program, self.step).is_some()
                    {
                        return Err(self.failed(
                            *self.posted_already(&rejection),
                            origin(index),
                            &mut out,
                        ));
                    }
                    self.emit_rejection(&rejection, origin(index), record, &mut out)?;
                    break;
                }
            }
            machine
                .accept_record(&mut out)
                .map_err(|fault| self.failed(*fault, origin(index), &mut out))?;
        }
        for (bulk_plan, _) in &self.bulk_plans {
            let mut columns = ColumnBatch::default();
            for (first, records) in batch.stretches(record_len, BATCH_RECORDS) {
                columns.add_records(records.chunks_exact(record_len));
                let ran = machine.run_bulk(bulk_plan, &mut columns, &mut out);
                ran.map_err(|(row, fault)| {
                    self.failed(*fault, origin(first + row as u64), &mut out)
                })?;
                columns.clear();
            }
        }
        machine.finish();
        Ok(())
    }

    #[cold]
    fn posted_already(&self, rejection: &ViewRejection) -> Box<Fault> {
        let view = &self.run.program.views[rejection.view].name;
        let problem = format!(
            "`{view}` rejects a record that has been posted, and that cannot be taken back"
        );
        let help = "put every REJECT of this input into one view, before its first WRITE";
        DataError::new("", problem).help(help.to_owned()).into()
    }

    #[cold]
    fn emit_rejection<'b>(
        &self,
        ViewRejection { reason, view }: &ViewRejection,
        origin: RecordOrigin,
        record: &[u8],
        outside: &mut dyn Outside<'b>,
    ) -> Result<()> {
        let program = self.run.program;
        let codepage = &self.run.program.catalog.codepage;
        let reason = codepage
            .printable(trim_end(reason, codepage.space()))
            .unwrap_or_else(|| Hex(reason).to_string());
        let error = origin.error(0, &reason);
        let dataset = origin.slot.expect("only a step's input can be rejected");
        let rejection = Rejection {
            view: Some(program.views[*view].name.clone()),
            ..Rejection::new(error, record)
        };
        outside.report_rejection(dataset, rejection)
    }

    /// Calls the source exits that add to buffers, if a feed has the current key.
    fn call_source_exits<'b>(
        &'b self,
        exits: &[ExitId],
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Some((lane, record)) = walk.fed() else { return Ok(()) };
        let entity = EntityId::from(lane);
        machine.frame.slots[lane].lend(record);
        machine.subject = ExitSubject::Key(entity);
        let added = exits.iter().try_for_each(|&exit| machine.call_source_exit(exit, walk));
        added.map_err(|fault| {
            self.failed(*fault, self.origin(entity, Held::Lent(record), record, walk), walk)
        })
    }

    /// The error for a fault. The trace up to the fault explains it, so that is written out first.
    #[cold]
    pub(super) fn failed<'b>(
        &self,
        fault: Fault,
        origin: RecordOrigin,
        outside: &mut dyn Outside<'b>,
    ) -> Error {
        if self.run.options.trace.is_some() {
            let _ = outside.flush();
        }
        fault.explain(self.run.program, origin)
    }

    /// Runs one group on `list`, its records of the current key.
    fn read_key<'b>(
        &'b self,
        reader: &GroupReader<'b>,
        list: &List<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let GroupReader { group, slot, prior_slot, .. } = *reader;
        let entity = EntityId::from(slot);
        machine.is_replay = group.is_replay;
        machine.subject = ExitSubject::Key(entity);
        machine.traces_record = self
            .run
            .options
            .trace
            .as_ref()
            .is_some_and(|trace| !group.is_replay && trace.shows(Some(walk.key())));
        if let Some(prior) = prior_slot {
            machine.frame.set_missed(prior);
        }
        for &held in &list.items {
            machine.frame.slots[slot].hold(held, || list.record(held));
            let origin = |walk: &Walk<'b, '_>| self.origin(entity, held, list.record(held), walk);
            if machine.traces_record {
                machine.reading =
                    TracedInput { input: group.input, name: origin(walk).to_string() };
            }
            machine
                .run_group(&reader.team, walk)
                .map_err(|fault| self.failed(*fault, origin(walk), walk))?;
            if let Some(rejection) = machine.rejection.take() {
                let dropped = walk.reject(slot, held)?;
                let was_posted = |own: &Held| {
                    own.lent().is_some_and(|own| machine.posted.contains(&own.as_ptr().addr()))
                };
                if dropped.iter().any(was_posted) | machine.withdraw_record() {
                    return Err(self.failed(*self.posted_already(&rejection), origin(walk), walk));
                }
                if dropped.is_empty() {
                    let fault = bad_data(format!(
                        "`{}` can reject only a record that its feed brought: no implied deletion, and none that an insert has replaced",
                        self.run.program.views[rejection.view].name
                    ));
                    return Err(self.failed(*fault, origin(walk), walk));
                }
                for record in
                    dropped.into_iter().filter_map(Held::lent).filter(|_| !group.is_replay)
                {
                    let origin = self.origin(entity, Held::Lent(record), record, walk);
                    self.emit_rejection(&rejection, origin, record, walk)?;
                }
            } else if machine
                .accept_record(walk)
                .map_err(|fault| self.failed(*fault, origin(walk), walk))?
            {
                machine.posted.extend(held.lent().map(|own| own.as_ptr().addr()));
            }
            if let Some(prior) = prior_slot {
                machine.frame.copy_slot(prior, slot);
            }
        }
        if !machine.deferred.is_empty() {
            machine.deferred.sort_by_key(|write| write.view);
            for write in machine.deferred.drain(..) {
                walk.emit(write.channel, &machine.deferred_bytes[write.bytes])?;
            }
            machine.deferred_bytes.clear();
        }
        Ok(())
    }

    /// Runs a bulk plan on the keys that it has gathered.
    fn read_keys<'b>(
        &'b self,
        bulk_plan: &'b BulkPlan,
        columns: &mut ColumnBatch<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        machine.is_replay = false;
        if columns.len() > 0
            && let Err((row, fault)) = machine.run_bulk(bulk_plan, columns, walk)
        {
            let record = columns.input(row);
            return Err(self.failed(
                *fault,
                self.origin(EntityId::from(bulk_plan.slot), Held::Lent(record), record, walk),
                walk,
            ));
        }
        columns.clear();
        Ok(())
    }

    #[cold]
    fn origin<'b>(
        &self,
        entity: EntityId,
        held: Held<'b>,
        record: &[u8],
        walk: &Walk<'b, '_>,
    ) -> RecordOrigin<'b> {
        let facts = &self.run.program.catalog.entities[entity];
        let position = match walk.locate(entity.into(), held) {
            Some((file, index)) => Position::InFile { file, index },
            None => Position::Named(format!("a record made for `{}` in this pass", facts.name)),
        };
        RecordOrigin {
            position,
            slot: Some(entity.into()),
            key: Some(facts.rules.key.show(record, true)),
        }
    }
}

impl Visitor for Stage<'_> {
    fn channels(&self) -> usize {
        self.run.program.channels()
    }

    /// An entity's slot, its lane and its id are one number.
    fn visit<'b>(&'b self, walk: &mut Walk<'b, '_>) -> Result<()> {
        let mut machine = Machine::new(self, walk.number);
        let mut list = List::default();
        let mut batches: Vec<_> = self.bulk_plans.iter().map(|_| ColumnBatch::default()).collect();
        let sources: Vec<_> = self.run.program.catalog.buffer_sources().collect();
        while walk.next_key()? {
            if !machine.posted.is_empty() {
                // Clearing takes as long as the set is large, so a crowded key must not leave it so.
                machine.posted.clear();
                machine.posted.shrink_to(USUAL_KEY_RECORDS);
            }
            if !sources.is_empty() {
                self.call_source_exits(&sources, &mut machine, walk)?;
            }
            for reader in &self.readers {
                if walk.is_filled(reader.slot) {
                    walk.buffer(reader.slot)?.list(reader.selection, &[], &mut list);
                    self.read_key(reader, &list, &mut machine, walk)?;
                }
            }
            for ((bulk_plan, readers), columns) in self.bulk_plans.iter().zip(&mut batches) {
                if !walk.is_filled(bulk_plan.slot) {
                    continue;
                }
                walk.buffer(bulk_plan.slot)?.list(bulk_plan.selection, &[], &mut list);
                if list.items.len() > MAX_KEY_RECORDS
                    || !list.items.is_empty() && !columns.add_key(bulk_plan, &list, walk)?
                {
                    readers
                        .iter()
                        .try_for_each(|reader| self.read_key(reader, &list, &mut machine, walk))?;
                } else if columns.len() >= BATCH_RECORDS {
                    self.read_keys(bulk_plan, columns, &mut machine, walk)?;
                }
            }
        }
        for ((bulk_plan, _), columns) in self.bulk_plans.iter().zip(&mut batches) {
            self.read_keys(bulk_plan, columns, &mut machine, walk)?;
        }
        machine.finish();
        Ok(())
    }
}
