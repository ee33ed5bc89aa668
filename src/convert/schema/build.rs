//! Makes a schema from a layout: numbers the slots, and names the columns.

use std::collections::HashMap;

use super::{Cell, ItemFacts, Schema, numbered};
use crate::codec::Dialect;
use crate::convert::placement::Placement;
use crate::convert::rule::BranchRule;
use crate::copybook::{ItemId, Layout};
use crate::error::{Error, Result, grouped};

const MAX_SLOTS: usize = 500_000;

impl Schema {
    /// The schema of `layout`. `when` holds the rules that pick branches, as `FIELD=VALUE:GROUP`.
    pub fn new(layout: Layout, dialect: Dialect, when: &[String]) -> Result<Self> {
        let rules =
            when.iter().map(|text| BranchRule::parse(text, &layout)).collect::<Result<_>>()?;
        Self::with_rules(layout, dialect, rules)
    }

    /// The same dialect and rules for `layout`, in which the ruled items have the same numbers.
    pub fn for_layout(&self, layout: Layout) -> Result<Self> {
        Self::with_rules(layout, self.dialect.clone(), self.rules.clone())
    }

    /// The same layout and dialect with other rules.
    pub fn with_when(&self, when: &[String]) -> Result<Self> {
        Self::new(self.layout.clone(), self.dialect.clone(), when)
    }

    fn with_rules(layout: Layout, dialect: Dialect, rules: Vec<BranchRule>) -> Result<Self> {
        let facts = vec![ItemFacts::default(); layout.items.len()];
        let mut schema = Self {
            numbers_end: numbers_end(&layout),
            layout,
            dialect,
            facts,
            slots: 0,
            cells: Vec::new(),
            rules,
            constant: None,
            is_snake_case: false,
            spaces_as_zeros: false,
            flat: None,
        };
        let top = schema.layout.top.clone();
        schema.slots = schema.number(&top, 0);
        if schema.slots > MAX_SLOTS {
            let reason = format!(
                "with its tables spelled out, the record has more than {} items, the limit",
                grouped(MAX_SLOTS as u64)
            );
            return Err(Error::refused(reason, None));
        }
        schema.list_cells(&top, 0);
        schema.annotate();
        schema.name_columns();
        if schema.rules.is_empty() && !schema.has_variable_tables() {
            let mut placement = Placement::default();
            schema.place_record(&[], &mut placement);
            schema.constant = Some(placement);
        }
        Ok(schema)
    }

    /// Gives `items` their slots from `first`, and returns the next.
    fn number(&mut self, items: &[ItemId], first: usize) -> usize {
        items.iter().fold(first, |slot, &id| {
            let entry_slots =
                self.number(&self.layout[id].children.clone(), slot.saturating_add(1)) - slot;
            self.facts[id].slot = slot;
            self.facts[id].entry_slots = entry_slots;
            slot.saturating_add(entry_slots.saturating_mul(self.layout[id].entries()))
        })
    }

    fn list_cells(&mut self, items: &[ItemId], shift: usize) {
        for &item in items {
            let children = self.layout[item].children.clone();
            for entry in 0..self.layout[item].entries() {
                let shift = shift + entry * self.facts[item].entry_slots;
                if children.is_empty() {
                    self.cells.push(Cell { item, slot: self.facts[item].slot + shift });
                }
                self.list_cells(&children, shift);
            }
        }
    }

    /// Marks branches and the fields that hold tables' sizes, and decides which items are written.
    fn annotate(&mut self) {
        for (id, item) in self.layout.stored() {
            if let Some(original) = item.redefines {
                self.facts[id].is_branch = true;
                self.facts[original].is_branch = true;
            }
            if let Some(counter) = item.occurs.as_ref().and_then(|occurs| occurs.depending_on) {
                let max_count = &mut self.facts[counter].max_count;
                *max_count = Some(max_count.map_or(item.entries(), |max| max.min(item.entries())));
            }
        }
        for (id, item) in self.layout.stored() {
            let (lenient, shown) = item.parent.map_or((false, true), |parent| {
                (self.facts[parent].lenient, self.facts[parent].rank.is_some())
            });
            let original = item.redefines.unwrap_or(id);
            let ruled = self.rules.iter().any(|rule| rule.original == original);
            let picked = self.rules.iter().any(|rule| rule.branch == id);
            self.facts[id].lenient = lenient || self.facts[id].is_branch && !ruled;
            self.facts[id].rank = (shown && (picked || !ruled)).then_some(0);
        }
    }

    /// Qualifies clashing names by one more group at a time, and numbers those that still clash.
    fn name_columns(&mut self) {
        let layout = &self.layout;
        let mut clashing: Vec<_> = layout
            .stored()
            .filter(|(_, item)| item.children.is_empty() && item.name.is_some())
            .map(|(id, _)| id)
            .collect();
        let mut taken: HashMap<String, usize> = HashMap::new();
        for depth in 1.. {
            let names = |id| layout.lineage(id).filter_map(|id| layout[id].name.as_deref());
            let mut uses: HashMap<String, usize> = HashMap::new();
            for &id in &clashing {
                let mut path: Vec<_> = names(id).take(depth).collect();
                path.reverse();
                self.facts[id].column = path.join(".");
                *uses.entry(self.facts[id].column.to_uppercase()).or_default() += 1;
            }
            clashing.retain(|&id| {
                let name = self.facts[id].column.to_uppercase();
                let needs_more_groups = uses[&name] > 1 && names(id).nth(depth).is_some();
                if !needs_more_groups {
                    self.facts[id].column = numbered(&self.facts[id].column, &mut taken);
                }
                needs_more_groups
            });
            if clashing.is_empty() {
                break;
            }
        }
    }
}

/// Where the last field that is not text ends, or the outermost table around it.
fn numbers_end(layout: &Layout) -> usize {
    let numbers = layout.stored().filter(|(_, item)| !item.class.is_text());
    let outermost = numbers.map(|(id, _)| &layout[*layout.tables(id).first().unwrap_or(&id)]);
    outermost.map(|item| item.offset + item.len()).max().unwrap_or(0)
}
