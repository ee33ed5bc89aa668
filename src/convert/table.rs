//! Splits a layout into flat tables: one for each type of record, and a child for each OCCURS.

use std::collections::HashMap;

use super::row::Row;
use super::schema::{Cell, Schema, numbered};
use crate::copybook::ItemId;
use crate::error::{Error, Result};

/// The columns that number a child's entries in the tables around its own, outermost first.
const OUTER_INDEXES: [&str; 6] =
    ["_index_1", "_index_2", "_index_3", "_index_4", "_index_5", "_index_6"];
pub const RECORD_NUMBER: &str = "_record";
/// The most key columns of a table: its record's number, the outer indexes and its own.
pub const MAX_KEYS: usize = OUTER_INDEXES.len() + 2;

#[derive(Debug, Clone)]
pub struct Table {
    /// `GROUP`, or `GROUP.TABLE` for a child. It is safe as a file's name.
    pub name: String,
    /// The whole layout, of which it writes only its own columns.
    pub schema: Schema,
    /// The slot that its records have, unless all records are its own.
    branch: Option<usize>,
    /// The OCCURS tables that lead to it, outermost first, each as its first entry.
    pub(super) occurs: Vec<Cell>,
}

impl Table {
    pub(super) fn takes(&self, row: &Row) -> bool {
        self.branch.is_none_or(|slot| row.has(slot))
    }

    /// The columns that come before its fields.
    pub fn keys(&self) -> Vec<&'static str> {
        let own = self.occurs.last().map(|_| "_index");
        let outer = &OUTER_INDEXES[..self.occurs.len().saturating_sub(1)];
        [RECORD_NUMBER].iter().chain(outer).copied().chain(own).collect()
    }
}

impl Schema {
    pub fn tables(&self) -> Result<Vec<Table>> {
        let layout = &self.layout;
        let is_picked =
            |id| self.rules.iter().any(|rule| rule.branch == id) && layout.tables(id).is_empty();
        let mut roots: Vec<_> =
            layout.stored().map(|(id, _)| id).filter(|&id| is_picked(id)).map(Some).collect();
        let records = layout.split_top().0;
        if records.iter().any(|&id| layout[id].is_record() && self.facts[id].lenient) {
            let help = "say which 01 each record is with --when FIELD=VALUE:NAME, or keep one with --record";
            return Err(Error::refused("the copybook has several records", help.to_owned()));
        } else if roots.is_empty() {
            roots.push(None);
        }
        let first_cells: Vec<_> = self
            .columns()
            .into_iter()
            .filter(|cell| cell.slot == self.facts[cell.item].slot)
            .collect();
        let mut tables = Vec::new();
        let mut taken = HashMap::new();
        for root in roots {
            let is_own = |id| {
                !is_picked(id)
                    || root.is_some_and(|root| layout.lineage(root).any(|outer| outer == id))
            };
            let mut parts = vec![(Vec::new(), Vec::new())];
            for &cell in first_cells.iter().filter(|cell| layout.lineage(cell.item).all(is_own)) {
                let occurs = layout.tables(cell.item);
                match parts.iter_mut().find(|(own, _)| *own == occurs) {
                    Some((_, cells)) => cells.push(cell),
                    None => parts.push((occurs, vec![cell])),
                }
            }
            let record = root.or(records
                .first()
                .copied()
                .filter(|&id| records.len() == 1 || layout[id].is_record()));
            for (occurs, cells) in parts {
                if occurs.len() >= MAX_KEYS {
                    return Err(Error::refused("tables are nested more than seven deep", None));
                }
                let labels = [record.map_or("RECORD", |id| layout[id].label())]
                    .into_iter()
                    .chain(occurs.iter().map(|&id| layout[id].label()));
                let labels = labels.map(|label| {
                    self.spelled(label)
                        .replace(|own: char| !own.is_alphanumeric() && own != '-', "_")
                });
                tables.push(Table {
                    name: numbered(&labels.collect::<Vec<_>>().join("."), &mut taken)
                        .replace('#', "_"),
                    schema: Self { flat: Some(self.named_among(&cells)), ..self.clone() },
                    branch: root.map(|id| self.facts[id].slot),
                    occurs: occurs
                        .into_iter()
                        .map(|item| Cell { item, slot: self.facts[item].slot })
                        .collect(),
                });
            }
        }
        Ok(tables)
    }

    /// Each cell with its own name, which has groups before it only if it clashes among `cells`.
    fn named_among(&self, cells: &[Cell]) -> Vec<(String, Cell)> {
        let label = |id: ItemId| self.layout[id].label();
        let mut uses = HashMap::<_, usize>::new();
        cells
            .iter()
            .for_each(|cell| *uses.entry(label(cell.item).to_uppercase()).or_default() += 1);
        let name = |&Cell { item, .. }: &Cell| {
            let is_unique = uses[&label(item).to_uppercase()] == 1;
            if is_unique { label(item).to_owned() } else { self.facts[item].column.clone() }
        };
        self.spelled_apart(cells.iter().map(name)).into_iter().zip(cells.iter().copied()).collect()
    }
}
