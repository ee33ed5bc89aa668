//! Looks for a field whose values tell which REDEFINES branch, or which 01, a record has.

use std::collections::{BTreeMap, BTreeSet};

use crate::convert::Schema;
use crate::copybook::ItemId;

const MAX_CODE_BYTES: usize = 8;
const MAX_TYPES: usize = 30;
const MAX_CODES: usize = 50;

pub struct RecordTypes<'a> {
    schema: &'a Schema,
    /// The short fields that may be a type's code. For each of their values, the fields that have not fitted a record with it.
    codes: Vec<(ItemId, BTreeMap<String, BTreeSet<ItemId>>)>,
}

impl<'a> RecordTypes<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let layout = &schema.layout;
        let is_code = |&id: &ItemId| {
            let item = &layout[id];
            let is_common =
                layout.lineage(id).all(|outer| !layout.is_branch(outer) || outer == layout.top[0]);
            is_common
                && item.children.is_empty()
                && item.name.is_some()
                && item.entry_len <= MAX_CODE_BYTES
                && layout.tables(id).is_empty()
        };
        let codes = layout.stored().map(|(id, _)| id).filter(is_code).take(MAX_CODES);
        Self { schema, codes: codes.map(|id| (id, BTreeMap::new())).collect() }
    }

    /// Counts a record, whose `misfits` are invalid or are text with control characters.
    pub fn add(&mut self, record: &[u8], misfits: &[ItemId]) {
        let schema = self.schema;
        self.codes.retain_mut(|(id, types)| {
            let Some(code) = schema.read_text(*id, record, schema.layout[*id].offset) else {
                return false;
            };
            types.entry(code).or_default().extend(misfits);
            types.len() <= MAX_TYPES
        });
    }

    /// The one of `branches` that says the most about its bytes, among those with none of the `misfits`. A tie is no answer.
    fn likeliest(&self, branches: &[ItemId], misfits: &BTreeSet<ItemId>) -> Option<ItemId> {
        let layout = &self.schema.layout;
        let is_in = |id, branch| layout.lineage(id).any(|outer| outer == branch);
        let evidence = |&branch: &ItemId| {
            let fields = layout.stored().filter(|&(id, item)| {
                item.children.is_empty() && item.name.is_some() && is_in(id, branch)
            });
            let (checked, count) = fields.fold((0, 0), |(checked, count), (_, item)| {
                (
                    checked
                        + if item.class.is_text() || item.class.has_no_blank() {
                            0
                        } else {
                            item.len()
                        },
                    count + 1,
                )
            });
            ((checked, count), branch)
        };
        let fits = |&&branch: &&ItemId| {
            layout[branch].name.is_some() && !misfits.iter().any(|&id| is_in(id, branch))
        };
        let mut ranked: Vec<_> = branches.iter().filter(fits).map(evidence).collect();
        ranked.sort_unstable();
        let (best, branch) = ranked.pop()?;
        ranked.last().is_none_or(|(next, _)| *next < best).then_some(branch)
    }

    /// The rules for each set of branches that has none, if a code parts its records.
    pub fn rules(&self) -> Vec<String> {
        let layout = &self.schema.layout;
        let is_open = |&id: &ItemId| {
            layout.is_branch(id)
                && layout[id].redefines.is_none()
                && self.schema.facts[id].rank.is_some()
                && self.schema.rules_for(id).next().is_none()
        };
        let rules_for = |original| {
            let proposals = self.codes.iter().filter_map(|(code, types)| {
                let picks = types.iter().map(|(value, misfits)| {
                    Some((value, self.likeliest(layout.branches(original), misfits)?))
                });
                let picks = picks.collect::<Option<Vec<_>>>()?;
                let distinct =
                    picks.iter().map(|(_, branch)| branch).collect::<BTreeSet<_>>().len();
                (distinct > 1).then_some((distinct, *code, picks))
            });
            let best = proposals
                .min_by_key(|(distinct, _, picks)| (std::cmp::Reverse(*distinct), picks.len()));
            best.into_iter().flat_map(|(_, code, picks)| {
                picks.into_iter().map(move |(value, branch)| {
                    format!("{}={value}:{}", self.schema.facts[code].column, layout[branch].label())
                })
            })
        };
        layout.stored().map(|(id, _)| id).filter(is_open).flat_map(rules_for).collect()
    }
}
