//! Compares two records of one layout by what they say, and not byte for byte.

use std::borrow::Cow;
use std::ops::Range;

use super::placement::Placement;
use super::row::Row;
use super::schema::{Cell, Schema};
use crate::codec::Value;
use crate::copybook::ItemId;

/// The differences that do not count. Unused entries of a DEPENDING ON table never do.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tolerance {
    /// Differences in bytes that no named field has.
    pub filler: bool,
    /// Different spellings of one value, such as the signs C and F.
    pub spelling: bool,
}

impl Schema {
    /// Whether the two records have the same fields with the same contents.
    pub fn says_the_same(&self, a: &[u8], b: &[u8], tolerance: Tolerance) -> bool {
        let mut placements = [Placement::default(), Placement::default()];
        let [first, second] = &mut placements;
        let first = Row::new(self, a, first);
        let second = Row::new(self, b, second);
        let is_placed_alike = first.placement.offsets == second.placement.offsets;
        if first.fault.is_some() || second.fault.is_some() || !is_placed_alike {
            return false;
        }
        let is_same = |&cell: &Cell| {
            let Some(offset) = first.placement.offset(cell.slot) else { return true };
            let reading = |record| {
                let text = self.read_text(cell.item, record, offset);
                text.or_else(|| self.facts[cell.item].lenient.then(String::new))
            };
            first.bytes(cell, offset) == second.bytes(cell, offset)
                || tolerance.filler && self.layout[cell.item].name.is_none()
                || tolerance.spelling && reading(a).is_some_and(|text| Some(text) == reading(b))
        };
        let spare = self.layout.spare_bytes(a.len());
        self.cells.iter().all(is_same) && (tolerance.filler || a[spare.clone()] == b[spare])
    }

    /// `new` with the bytes of `old` in the fields that are, or lie in, one of `items`.
    pub fn masked<'r>(&self, old: &[u8], new: &'r [u8], items: &[ItemId]) -> Cow<'r, [u8]> {
        let mut masked = Cow::from(new);
        if items.is_empty() {
            return masked;
        }
        let mut placements = [Placement::default(), Placement::default()];
        let [first, second] = &mut placements;
        let old = Row::new(self, old, first);
        let new = Row::new(self, new, second);
        for &cell in self
            .cells
            .iter()
            .filter(|cell| self.layout.lineage(cell.item).any(|id| items.contains(&id)))
        {
            if let Some((from, to)) =
                old.placement.offset(cell.slot).zip(new.placement.offset(cell.slot))
                && let bytes @ [_, ..] = old.bytes(cell, from)
                && let Some(place) = masked.to_mut().get_mut(to..to + bytes.len())
            {
                place.copy_from_slice(bytes);
            }
        }
        masked
    }

    /// The names of those `cells` that have other bytes in the two records, or that only one has.
    pub(super) fn changed_names(&self, old: &[u8], new: &[u8], cells: &[Cell]) -> Vec<String> {
        let mut placements = [Placement::default(), Placement::default()];
        let [first, second] = &mut placements;
        let rows = [Row::new(self, old, first), Row::new(self, new, second)];
        let differs = |cell: &&Cell| {
            let [old, new] = rows
                .each_ref()
                .map(|row| Some(row.bytes(**cell, row.placement.offset(cell.slot)?)));
            old != new
        };
        cells.iter().filter(differs).map(|&cell| self.name(cell)).collect()
    }

    /// The names of the fields that differ between two records.
    pub fn changed_fields(&self, old: &[u8], new: &[u8]) -> Vec<String> {
        self.changed_names(old, new, &self.cells)
    }

    /// Whether `record` has `item`, which it lacks if a rule picks another branch for it.
    pub fn has_item(&self, record: &[u8], item: ItemId) -> bool {
        let mut placement = Placement::default();
        Row::new(self, record, &mut placement).placement.offset(self.facts[item].slot).is_some()
    }

    /// The bytes that no named field has, if they are the same in every record.
    pub fn filler_bytes(&self, record_len: usize) -> Option<Vec<Range<usize>>> {
        let placement = self.constant.as_ref()?;
        let mut is_named = vec![false; record_len];
        for cell in self.cells.iter().filter(|cell| self.layout[cell.item].name.is_some()) {
            is_named[placement.offset(cell.slot)?..][..self.layout[cell.item].entry_len].fill(true);
        }
        Some((0..record_len).filter(|&at| !is_named[at]).map(|at| at..at + 1).collect())
    }

    /// The name and the bytes of a numeric field that is invalid in `after`, and was not in `before`.
    /// Branches that no rule picks are left out, because they may hold anything.
    pub fn spoilt_number<'r>(&self, before: &[u8], after: &'r [u8]) -> Option<(String, &'r [u8])> {
        let mut placements = [Placement::default(), Placement::default()];
        let [old, new] = &mut placements;
        let old = Row::new(self, before, old);
        let new = Row::new(self, after, new);
        let spoilt = |&cell: &Cell| {
            if self.class(cell.item).is_text() || self.facts[cell.item].lenient {
                return None;
            }
            let read = |row: &Row| -> Option<Value> {
                let offset = row.placement.offset(cell.slot)?;
                self.read(cell.item, row.record, offset, &mut Vec::new())
            };
            let offset = new.placement.offset(cell.slot)?;
            let place = offset..offset + self.layout[cell.item].entry_len;
            let bytes =
                after.get(place.clone()).filter(|&bytes| Some(bytes) != before.get(place))?;
            let was_valid = || !old.has(cell.slot) || read(&old).is_some();
            (read(&new).is_none() && was_valid()).then(|| (self.name(cell), bytes))
        };
        self.cells.iter().find_map(spoilt)
    }
}
