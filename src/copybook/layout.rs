//! A record's layout: a tree of items, each with its class, offset and length.

use std::ops::{Index, Range};

use super::class::{Class, Code, Usage};
use super::condition::{Condition, Literal};
use crate::source::Span;

/// The most bytes that a record may have.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

/// An item's position in [`Layout::items`].
pub type ItemId = usize;

#[derive(Debug, Clone)]
pub struct Occurs {
    pub min: usize,
    pub max: usize,
    pub depending_on: Option<ItemId>,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub level: u8,
    /// The item's name; `None` for FILLER.
    pub name: Option<String>,
    /// The group that holds the item; `None` at the top of the copybook.
    pub parent: Option<ItemId>,
    pub children: Vec<ItemId>,
    pub class: Class,
    pub picture: Option<String>,
    /// The offset in the record, in the first entry of any table, with tables at their largest.
    pub offset: usize,
    /// The item's length in bytes; for a table, that of one entry.
    pub entry_len: usize,
    pub occurs: Option<Occurs>,
    /// The first item that describes the same bytes. Every 01 after the first redefines it.
    pub redefines: Option<ItemId>,
    /// The item's level-88 conditions.
    pub conditions: Vec<Condition>,
    /// What its VALUE clause gives it.
    pub value: Option<Literal>,
    /// The words of its clauses, but for VALUE.
    pub(super) clauses: Vec<String>,
    pub(super) alignment: usize,
    pub(super) span: Span,
}

impl Item {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("FILLER")
    }

    /// The most entries that it has: one, unless it is a table.
    pub fn entries(&self) -> usize {
        self.occurs.as_ref().map_or(1, |occurs| occurs.max)
    }

    /// Whether the item is at level 01 or 77.
    pub fn is_record(&self) -> bool {
        matches!(self.level, 1 | 77)
    }

    /// The length in bytes of all the item's entries.
    pub fn len(&self) -> usize {
        self.entry_len.saturating_mul(self.entries())
    }

    /// Whether the item is at level 66: a second name for others, with no storage of its own.
    pub fn is_alias(&self) -> bool {
        self.level == 66
    }

    pub fn is_variable_table(&self) -> bool {
        self.occurs.as_ref().is_some_and(|occurs| occurs.depending_on.is_some())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// Every item, in source order, so a group comes before the items in it.
    pub items: Vec<Item>,
    /// The items with no parent: the 01s, or the fields of a copybook that has none.
    pub top: Vec<ItemId>,
    /// The record's length with tables at their largest.
    pub len: usize,
    /// DEPENDING ON tables always take their largest size, so nothing moves.
    pub fixed_tables: bool,
    /// How many of the last items are fields that keyroll stores after the user's record. Each is
    /// at the top, and has the same place in every record.
    pub appended: usize,
    /// What the copybook may mean otherwise than it was read.
    pub warnings: Vec<String>,
}

impl Layout {
    /// The length of a file's records, which `lrecl` may make longer than the layout.
    pub fn record_len(&self, lrecl: Option<usize>) -> Result<usize, String> {
        match lrecl.unwrap_or(self.len) {
            len if len < self.len => {
                Err(format!("records of {len} bytes are shorter than the copybook's {}", self.len))
            }
            len if len > MAX_RECORD_BYTES => {
                Err(format!("a record may have at most {MAX_RECORD_BYTES} bytes"))
            }
            len => Ok(len),
        }
    }

    /// Adds the one field of `other` at `offset`, which is at or after the record's end.
    pub fn append(&mut self, other: &Self, offset: usize) {
        self.top.push(self.items.len());
        self.items.push(Item { offset, ..other[0].clone() });
        self.len = offset + other.len;
        self.appended += 1;
    }

    pub fn is_appended(&self, id: ItemId) -> bool {
        id + self.appended >= self.items.len()
    }

    /// The items at the top that the copybook describes, and then the appended ones.
    pub fn split_top(&self) -> (&[ItemId], &[ItemId]) {
        self.top.split_at(self.top.len() - self.appended)
    }

    /// The bytes that `lrecl` adds after the copybook's fields, in a record of `record_len` bytes.
    pub fn spare_bytes(&self, record_len: usize) -> Range<usize> {
        let (described, [first_appended, ..]) = self.split_top() else {
            return self.len.min(record_len)..record_len;
        };
        let ends = described.iter().map(|&id| self[id].offset + self[id].len());
        ends.max().unwrap_or(0)..self[*first_appended].offset
    }

    pub fn without_appended(&self) -> Self {
        Self {
            items: self.items[..self.items.len() - self.appended].to_vec(),
            top: self.split_top().0.to_vec(),
            len: self.spare_bytes(self.len).start,
            fixed_tables: self.fixed_tables,
            appended: 0,
            warnings: Vec::new(),
        }
    }

    /// The first item that describes the bytes of `id`, and all that redefine it.
    pub fn branches(&self, id: ItemId) -> &[ItemId] {
        let mut areas = self.siblings(id).chunk_by(|_, &next| self[next].redefines.is_some());
        areas.find(|branches| branches.contains(&id)).unwrap_or_default()
    }

    /// Every item with storage, in source order.
    pub fn stored(&self) -> impl Iterator<Item = (ItemId, &Item)> {
        self.items.iter().enumerate().filter(|(_, item)| !item.is_alias())
    }

    /// The outermost item that takes exactly `bytes`.
    pub fn item_at(&self, bytes: &Range<usize>) -> Option<ItemId> {
        self.stored()
            .find(|(_, item)| (item.offset..item.offset + item.entry_len) == *bytes)
            .map(|(id, _)| id)
    }

    /// The items in the same group as `id`, itself included.
    pub fn siblings(&self, id: ItemId) -> &[ItemId] {
        self[id].parent.map_or(&self.top, |parent| &self[parent].children)
    }

    /// The item itself, then each group around it.
    pub fn lineage(&self, id: ItemId) -> impl Iterator<Item = ItemId> + '_ {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    /// Whether other items describe the same bytes.
    pub fn is_branch(&self, id: ItemId) -> bool {
        self[id].redefines.is_some()
            || self.siblings(id).iter().any(|&other| self[other].redefines == Some(id))
    }

    /// Whether it is COMP-5 or a binary kind that IBM lacks, whose values are not limited by its picture.
    pub fn is_native(&self, id: ItemId) -> bool {
        let words = self.lineage(id).flat_map(|id| &self[id].clauses);
        words.filter_map(|word| Usage::named(word)).any(|usage| {
            matches!(
                usage,
                Usage::NativeBinary | Usage::Coded(Code::Compact | Code::SortableBinary)
            )
        })
    }

    /// The names from the top of the copybook down to the item, joined by periods.
    pub fn path(&self, id: ItemId) -> String {
        let mut names: Vec<_> = self.lineage(id).map(|id| self[id].label()).collect();
        names.reverse();
        names.join(".")
    }

    /// The tables that hold the item, itself included, outermost first.
    pub fn tables(&self, id: ItemId) -> Vec<ItemId> {
        let mut tables: Vec<_> = self.lineage(id).filter(|&id| self[id].occurs.is_some()).collect();
        tables.reverse();
        tables
    }
}

impl Index<ItemId> for Layout {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id]
    }
}
