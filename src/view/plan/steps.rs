//! A plan's steps, and what each needs and makes.

use std::collections::BTreeSet;

use typed_index_collections::TiVec;

use crate::ids::{EntityId, ExitId, FamilyId, ViewId};
use crate::merge::Tiers;
use crate::view::catalog::Dataset;
use crate::view::program::{Program, Scope};
use crate::view::syntax::Medium;

#[derive(Debug)]
pub struct Plan {
    /// The steps in order. Each family has a merge among them.
    pub steps: Vec<Step>,
    /// Whether each view runs.
    pub runs: TiVec<ViewId, bool>,
    /// The entities, and all that is read on the way to one.
    pub(in crate::view) books: BTreeSet<Dataset>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Merge(FamilyId),
    Scan(Dataset),
}

impl Root {
    pub fn is_merge(self) -> bool {
        matches!(self, Self::Merge(_))
    }
}

#[derive(Debug)]
pub struct Step {
    pub root: Root,
    /// The readers of the root, and of the pipes that it feeds.
    pub groups: Vec<ViewGroup>,
    /// The entities whose accepted records go to their channels, for later steps to search.
    pub exposes: Vec<EntityId>,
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
    pub fn last_merge(&self) -> usize {
        self.steps.iter().rposition(|step| step.root.is_merge()).expect("there is a merge")
    }

    /// Whether step `number` is its family's last merge, which is the one that stores.
    pub fn stores(&self, number: usize) -> bool {
        let root = self.steps[number].root;
        root.is_merge() && self.steps[number + 1..].iter().all(|later| later.root != root)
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

    /// Whether it is a merge of the entity's family.
    pub fn merges(&self, program: &Program, entity: EntityId) -> bool {
        self.root == Root::Merge(program.catalog.entities[entity].family)
    }

    /// The source exits that add to its buffers.
    pub fn buffer_sources(&self, program: &Program) -> Vec<ExitId> {
        let Root::Merge(family) = self.root else { return Vec::new() };
        program.catalog.buffer_sources(family).collect()
    }

    /// The entities that are searched in their stored files, each with whether that is as it stood
    /// before the roll.
    pub fn finds_stored(&self, program: &Program) -> BTreeSet<(EntityId, bool)> {
        let of_view = |view: ViewId| {
            let uses = &program.views[view].uses;
            let merged = uses.searches_merged(&program.catalog).map(|(source, _)| (source, false));
            merged.chain(uses.looks_back_into.iter().map(|&source| (source, true)))
        };
        let entity = |(source, is_before)| {
            if let Dataset::Entity(id) = source { Some((id, is_before)) } else { None }
        };
        self.views().flat_map(of_view).filter_map(entity).collect()
    }

    /// The exits that the step calls.
    pub fn exits(&self, program: &Program) -> Vec<ExitId> {
        let sources = self.buffer_sources(program);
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
                Some(Medium::Entity) => !uses.sees(to, &program.catalog),
                medium => medium != Some(Medium::Token),
            })
        });
        sorted(written)
    }

    pub fn demand(&self, program: &Program, id: EntityId) -> Demand {
        let entity = Dataset::Entity(id);
        let mut demand = Demand::default();
        for view in self
            .views()
            .map(|view| &program.views[view])
            .filter(|view| view.uses.sees(entity, &program.catalog))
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
        let sources = self.buffer_sources(program).into_iter().filter(|_| self.merges(program, id));
        for exit in sources.map(|exit| &program.catalog.exits[exit]) {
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
