//! Finds the `when` rules that decide whether a record has an item.

use super::namesake::namesakes;
use super::step::{Choice, Pick};
use crate::convert::{BranchRule, FieldTest};
use crate::copybook::ItemId;
use crate::view::binding::Binding;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Source,
    Target,
}

/// The choices that the moves planned so far depend on.
pub struct Choices<'a> {
    from: &'a Binding,
    to: &'a Binding,
    /// The first branch of each choice's area.
    areas: Vec<(Side, ItemId)>,
    pub all: Vec<Choice>,
}

impl<'a> Choices<'a> {
    pub fn new(from: &'a Binding, to: &'a Binding) -> Self {
        Self { from, to, areas: Vec::new(), all: Vec::new() }
    }

    /// The picks without which a record lacks one of `branches`, which are innermost first. The
    /// picks are outermost first, since an inner choice means nothing in another outer branch.
    pub fn picks(&mut self, side: Side, branches: &[ItemId]) -> Vec<Pick> {
        let picks = branches
            .iter()
            .rev()
            .filter_map(|&branch| Some(Pick { choice: self.choice_among(side, branch)?, branch }));
        picks.collect()
    }

    /// The sets of picks with any of which a record has `item`, whose own are `picks`.
    ///
    /// Several 01s often name their first fields, such as the key, in only one of them. Each 01 that
    /// has only FILLER up to there has those fields too.
    pub fn with_sharers(&self, side: Side, item: ItemId, picks: Vec<Pick>) -> Vec<Vec<Pick>> {
        let layout = if side == Side::Source { self.from } else { self.to }.layout();
        let Some((own, inner)) =
            picks.split_first().filter(|(own, _)| layout[own.branch].is_record())
        else {
            return vec![picks];
        };
        let end = layout[item].offset + layout[item].len();
        let has_it = |record: &ItemId| {
            let mut named = layout.stored().filter(|(_, field)| {
                field.name.is_some() && field.children.is_empty() && field.offset < end
            });
            *record == own.branch
                || !named.any(|(id, _)| layout.lineage(id).any(|above| above == *record))
        };
        let records: BTreeSet<_> =
            self.all[own.choice].rules.iter().map(|rule| rule.branch).collect();
        let sharers: Vec<_> = records.iter().copied().filter(has_it).collect();
        if sharers.len() == records.len() && records.iter().any(|record| *record != own.branch) {
            return vec![inner.to_vec()];
        }
        let others = sharers.into_iter().filter(|record| *record != own.branch);
        let others = others.map(|branch| [&[Pick { branch, ..*own }], inner].concat());
        others.chain([picks.clone()]).collect()
    }

    fn choice_among(&mut self, side: Side, branch: ItemId) -> Option<usize> {
        let record = if side == Side::Source { self.from } else { self.to };
        let original = record.layout()[branch].redefines.unwrap_or(branch);
        if let Some(known) = self.areas.iter().position(|&area| area == (side, original)) {
            return Some(known);
        }
        let rules = record.shape.schema.rules_for(original).map(|rule| {
            let tests = rule.tests.iter().map(|test| {
                if side == Side::Target { self.in_source(test) } else { Some(test.clone()) }
            });
            Some(BranchRule { tests: tests.collect::<Option<_>>()?, ..*rule })
        });
        let rules = rules.collect::<Option<Vec<_>>>().filter(|rules| !rules.is_empty())?;
        self.areas.push((side, original));
        self.all.push(Choice { rules });
        Some(self.all.len() - 1)
    }

    /// The same test of the source's field that moves into the tested one, if there is one.
    fn in_source(&self, test: &FieldTest) -> Option<FieldTest> {
        let item = self.from.only(&namesakes(self.from, self.to, test.field.item))?;
        let [field] = self.from.layout().places(item, &[], "").ok()?.try_into().ok()?;
        Some(FieldTest { field, value: test.value.clone() })
    }
}

/// Whether no record has both sets of picks.
pub fn exclude_each_other(a: &[Pick], b: &[Pick]) -> bool {
    a.iter().any(|a| b.iter().any(|b| a.choice == b.choice && a.branch != b.branch))
}
