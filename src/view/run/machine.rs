//! Carries out statements, for the records of one range or batch.

use std::ops::Range;

use foldhash::HashSet;
use typed_index_collections::TiVec;

use super::frame::Frame;
use super::fusion::{Fusion, Member};
use super::keyed_rows::KeyedRows;
use super::outside::Outside;
use super::postings::{HeldWrite, Postings};
use super::snapshot::Snapshots;
use super::stage::{PipeReaders, Stage};
use crate::codec::Exact;
use crate::error::Result;
use crate::exit::Instance;
use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::{Held, List};
use crate::parallel::lock;
use crate::view::Dataset;
use crate::view::access::Slots;
use crate::view::fault::{FaultResult, bad_data};
use crate::view::plan::Guard;

use crate::view::program::{Action, Branch, Remainder, Route, Statement, Summary, Text};
use crate::view::summary_cell::PLACE_BYTES;

/// Whether a view goes on with its record after a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// A SELECTIF, a SKIPIF, a REJECT or an exit has ended the view's work on the record.
    Stop,
}

impl Flow {
    #[inline(always)]
    pub fn continue_if(condition: bool) -> Self {
        if condition { Self::Continue } else { Self::Stop }
    }
}

/// The step's current input record, as the trace names it.
pub struct TracedInput {
    pub input: Dataset,
    pub name: String,
}

/// The record that a monitor is told an exit was called for.
#[derive(Clone, Copy)]
pub enum ExitSubject {
    None,
    /// The key of the record in this entity's slot.
    Key(EntityId),
    /// A file's record, by its index from 0.
    Record(u64),
}

/// A REJECT of the input record.
pub struct ViewRejection {
    /// The reason, in the repository's code page.
    pub reason: Vec<u8>,
    pub view: ViewId,
}

/// A WRITE that waits for the end of the key.
pub struct DeferredWrite {
    pub view: ViewId,
    pub channel: usize,
    /// The record's place in the machine's `deferred_bytes`.
    pub bytes: Range<usize>,
}

/// Where the step's current record lies: in a merge's input, or after so many records of a file.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Held(Held<'a>),
    Index(u64),
}

/// The remainder of a view's work on a record.
#[derive(Clone, Copy)]
pub struct Postponed<'a> {
    pub rest: &'a Remainder,
    pub source: Source<'a>,
}

pub struct Machine<'a> {
    pub stage: &'a Stage<'a>,
    pub frame: Frame<'a>,
    pub counters: Vec<u64>,
    /// The rows that this machine has added up, by summary.
    pub accumulators: Vec<KeyedRows>,
    /// The position of the last record added to a summary, for FIRST and LAST. It rises through all
    /// ranges of the step.
    place: u128,
    /// Whether the current group is a replay, so that only its inserts and tokens count.
    pub is_replay: bool,
    /// Whether the trace shows the current input record, and the current view.
    pub traces_record: bool,
    pub traces_view: bool,
    pub reading: TracedInput,
    pub deferred: Vec<DeferredWrite>,
    pub deferred_bytes: Vec<u8>,
    /// The instance of each exit that this machine has taken.
    pub instances: TiVec<ExitId, Option<Instance>>,
    pub subject: ExitSubject,
    pub source: Source<'a>,
    /// Whether it has the step's run-wide state. Until then, what needs that is postponed, with a
    /// snapshot for each.
    pub has_turn: bool,
    pub postponed: Vec<Postponed<'a>>,
    pub snapshots: Snapshots<'a>,
    pub rejection: Option<ViewRejection>,
    pub postings: Postings,
    /// The addresses of the current key's records that have been posted, in a merge with REJECTs.
    pub posted: HashSet<usize>,
    /// Buffers that are kept to be used again.
    pub exit_record: Vec<u8>,
    pub exit_list: List<'a>,
    pub lists: Vec<List<'a>>,
    pub words: Vec<u64>,
    #[cfg(feature = "jit")]
    pub native: super::native::State,
}

