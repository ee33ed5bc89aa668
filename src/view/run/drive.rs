//! Gives a stage's views their records: key by key in the merge, batch by batch in a scan.

use crate::error::DataError;

use super::machine::{ExitSubject, Machine, TracedInput, ViewRejection};
use super::origin::{Position, RecordOrigin};
use super::outside::Outside;
use super::stage::{Reader, Stage};
use crate::error::{Error, Hex, Result};
use crate::ids::{EntityId, ExitId};
use crate::merge::{Held, List, Visitor, Walk};
use crate::record::{Gather, Origin, Rejection};
use crate::view::Root;
use crate::view::access::trim_end;
use crate::view::fault::{Fault, bad_data};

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
                    .run_team(&reader.team, &mut out)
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

    /// Runs one team on its `records` of the current key.
    #[inline(always)]
    fn read_key<'b: 'r, 'r>(
        &'b self,
        reader: &'b Reader<'b>,
        records: impl Iterator<Item = (Held<'b>, &'r [u8])>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Reader { input, ref team, slot, prior_slot, .. } = *reader;
        let entity = EntityId::from(slot);
        machine.is_replay = team.is_replay;
        machine.subject = ExitSubject::Key(entity);
        let trace = self.run.options.trace.as_ref().filter(|_| !team.is_replay);
        machine.traces_record = trace.is_some_and(|trace| trace.shows(Some(walk.key())));
        if let Some(prior) = prior_slot {
            machine.frame.set_missed(prior);
        }
        for (held, record) in records {
            machine.frame.slots[slot].hold(held, || record);
            let origin = |walk: &Walk<'b, '_>| self.origin(entity, held, record, walk);
            if machine.traces_record {
                machine.reading = TracedInput { input, name: origin(walk).to_string() };
            }
            machine
                .run_team(team, walk)
                .map_err(|fault| self.failed(*fault, origin(walk), walk))?;
            if machine.rejection.is_some() {
                self.reject(entity, held, record, machine, walk)?;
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
        if machine.deferred.is_empty() { Ok(()) } else { machine.write_deferred(walk) }
    }

    /// Takes the record that a view has just rejected out of its buffer.
    #[inline(never)]
    fn reject<'b>(
        &'b self,
        entity: EntityId,
        held: Held<'b>,
        record: &[u8],
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let rejection = machine.rejection.take().expect("the record is rejected");
        let origin = |walk: &Walk<'b, '_>| self.origin(entity, held, record, walk);
        let dropped = walk.reject(entity.into(), held)?;
        machine.note_change(entity);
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
        for record in dropped.into_iter().filter_map(Held::lent).filter(|_| !machine.is_replay) {
            let origin = self.origin(entity, Held::Lent(record), record, walk);
            self.emit_rejection(&rejection, origin, record, walk)?;
        }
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
        let sources: Vec<_> = self.run.program.catalog.buffer_sources().collect();
        while walk.next_key()? {
            machine.note_next_key();
            if !machine.posted.is_empty() {
                // Clearing takes as long as the set is large, so a crowded key must not leave it so.
                machine.posted.clear();
                machine.posted.shrink_to(USUAL_KEY_RECORDS);
            }
            if !sources.is_empty() {
                self.call_source_exits(&sources, &mut machine, walk)?;
            }
            for reader @ &Reader { slot, selection, .. } in &self.readers {
                if let Some(records) = walk.together(slot, selection) {
                    let records = records.chunks(self.run.program.slots[slot].len());
                    let lent = records.map(|record| (Held::Lent(record), record));
                    self.read_key(reader, lent, &mut machine, walk)?;
                } else if walk.is_filled(slot) {
                    walk.buffer(slot)?.list(selection, &[], &mut list);
                    let listed = list.items.iter().map(|&held| (held, list.record(held)));
                    self.read_key(reader, listed, &mut machine, walk)?;
                }
            }
        }
        machine.count_overwrites(walk);
        machine.finish();
        Ok(())
    }
}
