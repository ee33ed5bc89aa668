//! One step at work: it gives its views their records, key by key or batch by batch, and at the
//! end finishes their summaries.

use std::sync::Mutex;

use super::fault::{Fault, Ran, Whence};
use super::frame::Frame;
use super::machine::Machine;
use super::outside::Outside;
use super::summary::{Accumulator, Spill};
use super::{Run, dates};
use crate::codec::DayNumber;
use crate::error::{Error, Result};
use crate::merge::{Held, List, Selection, Visitor, Walk};
use crate::record::ordered::lock;
use crate::record::{Gather, Origin};
use crate::view::plan::Team;
use crate::view::program::{Scope, Summary};
use crate::view::{Dataset, Medium, Root, Step};

pub struct Stage<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) step: &'a Step,
    pub(super) today: DayNumber,
    readers: Vec<Reader<'a>>,
    /// By dataset: a pipe's readers in this step, and whether a later step has any.
    pub(super) pipes: Vec<(Vec<&'a Team>, bool)>,
    /// By view: the slots of the tokens that it writes.
    pub(super) tokens: Vec<Vec<usize>>,
    /// Those of the machines that are not at work, each by summary.
    pub(super) accumulators: Mutex<Vec<Vec<Accumulator>>>,
    pub(super) accumulator_bytes: usize,
    pub(super) spills: Vec<Mutex<Spill>>,
}

/// A team that reads the step's own input.
struct Reader<'a> {
    team: &'a Team,
    selection: Selection,
    slot: usize,
    prior_slot: Option<usize>,
}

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

impl<'a> Stage<'a> {
    /// What the step searches must be loaded.
    pub fn new(run: &'a Run<'a>, step: &'a Step) -> Result<Self> {
        let (program, catalog) = (run.program, &run.program.catalog);
        let pipe = |dataset: Dataset| {
            let readers = step.teams.iter().filter(|team| team.input == dataset);
            (readers.collect(), run.plan.readings(program, dataset) > 0)
        };
        let tokens = program.views.iter().map(|view| {
            let tokens =
                view.uses.writes.iter().filter(|&&to| catalog.medium(to) == Some(Medium::Token));
            tokens.map(|&token| catalog.number(token)).collect()
        });
        let mut stage = Self {
            run,
            step,
            today: run.options.date.into(),
            readers: Vec::new(),
            pipes: catalog.datasets().map(pipe).collect(),
            tokens: tokens.collect(),
            accumulators: Mutex::default(),
            accumulator_bytes: 0,
            spills: program.summaries.iter().map(|_| Mutex::default()).collect(),
        };
        stage.accumulator_bytes = run.options.summary_bytes / stage.summaries().count().max(1);
        let reads_root = |team: &&Team| {
            matches!(team.input, Dataset::Entity(_)) || step.root == Root::Scan(team.input)
        };
        stage.readers = step
            .teams
            .iter()
            .filter(reads_root)
            .map(|team| stage.reader(team))
            .collect::<Result<_>>()?;
        Ok(stage)
    }

    fn reader(&self, team: &'a Team) -> Result<Reader<'a>> {
        let program = self.run.program;
        let selection = match &program.views[team.views[0]].scope {
            Scope::All => Selection::All,
            &Scope::From { tiers, feed } => Selection::From { tiers, feed },
            Scope::AsOf(date, site) => {
                let date = Frame::new(self.run).number(date).and_then(dates::as_of);
                let whence = Whence {
                    place: Err("the date after ASOF".into()),
                    slot: usize::MAX,
                    key: None,
                };
                Selection::AsOf(date.map_err(|fault| fault.at(*site).explain(program, whence))?)
            }
        };
        let uses_prior = team.views.iter().any(|&view| program.views[view].uses_prior);
        let (slot, prior_slot) = (
            program.catalog.number(team.input),
            uses_prior.then(|| program.prior_slot(team.input)),
        );
        Ok(Reader { team, selection, slot, prior_slot })
    }

    fn summaries(&self) -> impl Iterator<Item = (usize, &'a Summary)> {
        let is_here = |summary: &Summary| {
            self.step.teams.iter().any(|team| !team.is_replay && team.views.contains(&summary.view))
        };
        self.run.program.summaries.iter().enumerate().filter(move |(_, summary)| is_here(summary))
    }

    /// Whether one record may set off a great deal of work.
    pub fn fans_out(&self) -> bool {
        let indexes = self.step.views().flat_map(|view| &self.run.program.views[view].indexes);
        indexes.into_iter().any(|&index| !self.run.program.indexes[index].is_unique)
    }

    /// Runs the views on a batch of the step's input, which is `origin`.
    pub fn scan<'b>(&'b self, batch: &'b Batch, origin: &Origin, mut out: Gather) -> Result<()> {
        let mut machine = Machine::new(self, batch.number);
        let Reader { slot, team, .. } = self.readers[0];
        let (prior_slot, record_len) =
            (self.run.program.prior_slot(team.input), self.run.program.slots[slot].len());
        let mut prior = &batch.prior[..];
        machine.traces_record =
            self.run.options.trace.as_ref().is_some_and(|trace| trace.shows(None));
        for (index, record) in (batch.first..).zip(batch.records.chunks_exact(record_len)) {
            machine.frame.slots[slot].lend(record);
            if !prior.is_empty() {
                machine.frame.slots[prior_slot].lend(prior);
            }
            prior = record;
            let whence = || Whence { place: Ok((origin, index)), slot, key: None };
            if machine.traces_record {
                machine.reading = Reading { input: team.input, name: whence().to_string() };
            }
            let ran =
                self.readers.iter().try_for_each(|reader| machine.run_team(reader.team, &mut out));
            ran.map_err(|fault| self.failed(*fault, whence(), &mut out))?;
        }
        machine.finish();
        Ok(())
    }

