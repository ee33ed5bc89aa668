//! Puts each view into the earliest step that has all that it needs.

use std::collections::{BTreeMap, BTreeSet};

use super::books::{books, posts};
use super::select::{self, Wanted};
use super::steps::{Plan, Root, Step, ViewGroup};
use crate::error::{Error, Result};
use crate::ids::{FamilyId, ViewId};
use crate::view::catalog::Dataset;
use crate::view::program::Program;
use crate::view::syntax::Medium;

/// Readers run inside their writers' calls, so a longer chain of pipes is broken to spare the stack.
const MAX_PIPE_DEPTH: usize = 8;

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

struct Placed {
    moment: Moment,
    root: Root,
    group: ViewGroup,
}

impl Plan {
    pub fn new(program: &Program, wanted: &Wanted) -> Result<Self> {
        let runs = select::select(program, wanted)?;
        let running: Vec<_> = runs.keys().filter(|&view| runs[view]).collect();
        let books = books(program, &running);
        let placer = Placer { program, running: &running, books: &books };
        let waiting = placer
            .place_posters_after_rejecters()
            .and_then(|placed| into_steps(program, placed).ok());
        let steps = match waiting {
            Some(steps) => steps,
            None => into_steps(program, placer.place_all(&BTreeMap::new()))?,
        };
        Ok(Self { steps, runs, books })
    }
}

struct Placer<'a> {
    program: &'a Program,
    running: &'a [ViewId],
    books: &'a BTreeSet<Dataset>,
}

impl Placer<'_> {
    fn posts(&self, group: &ViewGroup) -> bool {
        group.views.iter().any(|&view| posts(self.program, view, self.books))
    }

    /// A view that posts the records of a file goes no earlier than that file's moment in `judged`.
    fn place_all(&self, judged: &BTreeMap<Dataset, Moment>) -> Vec<Placed> {
        let program = self.program;
        let mut floors = BTreeMap::new();
        let mut placed = self.place_from(judged, &floors);
        // A family's views all wait for its storing merge, unless that would only put it off further.
        let families = &program.catalog.families;
        for family in families.keys().cycle().take(families.len() * (families.len() - 1)) {
            let storing = storing_moment(program, &placed, family);
            if placed.iter().any(|own| own.root == Root::Merge(family) && own.moment < storing) {
                let mut higher = floors.clone();
                higher.insert(family, storing);
                let tried = self.place_from(judged, &higher);
                if storing_moment(program, &tried, family) == storing {
                    (floors, placed) = (higher, tried);
                }
            }
        }
        placed
    }

    /// Places the views so that no view of a family goes earlier than that family's moment in `floors`.
    fn place_from(
        &self,
        judged: &BTreeMap<Dataset, Moment>,
        floors: &BTreeMap<FamilyId, Moment>,
    ) -> Vec<Placed> {
        let uses = |view: ViewId| &self.program.views[view].uses;
        let mut placed = Vec::new();
        for views in self.running.chunk_by(|&a, &b| uses(a).group == uses(b).group) {
            let group =
                ViewGroup { input: uses(views[0]).input, views: views.to_vec(), is_replay: false };
            let floor =
                self.program.catalog.family_of(group.input).and_then(|family| floors.get(&family));
            let earliest = judged.get(&group.input).filter(|_| self.posts(&group)).or(floor);
            let (moment, root) =
                place(self.program, &group, &placed, earliest.copied().unwrap_or_default());
            placed.push(Placed { moment, root, group });
        }
        placed
    }

    /// Has the views that post a file's records wait for all that may reject them. That cannot be
    /// done if a REJECT itself depends on what was posted.
    fn place_posters_after_rejecters(&self) -> Option<Vec<Placed>> {
        let rejecters = self.running.iter().filter(|&&view| self.program.views[view].rejects());
        let mut judged = BTreeMap::new();
        for _ in 0..=rejecters.count() {
            let placed = self.place_all(&judged);
            for Placed { moment, group, .. } in &placed {
                if matches!(group.input, Dataset::File(_))
                    && group.views.iter().any(|&view| self.program.views[view].rejects())
                {
                    let last = judged.entry(group.input).or_default();
                    *last = *moment.max(last);
                }
            }
            let is_early = |own: &Placed| {
                judged.get(&own.group.input).is_some_and(|last| own.moment < *last)
                    && self.posts(&own.group)
            };
            if !placed.iter().any(is_early) {
                return Some(placed);
            }
        }
        None
    }
}

/// The moment of the merge that stores `family`: with its last view, and after all that feed it.
fn storing_moment(program: &Program, placed: &[Placed], family: FamilyId) -> Moment {
    let is_member = |dataset: &Dataset| program.catalog.family_of(*dataset) == Some(family);
    let writes = |&view: &ViewId| program.views[view].uses.writes.iter().any(is_member);
    let least = |Placed { moment, group, .. }: &Placed| {
        if is_member(&group.input) {
            Some(*moment)
        } else {
            group.views.iter().any(writes).then(|| moment.next().merge())
        }
    };
    placed.iter().filter_map(least).fold(Moment::default().merge(), Moment::max)
}

