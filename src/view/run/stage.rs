//! One step at work: how its views are arranged, and their summaries, which it finishes at the end.

use std::sync::Mutex;

use super::bulk::Recipe;
use super::frame::Frame;
use super::machine::Machine;
use super::origin::Whence;
use super::outside::Outside;
use super::summary::{Accumulator, Spill};
use super::{Run, dates};
use crate::codec::DayNumber;
use crate::error::Result;
use crate::merge::Selection;
use crate::parallel::ordered::lock;
use crate::record::Gather;
use crate::view::fault::Ran;
use crate::view::plan::Team;
use crate::view::program::{Scope, Summary};
use crate::view::{Dataset, Medium, Root, Step};

pub struct Stage<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) step: &'a Step,
    pub(super) today: DayNumber,
    /// The teams that read the step's own input, but for the views that run in bulk.
    pub(super) readers: Vec<Reader<'a>>,
    /// Those views. Each recipe has a reader for each of them, for the keys that it cannot take.
    pub(super) recipes: Vec<(Recipe, Vec<Reader<'a>>)>,
    /// By dataset: a pipe's readers in this step, and whether a later step has any.
    pub(super) pipes: Vec<(Vec<&'a Team>, bool)>,
    /// By view: the slots of the tokens that it writes.
    pub(super) tokens: Vec<Vec<usize>>,
    /// Those of the machines that are not at work, each by summary.
    pub(super) accumulators: Mutex<Vec<Vec<Accumulator>>>,
    pub(super) accumulator_bytes: usize,
    pub(super) spills: Vec<Mutex<Spill>>,
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub team: &'a Team,
    pub selection: Selection,
    pub slot: usize,
    pub prior_slot: Option<usize>,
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
            recipes: Vec::new(),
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
        for team in step.teams.iter().filter(reads_root) {
            let reader = stage.reader(team)?;
            if !stage.add_to_bulk(reader) {
                stage.readers.push(reader);
            }
        }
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

    /// Such a view writes nothing until the step ends, so it may run after all the others.
    fn add_to_bulk(&mut self, reader: Reader<'a>) -> bool {
        let (&[view], None) = (&reader.team.views[..], &self.run.options.trace) else {
            return false;
        };
        // A record that a view of a file rejects must not reach the later ones.
        if self.step.root != Root::Merge
            && self.step.views().any(|view| self.run.program.views[view].rejects)
        {
            return false;
        }
        let known = self.recipes.iter().position(|(recipe, _)| {
            (recipe.slot, recipe.selection) == (reader.slot, reader.selection)
        });
        let at = known.unwrap_or_else(|| {
            self.recipes.push((Recipe::new(reader.slot, reader.selection), Vec::new()));
            self.recipes.len() - 1
        });
        let (recipe, readers) = &mut self.recipes[at];
        let added = recipe.add(self.run.program, view);
        readers.extend(added.then_some(reader));
        self.recipes.retain(|(_, readers)| !readers.is_empty());
        added
    }

    fn summaries(&self) -> impl Iterator<Item = (usize, &'a Summary)> {
        let is_here = |summary: &Summary| {
            self.step.teams.iter().any(|team| !team.is_replay && team.views.contains(&summary.view))
        };
        self.run.program.summaries.iter().enumerate().filter(move |(_, summary)| is_here(summary))
    }

    /// Whether it has an exit that must be called from one thread.
    pub fn is_serial(&self) -> bool {
        self.step
            .exits(self.run.program)
            .into_iter()
            .any(|exit| self.run.program.catalog.exits[exit].is_serial)
    }

    /// Whether one record may set off a great deal of work.
    pub fn fans_out(&self) -> bool {
        let indexes = self.step.views().flat_map(|view| &self.run.program.views[view].indexes);
        indexes.into_iter().any(|&index| !self.run.program.indexes[index].is_unique)
    }

    /// Hands `visit` the rows of summary number `number` so far, in group order.
    fn drain(
        &self,
        pooled: &mut [Vec<Accumulator>],
        number: usize,
        visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let accumulators: Vec<_> =
            pooled.iter_mut().map(|all| std::mem::take(&mut all[number])).collect();
        let spill = std::mem::take(&mut *lock(&self.spills[number]));
        spill.finish(&accumulators, &self.run.program.summaries[number], visit)
    }

    /// Ends a shard's part of the step: `save` gets each summary's number and unfinished rows.
    pub fn hand_over(self, mut save: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let mut pooled = std::mem::take(&mut *lock(&self.accumulators));
        self.summaries()
            .try_for_each(|(number, _)| self.drain(&mut pooled, number, |row| save(number, row)))
    }

    /// Takes all rows of one summary that a shard has handed over.
    pub fn take_over(&self, number: usize, rows: &[u8]) -> Result<()> {
        lock(&self.spills[number]).add_run([rows], &self.run.options.scratch)
    }

    /// Writes the summaries' rows, once the step's input has ended.
    pub fn finish(self, mut outside: Gather) -> Result<()> {
        let mut pooled = std::mem::take(&mut *lock(&self.accumulators));
        let mut machine = Machine::new(&self, 0);
        for (number, summary) in self.summaries() {
            let mut rows = 0;
            self.drain(&mut pooled, number, |row| {
                rows += 1;
                if self.run.is_disabled(summary.view) {
                    return Ok(());
                }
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
