//! One step at work: how its views are arranged, and the rows of their summaries so far.

use std::sync::Mutex;

use super::bulk::BulkPlan;
use super::frame::Frame;
use crate::view::plan::Guard;

use super::origin::RecordOrigin;

use super::dates;
use super::shared::Run;
use super::summary::{Accumulator, Spill};
use crate::codec::DayNumber;
use crate::error::Result;
use crate::ids::ViewId;
use crate::merge::Selection;

use crate::view::plan::ViewGroup;
use crate::view::program::{Program, Scope, Statement, Summary};
use crate::view::{Dataset, Medium, Root, Step};

pub struct Stage<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) step: &'a Step,
    pub(super) today: DayNumber,
    /// The groups that read the step's own input, but for the views that run in bulk.
    pub(super) readers: Vec<GroupReader<'a>>,
    /// The views that run in bulk. Each plan comes with a reader for each of its views, for the
    /// keys that it cannot take.
    pub(super) bulk_plans: Vec<(BulkPlan, Vec<GroupReader<'a>>)>,
    /// The readers of each pipe, by dataset number.
    pub(super) pipes: Vec<PipeReaders<'a>>,

    /// The accumulators that no machine is using, in sets of one for each summary.
    pub(super) accumulators: Mutex<Vec<Vec<Accumulator>>>,
    pub(super) accumulator_bytes: usize,
    /// The guard of each WRITE, by its counter.
    pub(super) guards: Vec<Guard>,
    pub(super) spills: Vec<Mutex<Spill>>,
    #[cfg(feature = "jit")]
    pub(super) bodies: super::native::Bodies,
}

pub struct PipeReaders<'a> {
    /// The pipe's readers in this step.
    pub teams: Vec<Team<'a>>,
    /// Whether a later step reads the pipe too, so that its records must be kept.
    pub is_kept: bool,
}

/// A group of views that reads the step's own input.
#[derive(Clone)]
pub struct GroupReader<'a> {
    pub group: &'a ViewGroup,
    pub team: Team<'a>,
    pub selection: Selection,
    pub slot: usize,
    pub prior_slot: Option<usize>,
}

/// What running a group's views on one record takes.
#[derive(Clone)]
pub struct Team<'a> {
    /// The slots of the tokens that they write.
    pub tokens: Vec<usize>,
    pub members: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub id: ViewId,
    /// The slot of the token that the view reads, if it does not read the group's input.
    pub token: Option<usize>,
    /// The first of its counters.
    pub counter: usize,
    pub body: &'a [Statement],
}

impl<'a> Team<'a> {
    fn new(program: &'a Program, group: &ViewGroup) -> Self {
        let catalog = &program.catalog;
        let written = group.views.iter().flat_map(|&id| &program.views[id].uses.writes);
        let tokens = written.filter(|&&to| catalog.medium(to) == Some(Medium::Token));
        let member = |&id: &ViewId| {
            let view = &program.views[id];
            let token = (view.uses.reads != group.input).then(|| catalog.number(view.uses.reads));
            Member { id, token, counter: view.counters.start, body: &view.body }
        };
        Self {
            tokens: tokens.map(|&token| catalog.number(token)).collect(),
            members: group.views.iter().map(member).collect(),
        }
    }
}

impl<'a> Stage<'a> {
    /// Prepares `step`. The datasets that it searches must be loaded.
    pub fn new(run: &'a Run<'a>, step: &'a Step) -> Result<Self> {
        let program = run.program;
        let catalog = &run.program.catalog;
        let pipe = |dataset: Dataset| {
            let readers = step.groups.iter().filter(|group| group.input == dataset);
            PipeReaders {
                teams: readers.map(|group| Team::new(program, group)).collect(),
                is_kept: run.plan.readings(program, dataset) > 0,
            }
        };

        let mut stage = Self {
            run,
            step,
            today: run.options.date.into(),
            readers: Vec::new(),
            bulk_plans: Vec::new(),
            pipes: catalog.datasets().map(pipe).collect(),

            accumulators: Mutex::default(),
            accumulator_bytes: 0,
            guards: run.plan.guards(program, step),
            #[cfg(feature = "jit")]
            bodies: super::native::Bodies::new(program.counters),
            spills: program.summaries.iter().map(|_| Mutex::default()).collect(),
        };
        stage.accumulator_bytes = run.options.summary_bytes / stage.summaries().count().max(1);
        let reads_root = |group: &&ViewGroup| {
            matches!(group.input, Dataset::Entity(_)) || step.root == Root::Scan(group.input)
        };
        for group in step.groups.iter().filter(reads_root) {
            let reader = stage.reader(group)?;
            if !stage.add_to_bulk(&reader) {
                stage.readers.push(reader);
            }
        }
        Ok(stage)
    }

    fn reader(&self, group: &'a ViewGroup) -> Result<GroupReader<'a>> {
        let program = self.run.program;
        let selection = match &program.views[group.views[0]].scope {
            Scope::All => Selection::All,
            &Scope::From { tiers, feed } => Selection::From { tiers, feed },
            Scope::AsOf(date, site) => {
                let date = Frame::new(self.run).number(date).and_then(dates::as_of);
                let origin = RecordOrigin::named("the date after ASOF".into());
                Selection::AsOf(date.map_err(|fault| fault.at(*site).explain(program, origin))?)
            }
        };
        let uses_prior = group.views.iter().any(|&view| program.views[view].uses_prior);
        let slot = program.catalog.number(group.input);
        let prior_slot = uses_prior.then(|| program.prior_slot(group.input));
        Ok(GroupReader { group, team: Team::new(program, group), selection, slot, prior_slot })
    }

    /// Has a view run in bulk, if it can. Such a view writes nothing until the step ends, so it may
    /// run after all the others.
    fn add_to_bulk(&mut self, reader: &GroupReader<'a>) -> bool {
        let [view] = reader.group.views[..] else { return false };
        if self.run.options.trace.is_some() {
            return false;
        }
        // A record that a view of a file rejects must not reach the later ones.
        if self.step.root != Root::Merge
            && self.step.views().any(|view| self.run.program.views[view].rejects())
        {
            return false;
        }
        let known = self.bulk_plans.iter().position(|(bulk_plan, _)| {
            (bulk_plan.slot, bulk_plan.selection) == (reader.slot, reader.selection)
        });
        let at = known.unwrap_or_else(|| {
            self.bulk_plans.push((BulkPlan::new(reader.slot, reader.selection), Vec::new()));
            self.bulk_plans.len() - 1
        });
        let (bulk_plan, readers) = &mut self.bulk_plans[at];
        let added = bulk_plan.add(self.run.program, view);
        if added {
            readers.push(reader.clone());
        }
        self.bulk_plans.retain(|(_, readers)| !readers.is_empty());
        added
    }

    pub(super) fn summaries(&self) -> impl Iterator<Item = (usize, &'a Summary)> {
        let is_here = |summary: &Summary| {
            self.step
                .groups
                .iter()
                .any(|group| !group.is_replay && group.views.contains(&summary.view))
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
}