    /// The trace up to a fault is what explains it, so it is written out first.
    #[cold]
    fn failed<'b>(&self, fault: Fault, whence: Whence, outside: &mut impl Outside<'b>) -> Error {
        if self.run.options.trace.is_some() {
            let _ = outside.flush();
        }
        fault.explain(self.run.program, whence)
    }

    /// Runs one team on its records of the current key.
    #[inline]
    fn read_key<'b>(
        &'b self,
        reader: &Reader,
        list: &mut List<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Reader { team, selection, slot, prior_slot } = *reader;
        walk.buffer(slot)?.list(selection, &[], list);
        machine.is_replay = team.is_replay;
        machine.traces_record = self
            .run
            .options
            .trace
            .as_ref()
            .is_some_and(|trace| !team.is_replay && trace.shows(Some(walk.key())));
        prior_slot.into_iter().for_each(|prior| machine.frame.forget(prior));
        for &held in &list.items {
            machine.frame.slots[slot].hold(held, || list.record(held));
            if machine.traces_record {
                machine.reading = Reading {
                    input: team.input,
                    name: self.whence(slot, held, list, walk).to_string(),
                };
            }
            if let Err(fault) = machine.run_team(team, walk) {
                return Err(self.failed(*fault, self.whence(slot, held, list, walk), walk));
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

    #[cold]
    fn whence<'b>(
        &self,
        entity: usize,
        held: Held<'b>,
        list: &List<'b>,
        walk: &Walk<'b, '_>,
    ) -> Whence<'b> {
        let facts = &self.run.program.catalog.entities[entity];
        let place = walk
            .locate(entity, held)
            .ok_or_else(|| format!("a record made for `{}` in this pass", facts.name));
        Whence { place, slot: entity, key: Some(facts.rules.key.show(list.record(held), true)) }
    }

    /// Writes the summaries' rows, once the step's input has ended.
    pub fn finish(self, mut outside: Gather) -> Result<()> {
        let mut pooled = std::mem::take(&mut *lock(&self.accumulators));
        let mut machine = Machine::new(&self, 0);
        for (number, summary) in self.summaries() {
            let accumulators: Vec<_> =
                pooled.iter_mut().map(|all| std::mem::take(&mut all[number])).collect();
            let (spill, mut rows) = (std::mem::take(&mut *lock(&self.spills[number])), 0);
            spill.finish(&accumulators, summary, |row| {
                rows += 1;
                machine.frame.slots[summary.slot].copy(row);
                self.finish_row(summary, &mut machine, &mut outside)
            })?;
            if rows == 0 && summary.groups.is_empty() {
                machine.frame.start(summary.slot);
                self.finish_row(summary, &mut machine, &mut outside)?;
            }
        }
        machine.finish();
        outside.flush()
    }

    fn finish_row<'b>(
        &'b self,
        summary: &'b Summary,
        machine: &mut Machine<'b>,
        outside: &mut impl Outside<'b>,
    ) -> Result<()> {
        let whence = |machine: &Machine| {
            let groups: Vec<_> = summary
                .groups
                .iter()
                .map(|(name, value)| format!("{name} {}", machine.frame.show(value)))
                .collect();
            let place = Err(format!(
                "a row of the summary `{}`",
                self.run.program.views[summary.view].name
            ));
            Whence { place, slot: usize::MAX, key: (!groups.is_empty()).then(|| groups.join(", ")) }
        };
        machine.traces_view = self
            .run
            .options
            .trace
            .as_ref()
            .is_some_and(|trace| trace.shows(None) && trace.shows_view(summary.view));
        let mut run = || -> Ran<bool> {
            if machine.traces_view {
                machine.trace_line(&whence(machine).to_string(), outside)?;
            }
            machine.block(&summary.finish, outside)
        };
        run().map(drop).map_err(|fault| self.failed(*fault, whence(machine), outside))
    }
}

impl Visitor for Stage<'_> {
    fn channels(&self) -> usize {
        self.run.program.trace_channel() + 1
    }

    fn visit<'b>(&'b self, walk: &mut Walk<'b, '_>) -> Result<()> {
        let (mut machine, mut list) = (Machine::new(self, walk.number), List::default());
        while walk.next_key()? {
            // An entity's slot, its lane and its position in the catalog are one number.
            for reader in &self.readers {
                if walk.is_filled(reader.slot) {
                    self.read_key(reader, &mut list, &mut machine, walk)?;
                }
            }
        }
        machine.finish();
        Ok(())
    }
}
