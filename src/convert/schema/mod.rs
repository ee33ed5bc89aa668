//! A layout, with every occurrence of every item numbered.

mod build;

use std::collections::HashMap;

use super::placement::Placement;
use super::rule::BranchRule;
use super::treatment::Treatment;
use crate::codec::{Decimal, Dialect, Value};
use crate::copybook::{Class, ItemId, Layout, Number, Storage};
use crate::error::{Error, Result};

/// One occurrence of an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub item: ItemId,
    pub slot: usize,
}

/// The facts that conversion needs about an item.
#[derive(Debug, Clone, Default)]
pub(super) struct ItemFacts {
    /// The slot of the item's first occurrence.
    pub slot: usize,
    /// How many slots one entry takes: its own, then those of the items in it.
    pub entry_slots: usize,
    /// Other items describe the same bytes.
    pub is_branch: bool,
    /// The item lies in a branch that no rule picks, so its bytes may well be something else.
    pub lenient: bool,
    /// If the item holds a table's size, the most entries that the table can have.
    pub max_count: Option<usize>,
    /// The item's place in the output, unless it is left out.
    pub rank: Option<usize>,
    /// The item's name, with as many groups before it as make it unique.
    pub column: String,
    /// What it is written as, if not as its own value.
    pub treatment: Option<Treatment>,
}

/// A layout, ready for converting records.
#[derive(Debug, Clone)]
pub struct Schema {
    pub layout: Layout,
    pub dialect: Dialect,
    /// The facts about each item of the layout.
    pub(super) facts: Vec<ItemFacts>,
    /// The number of slots.
    pub(super) slots: usize,
    /// Every occurrence of every elementary item, in storage order.
    pub(super) cells: Vec<Cell>,
    pub(super) rules: Vec<BranchRule>,
    /// The placement, if it is the same in every record.
    pub(super) constant: Option<Placement>,
    /// The offset from which on a record can have only text.
    pub(super) numbers_end: usize,
    pub(super) is_snake_case: bool,
    pub(super) spaces_as_zeros: bool,
    /// The columns of one flat table, with their names, if only those are written.
    pub(super) flat: Option<Vec<(String, Cell)>>,
}

impl Schema {
    pub fn has_variable_tables(&self) -> bool {
        self.facts.iter().any(|node| node.max_count.is_some())
    }

    /// The field or group that `text` names, as a whole.
    pub(super) fn item_named(&self, text: &str) -> Result<ItemId> {
        let found = self
            .layout
            .lookup(text)
            .or_else(|error| self.layout.lookup(&text.replace('_', "-")).map_err(|_| error));
        match found? {
            (id, _) if self.layout[id].is_alias() => Err(not_written(text)),
            (id, subscripts) if subscripts.is_empty() => Ok(id),
            _ => Err(Error::refused(
                format!("`{text}` is one entry of a table"),
                "name the field without subscripts".to_owned(),
            )),
        }
    }

    /// Keeps only the items that `fields` name, with all that is in them, in that order.
    pub fn select(&mut self, fields: &[String]) -> Result<()> {
        let named = |text: &String| {
            let id = self.item_named(text)?;
            self.facts[id].rank.map(|_| id).ok_or_else(|| not_written(text))
        };
        let wanted = fields.iter().map(named).collect::<Result<Vec<_>>>()?;
        for (id, _) in self.layout.stored() {
            let within = |item, group| self.layout.lineage(item).any(|ancestor| ancestor == group);
            let rank = wanted.iter().position(|&field| within(id, field) || within(field, id));
            self.facts[id].rank = self.facts[id].rank.and(rank);
        }
        Ok(())
    }

    /// The cells that are written, in order.
    pub(super) fn columns(&self) -> Vec<Cell> {
        let mut cells = self.cells.clone();
        cells.retain(|cell| {
            self.layout[cell.item].name.is_some() && self.facts[cell.item].rank.is_some()
        });
        cells.sort_by_key(|cell| self.facts[cell.item].rank);
        cells
    }

    /// The cells that are written, each with its heading. A flat table has only its own.
    pub(super) fn headed_columns(&self) -> Vec<(String, Cell)> {
        self.flat.clone().unwrap_or_else(|| {
            let cells = self.columns();
            self.spelled_apart(cells.iter().map(|&cell| self.name(cell)))
                .into_iter()
                .zip(cells)
                .collect()
        })
    }

    /// A name as the output has it.
    pub(super) fn spelled(&self, name: &str) -> String {
        if self.is_snake_case { snake_case(name) } else { name.to_owned() }
    }

    /// Names as the output has them, numbered where they would be equal.
    pub(super) fn spelled_apart(&self, names: impl Iterator<Item = String>) -> Vec<String> {
        let mut taken = HashMap::new();
        let apart = |mut name: String| loop {
            let spelled = self.spelled(&name);
            name = numbered(&spelled, &mut taken);
            if name == spelled {
                return name;
            }
        };
        names.map(apart).collect()
    }

    /// The cell's entry in each table around it, from 1, outermost first.
    pub(super) fn subscripts(&self, cell: Cell) -> Vec<usize> {
        let mut shift = cell.slot - self.facts[cell.item].slot;
        let subscript = |table: ItemId| {
            let entry = shift / self.facts[table].entry_slots;
            shift %= self.facts[table].entry_slots;
            entry + 1
        };
        self.layout.tables(cell.item).into_iter().map(subscript).collect()
    }