fn into_steps(program: &Program, placed: Vec<Placed>) -> Result<Vec<Step>> {
    let step = |root, groups| Step { root, groups, exposes: Vec::new() };
    let storing =
        |family| (storing_moment(program, &placed, family), step(Root::Merge(family), Vec::new()));
    let mut steps: Vec<_> = program.catalog.families.keys().map(storing).collect();
    for Placed { moment, root, group } in placed {
        match steps.iter_mut().find(|(known, step)| (*known, step.root) == (moment, root)) {
            Some((_, known)) => known.groups.push(group),
            None => steps.push((moment, step(root, vec![group]))),
        }
    }
    steps.sort_by_key(|(moment, _)| *moment);
    let mut steps: Vec<_> = steps.into_iter().map(|(_, step)| step).collect();
    for family in program.catalog.families.keys() {
        add_replays(program, family, &mut steps);
        check_exits_run_once(program, family, &steps)?;
    }
    let found: BTreeSet<_> = steps.iter().flat_map(|step| step.finds_stored(program)).collect();
    for (entity, _) in found.into_iter().filter(|&(_, is_before)| !is_before) {
        let storing = steps.iter_mut().rfind(|step| step.merges(program, entity));
        storing.expect("each family has a merge").exposes.push(entity);
    }
    Ok(steps)
}

/// The earliest step in which `group` has all that it needs.
fn place(
    program: &Program,
    group: &ViewGroup,
    placed: &[Placed],
    mut earliest: Moment,
) -> (Moment, Root) {
    let uses = |view: &ViewId| &program.views[*view].uses;
    for (_, family) in
        group.views.iter().flat_map(|view| uses(view).searches_merged(&program.catalog))
    {
        earliest = earliest.max(storing_moment(program, placed, family).next());
    }
    // A pipe's reader that must see all its records in order gets a step of its own.
    let is_free = group.views.iter().all(|&view| !program.views[view].runs_in_order());
    let mut pipe_steps = Vec::new();
    for &Placed { moment, root, group: ref writers } in placed {
        for (writer, reader) in writers
            .views
            .iter()
            .map(uses)
            .flat_map(|writer| group.views.iter().map(move |reader| (writer, uses(reader))))
        {
            for through in reader.waits_for(writer, &program.catalog) {
                match program.catalog.medium(through) {
                    Some(Medium::Pipe) => pipe_steps.push((moment, root)),
                    Some(Medium::Entity) if writer.sees(through, &program.catalog) => {
                        earliest = earliest.max(moment)
                    }
                    _ => earliest = earliest.max(moment.next()),
                }
            }
        }
    }
    if let Some(family) = program.catalog.family_of(group.input) {
        return (earliest.merge(), Root::Merge(family));
    }
    match pipe_steps[..] {
        [first, ..]
            if is_free
                && earliest <= first.0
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
fn depth(program: &Program, pipe: Dataset, placed: &[Placed], step: (Moment, Root)) -> usize {
    let mut depths = BTreeMap::new();
    for Placed { group, .. } in placed.iter().filter(|own| (own.moment, own.root) == step) {
        let next = depths.get(&group.input).map_or(0, |depth| depth + 1);
        for &written in group.views.iter().flat_map(|&view| &program.views[view].uses.writes) {
            if program.catalog.medium(written) == Some(Medium::Pipe) {
                depths.entry(written).and_modify(|depth| *depth = next.max(*depth)).or_insert(next);
            }
        }
    }
    depths[&pipe]
}

fn add_replays(program: &Program, family: FamilyId, steps: &mut [Step]) {
    let inserts = |group: &&ViewGroup| {
        let mut uses = group.views.iter().map(|&view| &program.views[view].uses);
        uses.any(|uses| uses.writes.iter().any(|&to| uses.sees(to, &program.catalog)))
    };
    let mut replays = Vec::new();
    for step in steps.iter_mut().filter(|step| step.root == Root::Merge(family)) {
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
fn check_exits_run_once(program: &Program, family: FamilyId, steps: &[Step]) -> Result<()> {
    let merges = || steps.iter().filter(|step| step.root == Root::Merge(family));
    let Some(second) = merges().nth(1) else { return Ok(()) };
    let replayed = merges()
        .flat_map(|step| &step.groups)
        .filter(|group| group.is_replay)
        .flat_map(|group| &group.views);
    let mut repeated = replayed
        .flat_map(|&view| program.views[view].exits.clone())
        .chain(program.catalog.buffer_sources(family));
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
