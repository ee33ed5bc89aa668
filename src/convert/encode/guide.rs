//! Works a record's table sizes and branches out from its values.

use super::values::{ValueError, Values};
use crate::codec::Notation;
use crate::convert::Schema;
use crate::convert::place::{Guide, Pick};
use crate::convert::schema::Cell;
use crate::copybook::ItemId;

/// A guide that takes its answers from a row's values.
pub struct ByValues<'a> {
    pub schema: &'a Schema,
    pub values: &'a Values,
    pub notation: Notation,
    /// Whether to place all branches, and not only the one to write.
    pub every_branch: bool,
    pub derived: &'a mut Vec<(Cell, usize)>,
    pub errors: &'a mut Vec<ValueError>,
}

impl Guide for ByValues<'_> {
    fn count(&mut self, table: Cell, counter: Cell, _: Option<usize>) -> Option<usize> {
        let schema = self.schema;
        let values = self.values;
        let stride = schema.facts[table.item].entry_slots;
        let max = schema.layout[table.item].entries();
        let is_given = |entry: &usize| {
            let slot = table.slot + entry * stride;
            values.lists_entries && values.column(slot).is_some()
                || values.first_value(slot..slot + stride).is_some()
        };
        let given = (0..max).rfind(is_given).map_or(0, |last| last + 1);
        let derived =
            self.derived.iter().find(|(cell, _)| *cell == counter).map(|(_, count)| *count);
        let stated = match (values.text(counter.slot), derived) {
            ("", Some(count)) => Some(count as i128),
            ("", None) => {
                self.derived.push((counter, given));
                return Some(given);
            }
            (text, _) => self.notation.decimal(text, 0).ok().and_then(|count| count.units_at(0)),
        };
        let name = schema.layout[table.item].label();
        let lists = values.lists_entries && schema.has_named(table.item);
        let problem = match stated
            .and_then(|count| usize::try_from(count).ok())
            .filter(|count| *count <= max)
        {
            Some(count) if count == given || count > given && !lists => return Some(count),
            Some(count) => format!("it says {count}, but `{name}` has {given}"),
            None => format!("it must be the number of entries in `{name}`, from 0 to {max}"),
        };
        self.errors.push(ValueError { cell: Some(counter), problem });
        Some(given)
    }

    fn pick(&mut self, branches: &[ItemId], shift: usize) -> Pick {
        let schema = self.schema;
        let values = self.values;
        if self.every_branch {
            return Pick::All;
        }
        let has_values = |&&branch: &&ItemId| {
            let facts = &schema.facts[branch];
            values
                .first_value(
                    facts.slot + shift
                        ..facts.slot + shift + facts.entry_slots * schema.layout[branch].entries(),
                )
                .is_some()
        };
        let by_rule = schema.pick(branches[0], |test| {
            let item = &schema.layout[test.field.item];
            let bytes = &test.field.bytes;
            let mut record = vec![schema.dialect.codepage.space(); bytes.end];
            let text = values.text(schema.facts[test.field.item].slot);
            let written = schema.dialect.write(
                &item.class,
                text,
                self.notation,
                &mut record[bytes.clone()],
                &mut Vec::new(),
            );
            item.children.is_empty()
                && schema.layout.tables(test.field.item).is_empty()
                && written.is_ok()
                && test.holds(schema, &record)
        });
        // A rule settles only what the values leave open: it never makes one be dropped.
        let first = branches.iter().find(has_values).copied();
        by_rule
            .filter(|branch| first.is_none() || has_values(&branch))
            .or(first)
            .map_or(Pick::None, Pick::One)
    }
}