impl<'a> Machine<'a> {
    /// A machine for the range or batch that `number` others precede.
    pub fn new(stage: &'a Stage<'a>, number: u64) -> Self {
        let program = stage.run.program;
        let accumulators = lock(&stage.accumulators).pop();
        let accumulators = accumulators
            .unwrap_or_else(|| program.summaries.iter().map(Summary::no_rows).collect());
        Self {
            stage,
            frame: Frame::new(stage.run),
            counters: vec![0; program.counters],
            accumulators,
            place: u128::from(number) << 64,
            is_replay: false,
            traces_record: false,
            traces_view: false,
            reading: TracedInput { input: Dataset::Entity(EntityId::from(0)), name: String::new() },
            deferred: Vec::new(),
            deferred_bytes: Vec::new(),
            instances: program.catalog.exits.iter().map(|_| None).collect(),
            subject: ExitSubject::None,
            source: Source::Index(0),
            has_turn: false,
            postponed: Vec::new(),
            snapshots: Snapshots::default(),
            rejection: None,
            postings: Postings::default(),
            posted: HashSet::default(),
            exit_record: Vec::new(),
            exit_list: List::default(),
            lists: Vec::new(),
            words: Vec::new(),
            #[cfg(feature = "jit")]
            native: super::native::State::new(program),
        }
    }

    /// Hands its counts and its summaries' rows to the stage.
    pub fn finish(mut self) {
        if self.has_turn {
            self.hand_on_state();
        }
        let Stage { run, step, .. } = self.stage;
        for &view in
            step.groups.iter().filter(|group| group.is_replay).flat_map(|group| &group.views)
        {
            self.counters[run.program.views[view].counters.clone()].fill(0);
        }
        for (total, count) in lock(&run.counters).iter_mut().zip(&self.counters) {
            *total += count;
        }
        lock(&self.stage.accumulators).push(std::mem::take(&mut self.accumulators));
    }

    /// Runs each view of `fusion` on the record in its input's slot.
    pub fn interpret_fusion(
        &mut self,
        fusion: &Fusion<'a>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let run = self.stage.run;
        for &token in &fusion.tokens {
            self.frame.slots[token].found = false;
        }
        let traced_outer_view = self.traces_view;
        for &Member { id, token, counter, body } in &fusion.members {
            if token.is_some_and(|token| !self.frame.slots[token].found) {
                continue;
            }
            if run.is_disabled(id) {
                continue;
            }
            self.counters[counter] += 1;
            if self.traces_record {
                self.trace_view(id, outside)?;
            }
            if self.block(body, outside)? == Flow::Stop {
                self.counters[counter + 1] += 1;
                if let Some(rejection) = &mut self.rejection {
                    rejection.view = id;
                    break;
                }
            }
        }
        self.traces_view = traced_outer_view;
        Ok(())
    }

