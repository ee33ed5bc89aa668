//! One step at work: how its views are arranged, and the rows of their summaries so far.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::frame::Frame;
use crate::view::plan::Guard;

use super::origin::RecordOrigin;

use super::dates;
use super::fusion::Fusion;
use super::keyed_rows::KeyedRows;
use super::shared::Run;
use super::snapshot::Snapshots;
use super::summary::Spill;
use crate::codec::DayNumber;
use crate::error::Result;

use crate::merge::Selection;

use crate::view::plan::ViewGroup;
use crate::view::program::{Scope, Summary, View};
use crate::view::{Dataset, Root, Step};

pub struct Stage<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) step: &'a Step,
    pub(super) today: DayNumber,
    pub(super) readers: Vec<Reader<'a>>,
    /// The readers of each pipe, by dataset number.
    pub(super) pipes: Vec<PipeReaders<'a>>,

    /// The accumulators that no machine is using, in sets of one for each summary.
    pub(super) accumulators: Mutex<Vec<Vec<KeyedRows>>>,
    pub(super) accumulator_bytes: usize,
    /// The guard of each WRITE, by its counter.
    pub(super) guards: Vec<Guard>,
    pub(super) spills: Vec<Spill<'a>>,
    pub(super) turns: Turns,
    /// The run-wide state, between one range's turn and the next.
    pub(super) state: Mutex<Option<Snapshots<'static>>>,
    #[cfg(feature = "jit")]
    pub(super) bodies: super::native::Bodies,
}

/// What the ranges of a step must do one after another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turns {
    None,
    ForRemainders,
    ForAllViews,
}

pub struct PipeReaders<'a> {
    /// The pipe's readers in this step.
    pub fusions: Vec<Fusion<'a>>,
    /// Whether a later step reads the pipe too, so that its records must be kept.
    pub is_kept: bool,
}

/// A fusion that reads the step's own input.
pub struct Reader<'a> {
    pub input: Dataset,
    pub fusion: Fusion<'a>,
    /// The fusions that have joined in it.
    pub parts: Vec<Fusion<'a>>,
    pub selection: Selection,
    pub slot: usize,
    pub prior_slot: Option<usize>,
}

impl<'a> Stage<'a> {
    /// Prepares `step`. The datasets that it searches must be loaded.
    pub fn new(run: &'a Run<'a>, step: &'a Step) -> Result<Self> {
        let program = run.program;
        let catalog = &run.program.catalog;
        let pipe = |dataset: Dataset| {
            let mut fusions = Vec::<Fusion>::new();
            for group in step.groups.iter().filter(|group| group.input == dataset) {
                let fusion = Fusion::new(program, step, group);
                match fusions.last_mut() {
                    Some(earlier) if earlier.has_room_for(&fusion) => earlier.absorb(fusion),
                    _ => fusions.push(fusion),
                }
            }
            PipeReaders { fusions, is_kept: run.plan.readings(program, dataset) > 0 }
        };

        let mut stage = Self {
            run,
            step,
            today: run.options.date.into(),
            readers: Vec::new(),

            pipes: catalog.datasets().map(pipe).collect(),

            accumulators: Mutex::default(),
            accumulator_bytes: 0,
            guards: run.plan.guards(program, step),
            #[cfg(feature = "jit")]
            bodies: super::native::Bodies::new(program.counters),
            spills: (program.summaries.iter())
                .map(|summary| Spill::new(summary, &run.options.scratch))
                .collect(),
            turns: Turns::None,
            state: Mutex::default(),
        };
        stage.accumulator_bytes = run.options.summary_bytes / stage.summaries().count().max(1);
        let reads_root = |group: &&ViewGroup| {
            matches!(group.input, Dataset::Entity(_)) || step.root == Root::Scan(group.input)
        };
        for group in step.groups.iter().filter(reads_root) {
            let reader = stage.reader(group)?;
            let joins = stage.readers.last().is_some_and(|last| stage.may_join(last, &reader));
            match stage.readers.last_mut().filter(|_| joins) {
                Some(earlier) => {
                    earlier.prior_slot = earlier.prior_slot.or(reader.prior_slot);
                    earlier.fusion.absorb(reader.fusion);
                    earlier.parts.extend(reader.parts);
                }
                None => stage.readers.push(reader),
            }
        }
        stage.turns = stage.turns();
        Ok(stage)
    }

    /// The step's views that have run-wide state.
    pub(super) fn views_in_order(&self) -> impl Iterator<Item = &'a View> + use<'a> {
        let views = &self.run.program.views;
        self.step.views().map(move |id| &views[id]).filter(|view| view.runs_in_order())
    }

    /// Remainders can wait only if no other view writes where they do, and nothing shows the order.
    fn turns(&self) -> Turns {
        let program = self.run.program;
        let mut late_views = BTreeSet::new();
        let mut late_writes = BTreeSet::new();
        let mut can_wait = self.run.options.trace.is_none()
            && self.guards.iter().all(|&guard| guard == Guard::None);
        for fusion in self.readers.iter().flat_map(|reader| &reader.parts) {
            let mut views = fusion.members.iter().map(|member| &program.views[member.id]);
            if let Some(view) = views.find(|view| view.runs_in_order()) {
                can_wait &=
                    view.lifecycle.is_split && !fusion.is_replay && !fusion.has_other_effects;
                late_views.extend(fusion.views.iter().copied());
                late_writes.extend(fusion.writes.iter().copied());
            }
        }
        let mut others = self.step.views().filter(|view| !late_views.contains(view));
        can_wait &= others
            .all(|view| program.views[view].uses.writes.iter().all(|to| !late_writes.contains(to)));
        match (late_views.is_empty(), can_wait) {
            (true, _) => Turns::None,
            (false, true) => Turns::ForRemainders,
            (false, false) => Turns::ForAllViews,
        }
    }

    fn reader(&self, group: &'a ViewGroup) -> Result<Reader<'a>> {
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
        let fusion = Fusion::new(program, self.step, group);
        Ok(Reader {
            input: group.input,
            parts: vec![fusion.clone()],
            fusion,
            selection,
            slot,
            prior_slot,
        })
    }

    /// Whether `later` may join the fusion of `earlier`. A scan takes its readers in turn anyway, but
    /// a merge has each finish a key first, which a trace shows.
    fn may_join(&self, earlier: &Reader, later: &Reader) -> bool {
        let is_unnoticed =
            || self.run.options.trace.is_none() && earlier.fusion.is_independent_of(&later.fusion);
        (earlier.slot, earlier.selection) == (later.slot, later.selection)
            && earlier.fusion.has_room_for(&later.fusion)
            && (!self.step.root.is_merge() || is_unnoticed())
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
