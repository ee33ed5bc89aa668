//! Finds the `when` rules that decide whether a record has an item.

use super::namesake::namesakes;
use super::step::{Choice, Pick};
use crate::convert::{BranchRule, FieldTest};
use crate::copybook::ItemId;
use crate::view::binding::Binding;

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

    fn choice_among(&mut self, side: Side, branch: ItemId) -> Option<usize> {
        let record = if side == Side::Source { self.from } else { self.to };
        let original = record.layout()[branch].redefines.unwrap_or(branch);
        if let Some(known) = self.areas.iter().position(|&area| area == (side, original)) {
            return Some(known);
        }
        let rules = record.shape.schema.rules_for(original).map(|rule| match &rule.test {
            Some(test) if side == Side::Target => {
                Some(BranchRule { test: Some(self.in_source(test)?), ..rule.clone() })
            }
            _ => Some(rule.clone()),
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
