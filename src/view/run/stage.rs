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
use crate::view::program::{Scope, Summary, View};
use crate::view::{Dataset, Medium, Root, Step};

pub struct Stage<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) step: &'a Step,
    pub(super) today: DayNumber,
    lineups: Vec<Lineup<'a>>,
    /// By dataset: a pipe's readers in this step, and whether a later step has any.
    pub(super) pipes: Vec<(Vec<Reader<'a>>, bool)>,
    /// By view: the slots of the tokens that it writes.
    pub(super) tokens: Vec<Vec<usize>>,
    /// Those of the machines that are not at work, each by summary.
    pub(super) accumulators: Mutex<Vec<Vec<Accumulator>>>,
    pub(super) accumulator_bytes: usize,
    pub(super) spills: Vec<Mutex<Spill>>,
}

pub struct Reader<'a> {
    pub team: &'a Team,
    /// Its one view, if that needs nothing of a team.
    pub alone: Option<&'a View>,
}

/// Teams that take each record of the step's own input in turn.
struct Lineup<'a> {
    readers: Vec<Reader<'a>>,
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
        let tokens = program.views.iter().map(|view| {
            let tokens =
                view.uses.writes.iter().filter(|&&to| catalog.medium(to) == Some(Medium::Token));
            tokens.map(|&token| catalog.number(token)).collect()
        });
        let mut stage = Self {
            run,
            step,
            today: run.options.date.into(),
            lineups: Vec::new(),
            pipes: Vec::new(),
            tokens: tokens.collect(),
            accumulators: Mutex::default(),
            accumulator_bytes: 0,
            spills: program.summaries.iter().map(|_| Mutex::default()).collect(),
        };
        stage.accumulator_bytes = run.options.summary_bytes / stage.summaries().count().max(1);
        let reads_root = |team: &&Team| {
            matches!(team.input, Dataset::Entity(_)) || step.root == Root::Scan(team.input)
        };
        step.teams.iter().filter(reads_root).try_for_each(|team| stage.line_up(team))?;
        let pipe = |dataset: Dataset| {
            let readers = step.teams.iter().filter(|team| team.input == dataset);
            (
                readers.map(|team| stage.reader(team)).collect(),
                run.plan.readings(program, dataset) > 0,
            )
        };
        stage.pipes = catalog.datasets().map(pipe).collect();
        Ok(stage)
    }

    fn reader(&self, team: &'a Team) -> Reader<'a> {
        let is_alone = team.views.len() == 1
            && self.tokens[team.views[0]].is_empty()
            && self.run.options.trace.is_none();
        Reader { team, alone: is_alone.then(|| &self.run.program.views[team.views[0]]) }
    }

    /// Adds `team` to the last lineup if it can share it, and so share lookups.
    fn line_up(&mut self, team: &'a Team) -> Result<()> {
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
        let (reader, slot) = (self.reader(team), program.catalog.number(team.input));
        // In the merge, views run one after another on a key's records. Taking the records in turn
        // comes to the same if each writes only outputs of its own.
        let is_independent = |reader: &Reader, others: &[Reader]| {
            let is_own = |to: &Dataset| {
                others
                    .iter()
                    .flat_map(|other| other.alone)
                    .all(|other| !other.uses.writes.contains(to))
            };
            reader.alone.is_some_and(|view| {
                view.uses
                    .writes
                    .iter()
                    .all(|to| program.catalog.medium(*to) == Some(Medium::Output) && is_own(to))
            })
        };
        let can_join = |last: &Lineup| {
            (last.slot, last.selection) == (slot, selection)
                && is_independent(&last.readers[0], &[])
                && is_independent(&reader, &last.readers)
        };
        if !self.lineups.last().is_some_and(|last| self.step.root != Root::Merge || can_join(last))
        {
            self.lineups.push(Lineup { readers: Vec::new(), selection, slot, prior_slot: None });
        }
        let lineup = self.lineups.last_mut().expect("there is one now");
        lineup.readers.push(reader);
        if team.views.iter().any(|&view| program.views[view].uses_prior) {
            lineup.prior_slot = Some(program.prior_slot(team.input));
        }
        Ok(())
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
        let Lineup { slot, ref readers, .. } = self.lineups[0];
        let team = readers[0].team;
        let (prior_slot, record_len) =
            (self.run.program.prior_slot(team.input), self.run.program.slots[slot].len());
        let mut prior = &batch.prior[..];
        machine.traces_record =
            self.run.options.trace.as_ref().is_some_and(|trace| trace.shows(None));
        for (index, record) in (batch.first..).zip(batch.records.chunks_exact(record_len)) {
            machine.frame.slots[slot].lend(record);
            machine.epoch += 1;
            if !prior.is_empty() {
                machine.frame.slots[prior_slot].lend(prior);
            }
            prior = record;
            let whence = || Whence { place: Ok((origin, index)), slot, key: None };
            if machine.traces_record {
                machine.reading = Reading { input: team.input, name: whence().to_string() };
            }
            let ran = readers.iter().try_for_each(|reader| machine.run(reader, &mut out));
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

    /// Runs one lineup on its records of the current key.
    #[inline]
    fn read_key<'b>(
        &'b self,
        lineup: &Lineup<'b>,
        list: &mut List<'b>,
        machine: &mut Machine<'b>,
        walk: &mut Walk<'b, '_>,
    ) -> Result<()> {
        let Lineup { ref readers, selection, slot, prior_slot } = *lineup;
        let team = readers[0].team;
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
            machine.epoch += 1;
            for reader in readers {
                if let Err(fault) = machine.run(reader, walk) {
                    return Err(self.failed(*fault, self.whence(slot, held, list, walk), walk));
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
            for lineup in &self.lineups {
                if walk.is_filled(lineup.slot) {
                    self.read_key(lineup, &mut list, &mut machine, walk)?;
                }
            }
        }
        machine.finish();
        Ok(())
    }
}
