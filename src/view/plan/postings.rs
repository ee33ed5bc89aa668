//! Finds the writes that put a record into the books, and so must not stand if it is rejected.

use std::collections::BTreeSet;

use super::books::posts;
use super::steps::{Plan, Step};
use crate::ids::ViewId;
use crate::view::program::{Program, WriteSite};
use crate::view::syntax::Medium;

/// What a WRITE has to do with the REJECTs of its step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// Nothing: it does not post, or the step rejects nothing.
    None,
    /// It posts, after the last REJECT that runs together with it.
    Posts,
    /// It posts, and a REJECT may follow.
    PostsEarly,
}

impl Step {
    /// The last REJECT that can strike the record on which `view` works: its view, and its site.
    /// In a merge, that is one of its own group, since each group finishes a key before the next.
    fn last_reject(&self, program: &Program, view: ViewId) -> Option<(usize, ViewId)> {
        let group = program.views[view].uses.group;
        let rivals = self
            .views()
            .filter(|&other| !self.root.is_merge() || program.views[other].uses.group == group);
        rivals.filter_map(|other| Some((program.views[other].last_reject?, other))).max()
    }
}

impl Plan {
    /// The guard of each WRITE of `step`, by its counter.
    pub(in crate::view) fn guards(&self, program: &Program, step: &Step) -> Vec<Guard> {
        let mut guards = vec![Guard::None; program.counters];
        if !step.views().any(|view| program.views[view].rejects()) {
            return guards;
        }
        for view in step.views() {
            let last_reject = step.last_reject(program, view).map_or(0, |(site, _)| site);
            for (&counter, &WriteSite { site, to }) in
                program.write_sites.range(program.views[view].counters.clone())
            {
                if self.books.contains(&to) && program.catalog.medium(to) != Some(Medium::Token) {
                    guards[counter] =
                        if site < last_reject { Guard::PostsEarly } else { Guard::Posts };
                }
            }
        }
        guards
    }

    /// A view of an earlier step than `step` that has posted records of that step's file.
    pub(in crate::view) fn earlier_poster(&self, program: &Program, step: &Step) -> Option<ViewId> {
        let earlier = self.steps.iter().take_while(|own| !std::ptr::eq(*own, step));
        let of_its_file = earlier.filter(|own| own.root == step.root && !own.root.is_merge());
        of_its_file.flat_map(Step::views).find(|&view| posts(program, view, &self.books))
    }

    /// A sentence for each output that may keep a record which is rejected afterwards.
    pub fn writes_before_rejects(&self, program: &Program) -> Vec<String> {
        let mut sentences = BTreeSet::new();
        for (step, id) in self.steps.iter().flat_map(|step| step.views().map(move |id| (step, id)))
        {
            let Some((reject_site, rejecter)) = step.last_reject(program, id) else { continue };
            let view = &program.views[id];
            for &(to, counter) in &view.writes {
                let stays =
                    program.catalog.medium(to) == Some(Medium::Output) && !self.books.contains(&to);
                if stays && program.write_sites[&counter].site < reject_site {
                    sentences.insert(format!(
                        "`{}` writes to {} before a REJECT in `{}`, so a rejected record may be in it",
                        view.name, program.catalog.describe(to), program.views[rejecter].name
                    ));
                }
            }
        }
        sentences.into_iter().collect()
    }
}
