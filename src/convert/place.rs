//! Finds which items one record has, and where.

use super::Schema;
use super::placement::{ABSENT, Placement, UNKNOWN};
use super::schema::Cell;
use crate::codec::Value;
use crate::copybook::ItemId;

/// Which of the items that describe the same bytes are present.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    All,
    One(ItemId),
    None,
}

/// Answers what a layout leaves open: from a record's bytes, or from the values that will make one.
pub trait Guide {
    /// The size of `table`, whose first entry is given. Its counter, if present, is at `offset`.
    /// `None` if that is invalid.
    fn count(&mut self, table: Cell, counter: Cell, offset: Option<usize>) -> Option<usize>;
    /// The branches that are present. Their slots lie `shift` after those of the first occurrence.
    fn pick(&mut self, branches: &[ItemId], shift: usize) -> Pick;
}

/// Why a record is invalid.
#[derive(Debug, Clone, Copy)]
pub enum RecordFault {
    Invalid {
        cell: Cell,
        offset: usize,
    },
    /// No rule picks among the branches of this item.
    Unmatched(ItemId),
}

impl Schema {
    pub(super) fn place(&self, guide: &mut impl Guide, placement: &mut Placement) {
        placement.offsets.clear();
        placement.offsets.resize(self.slots, ABSENT);
        placement.latest.clear();
        placement.latest.extend(self.facts.iter().map(|facts| facts.slot));
        placement.sizes.clear();
        placement.len = 0;
        Placer { schema: self, guide, placement, offsets_unknown: false }.siblings(
            &self.layout.top,
            0,
            0,
            0,
        );
    }

    /// Places the items of `record`. A table whose size is invalid has no entries.
    pub(super) fn place_record(
        &self,
        record: &[u8],
        placement: &mut Placement,
    ) -> Option<RecordFault> {
        let mut guide = ByRecord { schema: self, record, fault: None };
        self.place(&mut guide, placement);
        guide.fault
    }
}

/// One walk over a layout, which fills in a placement.
struct Placer<'a, G> {
    schema: &'a Schema,
    guide: &'a mut G,
    placement: &'a mut Placement,
    /// A table of unknown size has been passed.
    offsets_unknown: bool,
}

impl<G: Guide> Placer<'_, G> {
    /// Places `items`, whose group has offset `planned` in the layout and `start` in this record.
    /// Returns by how much their tables fall short of their largest sizes.
    fn siblings(&mut self, items: &[ItemId], shift: usize, planned: usize, start: usize) -> usize {
        let layout = &self.schema.layout;
        let mut shortfall = 0;
        for branches in items.chunk_by(|_, &next| layout[next].redefines.is_some()) {
            let first = &layout[branches[0]];
            if layout.is_appended(branches[0]) {
                shortfall = 0;
                self.offsets_unknown = false;
            }
            let at = start + first.offset - planned - shortfall;
            if let [only] = *branches {
                shortfall += self.item(only, shift, at);
                continue;
            }
            let pick = self.guide.pick(branches, shift);
            let mut end = at;
            let offsets_unknown = self.offsets_unknown;
            for &branch in
                branches.iter().filter(|&&branch| pick == Pick::All || pick == Pick::One(branch))
            {
                end = end.max(at + layout[branch].len() - self.item(branch, shift, at));
                self.offsets_unknown = offsets_unknown;
            }
            // Only a record, or a branch that a rule names, may make the whole record shorter.
            let may_shorten = pick != Pick::None
                && (first.is_record() || self.schema.rules_for(branches[0]).next().is_some());
            self.placement.len =
                self.placement.len.max(if may_shorten { end } else { at + first.len() });
        }
        shortfall
    }

    /// Places one item, and returns by how much its tables fall short of their largest sizes.
    fn item(&mut self, id: ItemId, shift: usize, start: usize) -> usize {
        let item = &self.schema.layout[id];
        let facts = &self.schema.facts[id];
        let count = match item.occurs.as_ref().and_then(|occurs| occurs.depending_on) {
            Some(counter) => {
                let counter = Cell { item: counter, slot: self.placement.latest[counter] };
                self.guide.count(
                    Cell { item: id, slot: facts.slot + shift },
                    counter,
                    self.placement.offset(counter.slot),
                )
            }
            None => Some(item.entries()),
        };
        self.placement.sizes.extend(item.is_variable_table().then_some(count.unwrap_or(0)));
        self.offsets_unknown |= count.is_none() && !self.schema.layout.fixed_tables;
        let mut at = start;
        for shift in (shift..).step_by(facts.entry_slots).take(count.unwrap_or(0)) {
            self.placement.offsets[facts.slot + shift] =
                if self.offsets_unknown { UNKNOWN } else { at as u32 };
            self.placement.latest[id] = facts.slot + shift;
            at += item.entry_len - self.siblings(&item.children, shift, item.offset, at);
        }
        if self.schema.layout.fixed_tables {
            at = start + item.len();
        }
        if item.children.is_empty() || item.occurs.is_some() {
            self.placement.len = self.placement.len.max(at);
        }
        start + item.len() - at
    }
}

/// A guide that takes its answers from a record's bytes.
struct ByRecord<'a> {
    schema: &'a Schema,
    record: &'a [u8],
    fault: Option<RecordFault>,
}

impl Guide for ByRecord<'_> {
    fn count(&mut self, table: Cell, counter: Cell, offset: Option<usize>) -> Option<usize> {
        let Some(offset) = offset else { return Some(0) };
        match self.schema.read(counter.item, self.record, offset, &mut Vec::new()) {
            Some(Value::Number(count)) => Some(count.units as usize),
            Some(_) => Some(0),
            None => {
                if !self.schema.facts[table.item].lenient {
                    self.fault.get_or_insert(RecordFault::Invalid { cell: counter, offset });
                }
                None
            }
        }
    }

    fn pick(&mut self, branches: &[ItemId], _: usize) -> Pick {
        let original = branches[0];
        if self.schema.rules_for(original).next().is_none() {
            return Pick::All;
        }
        let picked = self.schema.pick(original, |test| test.holds(self.schema, self.record));
        if picked.is_none() && !self.schema.facts[original].lenient {
            self.fault.get_or_insert(RecordFault::Unmatched(original));
        }
        picked.map_or(Pick::None, Pick::One)
    }
}
