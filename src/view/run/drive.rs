//! Gives a stage's views their records: key by key in the merge, batch by batch in a scan.

use crate::error::DataError;

use super::machine::{ExitSubject, Machine, Postponed, Source, TracedInput, ViewRejection};
use super::origin::{Position, RecordOrigin};
use super::outside::Outside;
use super::stage::{Reader, Stage, Turns};
use crate::error::{Error, Result};
use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::{Held, List, Selection, Tiers, Visitor, Walk};
use crate::record::{Gather, Origin, Rejection};
use crate::view::Root;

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
    pub fn scan<'b>(&'b self, batch: &Batch<'b>, file: &'b Origin, mut out: Gather) -> Result<()> {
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
        let late_origin = |postponed: &Postponed, _: &[u8], _: &Gather| match postponed.source {
            Source::Index(index) => origin(index),
            Source::Held(_) => unreachable!("a scan's records have indexes"),
        };
        let mut prior = batch.prior;
        let record_len = program.slots[slot].len();
        machine.traces_record =
            self.run.options.trace.as_ref().is_some_and(|trace| trace.shows(None));
        for (index, record) in (batch.first..).zip(batch.records.chunks_exact(record_len)) {
            if self.turns == Turns::ForAllViews || machine.has_postponed_much() {
                machine.take_turn(&mut out, late_origin)?;
            }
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
            machine.source = Source::Index(index);
            for reader in &self.readers {
                machine
                    .run_fusion(&reader.fusion, &mut out)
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
                    self.emit_rejection(&rejection, &machine, origin(index), record, &mut out)?;
                    break;
                }
            }
            machine
                .accept_record(&mut out)
                .map_err(|fault| self.failed(*fault, origin(index), &mut out))?;
        }
        machine.take_turn(&mut out, late_origin)?;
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
        machine: &Machine,
        origin: RecordOrigin,
        record: &[u8],
        outside: &mut dyn Outside<'b>,
    ) -> Result<()> {
        let program = self.run.program;
        let error = origin.error(0, &machine.frame.printable(reason));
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

    /// Runs one fusion on its `records` of the current key.
    #[inline(always)]
    fn read_key<'b: 'r, 'r>(
        &'b self,
        reader: &'b Reader<'b>,
        mut records: impl Iterator<Item = (Held<'b>, &'r [u8])>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Reader { input, ref fusion, slot, prior_slot, .. } = *reader;
        let entity = EntityId::from(slot);
        machine.is_replay = fusion.is_replay;
        machine.subject = ExitSubject::Key(entity);
        let trace = self.run.options.trace.as_ref().filter(|_| !fusion.is_replay);
        machine.traces_record = trace.is_some_and(|trace| trace.shows(Some(walk.key())));
        if let Some(prior) = prior_slot {
            machine.frame.set_missed(prior);
        }
        if !fusion.key_start.is_empty() {
            machine.run_routines(&fusion.key_start, walk).map_err(|fault| {
                self.failed(*fault, RecordOrigin::named("the start of a key".into()), walk)
            })?;
        }
        let mut last = None;
        while let Some((held, record)) = records.next() {
            last = Some((held, record));
            machine.frame.slots[slot].hold(held, || record);
            machine.source = Source::Held(held);
            let origin = |walk: &Walk<'b, '_>| self.origin(entity, held, record, walk);
            if machine.traces_record {
                machine.reading = TracedInput { input, name: origin(walk).to_string() };
            }
            if let Err(fault) = machine.run_fusion(fusion, walk) {
                let rest: Vec<_> = records.collect();
                return Err(self.first_fault(reader, *fault, (held, record), &rest, machine, walk));
            }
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
        if let Some((held, record)) = last.filter(|_| !fusion.key_end.is_empty()) {
            machine.run_routines(&fusion.key_end, walk).map_err(|fault| {
                self.failed(*fault, self.origin(entity, held, record, walk), walk)
            })?;
        }
        if machine.deferred.is_empty() { Ok(()) } else { machine.write_deferred(walk) }
    }

    /// The error for a fault on one record. Had the parts of the fusion run one after another, the earlier
    /// ones would have been through the `rest` of the key by now, so a fault of theirs comes first.
    #[cold]
    fn first_fault<'b>(
        &'b self,
        reader: &'b Reader<'b>,
        fault: Fault,
        failed: (Held<'b>, &[u8]),
        rest: &[(Held<'b>, &[u8])],
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Error {
        let program = self.run.program;
        let is_to_blame = |&view: &ViewId| {
            fault.site.is_none_or(|site| program.sites[site].view == program.views[view].name)
        };
        let mut earlier =
            reader.parts.iter().take_while(|part| !part.views.iter().any(is_to_blame));
        let first = earlier.find_map(|part| {
            let priors = std::iter::once(&failed).chain(rest);
            rest.iter().zip(priors).find_map(|(&(held, record), (_, prior))| {
                reader.prior_slot.inspect(|&slot| machine.frame.slots[slot].copy(prior));
                machine.frame.slots[reader.slot].hold(held, || record);
                machine.interpret_fusion(part, walk).err().map(|fault| (*fault, (held, record)))
            })
        });
        let (fault, (held, record)) = first.unwrap_or((fault, failed));
        self.failed(fault, self.origin(EntityId::from(reader.slot), held, record, walk), walk)
    }

    fn take_turn<'b>(&'b self, machine: &mut Machine<'b>, walk: &mut Walk<'b, '_>) -> Result<()> {
        machine.take_turn(walk, |postponed, record, walk| match postponed.source {
            Source::Held(held) => {
                self.origin(EntityId::from(postponed.rest.locals.slots[0]), held, record, walk)
            }
            Source::Index(_) => unreachable!("a merge's records are held"),
        })
    }

    /// Writes what the merge has accepted of the entities that other families will search.
    fn expose<'b>(&self, list: &mut List<'b>, walk: &mut Walk<'b, '_>) -> Result<()> {
        for lane in self.step.exposes.iter().map(|&entity| usize::from(entity)) {
            if walk.is_filled(lane) {
                walk.buffer(lane)?.list(
                    Selection::From { tiers: Tiers::NONE, feed: true },
                    &[],
                    list,
                );
                list.items.iter().try_for_each(|&held| walk.emit(lane, list.record(held)))?;
            }
        }
        Ok(())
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
            self.emit_rejection(&rejection, machine, origin, record, walk)?;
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
        let sources = self.step.buffer_sources(self.run.program);
        while walk.next_key()? {
            if self.turns == Turns::ForAllViews || machine.has_postponed_much() {
                self.take_turn(&mut machine, walk)?;
            }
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
            self.expose(&mut list, walk)?;
        }
        self.take_turn(&mut machine, walk)?;
        machine.count_overwrites(walk);
        machine.finish();
        Ok(())
    }
}
