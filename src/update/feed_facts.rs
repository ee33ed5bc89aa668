//! Finds out what a merge must know of each whole feed before it begins.

use std::collections::BTreeSet;

use super::Request;
use super::pass::Update;
use crate::error::{Error, Result, grouped};
use crate::ids::EntityId;
use crate::merge::CoveredValues;
use crate::record::each_block;
use crate::view::Dataset;

/// The most values that a feed may have in the field that `covers` names.
const MAX_COVERED_VALUES: usize = 100_000;

impl Update<'_> {
    /// `merge` is the number of the step that is about to begin.
    pub(super) fn learn_feed_facts(&mut self, merge: usize) -> Result<()> {
        let incomplete = self.made_from_rejects(merge);
        let Request { definition, plan, .. } = *self.request;
        for id in
            definition.entities.keys().filter(|&id| plan.steps[merge].merges(&definition.views, id))
        {
            let dataset = Dataset::Entity(id);
            let covered = self.covered_values(id)?;
            let facts = &mut self.results.entities[id].feed_facts;
            facts.has_rejects |= incomplete.contains(&dataset);
            facts.is_from_text = self.inputs.are_text(dataset);
            facts.covered = covered;
        }
        Ok(())
    }

    /// All that the steps before `merge` have written and that may lack a record, because one was
    /// rejected or a view was disabled anywhere on the way to it.
    fn made_from_rejects(&self, merge: usize) -> BTreeSet<Dataset> {
        let program = &self.request.definition.views;
        let has_rejects = |dataset| {
            self.results.totals.rejects.count(dataset) > 0
                || self.inputs.of(dataset).any(|file| !file.account().rejects.is_empty())
        };
        let mut incomplete = BTreeSet::new();
        for step in &self.request.plan.steps[..merge] {
            let mut views: Vec<_> = step.views().collect();
            views.sort();
            for id in views {
                let uses = &program.views[id].uses;
                if self.views.is_disabled(id)
                    || uses.needs().any(|need| incomplete.contains(&need) || has_rejects(need))
                {
                    // What a view inserts into a buffer is no part of the entity's feed.
                    let is_fed = |to: &&Dataset| !uses.sees(**to, &program.catalog);
                    incomplete.extend(uses.writes.iter().filter(is_fed));
                }
            }
        }
        incomplete
    }

    fn covered_values(&mut self, id: EntityId) -> Result<CoveredValues> {
        let entity = &self.request.definition.entities[id];
        let mut values = CoveredValues::default();
        let Some(field) = &entity.feed.covers else { return Ok(values) };
        self.inputs.prepare(Dataset::Entity(id), true)?;
        for records in self.inputs.of(Dataset::Entity(id)).filter_map(|input| input.records()) {
            each_block(&*records, 1, |block| {
                if values.add(field, &entity.rules, block) <= MAX_COVERED_VALUES {
                    return Ok(());
                }
                let reason = format!(
                    "the feed of `{}` has more than {} values of {}, the limit for `covers`",
                    entity.name,
                    grouped(MAX_COVERED_VALUES as u64),
                    field.name
                );
                Err(Error::refused(
                    reason,
                    "name a field that divides the file into fewer parts".to_owned(),
                ))
            })?;
        }
        Ok(values)
    }
}
