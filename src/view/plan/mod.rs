//! Which views run in a job, and in which steps.
//!
//! A step reads one input: the merge of the entities, a file, or something that earlier steps
//! wrote. A pipe's readers run inside the step of its writers if they can; if not, the pipe waits
//! in a scratch file. A view of an entity that needs a finished output takes a further merge. That
//! merge silently *replays* the views that inserted records before, and only the last one stores.

mod select;

use std::collections::{BTreeMap, BTreeSet};

pub use select::Wanted;

use typed_index_collections::TiVec;

use super::catalog::Dataset;
use super::program::{Program, Scope};
use super::syntax::Medium;
use crate::error::{Error, Result};
use crate::ids::{EntityId, ExitId, ViewId};
use crate::merge::Tiers;

/// Readers run inside their writers' calls, so a longer chain of pipes is broken to spare the stack.
const MAX_PIPE_DEPTH: usize = 8;

#[derive(Debug)]
pub struct Plan {
    /// The steps in order. There is always a merge among them.
    pub steps: Vec<Step>,
    /// Whether each view runs.
    pub runs: TiVec<ViewId, bool>,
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

/// A step's place in the order. The scans before each merge go level by level.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    merges_before: usize,
    level: usize,
}

impl Moment {
    fn merge(self) -> Self {
        Self { level: usize::MAX, ..self }
    }

    fn next(self) -> Self {
        match self.level.checked_add(1) {
            Some(level) => Self { level, ..self },
            None => Self { merges_before: self.merges_before + 1, level: 0 },
        }
    }
}

impl Plan {
    pub fn new(program: &Program, wanted: &Wanted) -> Result<Self> {
        let runs = select::select(program, wanted)?;
        let running: Vec<_> = runs.keys().filter(|&view| runs[view]).collect();
        let uses = |view: ViewId| &program.views[view].uses;
        let mut placed: Vec<(Moment, Root, ViewGroup)> = Vec::new();
        let mut last_merge = Moment::default().merge();
        for views in running.chunk_by(|&a, &b| uses(a).group == uses(b).group) {
            let group =
                ViewGroup { input: uses(views[0]).input, views: views.to_vec(), is_replay: false };
            let (moment, root) = place(program, &group, &placed);
            let builds_feed = |&view: &ViewId| {
                uses(view).writes.iter().any(|to| matches!(to, Dataset::Entity(_)))
            };
            if uses(views[0]).has_buffer() {
                last_merge = last_merge.max(moment);
            } else if views.iter().any(builds_feed) {
                last_merge = last_merge.max(moment.next().merge());
            }
            placed.push((moment, root, group));
        }
        let mut steps = vec![(last_merge, Step { root: Root::Merge, groups: Vec::new() })];
        for (moment, root, group) in placed {
            match steps.iter_mut().find(|(known, step)| (*known, step.root) == (moment, root)) {
                Some((_, step)) => step.groups.push(group),
                None => steps.push((moment, Step { root, groups: vec![group] })),
            }
        }
        steps.sort_by_key(|(moment, _)| *moment);
        let mut steps: Vec<_> = steps.into_iter().map(|(_, step)| step).collect();
        add_replays(program, &mut steps);
        check_exits_run_once(program, &steps)?;
        Ok(Self { steps, runs })
    }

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

/// The earliest step in which `group` has all that it needs.
fn place(
    program: &Program,
    group: &ViewGroup,
    placed: &[(Moment, Root, ViewGroup)],
) -> (Moment, Root) {
    let uses = |view: &ViewId| &program.views[*view].uses;
    let mut earliest = Moment::default();
    let mut pipe_steps = Vec::new();
    for &(moment, root, ref writers) in placed {
        for (writer, reader) in writers
            .views
            .iter()
            .map(uses)
            .flat_map(|writer| group.views.iter().map(move |reader| (writer, uses(reader))))
        {
            for through in reader.waits_for(writer, &program.catalog) {
                match program.catalog.medium(through) {
                    Some(Medium::Pipe) => pipe_steps.push((moment, root)),
                    Some(Medium::Entity) if writer.has_buffer() => earliest = earliest.max(moment),
                    _ => earliest = earliest.max(moment.next()),
                }
            }
        }
    }
    match pipe_steps[..] {
        _ if matches!(group.input, Dataset::Entity(_)) => (earliest.merge(), Root::Merge),
        [first, ..]
            if earliest <= first.0
                && pipe_steps.iter().all(|&step| step == first)
                && depth(program, group.input, placed, first) < MAX_PIPE_DEPTH =>
        {
            first
        }
        _ => (
            pipe_steps.iter().map(|(moment, _)| moment.next()).fold(earliest, Moment::max),
            Root::Scan(group.input),
        ),
    }
}

/// How many pipes lie between a step's root and `pipe`, at most.
fn depth(
    program: &Program,
    pipe: Dataset,
    placed: &[(Moment, Root, ViewGroup)],
    step: (Moment, Root),
) -> usize {
    let mut depths = BTreeMap::new();
    for (_, _, group) in placed.iter().filter(|(moment, root, _)| (*moment, *root) == step) {
        let next = depths.get(&group.input).map_or(0, |depth| depth + 1);
        for &written in group.views.iter().flat_map(|&view| &program.views[view].uses.writes) {
            if program.catalog.medium(written) == Some(Medium::Pipe) {
                depths.entry(written).and_modify(|depth| *depth = next.max(*depth)).or_insert(next);
            }
        }
    }
    depths[&pipe]
}

fn add_replays(program: &Program, steps: &mut [Step]) {
    let inserts = |group: &&ViewGroup| {
        let mut uses = group.views.iter().map(|&view| &program.views[view].uses);
        uses.any(|uses| {
            uses.has_buffer() && uses.writes.iter().any(|to| matches!(to, Dataset::Entity(_)))
        })
    };
    let mut replays = Vec::new();
    for step in steps.iter_mut().filter(|step| step.root == Root::Merge) {
        step.groups.splice(..0, replays);
        replays = step
            .groups
            .iter()
            .filter(inserts)
            .map(|group| ViewGroup { is_replay: true, ..group.clone() })
            .collect();
    }
}

/// An exit may have state and effects of its own, so it must not be called twice for one record.
fn check_exits_run_once(program: &Program, steps: &[Step]) -> Result<()> {
    let merges = || steps.iter().filter(|step| step.root == Root::Merge);
    let Some(second) = merges().nth(1) else { return Ok(()) };
    let replayed = merges()
        .flat_map(|step| &step.groups)
        .filter(|group| group.is_replay)
        .flat_map(|group| &group.views);
    let mut repeated = replayed
        .flat_map(|&view| program.views[view].exits.clone())
        .chain(program.catalog.buffer_sources());
    let Some(exit) = repeated.next() else { return Ok(()) };
    let view = second
        .groups
        .iter()
        .find(|group| !group.is_replay)
        .map(|group| format!(" for `{}`", program.views[group.views[0]].name));
    let reason = format!(
        "this pass needs a second merge{}, which would call the exit `{}` again",
        view.unwrap_or_default(),
        program.catalog.exits[exit].name
    );
    let way_out = "make the views of the later phase ONDEMAND, and `run` them after the roll";
    Err(Error::refused(reason, way_out.to_owned()))
}
