//! Fusions: views that take each record of one input in turn, and are compiled together.

use std::collections::BTreeSet;

use crate::ids::ViewId;
use crate::view::plan::ViewGroup;
use crate::view::program::{Lifecycle, Program, Routine, Statement};
use crate::view::{Dataset, Medium, Step};

/// Groups join a fusion up to so many statements. The time to compile one grows faster than its length.
pub const MAX_FUSION_STATEMENTS: usize = 400;

#[derive(Clone)]
pub struct Fusion<'a> {
    /// The slot of their input.
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    pub input: usize,
    pub is_replay: bool,
    /// The slots of the tokens that they write.
    pub tokens: Vec<usize>,
    pub members: Vec<Member<'a>>,
    pub statements: usize,
    /// What they do before the records of a common key, and after them.
    pub key_start: Vec<(ViewId, &'a Routine)>,
    pub key_end: Vec<(ViewId, &'a Routine)>,
    /// They, and the readers of their pipes.
    pub views: BTreeSet<ViewId>,
    /// What they and the readers of their pipes read and search, and what they write.
    needs: BTreeSet<Dataset>,
    pub writes: BTreeSet<Dataset>,
    /// Whether any of those rejects records or calls an exit.
    pub has_other_effects: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub id: ViewId,
    /// The slot of the token that the view reads, if it does not read the fusion's input.
    pub token: Option<usize>,
    /// The first of its counters.
    pub counter: usize,
    pub body: &'a [Statement],
}

impl<'a> Fusion<'a> {
    pub fn new(program: &'a Program, step: &Step, group: &ViewGroup) -> Self {
        let catalog = &program.catalog;
        let member = |&id: &ViewId| {
            let view = &program.views[id];
            let token = (view.uses.reads != group.input).then(|| catalog.number(view.uses.reads));
            Member { id, token, counter: view.counters.start, body: &view.body }
        };
        let written = group.views.iter().flat_map(|&id| &program.views[id].uses.writes);
        let tokens = written.filter(|&&to| catalog.medium(to) == Some(Medium::Token));
        let routines = |pick: fn(&Lifecycle) -> &Option<Routine>| {
            group
                .views
                .iter()
                .filter_map(|&id| Some((id, pick(&program.views[id].lifecycle).as_ref()?)))
                .collect()
        };
        let mut fusion = Self {
            input: catalog.number(group.input),
            is_replay: group.is_replay,
            tokens: tokens.map(|&token| catalog.number(token)).collect(),
            members: group.views.iter().map(member).collect(),
            statements: 0,
            key_start: routines(|lifecycle| &lifecycle.key_start),
            key_end: routines(|lifecycle| &lifecycle.key_end),
            views: BTreeSet::new(),
            needs: BTreeSet::new(),
            writes: BTreeSet::new(),
            has_other_effects: false,
        };
        for member in &fusion.members {
            Statement::each(member.body, &mut |_| fusion.statements += 1);
        }
        // A pipe's readers come after its writers.
        for other in &step.groups {
            let is_set_off = catalog.medium(other.input) == Some(Medium::Pipe)
                && fusion.writes.contains(&other.input);
            if is_set_off || std::ptr::eq(other, group) {
                fusion.views.extend(&other.views);
                for view in other.views.iter().map(|&id| &program.views[id]) {
                    fusion.needs.extend(view.uses.needs());
                    fusion.writes.extend(&view.uses.writes);
                    fusion.has_other_effects |= view.rejects() || !view.exits.is_empty();
                }
            }
        }
        fusion
    }

    /// Whether the two give the same results if they take turns record by record, as if one
    /// finished a key before the other.
    pub fn is_independent_of(&self, other: &Self) -> bool {
        let disturbs = |a: &Self, b: &Self| a.has_other_effects || !a.writes.is_disjoint(&b.needs);
        self.writes.is_disjoint(&other.writes) && !disturbs(self, other) && !disturbs(other, self)
    }

    pub fn has_room_for(&self, other: &Self) -> bool {
        self.is_replay == other.is_replay
            && self.statements + other.statements <= MAX_FUSION_STATEMENTS
    }

    /// Takes in the members of a later fusion with the same input.
    pub fn absorb(&mut self, later: Self) {
        self.tokens.extend(later.tokens);
        self.members.extend(later.members);
        self.statements += later.statements;
        self.key_start.extend(later.key_start);
        self.key_end.extend(later.key_end);
        self.views.extend(later.views);
        self.needs.extend(later.needs);
        self.writes.extend(later.writes);
        self.has_other_effects |= later.has_other_effects;
    }
}