    /// The cell's column name: `NAME`, `GROUP.NAME` or `NAME(2,1)`.
    pub(super) fn name(&self, cell: Cell) -> String {
        let column = &self.facts[cell.item].column;
        let name = if column.is_empty() { self.layout[cell.item].label() } else { column };
        let subscripts: Vec<_> = self.subscripts(cell).iter().map(usize::to_string).collect();
        if subscripts.is_empty() {
            name.to_owned()
        } else {
            format!("{name}({})", subscripts.join(","))
        }
    }

    /// The value of `item` at `offset` in `record`, or `None` if it is invalid. What lies beyond a
    /// short record is null, and text may stop short.
    #[inline(always)]
    pub(super) fn read(
        &self,
        item: ItemId,
        record: &[u8],
        offset: usize,
        text: &mut Vec<u8>,
    ) -> Option<Value> {
        let class = &self.layout[item].class;
        let Some(bytes) = record.get(offset..offset + self.layout[item].entry_len) else {
            return self.read_cut_short(class, record.get(offset..).unwrap_or_default(), text);
        };
        let value =
            self.dialect.read(class, bytes, text).or_else(|| self.read_padded(class, bytes))?;
        match (self.facts[item].max_count, value) {
            (None, _) => Some(value),
            (Some(max), Value::Number(Decimal { units, .. }))
                if (0..=max as i128).contains(&units) =>
            {
                Some(value)
            }
            (Some(_), _) => None,
        }
    }

    /// Appends the text that the item's treatment makes of it, which is empty for a null. Gives
    /// `None` if the item is invalid.
    #[inline(never)]
    pub(super) fn read_treated(
        &self,
        item: ItemId,
        record: &[u8],
        offset: usize,
        text: &mut Vec<u8>,
    ) -> Option<()> {
        let treatment = self.facts[item].treatment.as_ref().expect("the caller has found one");
        let read = |text: &mut Vec<u8>| self.read(item, record, offset, text);
        treatment.apply(self.bytes(item, record, offset), read, text)
    }

    /// As much of the item's bytes as `record` has.
    pub(super) fn bytes<'r>(&self, item: ItemId, record: &'r [u8], offset: usize) -> &'r [u8] {
        let end = record.len().min(offset + self.layout[item].entry_len);
        &record[offset.min(end)..end]
    }

    /// A zoned number with spaces before it, if those are taken for zeros.
    #[cold]
    fn read_padded(&self, class: &Class, bytes: &[u8]) -> Option<Value> {
        let is_zoned = matches!(class, Class::Number(Number { storage: Storage::Zoned(_), .. }));
        let mut digits = (self.spaces_as_zeros && is_zoned).then(|| bytes.to_vec())?;
        let codepage = &self.dialect.codepage;
        digits
            .iter_mut()
            .take_while(|byte| **byte == codepage.space())
            .for_each(|byte| *byte = codepage.digits().zero());
        self.dialect.read(class, &digits, &mut Vec::new())
    }

    #[cold]
    fn read_cut_short(&self, class: &Class, part: &[u8], text: &mut Vec<u8>) -> Option<Value> {
        match part {
            [] => Some(Value::Null),
            _ => class.is_text().then(|| self.dialect.read(class, part, text)).flatten(),
        }
    }

    /// A value as text; empty if it is null, and `None` if it is invalid.
    pub(super) fn read_text(&self, item: ItemId, record: &[u8], offset: usize) -> Option<String> {
        let mut text = Vec::new();
        self.read(item, record, offset, &mut text)?.append_number(&mut text);
        String::from_utf8(text).ok()
    }

    /// Whether an elementary item is named, and in every record: in no branch, in no varying
    /// table, and not in `optional`.
    pub(super) fn is_required(&self, item: ItemId, optional: Option<ItemId>) -> bool {
        let is_constant = |id| {
            Some(id) != optional
                && !self.facts[id].is_branch
                && !self.layout[id].is_variable_table()
        };
        self.layout[item].name.is_some() && self.layout.lineage(item).all(is_constant)
    }

    /// Whether the item is, or holds, a field with a name.
    pub(super) fn has_named(&self, id: ItemId) -> bool {
        let item = &self.layout[id];
        item.children.is_empty() && item.name.is_some()
            || item.children.iter().any(|&child| self.has_named(child))
    }

    pub(super) fn expectation(&self, item: ItemId) -> String {
        if let Some(Treatment::Date(_)) = self.facts[item].treatment {
            return "a real date in the pattern of --as-date, or blanks or zeros".to_owned();
        }
        match self.facts[item].max_count {
            Some(max) => format!(
                "a table's size, from 0 to {max}, as {}",
                self.dialect.expectation(self.class(item))
            ),
            None => self.dialect.expectation(self.class(item)),
        }
    }

    #[inline]
    pub(super) fn class(&self, item: ItemId) -> &Class {
        &self.layout[item].class
    }
}

/// `name`, or `name#2` and so on if it is among those `taken`.
pub(super) fn numbered(name: &str, taken: &mut HashMap<String, usize>) -> String {
    let uses = taken.entry(name.to_uppercase()).or_default();
    *uses += 1;
    if *uses == 1 { name.to_owned() } else { format!("{name}#{uses}") }
}

/// `name` in lower case, with one underscore between its words.
pub(super) fn snake_case(name: &str) -> String {
    let words = name.split(|own: char| !own.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

fn not_written(name: &str) -> Error {
    Error::refused(format!("`{name}` is not among the fields that would be written"), None)
}
