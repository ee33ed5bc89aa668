//! Puts each view into the earliest step that has all that it needs.

use std::collections::{BTreeMap, BTreeSet};

use super::books::{books, posts};
use super::select::{self, Wanted};
use super::steps::{Plan, Root, Step, ViewGroup};
use crate::error::{Error, Result};
use crate::ids::ViewId;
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
        let uses = |view: ViewId| &self.program.views[view].uses;
        let mut placed = Vec::new();
        for views in self.running.chunk_by(|&a, &b| uses(a).group == uses(b).group) {
            let group =
                ViewGroup { input: uses(views[0]).input, views: views.to_vec(), is_replay: false };
            let earliest = judged.get(&group.input).filter(|_| self.posts(&group));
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

fn into_steps(program: &Program, placed: Vec<Placed>) -> Result<Vec<Step>> {
    let uses = |view: ViewId| &program.views[view].uses;
    let builds_feed =
        |&view: &ViewId| uses(view).writes.iter().any(|to| matches!(to, Dataset::Entity(_)));
    let mut last_merge = Moment::default().merge();
    for Placed { moment, group, .. } in &placed {
        if uses(group.views[0]).has_buffer() {
            last_merge = last_merge.max(*moment);
        } else if group.views.iter().any(builds_feed) {
            last_merge = last_merge.max(moment.next().merge());
        }
    }
    let mut steps = vec![(last_merge, Step { root: Root::Merge, groups: Vec::new() })];
    for Placed { moment, root, group } in placed {
        match steps.iter_mut().find(|(known, step)| (*known, step.root) == (moment, root)) {
            Some((_, step)) => step.groups.push(group),
            None => steps.push((moment, Step { root, groups: vec![group] })),
        }
    }
    steps.sort_by_key(|(moment, _)| *moment);
    let mut steps: Vec<_> = steps.into_iter().map(|(_, step)| step).collect();
    add_replays(program, &mut steps);
    check_exits_run_once(program, &steps)?;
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