    pub fn block(
        &mut self,
        block: &'a [Statement],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        for statement in block {
            let flow = if self.traces_view && statement.is_traced {
                self.execute_traced(statement, outside)
            } else {
                self.execute(&statement.action, outside)
            };
            if flow.map_err(|fault| fault.at(statement.site))? == Flow::Stop {
                return Ok(Flow::Stop);
            }
        }
        Ok(Flow::Continue)
    }

    #[inline(always)]
    pub fn execute(
        &mut self,
        action: &'a Action,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        let frame = &mut self.frame;
        match action {
            Action::Select(test) => return frame.test(test).map(Flow::continue_if),
            Action::If(branches) => return self.branch(branches, outside),
            Action::Block(block) => return self.block(block, outside),
            Action::ForEach(search, body) => return self.for_each(search, body, outside),
            Action::Entries { variable, count, body } => {
                for entry in 1..=frame.bounded(count)? {
                    self.frame.numbers[*variable] = Exact::new(entry as i128, 0);
                    if self.block(body, outside)? == Flow::Stop {
                        return Ok(Flow::Stop);
                    }
                }
            }
            Action::SetNumber(field, number) => frame.store_number(field, frame.number(number)?)?,
            Action::SetText(field, text) => {
                self.with_text(text, |frame, bytes| frame.store_text(field, bytes))?
            }
            Action::Copy { to, from } => frame.copy_field(to, from)?,
            Action::MoveBranches { moves, from, to, first_variable } => {
                frame.move_branches(moves, *from, *to, *first_variable)?
            }
            Action::LetNumber(variable, number) => {
                frame.numbers[*variable] = frame.number(number)?
            }
            Action::LetText(variable, text) => self.with_text(text, |frame, bytes| {
                std::mem::swap(&mut frame.texts[*variable], bytes);
                Ok(())
            })?,
            Action::Start { slot, from: Some(from) } => frame.copy_slot(*slot, *from),
            Action::Start { slot, from: None } => frame.start(*slot),
            Action::Resize { first, old, new } => frame.resize(first, *old, new)?,
            Action::SetMissed(slot) => frame.set_missed(*slot),
            Action::Lookup(lookup) => self.lookup(lookup, outside)?,
            Action::LookupByExit(call, lookup) => {
                return self.lookup_by_exit(call, lookup, outside);
            }
            Action::InOrder(rest) => return self.run_in_order(rest, outside),
            Action::Fail(reason) => return Err(bad_data(frame.printable(&frame.text(reason)?))),
            Action::Reject(reason) => {
                let reason = frame.text(reason)?.to_vec();
                // The fusion knows which view is running, and fills it in.
                self.rejection = Some(ViewRejection { reason, view: ViewId::from(0) });
                return Ok(Flow::Stop);
            }
            Action::Write { slot, to, counter, exit: Some(call) } => {
                return self.write_through(call, *slot, *to, *counter, outside);
            }
            Action::Write { slot, to, counter, exit: None } => {
                self.counters[*counter] += 1;
                self.write(*slot, *to, *counter, outside)?;
            }
        }
        Ok(Flow::Continue)
    }

    /// Hands `keep` the value of `text`. It is made outside the frame, because it may come from the
    /// place that it goes into.
    #[inline(never)]
    fn with_text(
        &mut self,
        text: &Text,
        keep: impl FnOnce(&mut Frame, &mut Vec<u8>) -> FaultResult<()>,
    ) -> FaultResult<()> {
        let mut bytes = self.frame.buffers.take();
        self.frame.append(text, &mut bytes)?;
        keep(&mut self.frame, &mut bytes)?;
        self.frame.buffers.give_back(bytes);
        Ok(())
    }

    #[inline(never)]
    fn branch(
        &mut self,
        branches: &'a [Branch],
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<Flow> {
        for Branch { site, is_traced, test, body } in branches {
            if self.traces_view && *is_traced {
                self.trace_site(*site, outside)?;
            }
            if test
                .as_ref()
                .map_or(Ok(true), |test| self.frame.test(test))
                .map_err(|fault| fault.at(*site))?
            {
                return self.block(body, outside);
            }
        }
        Ok(Flow::Continue)
    }

    #[inline(never)]
    pub fn write(
        &mut self,
        slot: usize,
        to: Route,
        counter: usize,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let guard = self.stage.guards[counter];
        let must_hold = guard != Guard::None && self.postings.must_hold(guard);
        match to {
            Route::Token(token) => self.frame.copy_slot(token, slot),
            Route::Pipe(_) if self.is_replay => {}
            Route::Pipe(pipe) => self.pipe(pipe, slot, must_hold.then_some(counter), outside)?,
            _ if must_hold => self.postings.hold(self.frame.slots[slot].bytes(), to, counter),
            _ => self.send(slot, to, outside)?,
        }
        Ok(())
    }

    /// Hands over the record in `slot`, for good.
    #[inline(always)]
    pub fn send(
        &mut self,
        slot: usize,
        to: Route,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let record = self.frame.slots[slot].bytes();
        match to {
            Route::Buffer(entity) => {
                outside.insert(entity, record)?;
                self.note_change(entity);
            }
            _ if self.is_replay => {}
            Route::Channel(channel) => outside.emit(channel, record)?,
            Route::Deferred { channel, view } => {
                let start = self.deferred_bytes.len();
                self.deferred_bytes.extend_from_slice(record);
                self.deferred.push(DeferredWrite {
                    view,
                    channel,
                    bytes: start..start + record.len(),
                });
            }
            Route::Summary(summary) => self.summarise(summary, slot)?,
            Route::Pipe(_) | Route::Token(_) => unreachable!("its readers have run"),
        }
        Ok(())
    }

    /// Writes what has waited for the end of the key, view by view.
    pub fn write_deferred(&mut self, outside: &mut dyn Outside<'a>) -> Result<()> {
        self.deferred.sort_by_key(|write| write.view);
        for write in self.deferred.drain(..) {
            outside.emit(write.channel, &self.deferred_bytes[write.bytes])?;
        }
        self.deferred_bytes.clear();
        Ok(())
    }

    /// Posts the held inserts into `entity`, or all that is held.
    #[inline(never)]
    pub fn release(
        &mut self,
        entity: Option<EntityId>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let program = self.stage.run.program;
        let spare = self.frame.spare_slot();
        for HeldWrite { to, counter, bytes } in self.postings.take(entity) {
            self.postings.has_posted = true;
            self.frame.slots[spare].copy(&self.postings.bytes[bytes]);
            self.send(spare, to, outside)
                .map_err(|fault| fault.at(program.write_sites[&counter].site))?;
        }
        Ok(())
    }

    /// Lets a view see what has been written to `entity`.
    #[inline(always)]
    pub fn release_for(
        &mut self,
        entity: EntityId,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        if self.postings.held.is_empty() { Ok(()) } else { self.release(Some(entity), outside) }
    }

    /// Ends the work on a record that was not rejected, and says whether it was posted.
    #[inline(always)]
    pub fn accept_record(&mut self, outside: &mut dyn Outside<'a>) -> FaultResult<bool> {
        if self.postings.is_untouched() {
            return Ok(false);
        }
        self.release(None, outside)?;
        let has_posted = self.postings.has_posted;
        self.postings.clear();
        Ok(has_posted)
    }

    /// Drops what was held for a rejected record, and says whether it was posted all the same.
    #[cold]
    pub fn withdraw_record(&mut self) -> bool {
        for write in &self.postings.held {
            self.counters[write.counter] -= 1;
        }
        let has_posted = self.postings.has_posted;
        self.postings.clear();
        has_posted
    }

    /// Runs a pipe's readers on the record in `slot`, before the WRITE returns. So nothing piles up
    /// in a pipe, and a reader's failure is its writer's. `held_as` is the WRITE's counter, if it must wait.
    #[inline(never)]
    fn pipe(
        &mut self,
        pipe: Dataset,
        slot: usize,
        held_as: Option<usize>,
        outside: &mut dyn Outside<'a>,
    ) -> FaultResult<()> {
        let number = self.stage.run.program.catalog.number(pipe);
        let stage = self.stage;
        let PipeReaders { fusions, is_kept } = &stage.pipes[number];
        if *is_kept {
            let channel = self.stage.run.program.channel(pipe);
            let record = self.frame.slots[slot].bytes();
            match held_as {
                Some(counter) => self.postings.hold(record, Route::Channel(channel), counter),
                None => outside.emit(channel, record)?,
            }
        }
        self.frame.copy_slot(number, slot);
        fusions.iter().try_for_each(|fusion| self.run_fusion(fusion, outside))
    }

    fn summarise(&mut self, number: usize, slot: usize) -> FaultResult<()> {
        let Stage { run, spills, accumulator_bytes, .. } = self.stage;
        let summary = &run.program.summaries[number];
        let accumulator = &mut self.accumulators[number];
        let row = &mut self.frame.slots[slot];
        if let Some(places) = summary.places {
            self.place += 1;
            row.bytes_mut()[places..]
                .as_chunks_mut::<PLACE_BYTES>()
                .0
                .fill(self.place.to_be_bytes());
        }
        summary.add(row.bytes(), accumulator);
        if accumulator.heap_bytes() > *accumulator_bytes {
            spills[number].take(accumulator)?;
        }
        Ok(())
    }
}
