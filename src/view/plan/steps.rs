//! A plan's steps, and what each needs and makes.

use std::collections::BTreeSet;

use typed_index_collections::TiVec;

use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::Tiers;
use crate::view::catalog::Dataset;
use crate::view::program::{Program, Scope};
use crate::view::syntax::Medium;

#[derive(Debug)]
pub struct Plan {
    /// The steps in order. There is always a merge among them.
    pub steps: Vec<Step>,
    /// Whether each view runs.
    pub runs: TiVec<ViewId, bool>,
    /// The entities, and all that is read on the way to one.
    pub(in crate::view) books: BTreeSet<Dataset>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Merge,
    Scan(Dataset),
}

#[derive(Debug)]
pub struct Step {
    pub root: Root,
    /// The readers of the root, and of the pipes that it feeds.
    pub groups: Vec<ViewGroup>,
}

/// Views that take each record of one input in turn.
#[derive(Debug, Clone)]
pub struct ViewGroup {
    pub input: Dataset,
    pub views: Vec<ViewId>,
    /// Whether it ran in an earlier merge, and runs now only for what it inserts.
    pub is_replay: bool,
}

/// What a merge's views ask of one entity.
#[derive(Debug, Clone, Copy, Default)]
pub struct Demand {
    pub is_used: bool,
    pub scanned: Tiers,
    pub is_searched: bool,
    pub takes_inserts: bool,
    /// Whether an exit is called at each key of its feed, changed or not.
    pub sees_all_fed: bool,
}

impl Plan {
    /// The merge that stores.
    pub fn last_merge(&self) -> usize {
        self.steps.iter().rposition(|step| step.root == Root::Merge).expect("there is a merge")
    }

    /// How many steps go through `dataset` from its start, and one more if any searches it.
    pub fn readings(&self, program: &Program, dataset: Dataset) -> usize {
        let is_searched = self.steps.iter().any(|step| step.searched(program).contains(&dataset));
        self.steps.iter().filter(|step| step.root == Root::Scan(dataset)).count()
            + usize::from(is_searched)
    }
}

impl Step {
    pub fn views(&self) -> impl Iterator<Item = ViewId> + '_ {
        self.groups.iter().flat_map(|group| group.views.iter().copied())
    }

    /// The exits that the step calls.
    pub fn exits(&self, program: &Program) -> Vec<ExitId> {
        let sources = program.catalog.buffer_sources().filter(|_| self.root == Root::Merge);
        self.views()
            .flat_map(|view| program.views[view].exits.iter().copied())
            .chain(sources)
            .collect()
    }

    /// The files and outputs that must be in memory.
    pub fn searched(&self, program: &Program) -> Vec<Dataset> {
        let indexes = self.views().flat_map(|view| &program.views[view].indexes);
        sorted(indexes.map(|&index| program.indexes[index].dataset))
    }

    /// The datasets that its channels carry: outputs, pipes, and the feeds that it builds.
    pub fn written(&self, program: &Program) -> Vec<Dataset> {
        let views =
            self.groups.iter().filter(|group| !group.is_replay).flat_map(|group| &group.views);
        let written = views.map(|&view| &program.views[view].uses).flat_map(|uses| {
            uses.writes.iter().copied().filter(|&to| match program.catalog.medium(to) {
                Some(Medium::Entity) => !uses.has_buffer(),
                medium => medium != Some(Medium::Token),
            })
        });
        sorted(written)
    }

    pub fn demand(&self, program: &Program, id: EntityId) -> Demand {
        let entity = Dataset::Entity(id);
        let mut demand = Demand::default();
        for view in
            self.views().map(|view| &program.views[view]).filter(|view| view.uses.has_buffer())
        {
            if view.uses.reads == entity {
                demand.is_used = true;
                demand.scanned = demand.scanned.with(match view.scope {
                    Scope::From { tiers, .. } => tiers,
                    _ => Tiers::ALL,
                });
            }
            demand.is_searched |= view.uses.searches.contains(&entity);
            demand.takes_inserts |= view.uses.writes.contains(&entity);
        }
        for exit in program.catalog.buffer_sources().map(|exit| &program.catalog.exits[exit]) {
            demand.is_searched |= exit.reads.contains(&id) || exit.entities.contains(&id);
            demand.takes_inserts |= exit.entities.contains(&id);
            demand.sees_all_fed = true;
        }
        demand.is_used |= demand.is_searched || demand.takes_inserts;
        demand
    }
}

fn sorted(datasets: impl Iterator<Item = Dataset>) -> Vec<Dataset> {
    datasets.collect::<BTreeSet<_>>().into_iter().collect()
}
